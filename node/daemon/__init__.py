"""The loop behind `mnemule run`, which keeps a node in sync with spools, sticks and TCP peers.

It imports `access` and what lies below. Start with `loop.py`, then `spools.py`.
"""
