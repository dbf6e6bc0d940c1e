"""Kernels that line signals up with the notes that match, and pick the best of those."""

import numpy as np

from mnemule.palace.kernels.arrays import Floats, Rows
from mnemule.palace.kernels.twins import twinned


@twinned
def leading(scores: Floats, count: int) -> Rows:
    """Returns, in ascending order, the rows of the `count` best scores and of all that tie with the last of them.

    No score may be negative. Ties are kept because no order of arrival may settle them.
    """
    if count >= len(scores):
        return np.arange(len(scores))
    return np.flatnonzero(scores >= np.partition(scores, -count)[-count])


@twinned
def above_floor(notes: Rows, values: Floats, reach: int, noise: np.float32) -> tuple[Rows, Floats, float]:
    """Returns the notes and values above a floor, and that floor: the value at place `reach`, or at least the noise.

    The noise may not be negative. A negative note counts towards the reach, but is left out.
    """
    floor = max(noise, np.partition(values, -reach)[-reach]) if len(values) >= reach else noise
    above = (values > floor) & (notes >= 0)
    return notes[above], values[above], float(floor)


@twinned
def best_of_each(notes: Rows, scored: Rows, values: Floats, floor: np.float32, span: np.float32) -> Floats:
    """Returns, for each of the ascending notes, by what share of `span` its best value lies above the floor, or 0.

    `scored` has the note of each value, in any order.
    """
    best = np.zeros(len(notes), np.float32)
    if len(notes):
        slots = notes.searchsorted(scored)
        among = notes.take(slots, mode="clip") == scored
        np.maximum.at(best, slots[among], (values[among] - floor) / span)
    return best
