"""The vectors of one stretch of the log. A row is one piece of a note."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Mask, Rows
from mnemule.palace.segments import container
from mnemule.palace.segments.container import Arrays, Contents, Pieces, UnusableSegmentError
from mnemule.palace.segments.segment import Span, unmasked
from mnemule.palace.vectors.codecs import Block, Codec
from mnemule.palace.vectors.pages import Pages
from mnemule.palace.vectors.space import Origin

VECTORS_VERSION = 1  # Raise it with any change to pieces, probes or codecs: older vectors are then encoded again.

_ROW_ARRAYS = ("versions", "codes", "factors")


@dataclass(frozen=True, eq=False)
class VectorSegment:
    span: Span
    origin: Origin
    versions: NDArray[np.uint64]  # Which note, and which text of it.
    block: Block
    gone: NDArray[np.uint32]
    is_whole: bool = True  # If not, some of its notes have to be encoded again.
    damaged: Mask | None = None  # Rows on a page that failed its checksum.

    def __len__(self) -> int:
        return len(self.versions)

    @property
    def keys(self) -> NDArray[np.uint32]:
        return (self.versions >> np.uint64(32)).astype(np.uint32)

    @functools.cached_property
    def by_version(self) -> tuple[NDArray[np.uint64], Rows]:
        """The sorted versions of the sound rows, and those rows."""
        rows = np.argsort(self.versions)
        rows = rows if self.damaged is None else rows[~self.damaged[rows]]
        return self.versions[rows], rows

    def only(self, keep: Mask) -> "VectorSegment":
        """Returns a segment of the kept rows that are sound.

        It has no pages, since their centres are made of all rows.
        """
        keep = keep if self.damaged is None else keep & ~self.damaged
        return replace(self, versions=self.versions[keep], block=self.block.take(keep), damaged=None)


def combine(segments: Sequence[VectorSegment], span: Span, codec: Codec) -> VectorSegment:
    """Joins segments into one, in which a note has only its rows from the last segment that knows it."""
    masks = unmasked([(segment.keys, segment.gone) for segment in segments])
    parts = [segment.only(mask) for segment, mask in zip(segments, masks, strict=True)]
    versions = np.concatenate([part.versions for part in parts])
    block, order = codec.finish(Block.joined([part.block for part in parts]))
    gone = np.setdiff1d(np.concatenate([part.gone for part in parts]), versions >> np.uint64(32)).astype(np.uint32)
    versions = versions if order is None else versions[order]
    return VectorSegment(span, segments[-1].origin, versions, block, gone if span.start else gone[:0])


def encode(segment: VectorSegment) -> Pieces:
    (encoder, codec, witness), block = segment.origin, segment.block
    header = {"vectors": VECTORS_VERSION, "span": segment.span, "encoder": encoder, "codec": codec}
    arrays: Arrays = {"witness": witness, "gone": segment.gone}
    arrays |= {} if block.book is None else {"book": block.book}
    arrays |= block.pages._asdict() if block.pages else {}
    arrays |= {"versions": segment.versions, "factors": block.factors, "codes": block.codes}
    return container.encode(header | {"whole": segment.is_whole}, arrays)


def decode(contents: Contents) -> VectorSegment:
    """Reads a segment from a file.

    Encoding is dear, so a bad page costs only its own rows, unless there is a codebook.
    """
    header, arrays, bad = contents.require_sound(() if "book" in contents.arrays else (*_ROW_ARRAYS, *Pages._fields))
    if header["vectors"] != VECTORS_VERSION:
        raise UnusableSegmentError(f"has vectors of version {header['vectors']}, not {VECTORS_VERSION}")
    pages = Pages._make(arrays[name] for name in Pages._fields) if "page_codes" in arrays and not bad else None
    damaged = [bad[name] for name in _ROW_ARRAYS if name in bad]
    return VectorSegment(
        Span(*header["span"]),
        Origin(header["encoder"], header["codec"], arrays["witness"]),
        arrays["versions"],
        Block(arrays["codes"], arrays["factors"], pages, arrays.get("book")),
        arrays["gone"],
        header["whole"] and not bad,
        np.logical_or.reduce(damaged) if damaged else None,
    )
