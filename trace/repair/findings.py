"""Checking every op, link, signature and view entry of the store."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mnemule.crdt.chains import Branch, Head
from mnemule.crdt.errors import DamagedError
from mnemule.crdt.force import whole
from mnemule.crdt.ops import NO_PREVIOUS, PILL_STREAM, Op, id_of
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.packing import RUN_MAX_BYTES
from mnemule.crdt.runs import RUN_MAX_OPS
from mnemule.trace.db.tables import RECENT, VIEWS, Table
from mnemule.trace.log.identity import own_identities, read_clock, read_identity
from mnemule.trace.log.membership import read_membership
from mnemule.trace.log.op_log import BARE, OWED, VOID, WANTED, Log, position_in
from mnemule.trace.views.entries import body_entries, fleet_entry, header_entries
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.effects import HIDDEN, carry_out
from mnemule.trace.write.enforcement import enforce

REFILE_BATCH_OPS = 1024


class Findings(NamedTuple):
    problems: list[str]
    damaged: OpSet  # Ops that only another copy can mend.
    lost: OpSet  # Ops that are missing and were declared lost. They are still asked for, but are no fault.
    views_damaged: bool


def outline_problem(log: Log) -> str | None:
    """Returns what is wrong with the records that have no hash: the node's own, and those of its branches."""
    # The views are checked against the ops, and can be built again in place.
    if astray := [table for table in Table if table not in VIEWS and not log.tables.finds_all_it_lists(table)]:
        return f"its table {astray[0].value!r} is out of order"
    try:
        for name in set(log.tables.keys(Table.META)) - {RECENT}:
            log.tables.meta(name.decode())
        read_clock(log.tables)
        log.marked(VOID)
        if (read_membership(log.tables) is None) != (log.seating is None):
            return "its record of its fleet is damaged"
        if read_identity(log.tables) not in own_identities(log.tables):
            return "its record of its own node is damaged"
        if not OpSet.union(map(log.marked, (BARE, WANTED, OWED))) <= log.chains.everything():
            return "its list of erased and damaged changes is damaged"
        faulty = [branch for branch in log.chains.branches.values() if not _has_sound_outline(log, branch)]
    except (DamagedError, TypeError, UnicodeError):
        return "one of its own records can't be read"
    return f"its record of branch {faulty[0].number} is damaged" if faulty else None


def _has_sound_outline(log: Log, branch: Branch) -> bool:
    positions = log.positions(branch.number)
    if len(positions) != branch.last - branch.first + 1 or not positions:
        return False
    parent = log.chains.branches.get(branch.parent)
    if branch.first > 1 if parent is None else parent.chain != branch.chain:
        return False
    # With a wrong chain on its record, none of a branch's ops would match its hash.
    if not any(map(log.sound_op, positions)) and not all(map(log.is_blank, positions)):
        return False
    tip = log.sound_op(positions[-1])
    return tip is None or (tip.seq, tip.hash) == (branch.last, branch.tip)


def check(views: Views, progress: Callable[[int, int], None]) -> Findings:
    log, declared_lost = views.log, views.declared_lost()
    total = len(log.chains.everything())
    problems: list[str] = []
    damaged, lost = OpSet(), OpSet()
    misfiled = done = 0
    for branch in log.chains.branches.values():
        missing, faulty = [], _too_far_from_a_signature(log, branch)
        for seq, position, op in _walk(views, branch):
            if position is not None and log.is_blank(position):
                missing.append(Stretch(branch.number, seq, seq))
            elif op is None or position is None:
                faulty.append(Stretch(branch.number, seq, seq))
            elif not _is_filed(views, op, position):
                misfiled += 1
            done += 1
            progress(done, total)
        faults = OpSet(faulty) | (OpSet(missing) - declared_lost)
        problems += [describe(log, stretch, "damaged") for stretch in faults]
        damaged |= faults
        lost |= OpSet(missing) & declared_lost
    if misfiled:
        problems.append(f"{misfiled} changes are missing from the views, or not erased as they should be")
    return Findings(problems, damaged, lost, misfiled > 0)


def describe(log: Log, stretch: Stretch, state: str) -> str:
    node = log.chains.branches[stretch.branch].chain.node
    author = log.author(node)
    who = author.name if author else node.hex()
    if stretch.first == stretch.last:
        return f"change {stretch.first} of {who} is {state}"
    return f"changes {stretch.first} to {stretch.last} of {who} are {state}"


