"""The log: every op, at the position where it arrived, and the branches that the ops form."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from mnemule.crdt.chains import Branch, Chains
from mnemule.crdt.circles import Role, circle_of
from mnemule.crdt.errors import DamagedError
from mnemule.crdt.ops import HASH_BYTES, ID_BYTES, Chain, Claims, Op, id_of, link, unpack_claims
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import Author, Run
from mnemule.trace.db.tables import Table, Tables, unpack_meta
from mnemule.trace.log.membership import Seating, read_seating

NUMBER = struct.Struct(">I")
PAIR = struct.Struct(">II")
_RECORD = struct.Struct(">16sII32s?H")
_BRANCH = struct.Struct(">16sIII32sI")
BRANCH_BYTES = _BRANCH.size

BARE = "bare"
WANTED = "wanted"
# Only a managed store has these two: the ops that are not in force, and those whose bodies only a void pill took.
VOID = "void"
OWED = "owed"
# The key of the dropped streams in the table of pills.
DROPPED = b"dropped"
_LAST_BRANCH = "last branch"


def position_in(member: bytes) -> int:
    """Returns the position in the log that a key or a set's member ends in."""
    return int.from_bytes(member[-NUMBER.size :])


class Record(NamedTuple):
    """An op as the log stores it, not yet checked."""

    id: bytes
    branch: int
    seq: int
    previous: bytes
    is_bare: bool
    packed_claims: bytes
    content: bytes

    @classmethod
    def parse(cls, stored: bytes) -> "Record | None":
        if len(stored) < _RECORD.size:
            return None
        op_id, branch, seq, previous, is_bare, claims_size = _RECORD.unpack_from(stored)
        split = _RECORD.size + claims_size
        return tuple.__new__(cls, (op_id, branch, seq, previous, is_bare, stored[_RECORD.size : split], stored[split:]))

    @property
    def claims(self) -> Claims:
        return unpack_claims(self.packed_claims)

    def as_op(self, chain: Chain) -> Op | None:
        """Returns the op if, on this chain, it matches its hash."""
        op_id, _, seq, previous, is_bare, packed_claims, content = self
        op = link(chain, seq, previous, packed_claims, content, is_bare)
        # In a bare op, a wrong split between claims and body hash leaves the hashed bytes the same.
        return op if op.id == op_id and len(op.body_hash) == HASH_BYTES else None


class _Known:
    """What has been read of a log so far. All snapshots of one commit share it."""

    def __init__(self) -> None:
        self.end: int | None = None
        self.chain_of: dict[int, Chain] = {}
        self.authors: dict[bytes, Author] = {}


