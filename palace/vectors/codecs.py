"""How an encoder's vectors are kept and compared. Each codec estimates the inner product with a query."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Codes, Floats, Mask, Rows
from mnemule.palace.kernels.hamming import hamming_top_k
from mnemule.palace.vectors import pq, rabitq
from mnemule.palace.vectors.pages import PAGED_MIN_ROWS, Pages, paginate
from mnemule.palace.vectors.rabitq import Probe, Rabitq

SCORE_BLOCK_ROWS = 512
RABITQ_SHORTLIST_EXTRA = 10
BINARY_SHORTLIST_FACTOR = 8
SCAN_MIN_SHARE = 0.25  # A smaller share of a block's rows is copied out, and its pages are not used.
INT8_MAX = 127


class Block(NamedTuple):
    """Encoded vectors. A row's estimate is its code's product with the query, times one factor, plus the other."""

    codes: Codes
    factors: Floats
    pages: Pages | None = None
    book: NDArray[np.float16] | None = None

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        return cls(np.concatenate([b.codes for b in blocks]), np.concatenate([b.factors for b in blocks]))

    def take(self, rows: Rows | Mask) -> "Block":
        return Block(self.codes[rows], self.factors[rows], None, self.book)


class Among(NamedTuple):
    """The rows of a block that a search may return."""

    rows: Rows  # Ascending.
    mask: Mask | None  # The same, if they are many enough to scan in place.

    @classmethod
    def of(cls, rows: Rows, total: int) -> "Among":
        if len(rows) < SCAN_MIN_SHARE * total:
            return cls(rows, None)
        mask = np.zeros(total, np.bool_)
        mask[rows] = True
        return cls(rows, mask)


# Given a count, at least that many best rows, or all, in no order; and their estimates.
Nearest = Callable[[Block, Among, int], tuple[Rows, Floats]]


class Codec(ABC):
    """Encodes each vector's difference from `centre`, which spends no bits on what all texts have in common."""

    def __init__(self, centre: Floats) -> None:
        self._centre = centre
        self._correction = centre / np.float32(centre @ centre or 1)  # Its product with the centre is 1.

    def encode(self, vectors: Floats) -> Block:
        residuals = vectors - self._centre
        codes, scales = self._encode(residuals)
        return Block(codes, np.stack([scales, residuals @ self._centre], axis=1).astype(np.float32))

    def decode(self, block: Block) -> Floats:
        """Returns the vectors as far as their codes tell: a product with one is an unbiased estimate."""
        residuals = self._decode(block) * block.factors[:, :1]
        # The second factor holds the exact product with the centre, which the code only estimates.
        errors = block.factors[:, 1] - residuals @ self._centre
        corrections = errors[:, None] * self._correction
        vectors: Floats = self._centre + residuals + corrections
        return vectors

    def is_unfinished(self, block: Block) -> bool:
        return False

    def finish(self, block: Block) -> tuple[Block, Rows | None]:
        """Returns the form in which a merged block is best kept, and the new order of its rows if that changed."""
        return block, None

    def searcher(self, query: Floats) -> Nearest:
        nearest = self._searcher(query - self._centre)
        shared = query @ self._centre

        def with_centre(block: Block, among: Among, count: int) -> tuple[Rows, Floats]:
            rows, estimates = nearest(block, among, count)
            return rows, estimates + shared

        return with_centre

    @abstractmethod
    def _encode(self, residuals: Floats) -> tuple[Codes, Floats]: ...

    @abstractmethod
    def _decode(self, block: Block) -> Floats: ...

    @abstractmethod
    def _searcher(self, residual: Floats) -> Nearest: ...


class _QuantisedCodec(Codec):
    _bits: int | None = None  # For each dimension. None takes as many as fit.

    def __init__(self, centre: Floats) -> None:
        super().__init__(centre)
        self._quantiser = Rabitq(len(centre), self._bits)

    def _encode(self, residuals: Floats) -> tuple[Codes, Floats]:
        return self._quantiser.encode(residuals)

    def _decode(self, block: Block) -> Floats:
        return self._quantiser.rotate_back(self._quantiser.points(block.codes))


