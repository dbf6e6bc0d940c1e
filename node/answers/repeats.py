"""Keeps notes that say the same, or nearly, from crowding the others out of a prompt."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from mnemule.crdt.assertions import fold
from mnemule.node.answers.lines import origin_of
from mnemule.node.answers.log import marks
from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.base.times import from_ms
from mnemule.node.results import Item
from mnemule.node.results.pages import Page, first_page
from mnemule.palace.query.hit import Hit
from mnemule.palace.segments.facets import text_shape

SKIMMED_MAX_NOTES = 2000
# Notes that differ only in their numbers, such as daily readings, give way to other notes after so many.
ALIKE_MAX_NOTES = 3
# Looking for other notes behind such a run ends after so many that don't bear on the query.
STRAYS_MAX_NOTES = 20
# Once so many notes have added nothing new, the index is asked which hits are more of the same.
WASTED_MAX_NOTES = 16
SIFTED_BATCH_HITS = 64

_WORD = re.compile(r"\w+(?:[.,]\d+)*|[^\w\s.,!]")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass
class Repeated:
    """The newest of the notes that have one text and one origin."""

    item: Item
    times: int
    first_day: str


class DistinctNotes:
    """Finds the first `limit` distinct notes of one ranking. Pass its hits through `sifted` before they are read."""

    def __init__(self, logbook: Logbook, limit: int) -> None:
        self._logbook = logbook
        self._limit = limit
        self._by_text: dict[tuple[str, ...], Repeated] = {}
        self._wasted = 0
        self._spent_shapes: set[int] = set()  # Of the notes that have no more room.
        self._copy_marks: dict[int, int] = {}  # For each hit that was let through, by the start of its note's id.
        self._by_copy_mark: dict[int, tuple[Repeated, Item]] = {}

    def folded(self, items: Iterable[Item], bears_on: Callable[[Item], bool]) -> Page[Repeated]:
        patterns: Counter[str] = Counter()
        leading: list[Repeated] = []
        waiting: list[Repeated] = []
        strays = 0
        for item in items:
            words = " ".join(_WORD.findall(fold(item["memory"])))
            repeated = self._take(item, words)
            if repeated.times > 1:
                self._wasted += 1
                continue
            pattern = _NUMBER.sub("0", words)
            patterns[pattern] += 1
            is_spent = patterns[pattern] > ALIKE_MAX_NOTES
            is_stray = bool(waiting) and not is_spent and not bears_on(item)
            strays += is_stray
            (waiting if is_stray or is_spent else leading).append(repeated)
            if is_spent:
                self._wasted += 1
                self._spent_shapes.add(text_shape(item["memory"]))
            if len(leading) > self._limit or (strays > STRAYS_MAX_NOTES and self._is_full):
                break
        return first_page(iter([*leading, *waiting]), self._limit)

    def sifted(self, hits: Iterator[Hit]) -> Iterator[Hit]:
        """Yields the hits that are worth reading, by what `folded` has seen so far, and counts the copies."""
        skimmed = itertools.islice(hits, SKIMMED_MAX_NOTES)
        for hit in skimmed:
            yield hit
            if self._wasted >= WASTED_MAX_NOTES:
                yield from self._unlike(skimmed)

    @property
    def _is_full(self) -> bool:
        return len(self._by_text) > self._limit

    def _take(self, item: Item, words: str) -> Repeated:
        key = (words, origin_of(item), item.get("project", ""), item.get("actor_id", item["role"]))
        day = item["created_at"][:10]
        repeated = self._by_text.setdefault(key, Repeated(item, 0, day))
        repeated.times += 1
        repeated.first_day = min(repeated.first_day, day)
        if item["created_at"] > repeated.item["created_at"]:
            repeated.item = item
        if (mark := self._copy_marks.get(_start_of_id(item))) is not None:
            self._by_copy_mark[mark] = (repeated, item)
        return repeated

    def _unlike(self, hits: Iterator[Hit]) -> Iterator[Hit]:
        corpus = self._logbook.corpus
        keys = corpus.column("key")
        by_key = np.argsort(keys, kind="stable")
        copy_marks = marks.of_copies(corpus, self._logbook.every_row(), self._logbook.selection)
        while batch := list(itertools.islice(hits, SIFTED_BATCH_HITS)):
            rows = by_key.take(keys.searchsorted([hit.key for hit in batch], sorter=by_key), mode="clip")
            columns = (corpus.at(name, rows).tolist() for name in ("key", "tiebreak", "shape", "time_ms"))
            for hit, mark, key, id_start, shape, time_ms in zip(
                batch, copy_marks[rows].tolist(), *columns, strict=True
            ):
                if key != hit.key:  # A fact has brought it, and the index doesn't show it.
                    yield hit
                elif not self._is_passed_over(mark, shape, time_ms):
                    self._copy_marks[id_start] = mark
                    yield hit

    def _is_passed_over(self, mark: int, shape: int, time_ms: int) -> bool:
        """Whether a note needs no reading. It is counted here if it is an older copy of one that has been read."""
        if mark not in self._by_copy_mark:
            return self._is_full and shape in self._spent_shapes
        repeated, copy = self._by_copy_mark[mark]
        said_at = from_ms(time_ms).astimezone(datetime.fromisoformat(copy["created_at"]).tzinfo).isoformat()
        if said_at > repeated.item["created_at"]:
            return False
        repeated.times += 1
        repeated.first_day = min(repeated.first_day, said_at[:10])
        return True


def _start_of_id(item: Item) -> int:
    """Returns a note's id as far as the index has it, in its column `tiebreak`."""
    return int(item["id"].replace("-", "")[:16], 16)
