"""The end of the faults: every node gets the key, and they sync by one route alone until nothing moves."""

from collections.abc import Callable
from functools import partial

from mnemule.sim.fleet import checks, routes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.promises import IDLE_IS_STILL
from mnemule.sim.fleet.scenario import BrokenPromiseError, Route
from mnemule.sim.fleet.world import World

ROUNDS_MAX = 12

Meeting = Callable[[], object]


def heal(world: World, route: Route) -> int:
    """Returns the number of rounds, the last of which was idle. Clocks stay wrong, and damaged files stay."""
    world.tell(f"the faults end; healing by {route}")
    for card in world.cards:
        world.hand_keys_to(card)
    for stick in world.sticks:
        stick.capacity_bytes = None
    links = _spanning_tree(world)
    meetings = _round(world, route, links)
    for rounds in range(1, ROUNDS_MAX + 1):
        _retire_shares(world)
        before = _activity(world)
        for done, meeting in enumerate(meetings):
            world.progress("Healing", done, len(meetings))
            world.surroundings.now_seconds += 60
            meeting()
            world.sample()
        if _activity(world) == before:
            _check_carriers(world, route, links)
            return rounds
    raise BrokenPromiseError(IDLE_IS_STILL, f"still busy after {ROUNDS_MAX} rounds by {route}")


def _activity(world: World) -> tuple[int, ...]:
    surroundings = world.surroundings
    damaged = sum(card.is_damaged() for card in world.cards)
    # A file that a carrier keeps bringing back is removed each time, but it must cause no writing.
    changes = surroundings.file_changes if world.carriers_delete else surroundings.file_writes
    return changes, surroundings.ops_on_links, damaged, *(len(card.log) for card in world.cards)


def _spanning_tree(world: World) -> list[tuple[Card, Card]]:
    """As few links as connect the fleet, so that ops have to be relayed. Clones can't address one another."""
    root = world.cards[0]
    cards = [root, *sorted(world.cards[1:], key=lambda card: card.name == root.name)]
    return [
        (card, world.chance.choice([other for other in cards[:place] if other.name != card.name]))
        for place, card in enumerate(cards[1:], 1)
    ]


def _round(world: World, route: Route, links: list[tuple[Card, Card]]) -> list[Meeting]:
    if route == Route.STICK:
        return [partial(routes.sync, world, card, routes.on_stick(world.sticks[0])) for card in world.cards]
    if route == Route.HUB:
        return [partial(_use_hub, world, card) for card in world.cards]
    meet = _swap_mail if route == Route.ADDRESSED else partial(routes.call, faulty=False)
    # From the leaves to the root and back.
    return [partial(meet, world, *link) for link in (*reversed(links), *links[1:])]


def _use_hub(world: World, card: Card) -> None:
    routes.pull_from_hub(world, card, faulty=False)
    routes.sync(world, card, routes.hub_share(card))
    routes.push_to_hub(world, card, faulty=False)


def _swap_mail(world: World, first: Card, second: Card) -> None:
    for sender, receiver in ((first, second), (second, first)):
        routes.sync(world, sender, routes.addressed(sender, receiver))
        routes.post(world, sender, receiver, faulty=False)
    # At once, since a twin of the sender mirrors over the same inbox.
    routes.sync(world, first, routes.addressed(first, second))


def _check_carriers(world: World, route: Route, links: list[tuple[Card, Card]]) -> None:
    # After a restore, mail is held for a while for what may be a silent twin.
    if route == Route.ADDRESSED and not world.rewound:
        _check_outboxes(world, links)
    if route == Route.HUB and not world.carriers_delete:
        for card in world.cards:
            _use_hub(world, card)
            checks.text_on_hub_is_reported(world, card)


def _check_outboxes(world: World, links: list[tuple[Card, Card]]) -> None:
    for link in links:
        for card, peer in (link, link[::-1]):
            if not world.carriers_delete:
                routes.sync(world, card, routes.addressed(card, peer))  # The carrier has brought the old mail back.
            checks.outbox_is_cleared(card, card.volume, routes.addressed(card, peer).outbox)


def _retire_shares(world: World) -> None:
    """Only its owner writes to a share of the hub, so an operator has to empty a dead node's after an erasure."""
    if world.carriers_delete and any(world.model.gone(card.held) for card in world.cards):
        for share in world.hub.subfolders(world.hub.root):
            if all(share.name != card.label for card in world.cards):
                world.hub.directory(share).files.clear()
