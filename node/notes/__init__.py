"""Changes to notes: adding, updating, deleting, erasing, importing and holding them.

It imports `facts` and what lies below. Start with `changes.py`.
"""
