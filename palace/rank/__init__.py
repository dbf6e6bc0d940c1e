"""The signals that a note is scored by, and their fusion into one order.

It imports `vectors` and what lies below. Start with `fusion.py`.
"""
