"""What `Memory` returns: plain dicts that are ready for JSON, in a module for each area.

It imports nothing else of mnemule. Start with `notes.py`.
"""

from mnemule.node.results.facts import Conflict, Dependency, Edge, Enriched, Fact, Moment, RuleEntry
from mnemule.node.results.history import (
    Audit,
    Blame,
    Change,
    Checkpoint,
    Diff,
    Dossier,
    Merged,
    OpRecord,
    Proof,
    Proven,
)
from mnemule.node.results.notes import (
    Added,
    AddResult,
    Event,
    Held,
    Item,
    Items,
    Message,
    Provenance,
    ScopeCount,
    ScoreDetails,
    TrailEntry,
    Updated,
)
from mnemule.node.results.upkeep import Erased, PeerStatus, Retained, Status, Verdict, WaitingOps

__all__ = [
    "AddResult",
    "Added",
    "Audit",
    "Blame",
    "Change",
    "Checkpoint",
    "Conflict",
    "Dependency",
    "Diff",
    "Dossier",
    "Edge",
    "Enriched",
    "Erased",
    "Event",
    "Fact",
    "Held",
    "Item",
    "Items",
    "Merged",
    "Message",
    "Moment",
    "OpRecord",
    "PeerStatus",
    "Proof",
    "Proven",
    "Provenance",
    "Retained",
    "RuleEntry",
    "ScopeCount",
    "ScoreDetails",
    "Status",
    "TrailEntry",
    "Updated",
    "Verdict",
    "WaitingOps",
]
