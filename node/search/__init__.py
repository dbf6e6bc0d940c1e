"""From a query to its hits, and to a context for a prompt.

It imports `notes` and what lies below. Start with `hits.py`.
"""
