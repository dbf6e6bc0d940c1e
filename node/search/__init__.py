"""Turns a query into ranked hits, and hits into a context for a prompt.

`query` parses the text once, the palace ranks the notes, and `planner` finds the facts that answer it. `hits` fuses the
two: start there. It imports `notes` and what lies below.
"""
