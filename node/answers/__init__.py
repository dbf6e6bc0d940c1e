"""Answers questions from the notes with no LLM, counts notes, reports faults, and composes the context for a prompt.

`questions` reads what is asked, `topics` finds the notes about it in the `logbook`, and `events` sorts what they say
by the words in `vocabularies/`. `answers` ties these together: start there. It imports `search` and what lies below.
"""
