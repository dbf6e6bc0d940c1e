"""Finds the notes before or after a given one that have most in common with it, by words and by meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Floats, Mask, Rows
from mnemule.palace.query.corpus import NO_MATCHES, Corpus, Matches
from mnemule.palace.rank import bm25, meaning
from mnemule.palace.segments.segment import note_versions
from mnemule.palace.vectors.vector_index import Searchable

NOTE_MAX_TERMS = 32
TERM_MAX_HOLDERS = 2048  # A commoner term ties no two notes together, and is slow to follow.
RELATIVES_MAX_NOTES = 8  # By words, and as many again by meaning.
SCAN_REACH_ROWS = 48


class Side(NamedTuple):
    """The notes that were said before, or after, one at this time and order."""

    time_ms: int
    order: int
    later: bool

    def has(self, corpus: Corpus, notes: Rows) -> Mask:
        times, orders = corpus.at("time_ms", notes), corpus.at("order", notes)
        beyond = np.greater if self.later else np.less
        return np.where(times == self.time_ms, beyond(orders, np.uint64(self.order)), beyond(times, self.time_ms))


class Relative(NamedTuple):
    key: int
    overlap: float  # The share of the given note's terms that it has, with rare ones counting for more.
    cosine: float | None = None  # With the given note. None if either has no vector.
    cosine_with_question: float | None = None


def by_words(corpus: Corpus, note_terms: Sequence[str], side: Side) -> Matches:
    """Returns the notes on one side that have any of these terms, ascending, and the overlap of each."""
    found = corpus.find(list(dict.fromkeys(note_terms))[:NOTE_MAX_TERMS])
    holders = [corpus.in_notes(matches).places for matches in found]
    rarities = [bm25.rarity(len(notes), corpus.notes) for notes in holders]
    rare = [slot for slot, notes in enumerate(holders) if len(notes) <= TERM_MAX_HOLDERS]
    if not rare:
        return NO_MATCHES
    notes = np.concatenate([holders[slot] for slot in rare])
    shares = np.repeat([rarities[slot] / sum(rarities) for slot in rare], [len(holders[slot]) for slot in rare])
    on_side = side.has(corpus, notes)
    notes, slots = np.unique(notes[on_side], return_inverse=True)
    return Matches(notes, np.bincount(slots, shares[on_side]).astype(np.float32))


def without_vectors(corpus: Corpus, overlaps: Matches) -> list[Relative]:
    best = _best(corpus, *overlaps)
    return list(map(Relative, corpus.at("key", overlaps.places[best]).tolist(), overlaps.counts[best].tolist()))


def with_vectors(
    corpus: Corpus, overlaps: Matches, side: Side, vectors: Searchable, given: Floats, query: Floats | None
) -> list[Relative]:
    """Returns the notes with the most overlap and those nearest to the `given` vector, with their cosines."""
    near, estimates = meaning.nearest_notes(corpus, *vectors, given, SCAN_REACH_ROWS)
    on_side = side.has(corpus, near)
    near = near[on_side][_best(corpus, near[on_side], estimates[on_side])]
    notes = np.union1d(near, overlaps.places[_best(corpus, *overlaps)])
    keys = corpus.at("key", notes)
    owners, pieces = meaning.stored_vectors(*vectors, note_versions(keys, corpus.at("digest", notes)))

    def cosines(vector: Floats | None) -> list[float | None]:
        found = np.full(len(notes), -np.inf, np.float32)
        if vector is not None:
            np.maximum.at(found, owners, vectors.space.above_noise(pieces @ vector))
        return [None if cosine == -np.inf else cosine for cosine in found.tolist()]

    return list(map(Relative, keys.tolist(), overlaps.of(notes).tolist(), cosines(given), cosines(query)))


def _best(corpus: Corpus, notes: Rows, scores: Floats) -> Rows:
    """Returns the slots of the few best scores. Of equal ones the latest go first."""
    return np.lexsort([corpus.at("order", notes), corpus.at("time_ms", notes), scores])[-RELATIVES_MAX_NOTES:]
