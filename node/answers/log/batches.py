"""Sorts notes into batches of which one note stands for all, so that a count reads one note for each of its groups."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mnemule.node.answers.log import marks
from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.results import Item
from mnemule.palace.kernels.arrays import Rows


class Batch(NamedTuple):
    item: Item
    rows: Rows  # The notes that it stands for, its own among them.


class Grouping(NamedTuple):
    """What the notes of a batch must have in common."""

    keys: tuple[str, ...] = ()  # Of metadata, or "node" or a field of the scope.
    stretch_of: Callable[[Item], object] | None = None  # Gives the stretch of time, such as a month, that a note is of.


def batches(logbook: Logbook, rows: Rows, grouping: Grouping) -> Iterator[Batch]:
    """Yields, in batches, the notes that the reader's rights and the filters admit."""
    if not len(rows):
        return
    corpus, stretch_of = logbook.corpus, grouping.stretch_of
    found = [marks.of_admission(corpus, rows, logbook.selection), marks.of_keys(corpus, rows, grouping.keys)]
    if stretch_of:
        found.append(marks.of_clocks(corpus, rows))
    by_time = np.argsort(corpus.at("time_ms", rows), kind="stable")
    for group in marks.grouped_by(rows[by_time], marks.joined(found)[by_time]):
        yield from (batch for batch in _split(logbook, group, stretch_of) if logbook.selection.admits(batch.item))


def _split(logbook: Logbook, rows: Rows, stretch_of: Callable[[Item], object] | None) -> Iterator[Batch]:
    """Halves rows that are in order of time, until the first and the last of each part are of one stretch."""
    item_at = functools.cache(logbook.unfiltered_item)
    parts = [rows]
    while parts:
        part = parts.pop()
        first, last = item_at(int(part[0])), item_at(int(part[-1]))
        if first and last and (stretch_of is None or stretch_of(first) == stretch_of(last)):
            yield Batch(first, part)
        elif len(part) > 1:
            middle = len(part) // 2
            parts += [part[middle:], part[:middle]]
