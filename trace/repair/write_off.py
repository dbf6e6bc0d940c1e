"""Gives up on damaged ops that no spool has, so that the rest of their chains can travel."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import nullcontext

from mnemule.crdt.chains import Branch, Head
from mnemule.crdt.circles import ROSTER
from mnemule.crdt.losses import LOSS_MAX_OPS, Loss
from mnemule.crdt.ops import NO_PREVIOUS, Chain, Op, id_of
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import RUN_MAX_OPS, RUN_TARGET_BYTES, Run, Signer
from mnemule.trace.log.identity import own_identities
from mnemule.trace.log.membership import read_membership
from mnemule.trace.log.op_log import BARE, Log
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.runs import signed_runs
from mnemule.trace.write.writer import Writer


def write_off(writer: Writer, fleet: bytes, chains: Collection[Chain]) -> None:
    """Cuts damaged ops off the ends of these chains, and declares those in the middle lost."""
    views = writer.views
    signers = _own_signers(views)
    losses = []
    for branch in [branch for chain in sorted(chains) for branch in views.log.chains.of(chain)]:
        if branch.chain.node in signers:
            _sign_again(views.log, branch, signers[branch.chain.node])
        losses += _undeclared_losses(views, branch)
        _cut_damaged_end(views.log, branch)
    for loss in losses:
        if declaring := _fleet_for(views.log, loss.chain) if views.log.seating else fleet:
            writer.declare_loss(declaring, loss)


def _own_signers(views: Views) -> dict[bytes, Signer]:
    log = views.log
    signers = {identity.node: identity.signer() for identity in own_identities(log.tables)}
    if membership := read_membership(log.tables):
        authors = filter(None, map(log.author, views.local.own_names()))
        signers |= {each.node: Signer(membership.secret, each.name, each.badge) for each in authors if each.badge}
    return signers


def _fleet_for(log: Log, chain: Chain) -> bytes | None:
    """Returns the fleet id under which a member declares a loss on this chain, or None if its role is short."""
    author, seating = log.author(chain.node), log.seating
    if author is None or seating is None:
        return None
    if author.circle == ROSTER:
        return ROSTER if seating.is_admin else None
    return seating.seats[author.circle].fleet if author.circle in seating.writable() else None


def erase_again(writer: Writer) -> int:
    """Writes a pill for each bare op whose own was lost, since no peer takes it without one. Returns how many."""
    log = writer.views.log
    by_fleet: defaultdict[bytes, list[bytes]] = defaultdict(list)
    for branch, first, last in log.marked(BARE):
        for seq in range(first, last + 1):
            op = log.sound_op(log.position(branch, seq))
            if op and op.body is None and not writer.views.has_pill(op) and log.may_write(op.claims.fleet):
                by_fleet[op.claims.fleet].append(op.id)
    for fleet, op_ids in sorted(by_fleet.items()):
        writer.erase_notes(fleet, op_ids)
    return sum(map(len, by_fleet.values()))


def _sign_again(log: Log, branch: Branch, signer: Signer) -> None:
    """Signs the op before each gap, and wherever else a signature is missing or damaged."""
    signatures = dict(log.signatures(branch.number, branch.first))
    unsigned: list[Op] = []
    unsigned_bytes = 0
    for seq in range(branch.first, branch.last + 1):
        op = log.sound_op(log.position(branch.number, seq))
        if op:
            unsigned.append(op)
            unsigned_bytes += op.size
        is_full = len(unsigned) == RUN_MAX_OPS or unsigned_bytes >= RUN_TARGET_BYTES
        if unsigned and (op is None or is_full or seq in signatures or seq == branch.last):
            log.vouch(Run(signer.author, unsigned, signer.sign(unsigned[-1])), branch.number)
            unsigned, unsigned_bytes = [], 0


def _undeclared_losses(views: Views, branch: Branch) -> list[Loss]:
    """Returns each stretch that can't be sent and has ops after it that can."""
    log = views.log
    whole = Stretch(branch.number, branch.first, branch.last)
    runs = signed_runs(lambda: nullcontext(views), whole, on_damage=lambda: None)
    sendable = OpSet(Stretch(branch.number, run.ops[0].seq, run.ops[-1].seq) for run in runs)
    losses = []
    for _, first, last in OpSet([whole]) - sendable:
        holder = branch.number if first > branch.first else branch.parent
        after_id = log.id_at(holder, first - 1) if first > 1 else id_of(NO_PREVIOUS)
        last_id = log.id_at(branch.number, last)
        if last < branch.last and after_id and last_id and last - first < LOSS_MAX_OPS:
            losses.append(Loss(Head(*branch.chain, first - 1, after_id), Head(*branch.chain, last, last_id)))
    return [loss for loss in losses if loss not in views.losses()]


def _cut_damaged_end(log: Log, branch: Branch) -> None:
    """Cuts damaged ops off a branch's end. A head that can't be sent would keep the fleet from ever agreeing."""
    last, tip = branch.last, None
    while last >= branch.first and (tip := log.sound_op(log.position(branch.number, last))) is None:
        last -= 1
    forks_from_end = any(other.parent == branch.number and other.first > last for other in log.chains.of(branch.chain))
    if last < branch.last and not forks_from_end:
        log.cut_back(branch, tip)
