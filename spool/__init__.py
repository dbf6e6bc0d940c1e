"""Envelopes as files in a folder: a stick, an rsync target or a bucket.

It imports `transport` and `crdt`, and knows a store only as a `Replica`. Start with `exchange.py`, which is one sync.
"""
