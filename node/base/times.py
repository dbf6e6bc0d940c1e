"""Times as callers give them and as results show them."""

import functools
from datetime import UTC, date, datetime, time, timedelta

from mnemule.crdt import hlc
from mnemule.crdt.assertions import EARLIEST_MS, LATEST_MS
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.notes import Note

When = str | datetime | date | int | float

_NAIVE_EPOCH = hlc.EPOCH.replace(tzinfo=None)
_MINUTE_MS = 60_000
_MILLISECOND = timedelta(milliseconds=1)


def parse_time(value: object, what: str, end_of_day: bool = False) -> datetime:
    """Reads ISO 8601, a date or seconds since 1970. With no offset it is in UTC, so every node reads it alike."""
    try:
        if isinstance(value, str):
            text = value.strip().upper()
            value = date.fromisoformat(text) if len(text) <= len("YYYY-MM-DD") else datetime.fromisoformat(text)
        if isinstance(value, datetime):
            return value if value.utcoffset() is not None else value.replace(tzinfo=UTC)
        if isinstance(value, date):
            return datetime.combine(value, time.max if end_of_day else time.min, UTC)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return hlc.EPOCH + timedelta(seconds=value)
    except (ValueError, OverflowError):
        pass
    raise UsageError(f"{what} must be an ISO 8601 time, a date (YYYY-MM-DD) or seconds since 1970, not {quoted(value)}")


def parse_ms(value: object, what: str, end_of_day: bool = False) -> int | None:
    return None if value is None else hlc.to_ms(parse_time(value, what, end_of_day))


def from_ms(milliseconds: int) -> datetime:
    return hlc.EPOCH + _MILLISECOND * min(max(milliseconds, EARLIEST_MS), LATEST_MS)


def iso(milliseconds: int) -> str:
    if not EARLIEST_MS <= milliseconds <= LATEST_MS:
        milliseconds = min(max(milliseconds, EARLIEST_MS), LATEST_MS)
    minutes, within = divmod(milliseconds, _MINUTE_MS)
    return f"{_iso_minute(minutes)}:{within // 1000:02}.{within % 1000:03}000+00:00"


@functools.lru_cache(maxsize=1024)
def _iso_minute(minutes: int) -> str:
    """Formats a minute. That is slow, and notes that are shown together were often said together."""
    return (_NAIVE_EPOCH + _MILLISECOND * (minutes * _MINUTE_MS)).isoformat("T", "minutes")


def stamp_iso(stamp: int) -> str:
    return iso(hlc.milliseconds(stamp))


def created_at(note: Note) -> str:
    return note.origin.said_at or stamp_iso(note.add.claims.stamp)
