"""The results of calls that read and state facts."""

from typing import Any, Literal, NotRequired, TypedDict


class Fact(TypedDict):
    id: str
    subject: str
    relation: str
    value: str
    negated: bool
    state: Literal["current", "retired", "planned"]
    valid_from: str | None
    valid_to: str | None
    recorded_at: str
    confidence: float
    source: str  # text, asserted, imported, enriched or derived.
    note_id: str
    span: list[int]
    notes: list[str]  # Every note that says so: a repeat reinforces a fact.
    project: NotRequired[str]  # Each project has facts of its own.
    rule: NotRequired[str]  # Derived facts only.
    premises: NotRequired[list[str]]


class Conflict(TypedDict):
    id: str
    field: str
    winner: Any
    losers: list[Any]
    # Where `field` is a relation, `id` is the winning fact's, and `assert_fact` settles it.
    subject: NotRequired[str]
    user_id: NotRequired[str]
    agent_id: NotRequired[str]
    run_id: NotRequired[str]
    project: NotRequired[str]


class Dependency(TypedDict):
    entity: str
    depth: int
    fact: Fact


class Moment(TypedDict):
    at: str
    kind: Literal["event", "began", "ended", "planned"]
    fact: Fact


class Edge(TypedDict):
    kind: Literal["contradicts", "preceded_by", "extracted_from", "derived_from"]
    source: str
    target: str


class RuleEntry(TypedDict):
    id: str | None  # None for a built-in one.
    rule: str
    problem: str | None


class Enriched(TypedDict):
    read: int  # Notes that were read, and won't be again.
    facts: int
    rejected: list[dict[str, str]]  # Proposed facts that were refused: `note_id` and `reason`.
    failed: list[dict[str, str]]  # Notes that got no usable reply. The next call tries them again.
    has_more: NotRequired[bool]  # The limit left notes unread.
