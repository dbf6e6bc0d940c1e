"""Keeping the shortcuts through long histories in step with the log, as ops are filed and unfiled.

A shortcut checks itself when it is read, and a reader does without one that is missing or out of date. So a store
that an earlier release wrote needs none: each is made at the next write to its note or its register.
"""

import itertools
from collections.abc import Iterator

from mnemule.crdt.abridgement import abridge, is_faithful
from mnemule.crdt.circles import circle_of
from mnemule.crdt.errors import DamagedError
from mnemule.crdt.notes import Note, merge
from mnemule.crdt.ops import Op
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views import abridgements
from mnemule.trace.views.abridgements import Abridgement
from mnemule.trace.views.entries import ALL, ID_PREFIX_BYTES
from mnemule.trace.views.op_index import Filing

ABRIDGED_MIN_OPS = 24
# An abridgement is made anew after so many later ops. Fewer would cost the card more writes, and more would slow reads.
LATER_MAX_OPS = 8


class Shortcuts(Filing):
    def each_naming(self, id_prefix: bytes) -> Iterator[int]:
        """Yields what `naming` returns, for a caller that may need only the first."""
        return map(position_in, self._tables.members(Table.NOTES, ALL, id_prefix[:ID_PREFIX_BYTES]))

    def naming_if_few(self, note_id: bytes) -> list[int] | None:
        """Returns the positions of the ops that name a note, or None if they are enough for it to be abridged."""
        positions = list(itertools.islice(self.each_naming(note_id), ABRIDGED_MIN_OPS))
        return positions if len(positions) < ABRIDGED_MIN_OPS else None

    def possible_creations(self, note_id: bytes) -> list[int]:
        """Returns positions among which are those of a note's add and imports, in ascending order."""
        positions = self.naming_if_few(note_id)
        if positions is not None:
            return positions
        found = abridgements.find(self.log, note_id)
        return [*found.creations, *found.later] if found else self.naming(note_id)

    def abridged(self, note_id: bytes) -> Note | None:
        """Returns a note by its abridgement, or None if it has none that holds. Raises DamagedError."""
        found = abridgements.find(self.log, note_id)
        return self._by_abridgement(note_id, found)[0] if found else None

    def turn(self, placed: list[tuple[int, Op]]) -> None:
        super().turn(placed)
        for _, op in placed:
            self._forget(op)

    def unfile_body(self, position: int, op: Op) -> None:
        super().unfile_body(position, op)
        self._forget(op)

    def _forget(self, op: Op) -> None:
        if op.note:
            abridgements.forget(self.log, op.note)

    def _by_abridgement(self, note_id: bytes, found: Abridgement) -> tuple[Note | None, dict[int, Op]]:
        """Returns the note unless the abridgement no longer holds, and the ops that were read for it."""
        ops = self._ops_on(note_id, found.positions)
        if not _are_alike(ops) or any(ops[position].creates for position in found.later if position in ops):
            return None, ops
        note = merge(ops.values(), found.omitted(ops))
        return (note if note and is_faithful(note) else None), ops

    def _ops_on(self, note_id: bytes, positions: list[int]) -> dict[int, Op]:
        ops = {position: self.log.op(position) for position in positions}
        return {position: op for position, op in ops.items() if op.note == note_id}

    def _abridge_if_due(self, note_id: bytes) -> None:
        if self.naming_if_few(note_id) is not None:
            return
        found = abridgements.find(self.log, note_id)
        try:
            note, ops = self._by_abridgement(note_id, found) if found else (None, {})
            if found and note and len(found.later) < LATER_MAX_OPS:
                return
            positions = found.positions if found and note else self.naming(note_id)
            if note is None:
                ops = self._ops_on(note_id, positions)
                note = merge(ops.values()) if _are_alike(ops) else None
        except DamagedError:
            return
        if note and (omitted := abridge(note)):
            abridgements.save(self.log, note, omitted, ops, positions[-1])
        else:
            abridgements.forget(self.log, note_id)


def _are_alike(ops: dict[int, Op]) -> bool:
    """Whether these ops are all in force and in one circle, so that `merge` may have them all."""
    return not any(op.void for op in ops.values()) and len({circle_of(op.claims.fleet) for op in ops.values()}) == 1
