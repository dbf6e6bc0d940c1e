"""Writing what a spool lacks, and removing what it no longer needs."""

from mnemule.crdt.opset import OpSet
from mnemule.spool import names
from mnemule.spool.compaction import seal_whole
from mnemule.spool.files import NO_ROOM
from mnemule.spool.folder import Folder, Item
from mnemule.spool.stock import Stock
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.envelope import ForeignError
from mnemule.transport.parcels import Manifest, into_parcels
from mnemule.transport.receipts import Receipt
from mnemule.transport.retirement import seal_notice

# On average a sync reads this much of the spool in full, so that rot is found at a cost that doesn't grow.
SPOT_CHECK_BYTES = 512 * 1024


class Outbox:
    """The stock's other folders hold files that count as present, and that are not ours to change."""

    def __init__(self, endpoint: Endpoint, folder: Folder, stock: Stock, is_private: bool) -> None:
        self._endpoint = endpoint
        self._folder = folder
        self._stock = stock
        self._is_private = is_private  # Whether it is this node's alone, unlike the folder on a stick.

    def inspect(self, complaints: set[str]) -> None:
        """Marks the files that peers have complained of, and reads a few others in full."""
        for folder in self._stock.folders:
            for item in folder.items():
                item.disputed = item.path.name in complaints
        parcels = [(folder, item) for folder in self._stock.folders for item, _ in folder.parcels()]
        unread = [(folder, item) for folder, item in parcels if not item.verified]
        start, budget = self._draw(len(unread)), SPOT_CHECK_BYTES
        for folder, item in unread[start:] + unread[:start]:
            # A file that doesn't fit is read by chance, in proportion to the share of it that does.
            if budget > 0 and self._draw(item.size) < budget:
                folder.verify(item)
            budget -= item.size

    def clear_delivered(self, peer_names: set[str]) -> None:
        # The peer reseals mail in which it finds erased text, and the file then bears its mark.
        marks = [(key.naming_key, name) for key in self._endpoint.keyring.keys for name in peer_names]
        for item, manifest in self._folder.parcels():
            holding = self._stock.holding(item, manifest)
            ours = item.own or any(names.is_written_by(item.path.name, *mark) for mark in marks)
            if ours and holding.known and not holding.ops & self._stock.needed:
                self._folder.remove(item)

    def leave_notices(self) -> None:
        """Writes a notice under each retired key that has none yet, for the nodes that still use it."""
        keyring = self._endpoint.keyring
        for key in keyring.retired:
            present = (item for folder in self._stock.folders for item, _ in folder.notices(key))
            if all(item.disputed for item in present):
                self._folder.write(seal_notice(keyring, key, self._endpoint.random), names.NOTICE_PREFIX)

    def fill(self) -> None:
        """Writes the ops that are needed and in no sound file."""
        lacking, done = self._stock.lacking(), 0
        for parcel in into_parcels(self._endpoint.runs(self._stock.chains, lacking)):
            self._folder.write(self._endpoint.seal_parcel(parcel))
            count = sum(len(run.ops) for run in parcel)
            self._endpoint.report["sent"] += count
            done = min(done + count, len(lacking))
            self._endpoint.progress("Sending", done, len(lacking))

    def collect(self) -> None:
        """Removes our own faulty files, and those under a retired key whose ops are there under the current one."""
        folder = self._folder
        for item in folder.items():
            if item.own and (item.temporary or (item.fault and not isinstance(item.fault, ForeignError | OSError))):
                folder.remove(item)
        retired = folder.sound(retired=True)
        lacking = self._stock.lacking() if retired else OpSet()
        for item in retired:
            if isinstance(item.label, Receipt) or self._is_resealed(item, lacking):
                folder.remove(item)

    def withdraw_disputed(self) -> None:
        """Removes our files that reached a peer damaged. Call it after `fill` has made them good.

        The copy here may be sound, but a carrier won't send a file again under the same name. In a private outbox that
        goes for any file, such as one that this node wrote before it joined the fleet and can no longer open.
        """
        for item in self._folder.items():
            if item.disputed and (item.own or self._is_private) and self._loses_nothing(item):
                self._folder.remove(item)

    def make_room(self) -> None:
        """Makes room on a full medium: removes what is of no use, and reseals files of a retired key in place."""
        self.collect()
        for item, manifest in sorted(self._folder.parcels(retired=True), key=lambda parcel: parcel[1].arrival_order):
            holding = self._stock.holding(item, manifest)
            if not holding.known:
                continue
            ops = holding.ops & self._stock.lacking()
            if ops & self._stock.bare:
                ops |= self._stock.lacking_pills()
            if not ops:
                self._folder.remove(item)
            elif data := seal_whole(self._endpoint, self._stock.chains, ops):
                self._replace_if_room(item, data, len(ops))

    def _replace_if_room(self, item: Item, data: bytes, count: int) -> None:
        try:
            self._folder.replace(item, data, can_make_good=True)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
        else:
            self._endpoint.report["sent"] += count

    def _is_resealed(self, item: Item, lacking: OpSet) -> bool:
        if not isinstance(item.label, Manifest):
            return False
        holding = self._stock.holding(item, item.label)
        return holding.known and not holding.ops & lacking

    def _loses_nothing(self, item: Item) -> bool:
        """Whether the file can go. Another node's sound parcel can't while it has ops that this node lacks."""
        if item.own or item.fault or not isinstance(item.label, Manifest):
            return True
        return self._stock.holding(item, item.label).known

    def _draw(self, limit: int) -> int:
        return int.from_bytes(self._endpoint.random(4)) % max(limit, 1)
