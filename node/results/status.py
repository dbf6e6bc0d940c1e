"""The result of `status`."""

from typing import Literal, TypedDict


class PeerStatus(TypedDict):
    name: str
    node_ids: list[str]  # The id that each card of that name had when it was last heard.
    last_heard: str | None  # None, like the counts, if only its ops have come and never a receipt.
    behind: int | None  # Ops that we hold and it lacks.
    lacks_mine: int | None  # Those of them that were written here.
    ahead: int | None  # Ops that it holds and we lack.
    cards: int  # More than one while clones share the name, and for a while after a restore.
    behind_by_card: list[int]  # The last heard first. `behind` goes by all of them.
    clock: Literal["ok", "ahead", "behind", "unset"]
    clock_reads: str | None


class WaitingOps(TypedDict):
    node: str
    first: int
    last: int
    waits_for: str


class Status(TypedDict):
    name: str
    node_id: str
    fleet: str
    key_id: str
    path: str
    digest: str
    notes: int
    deleted: int
    quarantined: int
    sandboxed: int
    conflicts: int
    ops: int
    erased_ops: int
    damaged_ops: int
    lost_ops: int  # Damaged ops that no node had a copy of, and that were given up.
    store_bytes: int
    index_bytes: int
    index: dict[str, int | str | bool | None]
    rewrite_pending: bool
    waiting: list[WaitingOps]
    peers: list[PeerStatus]
    warnings: list[str]