class RabitqCodec(_QuantisedCodec):
    """Keeps a vector as a RaBitQ code, and sorts a large block into pages."""

    def is_unfinished(self, block: Block) -> bool:
        return block.pages is None and len(block.codes) >= PAGED_MIN_ROWS

    def finish(self, block: Block) -> tuple[Block, Rows | None]:
        if not self.is_unfinished(block):
            return block, None
        pages, order = paginate(self._quantiser, block.codes, block.factors)
        return block.take(order)._replace(pages=pages), order

    def _searcher(self, residual: Floats) -> Nearest:
        probe = self._quantiser.probe(residual)

        def nearest(block: Block, among: Among, count: int) -> tuple[Rows, Floats]:
            rows = among.rows
            wanted = count + max(RABITQ_SHORTLIST_EXTRA, count // 4)
            if len(rows) > wanted:
                rows = _shortlist(block, among, probe, wanted)
            return rows, rabitq.estimates(block.codes, block.factors, probe, rows)

        return nearest


def _shortlist(block: Block, among: Among, probe: Probe, count: int) -> Rows:
    if among.mask is None:
        size = len(among.rows)
        return among.rows[_shortlist(block.take(among.rows), Among.of(np.arange(size), size), probe, count)]
    if block.pages:
        ranges = block.pages.nearest(probe, len(among.rows) / len(among.mask))
    else:
        ranges = np.array([[0, len(block.codes)]])
    return rabitq.shortlist(block.codes, block.factors, probe, ranges, among.mask, count)


class BinaryCodec(_QuantisedCodec):
    """Keeps a vector as 768 signs. The nearest by Hamming distance are scored against the exact query."""

    _bits = 1

    def _searcher(self, residual: Floats) -> Nearest:
        probe = self._quantiser.probe(residual)
        signs = np.packbits(probe.weights > 0)

        def nearest(block: Block, among: Among, count: int) -> tuple[Rows, Floats]:
            wanted = count * BINARY_SHORTLIST_FACTOR
            if among.mask is None:
                rows = among.rows[hamming_top_k(block.codes[among.rows], signs, wanted)[1]]
            else:
                rows = hamming_top_k(block.codes, signs, wanted * len(among.mask) // len(among.rows))[1]
                rows = rows[among.mask[rows]]
            return rows, rabitq.estimates(block.codes, block.factors, probe, rows)

        return nearest


class Int8Codec(Codec):
    """Keeps a byte for each dimension of a vector."""

    def _encode(self, residuals: Floats) -> tuple[Codes, Floats]:
        scales = np.abs(residuals).max(axis=1) / INT8_MAX
        levels = np.rint(residuals / np.where(scales > 0, scales, 1)[:, None])
        return levels.astype(np.int8).view(np.uint8), scales

    def _decode(self, block: Block) -> Floats:
        return block.codes.view(np.int8).astype(np.float32)

    def _searcher(self, residual: Floats) -> Nearest:
        def nearest(block: Block, among: Among, count: int) -> tuple[Rows, Floats]:
            found = _estimates(block, among.rows, lambda codes: codes.view(np.int8).astype(np.float32) @ residual)
            return among.rows, found

        return nearest


class PqCodec(RabitqCodec):
    """Keeps vectors by product quantisation, and as RaBitQ codes until a merge has enough to learn a codebook."""

    def is_unfinished(self, block: Block) -> bool:
        return block.book is None and len(block.codes) >= pq.TRAINING_MIN_ROWS

    def finish(self, block: Block) -> tuple[Block, Rows | None]:
        if not self.is_unfinished(block):
            return block, None
        vectors = self._quantiser.points(block.codes) * block.factors[:, :1]
        codes, book = pq.train(vectors)
        kept = book[np.arange(pq.SLICES), codes].reshape(vectors.shape)
        # One length for all rows would favour those that the codebook happens to fit well.
        scales = np.linalg.norm(vectors, axis=1) / np.maximum(np.linalg.norm(kept, axis=1), np.finfo(np.float32).tiny)
        return Block(codes, np.stack([scales, block.factors[:, 1]], axis=1), None, book.astype(np.float16)), None

    def _decode(self, block: Block) -> Floats:
        if block.book is None:
            return super()._decode(block)
        slices = block.book[np.arange(pq.SLICES), block.codes].astype(np.float32)
        return self._quantiser.rotate_back(slices.reshape(len(block.codes), -1))

    def _searcher(self, residual: Floats) -> Nearest:
        staged = super()._searcher(residual)
        rotated = self._quantiser.rotate(residual)

        def nearest(block: Block, among: Among, count: int) -> tuple[Rows, Floats]:
            if block.book is None:
                return staged(block, among, count)
            return among.rows, _estimates(block, among.rows, pq.scorer(block.book, rotated))

        return nearest


def _estimates(block: Block, rows: Rows, products: Callable[[Codes], Floats]) -> Floats:
    found = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), SCORE_BLOCK_ROWS):
        some = slice(start, start + SCORE_BLOCK_ROWS)
        found[some] = products(block.codes.take(rows[some], axis=0))
    factors = block.factors.take(rows, axis=0)
    return found * factors[:, 0] + factors[:, 1]


CODECS: dict[str, type[Codec]] = {"rabitq": RabitqCodec, "binary": BinaryCodec, "int8": Int8Codec, "pq": PqCodec}
