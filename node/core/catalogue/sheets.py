"""A sheet: the catalogue of one stretch of the log, which never changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.node.core.catalogue.entries import Entry, FieldPath, Mark
from mnemule.node.core.catalogue.values import Values, line_of
from mnemule.palace.kernels.arrays import Mask
from mnemule.palace.segments import container
from mnemule.palace.segments.container import Contents, Pieces, UnusableSegmentError
from mnemule.palace.segments.segment import Span

VERSION = 1  # Raise it with any change to what an entry holds: older sheets are then made again.

Keys = NDArray[np.uint32]


class Columns(NamedTuple):
    """An array for each field of `Row`."""

    key: Keys
    stamp: NDArray[np.uint64]
    id_start: NDArray[np.uint64]
    said_ms: NDArray[np.int64]
    last_day: NDArray[np.int32]
    digest: NDArray[np.uint32]
    marks: NDArray[np.uint8]
    hidden_at: NDArray[np.uint64]
    repeats: NDArray[np.uint16]


_TYPES = (np.uint32, np.uint64, np.uint64, np.int64, np.int32, np.uint32, np.uint8, np.uint64, np.uint16)


@dataclass(frozen=True, eq=False)
class Sheet:
    span: Span
    epoch: bytes  # It holds only while the log is in this epoch.
    columns: Columns
    values: Values
    gone: Keys  # Keys that have no row here, and whose rows in earlier sheets no longer count.
    unsettled: Keys  # Positions whose notes may change with no op of their own, and so are read afresh each time.

    @classmethod
    def of(cls, span: Span, epoch: bytes, entries: list[Entry], gone: list[int], unsettled: list[int]) -> "Sheet":
        rows = [entry.row for entry in entries]
        columns = Columns._make(np.array([row[at] for row in rows], kind) for at, kind in enumerate(_TYPES))
        values = Values.of(entry.leaves for entry in entries)
        return cls(span, epoch, columns, values, np.array(gone, np.uint32), np.array(unsettled, np.uint32))

    @classmethod
    def joined(cls, sheets: Sequence["Sheet"], keep: Sequence[Mask]) -> "Sheet":
        """Returns one sheet in place of adjacent ones. Of the rows that are not kept, it holds nothing but keys."""
        span = Span.joined([sheet.span for sheet in sheets])
        pairs = list(zip(sheets, keep, strict=True))
        kept = [[column[mask] for column in sheet.columns] for sheet, mask in pairs]
        columns = Columns._make(np.concatenate(parts) for parts in zip(*kept, strict=True))
        named = np.concatenate([keys for sheet, mask in pairs for keys in (sheet.gone, sheet.columns.key[~mask])])
        # No earlier sheet has a key from this one's start on.
        gone = np.setdiff1d(named[named < span.start], columns.key)
        values = Values.joined([sheet.values for sheet in sheets], keep)
        unsettled = np.unique(np.concatenate([sheet.unsettled for sheet in sheets]))
        return cls(span, sheets[0].epoch, columns, values, gone, unsettled)

    def __len__(self) -> int:
        return len(self.columns.key)

    def marked(self, marks: Mark) -> Mask:
        """Returns the rows that have any of these marks."""
        return (self.columns.marks & marks.value).astype(np.bool_)

    def mask_of(self, rows: NDArray[np.unsignedinteger[Any]]) -> Mask:
        mask = np.zeros(len(self), np.bool_)
        mask[rows] = True
        return mask

    def with_field(self, path: FieldPath) -> Mask:
        return self.mask_of(self.values.of_field(path).all_rows())

    def with_text(self, name: str, text: str) -> Mask:
        """Returns the rows in which one of a note's own fields is this text."""
        field = self.values.of_field((name,))
        return self.mask_of(field.rows_with(np.array(field.equal_to(line_of(text)), np.intp)))


def encode(sheet: Sheet) -> Pieces:
    header = {"catalogue": VERSION, "span": list(sheet.span), "epoch": sheet.epoch}
    arrays = sheet.columns._asdict() | sheet.values._asdict() | {"gone": sheet.gone, "unsettled": sheet.unsettled}
    return container.encode(header, arrays)


def decode(contents: Contents) -> Sheet:
    header, arrays, _ = contents.require_sound()
    if header.get("catalogue") != VERSION:
        raise UnusableSegmentError("was written by another release")
    columns = Columns._make(arrays[name] for name in Columns._fields)
    values = Values._make(arrays[name] for name in Values._fields)
    return Sheet(Span(*header["span"]), header["epoch"], columns, values, arrays["gone"], arrays["unsettled"])
