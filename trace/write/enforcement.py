"""Keeping a managed store's marks and views in step with what is in force. See docs/internals/managed.md.

Reads never consult the roster: they go by the mark VOID. Every op on a pill stream arrives with that mark, so nothing
is destroyed before `enforce` has judged it.
"""

import itertools

from mnemule.crdt import erasure, months
from mnemule.crdt.circles import MAIN, MAIN_NAME, NO_GRANT, ROSTER, Role
from mnemule.crdt.force import whole
from mnemule.crdt.ops import PILL_STREAM, Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.packing import body_field
from mnemule.crdt.roster import Roster
from mnemule.crdt.signatures import SigningKey
from mnemule.trace.db.tables import Table
from mnemule.trace.log.identity import read_identity
from mnemule.trace.log.membership import MEMBERSHIP, Membership, Seat, Seating, read_membership, write_seating
from mnemule.trace.log.op_log import NUMBER, OWED, VOID, Log
from mnemule.trace.views.entries import UNCONFIRMED, header_entries
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import Ruling, roster_in
from mnemule.trace.write.effects import HIDDEN, carry_out

# Set while the store may hold ops of a circle that this device is not in.
DEPARTURE_DUE = "departure due"
_TURN_BATCH_OPS = 256


def enrol(views: Views, membership: Membership) -> None:
    """Makes the store a managed one. `enforce` has to follow, once the roster is in."""
    log = views.log
    log.tables.set_meta(MEMBERSHIP, membership)
    log.tables.set_meta(DEPARTURE_DUE, True)
    _seat(log, seating_of(Roster(membership.root, ()), SigningKey(membership.secret).public, _own_name(log)))


def enforce(views: Views) -> bool:
    """Puts ops in force or out of it as the roster now says, and returns whether any on a pill stream changed."""
    log = views.log
    membership = read_membership(log.tables)
    assert membership
    with log.narrowed(None):
        roster, is_whole = roster_in(views)
        if not is_whole:
            return False
        seating = seating_of(roster, SigningKey(membership.secret).public, _own_name(log))
        absent = _absent(log, seating)
        if absent or (log.seating and log.seating.seats.keys() - seating.seats.keys()):
            log.tables.set_meta(DEPARTURE_DUE, True)
        _seat(log, seating)
        ruling = Ruling(views, roster)
        hidden = _hidden(views, [plea.pill for plea in ruling.pleas() if plea.hides])
        turned = _turn(views, ruling.void() | absent | hidden)
        _follow_up(views, ruling, turned)
    return bool(turned)


def seating_of(roster: Roster, key: bytes, fallback_name: str) -> Seating:
    """Returns what the roster says of the device with this key."""
    member = roster.members.get(key)
    if member is None or not member.is_active:
        # It can't write, and keeps what it has. A roster that is still on its way may yet admit it.
        kept = {MAIN: MAIN_NAME} if member is None else roster.circles
        circles = [circle for circle in kept if member is None or member.was_ever_in(circle)]
        seats = {circle: Seat(kept[circle], roster.fleet_of(circle), Role.READER, NO_GRANT) for circle in circles}
        return Seating(member.card.name if member else fallback_name, key, False, seats)
    permits = {circle: permit for circle in roster.circles if (permit := member.permit_for(circle))}
    seats = {
        circle: Seat(roster.circles[circle], roster.fleet_of(circle), permit.role, permit.id)
        for circle, permit in permits.items()
    }
    seating = Seating(member.card.name, key, True, seats)
    # An admin's permit covers `main` too, and of the others only a writer of `main` makes statements that need one.
    if MAIN in permits:
        return seating._replace(roster_role=permits[MAIN].role, roster_grant=permits[MAIN].id)
    return seating


def hidden_by_requests(log: Log) -> OpSet:
    """Returns the ops that requests for erasure hide."""
    *_, stretches = log.tables.meta(HIDDEN, [[]])
    return OpSet(Stretch(*stretch) for stretch in stretches)


def _own_name(log: Log) -> str:
    return read_identity(log.tables).name


def _seat(log: Log, seating: Seating) -> None:
    write_seating(log.tables, seating)
    log.seating = seating


def _absent(log: Log, seating: Seating) -> OpSet:
    """Returns the ops of the circles that this device is not in."""
    held = {*seating.seats, ROSTER, None}
    return OpSet(whole(branch) for branch in log.chains.branches.values() if log.circle_at(branch.number) not in held)


def _hidden(views: Views, requests: list[Op]) -> OpSet:
    """Returns the ops that these requests reach. While the requests stay the same, it reads only the new ops."""
    log = views.log
    ids = sorted(request.id for request in requests)
    known_ids, start, known = log.tables.meta(HIDDEN, ([], 0, []))
    if not requests and not known_ids:
        return OpSet()
    if known_ids != ids:
        start, known = 0, []
    aimed_at = erasure.by_aim(requests)
    positions = {position for request in requests for position in views.in_range_of(request.claims)}
    ops = ((position, log.sound_op(position)) for position in positions if position >= start)
    reached = [log.place_of(at) for at, op in ops if op and erasure.is_erased(op, aimed_at)]
    hidden = OpSet([*(Stretch(*stretch) for stretch in known), *reached]) & log.chains.everything()
    log.tables.set_meta(HIDDEN, [ids, log.end, list(hidden)])
    return hidden


def _turn(views: Views, void: OpSet) -> list[tuple[int, Op]]:
    """Makes these the void ops, and files anew each one that changes. Returns those of them on pill streams."""
    log = views.log
    before = log.marked(VOID)
    on_pill_streams = []
    turning = log.ops_in((void - before) | (before - void))
    while batch := list(itertools.islice(turning, _TURN_BATCH_OPS)):
        views.turn(batch)
        on_pill_streams += [(at, op._replace(void=not op.void)) for at, op in batch if op.chain.stream == PILL_STREAM]
    log.mark(VOID, void)
    return on_pill_streams


def _follow_up(views: Views, ruling: Ruling, turned: list[tuple[int, Op]]) -> None:
    """Carries out the pills and drops that have come into force, and asks again for what void pills took."""
    if not turned:
        return
    log = views.log
    if any(op.claims.kind == Kind.DROP for _, op in turned):
        _list_dropped_months(views)
    in_force = [(position, op) for position, op in turned if not op.void]
    carry_out(views, [op for _, op in in_force])
    # The erasures of the open days are not confirmed, unless an admin has approved them since.
    due = (at for at, op in in_force if op.is_pill and (body_field(op, erasure.ERASURE) or ruling.is_approved(op)))
    log.tables.include([(Table.KINDS, UNCONFIRMED, NUMBER.pack(position)) for position in due])
    undone = {at for _, op in turned if op.void and op.is_pill for at in views.in_range_of(op.claims)}
    doubtful = [*log.ops_in(log.marked(OWED)), *((at, log.sound_op(at)) for at in undone)]
    owed = (at for at, op in doubtful if op and op.body is None and not views.is_erased(op))
    log.mark(OWED, OpSet(map(log.place_of, owed)))


def _list_dropped_months(views: Views) -> None:
    """Lists the months of every drop in force, since a void drop of the same month has taken that entry with it."""
    log = views.log
    for position in views.all_of_kind(Kind.DROP):
        if (op := log.sound_op(position)) and months.dropped_by(op):
            log.tables.include(header_entries(op, position))
    log.forget_chains()
