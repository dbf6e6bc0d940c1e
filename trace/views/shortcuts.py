"""Keeping the shortcuts through long histories in step with the log, as ops are filed and unfiled.

A shortcut checks itself when it is read, and a reader does without one that is missing or out of date. So a store
that an earlier release wrote needs none: each is made at the next write to its note or its register.
"""

from collections.abc import Iterable, Iterator, Sequence

from mnemule.crdt.abridgement import abridge, is_faithful
from mnemule.crdt.circles import circle_of
from mnemule.crdt.edits import Edit
from mnemule.crdt.errors import DamagedError
from mnemule.crdt.notes import Note, merge
from mnemule.crdt.ops import Kind, Op
from mnemule.trace.db.tables import Entry, Table
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views import abridgements
from mnemule.trace.views.abridgements import Abridgement
from mnemule.trace.views.dead_stretches import DeadStretches
from mnemule.trace.views.entries import ALL, BY_SUBJECT, ID_PREFIX_BYTES, REGISTER_BYTES, body_entries
from mnemule.trace.views.op_index import Filing
from mnemule.trace.views.series import Series
from mnemule.trace.views.series_rows import moves_facts

ABRIDGED_MIN_OPS = 24
# An abridgement is made anew after so many later ops. Fewer would cost the card more writes, and more would slow reads.
LATER_MAX_OPS = 8
_ADD, _FACTS, _NOTES = Kind.ADD, Table.FACTS, Table.NOTES  # Looking a member up in its class is slow.


class Shortcuts(Filing):
    def each_naming(self, id_prefix: bytes) -> Iterator[int]:
        """Yields what `naming` returns, for a caller that may need only the first."""
        return map(position_in, self._tables.members(Table.NOTES, ALL, id_prefix[:ID_PREFIX_BYTES]))

    def naming_if_few(self, note_id: bytes) -> list[int] | None:
        """Returns the positions of the ops that name a note, or None if they are enough for it to be abridged."""
        members = self._tables.all_members(_NOTES, ALL, note_id[:ID_PREFIX_BYTES], ABRIDGED_MIN_OPS)
        return list(map(position_in, members)) if len(members) < ABRIDGED_MIN_OPS else None

    def id_starts(self, prefix: bytes) -> list[bytes]:
        """Returns the first bytes of each id that is filed and starts like this."""
        members = self._tables.last_members(_NOTES, ALL, prefix[:ID_PREFIX_BYTES], ID_PREFIX_BYTES)
        return [member[:ID_PREFIX_BYTES] for member in members]

    def last_naming(self, note_id: bytes) -> int:
        """Returns the position of the last op that names a note which is in the log."""
        return position_in(next(self._tables.members_before(_NOTES, ALL, note_id[:ID_PREFIX_BYTES])))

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

    def file(self, placed: list[tuple[int, Op]], edits: Sequence[Edit] = ()) -> list[Entry]:
        entries = super().file(placed, edits)
        followers = [op for _, op in placed if op.claims.kind != _ADD]
        written = self._series_among(entries)
        if followers or written:
            with self.log.narrowed(None):
                for note_id in filter(None, dict.fromkeys(op.note for op in followers)):
                    self._abridge_if_due(note_id)
                for series in written:
                    series.catch_up(first_new=placed[0][0])
                for note_id in filter(None, {op.note for op in followers if moves_facts(op)}):
                    self._loosen(note_id)
        return entries

    def is_in_its_series(self, position: int, op: Op, entries: list[Entry]) -> bool:
        """Whether each series that covers an op has its rows. `entries` are those that the op gives in the views."""
        return not any(series.lacks(position, op) for series in self._series_among(entries))

    def turn(self, placed: list[tuple[int, Op]]) -> None:
        super().turn(placed)
        for position, op in placed:
            self._forget_stretches_and_abridgement(op)
            for series in self._series_among(body_entries(op._replace(void=False), position)):
                series.forget()

    def unfile_body(self, position: int, op: Op) -> None:
        super().unfile_body(position, op)
        self._forget_stretches_and_abridgement(op)
        for series in self._series_among(body_entries(op, position)):
            series.remove(position, op)

    def _forget_stretches_and_abridgement(self, op: Op) -> None:
        """Removes the shortcuts that may no longer hold once this op has lost or regained its say in its note."""
        DeadStretches(self.log).forget()
        if op.note:
            abridgements.forget(self.log, op.note)

    def _series_among(self, entries: Iterable[Entry]) -> list[Series]:
        """Returns the series of each register that these entries are filed under."""
        facts = [entry for entry in entries if entry[0] is _FACTS]
        registers = {(key[1:], member[:REGISTER_BYTES]) for _, key, member in facts if key.startswith(BY_SUBJECT)}
        return [Series(self.log, *register) for register in sorted(registers)]

    def _loosen(self, note_id: bytes) -> None:
        """Has every excerpt read this note, since the lanes that its facts were filed in no longer fit them."""
        for position in self.possible_creations(note_id):
            op = self.log.sound_op(position)
            if op and op.creates and op.note == note_id:
                for series in self._series_among(body_entries(op, position)):
                    series.loosen(position, op)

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
        """Abridges a much-edited note, unless it has an abridgement that holds and that few ops have followed."""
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
