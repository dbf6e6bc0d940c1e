"""The notes that a query may see, numbered from 0 whatever segments hold them.

All statistics come from here, so neither dead versions nor other people's notes can sway a score.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Codes, Distances, Rows, Terms
from mnemule.palace.kernels.postings import Lists, Matches, by_note, postings_of
from mnemule.palace.kernels.shelves import HIDDEN, CodeBlock, Lexicon, Shelf
from mnemule.palace.query.conversations import Conversations
from mnemule.palace.query.spelling import Alike
from mnemule.palace.query.visible_rows import Part, is_scanned_in_place, lexicon_of, lexicon_of_listed, nearest_in
from mnemule.palace.segments.segment import NO_ID, TERM_DTYPE, stored_term
from mnemule.palace.text.traits import CONTINUES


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

        self._own_lexicons = self._lexicons_of_parts()
        below = base.shelf if base else Shelf((), ())
        self.shelf: Shelf = Shelf((*below.lexicons, *self._own_lexicons), (*below.blocks, *self._blocks_of_parts()))

    def _lexicons_of_parts(self) -> list[Lexicon]:
        listed = [part for part in self._parts if part.listed]
        numbered = zip(self._parts, self._firsts, strict=False)
        unlisted = [lexicon_of(part, first) for part, first in numbered if not part.listed]
        return [lexicon_of_listed(listed, self._firsts[0]), *unlisted] if listed else unlisted

    def _blocks_of_parts(self) -> list[CodeBlock]:
        """Returns the holograms of the small parts, which come first, as one block, and then those of the others."""
        blocks, copied = [], []
        for part, first in zip(self._parts, self._firsts, strict=False):
            codes = part.segment.columns.code
            if is_scanned_in_place(part):
                blocks.append(CodeBlock(codes, first, part.size, None if isinstance(part.rows, slice) else part.rows))
            else:
                copied.append(codes[part.rows])
        if copied:
            blocks.insert(0, CodeBlock(np.concatenate(copied), self._firsts[0], sum(map(len, copied))))
        return blocks

    def column(self, name: str) -> NDArray[Any]:
        """Returns each note's value in one of the segments' columns."""
        if name not in self._columns:
            own = self.own_column(name)
            self._columns[name] = np.concatenate([self.base.column(name), own]) if self.base else own
        return self._columns[name]

    def at(self, name: str, notes: Rows) -> NDArray[Any]:
        """Returns `column(name)[notes]`, without copying the base's column."""
        if not self.base:
            return self.column(name).take(notes)
        values = self.base.column(name).take(notes, mode="clip")
        own = (notes >= self.base.notes).nonzero()[0]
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

    def postings(self, terms: Sequence[str]) -> Lists:
        """Returns the passages that hold each term, as lists that lie end to end."""
        return postings_of(self.shelf, np.array(list(map(stored_term, terms)), TERM_DTYPE))

    def find(self, terms: Sequence[str]) -> list[Matches]:
        """Returns the passages that hold each term."""
        return self.postings(terms).split()

    def starting_with(self, start: str) -> Iterator[tuple[Rows, Terms]]:
        """Yields the passages that have a term with this ASCII start, in batches, each with its term."""
        bounds = np.array([start.encode(), start.encode() + b"\xff"], TERM_DTYPE)
        for lexicon in self.shelf.lexicons:
            first, stop = lexicon.terms.searchsorted(bounds).tolist()
            if first < stop:
                edges = lexicon.starts[first : stop + 1]
                passages = lexicon.passages_of(lexicon.rows[edges[0] : edges[-1]])
                shown = passages != HIDDEN
                yield passages[shown], lexicon.terms[first:stop].repeat(np.diff(edges))[shown]

    def scope_column(self, field: int) -> NDArray[np.uint64]:
        """Returns the hash of one field of each note's scope, such as its user."""
        found = [part.segment.scopes[part.segment.columns.scope[part.rows], field] for part in self._parts]
        own = self._of_notes(np.concatenate([np.empty(0, np.uint64), *found]))
        return np.concatenate([self.base.scope_column(field), own]) if self.base else own

    def with_initial(self, initial: str) -> list[Alike]:
        """Returns the terms with this first letter.

        Some repeat or are of hidden rows: `find` tells which are visible.
        """
        own = self._alike.get(initial) or Alike.of(initial, [lexicon.terms for lexicon in self._own_lexicons])
        known = self.base.with_initial(initial) if self.base else []
        return [*known, self._alike.setdefault(initial, own)] if len(own.terms) else known

    def nearest(self, code: Codes, count: int, max_distance: int) -> tuple[Distances, Rows]:
        """Returns passages in no order, among them the `count` whose holograms are nearest within that distance."""
        found = []
        for block in self.shelf.blocks:
            found.append(nearest_in(block, code, count, max_distance))
            if len(found[-1][0]) == count:
                max_distance = int(found[-1][0][-1])
        distances, passages = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(passages)

    def has_terms_starting(self, mark: str) -> bool:
        """Whether any note may have a term that starts with this character, such as the mark of a speaker's name."""
        if mark not in self._has_mark:
            marked = np.array([mark, chr(ord(mark) + 1)], TERM_DTYPE)
            bounds = (lexicon.terms.searchsorted(marked) for lexicon in self._own_lexicons)
            in_base = self.base is not None and self.base.has_terms_starting(mark)
            self._has_mark[mark] = in_base or any(start < stop for start, stop in bounds)
        return self._has_mark[mark]

    @functools.cached_property
    def has_importance(self) -> bool:
        """Whether any note may have an importance other than the neutral one."""
        return any(part.segment.has_importance for part in self._parts) or bool(self.base and self.base.has_importance)

    def by_note(self, lists: Lists) -> Lists:
        """Turns lists of passages into lists of their notes. The counts in a note's passages are added up."""
        return lists if self.notes == self.passages else by_note(lists, self._later_passages, False)

    def in_notes(self, matches: Matches, keeps_best: bool = False) -> Matches:
        """Turns matches in passages into matches in their notes, each with the sum of its counts or their best."""
        if self.notes == self.passages or not len(matches.places):
            return matches
        lists = Lists(*matches, np.array((0, len(matches.places)), np.intp))
        return Matches(*by_note(lists, self._later_passages, keeps_best)[:2])

    def notes_of(self, passages: Rows) -> Rows:
        if self.notes == self.passages:
            return passages
        return passages - self._later_passages.searchsorted(passages, "right")
