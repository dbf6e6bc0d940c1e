"""`Memory` and `AsyncMemory`, the one interface that every front goes through, and Mem0's configuration of it.

Each call checks its arguments and hands over to a package below; it may import any of those, but no front and not
`access`. Start with `memory.py`, which opens the store and joins the `*_calls.py` modules into one class. Their
docstrings are the users' Python reference, and tests run their examples.

A process pays only for the calls that it makes. These modules therefore import an area, such as `admin`, and never its
modules: `admin.backups` is imported when a call first names it. The area's `__init__.py` lists the modules that can be
reached so, and `base/first_use.py` does the rest.
"""
