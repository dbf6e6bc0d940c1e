"""The Numba twins of `plain.py`, which says what each does. Importing this module loads Numba.

The kernels are compiled in each process and never cached. Numba's cache has no checksum and is not flushed, so a power
cut can leave machine code that is loaded as it is, and it saves only a fraction of the time that Numba takes to start.
They are serial because Numba's thread pools on aarch64 survive neither a fork nor two calling threads.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Distances, Floats, Mask, Rows, Votes
from mnemule.palace.kernels.intrinsics import (
    CACHE_LINE_BYTES,
    LANE_BITS,
    LANES,
    hamming_lanes,
    prefetch,
    weighted_lanes,
)
from mnemule.palace.kernels.plain import COST_STEPS, ROW_BITS

_ROW_MASK = (1 << ROW_BITS) - 1
_AHEAD_ROWS = 32
_NO_CANDIDATE = 2**63 - 1
_LANE_MASK = (1 << LANE_BITS) - 1
_DISTANCE_MASK = 0x3FF
_LANE_ONES = 0x0001_0001_0001_0001
_LANE_FLAGS = (_DISTANCE_MASK + 1) * _LANE_ONES
# For each byte, its eight bits as the eight bytes of a word.
_BIT_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)).view(np.uint64)


def top_k(codes: Codes, query: Codes, k: int, max_distance: int) -> tuple[Distances, Rows]:
    vacant = max_distance << ROW_BITS | _ROW_MASK
    heap = np.full(k, vacant, np.int64)
    scan_hamming(_frozen(codes), _frozen(query), heap)
    heap.sort()
    heap = heap[: heap.searchsorted(vacant)]
    return (heap >> ROW_BITS).astype(np.int32), heap & _ROW_MASK


def top_estimates(
    codes: Codes, factors: Floats, planes: Codes, line: Floats, ranges: Rows, visible: Mask, k: int
) -> Rows:
    heap = np.full(k, _NO_CANDIDATE, np.int64)
    scan_rabitq(_frozen(codes), _frozen(factors), planes, line, ranges, visible, heap)
    heap.sort()
    return heap[: heap.searchsorted(_NO_CANDIDATE)] & _ROW_MASK


def permute(codes: Codes, shift: int) -> Codes:
    rotated = np.empty_like(codes)
    _permute(_frozen(codes), shift, rotated)
    return rotated


def bind(codes: Codes, atoms: Codes, chosen: Rows) -> None:
    _bind(codes.view(np.uint64), _frozen(atoms).view(np.uint64), chosen)


def tally(codes: Codes, sizes: Rows) -> Votes:
    ones = np.zeros((len(sizes), CODE_BYTES), np.uint64)
    _count_ones(codes, sizes, ones)
    votes = ones.view(np.int8)
    votes += votes
    votes -= sizes[:, None].astype(np.int8)
    return votes


def bundle(votes: Votes, members: Rows, sizes: Rows, tiebreak: NDArray[np.int16]) -> Codes:
    majority = np.empty((len(sizes), CODE_BITS), np.bool_)
    _vote(votes, members, sizes, tiebreak, np.empty_like(tiebreak), majority)
    return np.packbits(majority, axis=1)


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Returns a read-only view. Numba would compile a kernel again for each mix of writable and read-only arguments."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.flags.writeable = False
    return view


@njit(nogil=True)
def scan_hamming(codes: Codes, query: Codes, heap: NDArray[np.int64]) -> None:
    stride = len(codes) // LANES  # Four streams keep more loads in flight than one.
    bias = 0
    for row in range(stride):
        lanes = hamming_lanes(codes, row, stride, query)
        if (lanes + bias) & _LANE_FLAGS != _LANE_FLAGS:
            for lane in range(LANES):
                _offer(heap, lanes >> lane * LANE_BITS & _LANE_MASK, row + lane * stride)
            # Carries a lane into its flag exactly when its row is farther than all in the heap.
            bias = (_DISTANCE_MASK - (heap[0] >> ROW_BITS)) * _LANE_ONES
    for row in range(LANES * stride, len(codes)):
        _offer(heap, hamming_lanes(codes, row, 0, query) & _LANE_MASK, row)


@njit(nogil=True)
def scan_rabitq(
    codes: Codes, factors: Floats, planes: Codes, line: Floats, ranges: Rows, visible: Mask, heap: NDArray[np.int64]
) -> None:
    intercept, slope, worst = line[0], line[1], heap[0] >> ROW_BITS
    for index in range(len(ranges)):
        start, stop = ranges[index, 0], ranges[index, 1]
        next_start = ranges[min(index + 1, len(ranges) - 1), 0]
        for first in range(start, stop, LANES):
            # Pages lie far apart, so the processor can't guess what is read next.
            ahead = first + _AHEAD_ROWS if first + _AHEAD_ROWS < stop else next_start + (first - start) % _AHEAD_ROWS
            for offset in range(0, LANES * CODE_BYTES, CACHE_LINE_BYTES):
                prefetch(codes, ahead * CODE_BYTES + offset)
            prefetch(factors, ahead * factors.strides[0])
            # Adjacent rows, since a page is too short for four streams. Lanes must not reach past the array.
            fits = first + LANES <= len(codes)
            lanes = weighted_lanes(codes, first, 1, planes) if fits else 0
            for lane in range(min(LANES, stop - first)):
                row = np.uint64(first + lane)
                packed = lanes >> lane * LANE_BITS if fits else weighted_lanes(codes, first + lane, 0, planes)
                estimate = (intercept - slope * np.float32(packed & _LANE_MASK)) * factors[row, 0] + factors[row, 1]
                cost = int(estimate * np.float32(-COST_STEPS))
                if cost <= worst and visible[row]:
                    _offer(heap, cost, first + lane)
                    worst = heap[0] >> ROW_BITS


@njit(nogil=True)
def _offer(heap: NDArray[np.int64], cost: int, row: int) -> None:
    """Keeps the cheapest candidates in a max-heap."""
    candidate = cost << ROW_BITS | row
    if candidate > heap[0]:
        return
    slot, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap):
            child += heap[child + 1] > heap[child]
        if heap[child] < candidate:
            break
        heap[slot] = heap[child]
        slot, child = child, 2 * child + 1
    heap[slot] = candidate


@njit(nogil=True)
def _permute(codes: Codes, shift: int, rotated: Codes) -> None:
    for row in range(len(codes)):
        for place in range(CODE_BYTES):
            rotated[row, (place + shift) % CODE_BYTES] = codes[row, place]


@njit(nogil=True)
def _bind(codes: NDArray[np.uint64], atoms: NDArray[np.uint64], chosen: Rows) -> None:
    for row in range(len(codes)):
        atom = chosen[row]
        for word in range(CODE_BYTES // 8):
            codes[row, word] ^= atoms[atom, word]


@njit(nogil=True)
def _count_ones(codes: Codes, sizes: Rows, ones: NDArray[np.uint64]) -> None:
    row = 0
    for group in range(len(sizes)):
        for _ in range(sizes[group]):
            for place in range(CODE_BYTES):
                ones[group, place] += _BIT_BYTES[codes[row, place]]
            row += 1


@njit(nogil=True)
def _vote(
    votes: Votes, members: Rows, sizes: Rows, tiebreak: NDArray[np.int16], totals: NDArray[np.int16], majority: Mask
) -> None:
    slot = 0
    for group in range(len(sizes)):
        for bit in range(CODE_BITS):
            totals[bit] = tiebreak[bit]
        for _ in range(sizes[group]):
            member = votes[members[slot]]
            for bit in range(CODE_BITS):
                totals[bit] += member[bit]
            slot += 1
        for bit in range(CODE_BITS):
            majority[group, bit] = totals[bit] > 0


def score_postings(
    totals: Floats, places: Rows, counts: Floats, lengths: NDArray[np.uint8], damping: Floats, importance: np.float32
) -> None:
    _score_postings(totals, places, counts, _frozen(lengths), damping, importance)


@njit(nogil=True)
def _score_postings(
    totals: Floats, places: Rows, counts: Floats, lengths: NDArray[np.uint8], damping: Floats, importance: np.float32
) -> None:
    for posting in range(len(places)):
        place, count = places[posting], counts[posting]
        totals[0, place] += importance * (count / (count + damping[lengths[place]]))
        totals[1, place] += importance
