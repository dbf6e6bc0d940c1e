"""Taking erased text and dropped months out of a spool, and saying where that can't be done."""

import os
from contextlib import suppress

from blake3 import blake3

from mnemule.crdt.chains import Chains
from mnemule.crdt.errors import DiskFullError
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import Run
from mnemule.spool.files import NO_ROOM
from mnemule.spool.folder import Folder, Item
from mnemule.spool.stock import Stock
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.parcels import PARCEL_TARGET_BYTES, Manifest, Range, into_parcels

PURGED_FILES = "purged files"
PURGED_FILES_REMEMBERED = 1024
_FINGERPRINT_BYTES = 6
_CAME_BACK = (
    "it holds erased text, and came back after it was removed: the carrier still has it. "
    "Its writer's next sync removes it there, unless the carrier never deletes"
)
_DAMAGED_AND_BACK = "it is damaged, may hold erased text, and came back after it was removed; delete it on the server"


class Purge:
    """One sync's purge. Make it before any file is removed, for whatever reason, so that it sees what has come back."""

    def __init__(self, endpoint: Endpoint, stocks: dict[Folder, Stock], own: Folder) -> None:
        self._endpoint = endpoint
        self._stocks = stocks
        self._own = own
        self._purged_before: list[bytes] = endpoint.replica.recall(PURGED_FILES, [])
        self._tainted = {item: folder for folder in stocks for item in folder.items() if self._is_tainted(folder, item)}
        self._obstacles: dict[Item, OSError] = {}

    @property
    def lacks_room(self) -> bool:
        """Whether erased text stays because there was no room for the rest of its file."""
        left = (error for item, error in self._obstacles.items() if item in self._tainted[item])
        return any(error.errno in NO_ROOM for error in left)

    def clean(self, folder: Folder) -> None:
        stock = self._stocks[folder]
        for item in folder.items():
            if item not in folder:
                continue
            if isinstance(item.label, Manifest) and not item.fault:
                holding = stock.holding(item, item.label)
                # Ops that we have yet to place can be judged only by their headers.
                if not holding.known or stock.has_erased_text(holding):
                    self._reseal(folder, item, holding.known)
            # What is left of a torn or damaged file can still be decrypted.
            if item.fault and self._is_tainted(folder, item):
                self._tainted[item] = folder
                if not self._is_futile(folder, item):
                    folder.remove(item)

    def finish(self) -> None:
        """Cleans every folder, and reports each file in which erased text lives on."""
        for folder in self._stocks:
            self.clean(folder)
        before, purged = set(self._purged_before), []
        for item, folder in self._tainted.items():
            if item in folder:
                self._endpoint.warn(item.path, self._why_it_stays(item), is_erased_text=True)
            elif _fingerprint(item) in before:
                self._endpoint.warn(item.path, _CAME_BACK, is_erased_text=True)
            else:
                purged.append(_fingerprint(item))
        if purged:
            remembered = [*purged, *self._purged_before][:PURGED_FILES_REMEMBERED]
            with suppress(DiskFullError):
                self._endpoint.replica.revise({PURGED_FILES: lambda _: remembered})

    def _is_tainted(self, folder: Folder, item: Item) -> bool:
        return may_hold_erased_text(self._stocks[folder], item)

    def _is_futile(self, folder: Folder, item: Item) -> bool:
        """Whether removing the file again is of no use. A mere suspect leaves another node's folder only once."""
        return folder is not self._own and item.label is None and _fingerprint(item) in self._purged_before

    def _why_it_stays(self, item: Item) -> str:
        if error := item.stuck or self._obstacles.get(item):
            return f"it still holds erased text, and can't be replaced: {error.strerror}"
        if item.label is None:
            return _DAMAGED_AND_BACK
        return "it still holds erased text, until the erasure itself can be written there"

    def _reseal(self, folder: Folder, item: Item, is_known: bool) -> None:
        runs = folder.open(item)
        purged = self._endpoint.replica.without_erased(runs)
        if purged == runs or item.header is None:
            return
        self._tainted[item] = folder
        if item.temporary or not purged or self._is_replaced(folder, item, Manifest.of(purged)):
            folder.remove(item)
            return
        # Without its pill a bare op is not taken in, nor is any later op of its chain. So the pills go in with it.
        stock = self._stocks[folder]
        pills = self._lacking_pills(stock)
        if pills is None or (pills and item.outdated and not self._endpoint.takes_outdated):
            return
        can_make_good = is_known and not Manifest.of(purged).holding(stock.chains).ops & self._endpoint.replica.wanted()
        try:
            # Under its own key: unknown ops under a retired one must not come out looking current.
            folder.replace(item, self._endpoint.seal_parcel(pills + purged, item.header), can_make_good)
        except OSError as error:
            self._obstacles[item] = error

    def _lacking_pills(self, stock: Stock) -> list[Run] | None:
        """Returns the pills that the spool lacks, or None if they are too many to share a file."""
        parcels = into_parcels(self._endpoint.runs(stock.chains, stock.lacking_pills()), PARCEL_TARGET_BYTES)
        first = next(parcels, [])
        return None if next(parcels, None) else first

    def _is_replaced(self, folder: Folder, item: Item, purged: Manifest) -> bool:
        """Whether the rest of its ops are there already, as when a carrier has brought it back or it is stuck."""
        stock = self._stocks[folder]
        for other, manifest in folder.parcels(item.outdated):
            is_twin = set(purged.ranges) <= set(manifest.ranges) and other not in self._tainted
            if is_twin and not other.disputed and folder.secure(other):
                return True
        holding = purged.holding(stock.chains)
        rest = holding.ops & stock.needed if folder is self._own else holding.ops
        for other, held in stock.trusted(folder) if holding.known else ():
            if held.ops & rest and other not in self._tainted and folder.secure(other):
                rest -= held.ops
        return holding.known and not rest


def may_hold_erased_text(stock: Stock, item: Item) -> bool:
    """Whether a file holds erased text, as far as its manifest tells. One that is damaged there may well do so."""
    if not stock.bare and not stock.chains.dropped:
        return False
    if not isinstance(item.label, Manifest):
        return item.label is None and item.damaged
    if item.fault:
        return any(_overlaps(entry, stock.chains, stock.bare) for entry in item.label.ranges)
    return stock.has_erased_text(stock.holding(item, item.label))


def _fingerprint(item: Item) -> bytes:
    return blake3(os.fsencode(item.path)).digest(_FINGERPRINT_BYTES)


def _overlaps(entry: Range, chains: Chains, bare: OpSet) -> bool:
    """Goes by sequence numbers alone, since the range may end on an op that has never reached us."""
    if entry.tip.stream in chains.dropped:
        return True
    branches = [branch.number for branch in chains.of(entry.tip.chain)]
    listed = OpSet(Stretch(branch, entry.first, entry.tip.seq) for branch in branches)
    return bool((listed - OpSet(Stretch(branch, *span) for branch in branches for span in entry.bare)) & bare)
