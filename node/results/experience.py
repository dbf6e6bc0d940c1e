"""What the calls on experience return."""

from typing import Literal, NotRequired, TypedDict


class ChainStep(TypedDict):
    id: str
    situation: str
    action: str
    outcome: str | None
    confidence: float
    successes: int
    failures: int
    notes: list[str]  # The newest of the notes that hold its trials.
    nodes: list[str]  # The nodes that wrote those notes.


class Advice(TypedDict):
    id: str
    action: str
    chain: list[ChainStep]
    confidence: float  # That the whole chain works.
    successes: int  # Of the first step, as are the failures.
    failures: int
    match: float  # 1 for the same situation, less for a similar one.
    complete: bool
    explanation: str


class Recorded(TypedDict):
    id: str
    signature: str
    count: int
    run_count: int | None
    loop: bool
    fix: Advice | None
    quarantined: NotRequired[str]  # The reason.


class Learned(TypedDict):
    id: str
    successes: int
    failures: int
    confidence: float
    quarantined: NotRequired[str]


class ScratchNote(TypedDict):
    id: str
    kind: str
    text: str
    node: str


class Scratchpad(TypedDict):
    goal: str | None
    hypothesis: str | None
    notes: list[ScratchNote]
    tokens: int
    truncated: bool
    quarantined: NotRequired[str]


class Project(TypedDict):
    name: str
    notes: int
    last_note_at: str


class Route(TypedDict):
    project: str
    score: float


class Deleted(TypedDict):
    deleted: int
    state: NotRequired[Literal["erased", "requested"]]  # This and the id are an erasure's, in a managed fleet.
    id: NotRequired[str | None]


class Change(TypedDict):
    id: str
    event: Literal["ADD", "UPDATE", "RETIRE", "FOLD"]
    kind: Literal["link", "fact", "note"]
    memory: str
    sources: list[str]


class Consolidated(TypedDict):
    episodes: int
    added: int
    updated: int
    retired: int
    ignored: int
    folded: int
    changes: list[Change]
    has_more: NotRequired[bool]  # There only if `changes` leaves some out.
