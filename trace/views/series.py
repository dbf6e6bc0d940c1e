"""Long registers in order of time, so that a reader can find the versions around a moment without reading the rest.

A series lists the ops of one register in lanes. A lane has the versions of one branch, owner and site that are of one
sort. The notes that fit no lane are loose, and are always read. See docs/internals/format-store.md.
"""

import itertools
from collections.abc import Iterable, Iterator

from blake3 import blake3

from mnemule.crdt.ops import ID_BYTES, Op
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import NUMBER, Log, position_in
from mnemule.trace.views.entries import ALL, BY_SUBJECT, ID_PREFIX_BYTES, REGISTER_BYTES, WRITER_BYTES
from mnemule.trace.views.series_rows import (
    LANE_BYTES,
    LOOSE_LANE,
    SEAL_LANE,
    VALUE_LANE,
    Row,
    Sort,
    as_detail,
    as_late,
    lane_rows,
    loose_row,
    moves_facts,
    packed,
    sort_of,
    unpacked,
    value_hash,
)

SERIES_MIN_OPS = 48
_KEY_START = b"t"
_SEALS_MAX = 32  # Only the last one counts.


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
        lasts = self._tables.last_members(Table.FACTS, self._key, b"", LANE_BYTES)
        return [member[:LANE_BYTES] for member in lasts if member < LOOSE_LANE]

    def loose(self) -> list[int]:
        """Returns the position of an op of each loose note."""
        return list(map(position_in, self._tables.last_members(Table.FACTS, self._key, LOOSE_LANE, 2 * LANE_BYTES)))

    def rows_from(self, lane: bytes, start: Row) -> Iterator[Row]:
        return map(unpacked, self._tables.members_from(Table.FACTS, self._key, lane, packed(start)))

    def rows_before(self, lane: bytes, stop: Row) -> Iterator[Row]:
        return map(unpacked, self._tables.members_before(Table.FACTS, self._key, lane, packed(stop)))

    def with_value(self, value: str) -> Iterator[int]:
        """Yields the positions of the ops in lanes that may give this value beside others."""
        return map(position_in, self._tables.members(Table.FACTS, self._key, VALUE_LANE + value_hash(value)))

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
            self._put([loose_row(position, add)], last)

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
        for member in (*rows, *map(as_late, rows), loose_row(position, op), *self._seals()):
            self._tables.delete(Table.FACTS, self._key, member)
        self._put([], last)

    def forget(self) -> None:
        if self.size():
            self._tables.delete(Table.FACTS, self._key)

    def lacks(self, position: int, op: Op) -> bool:
        """Whether an op's rows are missing, although the seal says that they are there."""
        last = self._last_covered()
        if last is None or last < position or self._has(loose_row(position, op)):
            return False
        rows = self._lane_rows(position, op)
        return not rows or not all(self._has(row) or self._has(as_late(row)) for row in rows)

    def _has(self, member: bytes) -> bool:
        return self._tables.has((Table.FACTS, self._key, member))

    def _may_keep_others_loose(self, position: int, rows: list[bytes]) -> bool:
        """Whether an op is the last of its lane though loose ones followed it, as they do when its clock was fast."""
        ends_a_lane = any(row == self._last_in(row[:LANE_BYTES]) for row in rows if not row.startswith(VALUE_LANE))
        return ends_a_lane and any(loose > position for loose in self.loose())

    def _last_in(self, lane: bytes) -> bytes:
        return next(self._tables.members_before(Table.FACTS, self._key, lane), b"")

    def _seals(self) -> list[bytes]:
        return list(self._tables.members(Table.FACTS, self._key, SEAL_LANE))

    def _last_covered(self) -> int | None:
        """Returns the last position that it covers. It is None if there is no series, or one that has lost rows."""
        last = next(self._tables.members_before(Table.FACTS, self._key, SEAL_LANE), None)
        return position_in(last) if last and last.startswith(SEAL_LANE + as_detail(self.size() - 1)) else None

    def _last_of_each_writer(self) -> list[bytes]:
        return self._tables.last_members(Table.FACTS, self._filed_under, self._register, REGISTER_BYTES + WRITER_BYTES)

    def filed_after(self, last: int) -> list[int]:
        """Returns the positions of the register's ops that lie after this one in the log."""
        writers = (member[: -NUMBER.size] for member in self._last_of_each_writer())
        start = NUMBER.pack(last + 1)
        members = (self._tables.members_from(Table.FACTS, self._filed_under, writer, start) for writer in writers)
        return sorted(map(position_in, itertools.chain.from_iterable(members)))

    def _add(self, positions: list[int]) -> None:
        """Files each of these ops in its lanes, or as loose where it fits none."""
        members: list[bytes] = []
        lasts: dict[bytes, bytes] = {}
        for position in positions:
            op = self._log.sound_op(position)
            rows = [self._in_order(row, lasts) for row in self._lane_rows(position, op)] if op else []
            if op is None or not rows or None in rows or self._is_moved(position, op):
                members.append(loose_row(position, op))
            members += filter(None, rows)
        if positions:
            self._put(members, positions[-1])

    def _in_order(self, row: bytes, lasts: dict[bytes, bytes]) -> bytes | None:
        """Returns a row as it may be filed, or None for an undated one that a clock has put before an earlier one."""
        lane = row[:LANE_BYTES]
        if lane == VALUE_LANE:
            return row
        if lane not in lasts:
            lasts[lane] = self._last_in(lane)
        if row > lasts[lane]:
            lasts[lane] = row
            return row
        return as_late(row) if Sort.DATED in sort_of(lane) else None

    def _lane_rows(self, position: int, op: Op) -> list[bytes]:
        return lane_rows(self._register, self._log.place_of(position).branch, position, op)

    def _is_moved(self, position: int, add: Op) -> bool:
        """Whether another op has, or may have, moved this note to another site or replaced it."""
        naming = map(position_in, self._tables.members(Table.NOTES, ALL, (add.note or b"")[:ID_PREFIX_BYTES]))
        others = (self._log.sound_op(other) for other in naming if other != position)
        return any(op is None or (op.note == add.note and moves_facts(op)) for op in others)

    def _put(self, members: Iterable[bytes], last: int) -> None:
        """Adds rows, and a seal that covers the log up to this position."""
        # Old seals go only now and then, since a removal moves all recent members to their trees and so wears the card.
        seals = self._seals()
        for seal in seals if len(seals) >= _SEALS_MAX else ():
            self._tables.delete(Table.FACTS, self._key, seal)
        self._tables.include([(Table.FACTS, self._key, member) for member in members])
        self._tables.include([(Table.FACTS, self._key, SEAL_LANE + as_detail(self.size()) + NUMBER.pack(last))])
