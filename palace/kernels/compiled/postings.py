"""The twins of `kernels/postings.py`."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Floats, Rows, Terms
from mnemule.palace.kernels.compiled.intrinsics import at_address, lowest_bit, swapped
from mnemule.palace.kernels.compiled.loops import FLOAT, NUMBER, TRUTH, filled, given, loop
from mnemule.palace.kernels.postings import Lists, Matches
from mnemule.palace.kernels.shelves import ABSENT, HIDDEN, Shelf

__all__ = ["bm25_scores", "by_note", "postings_of", "summed_weights"]

# Postings are added up for this many places at a time, whose sums stay in the processor's cache.
WINDOW_PLACES = 2048
_WORD_BITS = 64
# The columns of `Shelf.lexicon_table`.
_TERM_COUNT, _ROW_BYTES, _TERMS, _STARTS, _ROWS, _COUNTS, _FIRST, _PASSAGES = range(8)
_LISTS = given(NUMBER), given(FLOAT), given(NUMBER)
_NEW_LISTS = filled(NUMBER), filled(FLOAT), filled(NUMBER)
_NO_LENGTHS, _NO_DAMPING = np.empty(0, np.uint8), np.empty(0, np.float32)

Numbers = NDArray[np.int64]


def postings_of(shelf: Shelf, terms: Terms) -> Lists:
    lexicons = shelf.lexicon_table
    spans = np.empty((len(terms), len(lexicons), 2), np.int64)
    most = _locate(lexicons, terms.view(np.uint64), spans)
    places, counts, starts = np.empty(most, np.intp), np.empty(most, np.float32), np.empty(len(terms) + 1, np.intp)
    size = _gather(lexicons, spans, places, counts, starts)
    return Lists(places[:size], counts[:size], starts)


def by_note(lists: Lists, later_passages: Rows, keeps_best: bool) -> Lists:
    notes, counts, starts = map(np.empty_like, lists)
    size = _join_passages(*lists, later_passages, keeps_best, notes, counts, starts)
    return Lists(notes[:size], counts[:size], starts)


def bm25_scores(lists: Lists, importances: Floats, lengths: NDArray[np.uint8], damping: Floats) -> Matches:
    places, scores = np.empty_like(lists.places), np.empty_like(lists.counts)
    sums, marks = np.zeros((WINDOW_PLACES, 2)), np.zeros(WINDOW_PLACES // _WORD_BITS, np.int64)
    size = _add_up(*lists, importances, lengths, damping, lists.starts.copy(), sums, marks, places, scores)
    return Matches(places[:size], scores[:size])


def summed_weights(lists: Lists, weights: Floats, total_places: int) -> Matches:
    return bm25_scores(lists, weights, _NO_LENGTHS, _NO_DAMPING)


@loop(given(NUMBER, 2), given(types.uint64), filled(NUMBER, 3))
def _locate(lexicons: Numbers, halves: NDArray[np.uint64], spans: Numbers) -> int:
    """Finds where each term's postings start and stop in each lexicon, and returns how many they are in all."""
    total = 0
    for lexicon in range(len(lexicons)):
        stored = at_address(lexicons[lexicon, _TERMS], types.uint64)
        starts = at_address(lexicons[lexicon, _STARTS], types.uint32)
        for term in range(len(spans)):
            head, tail = swapped(halves[2 * term]), swapped(halves[2 * term + 1])
            low, high, start, stop = 0, lexicons[lexicon, _TERM_COUNT], 0, 0
            while low < high:
                middle = (low + high) >> 1
                its_head, its_tail = swapped(stored[2 * middle]), swapped(stored[2 * middle + 1])
                if (its_head == head) & (its_tail == tail):
                    start, stop = starts[middle], starts[middle + 1]
                    break
                if (its_head < head) | ((its_head == head) & (its_tail < tail)):
                    low = middle + 1
                else:
                    high = middle
            spans[term, lexicon, 0], spans[term, lexicon, 1] = start, stop
            total += stop - start
    return total


