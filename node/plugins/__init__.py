"""Other packages' language packs, encoders and importers, and the gate for what they read and run.

It imports only `base` and `results`. Start with `enabled.py`, then `gate.py`.
"""
