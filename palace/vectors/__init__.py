"""Search by meaning: encoders, the codecs that shrink their vectors, and the thread that keeps those up to date.

It imports `query` and what lies below. Start with `vector_index.py`.
"""
