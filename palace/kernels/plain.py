"""The hot loops, in NumPy. `compiled.py` has a Numba twin of each, which gives the same answer bit for bit.

They take contiguous arrays and check nothing.
"""

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Distances, Floats, Mask, Rows, Votes, spread

SCAN_BLOCK_ROWS = 4096
VOTE_BLOCK_ROWS = 256  # Keeps the running votes in the processor's cache.

# A candidate is one integer, its cost above its row, so that one comparison also breaks ties by row.
ROW_BITS = 32
COST_STEPS = 2**20  # To one unit of an estimate.
QUERY_PLANES = 4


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
    best: Rows = np.sort(candidates)[:k] & (1 << ROW_BITS) - 1
    return best


def permute(codes: Codes, shift: int) -> Codes:
    """Returns each code rotated by whole bytes."""
    return np.concatenate([codes[:, CODE_BYTES - shift :], codes[:, : CODE_BYTES - shift]], axis=1)


def bind(codes: Codes, atoms: Codes, chosen: Rows) -> None:
    """XORs each code with its chosen atom, in place."""
    codes ^= atoms.take(chosen, axis=0)


def tally(codes: Codes, sizes: Rows) -> Votes:
    """Returns the votes of each group of adjacent codes. A group has at most 127."""
    starts = np.cumsum(sizes) - sizes
    votes = np.empty((len(sizes), CODE_BITS), np.int8)
    for block, active in _blocks(sizes):
        ones, firsts = np.zeros((len(block), CODE_BITS), np.uint8), starts[block]
        for place, count in enumerate(active):
            ones[:count] += np.unpackbits(codes.take(firsts[:count] + place, axis=0), axis=1)
        votes[block] = (ones + ones).view(np.int8) - sizes[block, None].astype(np.int8)
    return votes


def bundle(votes: Votes, members: Rows, sizes: Rows, tiebreak: NDArray[np.int16]) -> Codes:
    """Returns the majority of each group of adjacent `members`, which are rows of `votes`."""
    starts = np.cumsum(sizes) - sizes
    codes = np.empty((len(sizes), CODE_BYTES), np.uint8)
    for block, active in _blocks(sizes):
        totals, firsts = np.tile(tiebreak, (len(block), 1)), starts[block]
        for place, count in enumerate(active):
            totals[:count] += votes.take(members[firsts[:count] + place], axis=0)
        codes[block] = np.packbits(totals > 0, axis=1)
    return codes


def _blocks(sizes: Rows) -> list[tuple[Rows, list[int]]]:
    """Returns the groups in blocks, largest first, and for each n how many of a block's have an n-th member.

    In that order, the groups with an n-th member are a prefix of their block.
    """
    order = np.argsort(-sizes, kind="stable")
    blocks = [order[start : start + VOTE_BLOCK_ROWS] for start in range(0, len(order), VOTE_BLOCK_ROWS)]
    return [(block, np.searchsorted(-sizes[block], -np.arange(sizes[block[0]])).tolist()) for block in blocks]


def score_postings(
    totals: Floats, places: Rows, counts: Floats, lengths: NDArray[np.uint8], damping: Floats, importance: np.float32
) -> None:
    """Adds one term's BM25 to `totals[0]`, and its importance to `totals[1]`, at each of its distinct places."""
    totals[0][places] += importance * (counts / (counts + damping[lengths[places]]))
    totals[1][places] += importance