@loop(given(NUMBER, 2), given(NUMBER, 3), *_NEW_LISTS)
def _gather(lexicons: Numbers, spans: Numbers, places: Rows, counts: Floats, starts: Rows) -> int:
    size = starts[0] = 0
    for term in range(len(spans)):
        for lexicon in range(len(lexicons)):
            rows, is_short = lexicons[lexicon, _ROWS], lexicons[lexicon, _ROW_BYTES] == 2
            first, passages = lexicons[lexicon, _FIRST], lexicons[lexicon, _PASSAGES]
            repeats = at_address(lexicons[lexicon, _COUNTS], types.uint8)
            for posting in range(spans[term, lexicon, 0], spans[term, lexicon, 1]):
                row = at_address(rows, types.uint16)[posting] if is_short else at_address(rows, types.uint32)[posting]
                passage = first + row if passages == ABSENT else at_address(passages, types.int32)[row]
                places[size], counts[size] = passage, repeats[posting]
                size += passage != HIDDEN
        starts[term + 1] = size
    return size


@loop(*_LISTS, given(NUMBER), TRUTH, *_NEW_LISTS)
def _join_passages(
    places: Rows, counts: Floats, starts: Rows, later: Rows, keeps_best: bool, notes: Rows, joined: Floats, bounds: Rows
) -> int:
    size = bounds[0] = 0
    for term in range(len(starts) - 1):
        before, previous = 0, -1  # How many of the later passages are before this one, and the last note.
        for posting in range(starts[term], starts[term + 1]):
            step = 1
            while before < len(later) and later[before] <= places[posting]:
                # It gallops, since a rare term would otherwise cost a step for every later passage.
                fits = before + 2 * step <= len(later) and later[before + 2 * step - 1] <= places[posting]
                step = 2 * step if fits else 1
                before += step
            note, count = places[posting] - before, counts[posting]
            if note != previous:
                notes[size], joined[size], previous = note, count, note
                size += 1
            elif not keeps_best:
                joined[size - 1] += count
            elif count > joined[size - 1]:
                joined[size - 1] = count
        bounds[term + 1] = size
    return size


@loop(
    *_LISTS,
    given(FLOAT),
    given(types.uint8),
    given(FLOAT),
    filled(NUMBER),
    filled(types.float64, 2),
    filled(NUMBER),
    filled(NUMBER),
    filled(FLOAT),
)
def _add_up(
    places: Rows,
    counts: Floats,
    starts: Rows,
    weights: Floats,
    lengths: NDArray[np.uint8],
    damping: Floats,
    cursors: Rows,
    sums: NDArray[np.float64],
    marks: Numbers,
    matched: Rows,
    scores: Floats,
) -> int:
    """Merges the lists a window of places at a time. With no `lengths`, a score is only the sum of the weights."""
    size, first, is_bm25, has_more = 0, 0, len(lengths) > 0, True
    while has_more:
        has_more = False
        for term in range(len(weights)):
            weight, posting, stop = weights[term], cursors[term], starts[term + 1]
            while weight > 0 and posting < stop and places[posting] < first + WINDOW_PLACES:
                slot, count = places[posting] - first, counts[posting]
                if is_bm25:
                    sums[slot, 0] += weight * (count / (count + damping[lengths[places[posting]]]))
                sums[slot, 1] += weight
                marks[slot // _WORD_BITS] |= 1 << slot % _WORD_BITS
                posting += 1
            cursors[term] = posting
            has_more |= (weight > 0) & (posting < stop)
        for word in range(len(marks)):
            while marks[word]:
                slot = word * _WORD_BITS + lowest_bit(marks[word])
                matched[size] = first + slot
                scores[size] = sums[slot, 0] * sums[slot, 1] if is_bm25 else sums[slot, 1]
                sums[slot, 0] = sums[slot, 1] = 0.0
                marks[word] ^= 1 << slot % _WORD_BITS
                size += 1
        first += WINDOW_PLACES
    return size
