"""The results of calls that read and state facts."""

from typing import Any, Literal, NotRequired, TypedDict


class SetAside(TypedDict):
    """Who settled a conflict against a fact."""

    by: str | None  # The name of the API key, if it was done through the server.
    node: str
    at: str
    note_id: str  # Deleting this note undoes it.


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
    site: str | None  # Each site has its own facts about things. Facts about people have none.
    doubted: bool  # A later note hints that it is over, in words that the extractor could not read.
    doubted_by: NotRequired[str]  # That note.
    set_aside: NotRequired[SetAside]
    project: NotRequired[str]  # Each project has facts of its own.
    circle: NotRequired[str]  # So has each circle of a managed fleet.
    rule: NotRequired[str]  # Derived facts only.
    premises: NotRequired[list[str]]


class Side(TypedDict):
    """One value in a conflict between facts."""

    value: str  # A denial is "not VALUE".
    fact_id: str
    note_id: str
    node: str
    at: str


class Conflict(TypedDict):
    id: str
    field: str
    winner: Any
    losers: list[Any]
    version: NotRequired[str]  # For `if_version`.
    # Where `field` is a relation, `id` is the winning fact's, and `settle_fact` settles it.
    subject: NotRequired[str]
    sides: NotRequired[list[Side]]  # The winner first.
    site: NotRequired[str]
    user_id: NotRequired[str]
    agent_id: NotRequired[str]
    run_id: NotRequired[str]
    project: NotRequired[str]


class Settled(TypedDict):
    fact: Fact  # The one that was kept.
    note_id: str  # Deleting this note brings the conflict back.


class Premise(TypedDict):
    """A stated fact on which a derived one rests."""

    fact: Fact
    quote: str
    note_id: str


class Dependency(TypedDict):
    entity: str
    depth: int
    fact: Fact


class Moment(TypedDict):
    at: str
    kind: Literal["event", "began", "ended", "planned", "set_aside"]
    fact: Fact
    in_conflict: bool  # Nodes disagree on it, so it may be no change at all.
    wrong_clock: bool  # Its time lies in the future, or came from a clock that was never set.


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
