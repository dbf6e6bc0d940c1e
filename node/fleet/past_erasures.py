"""The erasures that a managed fleet has carried out, each of which has a certificate."""

from collections import defaultdict
from typing import TypedDict

from mnemule.crdt.ops import Op
from mnemule.node.base.times import stamp_iso
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.fleet.held_changes import DeviceNames
from mnemule.trace.views import erasures
from mnemule.trace.views.op_force import roster_in


class PastErasure(TypedDict):
    id: str
    device: str  # Where it was made, or asked for.
    at: str
    circles: list[str]


def past_erasures(node: Node) -> list[PastErasure]:
    """Returns the erasures, the newest first. Raises UsageError in an open fleet."""
    circles: defaultdict[bytes, list[str]] = defaultdict(list)
    first_pills: dict[bytes, Op] = {}
    with node.store.read() as views:
        roster, _ = roster_in(views)
        names = DeviceNames(views, roster)
        for (erasure_id, circle), pills in erasures.carried_out(views).items():
            circles[erasure_id].append(roster.circles[circle])
            first_pills.setdefault(erasure_id, pills[0])
        newest_first = sorted(first_pills.items(), key=lambda pair: pair[1].claims.stamp, reverse=True)
        return [
            PastErasure(
                id=id_text(erasure_id),
                device=names.of(pill.chain.node),
                at=stamp_iso(pill.claims.stamp),
                circles=sorted(circles[erasure_id]),
            )
            for erasure_id, pill in newest_first
        ]
