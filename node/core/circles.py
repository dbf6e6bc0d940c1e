"""Narrowing a node of a managed fleet to the circle that a call is about. An open fleet's is left as it is."""

import unicodedata
from collections.abc import Iterator

from mnemule.crdt.circles import ROSTER, Role
from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.core import lookup
from mnemule.node.core.node import Node
from mnemule.trace.log import membership
from mnemule.trace.log.membership import NOT_MANAGED, Seating


def normal_name(name: object) -> str:
    """Returns a circle's or a member's name as it is compared."""
    if not isinstance(name, str):
        raise UsageError(f"a name is text, not {quoted(name)}")
    return unicodedata.normalize("NFC", name.strip())


def named(node: Node, name: object) -> Node:
    """Returns the node narrowed to the circle of this name, or widened to all of them for None."""
    if name is None:
        return node.in_circle(None)
    wanted, seating = normal_name(name), node.store.seating()
    if seating is None:
        raise UsageError(f"there is no circle {quoted(name)}: {NOT_MANAGED}")
    for circle, seat in seating.seats.items():
        if seat.name == wanted:
            return node.in_circle(circle)
    raise UsageError(f"this device holds no circle {quoted(name)}; it holds {seating.names(seating.seats) or 'none'}")


def name_of(node: Node) -> str | None:
    """Returns the name of the circle that the node is narrowed to, if it is."""
    circle = node.store.circle
    seating = node.store.seating() if circle else None
    return seating.name_of(circle) if seating and circle else None


def for_new_notes(node: Node) -> Node:
    """Returns the node narrowed to the circle that a new note goes to, so that it draws on no other."""
    seating = node.store.seating()
    return node if seating is None else node.in_circle(seating.circle_for_new_notes(node.store.circle))


def for_note(node: Node, memory_id: object) -> Node:
    """Returns the node narrowed to a note's circle, for a change to it. An unknown id narrows nothing."""
    with node.store.read() as views:
        circle = lookup.circle_with(views, memory_id) if views.log.seating else None
        if circle and views.log.seating:
            views.log.seating.writable_within(circle, "writing")
    return node if circle is None else node.in_circle(circle)


def each_writable(node: Node, deed: str = "writing") -> Iterator[Node]:
    """Yields the node narrowed to each circle in view that it may write. Raises RefusedError if there is none."""
    seating = node.store.seating()
    if seating is None:
        yield node
        return
    for circle in seating.writable_within(node.store.circle, deed):
        yield node.in_circle(circle)


def require_admin(seating: Seating | None, deed: str) -> None:
    """Raises RefusedError in a managed fleet, unless this device is an admin."""
    if seating:
        membership.require_role(seating, ROSTER, Role.ADMIN, deed)
