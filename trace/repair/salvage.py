"""Builds a sound generation from the remains of a damaged one. See docs/internals/format-store.md.

Each op keeps its position and its branch. An op that is gone leaves a blank record, and is asked for at each sync.
"""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mnemule.crdt.chains import Branch, Head
from mnemule.crdt.errors import DamagedError, PeerError
from mnemule.crdt.losses import LOSS_MAX_OPS
from mnemule.crdt.ops import Chain, Op, id_of
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.packing import unpack_runs
from mnemule.crdt.runs import Run
from mnemule.trace.db.database import MOVED
from mnemule.trace.db.generations import BATCH_BYTES, Commit
from mnemule.trace.db.pages import DATA_FILE, PageFile
from mnemule.trace.db.tables import RECENT, Table, Tables
from mnemule.trace.log import identity
from mnemule.trace.log.identity import Identity, Random
from mnemule.trace.log.membership import Membership, write_seating
from mnemule.trace.log.op_log import BARE, NUMBER, OWED, PAIR, VOID, WANTED, Log, position_in
from mnemule.trace.log.waiting_runs import Waiting
from mnemule.trace.repair.findings import refile
from mnemule.trace.repair.remains import Found, Remains
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.effects import REINDEX_DUE, SALVAGED, without_erased
from mnemule.trace.write.enforcement import enrol

# These describe the damaged file, and are worked out anew or not at all.
_NOT_CARRIED_OVER = (BARE, WANTED, OWED, RECENT.decode(), MOVED.decode())
_BATCH_MAX_ITEMS = 8192


class Fallback(NamedTuple):
    """What a salvage can't count on finding in the damaged file."""

    name: str  # The node is called this only if its own name is gone.
    membership: Membership | None  # In a managed fleet.


class _Gap(NamedTuple):
    """Consecutive ops that have no position, and the positions of their neighbours."""

    ops: Stretch
    after: int
    before: int | None


def salvage(damaged: Path, commit: Commit, random: Random, fallback: Fallback) -> None:
    """Fills a new generation through `commit`."""
    if not (damaged / DATA_FILE).is_file():
        commit(lambda tables: _start(tables, random, [], fallback))
        return
    with PageFile(damaged) as file:
        remains = Remains(file)
        rebuild = _Rebuild(remains)
        for current in (True, False):
            for batch in _batches(remains.ops(current)):
                commit(partial(rebuild.put_records, batch, current))
        commit(rebuild.list_places)
        for batch in _batches(itertools.chain(rebuild.unplaced.values(), remains.orphans())):
            commit(partial(rebuild.put_orphans, batch))
        commit(rebuild.shape_branches)
        signatures = remains.signatures()
        while some := list(itertools.islice(signatures, _BATCH_MAX_ITEMS)):
            commit(partial(rebuild.put_signatures, some))
        commit(lambda tables: _finish(tables, remains, random, fallback))


