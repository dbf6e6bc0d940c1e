"""Removing the circles that this device is no longer in, without losing what it may hold the only copy of.

It lists such chains in the roster and goes on sending them, until an admin says there that it has them.
"""

from collections import defaultdict

from mnemule.crdt import erasure, losses, statements
from mnemule.crdt.chains import Branch, Head
from mnemule.crdt.circles import ROSTER, Role
from mnemule.crdt.force import whole
from mnemule.crdt.ops import PILL_STREAM, Chain, Op
from mnemule.crdt.opset import OpSet
from mnemule.crdt.roster import Roster
from mnemule.trace.log.op_log import BARE, Log
from mnemule.trace.views.entries import header_entries
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import roster_in
from mnemule.trace.views.op_index import DEPARTURES
from mnemule.trace.write.effects import REINDEX_DUE, SCRUB_DUE
from mnemule.trace.write.enforcement import DEPARTURE_DUE
from mnemule.trace.write.writer import Writer

# An admin that was restored from a backup has lost its latest ops, and can take in none that follow those.
OVERLAP_OPS = 200


def to_hand_over(views: Views, roster: Roster) -> dict[bytes, OpSet]:
    """Returns, by circle that this device has left, the ops that no admin is known to have, and what those rest on."""
    log = views.log
    own_nodes = views.local.own_names()
    with_admins = defaultdict[Chain, list[Head]](list)
    for head in roster.with_admins:
        with_admins[head.chain].append(head)
    found = defaultdict[bytes, OpSet](OpSet)
    absent = _absent_branches(log)
    for circle, branch in absent:
        author = log.author(branch.chain.node)
        is_own = branch.chain.node in own_nodes
        # A member answers for its own chains, but a node of the open days may never join. A reader wrote no notes.
        if author and (author.badge is None or (is_own and author.badge.role != Role.READER)):
            safe = log.chains.held_by(with_admins[branch.chain], branch.chain.node if is_own else b"")
            for unsent in OpSet([whole(branch)]) - safe:
                found[circle] |= _from_on(log, branch.chain, unsent.first - OVERLAP_OPS)
    for circle, ops in found.items():
        pill_chains = {branch.chain for at, branch in absent if at == circle and branch.chain.stream == PILL_STREAM}
        found[circle] = ops | _explanations(log, ops, pill_chains)
    return dict(found)


def _from_on(log: Log, chain: Chain, first: int) -> OpSet:
    """Returns the ops of a chain from this number on, on every branch."""
    branches = (branch for branch in log.chains.of(chain) if branch.last >= first)
    return OpSet(whole(branch)._replace(first=max(first, branch.first)) for branch in branches)


def _explanations(log: Log, ops: OpSet, pill_chains: set[Chain]) -> OpSet:
    """Returns those of these chains that say why some of the ops are bare or missing.

    No device takes such an op in without that, nor any op after it, and the admin that once had it may have lost it.
    """
    bare = [op for _, op in log.ops_in(ops & log.marked(BARE))]
    chains = {log.chains.branches[stretch.branch].chain for stretch in ops}

    def explains(whole_chain: OpSet) -> bool:
        said: list[Op] = [op._replace(void=False) for _, op in log.ops_in(whole_chain)]
        aimed_at = erasure.by_aim(op for op in said if op.is_pill)
        declared = filter(None, map(losses.declared_by, said))
        return any(erasure.is_erased(op, aimed_at) for op in bare) or any(loss.chain in chains for loss in declared)

    return OpSet.union(filter(explains, (_from_on(log, chain, 1) for chain in pill_chains)))


def depart(writer: Writer) -> None:
    """Removes what can go of the circles that this device has left, and lists the rest in the roster."""
    views, log = writer.views, writer.views.log
    roster, is_whole = roster_in(views)
    seating = log.seating
    if not seating or not seating.is_active or not is_whole or roster.is_provisional:
        return
    unsent = [log.chains.branches[each.branch] for ops in to_hand_over(views, roster).values() for each in ops]
    kept_chains = {branch.chain for branch in unsent}
    if going := [branch for _, branch in _absent_branches(log) if branch.chain not in kept_chains]:
        _remove(views, going)
        writer.renew_identity()  # Should the grant turn out never to have ended, its chains must not start again.
    _remove_waiting(views)
    heads = {branch.head for branch in unsent}
    listed = {head for leaving in roster.leavings if leaving.device == seating.key for head in leaving.heads}
    if heads - listed:
        writer.state(statements.Leave(tuple(sorted(heads))))
    log.tables.set_meta(DEPARTURE_DUE, bool(heads))


def _absent_branches(log: Log) -> list[tuple[bytes, Branch]]:
    held = {*(log.seating.seats if log.seating else ()), ROSTER}
    placed = ((log.circle_at(branch.number), branch) for branch in log.chains.branches.values())
    return [(circle, branch) for circle, branch in placed if circle and circle not in held]


def _remove(views: Views, branches: list[Branch]) -> None:
    log, last = views.log, views.log.end - 1
    for position, pill in log.ops_in(OpSet(whole(each) for each in branches if each.chain.stream == PILL_STREAM)):
        for entry in header_entries(pill, position):
            log.tables.delete(*entry)
    freed = log.remove(branches)
    views.unfile(freed)
    if last in freed:
        log.blank(last)  # Or its position would be used again.
    for counter in (DEPARTURES, REINDEX_DUE, SCRUB_DUE):
        log.tables.count_up(counter)


def _remove_waiting(views: Views) -> None:
    waiting, seating = views.waiting, views.log.seating
    assert seating
    for gap in waiting.gaps():
        run = waiting.run(gap)
        if run and not seating.role_in(run.author.circle):
            waiting.remove(gap)
            views.log.tables.count_up(SCRUB_DUE)
