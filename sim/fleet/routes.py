"""The four ways for a node to sync, and the carriers that move its files and envelopes."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mnemule.crdt.errors import DiskFullError, PeerError
from mnemule.sim.fleet import checks
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.disks import File, Volume, cut_short, flip_bit
from mnemule.sim.fleet.promises import OLD_KEY_STOPS
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import World
from mnemule.spool.company import LeftAloneError
from mnemule.transport.reports import SyncReport
from mnemule.transport.retirement import RetiredKeyError

FAULT_CHANCE = 0.1  # Of each kind of fault, for each file or envelope that a faulty carrier moves.


class Spool(NamedTuple):
    volume: Volume
    inbox: Path
    outbox: Path
    peer: str | None = None


def on_stick(stick: Volume) -> Spool:
    return Spool(stick, stick.root / "spool", stick.root / "spool")


def addressed(card: Card, peer: Card) -> Spool:
    """By name, so clones share their folders at the other end."""
    root = card.volume.root
    return Spool(card.volume, root / f"from-{peer.name}", root / f"to-{peer.name}", peer.name)


def hub_share(card: Card) -> Spool:
    return Spool(card.volume, card.volume.root / "hub", card.volume.root / "hub" / card.label)


def try_sync(world: World, card: Card, spool: Spool, accept_old_key: bool = False) -> bool:
    """False if the volume was full, or if the card's key is retired."""
    changes, was_stopped = card.machine.file_changes, card.is_stopped()
    try:
        report = _sync_as_operator(world, card, spool, accept_old_key)
    except RetiredKeyError:
        checks.is_rightly_stopped(world, card)
        if card.machine.file_changes != changes:
            raise BrokenPromiseError(OLD_KEY_STOPS, f"{card.label} has changed {spool.outbox}") from None
        world.tell(f"{card.label} learns that its key is retired, and sends nothing")
        return False
    except DiskFullError:
        if spool.volume.capacity_bytes is None:
            raise
        world.tell(f"{card.label} finds {spool.volume.root.name} full")
        return False
    if was_stopped:
        raise BrokenPromiseError(OLD_KEY_STOPS, f"{card.label} syncs with {spool.outbox}")
    counts = f"received {report['received']}, sent {report['sent']}, skipped {len(report['skipped'])}"
    world.tell(f"{card.label} syncs with {'/'.join(spool.outbox.parts[2:])}: {counts}")
    return True


def _sync_as_operator(world: World, card: Card, spool: Spool, accept_old_key: bool) -> SyncReport:
    """Faults can leave a spool with none but unreadable files. The operator then insists, rightly or not."""
    sync = partial(card.memory.sync, inbox=spool.inbox, outbox=spool.outbox, peer=spool.peer)
    try:
        return sync(accept_old_key=accept_old_key)
    except LeftAloneError:
        world.tell(f"{card.label} can read nobody's files, and starts afresh")
        return sync(accept_old_key=accept_old_key, fresh=True)


def sync(world: World, card: Card, spool: Spool, accept_old_key: bool = False) -> bool:
    """A sync with nobody else at the folder, checked for what it must leave behind."""
    finished = try_sync(world, card, spool, accept_old_key)
    card.observe()
    if card.is_stopped():
        return False
    folders = [spool.inbox, spool.outbox, *spool.volume.subfolders(spool.inbox)]
    checks.spool_is_purged(world, card, spool.volume, folders, was_full=not finished)
    checks.store_is_purged(world, card)
    if finished:
        checks.spool_is_small(world, spool.volume, spool.outbox)
    return finished


def post(world: World, sender: Card, receiver: Card, faulty: bool) -> None:
    there, here = addressed(receiver, sender), addressed(sender, receiver)
    _mirror(world, sender.volume, here.outbox, receiver.volume, there.inbox, faulty)


def push_to_hub(world: World, card: Card, faulty: bool) -> None:
    _mirror(world, card.volume, hub_share(card).outbox, world.hub, world.hub.root / card.label, faulty)


def pull_from_hub(world: World, card: Card, faulty: bool) -> None:
    for share in world.hub.subfolders(world.hub.root):
        if share.name != card.label:
            _mirror(world, world.hub, share, card.volume, hub_share(card).inbox / share.name, faulty)


def _mirror(world: World, source: Volume, folder: Path, target: Volume, copy: Path, faulty: bool) -> None:
    """Like `rsync --partial --delete-after`: it flushes nothing, and never looks into a file of the right size."""
    chance, odds = world.chance, FAULT_CHANCE if faulty else 0
    originals, copies = source.make_folder(folder).files, target.make_folder(copy).files
    for name, file in originals.items():
        if (name in copies and len(copies[name].data) == len(file.data)) or chance.random() < odds:
            continue
        data = cut_short(file.data, chance) if chance.random() < odds else file.data
        copies[name] = File(flip_bit(data, chance) if chance.random() < odds else data, file.written)
    for name in [name for name in copies if name not in originals]:
        if not world.carriers_delete and source is world.hub:
            continue  # The copy of another node's share is not sent back.
        if not world.carriers_delete or chance.random() < odds:
            originals[name] = File(copies[name].data, copies[name].written)  # A two-way carrier brings it back.
        elif chance.random() >= odds:
            del copies[name]


def call(world: World, caller: Card, answerer: Card, faulty: bool) -> None:
    wire = FaultyWire(world, faulty)
    try:
        report = caller.call(answerer, wire)
        world.surroundings.ops_on_links += report["received"] + report["sent"]
        world.tell(f"{caller.label} calls {answerer.label}: received {report['received']}, sent {report['sent']}")
    except RetiredKeyError:
        checks.is_rightly_stopped(world, *(card for card in (caller, answerer) if card.is_stopped()))
        world.tell(f"{caller.label} calls {answerer.label}, and one of them has a retired key")
    except PeerError:
        if not wire.garbled and caller.keyring().current == answerer.keyring().current:
            raise
        world.tell(f"{caller.label} calls {answerer.label}, and the call breaks off")
    caller.observe()
    answerer.observe()


class FaultyWire:
    def __init__(self, world: World, faulty: bool) -> None:
        self._world = world
        self._odds = FAULT_CHANCE if faulty else 0
        self.garbled = False

    def __call__(self, envelopes: Iterable[bytes]) -> Iterator[bytes]:
        chance, arriving = self._world.chance, []
        for data in envelopes:
            self._world.surroundings.transcript.update(data)
            if chance.random() < self._odds / 2:
                self.garbled, data = True, chance.choice((flip_bit, cut_short))(data, chance)
            arriving += [data] * chance.choices((0, 1, 2), (self._odds, 1 - 2 * self._odds, self._odds))[0]
        if chance.random() < 2 * self._odds:
            chance.shuffle(arriving)
        return iter(arriving)
