"""The notes that a query may see, numbered from 0 whatever segments hold them.

All statistics come from here, so neither dead versions nor other people's notes can sway a score.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Codes, Distances, Floats, Rows
from mnemule.palace.query.conversations import Conversations
from mnemule.palace.query.spelling import Alike
from mnemule.palace.query.visible_rows import CodeBlock, Lexicon, Numbering, Part, is_scanned_in_place
from mnemule.palace.segments.segment import NO_ID, TERM_DTYPE, term_bounds
from mnemule.palace.text.traits import CONTINUES


class Matches(NamedTuple):
    """Where a term is, each place once, and how often it is there. The passages of a note are adjacent."""

    places: Rows
    counts: Floats

    def of(self, places: Rows) -> Floats:
        """Returns the count at each of these places, or 0. The places of these matches must ascend."""
        if not len(self.places):
            return np.zeros(len(places), np.float32)
        slots = self.places.searchsorted(places).clip(max=len(self.places) - 1)
        return np.where(self.places[slots] == places, self.counts[slots], np.float32(0))


NO_MATCHES = Matches(np.empty(0, np.intp), np.empty(0, np.float32))


class Corpus:
    """The visible notes of some segments, after those of `base`. Reusing the base makes a few new notes cheap."""

    def __init__(self, parts: Sequence[Part], base: "Corpus | None" = None) -> None:
        self.base = base
        self._parts = sorted(parts, key=lambda part: (not part.listed, is_scanned_in_place(part)))
        self._firsts = list(itertools.accumulate((p.size for p in self._parts), initial=base.passages if base else 0))
        self._columns: dict[str, NDArray[Any]] = {}
        self._alike: dict[str, Alike] = {}
        self._has_mark: dict[str, bool] = {}
        self.passages: int = self._firsts[-1]

        self._continuing = np.flatnonzero(self._own_rows("traits") & CONTINUES)
        later = self._continuing + self._firsts[0]
        lengths = self._own_rows("length")
        self._later_passages: Rows = np.concatenate([base._later_passages, later]) if base else later
        self.notes = self.passages - len(self._later_passages)
        self.passage_length: NDArray[np.uint8] = np.concatenate([base.passage_length, lengths]) if base else lengths
        self._total_length: int = int(lengths.sum(dtype=np.int64)) + (base._total_length if base else 0)
        self.mean_passage_length = max(1.0, self._total_length / max(1, self.passages))

        self._lexicons: list[Lexicon] = list(base._lexicons) if base else []
        self._blocks: list[CodeBlock] = list(base._blocks) if base else []
        self._open_parts()

    def _open_parts(self) -> None:
        if listed := [part for part in self._parts if part.listed]:
            self._lexicons.append(Lexicon.of_listed(listed, self._firsts[0]))
        copied = []
        for part, first in zip(self._parts, self._firsts, strict=False):
            if not part.listed:
                self._lexicons.append(Lexicon(*part.segment.postings, Numbering.of(part, first)))
            if is_scanned_in_place(part):
                numbering = self._lexicons[-1].numbering
                self._blocks.append(CodeBlock(part.segment.columns.code, part.rows, part.size, numbering))
            else:
                copied.append(part.segment.columns.code[part.rows])
        if copied:
            codes = np.concatenate(copied)
            self._blocks.append(CodeBlock(codes, slice(None), len(codes), Numbering(self._firsts[0])))

    def column(self, name: str) -> NDArray[Any]:
        """Returns each note's value in one of the segments' columns."""
        if name not in self._columns:
            own = self.own_column(name)
            self._columns[name] = np.concatenate([self.base.column(name), own]) if self.base else own
        return self._columns[name]

    def at(self, name: str, notes: Rows) -> NDArray[Any]:
        """Returns `column(name)[notes]`, without copying the base's column."""
        if not self.base:
            return self.column(name)[notes]
        values = self.base.column(name).take(notes, mode="clip")
        own = np.flatnonzero(notes >= self.base.notes)
        if len(own):
            values[own] = self.own_column(name)[notes[own] - self.base.notes]
        return values

    def own_column(self, name: str) -> NDArray[Any]:
        """Returns a column without the notes of the base."""
        return self._of_notes(self._own_rows(name))

    def _own_rows(self, name: str) -> NDArray[Any]:
        found = [getattr(part.segment.columns, name)[part.rows] for part in self._parts]
        return np.concatenate(found or [np.empty(0, np.uint8)])

    def _of_notes(self, own_rows: NDArray[Any]) -> NDArray[Any]:
        return np.delete(own_rows, self._continuing) if len(self._continuing) else own_rows

    @functools.cached_property
    def length(self) -> NDArray[np.int32]:
        """The length of each note, in terms."""
        rows = self._own_rows("length").astype(np.int32)
        own = self._of_notes(rows)
        np.add.at(own, self._continuing - np.arange(1, len(self._continuing) + 1), rows[self._continuing])
        return np.concatenate([self.base.length, own]) if self.base else own

    @functools.cached_property
    def conversations(self) -> Conversations | None:
        base = self.base
        if not (base and base.conversations) and not any(part.segment.has_runs for part in self._parts):
            return None
        ids = self._conversation_ids()
        names = ("time_ms", "order", "tiebreak")
        if base and base.conversations:
            new = Conversations.of(ids, [self.own_column(name) for name in names], self.length[base.notes :])
            if joined := base.conversations.followed_by(new, [functools.partial(self.at, name) for name in names]):
                return joined
        ids = np.concatenate([base._conversation_ids(), ids]) if base else ids
        return Conversations.of(ids, [self.column(name) for name in names], self.length) if ids.any() else None

    def _conversation_ids(self) -> NDArray[np.uint64]:
        """Returns a conversation id for each note outside the base. A run id counts per user, agent and circle."""
        scopes = [part.segment.scopes.take(part.segment.columns.scope[part.rows], axis=0) for part in self._parts]
        user, agent, run, _, circle, _ = np.concatenate(scopes).T
        mixed = run ^ (user * np.uint64(3)) ^ (agent * np.uint64(5)) ^ (circle * np.uint64(7))
        return self._of_notes(np.where(run == NO_ID, run, mixed))

    def find(self, terms: Sequence[str]) -> list[Matches]:
        """Returns the passages that hold each term."""
        bounds = term_bounds(terms)
        edges = [lexicon.edges(bounds) for lexicon in self._lexicons]
        rows, counts, firsts, stops = [np.empty(0, np.uint16)], [np.empty(0, np.uint8)], [0], [0]
        for slot in range(0, len(bounds), 2):
            stops.append(stops[-1])
            for lexicon, edge in zip(self._lexicons, edges, strict=True):
                if edge[slot] < edge[slot + 1]:
                    found, repeats, first = lexicon.postings(slice(edge[slot], edge[slot + 1]))
                    rows.append(found)
                    counts.append(repeats)
                    firsts.append(first)
                    stops[-1] += len(found)
        passages, repeats = np.concatenate(rows, dtype=np.intp), np.concatenate(counts, dtype=np.float32)
        passages += np.array(firsts).repeat(list(map(len, rows)))
        return [Matches(passages[start:stop], repeats[start:stop]) for start, stop in itertools.pairwise(stops)]

    def with_initial(self, initial: str) -> list[Alike]:
        """Returns the terms with this first letter.

        Some repeat or are of hidden rows: `find` tells which are visible.
        """
        own = self._alike.get(initial) or Alike.of(initial, [lexicon.terms for lexicon in self._own_lexicons()])
        known = self.base.with_initial(initial) if self.base else []
        return [*known, self._alike.setdefault(initial, own)] if len(own.terms) else known

    def _own_lexicons(self) -> list[Lexicon]:
        return self._lexicons[len(self.base._lexicons) if self.base else 0 :]

    def codes(self, passages: Rows) -> Codes:
        """Returns the holograms of these ascending passages."""
        blocks = sorted(self._blocks, key=lambda block: block.numbering.first)
        bounds = [*passages.searchsorted([block.numbering.first for block in blocks]).tolist(), len(passages)]
        shares = zip(blocks, bounds, bounds[1:], strict=False)
        return np.concatenate([block.at(passages[start:stop]) for block, start, stop in shares if start < stop])

    def nearest(self, code: Codes, count: int, max_distance: int) -> tuple[Distances, Rows]:
        """Returns passages in no order, among them the `count` whose holograms are nearest within that distance."""
        found = []
        for block in self._blocks:
            found.append(block.nearest(code, count, max_distance))
            if len(found[-1][0]) == count:
                max_distance = int(found[-1][0][-1])
        distances, passages = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(passages)

    def has_terms_starting(self, mark: str) -> bool:
        """Whether any note may have a term that starts with this character, such as the mark of a speaker's name."""
        if mark not in self._has_mark:
            marked = np.array([mark, chr(ord(mark) + 1)], TERM_DTYPE)
            bounds = (lexicon.terms.searchsorted(marked) for lexicon in self._own_lexicons())
            in_base = self.base is not None and self.base.has_terms_starting(mark)
            self._has_mark[mark] = in_base or any(start < stop for start, stop in bounds)
        return self._has_mark[mark]

    @functools.cached_property
    def has_importance(self) -> bool:
        """Whether any note may have an importance other than the neutral one."""
        return any(part.segment.has_importance for part in self._parts) or bool(self.base and self.base.has_importance)

    def in_notes(self, matches: Matches, combine: np.ufunc = np.add) -> Matches:
        """Turns matches in passages into matches in their notes."""
        if self.notes == self.passages or not len(matches.places):
            return matches
        notes = self.notes_of(matches.places)
        repeats = (notes[1:] == notes[:-1]).nonzero()[0] + 1
        if not len(repeats):
            return Matches(notes, matches.counts)
        counts = np.delete(matches.counts, repeats)
        combine.at(counts, repeats - np.arange(1, len(repeats) + 1), matches.counts[repeats])
        return Matches(np.delete(notes, repeats), counts)

    def notes_of(self, passages: Rows) -> Rows:
        return passages - self._later_passages.searchsorted(passages, "right")
