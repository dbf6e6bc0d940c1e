"""Signals that come from a scan for the nearest codes: the holograms', and an encoder's vectors'."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import CODE_BITS, Codes, Floats, Mask, Rows
from mnemule.palace.kernels.hamming import top_k_among
from mnemule.palace.kernels.postings import Matches
from mnemule.palace.kernels.ranking import above_floor, best_of_each, leading
from mnemule.palace.query.corpus import Corpus

HOLOGRAM_REACH_ROWS = 64
# The share of bits by which a hologram beats chance, doubled. Unrelated codes have 0, give or take 0.036.
HOLOGRAM_NOISE = 0.05
HOLOGRAM_MATCH = 0.45
SCAN_MAX_ROWS = 32_768
SHORTLIST_MIN_ROWS = 256
SHORTLIST_ROWS = 1024
EVERY_ROW = 2**31
NO_NOTE = -1  # A code that takes a place among the nearest, but speaks for no note.

_MAX_DISTANCE = int(CODE_BITS // 2 * (1 - HOLOGRAM_NOISE))
_LIKENESS_AT = np.divide(CODE_BITS // 2 - np.arange(CODE_BITS + 1), CODE_BITS // 2, dtype=np.float32)  # By distance.

# Given a count, the notes of at least that many nearest codes, or of all, and each code's likeness.
Scan = Callable[[int], tuple[Rows, Floats]]


class Likeness(NamedTuple):
    """The codes nearest to a query. Each counts by how much it beats the last of them, so no tie decides anything."""

    notes: Rows  # One may come more than once.
    values: Floats
    floor: float
    match: float  # From here on a note is a hit even if it has none of the query's terms.
    scan: Scan
    top: float = 1.0  # The likeness at which the signal is full.
    uncoded: Mask | None = None  # The notes that have no code yet, if there are any.
    shortlisted: bool = False  # Whether some codes were not compared.

    @property
    def has_more_hits(self) -> bool:
        return self.shortlisted or self.floor >= self.match

    def hits(self) -> Rows:
        return self.notes[self.values >= self.match]

    def signal(self, notes: Rows) -> Floats:
        """Returns the signal of each of these ascending notes, which is 0 at the floor and 1 at `top`."""
        return best_of_each(notes, self.notes, self.values, np.float32(self.floor), np.float32(self.top - self.floor))

    def all_hits(self) -> tuple[Rows, Floats]:
        """Returns every matching note, even at or below the floor. A caller with a narrow filter may read that far."""
        notes, values = self.scan(EVERY_ROW)
        matching = (values >= self.match) & (notes != NO_NOTE)
        return notes[matching], values[matching]


def of_holograms(corpus: Corpus, code: Codes, by_keywords: Matches) -> Likeness:
    """Finds the nearest holograms. Where keywords match plenty in a large corpus, it compares only their best."""
    shortlist = _shortlist(by_keywords) if corpus.passages > SCAN_MAX_ROWS else None

    def scan(count: int) -> tuple[Rows, Floats]:
        if shortlist is None or count == EVERY_ROW:
            distances, passages = corpus.nearest(code, count, _MAX_DISTANCE)
        else:
            distances, passages = top_k_among(corpus.shelf, shortlist, code, count, _MAX_DISTANCE)
        # A note without terms has the tie-breaking code, which shows through in every very short query.
        notes = np.where(corpus.passage_length.take(passages), corpus.notes_of(passages), NO_NOTE)
        return notes, _LIKENESS_AT.take(distances)

    nearest = above_floor(*scan(HOLOGRAM_REACH_ROWS), HOLOGRAM_REACH_ROWS, np.float32(HOLOGRAM_NOISE))
    return Likeness(*nearest, HOLOGRAM_MATCH, scan, shortlisted=shortlist is not None)


def _shortlist(scored: Matches) -> Rows | None:
    passages, scores = scored
    if len(passages) < SHORTLIST_MIN_ROWS:
        return None
    return passages.take(leading(scores, SHORTLIST_ROWS))
