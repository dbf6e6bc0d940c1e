"""The stretches of a scope or a topic in which no live note begins, so that a reader can jump over them.

Such stretches are made of edits, and of notes that were deleted. A key that is rewritten all day leaves thousands.
See docs/internals/format-store.md.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt.ops import Kind, Op
from mnemule.trace.db.tables import Entry, Table
from mnemule.trace.log.op_log import NUMBER, Log, position_in
from mnemule.trace.views.entries import STAMP_BYTES, body_entries, header_entries

STRETCH_MIN_MEMBERS = 16
WIDEN_EVERY_OPS = 4
_ADD = Kind.ADD  # Looking a member up in its class is slow.
# The end of the log up to which they have been kept true. A release that doesn't know them leaves it behind.
_KEPT_UNTIL = "dead stretches until"
_KEY_START = b"u"
_MEMBER_BYTES = STAMP_BYTES + NUMBER.size
_CHECK_BYTES = 2


class _Stretch(NamedTuple):
    oldest: bytes
    newest: bytes


class NoteLookups(NamedTuple):
    """What the stretches have to know of the notes."""

    is_dead: Callable[[int], bool]  # Whether the op at a position begins no live note.
    creations_of: Callable[[Op], list[tuple[int, Op]]]  # The ops that made the note which an op writes.


class DeadStretches:
    """Each row has the newest member of a stretch, a checksum, and the position of its oldest member."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._tables = log.tables

    def members_backwards(self, key: bytes) -> Iterator[bytes]:
        """Yields the members of a scope or a topic that lie in no stretch, the newest first."""
        if self._kept_until() != self._log.end:
            return self._tables.members_backwards(Table.SCOPES, key)
        return self._outside(key)

    def take_in(self, placed: list[tuple[int, Op]], entries: list[Entry], notes: NoteLookups) -> None:
        """Keeps the stretches true after these ops have been filed with these entries."""
        kept_until = self._kept_until()
        is_appended = placed[-1][0] + 1 == self._log.end
        if kept_until == placed[0][0] and is_appended:
            self._tables.set_meta(_KEPT_UNTIL, self._log.end)
            self._revive_for(placed, entries, notes)
        elif kept_until is not None:
            self.forget()
        # Each widening costs the card some pages, so only a sample of the ops, picked by their ids, lead to one.
        sample = [(at, op) for at, op in placed if op.claims.kind != _ADD and op.id[0] % WIDEN_EVERY_OPS == 0]
        for position, op in sample if is_appended else ():
            made = notes.creations_of(op) if op.claims.kind == Kind.DELETE else []
            for key, member in _memberships([(position, op), *made]):
                self._widen(key, member, notes.is_dead)

    def forget(self) -> None:
        if self._kept_until() is None:
            return
        keys = (key for key, _ in self._tables.items(Table.FACTS, _KEY_START))
        for key in set(itertools.takewhile(lambda key: key.startswith(_KEY_START), keys)):
            self._tables.delete(Table.FACTS, key)
        self._tables.delete(Table.META, _KEPT_UNTIL.encode())

    def _revive_for(self, placed: list[tuple[int, Op]], entries: list[Entry], notes: NoteLookups) -> None:
        """Removes the stretches in which a note has arrived late, or has come back to life."""
        members = {(key, member) for table, key, member in entries if table == Table.SCOPES}
        keys = {key for key in {key for key, _ in members} if self._tables.count(Table.FACTS, _KEY_START + key)}
        for op in {op.note: op for _, op in placed if op.claims.kind != _ADD}.values():
            of_its_note = _memberships(notes.creations_of(op))
            members.update(of_its_note)
            keys.update(key for key, _ in of_its_note)
        for key, member in members:
            stretch = self._around(key, member) if key in keys else None
            if stretch and not notes.is_dead(position_in(member)):
                self._tables.delete(Table.FACTS, _KEY_START + key, _row(stretch))

    def _widen(self, key: bytes, member: bytes, is_dead: Callable[[int], bool]) -> None:
        """Records the whole stretch around a member, if that is dead and they are enough to be worth a jump."""
        if self._tables.count(Table.SCOPES, key) < STRETCH_MIN_MEMBERS or self._around(key, member):
            return
        if not is_dead(position_in(member)):
            return
        joined = set[_Stretch]()
        older = self._dead_beyond(key, member, is_dead, joined, is_backwards=True)
        newer = self._dead_beyond(key, member, is_dead, joined, is_backwards=False)
        members = [*reversed(older), member, *newer]
        if joined or len(members) >= STRETCH_MIN_MEMBERS:
            for stretch in joined:
                self._tables.delete(Table.FACTS, _KEY_START + key, _row(stretch))
            self._tables.put(Table.FACTS, _KEY_START + key, _row(_Stretch(members[0], members[-1])))
            self._tables.set_meta(_KEPT_UNTIL, self._log.end)

    def _dead_beyond(
        self, key: bytes, member: bytes, is_dead: Callable[[int], bool], joined: set[_Stretch], is_backwards: bool
    ) -> list[bytes]:
        """Returns the dead members on one side of this one. Of a stretch it gives the far end, and notes it."""
        found: list[bytes] = []
        while True:
            if is_backwards:
                beyond = self._tables.members_before(Table.SCOPES, key, b"", member)
            else:
                beyond = itertools.islice(self._tables.members_from(Table.SCOPES, key, b"", member), 1, None)
            if not (member := next(beyond, b"")):
                return found
            if stretch := self._around(key, member):
                joined.add(stretch)
                member = stretch.oldest if is_backwards else stretch.newest
            elif not is_dead(position_in(member)):
                return found
            found.append(member)

    def _outside(self, key: bytes) -> Iterator[bytes]:
        members = self._tables.members_backwards(Table.SCOPES, key)
        rows = self._tables.members_backwards(Table.FACTS, _KEY_START + key)
        stretches = filter(None, map(self._stretch, rows))
        stretch = next(stretches, None)
        while member := next(members, None):
            if stretch is None or member > stretch.newest:
                yield member
            else:
                members = self._tables.members_before(Table.SCOPES, key, b"", min(stretch.oldest, member + b"\xff"))
                stretch = next(stretches, None)

    def _around(self, key: bytes, member: bytes) -> _Stretch | None:
        row = next(self._tables.members_from(Table.FACTS, _KEY_START + key, b"", member), None)
        stretch = self._stretch(row) if row else None
        return stretch if stretch and stretch.oldest <= member else None

    def _stretch(self, row: bytes) -> _Stretch | None:
        """Returns the stretch of a row, or None if the row or its oldest op is damaged."""
        op = self._log.sound_op(position_in(row))
        if op is None:
            return None
        stretch = _Stretch(op.claims.stamp.to_bytes(STAMP_BYTES) + row[-NUMBER.size :], row[:_MEMBER_BYTES])
        return stretch if _row(stretch) == row else None

    def _kept_until(self) -> int | None:
        end: int | None = self._tables.remembered(_KEPT_UNTIL, lambda: self._tables.meta(_KEPT_UNTIL))
        return end


def _memberships(placed: list[tuple[int, Op]]) -> list[tuple[bytes, bytes]]:
    """Returns the scopes and topics that these ops are filed in, each with the op's member there."""
    return [
        (key, member)
        for position, op in placed
        for table, key, member in (*header_entries(op, position), *body_entries(op, position))
        if table == Table.SCOPES and member.startswith(op.claims.stamp.to_bytes(STAMP_BYTES))
    ]


def _row(stretch: _Stretch) -> bytes:
    check = blake3(stretch.oldest + stretch.newest).digest(_CHECK_BYTES)
    return stretch.newest + check + stretch.oldest[STAMP_BYTES:]