class Log:
    """With a `circle`, the ops of every other circle read as void."""

    def __init__(self, tables: Tables, circle: bytes | None = None) -> None:
        self.tables = tables
        self.circle = circle
        self._known = tables.remembered("log", _Known)
        self._chain_of = self._known.chain_of
        self._authors = self._known.authors

    @property
    def snapshot_id(self) -> int | None:
        """A number that two snapshots share only if they hold the same. A write transaction has none."""
        return self.tables.snapshot_id

    @property
    def end(self) -> int:
        """The position that the next op will get."""
        if self._known.end is None:
            last = self.tables.last_key(Table.LOG)
            self._known.end = 0 if last is None else position_in(last) + 1
        return self._known.end

    @end.setter
    def end(self, end: int) -> None:
        self._known.end = end

    @cached_property
    def chains(self) -> Chains:
        return Chains(self.tables.remembered("branches", self._read_branches), self.id_at, self.dropped())

    def dropped(self) -> frozenset[int]:
        """Returns the streams that have been dropped."""
        return frozenset(map(int.from_bytes, self.tables.members(Table.PILLS, DROPPED)))

    @cached_property
    def seating(self) -> Seating | None:
        """This device's circles and roles, or None in an open fleet."""
        return read_seating(self.tables)

    @cached_property
    def _void(self) -> OpSet | None:
        return self.marked(VOID) or None

    @contextmanager
    def narrowed(self, circle: bytes | None) -> Iterator[None]:
        """Reads only this circle for a while, or all of them for None."""
        before, self.circle = self.circle, circle
        try:
            yield
        finally:
            self.circle = before

    def circle_at(self, branch: int) -> bytes | None:
        """Returns the circle that a branch lies in, or None if its author's record is damaged."""
        chain = self._chain(branch)
        author = chain and self.author(chain.node)
        return author.circle if author else None

    def is_in_view(self, position: int) -> bool:
        """Whether the op here is in the circle that is being read."""
        return self.circle is None or self.circle_at(self.place_of(position).branch) == self.circle

    def is_void(self, branch: int, seq: int) -> bool:
        return self._void is not None and self._void.has(branch, seq)

    def may_write(self, fleet: bytes) -> bool:
        """Whether this device may write notes under this fleet id."""
        return self.seating is None or self.seating.role_in(circle_of(fleet)) >= Role.WRITER

    def ops_in(self, ops: OpSet) -> Iterator[tuple[int, Op]]:
        """Yields the sound ones of these ops, with their positions."""
        for branch, first, last in ops:
            for seq in range(first, last + 1):
                position = self.position(branch, seq)
                if position is not None and (op := self.sound_op(position)):
                    yield position, op

    def positions(self, branch: int, first: int = 0) -> list[int]:
        """Returns the positions of a branch's ops, from the one with the sequence number `first` on."""
        members = self.tables.members_from(Table.PLACES, NUMBER.pack(branch), b"", NUMBER.pack(first))
        return list(map(position_in, members))

    def op(self, position: int) -> Op:
        """Returns the op at this position, or raises DamagedError. It checks the hash, since LMDB has no checksums."""
        record = Record.parse(self.tables.get(Table.LOG, NUMBER.pack(position)) or b"")
        if record and (chain := self._chain(record.branch)) and (op := record.as_op(chain)):
            if self._void is None and self.circle is None:
                return op
            is_elsewhere = self.circle not in (None, circle_of(op.claims.fleet))
            return op._replace(void=True) if is_elsewhere or self.is_void(record.branch, op.seq) else op
        raise DamagedError(f"the change at position {position} of the log is damaged; run `mnemule verify --repair`")

    def sound_op(self, position: int | None) -> Op | None:
        try:
            return None if position is None else self.op(position)
        except DamagedError:
            return None

    def has_record(self, position: int) -> bool:
        return self.tables.get(Table.LOG, NUMBER.pack(position)) is not None

    def is_blank(self, position: int) -> bool:
        """Whether the op here is missing altogether, and not merely damaged."""
        return self.tables.get(Table.LOG, NUMBER.pack(position)) == b""

    def stored_id(self, position: int) -> bytes:
        return (self.tables.get(Table.LOG, NUMBER.pack(position)) or b"")[:ID_BYTES]

    def size_at(self, position: int) -> int:
        """Returns the size of the op at this position, without the cost of checking it."""
        return max(len(self.tables.get(Table.LOG, NUMBER.pack(position)) or b"") - _RECORD.size, 0)

    def place_of(self, position: int) -> Stretch:
        record = self.tables.get(Table.LOG, NUMBER.pack(position)) or b""
        _, branch, seq, *_ = _RECORD.unpack(record[: _RECORD.size].ljust(_RECORD.size, b"\0"))
        return Stretch(branch, seq, seq)

    def position(self, branch: int, seq: int) -> int | None:
        members = self.tables.all_members(Table.PLACES, NUMBER.pack(branch), NUMBER.pack(seq))
        return position_in(members[0]) if members else None

    def id_at(self, branch: int, seq: int) -> bytes | None:
        """Returns the id of the op at this place. A damaged op is still known by its hash in its successor."""
        if op := self.sound_op(self.position(branch, seq)):
            return op.id
        successor = self.sound_op(self.position(branch, seq + 1))
        return id_of(successor.previous) if successor else None

    def author(self, node: bytes) -> Author | None:
        """Returns a node's key and name, or None if they are unknown or damaged."""
        if node not in self._authors:
            author = Author.unpack(self.tables.get(Table.AUTHORS, node) or b"")
            if author.node == node:
                self._authors[node] = author
        return self._authors.get(node)

    def node_names(self) -> Iterator[tuple[bytes, str]]:
        """Yields the id and the name of each node that has written here. Unlike `author`, it checks no key."""
        return iter(self.tables.remembered("node names", self._read_node_names))

    def signatures(self, branch: int, first: int) -> Iterator[tuple[int, bytes]]:
        for key, signature in self.tables.items(Table.SIGNATURES, PAIR.pack(branch, first)):
            number, seq = PAIR.unpack(key)
            if number != branch:
                return
            yield seq, signature

    def marked(self, mark: str) -> OpSet:
        """Returns the ops that are BARE, damaged and WANTED back, VOID or OWED."""
        return self.tables.remembered(("marked", mark), partial(self._read_marked, mark))

    def mark(self, mark: str, ops: OpSet) -> None:
        self.tables.set_meta(mark, list(ops))
        self.__dict__.pop("_void", None)

    def append(self, run: Run, after: Branch | None) -> tuple[Branch, int]:
        """Adds a run whose predecessor is on the branch `after`. Returns its branch and its first position."""
        first, last, start = run.ops[0], run.ops[-1], self.end
        branch = self._grow(first.chain, after, first.seq, last.seq, last.hash)
        self.vouch(run, branch.number)
        placed = list(enumerate(run.ops, start))
        self.tables.extend(Table.LOG, [(NUMBER.pack(at), _record(op, branch.number)) for at, op in placed])
        table, key = Table.PLACES, NUMBER.pack(branch.number)
        self.tables.include([(table, key, PAIR.pack(op.seq, at)) for at, op in placed])
        self.end += len(placed)
        return branch, start

    def append_gap(self, after: Branch | None, first: int, successor: Op) -> Branch:
        """Adds blank records for the lost ops from `first` up to this one, and asks for them at each sync."""
        branch = self._grow(successor.chain, after, first, successor.seq - 1, successor.previous)
        for seq in range(first, successor.seq):
            self.place(self.end, branch.number, seq, None)
        self.mark(WANTED, self.marked(WANTED) | OpSet([Stretch(branch.number, first, branch.last)]))
        return branch

    def cut_back(self, branch: Branch, tip: Op | None) -> None:
        """Ends a branch at this op, or removes it for None. Blank records keep the positions from being used again."""
        cut = Stretch(branch.number, tip.seq + 1 if tip else branch.first, branch.last)
        for seq in range(cut.first, cut.last + 1):
            if (position := self.position(branch.number, seq)) is not None:
                self.unplace(position, branch.number, seq)
                self.blank(position)
            self.tables.delete(Table.SIGNATURES, PAIR.pack(branch.number, seq))
        self.mark(WANTED, self.marked(WANTED) - OpSet([cut]))
        if tip:
            self.put_branch(branch._replace(last=tip.seq, tip=tip.hash))
        else:
            self.forget_branch(branch.number)

    def put_branch(self, branch: Branch) -> None:
        self.chains.put(branch)
        packed = _BRANCH.pack(*branch.chain, branch.first, branch.last, branch.tip, branch.parent)
        self.tables.put(Table.BRANCHES, NUMBER.pack(branch.number), packed)

    def forget_branch(self, number: int) -> None:
        """Removes the record of a branch. Its number is not used again."""
        self.tables.set_meta(_LAST_BRANCH, self._last_branch())
        self.tables.delete(Table.BRANCHES, NUMBER.pack(number))
        del self.chains

    def place(self, position: int, branch: int, seq: int, op: Op | None) -> None:
        """Puts one op, or a blank record for None, at a free position."""
        self.end = max(self.end, position + 1)
        self.tables.put(Table.LOG, NUMBER.pack(position), _record(op, branch) if op else b"")
        self.tables.put(Table.PLACES, NUMBER.pack(branch), PAIR.pack(seq, position))

    def unplace(self, position: int, branch: int, seq: int) -> None:
        self.tables.delete(Table.LOG, NUMBER.pack(position))
        self.tables.delete(Table.PLACES, NUMBER.pack(branch), PAIR.pack(seq, position))

    def vouch(self, run: Run, branch: int) -> None:
        """Keeps what a relay needs to pass this run on: its author and its signature."""
        node = run.ops[-1].chain.node
        if self.author(node) is None:
            self.tables.put(Table.AUTHORS, node, run.author.pack())
        self.tables.put(Table.SIGNATURES, PAIR.pack(branch, run.ops[-1].seq), run.signature)

    def overwrite(self, position: int, op: Op, branch: int) -> None:
        self.tables.put(Table.LOG, NUMBER.pack(position), _record(op, branch))

    def blank(self, position: int) -> None:
        self.tables.put(Table.LOG, NUMBER.pack(position), b"")

    def mend_places(self) -> None:
        """Lists each sound record where it says that it belongs. A damaged one keeps its place, if that is free."""
        stored = {(position_in(key), *PAIR.unpack(member)) for key, member in self.tables.items(Table.PLACES)}
        sound = {at: self.place_of(at)[:2] for at in map(position_in, self.tables.keys(Table.LOG)) if self.sound_op(at)}
        taken = set(sound.values())
        right = {(*place, at) for at, place in sound.items()}
        right |= {(branch, seq, at) for branch, seq, at in stored if at not in sound and (branch, seq) not in taken}
        for branch, seq, at in stored - right:
            self.tables.delete(Table.PLACES, NUMBER.pack(branch), PAIR.pack(seq, at))
        self.tables.include(
            [(Table.PLACES, NUMBER.pack(b), PAIR.pack(seq, at)) for b, seq, at in sorted(right - stored)]
        )

    def remove(self, branches: list[Branch]) -> set[int]:
        """Returns the positions that they had. Neither those nor their numbers are used again."""
        tables, freed = self.tables, set[int]()
        for branch in branches:
            freed.update(self.positions(branch.number))
            for seq, _ in list(self.signatures(branch.number, 0)):
                tables.delete(Table.SIGNATURES, PAIR.pack(branch.number, seq))
            tables.delete(Table.PLACES, NUMBER.pack(branch.number))
            self.forget_branch(branch.number)
        for position in freed:
            tables.delete(Table.LOG, NUMBER.pack(position))
        for mark in (BARE, WANTED, VOID, OWED) if self.seating else (BARE, WANTED):
            self.mark(mark, self.marked(mark) - OpSet(Stretch(b.number, b.first, b.last) for b in branches))
        self.forget_chains()  # Also with no branch to remove, the set of dropped streams has grown.
        return freed

    def forget_chains(self) -> None:
        """Makes `chains` read its tables again."""
        self.__dict__.pop("chains", None)

    def _read_branches(self) -> list[Branch]:
        return [parse_branch(position_in(key), value) for key, value in self.tables.items(Table.BRANCHES)]

    def _read_node_names(self) -> list[tuple[bytes, str]]:
        return [(bytes(node), Author.unpack(packed).name) for node, packed in self.tables.items(Table.AUTHORS)]

    def _read_marked(self, mark: str) -> OpSet:
        packed = self.tables.get(Table.META, mark.encode())
        return OpSet() if packed is None else _unpacked_ops(mark, packed)

    def _grow(self, chain: Chain, after: Branch | None, first: int, last: int, tip: bytes) -> Branch:
        """Extends `after` by these ops or, if they don't follow its tip, starts a branch that forks from it."""
        if after and after.last + 1 == first:
            branch = after._replace(last=last, tip=tip)
        else:
            branch = Branch(self._last_branch() + 1, chain, first, last, tip, after.number if after else 0)
        self.put_branch(branch)
        return branch

    def _last_branch(self) -> int:
        return max(int(self.tables.meta(_LAST_BRANCH, 0)), *self.chains.branches, 0)

    def _chain(self, branch: int) -> Chain | None:
        if branch not in self._chain_of:
            packed = self.tables.get(Table.BRANCHES, NUMBER.pack(branch))
            if packed is None:
                return None
            self._chain_of[branch] = parse_branch(branch, packed).chain
        return self._chain_of[branch]


@lru_cache(maxsize=8)
def _unpacked_ops(mark: str, packed: bytes) -> OpSet:
    """Returns the ops with a mark. They seldom change, and after a user's erasure they are many stretches."""
    return OpSet(unpack_meta(mark, packed))


def _record(op: Op, branch: int) -> bytes:
    fixed = _RECORD.pack(op.id, branch, op.seq, op.previous, op.body is None, len(op.packed_claims))
    return fixed + op.packed_claims + (op.body_hash if op.body is None else op.body)


def parse_branch(number: int, packed: bytes) -> Branch:
    if len(packed) != _BRANCH.size:
        raise DamagedError(f"the record of branch {number} is damaged; run `mnemule verify --repair`")
    node, stream, first, last, tip, parent = _BRANCH.unpack(packed)
    return Branch(number, Chain(node, stream), first, last, tip, parent)
