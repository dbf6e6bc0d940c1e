"""The end of the faults: the members sync by one route alone until nothing moves, and an admin clears its desk."""

from collections.abc import Callable
from typing import NamedTuple

from mnemule.sim.fleet import routes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.promises import IDLE_IS_STILL
from mnemule.sim.fleet.scenario import BrokenPromiseError, Route
from mnemule.sim.managed import administration, probes, syncs, writes
from mnemule.sim.managed.fleet import Fleet
from mnemule.sim.managed.probes import Holding

ROUNDS_MAX = 12

Party = tuple[Card, ...]  # One card at a stick or a hub, or the two at the ends of a link.


class Activity(NamedTuple):
    file_changes: int
    ops_on_links: int
    holdings: set[tuple[str, Holding]]  # With each card's name.


class NoHeirError(Exception):
    """The story has left no honest device that the root key could make an admin."""


def heal(fleet: Fleet, route: Route) -> int:
    """Returns the number of rounds until every meeting had been idle. Clocks stay wrong, and damaged files stay."""
    world = fleet.world
    world.tell(f"healing by {route}")
    for stick in world.sticks:
        stick.capacity_bytes = None
    idle: set[Party] = set()  # Those that moved nothing when they last met, and have had no news since.
    for rounds in range(1, ROUNDS_MAX + 1):
        if rounds > 1:  # A revoked device's honest user may not know, and so takes part in the first round.
            _retire_outsiders(fleet)
        if _staff(fleet):
            idle.clear()
        cards = list(filter(probes.is_managed, fleet.cards))
        parties = [(card,) for card in cards] if route in (Route.STICK, Route.HUB) else _links(fleet)
        if idle.issuperset(parties):
            return rounds - 1
        for done, party in enumerate(parties):
            world.progress("Healing", done, len(parties))
            if party not in idle:
                _meet(fleet, route, party, idle)
        fleet.sample()
    raise BrokenPromiseError(IDLE_IS_STILL, f"still busy after {ROUNDS_MAX} rounds by {route}")


def members(fleet: Fleet) -> list[Card]:
    """Returns the honest cards of the devices that are members, going by all that honest cards know. Admins lead."""
    roster = fleet.truth().roster
    cards = [card for card in fleet.cards if card.name in roster.members]
    return sorted(cards, key=lambda card: card.name not in roster.admins)


def clear_desk(fleet: Fleet) -> bool:
    """Has an admin answer every erasure request and accept every held change. Returns whether there was any."""
    admin = members(fleet)[0]
    held_before = fleet.held(admin)
    for request_id in writes.open_requests(admin):
        writes.decide_on(fleet, admin, request_id)
    for device in administration.devices_with_held_changes(admin):
        administration.accept_on(fleet, admin, device)
    return fleet.held(admin) != held_before


def _staff(fleet: Fleet) -> bool:
    """Sees that there is an admin, and that the nodes of the open days are admitted. Returns whether that took work."""
    roster, acts_before = fleet.truth().roster, len(fleet.model.roster_acts)
    if not any(card.name in roster.admins for card in fleet.cards):
        # The root key overrules a revocation by an admin, but not its own.
        if not (heir := fleet.any_card(lambda card: _can_take_over(fleet, card), fleet.cards)):
            raise NoHeirError
        administration.make_admin_on(fleet, heir, heir.name)
    for card in fleet.cards:
        if not probes.is_managed(card) and (admin := fleet.any_card(fleet.is_admin, members(fleet))):
            administration.admit_on(fleet, admin, card, administration.some_roles(fleet, admin))
    return len(fleet.model.roster_acts) > acts_before


def _can_take_over(fleet: Fleet, card: Card) -> bool:
    own = fleet.view(card).roster
    return card.name in (own.members | own.revoked) - own.admins - fleet.truth().roster.deposed


def _activity(fleet: Fleet) -> Activity:
    surroundings = fleet.world.surroundings
    # A file that a carrier keeps bringing back is removed each time, but it must cause no writing.
    changes = surroundings.file_changes if fleet.world.carriers_delete else surroundings.file_writes
    holdings = {(card.name, fleet.last_seen[card.label]) for card in fleet.cards}
    return Activity(changes, surroundings.ops_on_links, holdings)


