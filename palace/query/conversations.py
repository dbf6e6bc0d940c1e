"""The order of the turns in each conversation. A note with no run id is in none."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Mask, Rows
from mnemule.palace.segments.segment import NO_ID

NOBODY = -1  # A missing neighbour or conversation. Arrays that it may index have one more slot, at the end.

Columns = Sequence[NDArray[Any]]
Lookups = Sequence[Callable[[Rows], NDArray[Any]]]


class Conversations(NamedTuple):
    of_note: Rows
    previous: Rows
    next: Rows
    ids: NDArray[np.uint64]  # This and the rest have one value for each conversation.
    length: NDArray[Any]  # In terms.
    first: Rows
    last: Rows

    @classmethod
    def of(cls, ids: NDArray[np.uint64], sequence: Columns, lengths: NDArray[Any]) -> "Conversations":
        """Orders turns from columns with a value for each note. `sequence` has the most significant column first."""
        turns = np.flatnonzero(ids != NO_ID)
        turns = turns[np.argsort(ids[turns], kind="stable")]
        opens = np.ones(len(turns), np.bool_)
        opens[1:] = ids[turns[1:]] != ids[turns[:-1]]
        numbers = np.cumsum(opens) - 1
        follows = ~opens[1:]
        _put_in_sequence(turns, numbers, follows, sequence)

        of_note = np.full(len(ids), NOBODY)
        of_note[turns] = numbers
        earlier, later = turns[:-1][follows], turns[1:][follows]
        previous, following = np.full((2, len(ids) + 1), NOBODY)
        previous[later], following[earlier] = earlier, later
        first, last = turns[opens], turns[np.roll(opens, -1)]
        return cls(of_note, previous, following, ids[first], np.bincount(numbers, lengths[turns]), first, last)

    def followed_by(self, new: "Conversations", sequence: Lookups) -> "Conversations | None":
        """Returns these conversations with later notes, which `new` numbers from 0.

        None if one belongs before a turn.
        """
        shift = len(self.of_note)
        # `ids` are sorted here, because `self` comes from `of`.
        slots = np.minimum(self.ids.searchsorted(new.ids), len(self.ids) - 1)
        known = self.ids[slots] == new.ids
        ends, resumptions = self.last[slots[known]], new.first[known] + shift
        if _is_before(resumptions, ends, sequence).any():
            return None

        numbers = np.append(np.where(known, slots, len(self.ids) + np.cumsum(~known) - 1), NOBODY)
        previous, following = (
            np.concatenate([old[:-1], np.where(added == NOBODY, NOBODY, added + shift)])
            for old, added in ((self.previous, new.previous), (self.next, new.next))
        )
        previous[resumptions], following[ends] = ends, resumptions
        length, last = np.append(self.length, np.zeros((~known).sum())), np.append(self.last, new.last[~known])
        length[numbers[:-1]] += new.length
        last[numbers[:-1]] = new.last + shift
        ids, first = np.append(self.ids, new.ids[~known]), np.append(self.first, new.first[~known] + shift)
        of_note = np.append(self.of_note, numbers[new.of_note])
        return Conversations(of_note, previous, following, ids, length, first, last)


def _is_before(these: Rows, those: Rows, sequence: Lookups) -> Mask:
    undecided, before = np.ones(len(these), np.bool_), np.zeros(len(these), np.bool_)
    for column in sequence:
        ours, theirs = column(these), column(those)
        before |= undecided & (ours < theirs)
        undecided &= ours == theirs
    return before


def _put_in_sequence(turns: Rows, numbers: Rows, follows: Mask, sequence: Columns) -> None:
    """Sorts the turns of each conversation in place. Most arrive in order, so only the others are touched."""
    misplaced = follows & _is_before(turns[1:], turns[:-1], [column.take for column in sequence])
    if misplaced.any():
        slots = np.flatnonzero(np.isin(numbers, numbers[1:][misplaced]))
        notes = turns[slots]
        turns[slots] = notes[np.lexsort([*(column[notes] for column in reversed(sequence)), numbers[slots]])]
