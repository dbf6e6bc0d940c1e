"""Product quantisation: a vector is cut into 8 slices, and each is kept as the nearest of 256 learnt ones."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Codes, Floats
from mnemule.palace.vectors.kmeans import cluster

SLICES = 8
BOOK_ENTRIES = 256
TRAINING_ROUNDS = 12
TRAINING_MIN_ROWS = 8192  # With fewer, the codebook outweighs what it saves.


def train(vectors: Floats) -> tuple[Codes, Floats]:
    """Returns the codes, and the codebook: slices by entries by dimensions."""
    slices = vectors.reshape(len(vectors), SLICES, -1).swapaxes(0, 1)
    seeds = np.linspace(0, len(vectors) - 1, BOOK_ENTRIES).astype(np.intp)
    learnt = [cluster(part.__getitem__, len(part), part[seeds], TRAINING_ROUNDS, spherical=False) for part in slices]
    return np.stack([members for _, members in learnt], 1).astype(np.uint8), np.stack([book for book, _ in learnt])


def scorer(book: NDArray[np.float16], query: Floats) -> Callable[[Codes], Floats]:
    """Returns a function from codes to their inner products with the query."""
    tables = np.einsum("sed,sd->se", book.astype(np.float32), query.reshape(SLICES, -1))

    def products(codes: Codes) -> Floats:
        found = np.zeros(len(codes), np.float32)
        for table, column in zip(tables, codes.T, strict=True):
            found += table.take(column)
        return found

    return products
