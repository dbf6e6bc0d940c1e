"""Facts: extracting them from notes, stating them outright, and working out what holds at a given time.

It imports `core` and the leaves. Start with `knowledge.py` for reading, and `extraction.py` for writing.
"""
