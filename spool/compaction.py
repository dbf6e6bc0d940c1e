"""Merging a spool's small files in tiers, so that an op is rewritten only a few times."""

from typing import NamedTuple

from mnemule.crdt.chains import Chains
from mnemule.crdt.opset import OpSet
from mnemule.spool.folder import Folder, Item
from mnemule.spool.names import Role
from mnemule.spool.stock import Stock
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.parcels import PARCEL_TARGET_BYTES, Manifest, into_parcels

TIER_FAN_IN = 8
TIER_FIRST_BYTES = 4096


class Parcel(NamedTuple):
    item: Item
    size: int
    ops: OpSet

    @property
    def rank(self) -> tuple[bool, int, str]:
        """Returns a file's place in the order of keeping.

        A file goes only for one that ranks before it. Renamed files come last: older releases don't read them.
        """
        return self.item.role is not Role.AS_WRITTEN, -len(self.ops), self.item.path.name


def seal_whole(endpoint: Endpoint, chains: Chains, ops: OpSet) -> bytes | None:
    """Returns one envelope with all these ops, or None if they are too many or some are damaged in the store."""
    # Runs may reach on to the next signature, so the result can be somewhat larger than the files that it replaces.
    runs = next(into_parcels(endpoint.runs(chains, ops), 2 * PARCEL_TARGET_BYTES), [])
    if not runs or not ops <= Manifest.of(runs).holding(chains).ops:
        return None
    return endpoint.seal_parcel(runs)


class Compactor:
    def __init__(self, endpoint: Endpoint, folder: Folder, stock: Stock, own_files_only: bool) -> None:
        self._endpoint = endpoint
        self._folder = folder
        self._stock = stock
        self._own_files_only = own_files_only

    def compact(self) -> None:
        self.remove_superseded()
        while (group := self._next_merge()) and self._merge(group):
            self.remove_superseded()
            if any(parcel.item in self._folder for parcel in group):
                return

    def remove_superseded(self) -> None:
        """Removes each file that another holds more than, or the same as under a lower name.

        No two go for each other.
        """
        parcels = sorted(self._settled(), key=lambda parcel: parcel.rank)
        if sum(len(parcel.ops) for parcel in parcels) == len(OpSet.union(parcel.ops for parcel in parcels)):
            return
        kept: list[Parcel] = []
        for parcel in parcels:
            if any(parcel.ops <= other.ops and self._folder.secure(other.item) for other in kept):
                self._folder.remove(parcel.item)
            else:
                kept.append(parcel)

    def _settled(self) -> list[Parcel]:
        """Returns the files that we understand in full: we hold all their ops, and agree on which are erased.

        One that can't be removed is left out, or each sync would merge it once more.
        """
        stock, settled = self._stock, []
        for item, holding in stock.trusted(self._folder):
            assert isinstance(item.label, Manifest)
            is_ours_to_merge = (item.own or not self._own_files_only) and not item.stuck
            if is_ours_to_merge and holding.known and stock.agrees_on_erasures(item, holding):
                settled.append(Parcel(item, item.label.size, holding.ops & stock.needed))
        return settled

    def _next_merge(self) -> list[Parcel]:
        parcels = sorted(self._mergeable(), key=lambda parcel: (parcel.size, parcel.item.path.name))
        limit = TIER_FIRST_BYTES
        while parcels:
            tier = [parcel for parcel in parcels if parcel.size < limit]
            parcels, limit = parcels[len(tier) :], limit * TIER_FAN_IN
            if len(tier) >= TIER_FAN_IN:
                while sum(parcel.size for parcel in tier) > PARCEL_TARGET_BYTES:
                    tier.pop()
                if len(tier) > 1:
                    return tier
        return []

    def _mergeable(self) -> list[Parcel]:
        """Leaves out files that stay only because their merged copy was renamed, which would be merged for ever."""
        settled = self._settled()
        renamed = [parcel for parcel in settled if parcel.item.role is Role.RENAMED]
        return [parcel for parcel in settled if not any(_is_within(parcel, other) for other in renamed)]

    def _merge(self, group: list[Parcel]) -> bool:
        data = seal_whole(self._endpoint, self._stock.chains, OpSet.union(parcel.ops for parcel in group))
        if data:
            self._folder.write(data)
        return data is not None


def _is_within(parcel: Parcel, other: Parcel) -> bool:
    return len(parcel.ops) < len(other.ops) and parcel.ops <= other.ops
