"""A node among others: syncing, changing the fleet key, and keeping that key away from spools.

It imports `core` and what lies below. Start with `exchanges.py`.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["admission", "certificates", "erasure_requests", "exchanges", "held_changes", "keys", "members"]

if TYPE_CHECKING:
    from mnemule.node.fleet import admission, certificates, erasure_requests, exchanges, held_changes, keys, members
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
