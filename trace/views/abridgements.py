"""Storing the abridgements of much-edited notes. They hold positions and counts, and no text.

An abridgement is a set of rows under one key. Its seal hashes the other rows, so one that has lost or changed a row is
ignored, and its note is merged from all its ops. See docs/internals/format-store.md.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt.notes import Note, Omitted
from mnemule.crdt.ops import Op
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import NUMBER, Log, position_in
from mnemule.trace.views.entries import ALL, ID_PREFIX_BYTES, group_key

_NUMBER_BYTES = 7
_IN_FRONTIER, _DELETED = 1, 2
_MARK_BITS = 2


class _Role(IntEnum):
    """What a row says of the op at its position, by the number that it carries."""

    CREATION = 0  # It is the note's add or an import, which may have lost to another.
    KEPT = 1  # Its place in the note's order, and two marks.
    STANDING = 2  # It stands in the register that has this place among those that it writes.
    TEXT_BEFORE = 3  # The position of the text that it was made from.
    SUCCESSES = 4  # Those of the omitted trials.
    FAILURES = 5
    SEAL = 6  # The hash of the other rows. Its position is the last that the abridgement covers.


class Abridgement(NamedTuple):
    rows: Mapping[int, list[tuple[int, int]]]  # By role, each number and position.
    later: list[int]  # The positions of the ops that have named the note since.

    @property
    def creations(self) -> list[int]:
        return [position for _, position in self.rows[_Role.CREATION]]

    @property
    def positions(self) -> list[int]:
        """The ops that have to be read to merge the note."""
        return sorted({*self.creations, *(position for _, position in self.rows[_Role.KEPT]), *self.later})

    def omitted(self, ops: Mapping[int, Op]) -> Omitted:
        """Returns what the omitted ops did. `ops` has the op at each of its positions."""
        kept = {ops[position].id: number for number, position in self.rows[_Role.KEPT]}
        return Omitted(
            kept={op_id: number >> _MARK_BITS for op_id, number in kept.items()},
            frontier={op_id for op_id, number in kept.items() if number & _IN_FRONTIER},
            standing={(number, ops[position].id) for number, position in self.rows[_Role.STANDING]},
            deleted={op_id for op_id, number in kept.items() if number & _DELETED},
            text_before={ops[position].id: ops[before].id for before, position in self.rows[_Role.TEXT_BEFORE]},
            trials=(self.rows[_Role.SUCCESSES][0][0], self.rows[_Role.FAILURES][0][0]),
        )


def find(log: Log, note_id: bytes) -> Abridgement | None:
    """Returns a note's abridgement, if it has a sound one."""
    members = list(log.tables.members(Table.SCOPES, _key(note_id)))
    if not members:
        return None
    last = position_in(members[-1])
    if members.pop() != _seal(log, members, last):
        return None
    rows = defaultdict(list)
    for member in members:
        rows[member[0]].append((int.from_bytes(member[1 : -NUMBER.size]), position_in(member)))
    later = log.tables.members_from(Table.NOTES, ALL, note_id[:ID_PREFIX_BYTES], NUMBER.pack(last + 1))
    return Abridgement(rows, list(map(position_in, later)))


def save(log: Log, note: Note, omitted: Omitted, ops: Mapping[int, Op], last: int) -> None:
    """Replaces a note's abridgement. `ops` has, by position, the ops from which the note was merged."""
    members = sorted(_row(*row) for row in _rows(omitted, ops, last))
    members.append(_seal(log, members, last))
    forget(log, note.id)
    for member in members:
        log.tables.put(Table.SCOPES, _key(note.id), member)


def forget(log: Log, note_id: bytes) -> None:
    if log.tables.count(Table.SCOPES, key := _key(note_id)):
        log.tables.delete(Table.SCOPES, key)


def _rows(omitted: Omitted, ops: Mapping[int, Op], last: int) -> Iterator[tuple[_Role, int, int]]:
    positions = {op.id: position for position, op in ops.items()}
    yield from ((_Role.CREATION, 0, position) for position, op in ops.items() if op.creates)
    for op_id, place in omitted.kept.items():
        marks = _IN_FRONTIER * (op_id in omitted.frontier) | _DELETED * (op_id in omitted.deleted)
        yield _Role.KEPT, place << _MARK_BITS | marks, positions[op_id]
    yield from ((_Role.STANDING, place, positions[op_id]) for place, op_id in omitted.standing)
    yield from ((_Role.TEXT_BEFORE, positions[before], positions[text]) for text, before in omitted.text_before.items())
    yield _Role.SUCCESSES, omitted.trials[0], last
    yield _Role.FAILURES, omitted.trials[1], last


def _row(role: _Role, number: int, position: int) -> bytes:
    return bytes([role]) + number.to_bytes(_NUMBER_BYTES) + NUMBER.pack(position)


def _seal(log: Log, members: list[bytes], last: int) -> bytes:
    digest = blake3(b"".join(members) + log.stored_id(last)).digest(_NUMBER_BYTES)
    return _row(_Role.SEAL, int.from_bytes(digest), last)


def _key(note_id: bytes) -> bytes:
    return group_key("abridgement", note_id.hex())
