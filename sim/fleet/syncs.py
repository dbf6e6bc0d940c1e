"""The syncs of a fleet's ordinary, unreliable life."""

from functools import partial

from mnemule.sim.fleet import checks, routes, writes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.interleaving import interleave
from mnemule.sim.fleet.promises import ONE_CALL, ONE_TRIP
from mnemule.sim.fleet.routes import Spool
from mnemule.sim.fleet.world import World
from mnemule.spool.compaction import TIER_FAN_IN

POWER_CUT_CHANCE = 0.15
# Besides one for each file that is there, about as many file operations as a busy sync makes.
SYNC_FILE_STEPS = 30


def visit_stick(world: World) -> None:
    card = world.any_card()
    _sync(world, card, stick_near(world, card))


def log_readings(world: World) -> None:
    """A sync after each note, which leaves enough small files for compaction to start."""
    card = world.any_card()
    spools = [stick_near(world, card), stick_near(world, card), routes.hub_share(card)]
    spools += [routes.addressed(card, peer) for peer in world.cards if peer.name != card.name][:1]
    spool = world.chance.choice(spools)
    for _ in range(world.chance.randint(4, TIER_FAN_IN)):
        writes.add_notes(world, card, 1)
        _sync(world, card, spool)


def carry_stick(world: World) -> None:
    sender = world.any_card()
    if receiver := world.neighbour(sender):
        spool = stick_near(world, sender)
        written = routes.sync(world, sender, spool)
        if world.chance.random() < 0.5:
            world.tell(f"{spool.volume.root.name} is pulled out without unmounting")
            spool.volume.lose_power(world.chance)
        routes.sync(world, receiver, spool)
        if written:
            checks.has_all_of(world, receiver, sender, ONE_TRIP)


def share_folder(world: World) -> None:
    first = world.any_card()
    if second := world.neighbour(first):
        spool = stick_near(world, first)
        for card in (first, second):
            writes.add_notes(world, card, 1)
        world.tell(f"{first.label} and {second.label} are at {spool.volume.root.name} at once")
        jobs = ((card.machine, partial(routes.try_sync, world, card, spool)) for card in (first, second))
        finished = interleave(world.chance, *jobs)
        first.observe()
        second.observe()
        reader = world.neighbour(first)
        # A node with a newer key takes the others' files away, and a reader may not have that key.
        if reader and all(finished) and first.keyring().current == second.keyring().current:
            routes.sync(world, reader, spool)
            for writer in (first, second):
                checks.has_all_of(world, reader, writer, "two nodes may write to one folder at once")


def send_addressed(world: World) -> None:
    sender = world.any_card()
    if (receiver := world.neighbour(sender)) and receiver.name != sender.name:
        _sync(world, sender, routes.addressed(sender, receiver))
        routes.post(world, sender, receiver, faulty=True)
        _sync(world, receiver, routes.addressed(receiver, sender))
        if world.chance.random() < 0.6:
            routes.post(world, receiver, sender, faulty=True)


def use_hub(world: World) -> None:
    card = world.any_card()
    if reachable := card.label not in world.cut_off:
        routes.pull_from_hub(world, card, faulty=True)
    _sync(world, card, routes.hub_share(card))
    if reachable:
        routes.push_to_hub(world, card, faulty=True)


def call(world: World) -> None:
    caller, faulty = world.any_card(), world.chance.random() < 0.6
    if answerer := world.neighbour(caller):
        routes.call(world, caller, answerer, faulty)
        if not faulty:
            checks.has_all_of(world, caller, answerer, ONE_CALL)
            checks.has_all_of(world, answerer, caller, ONE_CALL)


def stick_near(world: World, card: Card) -> Spool:
    """While there is a partition, each side has one stick."""
    return routes.on_stick(
        world.sticks[card.label in world.cut_off] if world.cut_off else world.chance.choice(world.sticks)
    )


def _sync(world: World, card: Card, spool: Spool) -> None:
    accept_old_key = len(world.keys) > 1 and world.chance.random() < 0.3
    if world.chance.random() >= POWER_CUT_CHANCE:
        routes.sync(world, card, spool, accept_old_key)
        return
    world.tell(f"{card.label} starts to sync with {spool.volume.root.name}")
    with world.power_cut_within(SYNC_FILE_STEPS + len(spool.volume.files()), card, spool.volume):
        routes.try_sync(world, card, spool, accept_old_key)
    card.observe()
