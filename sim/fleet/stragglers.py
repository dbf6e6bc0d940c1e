"""A fleet with mixed keys: nodes that have missed a rotation, and a thief who has an old key."""

from mnemule.sim.fleet import mishaps, routes, writes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.disks import File
from mnemule.sim.fleet.promises import OLD_KEY_STOPS
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import World
from mnemule.spool import names
from mnemule.transport.keys import FleetKey, Keyring
from mnemule.transport.retirement import seal_notice


def miss_rotation(world: World) -> None:
    """A node with the new key goes to a stick or makes a call, and then one with an old key has a note to send."""
    leader = world.any_card()
    world.hand_keys_to(leader)
    if not _stragglers(world):
        mishaps.rotate_key_on(world, leader)
    if not _stragglers(world):
        return
    straggler = world.chance.choice(_stragglers(world))
    writes.add_notes(world, straggler, 1)
    if world.chance.random() < 0.3:
        caller, answerer = world.chance.sample([leader, straggler], 2)
        routes.call(world, caller, answerer, faulty=False)
    elif not routes.sync(world, leader, routes.on_stick(stick := world.chance.choice(world.sticks))):
        return
    else:
        routes.sync(world, straggler, routes.on_stick(stick))
    if not straggler.is_stopped():
        raise BrokenPromiseError(OLD_KEY_STOPS, f"{straggler.label} goes on after {leader.label}")


def forge_notice(world: World) -> None:
    """It names a key of the thief's own as the successor."""
    if len(world.keys) < 2:
        return
    stolen = FleetKey.parse(world.chance.choice(world.keys[:-1]))
    data = seal_notice(Keyring(FleetKey.generate(world.chance.randbytes)), stolen, world.chance.randbytes)
    spool = routes.on_stick(world.chance.choice(world.sticks))
    name = names.NOTICE_PREFIX + names.name_for(data, stolen, "thief")
    spool.volume.make_folder(spool.inbox).files[name] = File(data, data, flushed=True)
    world.tell(f"a thief leaves a notice on {spool.volume.root.name}")


def _stragglers(world: World) -> list[Card]:
    return [card for card in world.cards if card.memory.fleet_key() in world.keys[:-1]]
