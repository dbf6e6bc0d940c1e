"""Reads the notes as a log: finds the entries about a thing, and follows its outages and its readings.

`logbook` is the way to the notes, `topics` says what to look for, and `subjects` finds it. It imports `language`.
"""
