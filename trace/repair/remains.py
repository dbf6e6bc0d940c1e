"""Finds what is left of a store's log in a damaged LMDB file, going by the shape of each value and by its hash.

The file also has earlier copies of pages, which can stand in for bad ones, and pages of commits that never finished.
A page is `current` if the last commit is known and leads to it.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgpack

from mnemule.crdt import hlc, months
from mnemule.crdt.chains import Branch
from mnemule.crdt.ops import HASH_BYTES, ID_BYTES, NOTE_STREAM, PILL_STREAM, SALT_BYTES, Chain, Op
from mnemule.crdt.packing import OP_MAX_BYTES
from mnemule.crdt.runs import SIGNATURE_BYTES, Author
from mnemule.trace.db import pages
from mnemule.trace.db.pages import Node, PageFile
from mnemule.trace.db.survey import Survey
from mnemule.trace.db.tables import Table
from mnemule.trace.log import identity, waiting_runs
from mnemule.trace.log.identity import Identity
from mnemule.trace.log.op_log import BRANCH_BYTES, NUMBER, PAIR, Record, parse_branch, position_in

# An episode goes to a later month than that of its stamp if its own has been dropped.
_MONTHS_TRIED = 3
_NEIGHBOUR_MAX_DISTANCE = 4096
_RECORD_MAX_BYTES = OP_MAX_BYTES + 128 * 1024


class Found(NamedTuple):
    """An op that matches its hash."""

    op: Op
    branch: int
    position: int | None  # None if the key of its record is gone, or is not to be trusted.


class Remains:
    def __init__(self, file: PageFile) -> None:
        self._file = file
        commits = file.commits()
        is_last_known = len(commits) == pages.META_PAGES
        self._current = Survey(file, commits[-1], thorough=False).pages_of if is_last_known else {}
        self._claimed_overflows: set[int] = set()
        self._chains: defaultdict[int, list[Chain]] = defaultdict(list)  # Those that a branch number has stood for.
        self.authors: dict[bytes, Author] = {}
        self.branches: dict[int, Branch] = {}  # The latest that was said of each. It has no hash, so it is a hint.
        self.current_branches: set[int] = set()
        self.identities: list[Identity] = []
        self.meta: dict[str, Any] = {}
        self._read_small_tables()

    def ops(self, current: bool) -> Iterator[Found]:
        """Yields the ops in the current pages of the log, or else in all other pages, where many are repeats."""
        in_log = set(self._current.get(Table.LOG, ()))
        others = (number for number in range(self._file.page_count) if number not in in_log)
        for number in sorted(in_log) if current else others:
            yield from _without_stray_positions(list(self._ops_in_page(number)))

    def orphans(self) -> Iterator[Found]:
        """Yields the large ops whose keys are gone. Call it after `ops`. One leaf has the keys of hundreds."""
        for number in range(self._file.page_count):
            if number in self._claimed_overflows or self._file.kind_of(number) != pages.OVERFLOW:
                continue
            *_, low, high = pages.PAGE_HEADER.unpack_from(self._file.page(number))
            size = min((high << 16 | low) * self._file.page_bytes, _RECORD_MAX_BYTES)
            record = Record.parse(self._file.overflow(number, size))
            op = self._op_in(_trimmed(record)) if record else None
            if record and op:
                yield Found(op, self._branch_of(op, record), None)

    def signatures(self) -> Iterator[tuple[int, int, bytes]]:
        """Yields what may be a branch, a sequence number and the signature there."""
        for node in self._nodes(PAIR.size):
            if len(node.inline) == SIGNATURE_BYTES:
                branch, seq = PAIR.unpack(node.key)
                yield branch, seq, node.inline

    def waiting_runs(self) -> Iterator[bytes]:
        """Yields what may be a packed run that was waiting for its predecessor."""
        return map(self._file.value_of, self._nodes(waiting_runs.KEY_BYTES))

    def _ops_in_page(self, number: int) -> Iterator[Found]:
        for node in pages.carve_nodes(self._file.page(number), NUMBER.size):
            is_possible = BRANCH_BYTES < node.value_bytes <= _RECORD_MAX_BYTES
            record = Record.parse(self._file.value_of(node)) if is_possible else None
            op = self._op_in(record) if record else None
            if record and op:
                self._claimed_overflows.add(node.overflow_page or 0)
                yield Found(op, self._branch_of(op, record), position_in(node.key))

    def _branch_of(self, op: Op, record: Record) -> int:
        """Returns the op's branch. No hash covers that, so one that the last commit contradicts is put right."""
        named = self.branches.get(record.branch)
        if named and named.chain == op.chain:
            return record.branch
        current = (self.branches[number] for number in sorted(self.current_branches))
        fitting = (each.number for each in current if each.chain == op.chain and each.first <= op.seq <= each.last)
        return next(fitting, record.branch)

    def _nodes(self, key_bytes: int) -> Iterator[Node]:
        for number in range(self._file.page_count):
            yield from pages.carve_nodes(self._file.page(number), key_bytes)

    def _read_small_tables(self) -> None:
        current_branches = set(self._current.get(Table.BRANCHES, ()))
        current_meta = set(self._current.get(Table.META, ()))
        earlier: dict[str, Any] = {}
        for number in range(self._file.page_count):
            page = self._file.page(number)
            self._read_authors(page)
            self._read_branches(page, is_current=number in current_branches)
            if number in current_meta:
                self.meta |= self._values_in(number)
            elif identity.CURRENT.encode() in page:
                values = self._values_in(number)
                self.identities += identity.identities_in(values)
                earlier = max(earlier, values, key=identity.recency_of)
        self.identities = list(dict.fromkeys([*identity.identities_in(self.meta), *self.identities]))
        if not identity.identities_in(self.meta):
            self.meta = self.meta | earlier
        for own in self.identities:
            self.authors[own.node] = own.signer().author

    def _read_authors(self, page: bytes) -> None:
        for node in pages.carve_nodes(page, ID_BYTES):
            author = Author.unpack(node.inline)
            if author.node == node.key:
                self.authors[node.key] = author

    def _read_branches(self, page: bytes, is_current: bool) -> None:
        for node in pages.carve_nodes(page, NUMBER.size):
            if len(node.inline) != BRANCH_BYTES:
                continue
            branch = parse_branch(position_in(node.key), node.inline)
            if branch.chain not in self._chains[branch.number]:
                self._chains[branch.number].append(branch.chain)
            known = self.branches.get(branch.number)
            is_later = known is None or (branch.last > known.last and branch.number not in self.current_branches)
            if is_current or is_later:
                self.branches[branch.number] = branch
            if is_current:
                self.current_branches.add(branch.number)

    def _values_in(self, number: int) -> dict[str, Any]:
        """Returns the names and values in a leaf of `meta`, as far as they can be decoded."""
        page = self._file.page(number)
        is_leaf = len(page) == self._file.page_bytes and self._file.kind_of(number) == pages.LEAF
        nodes = pages.leaf_nodes(page) if is_leaf else None
        values = {}
        for node in nodes or pages.carve_nodes(page, len(identity.CURRENT)):
            with suppress(ValueError):
                values[node.key.decode()] = msgpack.unpackb(self._file.value_of(node))
        return values

    def _op_in(self, record: Record) -> Op | None:
        """Returns a record's op if it matches its hash on any chain that it could be on. A record names none."""
        known = self._chains.get(record.branch, [])
        for chain in known:
            if op := record.as_op(chain):
                return op
        for stream in self._streams_of(record):
            for node in self.authors:
                if op := record.as_op(Chain(node, stream)):
                    self._chains[record.branch].insert(0, op.chain)
                    return op
        return None

    def _streams_of(self, record: Record) -> list[int]:
        month = months.month_at(hlc.milliseconds(record.claims.stamp))
        later = range(month, min(month + _MONTHS_TRIED, months.MONTHS_MAX))
        return [NOTE_STREAM, PILL_STREAM, *(months.stream_of(record.claims.fleet, each) for each in later)]


def _without_stray_positions(in_page: list[Found]) -> list[Found]:
    """Forgets each position that is far from all others in its page. No hash covers it, and a bit may have flipped."""
    positions = [found.position or 0 for found in in_page]

    def has_neighbour(position: int) -> bool:
        return any(0 < abs(other - position) <= _NEIGHBOUR_MAX_DISTANCE for other in positions)

    return [found if has_neighbour(found.position or 0) else found._replace(position=None) for found in in_page]


def _trimmed(record: Record) -> Record:
    """Returns the record without the rest of its last page. A body is a salt and then one msgpack value."""
    if record.is_bare:
        return record._replace(content=record.content[:HASH_BYTES])
    unpacker = msgpack.Unpacker(max_buffer_size=_RECORD_MAX_BYTES)
    unpacker.feed(record.content[SALT_BYTES:])
    with suppress(ValueError, msgpack.OutOfData):
        unpacker.skip()
    return record._replace(content=record.content[: SALT_BYTES + unpacker.tell()])
