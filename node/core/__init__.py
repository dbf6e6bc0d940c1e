"""The open node: its store, index and policy, the screen that every write passes, and the shape in which notes come
out.

It imports only the leaves. Start with `node.py`, then `screen.py`.
"""
