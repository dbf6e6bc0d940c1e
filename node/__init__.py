"""One node: `Memory`, and all that stands on it or under it.

Imports point down this list, and import-linter holds them to it. Start with `core`, then `notes`, then `memory`.

    cli > server > mcp | daemon | agents      the fronts
    access > memory                           who may do what; `Memory` and `AsyncMemory`
    admin > fleet | history | importers | experience
    search > notes > facts
    core                                      the open node, and the one way to write
    detect | plugins > base > results         the leaves
"""