def _too_far_from_a_signature(log: Log, branch: Branch) -> list[Stretch]:
    """Returns the stretches that have lost so many signatures that no run could carry them."""
    signed = {seq for seq, _ in log.signatures(branch.number, branch.first)} | {branch.last}
    stretches = []
    first, size = branch.first, 0
    for seq, position in enumerate(log.positions(branch.number), branch.first):
        op_bytes = log.size_at(position)
        size += op_bytes
        if op_bytes and seq in signed and (seq - first >= RUN_MAX_OPS or size > RUN_MAX_BYTES):
            stretches.append(Stretch(branch.number, first, seq))
        if not op_bytes or seq in signed:
            first, size = seq + 1, 0
    return stretches


def _walk(views: Views, branch: Branch) -> Iterator[tuple[int, int | None, Op | None]]:
    """Yields each op of a branch with its sequence number and position, or None for one that fails a check."""
    log = views.log
    author = log.author(branch.chain.node)
    signatures = dict(log.signatures(branch.number, branch.first))
    previous = log.id_at(branch.parent, branch.first - 1) if branch.parent else id_of(NO_PREVIOUS)
    for seq in range(branch.first, branch.last + 1):
        position = log.position(branch.number, seq)
        op = log.sound_op(position)
        sound = op is not None and (op.chain, op.seq) == (branch.chain, seq) and previous in (None, id_of(op.previous))
        if op and sound and seq == branch.last:
            sound = op.hash == branch.tip and seq in signatures
        if op and sound and seq in signatures:
            sound = author is not None and author.has_signed(op, signatures[seq])
        previous = op.id if op and sound else None
        yield seq, position, op if sound else None


def is_signed(log: Log, op: Op) -> bool:
    """Whether the hashes lead from this op to one that its author signed."""
    branch = log.chains.find(Head.of(op))
    author = log.author(op.chain.node)
    if branch is None or author is None:
        return False
    last, signature = next(log.signatures(branch.number, op.seq), (0, b""))
    for seq in range(op.seq + 1, last + 1):
        successor = log.sound_op(log.position(branch.number, seq))
        if successor is None or successor.previous != op.hash:
            return False
        op = successor
    return author.has_signed(op, signature)


def _is_filed(views: Views, op: Op, position: int) -> bool:
    entries = [fleet_entry(op.claims.fleet), *header_entries(op, position), *body_entries(op, position)]
    is_listed = all(map(views.log.tables.has, entries)) and views.is_in_its_series(position, op, entries)
    return is_listed and (op.body is None or not views.is_erased(op))


def refile(views: Views, damaged: OpSet) -> None:
    """Builds the views again from the log.

    A damaged op can't be filed again, so its entries stay: without them its note would be served as if it had none.
    """
    log = views.log
    positions = {log.position(branch, seq) for branch, first, last in damaged for seq in range(first, last + 1)}
    kept = [
        (table, key, member)
        for table in (VIEWS if damaged else ())
        for key, member in log.tables.items(table)
        if table == Table.PILLS or position_in(member) in positions
    ]
    for table in VIEWS:
        log.tables.clear(table)
    log.tables.include(kept)
    if log.seating:  # Every pill is judged anew before it is carried out.
        pill_streams = OpSet(whole(each) for each in log.chains.branches.values() if each.chain.stream == PILL_STREAM)
        log.mark(VOID, (log.marked(VOID) & log.chains.everything()) | pill_streams)
    pills: list[Op] = []
    bare: list[Stretch] = []
    for start in range(0, log.end, REFILE_BATCH_OPS):
        placed = [(at, op) for at in range(start, min(start + REFILE_BATCH_OPS, log.end)) if (op := log.sound_op(at))]
        views.file(placed)
        pills += [op for _, op in placed if op.chain.stream == PILL_STREAM]
        bare += [log.place_of(at) for at, op in placed if op.body is None]
    log.mark(BARE, OpSet(bare))
    carry_out(views, pills)
    if log.seating:
        log.mark(OWED, OpSet(bare))
        log.tables.delete(Table.META, HIDDEN.encode())
        enforce(views)
