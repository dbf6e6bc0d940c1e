"""Finding damage, saving what is left of a damaged file, and giving up what is not.

It imports `write` and what lies below. Start with `findings.py`, then `salvage.py`.
"""
