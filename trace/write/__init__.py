"""Adding to the log: this node's own ops, other nodes' runs, and what their erasures and drops do.

It imports `facts` and what lies below. Start with `writer.py` and `intake.py`.
"""
