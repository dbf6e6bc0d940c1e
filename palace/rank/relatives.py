"""Finds the notes before or after a given one that have most in common with it, by words and by meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Floats, Mask, Rows
from mnemule.palace.kernels.postings import Matches, summed_weights
from mnemule.palace.kernels.sets import are_among, distinct
from mnemule.palace.query.corpus import Corpus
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
        times = corpus.at("time_ms", notes)
        beyond = np.greater if self.later else np.less
        found: Mask = beyond(times, self.time_ms)
        tied = (times == self.time_ms).nonzero()[0]
        found[tied] = beyond(corpus.at("order", notes.take(tied)), np.uint64(self.order))
        for members in self.places:
            found &= are_among(notes, members)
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
    holders = corpus.by_note(corpus.postings(list(dict.fromkeys(note_terms))[:NOTE_MAX_TERMS]))
    sizes = holders.sizes()
    rarities = [bm25.rarity(size, corpus.notes) for size in sizes]
    followed = [rarity if size <= TERM_MAX_HOLDERS else 0 for size, rarity in zip(sizes, rarities, strict=True)]
    notes, shared = summed_weights(holders, np.array(followed, np.float32), corpus.notes)
    on_side = side.has(corpus, notes)
    return Overlaps(Matches(notes[on_side], shared[on_side]), sum(rarities) or 1.0)


def without_vectors(corpus: Corpus, overlaps: Overlaps) -> list[Relative]:
    """Returns the notes with the most overlap, the latest last."""
    return _by_words(corpus, overlaps, _in_order(corpus, _best(corpus, *overlaps.shared)))


def with_vectors(
    corpus: Corpus, overlaps: Overlaps, side: Side, vectors: Searchable, given: Floats, query: Floats | None
) -> list[Relative]:
    """Returns the notes with the most overlap and those nearest to the `given` vector, the latest last."""
    near, estimates = meaning.nearest_notes(corpus, *vectors, given, SCAN_REACH_ROWS)
    on_side = side.has(corpus, near)
    best = _best(corpus, near[on_side], estimates[on_side]), _best(corpus, *overlaps.shared)
    notes = _in_order(corpus, distinct(np.concatenate(best)))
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
