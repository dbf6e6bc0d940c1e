"""What in a managed fleet needs a person. `status` shows these lines."""

from collections.abc import Iterator
from contextlib import closing, suppress

from mnemule.crdt.errors import StorageError
from mnemule.crdt.roster import ROSTER_DAMAGED
from mnemule.node.base.wording import counted
from mnemule.node.core.node import Node
from mnemule.node.fleet import erasure_requests, held_changes
from mnemule.trace.log.op_log import OWED
from mnemule.trace.views.op_force import roster_in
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
        lines.append(f"an admin has yet to answer {counted(len(requests), 'erasure request')}")
    if held:
        lines.append(f"held until an admin accepts: {counted(held, 'change')} made by devices that had lost the right")
    if owed and requests:
        changes = counted(owed, "change")
        lines.append(f"an erasure that is not in force took the text of {changes}; a sync brings back any copy")
    for name in unsent:
        lines.append(f"this device has left {name!r}, and keeps its own changes there until an admin has them")
    for branch, name in _left_on_branches(node):
        if name not in unsent:
            lines.append(f"this device has left {name!r}; its changes stay until you drop the branch {branch!r}")
    return lines


def _left_on_branches(node: Node) -> Iterator[tuple[str, str]]:
    """Yields each scratch branch with each circle that it can never hand over, since it doesn't sync."""
    for name in node.home.branch_names():
        with (
            suppress(StorageError),
            closing(node.log.open_branch(node.home.branches / name)) as branch,
            branch.store.read() as views,
        ):
            roster, _ = roster_in(views)
            yield from ((name, roster.circles.get(circle, circle.hex())) for circle in to_hand_over(views, roster))
