"""Long registers in order of time, so that a reader can find the versions around a moment without reading the rest.

A series lists the ops of one register in lanes. A lane has the versions of one branch, owner and site that are of one
sort. The notes that fit no lane are loose, and are always read. See docs/internals/format-store.md.
"""

import itertools
from collections.abc import Iterable, Iterator
from enum import IntFlag
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt.assertions import EARLIEST_MS, EVENT, Assertion, Source, Tense, fold
from mnemule.crdt.edits import SITE, Edit, read_edit
from mnemule.crdt.notes import said_ms
from mnemule.crdt.ops import ID_BYTES, Kind, Op
from mnemule.crdt.people import is_about_a_person
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import NUMBER, Log, position_in
from mnemule.trace.views.entries import (
    ALL,
    BY_SUBJECT,
    ID_PREFIX_BYTES,
    REGISTER_BYTES,
    WRITER_BYTES,
    entity_hash,
    relation_hash,
)

SERIES_MIN_OPS = 48
_KEY_START = b"t"
# A row is a lane, a detail and a position. The detail is a time, but in these three lanes, which sort last:
_LANE_BYTES = _DETAIL_BYTES = 7
_LOOSE = b"\xfd" * _LANE_BYTES  # The start of a note's id.
_BY_VALUE = b"\xfe" * _LANE_BYTES  # The hash of a value, for a version that holds beside others.
_SEAL = b"\xff" * _LANE_BYTES  # How many other rows there are. Its position is the last that the series covers.
_SEALS_MAX = 32  # Only the last one counts.


class Sort(IntFlag):
    """What the versions of a lane have in common. It is the lane's first byte."""

    DATED = 1  # They take their place by their time, whatever they saw.
    OWN_DATE = 2  # That time is not when they were said.
    LATE = 4  # They came after later ones. Any other lane is in the order of its branch as well as of time.
    BESIDE = 8  # They hold beside other values.
    PLANNED = 16


class Row(NamedTuple):
    at_ms: int
    position: int


def register_key(fact: Assertion) -> bytes:
    return entity_hash(fact.subject) + relation_hash(fact.relation)


def has_a_lane(fact: Assertion) -> bool:
    """Whether a fact bears only on its neighbours in time or, in a many-valued relation, on those of its own value."""
    if fact.negated or fact.relation == "diet":  # Diets are resolved in several strands.
        return False
    if fact.tense == Tense.PLANNED or (fact.relation == EVENT and not fact.single):
        return True
    may_settle = fact.source == Source.ASSERTED and fact.from_ms is not None and not fact.dated
    return fact.tense == Tense.CURRENT and fact.to_ms is None and not may_settle


def sort_of(lane: bytes) -> Sort:
    return Sort(lane[0])


def moves_facts(op: Op) -> bool:
    """Whether an op changes where or how long its note's facts hold, without stating them."""
    if op.claims.kind != Kind.UPDATE:
        return op.claims.kind == Kind.REPLACE
    edit = read_edit(op)
    return edit is not None and SITE in edit.registers


