"""The twins of `kernels/estimates.py`."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, ROW_BITS, ROW_MASK, Codes, Floats, Mask, Rows
from mnemule.palace.kernels.compiled.heap import HEAP, offer
from mnemule.palace.kernels.compiled.intrinsics import (
    CACHE_LINE_BYTES,
    LANE_BITS,
    LANE_MASK,
    LANES,
    prefetch,
    weighted_lanes,
)
from mnemule.palace.kernels.compiled.loops import FLOAT, NUMBER, TRUTH, filled, given, loop
from mnemule.palace.kernels.estimates import COST_STEPS

__all__ = ["exact_estimates", "top_estimates"]

_AHEAD_ROWS = 32
_NO_CANDIDATE = 2**63 - 1
_CODES = given(types.uint8, 2)


def top_estimates(
    codes: Codes, factors: Floats, planes: Codes, line: Floats, ranges: Rows, visible: Mask, k: int
) -> Rows:
    heap = np.empty(k, np.int64)
    heap.fill(_NO_CANDIDATE)
    scan_rabitq(codes, factors, planes, line, ranges, visible, heap)
    heap.sort()
    return heap[: heap.searchsorted(_NO_CANDIDATE)] & ROW_MASK


def exact_estimates(codes: Codes, factors: Floats, rows: Rows, weights: Floats, scale: np.float32) -> Floats:
    estimates = np.empty(len(rows), np.float32)
    _estimate(codes, factors, rows, weights, scale, np.empty((8, CODE_BYTES), np.int32), estimates)
    return estimates


@loop(_CODES, given(FLOAT, 2), _CODES, given(FLOAT), given(NUMBER, 2), given(TRUTH), HEAP)
def scan_rabitq(
    codes: Codes, factors: Floats, planes: Codes, line: Floats, ranges: Rows, visible: Mask, heap: NDArray[np.int64]
) -> None:
    intercept, slope, worst = line[0], line[1], heap[0] >> ROW_BITS
    address = codes.ctypes.data
    for index in range(len(ranges)):
        start, stop = ranges[index, 0], ranges[index, 1]
        next_start = ranges[min(index + 1, len(ranges) - 1), 0]
        for first in range(start, stop, LANES):
            # Pages lie far apart, so the processor can't guess what is read next.
            ahead = first + _AHEAD_ROWS if first + _AHEAD_ROWS < stop else next_start + (first - start) % _AHEAD_ROWS
            for offset in range(0, LANES * CODE_BYTES, CACHE_LINE_BYTES):
                prefetch(address + ahead * CODE_BYTES + offset)
            prefetch(factors.ctypes.data + ahead * factors.strides[0])
            # Adjacent rows, since a page is too short for four streams. Lanes must not reach past the array.
            fits = first + LANES <= len(codes)
            lanes = weighted_lanes(address + first * CODE_BYTES, CODE_BYTES, planes) if fits else 0
            for lane in range(min(LANES, stop - first)):
                row = np.uint64(first + lane)
                packed = lanes >> lane * LANE_BITS
                if not fits:
                    packed = weighted_lanes(address + (first + lane) * CODE_BYTES, 0, planes)
                estimate = (intercept - slope * np.float32(packed & LANE_MASK)) * factors[row, 0] + factors[row, 1]
                cost = int(estimate * np.float32(-COST_STEPS))
                if cost <= worst and visible[row]:
                    offer(heap, cost, first + lane)
                    worst = heap[0] >> ROW_BITS


@loop(_CODES, given(FLOAT, 2), given(NUMBER), given(FLOAT), FLOAT, filled(types.int32, 2), filled(FLOAT))
def _estimate(
    codes: Codes,
    factors: Floats,
    rows: Rows,
    weights: Floats,
    scale: np.float32,
    by_bit: NDArray[np.int32],
    found: Floats,
) -> None:
    """Lays the weights out by a byte's bits, so that the loop over a code's bytes becomes vector code."""
    total = 0
    for bit in range(CODE_BITS):
        by_bit[7 - bit % 8, bit // 8] = weights[bit]
        total += int(weights[bit])
    for slot in range(len(rows)):
        row, of_ones = rows[slot], np.int32(0)
        for bit in range(8):
            for place in range(CODE_BYTES):
                of_ones = np.int32(of_ones + (by_bit[bit, place] if codes[row, place] >> bit & 1 else 0))
        found[slot] = np.float32(2 * of_ones - total) * scale * factors[row, 0] + factors[row, 1]
