"""What every part of a node needs: checks of callers' arguments, times, filters, wording, and the store's folder.

It imports only `results`. Start with `home.py` for the folder, and `arguments.py` for the limits.
"""
