"""The store's tables, and one transaction on them. Everything read is a copy, never a view of the map."""

import bisect
import heapq
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import StrEnum
from typing import Any, TypeVar

import lmdb
import msgpack

from mnemule.crdt.errors import DamagedError
from mnemule.trace.db import recent
from mnemule.trace.db.memo import Memo

T = TypeVar("T")


class Table(StrEnum):
    META = "meta"
    LOG = "log"
    BRANCHES = "branches"
    AUTHORS = "authors"
    SIGNATURES = "signatures"
    WAITING = "waiting"
    PLACES = "places"
    PILLS = "pills"
    NOTES = "notes"
    SCOPES = "scopes"
    TEXTS = "texts"
    KINDS = "kinds"
    FACTS = "facts"


VIEWS = (Table.PILLS, Table.NOTES, Table.SCOPES, Table.TEXTS, Table.KINDS, Table.FACTS)
# Each key of these holds a sorted set of members of one width, which LMDB packs with no overhead.
_WIDTHS = {
    Table.PLACES: 8,
    Table.PILLS: 16,
    Table.NOTES: 12,
    Table.SCOPES: 12,
    Table.TEXTS: 10,
    Table.KINDS: 4,
    Table.FACTS: 18,
}
SETS = tuple(_WIDTHS)
_HIGHEST = b"\xff" * max(_WIDTHS.values())

_NUMBERS = {table: number for number, table in enumerate(SETS)}
_WIDTHS_BY_NUMBER = tuple(_WIDTHS.values())
RECENT = b"recent"
_UNKNOWN: Any = object()

Handles = dict[Table, Any]
Entry = tuple[Table, bytes, bytes]  # A set's table, key and member.


def open_handles(environment: lmdb.Environment, transaction: "lmdb.Transaction[bytes] | None") -> Handles:
    """Opens every table, and with a write transaction makes those that are missing."""
    return {
        table: environment.open_db(
            table.encode(), transaction, dupsort=table in SETS, dupfixed=table in SETS, create=bool(transaction)
        )
        for table in Table
    }


def unpack_meta(name: str, packed: bytes) -> Any:
    try:
        return msgpack.unpackb(packed)
    except ValueError as error:
        raise DamagedError(f"the store's record of {name!r} is damaged; run `mnemule verify --repair`") from error


def _seek(cursor: "lmdb.Cursor[bytes]", key: bytes, prefix: bytes) -> bool:
    return cursor.set_range_dup(key, prefix) if prefix else cursor.set_key(key)


def _forwards(cursor: "lmdb.Cursor[bytes]", key: bytes, prefix: bytes) -> Iterator[bytes]:
    found = _seek(cursor, key, prefix)
    while found and (member := cursor.value()).startswith(prefix):
        yield member
        found = cursor.next_dup()


def _backwards(cursor: "lmdb.Cursor[bytes]", key: bytes) -> Iterator[bytes]:
    found = cursor.set_key(key) and cursor.last_dup()
    while found:
        yield cursor.value()
        found = cursor.prev_dup()


def _onwards(cursor: "lmdb.Cursor[bytes]", key: bytes, start: bytes) -> Iterator[bytes]:
    return cursor.iternext_dup() if cursor.set_range_dup(key, start) else iter(())


def _before(cursor: "lmdb.Cursor[bytes]", key: bytes, stop: bytes) -> Iterator[bytes]:
    found = cursor.prev_dup() if cursor.set_range_dup(key, stop) else cursor.set_key(key) and cursor.last_dup()
    while found:
        yield cursor.value()
        found = cursor.prev_dup()


