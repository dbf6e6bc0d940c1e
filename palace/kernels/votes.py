"""Kernels that make holograms: they permute and bind codes, and take the majority of many."""

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Rows, Votes
from mnemule.palace.kernels.twins import twinned

VOTE_BLOCK_ROWS = 256  # Keeps the running votes in the processor's cache.


@twinned
def permute(codes: Codes, shift: int) -> Codes:
    """Returns each code rotated by whole bytes."""
    return np.concatenate([codes[:, CODE_BYTES - shift :], codes[:, : CODE_BYTES - shift]], axis=1)


@twinned
def bind(codes: Codes, atoms: Codes, chosen: Rows) -> None:
    """XORs each code with its chosen atom, in place."""
    codes ^= atoms.take(chosen, axis=0)


@twinned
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


@twinned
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
