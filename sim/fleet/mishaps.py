"""What happens to sticks, cards, clocks and keys in the field."""

from dataclasses import replace

from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.disks import cut_short, flip_bit
from mnemule.sim.fleet.routes import on_stick
from mnemule.sim.fleet.world import DAY_SECONDS, World

CLONES_MAX = 2
FLIPS_MAX_OPS = 3
RESET_FILE_STEPS = 14
YEAR_2100_SECONDS = 4_102_444_800.0


def lose_stick(world: World) -> None:
    slot = world.chance.randrange(len(world.sticks))
    world.tell(f"{world.sticks[slot].root.name} is lost")
    world.sticks[slot] = world.new_stick()


def fill_stick(world: World) -> None:
    stick = world.chance.choice(world.sticks)
    room = world.chance.randrange(1500) if stick.capacity_bytes is None else None
    stick.capacity_bytes = None if room is None else stick.used_bytes() + room
    world.tell(f"{stick.root.name} has room for {'anything' if room is None else f'{room} more bytes'}")


def damage_file(world: World) -> None:
    chance = world.chance
    volume = chance.choice([*world.sticks, world.hub, world.any_card().volume])
    paths = [folder / name for folder, directory in volume.directories.items() for name in directory.files]
    if not paths:
        return
    path, harm = chance.choice(paths), chance.choice((flip_bit, cut_short, None))
    world.tell(f"{'/'.join(path.parts[2:])} {'vanishes' if harm is None else f'suffers {harm.__name__}'}")
    if harm:
        volume.file(path).data = harm(volume.file(path).data, chance)
    else:
        volume.remove(path)


def rename_file(world: World) -> None:
    """As a cloud drive does after a conflict: under a second name, or under that name alone."""
    volume = world.chance.choice(world.sticks)
    files = volume.make_folder(on_stick(volume).inbox).files
    if finished := [name for name in files if not name.startswith(".")]:
        name = world.chance.choice(finished)
        files[name.replace(".mne", " (2).mne")] = replace(files[name])
        if is_moved := world.chance.random() < 0.5:
            del files[name]
        volume.sync_folder(on_stick(volume).inbox)
        world.tell(f"{name} on {volume.root.name} is {'renamed' if is_moved else 'copied'}")


def damage_log(world: World) -> None:
    """Only an op that another card has, and that this card will ask for: the model knows no loss."""
    card = world.any_card()
    elsewhere = card.lasting() & set().union(*(other.lasting() for other in world.cards if other is not card))
    if _repair_is_pending(world):
        return
    positions = card.awaits_return_of([position for position, op_id in enumerate(card.log) if op_id in elsewhere])
    if not positions:
        return
    start = world.chance.randrange(len(positions))
    positions = positions[start : start + world.chance.randint(1, FLIPS_MAX_OPS)]
    for position in positions:
        card.flip_bit_in_log(position, world.chance)
    world.log_damaged = True
    verdict = card.memory.verify(repair=True)
    card.observe()
    world.tell(f"bits flip at {positions} in {card.label}'s log; repair {'works' if verdict['ok'] else 'waits'}")


def take_image(world: World) -> None:
    card = world.any_card()
    if not card.is_damaged():
        world.tell(f"{card.label} is imaged")
        world.images[card.label] = card.take_image(world.new_folder("image"))


def restore(world: World) -> None:
    imaged = [card for card in world.cards if card.label in world.images]
    if imaged and not _repair_is_pending(world):
        card, with_folders = world.chance.choice(imaged), world.chance.random() < 0.5
        world.tell(f"{card.label} is restored {'with' if with_folders else 'without'} its folders")
        card.restore(world.images[card.label], with_folders)
        world.rewound = True


def clone(world: World) -> None:
    original = world.any_card()
    if len(world.cards) < world.scenario.nodes + CLONES_MAX and not original.is_damaged():
        twin = world.new_card(original.name, None)
        world.tell(f"{original.label} is cloned as {twin.label}")
        twin.restore(original.take_image(world.new_folder("image")), with_folders=world.chance.random() < 0.5)
        world.rewound = True


def reset(world: World) -> None:
    card = world.any_card()
    if _repair_is_pending(world):
        return
    world.tell(f"{card.label} is reset")
    with world.power_cut_within(2 * RESET_FILE_STEPS, card):
        card.memory.reset()
    if not card.stored_ids():
        card.forget()
    world.rewound = True


def lose_card(world: World) -> None:
    card = world.any_card()
    if len({other.name for other in world.cards if other is not card}) > 1 and not _repair_is_pending(world):
        world.tell(f"{card.label} is gone for good")
        card.memory.close()
        world.cards.remove(card)


def restart(world: World) -> None:
    card = world.any_card()
    world.tell(f"{card.label} loses power while idle")
    card.volume.lose_power(world.chance)
    card.restart()


def set_clock(world: World) -> None:
    card, now = world.any_card(), world.surroundings.now_seconds
    errors = {"in 1970": -now, "in 2100": YEAR_2100_SECONDS - now, "hours behind": -5 * 3600.0}
    errors["weeks behind"] = -40.0 * DAY_SECONDS
    state = "right" if card.machine.clock_error_seconds else world.chance.choice(list(errors))
    world.tell(f"{card.label}'s clock is {state}")
    card.machine.clock_error_seconds = errors.get(state, 0.0)


def partition(world: World) -> None:
    world.cut_off = set() if world.cut_off else {card.label for card in world.cards if world.chance.random() < 0.5}
    world.tell(f"cut off from the rest: {', '.join(sorted(world.cut_off)) or 'nobody'}")


def rotate_key(world: World) -> None:
    rotate_key_on(world, world.any_card())


def rotate_key_on(world: World, card: Card) -> None:
    world.tell(f"{card.label} rotates the key")
    world.hand_keys_to(card)
    world.keys.append(card.memory.rotate_key())
    world.note_key_change(card)


def hand_over_key(world: World) -> None:
    """To a node that has missed a rotation, or to a lone one, which joins with its notes."""
    if behind := [card for card in world.cards if card.memory.fleet_key() != world.keys[-1]]:
        card = world.chance.choice(behind)
        world.tell(f"{card.label} is given the fleet's key")
        world.hand_keys_to(card)


def _repair_is_pending(world: World) -> bool:
    """While one is, no card may lose ops: it could hold the only sound copy."""
    return any(card.is_damaged() for card in world.cards)
