"""Checks of the fleet, its stores and its spools. Each raises BrokenPromiseError."""

from collections.abc import Iterable
from pathlib import Path

from mnemule.sim.fleet import comparing
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.disks import File, Volume
from mnemule.sim.fleet.model import Write
from mnemule.sim.fleet.promises import (
    CURRENT_KEY_WORKS,
    KEPT_TEXT_IS_REPORTED,
    NOTHING_MISSING,
    OLD_KEY_STOPS,
    TEXT_GONE,
)
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import TAG, World, tags_in
from mnemule.transport import envelope
from mnemule.transport.envelope import ForeignError
from mnemule.transport.keys import Keyring

# A spool holds a receipt or two for each node, and a few files of each size.
SPOOL_FILES_PER_NODE = 3
SPOOL_PARCELS_MAX = 60


def after_healing(world: World, acknowledged: set[bytes]) -> None:
    exports = {card.label: card.export() for card in world.cards}
    for card in world.cards:
        if missing := world.model.lasting(acknowledged, card.held) - set(card.stored_ids()):
            raise BrokenPromiseError(NOTHING_MISSING, f"{card.label} lacks {len(missing)} ops")
    first = world.cards[0]
    for card in world.cards:
        if exports[card.label] != exports[first.label]:
            raise BrokenPromiseError("exports are byte-equal", f"{card.label} and {first.label} differ")
    comparing.shows_what_it_holds(world, first, exports[first.label])
    comparing.folding_left_a_copy(world, first, exports[first.label])
    live = sum(not record["deleted"] for record in comparing.notes_in(exports[first.label]).values())
    for card in world.cards:
        store_is_purged(world, card)
        if world.log_damaged and (counted := card.memory.status()["notes"]) != live:
            raise BrokenPromiseError("a repaired store is as good as new", f"{card.label} counts {counted} of {live}")
        if not (verdict := card.memory.verify())["ok"]:
            raise BrokenPromiseError("every store verifies", f"{card.label}: {'; '.join(verdict['problems'])}")


def has_all_of(world: World, receiver: Card, sender: Card, promise: str) -> None:
    """After an exchange with no fault in it."""
    able = sender.keyring().current == receiver.keyring().current and not (sender.is_damaged() or receiver.is_damaged())
    able = able and not (sender.is_stopped() or receiver.is_stopped())
    if able and (missing := world.model.lasting(sender.held - receiver.held, sender.held | receiver.held)):
        raise BrokenPromiseError(promise, f"{receiver.label} lacks {len(missing)} ops of {sender.label}'s")


def is_rightly_stopped(world: World, *cards: Card) -> None:
    """After an exchange that was refused for a retired key."""
    for card in cards:
        if card.memory.fleet_key() not in world.keys[:-1]:
            raise BrokenPromiseError(CURRENT_KEY_WORKS, f"{card.label} was stopped")
        if "retired key" not in card.warnings():
            raise BrokenPromiseError(OLD_KEY_STOPS, f"the status of {card.label} doesn't say so")


def store_is_purged(world: World, card: Card) -> None:
    if erased := _erased_tags(world, card):
        for path, data in sorted(card.store_files().items()):
            if left := erased.intersection(TAG.findall(data)):
                raise BrokenPromiseError(TEXT_GONE, f"{min(left)!r} is in {path.relative_to(card.folder.parent)}")


def spool_is_purged(world: World, card: Card, volume: Volume, folders: list[Path], was_full: bool) -> None:
    """Text may stay where `status` says so: on a full volume, and in a damaged file that a carrier has brought back."""
    if not (erased := _erased_tags(world, card)):
        return
    keyring, recognisable = card.keyring(), erased - _tags_in_unknown_ops(world, card)
    for folder in folders:
        for name, file in volume.directory(folder).files.items():
            banned = erased if file.data == file.written else recognisable
            left = banned.intersection(TAG.findall(_payload(file, keyring)))
            may_stay = was_full or file.data != file.written
            if left and not (may_stay and "erased text" in card.warnings()):
                raise BrokenPromiseError(TEXT_GONE, f"{min(left)!r} is in {folder / name} after {card.label}'s sync")


def text_on_hub_is_reported(world: World, card: Card) -> None:
    """After two rounds with a hub that never deletes."""
    erased, keyring = _erased_tags(world, card), card.keyring()
    for file in world.hub.files():
        left = file.data == file.written and erased.intersection(TAG.findall(_payload(file, keyring)))
        if left and "erased text" not in card.warnings():
            raise BrokenPromiseError(KEPT_TEXT_IS_REPORTED, f"{card.label} says nothing of {min(left)!r}")


def spool_is_small(world: World, volume: Volume, folder: Path) -> None:
    count = len(volume.directory(folder).files)
    if count > len(world.keys) * (SPOOL_PARCELS_MAX + SPOOL_FILES_PER_NODE * len(world.cards)):
        raise BrokenPromiseError("a spool stays small", f"{folder} has {count} files")


def outbox_is_cleared(card: Card, volume: Volume, folder: Path) -> None:
    for name, file in volume.directory(folder).files.items():
        if _payload(file, card.keyring()):
            raise BrokenPromiseError("acknowledged mail is cleared", f"{folder / name} is still there")


def _payload(file: File, keyring: Keyring) -> bytes:
    """All that was written, if any of it is left and these keys open it. Empty for a receipt."""
    try:
        header = envelope.read_header(file.written, keyring)
    except ForeignError:
        return b""
    return envelope.unseal(header, file.written)[1] if any(file.data[header.manifest_end :]) else b""


def _erased_tags(world: World, card: Card) -> set[bytes]:
    """A batch shares its metadata and a note can be said twice, so a tag may live on in another note."""
    gone = world.model.gone(card.held)
    erased = _tags_of(_writes(world, gone))
    return erased and erased - _tags_of(_writes(world, world.model.notes.keys() - gone))


def _tags_in_unknown_ops(world: World, card: Card) -> set[bytes]:
    """In a damaged file, a node can tell only the ops that it has itself. A copy or a link may be another."""
    model = world.model
    unknown = (write for write in _writes(world, model.gone(card.held)) if write.mark not in card.held)
    repeated = {note_id for note_id in model.notes if note_id in model.distilled or model.is_copied(note_id)}
    return _tags_of(unknown) | _tags_of(_writes(world, repeated))


def _writes(world: World, note_ids: set[str]) -> list[Write]:
    return [write for note_id in note_ids for write in world.model.notes[note_id].writes]


def _tags_of(writes: Iterable[Write]) -> set[bytes]:
    return set(tags_in(value for write in writes for value in write.values.values()))
