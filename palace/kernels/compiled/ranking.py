"""The twins of `kernels/ranking.py`."""

import numpy as np
from numba import types

from mnemule.palace.kernels.arrays import Floats, Rows
from mnemule.palace.kernels.compiled.intrinsics import at_address
from mnemule.palace.kernels.compiled.loops import FLOAT, NUMBER, filled, given, loop

__all__ = ["above_floor", "best_of_each", "leading"]

_HIGHEST_BIT = 30  # Of a float that is not negative.


def leading(scores: Floats, count: int) -> Rows:
    rows = np.empty(len(scores), np.intp)
    return rows[: _lead(scores, count, rows)]


def above_floor(notes: Rows, values: Floats, reach: int, noise: np.float32) -> tuple[Rows, Floats, float]:
    kept_notes, kept_values = np.empty(len(notes), np.intp), np.empty(len(notes), np.float32)
    size, floor = _keep_above(notes, values, reach, noise, kept_notes, kept_values)
    return kept_notes[:size], kept_values[:size], floor


def best_of_each(notes: Rows, scored: Rows, values: Floats, floor: np.float32, span: np.float32) -> Floats:
    best = np.zeros(len(notes), np.float32)
    _keep_best(notes, scored, values, floor, span, best)
    return best


@loop(given(FLOAT), NUMBER)
def _bar(scores: Floats, count: int) -> int:
    """Returns the bits of a float that lies between the `count`-th best score and the next lower one, or 0.

    Floats that are not negative are in the order of their bits, so it finds one bit at a time by counting.
    """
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
    return bar


@loop(given(NUMBER), given(FLOAT), NUMBER, FLOAT, filled(NUMBER), filled(FLOAT))
def _keep_above(
    notes: Rows, values: Floats, reach: int, noise: np.float32, kept_notes: Rows, kept_values: Floats
) -> tuple[int, float]:
    bits, bar = at_address(values.ctypes.data, types.int32), _bar(values, reach)
    last = np.float32(np.inf if bar else 0)
    for row in range(len(values)):
        if bits[row] >= bar and values[row] < last:
            last = values[row]
    size, floor = 0, last if last > noise else noise
    for row in range(len(values)):
        kept_notes[size], kept_values[size] = notes[row], values[row]
        size += (values[row] > floor) & (notes[row] >= 0)
    return size, float(floor)


@loop(given(FLOAT), NUMBER, filled(NUMBER))
def _lead(scores: Floats, count: int, rows: Rows) -> int:
    bits, bar = at_address(scores.ctypes.data, types.int32), _bar(scores, count)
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
