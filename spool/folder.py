"""The envelopes in one folder, as far as their manifests tell."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mnemule.crdt.errors import PeerError
from mnemule.crdt.runs import Run
from mnemule.spool import names
from mnemule.spool.files import NO_ROOM, Files, publish
from mnemule.spool.names import Role
from mnemule.transport import envelope
from mnemule.transport.circle_envelope import NotAddressedError
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.envelope import CutShortError, ForeignError, Header, Opener
from mnemule.transport.keys import FleetKey
from mnemule.transport.labels import Label
from mnemule.transport.parcels import Manifest
from mnemule.transport.receipts import Receipt
from mnemule.transport.retirement import Notice

FIRST_READ_BYTES = 8192
WRITE_RETRIES = 3
# Envelopes are encrypted, and other users' nodes and carriers have to read them.
_FILE_MODE = 0o644
_PLACEHOLDER = (
    "a cloud drive's placeholder, so its notes can't be read nor erased text taken out; "
    "set the folder to be kept on this device"
)


@dataclass(eq=False)
class Item:
    path: Path
    size: int
    role: Role
    own: bool
    header: Opener | None = None
    label: Label | None = None
    fault: PeerError | OSError | None = None
    verified: bool = False
    outdated: bool = False  # It is under a retired key, or is not for exactly the members of its circle.
    completed: Receipt | None = None  # Its receipt with the heads of its bases filled in.
    disputed: bool = False  # A peer found its own copy damaged, whatever this one is like.
    stuck: OSError | None = None  # Why it could not be removed.

    @property
    def temporary(self) -> bool:
        """Whether the file is unfinished. Its ops then count for nothing, but for the erased text that it holds."""
        return self.role in (Role.TEMPORARY, Role.LEFTOVER)

    @property
    def damaged(self) -> bool:
        """Whether the file has a fault that waiting won't mend, unlike one that is half copied or another fleet's."""
        return isinstance(self.fault, PeerError) and not isinstance(self.fault, CutShortError | ForeignError)


class Folder:
    """`is_attic` is for a hidden folder in which a carrier or a desktop keeps the files that were removed."""

    def __init__(self, files: Files, path: Path, endpoint: Endpoint, is_attic: bool = False) -> None:
        self.path = path
        self._files = files
        self._endpoint = endpoint
        self._is_attic = is_attic
        self._writer = endpoint.replica.identity().name
        self._own_marks = endpoint.writer_marks()
        self._items: dict[str, Item] = {}
        self.changed_under_us = False
        self.scan()

    def scan(self) -> None:
        self.changed_under_us = False
        known, self._items = self._items, {}
        self.listing = self._files.list(self.path)
        for name, size in sorted(self.listing.files.items()):
            if name in known and known[name].size == size:
                self._items[name] = known[name]
            else:
                self._examine(name, size)

    def __contains__(self, item: Item) -> bool:
        return self._items.get(item.path.name) is item

    def items(self) -> list[Item]:
        return list(self._items.values())

    def sound(self, retired: bool = False) -> list[Item]:
        """Returns the finished files with no known fault, either the current ones or the outdated ones."""
        usable = (item for item in self.items() if not item.fault and not item.temporary)
        return [item for item in usable if item.header and item.outdated == retired]

    def parcels(self, retired: bool = False) -> list[tuple[Item, Manifest]]:
        return [(item, item.label) for item in self.sound(retired) if isinstance(item.label, Manifest)]

    def notices(self, key: FleetKey) -> list[tuple[Item, Notice]]:
        """Returns the notices here that retire this key."""
        items = (item for item in self.items() if isinstance(item.header, Header) and item.header.key == key)
        usable = (item for item in items if not item.fault and not item.temporary)
        return [(item, item.label) for item in usable if isinstance(item.label, Notice)]

    def receipts(self) -> list[tuple[Item, Receipt]]:
        """Returns the latest receipts, each made whole.

        One that is a difference says nothing until its base is here.
        """
        lineages = self.lineages()
        replaced = {base.token for lineage in lineages.values() for base in lineage[:-1]}
        return [(item, lineage[-1]) for item, lineage in lineages.items() if lineage[-1].token not in replaced]

    def lineages(self) -> dict[Item, list[Receipt]]:
        """Returns, for each receipt, those that it builds on and then itself, each made whole."""
        found = [(item, item.label) for item in self.sound() if isinstance(item.label, Receipt)]
        by_token: dict[bytes, list[Receipt]] = {}
        lineages = {}
        for item, receipt in sorted(found, key=lambda pair: pair[1].counter):
            bases = by_token.get(receipt.base, [])
            if receipt.base and not bases:
                continue
            item.completed = item.completed or (receipt.completed_by(bases[-1]) if bases else receipt)
            lineages[item] = by_token[receipt.token] = [*bases, item.completed]
        return lineages

    def open(self, item: Item) -> list[Run]:
        """Returns the runs in a file, or none if it turns out to be faulty."""
        with self._noting_faults(item):
            assert item.header
            content = self._endpoint.open(item.header, self._files.read(item.path, item.header.size + 1))
            item.verified = True
            return content if isinstance(content, list) else []
        return []

    def verify(self, item: Item) -> bool:
        """Reads all of it, since a sound manifest says nothing of a flipped bit further on."""
        if item.header and not item.verified and not item.fault:
            with self._noting_faults(item):
                item.header.authenticate(self._files.read(item.path, item.header.size + 1))
                item.verified = True
        return item.verified and not item.fault

    def secure(self, item: Item) -> bool:
        """Whether other files may go in favour of this one. A carrier may have left it unflushed."""
        if self.verify(item):
            with self._noting_faults(item):
                self._files.flush(item.path)
                self._files.sync_folder(self.path)
        return not item.fault

    def write(self, data: bytes, prefix: str = "") -> Item:
        name = prefix + names.name_for(data, self._endpoint.keyring.current, self._writer)
        self._publish(self.path / name, data)
        item = self._add(name, len(data), Role.AS_WRITTEN)
        item.header = self._endpoint.read_header(data)
        item.label, item.verified = self._endpoint.read_label(item.header, data), True
        item.outdated = not self._endpoint.is_current(item.header, item.label)
        return item

    def remove(self, item: Item) -> None:
        """Reports a file that can't be removed, and leaves it as `stuck`: it must not hold up the rest."""
        try:
            self._files.remove(item.path)
        except OSError as error:
            item.stuck = error
            self._endpoint.skip(item.path, f"no longer needed, but it can't be removed: {error.strerror}")
            return
        self._items.pop(item.path.name, None)
        self._files.sync_folder(self.path)

    def replace(self, item: Item, data: bytes, can_make_good: bool) -> None:
        """Writes `data` and removes the file. Raises OSError, and leaves the file, if there is no room.

        On a full medium the file goes first, but only if the store holds its ops, since the power may fail in between.
        """
        try:
            self.write(data)
        except OSError as error:
            if error.errno not in NO_ROOM or not can_make_good or not self._make_way(item, len(data)):
                raise
            self._swap(item, data, error)
        else:
            self.remove(item)

    def _make_way(self, item: Item, size: int) -> bool:
        """Whether that many bytes fit in the file's place, if need be at the cost of receipts, which hold no note."""
        room = self._files.room(self.path)
        shortfall = room.taken_by(size) - room.taken_by(item.size) - room.free_bytes
        receipts = [other for other in self.items() if isinstance(other.label, Receipt) and not other.stuck]
        if shortfall > sum(room.taken_by(receipt.size) for receipt in receipts):
            return False
        for receipt in sorted(receipts, key=lambda other: not other.own):
            if shortfall > 0:
                self.remove(receipt)
                shortfall -= 0 if receipt.stuck else room.taken_by(receipt.size)
        return shortfall <= 0

    def _swap(self, item: Item, data: bytes, no_room: OSError) -> None:
        original = self._files.read(item.path, item.size)
        self.remove(item)
        if item.stuck:
            raise no_room
        try:
            self.write(data)
        except OSError:  # Under a quota, or beside another writer, the room was not there after all.
            self._items[item.path.name] = item
            self._publish(item.path, original)
            raise

    def _publish(self, path: Path, data: bytes) -> None:
        """Writes a file, and again if its temporary file was removed meanwhile, as by a clone or a purge."""
        for _ in range(WRITE_RETRIES):
            with suppress(FileNotFoundError):
                return publish(self._files, path, [data], _FILE_MODE)
        return publish(self._files, path, [data], _FILE_MODE)

    def _examine(self, name: str, size: int) -> None:
        role = names.role_of(name)
        if role is Role.PLACEHOLDER and not self._is_attic:
            self._endpoint.warn(self.path / name, _PLACEHOLDER)
        elif role and (names.is_surely_envelope(name) or self._starts_like_envelope(name)):
            self._read_label(self._add(name, size, Role.LEFTOVER if self._is_attic else role))

    def _starts_like_envelope(self, name: str) -> bool:
        try:
            return self._files.read(self.path / name, len(envelope.MAGIC)) == envelope.MAGIC
        except OSError:
            return False

    def _add(self, name: str, size: int, role: Role) -> Item:
        # A leftover bears the mark of the file that it copies, but it is the carrier's, which may still be at work.
        own = role is not Role.LEFTOVER and any(names.is_written_by(name, *mark) for mark in self._own_marks)
        self._items[name] = Item(self.path / name, size, role, own)
        return self._items[name]

    def _read_label(self, item: Item) -> None:
        with self._noting_faults(item):
            start = self._files.read(item.path, FIRST_READ_BYTES)
            item.header = header = self._endpoint.read_header(start)
            if len(start) == FIRST_READ_BYTES < header.manifest_end:
                start = self._files.read(item.path, header.manifest_end)
            # First, because a purge needs to know what a damaged file held. The manifest has a tag of its own.
            item.label = self._endpoint.read_label(header, start)
            item.outdated = not self._endpoint.is_current(header, item.label)
            envelope.check_size(header, item.size)
            if len(start) == header.size:
                header.authenticate(start)
                item.verified = True

    @contextmanager
    def _noting_faults(self, item: Item) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:  # Another node has just merged it into a file that we haven't seen.
            item.fault = error
            self._items.pop(item.path.name, None)
            self.changed_under_us = True
        except (PeerError, OSError) as error:
            item.fault = error
            # A node that joined after a rotation has no use for the notice, and no key for it.
            is_others_notice = isinstance(error, ForeignError) and names.is_notice(item.path.name)
            if not item.temporary and not is_others_notice and not isinstance(error, NotAddressedError):
                self._endpoint.skip(
                    item.path, error if isinstance(error, PeerError) else f"unreadable: {error.strerror}"
                )