class Series:
    """The series of one register under one user tag, whether or not it has one."""

    def __init__(self, log: Log, tag: bytes, register: bytes) -> None:
        self._log = log
        self._tables = log.tables
        self._filed_under = BY_SUBJECT + tag
        self._register = register
        self._key = _KEY_START + blake3(tag + register).digest(ID_BYTES)

    def size(self) -> int:
        return self._tables.count(Table.FACTS, self._key)

    def is_up_to_date(self) -> bool:
        last = self._last_covered()
        return last is not None and all(position_in(member) <= last for member in self._last_of_each_writer())

    def filed_if_few(self) -> list[int] | None:
        """Returns the positions of the register's ops, or None if they are enough for a series."""
        members = self._tables.members(Table.FACTS, self._filed_under, self._register)
        positions = list(map(position_in, itertools.islice(members, SERIES_MIN_OPS)))
        return positions if len(positions) < SERIES_MIN_OPS else None

    def lanes(self) -> list[bytes]:
        lasts = self._tables.last_members(Table.FACTS, self._key, b"", _LANE_BYTES)
        return [member[:_LANE_BYTES] for member in lasts if member < _LOOSE]

    def loose(self) -> list[int]:
        """Returns the position of an op of each loose note."""
        return list(map(position_in, self._tables.last_members(Table.FACTS, self._key, _LOOSE, 2 * _LANE_BYTES)))

    def rows_from(self, lane: bytes, start: Row) -> Iterator[Row]:
        return map(_unpacked, self._tables.members_from(Table.FACTS, self._key, lane, _packed(start)))

    def rows_before(self, lane: bytes, stop: Row) -> Iterator[Row]:
        return map(_unpacked, self._tables.members_before(Table.FACTS, self._key, lane, _packed(stop)))

    def with_value(self, value: str) -> Iterator[int]:
        """Yields the positions of the ops in lanes that may give this value beside others."""
        return map(position_in, self._tables.members(Table.FACTS, self._key, _BY_VALUE + _value_hash(value)))

    def catch_up(self, first_new: int) -> None:
        """Takes in the ops that have been filed under the register, from this position on, if it is long enough."""
        last = self._last_covered()
        if last is not None and last < first_new:
            self._add(self.filed_after(last))
        elif self.filed_if_few() is None:
            self.forget()
            self._add(self.filed_after(-1))

    def loosen(self, position: int, add: Op) -> None:
        """Marks a note as loose. The op that made it is at this position."""
        if (last := self._last_covered()) is not None:
            self._put([_loose_row(position, add)], last)

    def remove(self, position: int, op: Op) -> None:
        """Takes out the rows of an op that has been unfiled. A register that is no longer long loses its series."""
        last = self._last_covered()
        if last is None or self.filed_if_few() is not None:
            self.forget()
            return
        rows = self._lane_rows(position, op)
        if self.lacks(position, op) or self._may_keep_others_loose(position, rows):
            self.forget()  # The next write makes a better one.
            return
        # The highest seal counts, and the new one may be lower than the old ones.
        for member in (*rows, *map(_as_late, rows), _loose_row(position, op), *self._seals()):
            self._tables.delete(Table.FACTS, self._key, member)
        self._put([], last)

    def forget(self) -> None:
        if self.size():
            self._tables.delete(Table.FACTS, self._key)

    def lacks(self, position: int, op: Op) -> bool:
        """Whether an op's rows are missing, although the seal says that they are there."""
        last = self._last_covered()
        if last is None or last < position or self._has(_loose_row(position, op)):
            return False
        rows = self._lane_rows(position, op)
        return not rows or not all(self._has(row) or self._has(_as_late(row)) for row in rows)

    def _has(self, member: bytes) -> bool:
        return self._tables.has((Table.FACTS, self._key, member))

    def _may_keep_others_loose(self, position: int, rows: list[bytes]) -> bool:
        """Whether an op is the last of its lane though loose ones followed it, as they do when its clock was fast."""
        ends_a_lane = any(row == self._last_in(row[:_LANE_BYTES]) for row in rows if not row.startswith(_BY_VALUE))
        return ends_a_lane and any(loose > position for loose in self.loose())

    def _last_in(self, lane: bytes) -> bytes:
        return next(self._tables.members_before(Table.FACTS, self._key, lane), b"")

    def _seals(self) -> list[bytes]:
        return list(self._tables.members(Table.FACTS, self._key, _SEAL))

    def _last_covered(self) -> int | None:
        """Returns the last position that it covers. It is None if there is no series, or one that has lost rows."""
        last = next(self._tables.members_before(Table.FACTS, self._key, _SEAL), None)
        return position_in(last) if last and last.startswith(_SEAL + _detail(self.size() - 1)) else None

    def _last_of_each_writer(self) -> list[bytes]:
        return self._tables.last_members(Table.FACTS, self._filed_under, self._register, REGISTER_BYTES + WRITER_BYTES)

    def filed_after(self, last: int) -> list[int]:
        """Returns the positions of the register's ops that lie after this one in the log."""
        writers = (member[: -NUMBER.size] for member in self._last_of_each_writer())
        start = NUMBER.pack(last + 1)
        members = (self._tables.members_from(Table.FACTS, self._filed_under, writer, start) for writer in writers)
        return sorted(map(position_in, itertools.chain.from_iterable(members)))

    def _add(self, positions: list[int]) -> None:
        members: list[bytes] = []
        lasts: dict[bytes, bytes] = {}
        for position in positions:
            op = self._log.sound_op(position)
            rows = [self._in_order(row, lasts) for row in self._lane_rows(position, op)] if op else []
            if op is None or not rows or None in rows or self._is_moved(position, op):
                members.append(_loose_row(position, op))
            members += filter(None, rows)
        if positions:
            self._put(members, positions[-1])

    def _in_order(self, row: bytes, lasts: dict[bytes, bytes]) -> bytes | None:
        """Returns a row as it may be filed, or None for an undated one that a clock has put before an earlier one."""
        lane = row[:_LANE_BYTES]
        if lane == _BY_VALUE:
            return row
        if lane not in lasts:
            lasts[lane] = self._last_in(lane)
        if row > lasts[lane]:
            lasts[lane] = row
            return row
        return _as_late(row) if Sort.DATED in sort_of(lane) else None

    def _lane_rows(self, position: int, op: Op) -> list[bytes]:
        """Returns an op's rows, or none if it has to be loose. The time of an edit's fact depends on earlier edits."""
        edit = read_edit(op) if op.creates else None
        facts = [fact for fact in edit.facts if register_key(fact) == self._register] if edit else []
        if edit is None or not all(map(has_a_lane, facts)):
            return []
        branch, rows = self._log.place_of(position).branch, set()
        for fact in facts:
            at_ms = said_ms(op, edit.origin) if fact.from_ms is None else fact.from_ms
            rows.add(_lane_of(fact, edit, branch) + _packed(Row(at_ms, position)))
            if not fact.single:
                rows.add(_BY_VALUE + _value_hash(fact.value) + NUMBER.pack(position))
        return sorted(rows)

    def _is_moved(self, position: int, add: Op) -> bool:
        naming = map(position_in, self._tables.members(Table.NOTES, ALL, (add.note or b"")[:ID_PREFIX_BYTES]))
        others = (self._log.sound_op(other) for other in naming if other != position)
        return any(op is None or (op.note == add.note and moves_facts(op)) for op in others)

    def _put(self, members: Iterable[bytes], last: int) -> None:
        # Old seals go only now and then, since a removal moves all recent members to their trees and so wears the card.
        seals = self._seals()
        for seal in seals if len(seals) >= _SEALS_MAX else ():
            self._tables.delete(Table.FACTS, self._key, seal)
        self._tables.include([(Table.FACTS, self._key, member) for member in members])
        self._tables.include([(Table.FACTS, self._key, _SEAL + _detail(self.size()) + NUMBER.pack(last))])


