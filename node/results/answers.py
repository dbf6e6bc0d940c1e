"""The results of calls that answer questions and report on a log."""

from typing import Literal, TypedDict

from mnemule.node.results.notes import Item

Kind = Literal["last", "first", "current", "count", "list", "lookup"]


class Answer(TypedDict):
    answer: str | None  # None if the notes don't settle it.
    kind: Kind
    notes: list[Item]  # What it rests on, the deciding note first. With no answer, the best evidence.
    how: str  # How the question was read, in a line.


class OpenFault(TypedDict):
    site: str | None
    thing: str
    since: str  # The day on which it failed.
    note: Item  # The latest note that says that it is down.


class MonthsFailures(TypedDict):
    site: str | None
    month: str
    failures: int


class FaultReport(TypedDict):
    open: list[OpenFault]
    failures: list[MonthsFailures]
