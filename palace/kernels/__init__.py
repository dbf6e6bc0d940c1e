"""The hot loops, each in NumPy and again in Numba.

It imports nothing else of the project. Start with `plain.py`; `twins.py` chooses between the two.
"""