class Tables:
    def __init__(self, transaction: "lmdb.Transaction[bytes]", handles: Handles, memo: Memo | None = None) -> None:
        """Wraps a transaction. Only one that reads has a memo."""
        self._transaction = transaction
        self._handles = handles
        self._memo = memo
        self._recent = self.remembered("recent members", self._read_recent)

    @property
    def snapshot_id(self) -> int | None:
        """A number that two snapshots share only if they hold the same. A write transaction has none."""
        return self._memo.number if self._memo else None

    def remembered(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Returns what `work_out` gives, or gave under this key in any snapshot of the same commit.

        The result is shared, so it must depend on the tables and the key alone, and must not keep the transaction.
        A write transaction remembers nothing.
        """
        if self._memo is None:
            return work_out()
        result: T = self._memo.results.get(key, _UNKNOWN)
        if result is _UNKNOWN:
            result = work_out()
            self._memo.keep(key, result)
        return result

    def abort(self) -> None:
        """Ends a transaction that only reads."""
        self._transaction.abort()
        self.let_go()

    def let_go(self) -> None:
        """Drops the finished transaction, which keeps its place among LMDB's readers until it is freed.

        A forked child that inherited it would free that place again, when the parent has long given it to another.
        """
        del self._transaction

    def get(self, table: Table, key: bytes) -> bytes | None:
        return self._transaction.get(key, None, self._handles[table])

    def put(self, table: Table, key: bytes, value: bytes) -> None:
        self._transaction.put(key, value, True, True, False, self._handles[table])

    def extend(self, table: Table, items: list[tuple[bytes, bytes]]) -> None:
        self._cursor(table).putmulti(items)

    def include(self, entries: Sequence[Entry]) -> None:
        """Adds members to sets. A few wait among the recent ones, where every read finds them all the same."""
        packed = self.get(Table.META, RECENT) or b""
        if sum(map(len, self._recent.values())) + len(entries) > recent.RECENT_MAX_MEMBERS:
            self._settle()
            by_table: dict[Table, list[tuple[bytes, bytes]]] = {table: [] for table in SETS}
            for table, key, member in entries:
                by_table[table].append((key, member))
            for table, items in by_table.items():
                if items:
                    self.extend(table, items)
        elif new := [(_NUMBERS[entry[0]], *entry[1:]) for entry in dict.fromkeys(entries) if not self.has(entry)]:
            self.put(Table.META, RECENT, packed := packed + recent.pack(new))
            self._recent = recent.by_key(packed, _WIDTHS_BY_NUMBER)

    def finds_all_it_lists(self, table: Table) -> bool:
        """Whether each entry is found when it is looked up. A flipped bit in a branch page sends a search astray."""
        if table in SETS:
            return all(self.has((table, key, member)) for key, member in self.stored(table))
        return all(self.get(table, key) is not None for key in self._cursor(table).iternext(keys=True, values=False))

    def has(self, entry: Entry) -> bool:
        table, key, prefix = entry
        cursor = self._cursor(table)
        if _seek(cursor, key, prefix) and cursor.value().startswith(prefix):
            return True
        return bool(self._waiting(table, key, prefix))

    def delete(self, table: Table, key: bytes, member: bytes = b"") -> None:
        if table in SETS:
            self._settle()
        elif (table, key) == (Table.META, RECENT):
            self._recent = {}
        self._transaction.delete(key, member, self._handles[table])

    def clear(self, table: Table) -> None:
        self._settle()
        self._transaction.drop(self._handles[table], delete=False)

    def size(self, table: Table) -> int:
        return self._transaction.stat(self._handles[table])["entries"]

    def bytes_used(self, table: Table) -> int:
        stat = self._transaction.stat(self._handles[table])
        return (stat["branch_pages"] + stat["leaf_pages"] + stat["overflow_pages"]) * stat["psize"]

    def last_key(self, table: Table) -> bytes | None:
        cursor = self._cursor(table)
        return cursor.key() if cursor.last() else None

    def items(self, table: Table, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        number = _NUMBERS.get(table)
        waiting = [(key, m) for (at, key), held in self._recent.items() if at == number and key >= start for m in held]
        return heapq.merge(self.stored(table, start), waiting) if waiting else self.stored(table, start)

    def stored(self, table: Table, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Returns a table's entries without its recent members, which a copy of `meta` brings along."""
        cursor = self._cursor(table)
        return cursor.iternext() if cursor.set_range(start) else iter(())

    def keys(self, table: Table) -> list[bytes]:
        return list(self._cursor(table).iternext(keys=True, values=False))

    def members(self, table: Table, key: bytes, prefix: bytes = b"") -> Iterator[bytes]:
        stored = _forwards(self._cursor(table), key, prefix)
        waiting = self._waiting(table, key, prefix)
        return heapq.merge(stored, waiting) if waiting else stored

    def all_members(self, table: Table, key: bytes, prefix: bytes, limit: int | None = None) -> list[bytes]:
        """Returns what `members` yields for a prefix that is not empty, up to a limit. It is quicker for a few."""
        cursor = self._transaction.cursor(self._handles[table])
        members = []
        found = cursor.set_range_dup(key, prefix)
        while found and (member := cursor.value()).startswith(prefix):
            members.append(member)
            found = len(members) != limit and cursor.next_dup()
        if self._recent and (waiting := self._waiting(table, key, prefix)):
            return sorted(members + waiting)[:limit]
        return members

    def members_backwards(self, table: Table, key: bytes) -> Iterator[bytes]:
        return heapq.merge(_backwards(self._cursor(table), key), self._waiting(table, key)[::-1], reverse=True)

    def members_from(self, table: Table, key: bytes, prefix: bytes, start: bytes) -> Iterator[bytes]:
        """Returns, in order, the members with this prefix that sort at or after `prefix + start`."""
        waiting = [member for member in self._waiting(table, key, prefix) if member >= prefix + start]
        stored = _onwards(self._cursor(table), key, prefix + start)
        stored = itertools.takewhile(lambda member: member.startswith(prefix), stored)
        return heapq.merge(stored, waiting) if waiting else stored

    def members_before(self, table: Table, key: bytes, prefix: bytes, stop: bytes = _HIGHEST) -> Iterator[bytes]:
        """Returns, the last first, the members with this prefix that sort before `prefix + stop`."""
        waiting = [member for member in self._waiting(table, key, prefix) if member < prefix + stop]
        stored = _before(self._cursor(table), key, prefix + stop)
        stored = itertools.takewhile(lambda member: member.startswith(prefix), stored)
        return heapq.merge(stored, reversed(waiting), reverse=True) if waiting else stored

    def last_members(self, table: Table, key: bytes, prefix: bytes, group_bytes: int) -> list[bytes]:
        """Returns, of the members with this prefix, the last of each group that shares its first `group_bytes`."""
        cursor, lasts = self._cursor(table), []
        found = _seek(cursor, key, prefix)
        while found and (member := cursor.value()).startswith(prefix):
            if cursor.set_range_dup(key, member[:group_bytes] + b"\xff" * len(member)):
                cursor.prev_dup()
            elif cursor.set_key(key):
                cursor.last_dup()
            lasts.append(cursor.value())
            found = cursor.next_dup()
        if waiting := self._waiting(table, key, prefix):
            return list({member[:group_bytes]: member for member in sorted(lasts + waiting)}.values())
        return lasts

    def count(self, table: Table, key: bytes) -> int:
        cursor = self._cursor(table)
        return (cursor.count() if cursor.set_key(key) else 0) + len(self._waiting(table, key))

    def meta(self, name: str, default: Any = None) -> Any:
        packed = self.get(Table.META, name.encode())
        return default if packed is None else unpack_meta(name, packed)

    def set_meta(self, name: str, value: object) -> None:
        """Writes only a change, so that a transaction that changes nothing costs the card nothing."""
        packed = msgpack.packb(value)
        if packed != self.get(Table.META, name.encode()):
            self.put(Table.META, name.encode(), packed)

    def count_up(self, name: str) -> None:
        self.set_meta(name, self.meta(name, 0) + 1)

    def _read_recent(self) -> recent.Recent:
        return recent.by_key(self.get(Table.META, RECENT) or b"", _WIDTHS_BY_NUMBER)

    def _waiting(self, table: Table, key: bytes, prefix: bytes = b"") -> list[bytes]:
        held = self._recent.get((_NUMBERS[table], key), []) if self._recent else []
        if not prefix or not held:
            return held
        start = bisect.bisect_left(held, prefix)
        return held[start : bisect.bisect_right(held, prefix + _HIGHEST, start)]

    def _settle(self) -> None:
        """Moves the recent members into their trees."""
        if self._recent:
            for (number, key), members in self._recent.items():
                for member in members:
                    self.put(SETS[number], key, member)
            self._transaction.delete(RECENT, b"", self._handles[Table.META])
            self._recent = {}

    def _cursor(self, table: Table) -> "lmdb.Cursor[bytes]":
        return self._transaction.cursor(self._handles[table])
