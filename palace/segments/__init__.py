"""The immutable files of the index: building, merging, saving and checking them.

It imports `text` and `kernels`. Start with `segment.py`, then `chain.py`.
"""
