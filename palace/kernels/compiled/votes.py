"""The twins of `kernels/votes.py`."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Mask, Rows, Votes
from mnemule.palace.kernels.compiled.loops import NUMBER, TRUTH, filled, given, loop

__all__ = ["bind", "bundle", "permute", "tally"]

# For each byte, its eight bits as the eight bytes of a word.
_BIT_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)).view(np.uint64)


def permute(codes: Codes, shift: int) -> Codes:
    rotated = np.empty_like(codes)
    _permute(codes, shift, rotated)
    return rotated


def bind(codes: Codes, atoms: Codes, chosen: Rows) -> None:
    _bind(codes.view(np.uint64), atoms.view(np.uint64), chosen)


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


@loop(given(types.uint8, 2), NUMBER, filled(types.uint8, 2))
def _permute(codes: Codes, shift: int, rotated: Codes) -> None:
    for row in range(len(codes)):
        for place in range(CODE_BYTES):
            rotated[row, (place + shift) % CODE_BYTES] = codes[row, place]


@loop(filled(types.uint64, 2), given(types.uint64, 2), given(NUMBER))
def _bind(codes: NDArray[np.uint64], atoms: NDArray[np.uint64], chosen: Rows) -> None:
    for row in range(len(codes)):
        atom = chosen[row]
        for word in range(CODE_BYTES // 8):
            codes[row, word] ^= atoms[atom, word]


@loop(given(types.uint8, 2), given(NUMBER), filled(types.uint64, 2))
def _count_ones(codes: Codes, sizes: Rows, ones: NDArray[np.uint64]) -> None:
    row = 0
    for group in range(len(sizes)):
        for _ in range(sizes[group]):
            for place in range(CODE_BYTES):
                ones[group, place] += _BIT_BYTES[codes[row, place]]
            row += 1


@loop(given(types.int8, 2), given(NUMBER), given(NUMBER), given(types.int16), filled(types.int16), filled(TRUTH, 2))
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
