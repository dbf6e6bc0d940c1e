"""Looks inside a card: the ops in its log, and its keys. The model learns only the ids and headers of the ops."""

from typing import NamedTuple

from mnemule.crdt.circles import ROSTER, circle_of
from mnemule.crdt.ops import Kind
from mnemule.sim.fleet.card import Card
from mnemule.sim.managed.acts import MAIN, Marks
from mnemule.trace.log.op_log import BARE
from mnemule.trace.views.op_force import roster_in
from mnemule.transport.circle_envelope import Seal
from mnemule.transport.member_keys import DeviceKey

IN_ROSTER = "the roster"


class Header(NamedTuple):
    kind: str
    circle: str
    author: str
    node: str


class Holding(NamedTuple):
    ops: Marks
    bare: Marks  # Those of them that have no body.


def holding(card: Card, headers: dict[bytes, Header]) -> tuple[Holding, list[bytes]]:
    """Returns the card's ops and, in their order, those that no card had before. It adds these to `headers`."""
    with card.memory._node.store.read() as views:
        log = views.log
        ids = [log.stored_id(position) for position in range(log.end)]
        bare = frozenset(op.id for _, op in log.ops_in(log.marked(BARE)))
        new = [log.op(position) for position, op_id in enumerate(ids) if op_id and op_id not in headers]
        names = {ROSTER: IN_ROSTER, **roster_in(views)[0].circles} if new and log.seating else {}
        for op in new:
            author = log.author(op.chain.node)
            circle = names.get(circle_of(op.claims.fleet), MAIN)
            headers[op.id] = Header(
                Kind(op.claims.kind).name, circle, author.name if author else "", op.chain.node.hex()
            )
    return Holding(frozenset(filter(None, ids)), bare), [op.id for op in new]


def is_managed(card: Card) -> bool:
    with card.memory._node.store.read() as views:
        return views.log.seating is not None


def circle_names(card: Card) -> dict[bytes, str]:
    """Returns the name of each circle in the card's roster, by its id."""
    with card.memory._node.store.read() as views:
        return roster_in(views)[0].circles


def seal_of(card: Card) -> Seal:
    """Returns the keys of a member, as whoever has its card can read them."""
    membership = card.memory._node.store.membership()
    assert membership
    return Seal(DeviceKey(membership.secret), membership.root)
