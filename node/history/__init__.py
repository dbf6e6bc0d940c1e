"""A store's past: where a note came from, what changed between two points, proofs, and scratch branches.

It imports `search` and what lies below. Start with `points.py`.
"""
