"""What admins do to the roster. Each goes by what its own card knows, so two of them can act at once."""

from mnemule.sim.fleet.card import Card
from mnemule.sim.managed import probes
from mnemule.sim.managed.acts import (
    MAIN,
    Acceptance,
    Admission,
    Appointment,
    CircleCreation,
    Deposal,
    Founding,
    Grant,
    Revocation,
    Role,
)
from mnemule.sim.managed.fleet import Fleet

CIRCLES = ("north", "south", "east")
ROLES: tuple[Role, ...] = ("writer", "writer", "reader")
NEWCOMERS_MAX = 2
MEMBERS_MIN = 3


def found(fleet: Fleet, card: Card) -> None:
    fleet.tell(f"{card.label} makes the fleet managed")
    saw = fleet.held(card)
    fleet.root_key = card.memory.manage()
    fleet.fingerprint = card.memory.fingerprint()
    fleet.model.roster_acts.append(Founding(_stated(fleet, card), card.name, saw, card.name))
    _has_joined(fleet, card)


def create_circle(fleet: Fleet) -> None:
    if admin := fleet.any_card(fleet.is_admin):
        missing = [circle for circle in CIRCLES if circle not in fleet.view(admin).roster.circles]
        for circle in missing[:1]:
            create_circle_on(fleet, admin, circle)


def create_circle_on(fleet: Fleet, admin: Card, circle: str) -> None:
    fleet.tell(f"{admin.label} creates {circle}")
    saw = fleet.held(admin)
    admin.memory.create_circle(circle)
    fleet.model.roster_acts.append(CircleCreation(_stated(fleet, admin), admin.name, saw, circle))


def admit(fleet: Fleet) -> None:
    """Admits a node of the open days, or else a new device."""
    if not (admin := fleet.any_card(fleet.is_admin, fleet.cards)):
        return
    card = fleet.any_card(lambda card: not probes.is_managed(card), fleet.cards)
    if card is None and fleet.newcomers < NEWCOMERS_MAX:
        fleet.newcomers += 1
        card = fleet.new_card(f"new{fleet.newcomers}")
    if card:
        admit_on(fleet, admin, card, some_roles(fleet, admin))


def some_roles(fleet: Fleet, admin: Card) -> dict[str, Role]:
    circles = sorted(fleet.view(admin).roster.circles)
    chosen = fleet.chance.sample(circles, min(len(circles), fleet.chance.choice((1, 1, 2))))
    return {circle: fleet.chance.choice(ROLES) for circle in chosen}


def admit_on(fleet: Fleet, admin: Card, card: Card, roles: dict[str, Role]) -> None:
    fleet.tell(f"{admin.label} admits {card.label} with {roles}")
    request = card.memory.request_to_join()
    fleet.look(card)
    saw = fleet.held(admin)
    welcome = admin.memory.admit(request, circles=roles)
    mark = _stated(fleet, admin)
    fleet.model.roster_acts.append(Admission(mark, admin.name, saw, card.name, brought=fleet.held(card)))
    for circle, role in roles.items():
        _record_grant(fleet, Grant(mark, admin.name, saw, card.name, circle, role))
    card.memory.accept_welcome(welcome, fingerprint=fleet.fingerprint)
    fleet.look(card)
    _has_joined(fleet, card)


def grant(fleet: Fleet) -> None:
    if admin := fleet.any_card(fleet.is_admin):
        roster = fleet.view(admin).roster
        if devices := sorted(roster.members - roster.admins):
            device = fleet.chance.choice(devices)
            circles = sorted(roster.roles(device)) if fleet.chance.random() < 0.6 else []
            grant_on(fleet, admin, device, fleet.chance.choice(circles or sorted(roster.circles)))


def grant_on(fleet: Fleet, admin: Card, device: str, circle: str) -> None:
    """Gives the device another role in the circle than it has, or none."""
    present = fleet.view(admin).roster.roles(device).get(circle)
    role = fleet.chance.choice([role for role in (*ROLES, None) if role != present])
    fleet.tell(f"{admin.label} makes {device} {role or 'nothing'} in {circle}")
    saw = fleet.held(admin)
    admin.memory.grant(device, circle, role)
    _record_grant(fleet, Grant(_stated(fleet, admin), admin.name, saw, device, circle, role))


