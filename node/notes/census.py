"""Counting each user's present, deleted and held notes in one pass."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Literal

from mnemule.crdt.errors import DamagedError
from mnemule.crdt.notes import Note
from mnemule.crdt.sight import Sight, hold_on
from mnemule.node.core.node import Node

Standing = Literal["present", "deleted", "held", "out_of_sight"]


def census(node: Node) -> dict[str | None, Counter[Standing]]:
    """Returns the counts by user, with None for the notes that have no user. It reads every note, one at a time."""
    sight = node.sight()
    counts: defaultdict[str | None, Counter[Standing]] = defaultdict(Counter)
    # Damaged notes are left out. `status` tells of them, and the rest must still be counted.
    with node.store.read() as views, suppress(DamagedError):
        for note in views.notes_by_id():
            if sight.reaches(note.origin.project):
                counts[note.origin.user_id][_standing(note, sight)] += 1
    return counts


def _standing(note: Note, sight: Sight) -> Standing:
    if note.live and hold_on(note):
        return "held"
    if not sight.allows(note) or (not note.live and note.is_folded):
        return "out_of_sight"
    return "present" if note.live else "deleted"
