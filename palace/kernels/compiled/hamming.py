"""The twins of `kernels/hamming.py`."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BYTES, ROW_BITS, ROW_MASK, Codes, Distances, Rows
from mnemule.palace.kernels.compiled.heap import HEAP, offer
from mnemule.palace.kernels.compiled.intrinsics import (
    CACHE_LINE_BYTES,
    LANE_BITS,
    LANE_MASK,
    LANES,
    at_address,
    hamming_lanes,
    prefetch,
)
from mnemule.palace.kernels.compiled.loops import NUMBER, filled, given, loop
from mnemule.palace.kernels.shelves import ABSENT, Shelf

__all__ = ["majority", "top_k", "top_k_among"]

_AHEAD_CODES = 16
_DISTANCE_MASK = 0x3FF
_LANE_ONES = 0x0001_0001_0001_0001
_LANE_FLAGS = (_DISTANCE_MASK + 1) * _LANE_ONES


def top_k(codes: Codes, query: Codes, k: int, max_distance: int) -> tuple[Distances, Rows]:
    heap = _vacant_heap(k, max_distance)
    scan_hamming(codes, query, heap)
    return _nearest_first(heap, max_distance)


def top_k_among(shelf: Shelf, passages: Rows, query: Codes, k: int, max_distance: int) -> tuple[Distances, Rows]:
    heap = _vacant_heap(k, max_distance)
    _scan_among(shelf.block_table, passages, query, np.empty(len(passages), np.int64), heap)
    return _nearest_first(heap, max_distance)


def majority(codes: Codes, tiebreak: NDArray[np.int16]) -> Codes:
    code = np.zeros(CODE_BYTES, np.uint8)
    _vote(codes, tiebreak, np.zeros((8, CODE_BYTES), np.int32), code)
    return code


def _vacant_heap(k: int, max_distance: int) -> NDArray[np.int64]:
    heap = np.empty(k, np.int64)
    heap.fill(max_distance << ROW_BITS | ROW_MASK)
    return heap


def _nearest_first(heap: NDArray[np.int64], max_distance: int) -> tuple[Distances, Rows]:
    distances, rows = np.empty(len(heap), np.int32), np.empty(len(heap), np.intp)
    vacancies = _drain(heap, max_distance << ROW_BITS | ROW_MASK, distances, rows)
    return (distances[:-vacancies], rows[:-vacancies]) if vacancies else (distances, rows)


@loop(HEAP, NUMBER, filled(types.int32), filled(NUMBER))
def _drain(heap: NDArray[np.int64], vacant: int, distances: Distances, rows: Rows) -> int:
    """Takes the candidates out of a heap, and returns how many of its places, which come last, were vacant."""
    vacancies = 0
    for slot in range(len(heap) - 1, -1, -1):
        distances[slot], rows[slot] = heap[0] >> ROW_BITS, heap[0] & ROW_MASK
        vacancies += heap[0] == vacant
        offer(heap, -1, slot)  # It is cheaper than any, so it sinks, and the next dearest rises.
    return vacancies


@loop(given(types.uint8, 2), given(types.int16), filled(types.int32, 2), filled(types.uint8))
def _vote(codes: Codes, tiebreak: NDArray[np.int16], ones: NDArray[np.int32], code: Codes) -> None:
    for row in range(len(codes)):
        for bit in range(8):
            for place in range(CODE_BYTES):
                ones[bit, place] += codes[row, place] >> bit & 1
    for bit in range(8):
        for place in range(CODE_BYTES):
            code[place] |= (2 * ones[bit, place] + tiebreak[8 * place + 7 - bit] > len(codes)) << bit


@loop(given(types.uint8, 2), given(types.uint8), HEAP)
def scan_hamming(codes: Codes, query: Codes, heap: NDArray[np.int64]) -> None:
    start = codes.ctypes.data
    stride = len(codes) // LANES  # Four streams keep more loads in flight than one.
    bias = 0
    for row in range(stride):
        lanes = hamming_lanes(start + row * CODE_BYTES, stride * CODE_BYTES, query)
        if (lanes + bias) & _LANE_FLAGS != _LANE_FLAGS:
            for lane in range(LANES):
                offer(heap, lanes >> lane * LANE_BITS & LANE_MASK, row + lane * stride)
            # Carries a lane into its flag exactly when its row is farther than all in the heap.
            bias = (_DISTANCE_MASK - (heap[0] >> ROW_BITS)) * _LANE_ONES
    for row in range(LANES * stride, len(codes)):
        offer(heap, hamming_lanes(start + row * CODE_BYTES, 0, query) & LANE_MASK, row)


@loop(given(NUMBER, 2), given(NUMBER), given(types.uint8), filled(NUMBER), HEAP)
def _scan_among(
    blocks: NDArray[np.int64], passages: Rows, query: Codes, addresses: NDArray[np.int64], heap: NDArray[np.int64]
) -> None:
    slot = 0
    for block in range(len(blocks)):
        codes, first, size, rows = blocks[block, 0], blocks[block, 1], blocks[block, 2], blocks[block, 3]
        while slot < len(passages) and passages[slot] < first + size:
            place = passages[slot] - first
            row = place if rows == ABSENT else at_address(rows, types.int64)[place]
            addresses[slot] = codes + row * CODE_BYTES
            slot += 1
    for slot in range(len(passages)):
        # The codes lie far apart, so the processor can't guess what is read next.
        ahead = addresses[min(slot + _AHEAD_CODES, len(passages) - 1)]
        prefetch(ahead)
        prefetch(ahead + CACHE_LINE_BYTES)
        offer(heap, hamming_lanes(addresses[slot], 0, query) & LANE_MASK, passages[slot])
