"""Detectors of prompt injections and their echoes, of personal data, of a fault's signature and of a folder's project.

They open no store, and of `node` import only `base`. Start with `injection.py`, `personal.py` or `signatures.py`.
"""
