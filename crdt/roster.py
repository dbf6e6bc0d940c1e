"""The roster: who is what in a managed fleet, as a function of the set of roster ops. See docs/internals/managed.md.

The root's decrees make and depose admins, and only they decide which of an admin's statements count. So no two
statements can undo each other, and the order in which they arrive doesn't matter.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt import statements as said
from mnemule.crdt.chains import Head
from mnemule.crdt.circles import GRANT_BYTES, MAIN, MAIN_NAME, RESERVED, ROSTER, Role, circle_of
from mnemule.crdt.ops import FLEET_BYTES, PILL_STREAM, Op, id_of
from mnemule.crdt.runs import Author

ADDRESS_BYTES = 8
REMOVALS_MAX = 0xFFFF  # An envelope has room for no higher count.
ROSTER_DAMAGED = "this device's copy of the roster is damaged; run `mnemule verify --repair`"
_SUFFIX_BYTES = 2


def address_of(device: bytes) -> bytes:
    """Returns what stands for the device with this key in an envelope."""
    return blake3(b"mnemule address" + device).digest(ADDRESS_BYTES)


class Entry(NamedTuple):
    op: Op
    author: Author


@dataclass
class Permit:
    """A grant, or an admin's appointment, as the whole roster leaves it."""

    id: bytes
    device: bytes
    circle: bytes  # An admin's is the roster, and holds for every circle.
    role: Role
    is_live: bool  # Otherwise it has ended, or the admin who gave it had been deposed.

    def covers(self, circle: bytes) -> bool:
        return self.role == Role.ADMIN or self.circle == circle


@dataclass
class Member:
    """A device that an admin has admitted, even if that admin had been deposed."""

    card: said.Card
    name: str  # Unique in the fleet, unlike the name on its card.
    is_admitted: bool = False
    is_revoked: bool = False
    appointment: said.Decree | None = None
    signs_as: set[str] = field(default_factory=set)
    open_nodes: set[bytes] = field(default_factory=set)
    permits: list[Permit] = field(default_factory=list)

    @property
    def is_active(self) -> bool:
        return self.is_admitted and not self.is_revoked

    @property
    def is_admin(self) -> bool:
        return self.appointment is not None and not self.is_revoked

    @cached_property
    def address(self) -> bytes:
        return address_of(self.card.key)

    def permit_for(self, circle: bytes) -> Permit | None:
        """Returns its strongest live permit there. Two admins may each have given it one."""
        live = (permit for permit in self.permits if permit.is_live and permit.covers(circle))
        return max(live, key=lambda permit: (permit.role, permit.id), default=None)

    def is_in(self, circle: bytes) -> bool:
        return self.is_active and (circle == ROSTER or self.permit_for(circle) is not None)

    def was_ever_in(self, circle: bytes) -> bool:
        return any(permit.covers(circle) for permit in self.permits)


class Leaving(NamedTuple):
    id: bytes
    device: bytes
    heads: said.Heads


class Removals(NamedTuple):
    """How many statements in a roster take a right away. More ops never make either number smaller.

    The root's are counted apart, since a stolen admin can write any number of the others.
    """

    by_root: int = 0
    by_admins: int = 0  # Whether they count or not.

    def exceeds(self, other: "Removals") -> bool:
        """Whether the roster with these has a statement that the other one lacks."""
        return self.by_root > other.by_root or self.by_admins > other.by_admins


