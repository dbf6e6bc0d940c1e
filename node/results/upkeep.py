"""The results of calls that erase, retain and verify."""

from typing import TypedDict


class Erased(TypedDict):
    erased: int  # Notes on this node. A user's erasure also reaches those that are still on their way.
    rewrite_pending: bool


class Retained(TypedDict):
    dry_run: bool
    months: list[str]  # As YYYY-MM.
    episodes: int  # In those months. Edited and pinned ones stay.
    notes: list[str]  # The ids of other notes that go.
    bytes: int  # Of ops. The disk gains more, since their views and index go too.
    count_left: int
    bytes_left: int
    rewrite_pending: bool


class Verdict(TypedDict):
    ok: bool
    problems: list[str]
    repaired: list[str]
