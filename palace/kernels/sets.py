"""Sets of numbers, as ascending arrays.

NumPy's own functions for sets hash what is already in order, which is many times slower, and import `numpy.ma`.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Mask, Rows

N = TypeVar("N", bound=np.integer)


def distinct(numbers: NDArray[N]) -> NDArray[N]:
    """Returns each of these numbers once, in order."""
    in_order = np.sort(numbers)
    opens = np.ones(len(in_order), np.bool_)
    np.not_equal(in_order[1:], in_order[:-1], out=opens[1:])
    return in_order[opens]


def are_among(numbers: Rows, members: Rows) -> Mask:
    """Returns which of these numbers, which may be in any order, are in a set."""
    if not len(members):
        return np.zeros(len(numbers), np.bool_)
    found: Mask = members.take(members.searchsorted(numbers), mode="clip") == numbers
    return found


def common_to(sets: Sequence[Rows]) -> Rows:
    """Returns the numbers that are in every one of the sets. With no sets, there are none."""
    smallest, *others = sorted(sets, key=len) or [np.empty(0, np.intp)]
    for members in others:
        smallest = smallest[are_among(smallest, members)]
    return smallest
