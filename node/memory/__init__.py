"""`Memory` and `AsyncMemory`, the one interface that every front goes through, and Mem0's configuration of it.

Each call checks its arguments and hands over to a package below. Start with `memory.py`.
"""