class _Rebuild:
    """The steps of a salvage. Each is one transaction, which may be run again."""

    def __init__(self, remains: Remains) -> None:
        self._remains = remains
        # A commit that never finished may have used a branch's number for another chain, which then gets a new one.
        self._numbers: dict[tuple[int, Chain], int] = {}
        self._current_positions = bytearray()
        self._orphans_from = 0
        self.unplaced: dict[bytes, Found] = {}  # By id, the ops whose own positions can't be used.

    def put_records(self, batch: list[Found], current: bool, tables: Tables) -> None:
        log = Log(tables)
        for found in batch:
            position = found.position
            if position is None or self._is_held_by_another(log, found, position):
                self.unplaced.setdefault(found.op.id, found)
            elif current or self._is_worth_taking(log, found, position):
                log.overwrite(position, found.op, self._number_of(log, found))
                self._current_positions.extend(bytes(max(position + 1 - len(self._current_positions), 0)))
                self._current_positions[position] = current

    def list_places(self, tables: Tables) -> None:
        log = Log(tables)
        for key, _ in tables.stored(Table.LOG):
            branch, seq, _ = log.place_of(position_in(key))
            tables.put(Table.PLACES, NUMBER.pack(branch), PAIR.pack(seq, position_in(key)))
        self._orphans_from = log.end

    def put_orphans(self, batch: list[Found], tables: Tables) -> None:
        """Puts ops that have no position at the end of the log, until their own gaps have positions."""
        log = Log(tables)
        for found in batch:
            number = self._number_of(log, found)
            if log.position(number, found.op.seq) is None and not self._is_unfinished(found):
                log.place(log.end, number, found.op.seq, found.op)

    def shape_branches(self, tables: Tables) -> None:
        log = Log(tables)
        hints = self._hints_by_new_number()
        gaps: list[_Gap] = []
        for number in sorted({*log.chains.branches, *hints}):
            gaps += self._shape(log, number, hints.get(number))
        _place_gaps(log, gaps, self._orphans_from)

    def put_signatures(self, batch: list[tuple[int, int, bytes]], tables: Tables) -> None:
        log = Log(tables)
        for old_number, seq, signature in batch:
            for (stored, chain), number in self._numbers.items():
                is_new = stored == old_number and not tables.get(Table.SIGNATURES, PAIR.pack(number, seq))
                op = log.sound_op(log.position(number, seq)) if is_new else None
                author = self._remains.authors.get(chain.node)
                if op and author and author.has_signed(op, signature):
                    log.vouch(Run(author, [op], signature), number)

    def _is_current(self, position: int) -> bool:
        return position < len(self._current_positions) and bool(self._current_positions[position])

    def _is_held_by_another(self, log: Log, found: Found, position: int) -> bool:
        return self._is_current(position) and log.stored_id(position) not in (b"", found.op.id)

    def _is_worth_taking(self, log: Log, found: Found, position: int) -> bool:
        """Whether an op from a page that may be an earlier copy should have this position."""
        if self._is_current(position) or self._is_unfinished(found):
            return False
        rival = log.sound_op(position)
        if rival is None:
            return True
        if rival.id == found.op.id:
            return found.op.body is None  # An erasure came after the other copy.
        # One of the two is from a commit that failed, and the position was used again afterwards.
        return found.op.claims.stamp > rival.claims.stamp

    def _is_unfinished(self, found: Found) -> bool:
        """Whether the op lies beyond where the last commit says that its branch ends."""
        hint = self._remains.branches.get(found.branch)
        return hint is not None and found.branch in self._remains.current_branches and found.op.seq > hint.last

    def _number_of(self, log: Log, found: Found) -> int:
        """Returns the op's branch in the new log, which says no more than its chain until it has been shaped."""
        key = (found.branch, found.op.chain)
        if key not in self._numbers:
            taken = set(self._numbers.values())
            spare = max(*taken, *self._remains.branches, found.branch, 0) + 1
            self._numbers[key] = spare if found.branch in taken else found.branch
        number = self._numbers[key]
        if number not in log.chains.branches:
            log.put_branch(Branch(number, found.op.chain, found.op.seq, found.op.seq, found.op.hash, 0))
        return number

    def _hints_by_new_number(self) -> dict[int, Branch]:
        remains, hints = self._remains, {}
        for number, hint in remains.branches.items():
            is_believable = hint.chain.node in remains.authors and 1 <= hint.first <= hint.last
            is_in_use = number in remains.current_branches or not remains.current_branches
            if (number, hint.chain) in self._numbers:
                hints[self._numbers[number, hint.chain]] = hint
            elif is_believable and is_in_use and number not in self._numbers.values():
                hints[number] = hint
        return hints

    def _shape(self, log: Log, number: int, hint: Branch | None) -> list[_Gap]:
        """Gives a branch its true bounds, and returns the ops within them that lack a position."""
        gaps, lowest, top = [], None, None
        after, next_seq = -1, None
        for position, op in _linked_ops(log, number):
            lowest = lowest or op
            top = op
            if position < self._orphans_from:
                gaps.append(_Gap(Stretch(number, next_seq or 0, op.seq - 1), after, position))
                after, next_seq = position, op.seq + 1
                if gaps[-1].ops.first > gaps[-1].ops.last:
                    gaps.pop()
        branch = _bounds(log, number, lowest, top, hint)
        if branch is None:
            log.forget_branch(number)
            return []
        log.put_branch(branch)
        gaps.append(_Gap(Stretch(number, next_seq or 0, branch.last), after, None))
        return [gap._replace(ops=gap.ops._replace(first=max(gap.ops.first, branch.first))) for gap in gaps]


