"""A node among others: syncing, changing the fleet key, and keeping that key away from spools.

It imports `core` and what lies below. Start with `exchanges.py`.
"""
