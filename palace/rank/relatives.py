"""Finds the notes before or after a given one that have most in common with it, by words and by meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Floats, Mask, Rows
from mnemule.palace.query.corpus import Corpus, Matches
from mnemule.palace.rank import bm25, meaning
from mnemule.palace.segments.segment import note_versions
from mnemule.palace.vectors.vector_index import Searchable

NOTE_MAX_TERMS = 32
TERM_MAX_HOLDERS = 512  # A commoner term ties no two notes together, and is slow to follow.
TELLING_MAX_HOLDERS = 4  # Shared terms are telling if together they are as rare as one that so few notes have.
RELATIVES_MAX_NOTES = 8  # By words, and as many again by meaning.
SCAN_REACH_ROWS = 32


class Side(NamedTuple):
    """The notes that were said before, or after, one at this time and order, and that are in all of these places."""

    time_ms: int
    order: int
    later: bool
    places: Sequence[Rows]

    def has(self, corpus: Corpus, notes: Rows) -> Mask:
        times, orders = corpus.at("time_ms", notes), corpus.at("order", notes)
        beyond = np.greater if self.later else np.less
        found: Mask = np.where(
            times == self.time_ms, beyond(orders, np.uint64(self.order)), beyond(times, self.time_ms)
        )
        for members in self.places:
            found &= np.isin(notes, members)
        return found


class Relative(NamedTuple):
    key: int
    overlap: float  # The share of the given note's terms that it has, with rare ones counting for more.
    is_telling: bool  # Whether the two share rarer terms than two notes do by chance.
    cosine: float | None = None  # With the given note. None if either has no vector.
    cosine_with_question: float | None = None


class Overlaps(NamedTuple):
    shared: Matches  # The notes, ascending, and the summed rarity of the terms that each shares with the given one.
    whole: float  # That of all the given note's terms.


def by_words(corpus: Corpus, note_terms: Sequence[str], side: Side) -> Overlaps:
    """Finds the notes on one side that have any of these terms."""
    found = corpus.find(list(dict.fromkeys(note_terms))[:NOTE_MAX_TERMS])
    holders = [corpus.in_notes(matches).places for matches in found]
    whole = sum(bm25.rarity(len(notes), corpus.notes) for notes in holders)
    rare = [notes for notes in holders if len(notes) <= TERM_MAX_HOLDERS]
    notes = np.concatenate([np.empty(0, np.intp), *rare])
    rarities = np.repeat([bm25.rarity(len(each), corpus.notes) for each in rare], list(map(len, rare)))
    on_side = side.has(corpus, notes)
    notes, slots = np.unique(notes[on_side], return_inverse=True)
    return Overlaps(Matches(notes, np.bincount(slots, rarities[on_side]).astype(np.float32)), whole or 1.0)


def without_vectors(corpus: Corpus, overlaps: Overlaps) -> list[Relative]:
    """Returns the notes with the most overlap, the latest last."""
    return _by_words(corpus, overlaps, _in_order(corpus, _best(corpus, *overlaps.shared)))


def with_vectors(
    corpus: Corpus, overlaps: Overlaps, side: Side, vectors: Searchable, given: Floats, query: Floats | None
) -> list[Relative]:
    """Returns the notes with the most overlap and those nearest to the `given` vector, the latest last."""
    near, estimates = meaning.nearest_notes(corpus, *vectors, given, SCAN_REACH_ROWS)
    on_side = side.has(corpus, near)
    notes = np.union1d(_best(corpus, near[on_side], estimates[on_side]), _best(corpus, *overlaps.shared))
    notes = _in_order(corpus, notes)
    versions = note_versions(corpus.at("key", notes), corpus.at("digest", notes))
    owners, pieces = meaning.stored_vectors(*vectors, versions)

    def cosines(vector: Floats | None) -> list[float | None]:
        found = np.full(len(notes), -np.inf, np.float32)
        if vector is not None:
            np.maximum.at(found, owners, vectors.space.above_noise(pieces @ vector))
        return [None if cosine == -np.inf else cosine for cosine in found.tolist()]

    found = zip(_by_words(corpus, overlaps, notes), cosines(given), cosines(query), strict=True)
    return [relative._replace(cosine=own, cosine_with_question=asked) for relative, own, asked in found]


def _by_words(corpus: Corpus, overlaps: Overlaps, notes: Rows) -> list[Relative]:
    shared = overlaps.shared.of(notes)
    telling = shared >= np.float32(bm25.rarity(min(TELLING_MAX_HOLDERS, corpus.notes), corpus.notes))
    return list(map(Relative, corpus.at("key", notes).tolist(), (shared / overlaps.whole).tolist(), telling.tolist()))


def _best(corpus: Corpus, notes: Rows, scores: Floats) -> Rows:
    """Returns the few notes with the best scores. Of equal ones it takes the latest."""
    if len(notes) <= RELATIVES_MAX_NOTES:
        return notes
    leading = scores >= np.partition(scores, -RELATIVES_MAX_NOTES)[-RELATIVES_MAX_NOTES]
    notes, scores = notes[leading], scores[leading]
    rising: Rows = notes[np.lexsort([corpus.at("order", notes), corpus.at("time_ms", notes), scores])]
    return rising[-RELATIVES_MAX_NOTES:]


def _in_order(corpus: Corpus, notes: Rows) -> Rows:
    in_order: Rows = notes[np.lexsort([corpus.at("order", notes), corpus.at("time_ms", notes)])]
    return in_order
