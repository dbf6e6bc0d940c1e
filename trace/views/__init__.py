"""Ways into the log: by note, scope, text and kind, and as signed runs for sending.

It imports `log` and `db`. Start with `op_index.py` and `note_views.py`; `entries.py` says where each op is filed.
`shortcuts.py` keeps the ways through long histories: `abridgements`, `series` and `dead_stretches`.
"""
