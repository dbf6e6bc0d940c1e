"""Leaves out the middle of each run of routine entries, such as a sensor's readings, without reading it.

A run is the entries of one place whose texts differ only in their digits. They all tell of the same events, so only the
first and the last of them can decide when something happened or how a thing stands.
"""

import itertools
from collections.abc import Callable, Iterator
from datetime import datetime, time
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mnemule.crdt.hlc import to_ms
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.language.periods import ALL_DAYS, Period
from mnemule.node.answers.log import marks
from mnemule.node.answers.log.batches import Grouping, batches
from mnemule.node.answers.log.doubts import is_unread, may_be_a_failure
from mnemule.node.answers.log.entries import Entry
from mnemule.node.answers.log.logbook import NO_ROWS, Logbook, union
from mnemule.node.answers.log.matches import Match, match_by_names
from mnemule.node.results import Item
from mnemule.palace.kernels.arrays import Rows

# Reading so many notes costs no more than sorting them into runs.
UNSKIMMED_MAX_NOTES = 64
# A few readings show the size of a series' values, which one does not.
END_READINGS = 3
RUN_MIN_NOTES = 5
RUN_SAMPLE_NOTES = 24

EntryTest = Callable[[Entry], bool]

_ROUTINE = frozenset({Event.WORKING, Event.SERVICE, Event.PART, Event.REMEDY})
# These end an outage, so the first of them after any other entry counts.
_SETTLING = frozenset({Event.WORKING, Event.REMEDY})


class Skimming(NamedTuple):
    """What a question needs of a run, besides its ends."""

    periods: tuple[Period, ...] = ()  # A run has ends on both sides of each of their bounds too.
    counted: frozenset[Event] = frozenset()  # No entry with any of these is left out.
    needs_readings: bool = False


def skimmed(logbook: Logbook, rows: Rows, skimming: Skimming, is_wanted: EntryTest, may_run: EntryTest) -> Rows:
    """Returns the rows without those in the middle of a run. The ends of a run are entries that are wanted.

    Notes that are like one which fails `may_run` are all kept.
    """
    if len(rows) <= UNSKIMMED_MAX_NOTES:
        return rows
    timeline = _Timeline(logbook, rows)
    routine: list[tuple[Rows, frozenset[Event]]] = []
    telling = [NO_ROWS]
    for alike in marks.grouped_by(timeline.rows, logbook.corpus.at("shape", timeline.rows)):
        sample = logbook.sample_entry(alike) if len(alike) >= RUN_MIN_NOTES else None
        events = frozenset(event for clause in sample.clauses for event in clause.events) if sample else frozenset()
        if sample and events <= _ROUTINE - skimming.counted and _is_plain(sample) and may_run(sample):
            routine.append((alike, events))
        else:
            telling.append(alike)
    if not routine:
        return rows
    kept = [np.concatenate(telling)]
    cuts, corrections = timeline.cuts_and_corrections(kept[0])
    # A correction casts doubt on the entry just before it, so that has to stay.
    kept += [timeline.first_wanted(timeline.back_from(row), 1, is_wanted) for row in corrections]
    for alike, events in routine:
        for run in _runs(logbook, alike, timeline, skimming.periods):
            if events & _SETTLING:
                kept += [timeline.first_wanted(piece, 1, is_wanted) for piece in timeline.split(run, cuts)]
            count = END_READINGS if skimming.needs_readings else 1
            kept += [timeline.first_wanted(each, count, is_wanted) for each in (run, run[::-1])]
    return union(kept)


