"""Reading a managed fleet's roster, and an admin's changes to it: circles, roles, admins and revocations."""

from collections.abc import Callable, Collection
from typing import TypeVar

from mnemule.crdt import statements
from mnemule.crdt.circles import MAIN, Role, new_circle_id
from mnemule.crdt.errors import NotFoundError, RefusedError, UsageError, quoted
from mnemule.crdt.roster import Member, Permit, Roster
from mnemule.crdt.runs import NAME_MAX_BYTES
from mnemule.node.core import circles
from mnemule.node.core.node import Node
from mnemule.node.core.open_log import BRANCH
from mnemule.node.results.trust import Circle, MemberEntry
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import require_whole_roster, roster_in
from mnemule.trace.write.writer import Writer
from mnemule.transport.member_keys import DeviceKey, RootKey, fingerprint_of

T = TypeVar("T")

CIRCLES_MAX = 1000
_ROLES = {role.word: role for role in (Role.READER, Role.WRITER)}


def roster_of(node: Node) -> Roster:
    """Raises UsageError in an open fleet."""
    with node.store.read() as views:
        return roster_in(views)[0]


def fingerprint(node: Node) -> str:
    return fingerprint_of(roster_of(node).root)


def own_circles(node: Node) -> list[Circle]:
    seating = node.store.seating()
    seats = seating.seats.values() if seating else ()
    return [Circle(name=seat.name, role=Role(seat.role).word) for seat in sorted(seats)]


def listing(node: Node) -> list[MemberEntry]:
    roster = roster_of(node)
    admitted = sorted((member for member in roster.members.values() if member.is_admitted), key=lambda each: each.name)
    return [_entry(roster, member) for member in admitted]


def _entry(roster: Roster, member: Member) -> MemberEntry:
    permits = sorted((name, member.permit_for(circle)) for circle, name in roster.circles.items())
    roles = {name: permit.role.word for name, permit in permits if permit}
    return MemberEntry(name=member.name, admin=member.is_admin, circles=roles, revoked=member.is_revoked)


def change_roster(node: Node, deed: str | None, work: Callable[[Writer, Roster], T]) -> T:
    """Runs `work` in one transaction that sees every circle. With a `deed`, this device has to be an admin."""

    def write(writer: Writer) -> T:
        roster, _ = roster_in(writer.views)
        if writer.views.local.value(BRANCH):
            raise UsageError("a scratch branch can't change who is in the fleet, nor answer for it")
        require_whole_roster(writer.views)
        if deed:
            circles.require_admin(writer.views.log.seating, deed)
        return work(writer, roster)

    result = node.in_circle(None).write(write)
    node.store.flush()  # Whatever the durability: a power cut must not undo a revocation.
    node.log.settle()
    return result


def member_named(roster: Roster, name: object) -> Member:
    wanted = circles.normal_name(name)
    for member in roster.members.values():
        if member.is_admitted and circles.normal_name(member.name) == wanted:
            return member
    raise NotFoundError(f"no member of this fleet is called {quoted(name)}")


def circle_named(roster: Roster, name: object) -> bytes:
    wanted = circles.normal_name(name)
    for circle, known in roster.circles.items():
        if known == wanted:
            return circle
    raise NotFoundError(f"this fleet has no circle {quoted(name)}; create it first")


def role_named(role: object) -> Role:
    if not isinstance(role, str) or role not in _ROLES:
        hint = "; only `make_admin`, with the root key, makes an admin" if role == Role.ADMIN.word else ""
        raise UsageError(f"a role in a circle is 'reader' or 'writer', not {quoted(role)}{hint}")
    return _ROLES[role]


def create_circle(node: Node, name: object) -> None:
    def write(writer: Writer, roster: Roster) -> None:
        wanted = circles.normal_name(name)
        if not wanted or not wanted.isprintable() or len(wanted.encode()) > NAME_MAX_BYTES:
            limit = f"within the limit of {NAME_MAX_BYTES} bytes"
            raise UsageError(f"a circle's name must be printable, {limit}: {quoted(name)}")
        if twin := next((known for known in roster.circles.values() if known.casefold() == wanted.casefold()), None):
            raise UsageError(f"this fleet has a circle {twin!r} already")
        if len(roster.circles) >= CIRCLES_MAX:
            raise UsageError(f"this fleet is at the limit of {CIRCLES_MAX:,} circles")
        taken = [*map(roster.fleet_of, roster.circles), *writer.views.fleets_beside(roster.fleet_of(MAIN))]
        writer.state(statements.Create(new_circle_id(roster.root, wanted, taken), wanted))

    change_roster(node, "creating a circle", write)


