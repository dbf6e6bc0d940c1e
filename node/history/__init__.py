"""A store's past: where a note came from, what changed between two points, proofs, and scratch branches.

It imports `search` and what lies below. Start with `points.py`.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["audit", "blame", "branches", "feed", "points", "proofs"]

if TYPE_CHECKING:
    from mnemule.node.history import audit, blame, branches, feed, points, proofs
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
