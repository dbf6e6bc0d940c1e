"""What one query may see of the segments, and the query's words resolved against that.

It imports `segments` and what lies below. Start with `view.py`, then `corpus.py`.
"""