def grant(node: Node, device: object, circle: object, role: object) -> None:
    def write(writer: Writer, roster: Roster) -> None:
        member = member_named(roster, device)
        set_role(writer, roster, member, circle_named(roster, circle), None if role is None else role_named(role))

    change_roster(node, "changing a device's role", write)


def set_role(writer: Writer, roster: Roster, member: Member, circle: bytes, role: Role | None) -> None:
    """Ends the member's other grants in a circle, and gives it a new one unless it has this role already."""
    if member.is_revoked:
        raise UsageError(f"{member.name!r} has been revoked for good; admit a new store under another name")
    if member.is_admin:
        raise UsageError(f"{member.name!r} is an admin, and so holds and writes every circle")
    live = [permit for permit in member.permits if permit.is_live and permit.circle == circle]
    for permit in live:
        if permit.role != role:
            writer.state(statements.End(permit.id, _heads_under(writer.views, roster, [permit])))
    if role is not None and all(permit.role != role for permit in live):
        writer.state(statements.Grant(member.card.key, circle, role))


def make_admin(node: Node, device: object, root_key: object) -> None:
    membership = node.store.membership()

    def write(writer: Writer, roster: Roster) -> None:
        root = _root_key(roster, root_key, "making an admin")
        assert membership
        own = DeviceKey(membership.secret)
        # It may have been admitted by an admin who had been deposed.
        itself = roster.members.get(own.public)
        member = itself if itself and itself.name == device else member_named(roster, device)
        is_own = member is itself
        # A stolen admin may have revoked this very device. The root overrules any admin, but never itself.
        if member.is_revoked and (not is_own or roster.is_deposed(member)):
            raise UsageError(f"{member.name!r} has been revoked for good; admit a new store under another name")
        card = own.card(member.card.name) if is_own else member.card
        if not card.is_genuine():
            raise RefusedError(f"the roster's keys for {member.name!r} are not signed by that device")
        if not member.is_admin:
            _decree(writer, root, statements.Appoint(card))

    change_roster(node, None, write)


def revoke(node: Node, device: object, root_key: object) -> None:
    def write(writer: Writer, roster: Roster) -> None:
        member, seating = member_named(roster, device), writer.views.log.seating
        needs_root = member.appointment is not None or root_key is not None
        root = _root_key(roster, root_key, "revoking an admin") if needs_root else None
        if seating and member.card.key == seating.key:
            raise UsageError("a device can't revoke itself, since it could then tell nobody; do it from another")
        if roster.is_deposed(member) or (member.is_revoked and not root):
            return
        heads = _heads_under(writer.views, roster, [permit for permit in member.permits if permit.is_live])
        if root:
            _decree(writer, root, statements.Depose(member.card.key, heads))
        else:
            writer.state(statements.Revoke(member.card.key, heads))

    change_roster(node, "revoking a device" if root_key is None else None, write)


def _decree(writer: Writer, root: RootKey, statement: statements.RootStatement) -> None:
    """Writes a decree on a chain of its own, so that it can travel in an open letter with no other statement."""
    writer.renew_identity()
    writer.state(statements.decree(root, statement))
    writer.renew_identity()


def _root_key(roster: Roster, given: object, deed: str) -> RootKey:
    if given is None:
        raise RefusedError(f"{deed} takes the fleet's root key")
    key = RootKey.parse(given)
    if key.public != roster.root:
        raise RefusedError(f"that is the root key of another fleet, whose fingerprint is {fingerprint_of(key.public)}")
    return key


def _heads_under(views: Views, roster: Roster, permits: Collection[Permit]) -> statements.Heads:
    """Returns the heads here of the chains that were written under these permits."""
    authors = ((head, views.log.author(head.node)) for head in views.log.chains.heads())
    return tuple(head for head, author in authors if author and roster.permit_of(author) in permits)
