"""Counts notes: all of them, or those that have a query's words, in all or by group."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.answers.logbook import NO_ROWS, Logbook
from mnemule.node.answers.matches import is_at_its_places, subjects_of
from mnemule.node.answers.topics import Topic, read_topic
from mnemule.node.answers.words import read_text
from mnemule.node.results import Item
from mnemule.palace.text.analysis import terms

QUERY_MAX_CHARS = 1000
NO_VALUE = "(none)"


def counted_items(logbook: Logbook, query: str | None) -> Iterator[Item]:
    """Yields the notes that have every word of a query, under any spelling. With no query, it yields them all."""
    if query is None:
        return logbook.items(logbook.every_row())
    if len(query) > QUERY_MAX_CHARS:
        raise UsageError(f"the query of a count is over the limit of {QUERY_MAX_CHARS:,} characters")
    text = read_text(query)
    topical = [place for place, word in enumerate(text.words) if word.stem and not word.is_in_name]
    if not topical and not text.names:
        return logbook.items(logbook.rows_with_all(terms(query)) if terms(query) else NO_ROWS)
    return mentions(logbook, read_topic(logbook, text, topical, taken=set(), is_exact=True))


def mentions(logbook: Logbook, topic: Topic) -> Iterator[Item]:
    """Yields the notes that name a topic, the newest first."""
    rows = logbook.newest_first(topic.rows(logbook))
    if not topic.things:
        # The index knows the words of a note to its end, where an entry is read only so far.
        items = logbook.items(rows)
        return (item for item in items if not topic.places or is_at_its_places(logbook.entry_of(item), topic))
    subjects = subjects_of(logbook, topic, rows, in_passing=True)
    entries = {match.entry for subject in subjects for match in subject.matches}
    return (entry.item for entry in sorted(entries, key=lambda entry: entry.place_in_time, reverse=True))


def by_group(items: Iterable[Item], by: str, zone: tzinfo | None) -> dict[str, int]:
    """Returns how many of the notes each group has, in order of the groups' names."""
    counts = Counter(group for item in items for group in _groups(item, by, zone))
    return dict(sorted(counts.items()))


def _groups(item: Item, by: str, zone: tzinfo | None) -> set[str]:
    if by == "month":
        return {month_of(datetime.fromisoformat(item["created_at"]), zone)}
    if by == "node":
        return {item["provenance"]["node"]}
    value = item.get("user_id") if by == "user" else (item["metadata"] or {}).get(by)
    values = [each for each in (value if isinstance(value, list) else [value]) if each is not None]
    return {each if isinstance(each, str) else json.dumps(each, sort_keys=True) for each in values} or {NO_VALUE}


def month_of(moment: datetime, zone: tzinfo | None) -> str:
    """Returns a time's month in a zone, or by its own offset. Midnight in UTC is a bare date, and keeps its day."""
    is_bare_date = moment.time() == time.min and moment.utcoffset() == UTC.utcoffset(None)
    is_at_an_end = moment.year in (datetime.min.year, datetime.max.year)
    local = moment if zone is None or is_bare_date or is_at_an_end else moment.astimezone(zone)
    return f"{local.year:04}-{local.month:02}"


def checked_zone(name: object) -> tzinfo | None:
    if name is None:
        return None
    try:
        return ZoneInfo(name if isinstance(name, str) else "")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"time_zone must be a name such as 'Africa/Nairobi', not {quoted(name)}") from None
