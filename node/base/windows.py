"""The `since`, `until` and `order` by which a caller narrows and sorts notes, by the time at which each was said."""

from typing import Literal, NamedTuple

from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.base.times import parse_ms

Order = Literal["newest", "oldest"]


class Window(NamedTuple):
    """A stretch of time, with both ends included. An end that is None is open."""

    since_ms: int | None = None
    until_ms: int | None = None

    def holds(self, time_ms: int) -> bool:
        has_begun = self.since_ms is None or self.since_ms <= time_ms
        return has_begun and (self.until_ms is None or time_ms <= self.until_ms)


ALL_TIME = Window()


def window_of(since: object, until: object) -> Window:
    """Checks a caller's bounds. A date as `until` includes its whole day."""
    since_ms = parse_ms(since, "since")
    until_ms = parse_ms(until, "until", end_of_day=True)
    if since_ms is not None and until_ms is not None and since_ms > until_ms:
        raise UsageError(f"since ({since}) is later than until ({until})")
    return Window(since_ms, until_ms)


def checked_order(order: object) -> Order | None:
    if order is None:
        return None
    if order == "newest":
        return "newest"
    if order == "oldest":
        return "oldest"
    raise UsageError(f"order can be 'newest' or 'oldest', not {quoted(order)}")
