"""Changes to notes: adding, updating, deleting, erasing, importing and holding them.

A change is screened, read for facts, and then written in one transaction. This package imports `facts` and what lies
below. Start with `changes.py`.
"""
