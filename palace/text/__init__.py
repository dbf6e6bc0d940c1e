"""From text to what is indexed: terms, holograms, traits, pieces for an encoder, and the period that a query names.

It imports `kernels`. Start with `analysis.py`.
"""
