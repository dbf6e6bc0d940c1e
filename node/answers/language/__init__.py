"""Reads one text, with no store: its words and their classes, its names, its clauses with their events, and its dates.

The words are in `vocabularies/`. Start with `texts`, and then `event_rules`. It imports no other package of `answers`.
"""
