"""Which of this node's ops a spool holds, and which it lacks."""

from mnemule.crdt.chains import Chains
from mnemule.crdt.ops import PILL_STREAM
from mnemule.crdt.opset import OpSet
from mnemule.spool.folder import Folder, Item
from mnemule.transport.parcels import Holding, Manifest


class Stock:
    """Goes by the files that the folders hold at the moment of each call. `needed` is what they ought to hold."""

    def __init__(self, folders: list[Folder], chains: Chains, bare: OpSet, needed: OpSet) -> None:
        self.folders = folders
        self.chains = chains
        self.bare = bare
        self.needed = needed
        self._holdings: dict[Item, Holding] = {}
        self._agreements: dict[Item, bool] = {}

    def holding(self, item: Item, manifest: Manifest) -> Holding:
        if item not in self._holdings:
            self._holdings[item] = manifest.holding(self.chains)
        return self._holdings[item]

    def agrees_on_erasures(self, item: Item, holding: Holding) -> bool:
        """Whether a file has erased just those of its ops that this node has. Many erasures make that slow to tell."""
        if item not in self._agreements:
            self._agreements[item] = holding.bare == holding.ops & self.bare
        return self._agreements[item]

    def trusted(self, folder: Folder) -> list[tuple[Item, Holding]]:
        """Returns the parcels whose ops a reader will get.

        Our copy of a disputed file may be sound while a carrier hands out a bad one, and its writer may never be back.
        A bare op whose pill we don't have is as good as missing, and so is its run, which is taken in as a whole.
        """
        parcels = ((item, self.holding(item, manifest)) for item, manifest in folder.parcels() if not item.disputed)
        return [
            (item, holding)
            for item, holding in parcels
            if self.agrees_on_erasures(item, holding) or holding.bare <= (holding.ops & self.bare)
        ]

    def lacking(self) -> OpSet:
        """Returns the ops that are needed and in no trusted file."""
        return self.needed - OpSet.union(holding.ops for folder in self.folders for _, holding in self.trusted(folder))

    def lacking_pills(self) -> OpSet:
        branches = self.chains.branches
        return OpSet(stretch for stretch in self.lacking() if branches[stretch.branch].chain.stream == PILL_STREAM)

    def has_erased_text(self, holding: Holding) -> bool:
        return holding.dropped or not (holding.ops & self.bare) <= holding.bare
