"""The hot loops in NumPy. Each has a Numba twin of the same name in `compiled/`, with the same answer bit for bit.

They take contiguous arrays of the stated types, and check nothing. It imports nothing else of the project. Start with
`twins.py`, which says when the twins take over.
"""
