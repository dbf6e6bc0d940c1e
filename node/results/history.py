"""The results of calls that trace where a note or a fact came from."""

from typing import Any, Literal, NotRequired, TypedDict

from mnemule.node.results.facts import Dependency, Edge, Fact, Premise
from mnemule.node.results.notes import Item


class Dossier(TypedDict):
    entity: str
    facts: list[Fact]  # Current, with it as the subject.
    mentions: list[Fact]  # Current, with it as the value.
    history: list[Fact]  # Retired or planned.
    depends_on: list[Dependency]
    needed_by: list[Dependency]
    notes: list[Item]
    near_names: list[str]  # What may have been meant, if nothing is known.
    has_more: NotRequired[bool]  # There only if a part leaves some out.


class OpRecord(TypedDict):
    id: str
    kind: str
    at: str
    node: str
    node_id: str
    stream: int
    seq: int
    hash: str
    previous: str
    body_hash: str
    note_id: str | None
    text: str | None
    erased: bool
    withheld: bool  # Its text is quarantined or in a sandbox.


class Audit(TypedDict):
    id: str
    fact: Fact | None  # None for a note.
    quote: str  # The words that it rests on.
    note: Item
    deleted: bool
    op: OpRecord
    signed: bool  # The chain from this change to its author's next signature has been checked.
    edges: list[Edge]
    premises: list[Premise]  # For a derived fact, every stated fact beneath it.


class Checkpoint(TypedDict):
    name: str
    at: str
    ops: int
    root: str


class Change(TypedDict):
    id: str
    change: Literal["added", "changed", "deleted"]
    before: Item | None
    after: Item | None


class Diff(TypedDict):
    notes: list[Change]
    facts_gained: list[Fact]
    facts_lost: list[Fact]


class Blame(TypedDict):
    field: str
    line: int | None  # Of the text, from 1.
    value: Any
    op: str
    node: str
    at: str


class Proof(TypedDict):
    format: int
    root: str
    author: dict[str, str]
    stream: int
    seq: int
    previous: str
    claims: str
    body: str
    path: list[str]


class Proven(TypedDict):
    ok: bool
    problem: NotRequired[str]
    id: NotRequired[str]
    memory: NotRequired[str | None]
    facts: NotRequired[list[dict[str, Any]]]
    node: NotRequired[str]
    at: NotRequired[str]


class Merged(TypedDict):
    applied: int
    dropped: int  # Changes that an erasure has reached.
    ids: dict[str, str]  # For each note added on the branch, its id here.
