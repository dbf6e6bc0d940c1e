"""The LMDB file: its tables, transactions and generations, and the checks that come before LMDB reads it.

It imports only `crdt`. Start with `tables.py`, then `database.py`.
"""
