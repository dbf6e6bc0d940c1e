"""One device's SD card: a real store, with the folders that carriers mirror. Only this file looks inside `Memory`."""

import shutil
from pathlib import Path
from random import Random
from typing import NamedTuple
from uuid import UUID

from mnemule.crdt import hlc, months
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.opset import OpSet
from mnemule.node.base.home import Host
from mnemule.node.fleet import exchanges
from mnemule.node.memory.memory import Memory
from mnemule.sim.fleet.disks import Volume, flip_bit
from mnemule.sim.fleet.machine import Machine, Surroundings
from mnemule.sim.fleet.model import Header, Model
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import NUMBER
from mnemule.trace.write.crossings import held_id
from mnemule.trace.write.misdated import doubted_months
from mnemule.trace.write.writer import Writer
from mnemule.transport.keys import Keyring
from mnemule.transport.mesh import Wire
from mnemule.transport.peers import Peers
from mnemule.transport.reports import SyncReport
from mnemule.transport.retirement import notice_about

# Closing LMDB's lock file would drop this process's locks on it.
_LMDB_LOCK = "lock.mdb"


class Image(NamedTuple):
    """A copy of a card, as `dd` makes it."""

    name: str
    folder: Path
    volume: Volume
    log: tuple[bytes, ...]


class Card:
    def __init__(self, surroundings: Surroundings, model: Model, folder: Path, name: str, key: str | None) -> None:
        self.label = folder.name  # Unlike the name, no clone shares it.
        self.name = name
        self.folder = folder
        self.machine = Machine(surroundings)
        self.volume = surroundings.mount(Volume(self.label))
        # The id of each op that was ever seen here since the last restore or reset, dropped ones too.
        self.log: list[bytes] = []  # By position. It is blank for one that was dropped as it came.
        self.held: set[bytes] = set()
        self._model = model
        self._surroundings = surroundings
        self.memory = self._open(key)

    def restart(self) -> None:
        self.memory.close()
        self.machine.steps_to_power_cut = None
        self.memory = self._open()

    def observe(self) -> list[bytes]:
        """Notes the ops that have come since the last look, and returns their ids."""
        new = self.stored_ids(len(self.log))
        for position, op_id in enumerate(new, len(self.log)):
            if op_id and op_id not in self._model.headers:
                with self.memory._node.store.read() as views:
                    self._model.witness(op_id, _header(views.log.op(position)))
        self.log += new
        self.held.update(filter(None, new))
        return list(filter(None, new))

    def lasting(self) -> set[bytes]:
        return self._model.lasting(self.held, self.held)

    def stored_ids(self, start: int = 0) -> list[bytes]:
        with self.memory._node.store.read() as views:
            return [views.log.stored_id(position) for position in range(start, views.log.end)]

    def forget(self) -> None:
        self.log, self.held = [], set()

    def keyring(self) -> Keyring:
        return self.memory._node.home.keyring()

    def join(self, key: str) -> None:
        self.memory.join(key, leave_fleet=True)

    def fleet(self) -> str:
        return self.keyring().current.fleet.hex()

    def doubts(self, stream: int) -> bool:
        """Whether it has had cause to think that this month's episodes are younger than their dates."""
        with self.memory._node.store.read() as views:
            return stream % months.MONTHS_MAX in doubted_months(views.local)

    def is_damaged(self) -> bool:
        return bool(self.memory._node.store.wanted())

    def is_stopped(self) -> bool:
        """Whether it has learnt that its key is retired."""
        return notice_about(self.memory._node.store, self.keyring().current) is not None

    def read(self, folder: Path) -> None:
        """Takes in a spool, and leaves it as it is."""
        exchanges.fetch(self.memory._node, folder)

    def warnings(self) -> str:
        return "\n".join(self.memory.status()["warnings"])

    def call(self, other: "Card", wire: Wire) -> SyncReport:
        return exchanges.with_node(self.memory._node, other.memory._node, wire)

    def awaits_return_of(self, positions: list[int]) -> list[int]:
        """Those ops that a repair would wait for. It gives up its own, unless it has heard that a peer has them."""
        store = self.memory._node.store
        peers, chains = Peers(store), store.chains()
        acknowledged = OpSet.union(peers.acknowledged(name, chains) for name in peers.names())
        with store.read() as views:
            own_nodes = set(views.local.own_names())
            # An earlier repair may have moved an op, and left its first position blank.
            places = {at: views.log.place_of(at) for at in positions if views.log.stored_id(at)}
        return [
            position
            for position, place in places.items()
            if chains.branches[place.branch].chain.node not in own_nodes or OpSet([place]) <= acknowledged
        ]

    def flip_bit_in_log(self, position: int, chance: Random) -> None:
        """In the op at this position, or in its signature if it has one."""

        def flip(writer: Writer) -> None:
            log = writer.views.log
            branch, seq, _ = log.place_of(position)
            keys = {Table.LOG: NUMBER.pack(position), Table.SIGNATURES: NUMBER.pack(branch) + NUMBER.pack(seq)}
            table = chance.choice([table for table, key in keys.items() if log.tables.get(table, key)])
            log.tables.put(table, keys[table], flip_bit(log.tables.get(table, keys[table]) or b"", chance))

        self.memory._node.store.write(flip)

    def store_files(self) -> dict[Path, bytes]:
        paths = (path for path in self.folder.rglob("*") if path.name != _LMDB_LOCK and path.is_file())
        return {path: path.read_bytes() for path in paths}

    def export(self, narrowed: Memory | None = None) -> bytes:
        path = self.volume.root / "export.jsonl"
        (narrowed or self.memory).export(path)
        data = self.volume.file(path).data
        self.volume.remove(path)
        return data

    def take_image(self, folder: Path) -> Image:
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(_LMDB_LOCK))
        return Image(self.name, folder, self.volume.copy(folder.name), tuple(self.log))

    def restore(self, image: Image, with_folders: bool) -> None:
        self.memory.close()
        shutil.rmtree(self.folder)
        shutil.copytree(image.folder, self.folder)
        if with_folders:
            self.volume = self._surroundings.mount(image.volume.copy(self.label))
        self.log, self.held = list(image.log), set(filter(None, image.log))
        self.memory = self._open()

    def _open(self, key: str | None = None) -> Memory:
        host = Host(random=self.machine.random, files=self.machine)
        return Memory(
            self.folder, name=self.name, key=key, encoder="hologram", sandbox=True, clock=self.machine.clock, host=host
        )


def _header(op: Op) -> Header:
    stream, claims = op.chain.stream, op.claims
    month = None if months.month_of(stream) is None else stream
    notes = tuple(str(UUID(bytes=note)) for note in claims.notes)
    is_held_copy = len(claims.notes) == 2 and claims.notes[0] == held_id(claims.notes[1])
    kind = "HELD COPY" if claims.kind == Kind.IMPORT and is_held_copy else Kind(claims.kind).name
    seconds = hlc.milliseconds(claims.stamp) / 1000
    return Header(kind, claims.fleet.hex(), month, notes, tuple(months.dropped_by(op)), seconds)
