"""The results of calls that erase, retain, verify and report on a node."""

from typing import Literal, TypedDict


class Erased(TypedDict):
    erased: int  # Notes on this node. A user's erasure also reaches those that are still on their way.
    rewrite_pending: bool
    state: Literal["erased", "requested"]
    id: str | None  # None for a dry run, and if all of it had been erased before.


class Retained(TypedDict):
    dry_run: bool
    months: list[str]  # As YYYY-MM.
    episodes: int  # In those months. Edited and pinned ones stay.
    notes: list[str]  # The ids of other notes that go.
    bytes: int  # Of the changes that go. The disk gains more, since their views and index go too.
    count_left: int
    bytes_left: int
    rewrite_pending: bool


class Verdict(TypedDict):
    ok: bool
    problems: list[str]
    repaired: list[str]


class PeerStatus(TypedDict):
    name: str
    node_ids: list[str]  # The id that each card of that name had when it was last heard.
    last_heard: str | None  # Its own last sync that is known here. None if its clock leaves that open.
    silent_days: int | None  # Whole days since then.
    is_silent: bool  # For so long that `warnings` says so.
    is_linked: bool  # It has synced over a live link within the last day, and so needs no stick.
    behind: int | None  # Changes that this node holds and the peer lacks. None if no receipt of its has come.
    lacks_mine: int | None  # Those of them that were written here.
    ahead: int | None  # Changes that the peer holds and this node lacks.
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
    fleet: str  # An open fleet's id, or a managed one's fingerprint.
    key_id: str | None  # None in a managed fleet, which shares no key.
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
    lost_ops: int  # Damaged changes that no node had a copy of, and that were given up.
    store_bytes: int
    index_bytes: int
    index: dict[str, int | str | bool | None]
    rewrite_pending: bool
    waiting: list[WaitingOps]
    peers: list[PeerStatus]
    next_stop: str | None  # The peer that needs the stick next.
    warnings: list[str]
