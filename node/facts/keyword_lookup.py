"""Finding the notes that have certain words, by the search index's keywords alone. Every node finds the same."""

from collections.abc import Iterable

import numpy as np

from mnemule.crdt.names import NUMBER_WORDS, numbered
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.kernels.sets import distinct
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.text.analysis import terms

_NO_NOTES: Rows = np.empty(0, np.intp)


class KeywordLookup:
    """Looks terms up in one corpus. Each is looked up once, since many facts share a word such as "pump"."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._holders: dict[str, Rows] = {}
        self._holders_of_any: dict[tuple[str, ...], Rows] = {}

    def with_all(self, wanted: list[str]) -> Rows:
        """Returns the notes that have all these terms, in ascending order."""
        self._look_up(wanted)
        return _shared([self._holders[term] for term in wanted])

    def with_any(self, wanted: tuple[str, ...]) -> Rows:
        if wanted not in self._holders_of_any:
            self._look_up(wanted)
            found = [self._holders[term] for term in wanted]
            self._holders_of_any[wanted] = distinct(np.concatenate([_NO_NOTES, *found]))
        return self._holders_of_any[wanted]

    def naming(self, name: str) -> Rows:
        """Returns the notes that may name a thing, in any spelling. Only their text can tell for sure."""
        if (parts := numbered(name)) is None:
            return self.with_all(terms(name))
        digits = parts.number.rstrip("abcdefghijklmnopqrstuvwxyz")
        in_words = [word for value, word in enumerate(NUMBER_WORDS, 1) if str(value) == digits]
        with_number = self.with_any((digits, f"0{digits}", f"00{digits}", *terms(" ".join(in_words))))
        # The index has no single letters, but it has "P-3" as one term.
        words = terms(" ".join(word for word in parts.words if len(word) > 1))
        if not words:
            return self.with_any(tuple(f"{parts.words[-1]}{zeros}{parts.number}" for zeros in ("", "0", "00")))
        return _shared([with_number, self.with_all(words)])

    def later(self, notes: Rows, time_ms: int, stamp: int, until_ms: int | None) -> Rows:
        """Returns those of the notes that were said after one with this time and stamp, up to `until_ms`."""
        if not len(notes):
            return notes
        times, stamps = self._corpus.at("time_ms", notes), self._corpus.at("order", notes)
        is_later = (times > time_ms) | ((times == time_ms) & (stamps > np.uint64(stamp)))
        later: Rows = notes[is_later if until_ms is None else is_later & (times <= until_ms)]
        return later

    def newest_keys(self, notes: Rows) -> Rows:
        """Returns the keys of these notes, the newest first."""
        if not len(notes):
            return notes
        order = np.lexsort([self._corpus.at(column, notes) for column in ("tiebreak", "order", "time_ms")])
        return self._corpus.at("key", notes[order[::-1]]).astype(np.intp)

    def _look_up(self, wanted: Iterable[str]) -> None:
        if missing := [term for term in wanted if term not in self._holders]:
            for term, matches in zip(missing, self._corpus.find(missing), strict=True):
                self._holders[term] = np.sort(self._corpus.in_notes(matches).places)


def _shared(groups: list[Rows]) -> Rows:
    """Returns the notes that are in each of these ascending groups, at a cost that goes by the smallest."""
    shared, *others = sorted(groups, key=len) or [_NO_NOTES]
    for group in others:
        shared = shared[group.take(group.searchsorted(shared), mode="clip") == shared]
    return shared
