"""The records of a JSON file, also where they lie in lists within its objects."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from mnemule.node.importers.drafts import Skip
from mnemule.node.importers.json_stream import Entry, entries
from mnemule.node.importers.messengers.chat_records import program_of
from mnemule.node.importers.shapes import TEXT_NAMES, Fields, has_text, joined_pieces
from mnemule.node.importers.text import Document

NESTING_MAX_DEPTH = 4
_LOOKED_AT_MAX_ITEMS = 20
# Wherever an object has one of these, the records are its items.
_MESSAGE_LISTS = ("messages", "MessageList")


class _Listed(NamedTuple):
    holder: Fields
    key: str
    items: list[Any]


def outer_entries(document: Document) -> Iterator[Entry | Skip]:
    with document.open() as text:
        yield from entries(text)


def records(document: Document) -> Iterator[Entry | Skip]:
    """Yields the entries, with each one that only holds records replaced by those.

    Among many entries, a list is part of its record, as a form's photos are. In a file's only entry, a list of
    any name may hold the records.
    """
    found = outer_entries(document)
    first = list(itertools.islice(found, 2))
    is_alone = len(first) == 1
    for entry in itertools.chain(first, found):
        if isinstance(entry, Skip) or not isinstance(entry.value, dict) or _is_a_record(entry.value):
            yield entry
            continue
        of_records = _lists_of_records(entry.value, is_alone and not entry.outer)
        if not of_records and not any(entry.value.get(key) == [] for key in _MESSAGE_LISTS):
            yield entry
        for outer, _, items in of_records:
            yield from (Entry(item, entry.line, outer=outer) for item in items)


def _is_a_record(fields: Fields) -> bool:
    has_pieces = any(joined_pieces(fields.get(name)) for name in TEXT_NAMES)
    return has_text(fields) or has_pieces or program_of(fields) is not None


def _are_records(items: list[Any]) -> bool:
    return any(isinstance(item, dict) and _is_a_record(item) for item in items[:_LOOKED_AT_MAX_ITEMS])


def _lists_of_records(holder: Fields, under_any_key: bool) -> list[_Listed]:
    """Returns an object's lists of messages, or else its one list of records. Among several, none can be chosen."""
    lists = list(_lists(holder, under_any_key, NESTING_MAX_DEPTH))
    of_records = [listed for listed in lists if _are_records(listed.items)]
    if messages := [listed for listed in of_records if listed.key in _MESSAGE_LISTS]:
        return messages
    candidates = of_records or [
        listed for listed in lists if isinstance(listed.items[0], dict) and len(listed.items[0]) > 1
    ]
    return candidates if len(candidates) == 1 and under_any_key else []


def _lists(holder: Fields, under_any_key: bool, depth: int) -> Iterator[_Listed]:
    """Yields each list of objects within an object."""
    for key, value in holder.items():
        if not (under_any_key or key in _MESSAGE_LISTS) or key.startswith("trash"):
            continue
        if isinstance(value, dict) and depth:
            yield from _lists(value, under_any_key, depth - 1)
        elif isinstance(value, list) and (inner := [item for item in value if isinstance(item, dict)]):
            if depth and any(name in item for item in inner for name in _MESSAGE_LISTS):
                yield from (found for item in inner for found in _lists(item, False, depth - 1))
            else:
                yield _Listed(holder, key, value)
