"""The scan for the nearest 96-byte codes."""

import numpy as np

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Distances, Rows
from mnemule.palace.kernels.twins import HAMMING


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
    top_k = HAMMING.kernels(len(codes)).top_k
    return top_k(np.ascontiguousarray(codes), np.ascontiguousarray(query), count, min(max_distance, CODE_BITS))


def _describe(value: object) -> str:
    return f"{value.dtype} of shape {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
