"""Kernels that estimate a query's products with RaBitQ codes."""

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BYTES, ROW_BITS, ROW_MASK, Codes, Floats, Mask, Rows, spread
from mnemule.palace.kernels.twins import twinned

SCAN_BLOCK_ROWS = 4096
COST_STEPS = 2**20  # To one unit of an estimate.
QUERY_PLANES = 4

_TABLE_STARTS = np.arange(CODE_BYTES) * 256


@twinned
def top_estimates(
    codes: Codes, factors: Floats, planes: Codes, line: Floats, ranges: Rows, visible: Mask, k: int
) -> Rows:
    """Returns the visible rows, within (start, stop) `ranges`, with the `k` highest RaBitQ estimates: best first.

    `planes` has the query's bit planes, lowest first, then a row with the shift that weighs each word of a code.
    An estimate is `(line[0] - line[1] * weighted distance) * factors[row, 0] + factors[row, 1]`.
    """
    rows = spread(ranges[:, 0], ranges[:, 1])
    rows = rows[visible[rows]]
    words, wanted = codes.view(np.uint64), planes.view(np.uint64)
    weights = 1 << wanted[QUERY_PLANES].astype(np.int32)
    distances = np.zeros(len(rows), np.int32)
    for start in range(0, len(rows), SCAN_BLOCK_ROWS):
        block = words[rows[start : start + SCAN_BLOCK_ROWS]]
        for plane in range(QUERY_PLANES):
            distances[start : start + len(block)] += np.bitwise_count(block ^ wanted[plane]) @ (weights << plane)
    estimates = (line[0] - line[1] * distances.astype(np.float32)) * factors[rows, 0] + factors[rows, 1]
    candidates = (estimates * -COST_STEPS).astype(np.int64) << ROW_BITS | rows
    best: Rows = np.sort(candidates)[:k] & ROW_MASK
    return best


@twinned
def looked_up_sums(codes: Codes, rows: Rows, table: NDArray[np.int32]) -> NDArray[np.int32]:
    """Returns, for the code in each of these rows, the sum of `table[place, byte]` over its bytes."""
    sums = np.empty(len(rows), np.int32)
    for start in range(0, len(rows), SCAN_BLOCK_ROWS):
        some = slice(start, start + SCAN_BLOCK_ROWS)
        sums[some] = table.take(codes.take(rows[some], axis=0) + _TABLE_STARTS).sum(axis=1, dtype=np.int32)
    return sums
