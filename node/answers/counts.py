"""Counts notes: all of them, or those that have a query's words, in all or by group."""

import functools
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mnemule.crdt.errors import UsageError
from mnemule.node.answers.language.texts import read_text
from mnemule.node.answers.log.batches import Batch, Grouping, batches
from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.answers.log.mentions import mentions
from mnemule.node.answers.log.topics import read_topic
from mnemule.node.answers.zones import month_of
from mnemule.node.results import Item
from mnemule.palace.segments.labels import name_words
from mnemule.palace.text.analysis import terms

QUERY_MAX_CHARS = 1000
NO_VALUE = "(none)"


def count(logbook: Logbook, query: str | None) -> int:
    """Returns how many notes have every word of a query, under any spelling. With no query, it counts them all."""
    return sum(len(batch.rows) for batch in _counted(logbook, query, Grouping()))


def by_group(logbook: Logbook, query: str | None, by: str) -> dict[str, int]:
    """Returns how many of those notes each group has, in order of the groups' names."""
    if by == "month":
        grouping = Grouping(stretch_of=lambda item: month_of(logbook.written_at(item)))
    else:
        grouping = Grouping(keys=("user_id" if by == "user" else by,))
    counts: Counter[str] = Counter()
    for batch in _counted(logbook, query, grouping):
        counts.update(dict.fromkeys(_groups(logbook, batch.item, by), len(batch.rows)))
    return dict(sorted(counts.items()))


def _counted(logbook: Logbook, query: str | None, grouping: Grouping) -> Iterator[Batch]:
    if query is None:
        return batches(logbook, logbook.every_row(), grouping)
    if len(query) > QUERY_MAX_CHARS:
        raise UsageError(f"the query of a count is over the limit of {QUERY_MAX_CHARS:,} characters")
    text = read_text(query)
    topical = [place for place, word in enumerate(text.words) if word.stem and not word.is_in_name]
    if not topical and not text.names:
        return batches(logbook, logbook.rows_with_all(terms(query)), grouping)
    return mentions(logbook, read_topic(logbook, text, topical, taken=set(), is_exact=True), grouping)


def _groups(logbook: Logbook, item: Item, by: str) -> set[str]:
    if by == "month":
        return {month_of(logbook.written_at(item))}
    if by == "node":
        return {item["provenance"]["node"]}
    value = item.get("user_id") if by == "user" else _value_under(item["metadata"] or {}, by)
    values = [each for each in (value if isinstance(value, list) else [value]) if each is not None]
    return {each if isinstance(each, str) else json.dumps(each, sort_keys=True) for each in values} or {NO_VALUE}


def _value_under(metadata: dict[str, Any], key: str) -> Any:
    """Returns a key's value. An import files the column "Asset ID" under `asset_id`, and either name finds it."""
    if key in metadata:
        return metadata[key]
    return next((value for name, value in metadata.items() if _letters(name) == _letters(key) != ""), None)


@functools.lru_cache(maxsize=256)
def _letters(key: str) -> str:
    return "".join(name_words(key))
