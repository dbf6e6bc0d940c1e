"""What in a managed fleet needs a person. `status` shows these lines."""

from mnemule.crdt.roster import ROSTER_DAMAGED
from mnemule.node.core.node import Node
from mnemule.node.fleet import erasure_requests, held_changes
from mnemule.trace.log.op_log import OWED
from mnemule.trace.views.ruling import roster_in
from mnemule.trace.write.departures import to_hand_over


def warnings(node: Node) -> list[str]:
    with node.store.read() as views:
        seating = views.log.seating
        if seating is None:
            return []
        roster, is_whole = roster_in(views)
        requests = {erasure_id for erasure_id, _ in erasure_requests.pending(views, roster)}
        held = held_changes.count(views, roster)
        unsent = [roster.circles.get(circle, circle.hex()) for circle in to_hand_over(views, roster)]
        owed = len(views.log.marked(OWED))
    lines = [] if is_whole else [ROSTER_DAMAGED]
    if not seating.is_active:
        lines.append("the roster here has this device as no member of its fleet, so it can only read")
    if requests:
        lines.append(f"{len(requests):,} erasure requests await an admin's answer")
    if held:
        lines.append(f"{held:,} changes are held until an admin accepts them, since their devices had lost the right")
    if owed and requests:
        lines.append(
            f"{owed:,} changes lost their text to an erasure that is not in force; a sync brings back any copy"
        )
    for name in unsent:
        lines.append(f"this device has left {name!r}, and keeps its own changes there until an admin has them")
    return lines
