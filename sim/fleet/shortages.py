"""Erasures and key rotations that meet a full stick or a full card."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager

from mnemule.sim.fleet import checks, mishaps, routes, writes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.promises import FULL_STICK_CARRIES
from mnemule.sim.fleet.routes import Spool
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import USERS, World

# From no room at all to about what a pill and a receipt take.
TIGHT_ROOM_MAX_BYTES = 700
# For the notice, the record of the new key and a receipt, which a rotation adds to a stick.
ROTATION_BYTES = 2000


def erase_on_full_stick(world: World) -> None:
    card = world.any_card()
    if spool := _filled_stick(world, card):
        spool.volume.capacity_bytes = spool.volume.used_bytes() + world.chance.randrange(TIGHT_ROOM_MAX_BYTES)
        world.tell(f"{spool.volume.root.name} is all but full")
        before = _carried(world, card, spool)
        writes.erase_note_on(world, card)
        routes.sync(world, card, spool)
        _still_carries(world, card, spool, before)


def rotate_on_full_stick(world: World) -> None:
    """The stick has no room for a second copy of its files."""
    card = world.any_card()
    world.hand_keys_to(card)
    # Otherwise the room that is allowed for the rotation itself would hold a second copy of all there is.
    dump = world.chance.randbytes(2 * ROTATION_BYTES).hex()
    writes.add_texts(world, card, world.chance.choice(USERS), [f"{writes.sentence(world)} Dump: {dump}"], {})
    if spool := _filled_stick(world, card):
        used = spool.volume.used_bytes()
        spool.volume.capacity_bytes = used + used // 4 + ROTATION_BYTES
        world.tell(f"{spool.volume.root.name} is over half full")
        before = _carried(world, card, spool)
        mishaps.rotate_key_on(world, card)
        routes.sync(world, card, spool)
        _still_carries(world, card, spool, before)


def erase_on_full_card(world: World) -> None:
    """The log still takes the pill, in pages that it has freed before, but there is no room to rewrite the store."""
    card = world.any_card()
    world.tell(f"{card.label}'s card is full")
    with _full(card):
        if writes.erase_note_on(world, card) and not card.memory.status()["rewrite_pending"]:
            checks.store_is_purged(world, card)
    world.tell(f"{card.label}'s card has room again")
    routes.sync(world, card, routes.on_stick(world.chance.choice(world.sticks)))


@contextmanager
def _full(card: Card) -> Iterator[None]:
    # The node rightly logs a warning, which would come between the simulator's own lines.
    logger = logging.getLogger("mnemule")
    level = logger.level
    logger.setLevel(logging.ERROR)
    card.machine.is_store_full = True
    try:
        yield
    finally:
        card.machine.is_store_full = False
        logger.setLevel(level)


def _filled_stick(world: World, card: Card) -> Spool | None:
    """A stick that has just been given all that the card holds."""
    spool = routes.on_stick(world.chance.choice(world.sticks))
    spool.volume.capacity_bytes = None
    return spool if routes.sync(world, card, spool) and not card.is_damaged() else None


def _carried(world: World, card: Card, spool: Spool) -> set[bytes]:
    """The ops that a new node with this card's key would get from the stick."""
    folder = world.new_folder("newcomer")
    newcomer = Card(world.surroundings, world.model, folder, folder.name, card.memory.fleet_key())
    with closing(newcomer.memory):
        newcomer.read(spool.inbox)
        newcomer.observe()
    return newcomer.held


def _still_carries(world: World, card: Card, spool: Spool, before: set[bytes]) -> None:
    after = _carried(world, card, spool)
    if stranded := world.model.lasting(before - after, card.held | after):
        raise BrokenPromiseError(FULL_STICK_CARRIES, f"{spool.volume.root.name} has stranded {len(stranded)} ops")
