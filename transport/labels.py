"""What an envelope's manifest says that it is: a parcel, a receipt or a notice."""

from mnemule.crdt.packing import shaped, unpack
from mnemule.transport.envelope import ForeignError
from mnemule.transport.parcels import Manifest
from mnemule.transport.receipts import Receipt
from mnemule.transport.retirement import NOTICE_KIND, Notice

PARCEL_KIND, RECEIPT_KIND = 1, 2
# Each sync reads every manifest in a spool again, and a large fleet or an erased user makes them long. So the long ones
# are kept, up to this size in all. They name ops and nodes, and hold no note's text.
KEPT_MIN_BYTES = 512
KEPT_MAX_BYTES = 1024 * 1024

Label = Manifest | Receipt | Notice


class _Kept:
    """Threads share it without a lock: at worst, one of them misses a label or the size is off by one."""

    def __init__(self) -> None:
        self.labels: dict[bytes, Label] = {}
        self._size_bytes = 0

    def add(self, manifest: bytes, label: Label) -> None:
        if self._size_bytes + len(manifest) > KEPT_MAX_BYTES:
            self.labels, self._size_bytes = {}, 0
        self.labels[manifest] = label
        self._size_bytes += len(manifest)


_kept = _Kept()


def read_label(manifest: bytes) -> Label:
    """Returns what a manifest says. Raises PeerError if it is malformed or of an unknown kind."""
    label = _kept.labels.get(manifest)
    if label is None:
        label = _parsed(manifest)
        if KEPT_MIN_BYTES <= len(manifest) <= KEPT_MAX_BYTES:
            _kept.add(manifest, label)
    return label


def _parsed(manifest: bytes) -> Label:
    kind, fields = shaped(unpack(manifest), int, list)
    if kind == NOTICE_KIND:
        return Notice.from_fields(fields)
    if kind not in (PARCEL_KIND, RECEIPT_KIND):
        raise ForeignError(f"an envelope of kind {kind}, which this release doesn't know; upgrade mnemule")
    return Manifest.from_fields(fields) if kind == PARCEL_KIND else Receipt.from_fields(fields)