def _retire_outsiders(fleet: Fleet) -> None:
    """Puts away the cards that are no members, with what only they know, and empties their shares of the hub."""
    while outsiders := [card for card in filter(probes.is_managed, fleet.cards) if card not in members(fleet)]:
        fleet.tell(f"{outsiders[0].label} is put away")
        fleet.cards.remove(outsiders[0])
        fleet.stolen.append(outsiders[0])
    hub = fleet.world.hub
    for share in hub.subfolders(hub.root):
        if fleet.world.carriers_delete and all(share.name != card.label for card in fleet.cards):
            hub.directory(share).files.clear()


def _meet(fleet: Fleet, route: Route, party: Party, idle: set[Party]) -> None:
    """Syncs a party, and then counts it as idle, or else counts as busy each one for which that may bring news."""
    before = _activity(fleet)
    fleet.world.surroundings.now_seconds += 60
    _MEETINGS[route](fleet, *party)
    after = _activity(fleet)
    if after == before:
        idle.add(party)
        return
    changed = {name for name, _ in after.holdings - before.holdings} | {card.name for card in party}
    for other in list(idle):
        shares_a_folder = len(other) == 1
        if shares_a_folder or any(card.name in changed for card in other):
            idle.remove(other)


def _links(fleet: Fleet) -> list[Party]:
    """Returns the links of a tree, from its leaves to its root and back."""
    links = _tree(fleet)
    return [*reversed(links), *links[1:]]


def _use_stick(fleet: Fleet, card: Card) -> None:
    syncs.sync(fleet, card, routes.on_stick(fleet.world.sticks[0]))


def _tree(fleet: Fleet) -> list[tuple[Card, Card]]:
    """Returns links to the first admin. A card's goes to the last one before it that holds all its circles."""
    roster, cards = fleet.truth().roster, members(fleet)
    links = []
    for place, card in enumerate(cards[1:], 1):
        needed = roster.circles if fleet.has_left_a_circle(card) else set(roster.roles(card.name))
        able = [other for other in cards[:place] if needed <= set(roster.roles(other.name))]
        links.append((card, able[-1]))
    return links


def _use_hub(fleet: Fleet, card: Card) -> None:
    routes.pull_from_hub(fleet.world, card, faulty=False)
    syncs.sync(fleet, card, routes.hub_share(card))
    routes.push_to_hub(fleet.world, card, faulty=False)


def _call(fleet: Fleet, first: Card, second: Card) -> None:
    if not _knows(fleet, first, second) and not _knows(fleet, second, first):
        _acquaint(fleet, first, second)
    syncs.converse(fleet, first, second, faulty=False)


def _knows(fleet: Fleet, card: Card, other: Card) -> bool:
    return other.name in fleet.view(card).roster.members


def _acquaint(fleet: Fleet, *cards: Card) -> None:
    """Does what the error advises if two members can't address each other: it gives each a new welcome.

    The admin may take one of them for revoked, on the word of another admin whose deposal only that device knows.
    """
    admin = members(fleet)[0]
    for device in sorted(fleet.truth().roster.deposed & fleet.view(admin).roster.admins):
        administration.revoke_on(fleet, admin, device)
    for card in cards:
        if fleet.is_admin(admin) and card.name not in (admin.name, *fleet.view(admin).roster.revoked):
            administration.admit_on(fleet, admin, card, {})


def _swap_mail(fleet: Fleet, first: Card, second: Card) -> None:
    """A card that doesn't know its peer learns of it from the mail, unless that is left out as delivered."""
    if first.name == second.name:  # Clones can't address one another.
        _call(fleet, first, second)
        return
    known = [_knows(fleet, first, second), _knows(fleet, second, first)]
    if not any(known) or (not all(known) and (fleet.world.rewound or fleet.stolen)):
        _acquaint(fleet, first, second)
    for sender, receiver in ((first, second), (second, first)):
        syncs.sync(fleet, sender, routes.addressed(sender, receiver))
        routes.post(fleet.world, sender, receiver, faulty=False)
    # At once, since a twin of the sender mirrors over the same inbox.
    syncs.sync(fleet, first, routes.addressed(first, second))


_MEETINGS: dict[Route, Callable[..., None]] = {
    Route.STICK: _use_stick,
    Route.HUB: _use_hub,
    Route.ADDRESSED: _swap_mail,
    Route.MESH: _call,
}