class Roster:
    """Read its attributes and change none: one roster serves every reader of the same ops."""

    def __init__(self, root: bytes, entries: Iterable[Entry]) -> None:
        self.root = root
        self.main_fleet: bytes | None = None  # The fleet id of new ops in `main`.
        self.open_keys: tuple[bytes, ...] = ()
        self.members: dict[bytes, Member] = {}  # By key.
        self.permits: dict[bytes, Permit] = {}
        self.circles: dict[bytes, str] = {MAIN: MAIN_NAME}
        self.requests: set[bytes] = set()
        self.decrees: set[said.Decree] = set()  # Those that the root has signed.
        # The ops up to these stay in force although their authors have no live permit.
        self.cutoffs: set[Head] = set()
        # So do the open days' ops up to these. Devices named them, so one counts only once it is here.
        self.open_heads: set[Head] = set()
        # An admin has held the ops up to these.
        self.with_admins: set[Head] = set()
        self.leavings: list[Leaving] = []
        self.received: set[bytes] = set()  # The ids of the leavings that an admin has answered.
        # Whether a deposed admin's last statement that counts has yet to arrive.
        self.is_provisional = False
        self._deposals: defaultdict[bytes, list[Head]] = defaultdict(list)
        self._admins_removals = 0
        self._roots_removals = 0
        self._audiences: dict[bytes, list[Member]] = {}
        ordered = sorted(entries, key=lambda entry: entry.op.id)
        self.size = len(ordered)
        self._ops = {entry.op.id: entry.op for entry in ordered}
        self._read(ordered)
        self.removals = Removals(min(self._roots_removals, REMOVALS_MAX), min(self._admins_removals, REMOVALS_MAX))

    def audience(self, circle: bytes) -> list[Member]:
        """Returns the devices that may hold a circle now."""
        if circle not in self._audiences:
            self._audiences[circle] = [member for member in self.members.values() if member.is_in(circle)]
        return self._audiences[circle]

    @cached_property
    def by_address(self) -> dict[bytes, Member]:
        return {member.address: member for member in self.members.values()}

    def is_deposed(self, member: Member) -> bool:
        """Whether the root itself has revoked it, which nothing undoes."""
        return member.card.key in self._deposals

    def fleet_of(self, circle: bytes) -> bytes:
        """Returns the fleet id under which new ops are written in a circle."""
        return (self.main_fleet or bytes(FLEET_BYTES)) if circle == MAIN else circle

    def permit_of(self, author: Author) -> Permit | None:
        """Returns the permit, live or not, that an author's badge names, unless the badge lies about it."""
        badge = author.badge
        permit = badge and self.permits.get(badge.grant)
        if not badge or not permit or (permit.device, permit.role) != (author.public_key, badge.role):
            return None
        is_in_scope = permit.covers(badge.circle) or badge.circle == ROSTER
        return permit if is_in_scope and author.name in self.members[permit.device].signs_as else None

    def _read(self, entries: list[Entry]) -> None:
        spoken = [(entry, statement) for entry in entries if (statement := said.read_statement(entry.op))]
        self._read_decrees(sorted({statement for _, statement in spoken if isinstance(statement, said.Decree)}))
        standing = self._ancestors(head for heads in self._deposals.values() for head in heads)
        by_admins = []
        for entry, statement in spoken:
            if permit := self.permit_of(entry.author):
                by_admins.append((entry.op, statement, permit.is_live or entry.op.id in standing))
        # Each step needs the one before. Within a step, what counts goes first, and so decides a device's card.
        by_admins.sort(key=lambda spoke: not spoke[2])
        for step in (self._enrol, self._grant, self._take_away):
            for op, statement, counts in by_admins:
                step(op, statement, counts)
        for member in self.members.values():
            for permit in member.permits:
                permit.is_live = permit.is_live and member.is_active
        self._read_members_statements(spoken)
        self._make_names_unique()

    def _read_decrees(self, decrees: list[said.Decree]) -> None:
        for signed in decrees:
            statement = said.decreed(self.root, signed)
            if statement:
                self.decrees.add(signed)
            match statement:
                case said.Found(fleet, heads, open_keys):
                    self.main_fleet, self.open_keys = fleet, open_keys
                    self._cut_off(heads)
                case said.Appoint(card):
                    member = self._member(card)
                    member.is_admitted = True
                    member.appointment = signed
                    permit_id = blake3(signed.packed).digest(GRANT_BYTES)
                    self._add_permit(Permit(permit_id, card.key, ROSTER, Role.ADMIN, is_live=True))
                case said.Depose(device, heads):
                    self._deposals[device] += heads
                    self._cut_off(heads)
                    self._roots_removals += 1
        for device in self._deposals.keys() & self.members.keys():
            self.members[device].is_revoked = True
            for permit in self.members[device].permits:
                permit.is_live = False

    def _ancestors(self, heads: Iterable[Head]) -> set[bytes]:
        """Returns the ids of the roster ops up to these heads. Until a head is here, those up to its number count."""
        by_chain = defaultdict(list)
        for op in self._ops.values():
            by_chain[op.chain].append(op)
        found: set[bytes] = set()
        for head in heads:
            if head.id not in self._ops and head.chain in by_chain:
                self.is_provisional = True
                found.update(op.id for op in by_chain[head.chain] if op.seq <= head.seq)
            op_id = head.id
            while op_id in self._ops:
                found.add(op_id)
                op_id = id_of(self._ops[op_id].previous)
        return found

    def _enrol(self, _: Op, statement: said.Statement, counts: bool) -> None:
        match statement:
            case said.Create(circle, name) if counts and circle_of(circle) not in RESERVED:
                self.circles.setdefault(circle, name)
            case said.Admit(card, request, heads, open_nodes):
                member = self._member(card)
                if counts:
                    member.is_admitted = True
                    member.is_revoked = card.key in self._deposals
                    member.open_nodes.update(open_nodes)
                    self.requests.add(request)
                    self._adopt(member, heads)

    def _grant(self, op: Op, statement: said.Statement, counts: bool) -> None:
        if isinstance(statement, said.Grant) and statement.device in self.members and statement.circle != ROSTER:
            device, circle, role = statement
            is_live = counts and circle in self.circles
            self._add_permit(Permit(op.id[:GRANT_BYTES], device, circle, Role(role), is_live))

    def _take_away(self, _: Op, statement: said.Statement, counts: bool) -> None:
        self._admins_removals += isinstance(statement, said.End | said.Revoke)
        if not counts:
            return
        match statement:
            case said.End(grant, heads) if grant in self.permits and self.permits[grant].role != Role.ADMIN:
                self.permits[grant].is_live = False
                self._cut_off(heads)
            # Only the root revokes an admin, or one stolen admin could shut out the others.
            case said.Revoke(device, heads) if device in self.members and self.members[device].appointment is None:
                self.members[device].is_revoked = True
                self._cut_off(heads)
            case said.Accept(heads):
                self._cut_off(tuple(head for head in heads if head.stream != PILL_STREAM))
            case said.Receive(leave):
                self.received.add(leave)

    def _read_members_statements(self, spoken: list[tuple[Entry, said.Statement]]) -> None:
        ended = self._ancestors_of_cutoffs() if any(isinstance(each, said.Adopt) for _, each in spoken) else set()
        for (op, author), statement in spoken:
            member = self.members.get(author.public_key)
            if member and isinstance(statement, said.Leave):
                self.leavings.append(Leaving(op.id, author.public_key, statement.heads))
                self.with_admins.update(statement.heads if op.id in self.received else ())
            elif member and isinstance(statement, said.Adopt) and (permit := self.permit_of(author)):
                writes_main = permit.role >= Role.WRITER and permit.covers(MAIN)
                if writes_main and (permit.is_live or op.id in ended):
                    self._adopt(member, statement.heads)

    def _ancestors_of_cutoffs(self) -> set[bytes]:
        return self._ancestors(head for head in self.cutoffs if head.id in self._ops)

    def _cut_off(self, heads: said.Heads) -> None:
        self.cutoffs.update(heads)
        self.with_admins.update(heads)

    def _adopt(self, member: Member, heads: said.Heads) -> None:
        self.open_heads.update(head for head in heads if head.node in member.open_nodes)

    def _member(self, card: said.Card) -> Member:
        member = self.members.setdefault(card.key, Member(card, card.name))
        if card != member.card and not member.card.is_genuine():
            member.card, member.name = card, card.name
        member.signs_as.add(card.name)
        return member

    def _add_permit(self, permit: Permit) -> None:
        if permit.id not in self.permits:
            self.permits[permit.id] = permit
            self.members[permit.device].permits.append(permit)

    def _make_names_unique(self) -> None:
        """Two admins may give one name to two devices, or to two circles. All but one then get an ending."""
        taken: set[str] = set()
        for member in sorted(self.members.values(), key=lambda member: (not member.is_admitted, member.card.key)):
            member.name = _unique(member.name, member.address, taken)
        taken = set()
        for circle in sorted(self.circles, key=lambda circle: (circle != MAIN, circle)):
            self.circles[circle] = _unique(self.circles[circle], circle, taken)


def _unique(name: str, identifier: bytes, taken: set[str]) -> str:
    while name in taken:
        name = f"{name}~{identifier[:_SUFFIX_BYTES].hex()}"
    taken.add(name)
    return name
