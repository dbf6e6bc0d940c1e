"""Reads a question, and works out the reply to it.

`kinds` decides what is asked and `inquiries` gathers the entries. `replies` answers from those, and `lookups` from one
note. It imports `log` and `language`.
"""
