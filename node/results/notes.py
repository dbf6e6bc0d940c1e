"""The results of calls that write, read and hold notes."""

from typing import Any, Literal, NotRequired, TypedDict

from mnemule.node.results.facts import Fact


class Added(TypedDict):
    id: str
    memory: str
    event: Literal["ADD", "NOOP", "QUARANTINE"]
    actor_id: str | None
    role: str
    reason: NotRequired[str]  # Why it is quarantined.
    sandboxed: NotRequired[bool]


class AddResult(TypedDict):
    results: list[Added]


class Provenance(TypedDict):
    node: str  # The name of the node that wrote this text.
    node_id: str
    op: str
    verified: bool
    api_key: NotRequired[str]  # The name of the key that wrote this text, if it came through a server.


class ScoreDetails(TypedDict):
    signals: dict[str, float]  # Each signal's share. They add up to the score.
    # The same under Mem0's names.
    semantic_score: float
    bm25_score: float
    entity_boost: float
    raw_score: float
    max_possible_score: float
    final_score: float
    threshold: float


class Item(TypedDict):
    id: str
    memory: str
    hash: str
    metadata: dict[str, Any] | None
    created_at: str
    updated_at: str
    role: str
    provenance: Provenance
    version: str  # For `if_version`.
    replaced_by: NotRequired[str]  # The id of the note that was added to replace it.
    user_id: NotRequired[str]
    agent_id: NotRequired[str]
    run_id: NotRequired[str]
    actor_id: NotRequired[str]
    expiration_date: NotRequired[str]
    project: NotRequired[str]
    circle: NotRequired[str]  # In a managed fleet.
    sandboxed: NotRequired[bool]
    score: NotRequired[float | None]
    score_details: NotRequired[ScoreDetails]
    facts: NotRequired[list[Fact]]
    superseded: NotRequired[bool]


class Items(TypedDict):
    results: list[Item]
    has_more: NotRequired[bool]  # There only if the limit left some out.


class Deleted(Item):
    deleted_at: str
    deleted_on: str  # The name of the node.


FeedEvent = Literal["ADD", "UPDATE", "DELETE", "ERASE", "DROP"]


class FeedEntry(TypedDict):
    event: FeedEvent
    id: str | None  # The note's. None for a DROP.
    at: str
    node: str
    note: NotRequired[Item]  # For an ADD or an UPDATE: the note as it is now.
    month: NotRequired[str]  # For a DROP: the month whose episodes have gone, as YYYY-MM.


class Feed(TypedDict):
    changes: list[FeedEntry]
    cursor: str
    has_more: bool


class Guards(TypedDict):
    sandbox: bool
    pii: str


class Held(Item):
    reason: str | None  # Why it is quarantined.
    field: str | None  # Where the poison is; None for the note as a whole.
    confidence: float


class TrailEntry(TypedDict):
    id: str
    event: str
    at: str | None  # None, like `node` and `hash`, if the entry is damaged.
    node: str | None
    notes: list[str]
    detail: str | None
    hash: str | None
    signed: bool


class Message(TypedDict):
    message: str


class Updated(Message):
    event: NotRequired[Literal["QUARANTINE"]]
    reason: NotRequired[str]


class Event(TypedDict):
    id: str
    memory_id: str
    old_memory: str | None
    new_memory: str | None
    event: str
    created_at: str
    updated_at: str
    is_deleted: bool
    actor_id: str | None
    role: str
    node: str
    api_key: NotRequired[str]


class ScopeCount(TypedDict):
    user_id: str
    notes: int
