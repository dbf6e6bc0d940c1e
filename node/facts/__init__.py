"""Facts: extracting them from notes, stating them outright, and working out what holds at a given time.

It imports `core` and the leaves. Start with `knowledge.py` for reading, and `extraction.py` for writing.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = [
    "assertions",
    "conflicts",
    "denials",
    "dossiers",
    "endpoint",
    "enrichment",
    "knowledge",
    "listings",
    "rules",
    "timelines",
]

if TYPE_CHECKING:
    from mnemule.node.facts import (
        assertions,
        conflicts,
        denials,
        dossiers,
        endpoint,
        enrichment,
        knowledge,
        listings,
        rules,
        timelines,
    )
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
