"""`Memory` and `AsyncMemory`, the one interface that every front goes through, and Mem0's configuration of it.

Each call checks its arguments and hands over to a package below; it may import any of those, but no front and not
`access`. Start with `memory.py`, which opens the store and joins the `*_calls.py` modules into one class. Their
docstrings are the users' Python reference, and tests run their examples.
"""
