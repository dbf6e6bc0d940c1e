"""The open node, the screen that every write passes, and the shapes in which notes come out.

A `Node` joins a `Device` (folder, keys, clock, plugins) and an `OpenLog` (store, index, caches) to one opener's
`Policy`. This package imports only the leaves. Start with `node.py`, then `screen.py`.
"""
