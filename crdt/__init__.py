"""Ops, the chains that they form, and the rules by which a set of them makes notes and facts.

It is pure: it imports nothing else of the project, and has no I/O, clock or randomness of its own. Start with `ops.py`,
then `chains.py` and `notes.py`.
"""
