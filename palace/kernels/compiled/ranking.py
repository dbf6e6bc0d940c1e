"""The twins of `kernels/ranking.py`."""

import numpy as np
from numba import types

from mnemule.palace.kernels.arrays import Floats, Rows
from mnemule.palace.kernels.compiled.intrinsics import at_address
from mnemule.palace.kernels.compiled.loops import FLOAT, NUMBER, filled, given, loop

__all__ = ["best_of_each", "leading"]

_HIGHEST_BIT = 30  # Of a float that is not negative.


def leading(scores: Floats, count: int) -> Rows:
    rows = np.empty(len(scores), np.intp)
    return rows[: _lead(scores, count, rows)]


def best_of_each(notes: Rows, scored: Rows, values: Floats, floor: np.float32, span: np.float32) -> Floats:
    best = np.zeros(len(notes), np.float32)
    _keep_best(notes, scored, values, floor, span, best)
    return best


@loop(given(FLOAT), NUMBER, filled(NUMBER))
def _lead(scores: Floats, count: int, rows: Rows) -> int:
    """Such floats are in the order of their bits, so the bar is found a bit at a time, by counting in vector code."""
    bits = at_address(scores.ctypes.data, types.int32)
    bar = 0
    for place in range(_HIGHEST_BIT, -1, -1):
        trial, passed = np.int32(bar | 1 << place), np.int32(0)
        for row in range(len(scores)):
            passed = np.int32(passed + (bits[row] >= trial))
        if passed >= count:
            bar |= 1 << place
        if passed == count:
            break
    found = 0
    for row in range(len(scores)):
        rows[found] = row
        found += bits[row] >= bar
    return found


@loop(given(NUMBER), given(NUMBER), given(FLOAT), FLOAT, FLOAT, filled(FLOAT))
def _keep_best(notes: Rows, scored: Rows, values: Floats, floor: np.float32, span: np.float32, best: Floats) -> None:
    for each in range(len(scored)):
        low, high = 0, len(notes)
        while low < high:
            middle = (low + high) >> 1
            if notes[middle] < scored[each]:
                low = middle + 1
            else:
                high = middle
        share = (values[each] - floor) / span
        if low < len(notes) and notes[low] == scored[each] and share > best[low]:
            best[low] = share