def act_at_once(fleet: Fleet) -> None:
    """Two admins each change one device, with no sync between."""
    admins = [card for card in fleet.cards if fleet.is_admin(card)]
    if len(admins) < 2:
        return
    pair = fleet.chance.sample(admins, 2)
    first, second = (fleet.view(admin).roster for admin in pair)
    if devices := sorted((first.members - first.admins) & (second.members - second.admins)):
        device = fleet.chance.choice(devices)
        circle = fleet.chance.choice([*sorted(first.roles(device).keys() & second.circles), MAIN])
        for admin in pair:
            if fleet.chance.random() < 0.25:
                revoke_on(fleet, admin, device)
            else:
                grant_on(fleet, admin, device, circle)


def make_admin(fleet: Fleet) -> None:
    if admin := fleet.any_card(fleet.is_admin, fleet.cards):
        roster = fleet.view(admin).roster
        stolen = {card.name for card in fleet.stolen}
        if devices := sorted(roster.members - roster.admins - stolen):
            make_admin_on(fleet, admin, fleet.chance.choice(devices))


def make_admin_on(fleet: Fleet, card: Card, device: str) -> None:
    fleet.tell(f"{card.label} makes {device} an admin, with the root key")
    saw = fleet.held(card)
    card.memory.make_admin(device, root_key=fleet.root_key)
    fleet.model.roster_acts.append(Appointment(_stated(fleet, card), card.name, saw, device))


def revoke(fleet: Fleet) -> None:
    """Revokes a device that is still at work. A thief can do that too, but has no root key."""
    if admin := fleet.any_card(fleet.is_admin):
        roster = fleet.view(admin).roster
        spared = roster.admins if admin in fleet.stolen else {admin.name}
        if len(roster.members) > MEMBERS_MIN and (devices := sorted(roster.members - spared)):
            revoke_on(fleet, admin, fleet.chance.choice(devices))


def revoke_on(fleet: Fleet, admin: Card, device: str) -> None:
    is_deposal = device in fleet.view(admin).roster.admins
    fleet.tell(f"{admin.label} revokes {device}{', with the root key' if is_deposal else ''}")
    saw = fleet.held(admin)
    admin.memory.revoke(device, root_key=fleet.root_key if is_deposal else None)
    kind = Deposal if is_deposal else Revocation
    fleet.model.roster_acts.append(kind(_stated(fleet, admin), admin.name, saw, device))


def accept(fleet: Fleet) -> None:
    if (admin := fleet.any_card(fleet.is_admin)) and (devices := devices_with_held_changes(admin)):
        accept_on(fleet, admin, fleet.chance.choice(devices))


def devices_with_held_changes(admin: Card) -> list[str]:
    return sorted({change["device"] for change in admin.memory.held_changes()})


def accept_on(fleet: Fleet, admin: Card, device: str) -> None:
    fleet.tell(f"{admin.label} accepts the changes of {device}")
    saw, others = fleet.held(admin), set(devices_with_held_changes(admin)) - {device}
    # A node of the open days may go by its id, and then doesn't go by its name.
    headers = ((op_id, fleet.headers[op_id]) for op_id in saw)
    covers = frozenset(op_id for op_id, op in headers if device in (op.author, op.node) and op.node not in others)
    admin.memory.accept_changes(device)
    fleet.model.roster_acts.append(Acceptance(_stated(fleet, admin), admin.name, saw, covers))


def _has_joined(fleet: Fleet, card: Card) -> None:
    fleet.seals[card.name] = probes.seal_of(card)
    # Restored to the open days, it would be another device under a name that is taken.
    fleet.world.images.pop(card.label, None)


def _stated(fleet: Fleet, card: Card) -> bytes:
    """Returns the mark of the call that the card has just made. Its statements are signed, and travel, as one."""
    return fleet.mark(fleet.look(card), "ROSTER")


def _record_grant(fleet: Fleet, grant: Grant) -> None:
    fleet.model.roster_acts.append(grant)
    if grant.role:
        fleet.model.ever_in[grant.device].add(grant.circle)
