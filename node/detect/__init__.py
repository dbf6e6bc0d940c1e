"""Detectors that look at text and nothing else: injections, echoes of them, personal data, and the signature of a
fault.

They open no store, and import only `base`. Start with `injection.py`, `personal.py` or `signatures.py`.
"""
