"""The kernel that scores each turn of a conversation together with its neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Floats, Rows
from mnemule.palace.kernels.postings import Lists
from mnemule.palace.kernels.twins import twinned

# What a term counts for in the windows of the two turns after the one that has it, and of the two before it.
FORWARD_SHARES = (0.6, 0.4)
BACKWARD_SHARES = (0.4, 0.25)
WINDOW_MAX_REPEATS = 2


class Turns(NamedTuple):
    """What the kernel needs to know of each note. A missing conversation or neighbour is -1."""

    conversation: Rows
    next: Rows  # This and `previous` have one more slot at the end, so that -1 leads to -1.
    previous: Rows
    traits: NDArray[np.uint8]


@twinned
def window_scores(lists: Lists, importances: Floats, turns: Turns, by_traits: Floats) -> Floats:
    """Returns a score for each note, as if it were one text with the two turns on either side.

    `by_traits` says what a turn's terms count for, by its traits.
    """
    scores, counts = np.zeros((2, len(turns.next)), np.float32)
    for importance, matches in zip(importances, lists.split(), strict=True):
        is_turn = turns.conversation[matches.places] >= 0
        holders = matches.places[is_turn]
        repeats = np.minimum(matches.counts[is_turn], WINDOW_MAX_REPEATS) * by_traits[turns.traits[holders]]
        counts[holders] = repeats
        reached = [holders]
        for step, shares in ((turns.next, FORWARD_SHARES), (turns.previous, BACKWARD_SHARES)):
            centres = holders
            for share in shares:
                centres = step[centres]
                counts[centres] += share * repeats
                reached.append(centres)
        centres = np.concatenate(reached)
        found = counts[centres]
        # An indexed += adds once for an index that repeats, which is what is wanted here.
        scores[centres] += importance * found / (found + 1)
        counts[centres] = 0
    return scores[:-1]