def _lane_of(fact: Assertion, edit: Edit, branch: int) -> bytes:
    is_planned = fact.tense == Tense.PLANNED
    sort = Sort.DATED * (fact.dated or is_planned) | Sort.OWN_DATE * (fact.from_ms is not None)
    sort |= Sort.BESIDE * (not fact.single) | Sort.PLANNED * is_planned
    origin = edit.origin
    owner = None if origin.user_id else (origin.agent_id, None if origin.agent_id else origin.run_id)
    site = None if is_about_a_person(fact, origin) else (edit.registers.get(SITE),)
    return bytes([sort]) + blake3(repr((branch, owner, origin.project, site)).encode()).digest(_LANE_BYTES - 1)


def _as_late(row: bytes) -> bytes:
    return bytes([row[0] | Sort.LATE]) + row[1:]


def _loose_row(position: int, op: Op | None) -> bytes:
    """Returns the row of an op's note. The note of a damaged op is unknown, so its position stands in."""
    note = op.note[:_DETAIL_BYTES] if op and op.note else _detail(position)
    return _LOOSE + note + NUMBER.pack(position)


def _value_hash(value: str) -> bytes:
    return blake3(fold(value).encode()).digest(_DETAIL_BYTES)


def _detail(number: int) -> bytes:
    return number.to_bytes(_DETAIL_BYTES)


def _packed(row: Row) -> bytes:
    # A time of the year 1 in a zone ahead of UTC lies before EARLIEST_MS.
    return _detail(row.at_ms - 2 * EARLIEST_MS) + NUMBER.pack(row.position)


def _unpacked(member: bytes) -> Row:
    return Row(int.from_bytes(member[_LANE_BYTES : -NUMBER.size]) + 2 * EARLIEST_MS, position_in(member))
