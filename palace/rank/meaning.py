"""Search by an encoder's vectors, among the notes of a corpus."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Floats, Mask, Rows, spread
from mnemule.palace.kernels.ranking import above_floor
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.rank.likeness import Likeness, Scan
from mnemule.palace.segments.segment import note_versions
from mnemule.palace.vectors.codecs import Among, Block
from mnemule.palace.vectors.space import Space
from mnemule.palace.vectors.vector_segment import VectorSegment

MEANING_REACH_ROWS = 256
# On a scale on which unrelated texts have 0 and equal ones 1. A question's own note often has no more than 0.15.
HIT_FLOOR = 0.07
FULL_SIGNAL_MIN = 0.3
HIT_SHARE_OF_BEST = 0.4  # Beside a close note, a far one is clutter.
SPREAD_MIN = 1e-6


class _Placement(NamedTuple):
    among: Among
    notes: Rows  # For each of `among.rows`.


class _Layer:
    """The notes that a corpus adds to its base, and where their vectors are. Those of other texts never match."""

    def __init__(self, corpus: Corpus) -> None:
        versions = note_versions(corpus.own_column("key"), corpus.own_column("digest"))
        order = np.argsort(versions)
        self._versions = versions[order]
        self._notes = order + (corpus.base.notes if corpus.base else 0)
        self._placements: WeakKeyDictionary[VectorSegment, _Placement] = WeakKeyDictionary()

    def placement(self, segment: VectorSegment) -> _Placement:
        if segment not in self._placements:
            versions, rows = segment.by_version
            if len(versions) < len(self._versions):
                theirs, ours = _pairs(versions, self._versions)
            else:
                ours, theirs = _pairs(self._versions, versions)
            order = np.argsort(rows[theirs])
            among = Among.of(rows[theirs][order], len(segment))
            self._placements[segment] = _Placement(among, self._notes[ours][order])
        return self._placements[segment]


def _pairs(few: NDArray[np.uint64], many: NDArray[np.uint64]) -> tuple[Rows, Rows]:
    """Returns the places in each of two arrays at which they are equal. The second must be sorted."""
    starts, stops = many.searchsorted(few, "left"), many.searchsorted(few, "right")
    sizes = stops - starts
    if sizes.max(initial=0) <= 1:  # As for most notes, which are of one piece.
        return (found := sizes.nonzero()[0]), starts.take(found)
    return np.arange(len(few)).repeat(sizes), spread(starts, stops)


class _Coverage(NamedTuple):
    """Where a corpus's vectors are in some segments, and which of its notes have none."""

    segments: Sequence[VectorSegment]
    placed: list[tuple[Block, _Placement]]
    uncoded: Mask | None  # None if every note has one.


_layers: WeakKeyDictionary[Corpus, _Layer] = WeakKeyDictionary()
_coverages: WeakKeyDictionary[Corpus, _Coverage] = WeakKeyDictionary()


def of_vectors(
    corpus: Corpus, space: Space, segments: Sequence[VectorSegment], query: Floats, rushed: Mapping[int, Floats]
) -> Likeness | None:
    """Finds the vectors nearest to a query's. Returns None if no note of the corpus has a vector yet.

    `rushed` has, by key, the vectors of some notes that are in no segment.
    """
    _, placed, lacking = _coverage(corpus, segments)
    if not placed and not rushed:
        return None
    scan = _scanner(placed, space, query)
    if rushed:
        rushed_notes = np.flatnonzero(np.isin(corpus.column("key"), list(rushed)))
        keys = corpus.at("key", rushed_notes).tolist()
        scan = _also(scan, rushed_notes, np.array([(rushed[key] @ query).max() for key in keys], np.float32))
        lacking = uncoded(corpus, segments)
        lacking[rushed_notes] = False
    notes, values, floor = above_floor(*scan(MEANING_REACH_ROWS), MEANING_REACH_ROWS, np.float32(space.noise))
    best = float(values.max(initial=floor))
    match = max(space.cosine_at(HIT_FLOOR), space.noise + HIT_SHARE_OF_BEST * (best - space.noise))
    # A best note that is far from the query gets no full signal.
    top = max(best, space.cosine_at(FULL_SIGNAL_MIN), floor + SPREAD_MIN)
    return Likeness(notes, values, floor, match, scan, top, lacking)


def uncoded(corpus: Corpus, segments: Sequence[VectorSegment]) -> Mask:
    """Returns which notes have no vector in these segments."""
    lacking = _coverage(corpus, segments).uncoded
    return np.zeros(corpus.notes, np.bool_) if lacking is None else lacking.copy()


def nearest_notes(
    corpus: Corpus, space: Space, segments: Sequence[VectorSegment], vector: Floats, count: int
) -> tuple[Rows, Floats]:
    """Returns the notes of at least `count` nearest vectors, in no order, and each vector's cosine."""
    return _scanner(_coverage(corpus, segments).placed, space, vector)(count)


def stored_vectors(
    space: Space, segments: Sequence[VectorSegment], versions: NDArray[np.uint64]
) -> tuple[Rows, Floats]:
    """Returns for each piece of these notes its note's slot in `versions`, and its decoded vector."""
    owners, vectors = [np.empty(0, np.intp)], [space.origin.witness[:0]]
    for segment in segments:
        held, rows = segment.by_version
        slots, places = _pairs(versions, held)
        if len(slots):
            owners.append(slots)
            vectors.append(space.codec.decode(segment.block.take(rows[places])))
    return np.concatenate(owners), np.concatenate(vectors)


def _coverage(corpus: Corpus, segments: Sequence[VectorSegment]) -> _Coverage:
    known = _coverages.get(corpus)
    if known is None or known.segments != segments:
        placed, lacking = _placed(corpus, segments), np.ones(corpus.notes, np.bool_)
        for _, placement in placed:
            lacking[placement.notes] = False
        known = _coverages[corpus] = _Coverage(segments, placed, lacking if lacking.any() else None)
    return known


def _placed(corpus: Corpus, segments: Sequence[VectorSegment]) -> list[tuple[Block, _Placement]]:
    layers = [_layers.get(part) or _layers.setdefault(part, _Layer(part)) for part in (corpus.base, corpus) if part]
    placed = [(segment.block, layer.placement(segment)) for layer in layers for segment in segments]
    return [(block, placement) for block, placement in placed if len(placement.notes)]


def _scanner(placed: list[tuple[Block, _Placement]], space: Space, vector: Floats) -> Scan:
    nearest = space.codec.searcher(vector)

    def scan(count: int) -> tuple[Rows, Floats]:
        notes, estimates = [np.empty(0, np.intp)], [np.empty(0, np.float32)]
        for block, (among, note_of_row) in placed:
            rows, found = nearest(block, among, count)
            places = rows if len(among.rows) == len(block.codes) else among.rows.searchsorted(rows)
            notes.append(note_of_row.take(places))
            estimates.append(found)
        return np.concatenate(notes), np.concatenate(estimates)

    return scan


def _also(scan: Scan, notes: Rows, cosines: Floats) -> Scan:
    def with_these(count: int) -> tuple[Rows, Floats]:
        scanned, estimates = scan(count)
        return np.concatenate([scanned, notes]), np.concatenate([estimates, cosines])

    return with_these
