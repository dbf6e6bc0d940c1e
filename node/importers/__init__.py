"""Readers for other systems' files, and the import that takes their records into the store.

It imports `search` and what lies below. Start with `importer.py`, then `formats.py`, which picks a file's reader.
Tables go from `headers.py` through `layouts.py` to `rows.py`, and pages of every format end in `passages.py`.
"""
