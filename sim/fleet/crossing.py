"""Notes and episodes that cross an erasure or a drop on their way, and that must not be destroyed by it."""

from mnemule.sim.fleet import learning, routes, writes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.promises import LATE_NOTE_IS_HELD, UNSEEN_EPISODE_LIVES
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import DAY_SECONDS, USERS, World

LATE_DAYS = 3
# Enough to be in another month, whichever day it is.
NEXT_MONTH_DAYS = 32


def write_after_erasure(world: World) -> None:
    """One node erases a user. Days later another, which has not heard of that, writes for the user. Then they meet."""
    if not (pair := _healthy_pair(world)):
        return
    (eraser, writer), user = pair, world.chance.choice(USERS)
    writes.erase_user_on(world, eraser, user)
    world.surroundings.now_seconds += LATE_DAYS * DAY_SECONDS
    writes.add_texts(world, writer, user, [writes.sentence(world)], {})
    note_id = next(reversed(world.model.notes))
    _meet(world, pair)
    for card in pair:
        copy = world.model.held_copies.get(note_id)
        is_held = copy in {note["id"] for note in card.memory.quarantined()}
        if world.model.is_late(note_id, card.held) and not is_held:
            raise BrokenPromiseError(LATE_NOTE_IS_HELD, f"{card.label} has destroyed {note_id}")


def drop_unseen_episode(world: World) -> None:
    """Both nodes have an episode of this month, and one drops the month before it has heard of the other's."""
    if not (pair := _healthy_pair(world)):
        return
    dropper, writer = pair
    learning.record_episode_on(world, dropper)
    note_id = learning.record_episode_on(world, writer)
    world.surroundings.now_seconds += NEXT_MONTH_DAYS * DAY_SECONDS
    world.tell(f"{dropper.label} drops every month but this one")
    dropper.memory.retain(max_age_days=0, trust_clock=True)
    dropper.observe()
    _meet(world, pair)
    for card in pair:
        if not world.model.is_erased(note_id, card.held) and note_id not in world.model.present(card.held):
            raise BrokenPromiseError(UNSEEN_EPISODE_LIVES, f"{card.label} has lost {note_id}")


def _meet(world: World, pair: tuple[Card, Card]) -> None:
    caller, answerer = world.chance.sample(pair, 2)
    routes.call(world, caller, answerer, faulty=False)


def _healthy_pair(world: World) -> tuple[Card, Card] | None:
    """Two cards with the fleet's key, right clocks and sound stores, which have just met."""
    healthy = [card for card in world.cards if not card.machine.clock_error_seconds and not card.is_damaged()]
    if len(healthy) < 2:
        return None
    first, second = world.chance.sample(healthy, 2)
    for card in (first, second):
        world.hand_keys_to(card)
    routes.call(world, first, second, faulty=False)
    return first, second
