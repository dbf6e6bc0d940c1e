"""Answers questions from the notes with no LLM, counts notes, reports faults, and composes the context for a prompt.

`answers`, `counts`, `faults` and `briefing` each serve one call of `Memory`: start with the first. They rest on
`inquiry`, that on `log`, and that on `language`. It imports `search` and what lies below.
"""
