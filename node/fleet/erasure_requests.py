"""Erasures that await an admin: writers' requests, and pills that their authors had no right to write."""

from mnemule.crdt import erasure
from mnemule.crdt.errors import NotFoundError, UsageError, quoted
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.roster import Roster
from mnemule.node.core import lookup
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.fleet import members
from mnemule.node.fleet.held_changes import DeviceNames
from mnemule.node.results.trust import ErasureRequest
from mnemule.trace.views import erasures
from mnemule.trace.views.erasures import Part
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import Ruling, roster_in
from mnemule.trace.write.writer import Writer

_DEEDS = {Kind.APPROVE: "approving an erasure", Kind.DECLINE: "declining an erasure"}


def listing(node: Node) -> list[ErasureRequest]:
    """Returns an entry for each request in each circle, the oldest first."""
    with node.store.read() as views:
        roster, _ = roster_in(views)
        names = DeviceNames(views, roster)
        parts = sorted(pending(views, roster).items(), key=lambda part: min(pill.claims.stamp for pill in part[1]))
        return [
            ErasureRequest(
                id=id_text(erasure_id),
                device=names.of(pills[0].chain.node),
                circle=roster.circles[circle],
                notes=_count_reached(views, pills),
            )
            for (erasure_id, circle), pills in parts
        ]


def pending(views: Views, roster: Roster) -> dict[Part, list[Op]]:
    """Returns the pills that no admin has answered, in the circles that are being read."""
    everywhere, in_view = views.in_circle(None), set(views.circles())
    parts = erasures.by_part(views.log, (plea.pill for plea in Ruling(everywhere, roster).pleas()))
    return {(erasure_id, circle): pills for (erasure_id, circle), pills in parts.items() if circle in in_view}


def answer(node: Node, request_id: object, kind: Kind) -> None:
    """Approves or declines a request, in the node's circle if it is narrowed to one."""
    only = node.store.circle

    def write(writer: Writer, roster: Roster) -> None:
        wanted = lookup.note_id(request_id)
        parts = pending(writer.views, roster).items()
        pills = [pill for (each, circle), part in parts if each == wanted and only in (None, circle) for pill in part]
        if not pills and any(each == wanted for each, _ in erasures.carried_out(writer.views)):
            raise UsageError(f"the erasure {quoted(request_id)} has been carried out already")
        if not pills:
            raise NotFoundError(f"no erasure request with the id {quoted(request_id)} awaits an answer")
        for fleet in sorted({pill.claims.fleet for pill in pills}):
            writer.answer(kind, fleet, sorted(pill.id for pill in pills if pill.claims.fleet == fleet))

    members.change_roster(node, _DEEDS[kind], write)


def _count_reached(views: Views, pills: list[Op]) -> int:
    aimed_at = erasure.by_aim(pills)
    positions = {position for pill in pills for position in views.in_range_of(pill.claims)}
    ops = filter(None, map(views.log.sound_op, positions))
    return len({op.note for op in ops if op.creates and op.body is not None and erasure.is_erased(op, aimed_at)})
