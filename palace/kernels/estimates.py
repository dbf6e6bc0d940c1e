"""Kernels that estimate a query's products with RaBitQ codes."""

import numpy as np

from mnemule.palace.kernels.arrays import CODE_BITS, ROW_BITS, ROW_MASK, Codes, Floats, Mask, Rows, spread
from mnemule.palace.kernels.twins import twinned

SCAN_BLOCK_ROWS = 4096
COST_STEPS = 2**20  # To one unit of an estimate.
QUERY_PLANES = 4
WEIGHT_MAX = 2**14  # Any sum of a code's whole-number weights is then exact as a float32, in whatever order.
SIGNED_BLOCK_ROWS = 512

# For each byte, 1 or -1 for each of its bits.
SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32) * 2 - 1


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
def exact_estimates(codes: Codes, factors: Floats, rows: Rows, weights: Floats, scale: np.float32) -> Floats:
    """Returns `(product * scale) * factors[row, 0] + factors[row, 1]` for each of these rows.

    A product has the weight of each bit that is set, less those of the others. Weights are whole, up to WEIGHT_MAX.
    """
    products = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), SIGNED_BLOCK_ROWS):
        some = slice(start, start + SIGNED_BLOCK_ROWS)
        products[some] = SIGNS.take(codes.take(rows[some], axis=0), axis=0).reshape(-1, CODE_BITS) @ weights
    estimates: Floats = products * scale * factors[rows, 0] + factors[rows, 1]
    return estimates
