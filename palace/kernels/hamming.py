"""Kernels that make the 96-byte code of a query, and scan for the nearest codes."""

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Distances, Rows
from mnemule.palace.kernels.shelves import Shelf
from mnemule.palace.kernels.twins import HAMMING, twinned

SCAN_BLOCK_ROWS = 4096


def hamming_top_k(codes: Codes, query: Codes, k: int, max_distance: int = CODE_BITS) -> tuple[Distances, Rows]:
    """Returns the distances and rows of the `k` codes nearest to `query`: nearest first, ties by row.

    Codes farther than `max_distance` are left out, which makes the scan quicker.
    """
    if not isinstance(codes, np.ndarray) or codes.dtype != np.uint8 or codes.shape[1:] != (CODE_BYTES,):
        raise ValueError(f"codes must be a uint8 array of shape (N, {CODE_BYTES}), not {_describe(codes)}")
    if not isinstance(query, np.ndarray) or query.dtype != np.uint8 or query.shape != (CODE_BYTES,):
        raise ValueError(f"query must be a uint8 array of shape ({CODE_BYTES},), not {_describe(query)}")
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 0:
        raise ValueError(f"k must be a whole number, 0 or more, not {k!r}")
    count = min(int(k), len(codes))
    if count == 0 or max_distance < 0:
        return np.empty(0, np.int32), np.empty(0, np.intp)
    HAMMING.count(len(codes))
    return top_k(np.ascontiguousarray(codes), np.ascontiguousarray(query), count, min(max_distance, CODE_BITS))


@twinned
def top_k(codes: Codes, query: Codes, k: int, max_distance: int) -> tuple[Distances, Rows]:
    """Returns the distances and rows of the `k` codes nearest by Hamming distance. It needs 1 <= k <= len(codes)."""
    words, wanted = codes.view(np.uint64), query.view(np.uint64)
    distances = np.empty(len(codes), np.int32)
    for start in range(0, len(codes), SCAN_BLOCK_ROWS):
        block = slice(start, start + SCAN_BLOCK_ROWS)
        distances[block] = np.einsum("ij->i", np.bitwise_count(words[block] ^ wanted), dtype=np.int32)
    near = np.flatnonzero(distances <= min(np.partition(distances, k - 1)[k - 1], max_distance))
    rows = near[np.argsort(distances[near], kind="stable")[:k]]
    return distances[rows], rows


@twinned
def top_k_among(shelf: Shelf, passages: Rows, query: Codes, k: int, max_distance: int) -> tuple[Distances, Rows]:
    """Returns the distances of the `k` nearest of these ascending passages, and those passages. It needs at least k."""
    bounds = [*passages.searchsorted([block.first for block in shelf.blocks]).tolist(), len(passages)]
    codes = []
    for block, start, stop in zip(shelf.blocks, bounds, bounds[1:], strict=False):
        places = passages[start:stop] - block.first
        codes.append(block.codes.take(places if block.rows is None else block.rows.take(places), axis=0))
    distances, rows = top_k(np.concatenate(codes), query, k, max_distance)
    return distances, passages.take(rows)


@twinned
def majority(codes: Codes, tiebreak: NDArray[np.int16]) -> Codes:
    """Returns the code with each bit that most of these have. `tiebreak` has a 1 for each bit that a tie sets."""
    ones = np.add.reduce(np.unpackbits(codes, axis=1), 0, np.int32)
    return np.packbits(2 * ones + tiebreak > len(codes))


def _describe(value: object) -> str:
    return f"{value.dtype} of shape {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
