"""The notes that one reader may see, found by their exact terms. Only the notes that are asked for are read."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from mnemule.crdt.notes import Note
from mnemule.node.answers.language.periods import ALL_DAYS, Period, TimePhrases
from mnemule.node.answers.log.entries import Entry, Parsed, parse
from mnemule.node.answers.log.glossary import DEFINING_WORDS, Glossary, read_glossary
from mnemule.node.answers.zones import local_time
from mnemule.node.base.filters import Selection
from mnemule.node.core import items
from mnemule.node.core.index_source import TraceSource
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import scope_holds
from mnemule.node.results import Item
from mnemule.node.search.query import Query
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.source import DAY_MS
from mnemule.palace.text import analysis
from mnemule.trace.views.note_views import Views

GLOSSARY_MAX_NOTES = 200
OPENING_MAX_NOTES = 16
SAMPLE_NOTES = 12
# An entry that has been read takes about 7 KB, which Python keeps for as long as the process lives.
KEPT_MAX_ENTRIES = 1024
KEPT_MAX_TEXTS = 512
LATE_ENTRY_MAX_DAYS = 31
_EPOCH_DAY = date(1970, 1, 1).toordinal()
NO_ROW = -1
NO_ROWS: Rows = np.empty(0, np.intp)


class Logbook:
    """One snapshot's notes. A row is a note's place in the index; arrays of rows are sorted and have no repeats."""

    def __init__(
        self, node: Node, views: Views, query: Query, selection: Selection, zone: tzinfo | None = None
    ) -> None:
        self.node = node
        self.views = views
        self.query = query
        self.selection = selection
        self.zone = zone
        # The extractor is loaded only when a text names a time.
        self.time_phrases: TimePhrases = lambda text, now: node.device.extractor.time_phrases(text, now)
        self.corpus = node.log.palace.finder(TraceSource(views), query.visibility).corpus
        self._sight = node.sight(query.scope.agent, query.today)
        # A note is one entry for as long as anything holds it. A report on a large log must not hold them all.
        self._entries: WeakValueDictionary[int, Entry] = WeakValueDictionary()
        self._recent: deque[Entry] = deque(maxlen=KEPT_MAX_ENTRIES)

    def every_row(self) -> Rows:
        return np.arange(self.corpus.notes)

    def rows_of_each(self, terms: Sequence[str]) -> list[Rows]:
        """Returns, for each term, the notes that have it."""
        if not terms or not self.corpus.notes:
            return [NO_ROWS] * len(terms)
        return [_distinct(self.corpus.notes_of(matches.places)) for matches in self.corpus.find(terms)]

    def rows_with_any(self, terms: Iterable[str]) -> Rows:
        wanted = sorted(set(terms))
        found = self.corpus.find(wanted) if wanted and self.corpus.notes else []
        return _distinct(self.corpus.notes_of(np.concatenate([NO_ROWS, *(matches.places for matches in found)])))

    def rows_with_all(self, terms: Sequence[str]) -> Rows:
        return intersection(self.rows_of_each(terms)) if terms else NO_ROWS

    def newest_first(self, rows: Rows) -> Rows:
        """Returns the rows in order of their notes' times, the newest first."""
        if not len(rows):
            return rows
        ordered: Rows = rows[np.lexsort([self.corpus.at("order", rows), self.corpus.at("time_ms", rows)])]
        return ordered[::-1]

    def written_around(self, rows: Rows, period: Period) -> Rows:
        """Returns those of the rows that may tell of a period. An entry may be written some time after the event."""
        if period == ALL_DAYS or not len(rows):
            return rows
        days = self.corpus.at("time_ms", rows) // DAY_MS + _EPOCH_DAY
        # A time zone may put a note on the day before.
        is_near = (days >= period.first.toordinal() - 1) & (days <= period.last.toordinal() + LATE_ENTRY_MAX_DAYS)
        return np.compress(is_near, rows)

    def items(self, rows: Rows) -> Iterator[Item]:
        """Yields the items of the rows that the log, the reader's rights and the filters all admit."""
        for key in self.corpus.at("key", rows).tolist() if len(rows) else ():
            if item := self._item(key):
                yield item

    def entries(self, rows: Rows) -> Iterator[Entry]:
        """Yields the admitted notes as entries, but for those that a later note replaces."""
        if not len(rows):
            return
        keys, orders = self.corpus.at("key", rows), self.corpus.at("order", rows)
        for row, key, order in zip(map(int, rows), map(int, keys), map(int, orders), strict=True):
            entry = self._entries.get(key)
            if entry is None and (item := self._item(key)) and "replaced_by" not in item:
                entry = self._entries[key] = self.entry_of(item, row, order)
                self._recent.append(entry)
            if entry:
                yield entry

    def unfiltered_item(self, row: int) -> Item | None:
        """Returns a row's item if the reader may see it, whatever the filters say."""
        note = next(self._notes(np.array([row])), None)
        return note and items.item_in_sight(self.views, note, self._sight)

    def sample_entry(self, rows: Rows) -> Entry | None:
        """Returns the first of these notes that the reader may see, whatever the filters say."""
        item = next(filter(None, map(self.unfiltered_item, map(int, rows))), None)
        return item and self.entry_of(item)

    def sample(self, rows: Rows) -> list[Note]:
        """Returns a few notes from all over the rows, among those that the reader may see, whatever the filters say."""
        return list(self._notes(rows[:: max(len(rows) // SAMPLE_NOTES, 1)]))

    def _notes(self, rows: Rows) -> Iterator[Note]:
        notes = map(self.views.note_of, self.corpus.at("key", rows).tolist() if len(rows) else ())
        return (note for note in notes if note and self._is_in_sight(note))

    def _is_in_sight(self, note: Note) -> bool:
        """Whether the log shows a note as live and in scope. The index is only a view, and may be behind."""
        return self._sight.admits(note) and scope_holds(self.query.scope, note.origin[:3])

    def entry_of(self, item: Item, row: int = NO_ROW, order: int = 0) -> Entry:
        return Entry(item, self.written_at(item), row, order, self.time_phrases, self._parser)

    def written_at(self, item: Item) -> datetime:
        return local_time(datetime.fromisoformat(item["created_at"]), self.zone)

    @cached_property
    def _parser(self) -> Callable[[str], Parsed]:
        """Logs repeat themselves, so a text that comes again is not read again."""
        return functools.lru_cache(KEPT_MAX_TEXTS)(functools.partial(parse, shorthand=self.glossary.shorthand))

    @cached_property
    def glossary(self) -> Glossary:
        """What the log says of its own names and shorthand. That holds whatever the filters leave out."""
        rows = self.newest_first(self.rows_with_any(analysis.terms(DEFINING_WORDS)))
        # Names are mostly explained at the start of a log, where "=" may be all that shows it.
        first_notes = np.arange(min(self.corpus.notes, OPENING_MAX_NOTES))
        rows = union([first_notes, rows[: GLOSSARY_MAX_NOTES // 2], rows[-GLOSSARY_MAX_NOTES // 2 :]])
        return read_glossary(note.text for note in self._notes(rows))

    def _item(self, key: int) -> Item | None:
        note = self.views.note_of(key)
        return self.admitted(note) if note else None

    def admitted(self, note: Note) -> Item | None:
        """Returns a note's item, if the reader's rights, the query's time and the filters all admit it."""
        until_ms = self.query.until_ms
        if not self._is_in_sight(note) or (until_ms is not None and note.said_ms > until_ms):
            return None
        item = items.item_in_sight(self.views, note, self._sight)
        return item if self.selection.admits(item) else None


def union(many: Iterable[Rows]) -> Rows:
    return _distinct(np.concatenate([NO_ROWS, *many]))


def _distinct(rows: Rows) -> Rows:
    """Sorts rows and drops the repeats. They come in sorted runs, which makes this far quicker than `np.unique`."""
    ordered = np.sort(rows, kind="stable")
    is_new = np.ones(len(ordered), np.bool_)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def intersection(many: Sequence[Rows]) -> Rows:
    """Returns the rows that are in each array. It costs little if any of them is short."""
    shared, *others = sorted(many, key=len)
    for other in others:
        shared = shared[other.take(other.searchsorted(shared), mode="clip") == shared]
    return shared
