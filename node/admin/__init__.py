"""Looking after one store: status, repair, backups, retention and exports.

It imports `fleet` and what lies below the areas. Each module is one call of `Memory`; start with `status.py`.
"""