def few_of_each_run(logbook: Logbook, rows: Rows) -> Rows:
    """Returns the rows with each long run, be it routine or not, cut down to a sample from all over it."""
    if len(rows) <= UNSKIMMED_MAX_NOTES:
        return rows
    runs = marks.joined([logbook.corpus.at("shape", rows), marks.of_places(logbook.corpus, rows)])
    return union(run[:: len(run) // RUN_SAMPLE_NOTES + 1] for run in marks.grouped_by(rows, runs))


def _is_plain(entry: Entry) -> bool:
    """Whether an entry is read with no doubt, and so is each that differs from it only in its digits."""
    text = entry.text
    if not entry.clauses or not entry.is_brief or entry.is_correction or entry.day != entry.written_at.date():
        return False
    if any(word.key in text.vocabulary.before_numbers for word in text.words):
        return False
    # With other digits, "Pump 3 serviced, pump 4 running" would say something else of pump 3.
    has_namesakes = len({name.kind for name in text.names}) < len(text.names)
    if has_namesakes and any(clause.events for clause in entry.clauses):
        return False
    matches = [Match(entry, entry.clauses, None), *(match_by_names(entry, [name]) for name in text.names)]
    return not any(is_unread(match) or may_be_a_failure(match) for match in matches)


def _runs(logbook: Logbook, alike: Rows, timeline: "_Timeline", periods: tuple[Period, ...]) -> Iterator[Rows]:
    """Yields the runs among some notes of one shape, each in order of time and on one side of each period's bounds."""

    def sides_of(item: Item) -> list[tuple[bool, bool]]:
        day = logbook.written_at(item).date()
        return [(day < period.first, day > period.last) for period in periods]

    for run in marks.grouped_by(alike, timeline.places_of(alike)):
        if set(periods) <= {ALL_DAYS} and not logbook.selection.keys:
            yield run
            continue
        if len(run) < RUN_MIN_NOTES:
            yield from np.split(run, len(run))
            continue
        found = sorted(batches(logbook, run, Grouping(stretch_of=sides_of)), key=lambda batch: sides_of(batch.item))
        for _, group in itertools.groupby(found, lambda batch: sides_of(batch.item)):
            yield timeline.in_order(np.concatenate([batch.rows for batch in group]))


class _Timeline:
    """Some rows in order of time. A row's rank is its place in that order."""

    def __init__(self, logbook: Logbook, rows: Rows) -> None:
        self._logbook = logbook
        self._sorted_rows = rows
        self.rows = logbook.newest_first(rows)[::-1]
        self._ranks = np.argsort(self.rows)
        self._places = marks.of_places(logbook.corpus, rows)

    def places_of(self, rows: Rows) -> marks.Marks:
        return self._places[self._sorted_rows.searchsorted(rows)]

    def in_order(self, rows: Rows) -> Rows:
        return self.rows[np.sort(self._ranks_of(rows))]

    def cuts_and_corrections(self, telling: Rows) -> tuple[Rows, list[int]]:
        """Returns the ranks at which these entries cut a run, and the rows of those that are corrections.

        An entry that tells of an earlier day also cuts at the end of that day.
        """
        told_ms, corrections = [], []
        for entry in self._logbook.entries(telling):
            if entry.day != entry.written_at.date():
                told_ms.append(to_ms(datetime.combine(entry.day, time.max, entry.written_at.tzinfo)))
            if entry.is_correction:
                corrections.append(entry.row)
        told = self._logbook.corpus.at("time_ms", self.rows).searchsorted(told_ms, "right")
        return np.sort(np.concatenate([self._ranks_of(telling), told])), corrections

    def back_from(self, row: int) -> Rows:
        """Returns the rows of the same place before this one, the latest first."""
        own = np.array([row])
        earlier = self.rows[: self._ranks_of(own)[0]][::-1]
        return np.compress(self.places_of(earlier) == self.places_of(own), earlier)

    def split(self, run: Rows, cuts: Rows) -> list[Rows]:
        pieces = cuts.searchsorted(self._ranks_of(run), "right")
        return np.split(run, np.flatnonzero(np.diff(pieces)) + 1)

    def first_wanted(self, run: Rows, count: int, is_wanted: EntryTest) -> Rows:
        """Returns the first few wanted entries of a run. The copies of one that is not wanted are not read."""
        if len(run) <= count:
            return run
        found: list[int] = []
        refused: set[int] = set()
        for place in range(len(run)):
            if refused and self._copy_marks[int(run[place])] in refused:
                continue
            entry = next(self._logbook.entries(run[place : place + 1]), None)
            if entry and is_wanted(entry):
                found.append(entry.row)
            elif entry:
                refused.add(self._copy_marks[entry.row])
            if len(found) == count:
                break
        return np.array(found, np.intp)

    @cached_property
    def _copy_marks(self) -> dict[int, int]:
        """For each row, a mark of its text and its metadata."""
        corpus, rows = self._logbook.corpus, self._sorted_rows
        found = marks.joined([corpus.at("digest", rows).astype(np.uint64), marks.of_metadata(corpus, rows)])
        return dict(zip(rows.tolist(), found.tolist(), strict=True))

    def _ranks_of(self, rows: Rows) -> Rows:
        return self._ranks[self._sorted_rows.searchsorted(rows)]
