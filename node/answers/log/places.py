"""The sites, machines, nodes and circles that a question names."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mnemule.crdt.circles import MAIN
from mnemule.node.answers.language.texts import Text
from mnemule.node.answers.log.entries import READ_MAX_CHARS, Entry, labels_in, place_field
from mnemule.node.answers.log.logbook import Logbook, union
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.segments.labels import NAME_MAX_WORDS, name_words, node_term, value_term
from mnemule.palace.text.analysis import terms

# "EX-204" is two words here.
PLACE_MAX_WORDS = NAME_MAX_WORDS + 2


class NamedPlace(NamedTuple):
    field: str  # Of `Place`. A node's name stands in for a site.
    shown: str
    key: str
    first: int  # The range of the question's words that name it.
    stop: int
    rows: Rows
    nodes: frozenset[str]  # The ids of the nodes whose notes are this site's, unless they name another.

    def is_own_place_of(self, entry: Entry) -> bool:
        return _key_of_label(getattr(entry.place, self.field) or "") == self.key

    def holds_by_its_labels(self, entry: Entry) -> bool:
        """Whether an entry's metadata or its node put it at this place, whatever its text is."""
        is_unplaced = self.field != "circle" and getattr(entry.place, self.field) is None
        return self.is_own_place_of(entry) or (is_unplaced and entry.item["provenance"]["node_id"] in self.nodes)

    def holds(self, entry: Entry) -> bool:
        """Whether an entry is about this place: by its metadata, by its node, or by its own words."""
        own = getattr(entry.place, self.field)
        if self.holds_by_its_labels(entry):
            return True
        if self.field == "circle":
            return False
        # A note from elsewhere is about the place only if it says "at Delta", and not "borrowed from Delta".
        if self.key not in _key(entry.item["memory"][:READ_MAX_CHARS]):
            return False
        words = entry.text.words
        for first in range(len(words)):
            if any(_key(entry.text.spelled(first, stop)) == self.key for stop in _stops(first, len(words))):
                is_at = first > 0 and words[first - 1].is_a("at")
                if own is None or is_at:
                    return True
        return False


def named_places(logbook: Logbook, text: Text, taken: set[int]) -> list[NamedPlace]:
    """Returns the places that a question names, outside the words that are `taken` already."""
    nodes = list(logbook.views.log.node_names())
    found: list[NamedPlace] = []
    for first in range(len(text.words)):
        if first in taken or (found and first < found[-1].stop):
            continue
        stops = (stop for stop in reversed(_stops(first, len(text.words))) if taken.isdisjoint(range(first, stop)))
        places = (_place_at(logbook, text, first, stop, nodes) for stop in stops)
        found += itertools.islice(filter(None, places), 1)
    return found


def _place_at(logbook: Logbook, text: Text, first: int, stop: int, nodes: list[tuple[bytes, str]]) -> NamedPlace | None:
    words = text.words[first:stop]
    written = text.spelled(first, stop)
    if not (words[0].key[0].isalnum() and words[-1].key[0].isalnum()):
        return None
    # In "excavator B", the metadata may say no more than "B".
    name = next((name for name in text.names if (name.first, name.stop) == (first, stop)), None)
    if name is None and (
        any(word.is_in_name for word in (words[0], words[-1])) and not _holds_names(text, first, stop)
    ):
        return None
    if name is None and not any(word.stem and not word.is_number for word in words):
        return None
    for value in (written, *([name.number] if name else [])):
        key = _key(value)
        labelled = logbook.rows_with_any([value_term([key])])
        node_ids = [node for node, node_name in nodes if _key(node_name) == key and _reads_as_a_place(text, first)]
        field = _field_with(logbook, labelled, key) or ("site" if node_ids and value == written else None)
        if field and not (value != written and field == "site" and not key.isalpha()):
            node_ids = [*node_ids, *_nodes_at(logbook, labelled)] if field == "site" else []
            on_nodes = logbook.rows_with_any(map(node_term, node_ids))
            rows = union([labelled, on_nodes, logbook.rows_with_all(terms(written))])
            return NamedPlace(
                field, _without_possessive(written), key, first, stop, rows, frozenset(node.hex() for node in node_ids)
            )
    if _key(written) in _circle_keys(logbook) and _reads_as_a_place(text, first):
        circle = _without_possessive(written)
        return NamedPlace("circle", circle, _key(written), first, stop, logbook.every_row(), frozenset())
    return None


def _circle_keys(logbook: Logbook) -> set[str]:
    """Returns the names of the reader's circles. The first circle's would turn up in "the main engine"."""
    seating = logbook.views.log.seating
    return {_key(seating.name_of(circle)) for circle in logbook.views.circles() if circle != MAIN} if seating else set()


def _holds_names(text: Text, first: int, stop: int) -> bool:
    """Whether each name that touches a range of words lies wholly in it."""
    touching = (name for name in text.names if name.first < stop and name.stop > first)
    return all(first <= name.first and name.stop <= stop for name in touching)


def _field_with(logbook: Logbook, rows: Rows, key: str) -> str | None:
    """Returns the field of `Place` that has this value in some of these notes."""
    labels = (label for note in logbook.sample(rows) for label in labels_in(note.metadata))
    return next((field for name, value in labels if _key(value) == key and (field := place_field(name))), None)


def _nodes_at(logbook: Logbook, rows: Rows) -> Iterator[bytes]:
    """Yields the nodes that write for no other site than that of these notes. A node may get its site late."""
    for node in {note.add.chain.node for note in logbook.sample(rows)}:
        written_there = logbook.rows_with_any([node_term(node)])
        others = logbook.sample(np.setdiff1d(written_there, rows, assume_unique=True))
        if not any(place_field(name) == "site" for note in others for name, _ in labels_in(note.metadata)):
            yield node


def _reads_as_a_place(text: Text, first: int) -> bool:
    """Whether a node's name is meant as one. A node may be called "laptop", and a question be about "my laptop"."""
    before = text.words[first - 1] if first else None
    is_proper = text.words[first].text[0].isupper()
    is_before_a_name = any(name.first == first + 1 for name in text.names)
    return is_proper or is_before_a_name or (before is not None and (before.is_a("place") or before.key == "node"))


def _stops(first: int, count: int) -> range:
    return range(first + 1, min(first + PLACE_MAX_WORDS, count) + 1)


def _key(value: str) -> str:
    return "".join(name_words(_without_possessive(value)))


@functools.lru_cache(maxsize=256)
def _key_of_label(value: str) -> str:
    return _key(value)


def _without_possessive(value: str) -> str:
    return value.removesuffix("'s").removesuffix("’s")
