"""Turns text into what is indexed (terms, holograms, traits, pieces for an encoder), and reads a query's wording.

It imports `kernels`. Start with `analysis.py`.
"""
