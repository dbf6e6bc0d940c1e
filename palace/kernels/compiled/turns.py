"""The twin of `kernels/turns.py`."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Floats, Rows
from mnemule.palace.kernels.compiled.loops import FLOAT, NUMBER, filled, given, loop
from mnemule.palace.kernels.postings import Lists
from mnemule.palace.kernels.turns import BACKWARD_SHARES, FORWARD_SHARES, WINDOW_MAX_REPEATS, Turns

__all__ = ["window_scores"]

_SHARES = np.array([1, *FORWARD_SHARES, *BACKWARD_SHARES], np.float32)
_FIRST_BACKWARD = 1 + len(FORWARD_SHARES)
_MAX_REPEATS, _ONE = np.float32(WINDOW_MAX_REPEATS), np.float32(1)


def window_scores(lists: Lists, importances: Floats, turns: Turns, by_traits: Floats) -> Floats:
    totals = np.zeros((2, len(turns.next)), np.float32)
    centres = np.empty((len(_SHARES), len(lists.places)), np.intp)
    conversation, following, previous, traits = turns
    _score_windows(*lists, importances, conversation, following, previous, traits, by_traits, centres, totals)
    scores: Floats = totals[0, :-1]
    return scores


@loop(
    *(given(NUMBER), given(FLOAT), given(NUMBER), given(FLOAT)),
    *(given(NUMBER), given(NUMBER), given(NUMBER), given(types.uint8), given(FLOAT)),
    *(filled(NUMBER, 2), filled(FLOAT, 2)),
)
def _score_windows(
    places: Rows,
    counts: Floats,
    starts: Rows,
    importances: Floats,
    conversation: Rows,
    following: Rows,
    previous: Rows,
    traits: NDArray[np.uint8],
    by_traits: Floats,
    centres: Rows,
    totals: Floats,
) -> None:
    """Leaves the scores in `totals[0]`. One term's counts gather in `totals[1]`, in the order in which NumPy adds."""
    for term in range(len(importances)):
        for step in range(len(_SHARES)):
            neighbours = following if step < _FIRST_BACKWARD else previous
            for posting in range(starts[term], starts[term + 1]):
                holder = places[posting]
                if step == 0:
                    centre = holder if conversation[holder] >= 0 else -1
                else:
                    centre = neighbours[centres[0 if step == _FIRST_BACKWARD else step - 1, posting]]
                repeats = counts[posting] if counts[posting] < _MAX_REPEATS else _MAX_REPEATS
                totals[1, centre] += _SHARES[step] * (repeats * by_traits[traits[holder]])
                centres[step, posting] = centre
        for step in range(len(_SHARES)):
            for posting in range(starts[term], starts[term + 1]):
                centre = centres[step, posting]
                totals[0, centre] += importances[term] * totals[1, centre] / (totals[1, centre] + _ONE)
                totals[1, centre] = 0
