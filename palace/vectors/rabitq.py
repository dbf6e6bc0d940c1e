"""RaBitQ (Gao and Long, SIGMOD 2024), with the extra bit of its extension where 96 bytes have room for it.

A vector is rotated at random and snapped to the point of a grid that is nearest in angle. With `y` for that point,
`<x, q>` is estimated as `<y, q> * |x|² / <y, x>`, which is unbiased. A scan does that in integers, with the query cut
to four bits a dimension; the few best rows are then scored against the exact query.
"""

import functools
from typing import NamedTuple

import numpy as np
from blake3 import blake3

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Floats, Mask, Rows
from mnemule.palace.kernels.estimates import QUERY_PLANES, SIGNS, WEIGHT_MAX, exact_estimates, top_estimates
from mnemule.palace.kernels.twins import RABITQ

TWO_BIT_WIDTH = CODE_BITS // 2
QUERY_LEVELS = 2**QUERY_PLANES
QUERY_STEP = 0.335  # In standard deviations: the step with the least error for 16 levels of a normal value.
HADAMARD_SIZE = 128
ROTATION_ROUNDS = 4

_PLANE_BITS = (1 << np.arange(QUERY_PLANES, dtype=np.uint8))[:, None]


class Probe(NamedTuple):
    """A query, ready for codes of one layout."""

    weights: Floats  # What each bit of a code adds if it is set, and takes away if not: a whole number ...
    scale: np.float32  # ... of this unit.
    planes: Codes
    line: Floats


class Rabitq:
    """Quantises vectors. Up to 384 dimensions get two bits each. More get one, after a projection if over 768."""

    def __init__(self, dimensions: int, bits: int | None = None) -> None:
        self._bits = bits or (2 if dimensions <= TWO_BIT_WIDTH else 1)
        self._width = CODE_BITS // self._bits
        self._rotation = rotation(dimensions, self._width)
        # The high bits come first, and weigh double.
        shifts = np.repeat(np.arange(self._bits, dtype=np.uint64)[::-1], CODE_BYTES // 8 // self._bits)
        self._planes = np.tile(shifts.view(np.uint8), (QUERY_PLANES + 1, 1))
        self._bit_weights = np.repeat(2 ** np.arange(self._bits, dtype=np.float32)[::-1], self._width)
        self._full_agreement = float(self._bit_weights.sum()) * (QUERY_LEVELS - 1)

    def encode(self, vectors: Floats) -> tuple[Codes, Floats]:
        """Returns the codes, and for each the factor of the estimator."""
        # Row by row, since BLAS gives a product of two matrices to threads that spin long after it is done.
        return self.encode_rotated(self.rotate(vectors[:, None])[:, 0])

    def encode_rotated(self, rotated: Floats) -> tuple[Codes, Floats]:
        bits = rotated > 0
        if self._bits == 2:
            bits = np.hstack([bits, bits == _is_outer(np.abs(rotated))])
        codes = np.packbits(bits, axis=1)
        agreement = np.einsum("ij,ij->i", self.points(codes), rotated)
        return codes, np.einsum("ij,ij->i", rotated, rotated) / np.where(agreement > 0, agreement, 1)

    def points(self, codes: Codes) -> Floats:
        """Returns the points of the grid, in the rotated space."""
        signed = SIGNS.take(codes, axis=0).reshape(len(codes), CODE_BITS)
        return signed if self._bits == 1 else 2 * signed[:, : self._width] + signed[:, self._width :]

    def rotate(self, vectors: Floats) -> Floats:
        return vectors @ self._rotation

    def rotate_back(self, rotated: Floats) -> Floats:
        return rotated @ self._rotation.T

    def probe(self, query: Floats) -> Probe:
        rotated = self.rotate(query)
        step = QUERY_STEP * (float(rotated @ rotated) / self._width) ** 0.5 or 1.0
        both = np.concatenate([rotated] * self._bits)
        levels = np.minimum(np.maximum(both / step + QUERY_LEVELS / 2, 0), QUERY_LEVELS - 1).astype(np.uint8)
        planes = self._planes.copy()
        planes[:QUERY_PLANES] = np.packbits(levels & _PLANE_BITS, axis=1)
        weights = both * self._bit_weights
        scale = np.float32(np.abs(weights).max() / WEIGHT_MAX or 1)
        line = np.array([step / 2 * self._full_agreement, step], np.float32)
        return Probe(np.rint(weights / scale), scale, planes, line)


def shortlist(codes: Codes, factors: Floats, probe: Probe, ranges: Rows, visible: Mask, count: int) -> Rows:
    RABITQ.count(len(codes))
    return top_estimates(codes, factors, probe.planes, probe.line, ranges, visible, min(count, len(codes)))


def estimates(codes: Codes, factors: Floats, probe: Probe, rows: Rows) -> Floats:
    """Returns the estimate for each of these rows, by the query in full precision."""
    return exact_estimates(codes, factors, rows, probe.weights, probe.scale)


def _is_outer(sizes: Floats) -> Mask:
    """Returns which coordinates get 3 rather than 1. Trying each number of largest ones finds the least angle."""
    falling = np.sort(sizes, axis=1)[:, ::-1]
    outer = np.arange(1, sizes.shape[1] + 1)
    cosines = (sizes.sum(axis=1, keepdims=True) + 2 * falling.cumsum(axis=1)) / np.sqrt(sizes.shape[1] + 8 * outer)
    return sizes >= np.take_along_axis(falling, cosines.argmax(axis=1)[:, None], axis=1)


@functools.lru_cache(maxsize=4)
def rotation(dimensions: int, width: int) -> Floats:
    """Returns a random rotation, made of shuffles, signs and Hadamard transforms.

    Unlike a QR, it is the same everywhere.
    """
    size = -(-max(dimensions, width) // HADAMARD_SIZE) * HADAMARD_SIZE
    matrix = np.eye(size, dimensions, dtype=np.float32)
    for round_number in range(ROTATION_ROUNDS):
        chance = np.frombuffer(blake3(f"mnemule rotation {size} {round_number}".encode()).digest(8 * size), "<u8")
        matrix = matrix[np.argsort(chance)]
        matrix[chance % 2 == 1] *= -1
        for stage in range(HADAMARD_SIZE.bit_length() - 1):
            upper, lower = matrix.reshape(-1, 2, dimensions << stage).swapaxes(0, 1)
            upper[:], lower[:] = upper + lower, upper - lower
    gain = HADAMARD_SIZE ** (-ROTATION_ROUNDS / 2) * (size / width) ** 0.5
    return np.ascontiguousarray(matrix[:width].T * gain, np.float32)