def _linked_ops(log: Log, number: int) -> Iterator[tuple[int, Op]]:
    """Yields a branch's ops in order, and removes those that a failed commit left among them."""
    previous: Op | None = None
    rejected = b""
    for position in log.positions(number):
        op = log.op(position)
        is_repeat = previous is not None and op.seq == previous.seq
        is_unlinked = previous is not None and op.seq == previous.seq + 1 and op.previous != previous.hash
        if is_repeat or is_unlinked or op.previous == rejected:
            log.unplace(position, number, op.seq)
            rejected = rejected if previous and op.hash == previous.hash else op.hash
        else:
            previous = op
            yield position, op


def _bounds(log: Log, number: int, lowest: Op | None, top: Op | None, hint: Branch | None) -> Branch | None:
    """Returns the branch that these ops show, widened by what was recorded of it wherever they don't contradict it."""
    if lowest is None or top is None:
        is_rooted = hint and (hint.first == 1 or hint.parent in log.chains.branches)
        return hint._replace(number=number) if hint and is_rooted and hint.last - hint.first < LOSS_MAX_OPS else None
    branch = Branch(number, top.chain, 1, top.seq, top.hash, 0)
    earlier = [other for other in log.chains.of(top.chain) if other.number < number]
    before = Head(*top.chain, lowest.seq - 1, id_of(lowest.previous))
    parent = next((other for other in earlier if log.id_at(other.number, before.seq) == before.id), None)
    if parent and parent.first <= before.seq <= parent.last:
        branch = branch._replace(first=lowest.seq, parent=parent.number)
    elif hint and 1 < hint.first <= lowest.seq and hint.parent in {other.number for other in earlier}:
        branch = branch._replace(first=hint.first, parent=hint.parent)
    if hint and top.seq < hint.last <= top.seq + LOSS_MAX_OPS and hint.tip != top.hash:
        branch = branch._replace(last=hint.last, tip=hint.tip)
    return branch


def _place_gaps(log: Log, gaps: list[_Gap], orphans_from: int) -> None:
    """Gives each missing op a free position between its neighbours, since a chain's positions have to ascend."""
    # Orphans move into their gaps, so the positions where they wait count as free only once all have left.
    spare = log.end
    wanted = []
    # The gap with the least room chooses first.
    for gap in sorted(gaps, key=lambda gap: orphans_from if gap.before is None else gap.before):
        between = (at for at in range(gap.after + 1, orphans_from) if not log.has_record(at))
        for seq in range(gap.ops.first, gap.ops.last + 1):
            position = next(between, None)
            if position is None:
                position, spare = spare, spare + 1
            waiting_at = log.position(gap.ops.branch, seq)
            orphan = log.sound_op(waiting_at)
            if waiting_at is not None:
                log.unplace(waiting_at, gap.ops.branch, seq)
            log.place(position, gap.ops.branch, seq, orphan)
            if orphan is None:
                wanted.append(Stretch(gap.ops.branch, seq, seq))
    log.mark(WANTED, OpSet(wanted))


def _start(tables: Tables, random: Random, identities: list[Identity], fallback: Fallback) -> None:
    # Ops of ours that are gone without a trace may have left this node, so their chain must not be extended.
    identity.start_anew(tables, random, identities, fallback.name)
    if fallback.membership:
        _enrol_again(tables, fallback.membership)
    tables.set_meta(REINDEX_DUE, 1)
    tables.set_meta(SALVAGED, True)


def _enrol_again(tables: Tables, membership: Membership) -> None:
    """Makes the store a managed one. What it knew of its circles and its void ops serves until the roster is whole."""
    log = Log(tables)
    try:
        void = log.marked(VOID)
        seating = log.seating
    except (DamagedError, TypeError):
        void, seating = OpSet(), None
    enrol(Views(log), membership)
    log.mark(VOID, void)
    if seating:
        write_seating(tables, seating)


def _finish(tables: Tables, remains: Remains, random: Random, fallback: Fallback) -> None:
    for name, value in remains.meta.items():
        if name not in _NOT_CARRIED_OVER:
            tables.set_meta(name, value)
    _start(tables, random, remains.identities, fallback)
    views = Views(Log(tables))
    refile(views, damaged=OpSet())
    for packed in remains.waiting_runs():
        with suppress(PeerError):
            for run in unpack_runs(packed):
                if views.log.chains.unknown([Head.of(run.ops[-1])]):
                    Waiting(tables).put(without_erased(views, run))


def _batches(found: Iterable[Found]) -> Iterator[list[Found]]:
    batch: list[Found] = []
    size = 0
    for each in found:
        batch.append(each)
        size += each.op.size
        if size >= BATCH_BYTES or len(batch) == _BATCH_MAX_ITEMS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
