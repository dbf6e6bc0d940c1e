"""The log of ops, the runs that wait for a place in it, and the identity under which this node extends it.

It imports `db`. Start with `op_log.py`.
"""
