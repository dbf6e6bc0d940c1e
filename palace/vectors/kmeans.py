"""k-means, for the pages of a large segment and for the codebooks of `pq`."""

from collections.abc import Callable

import numpy as np

from mnemule.palace.kernels.arrays import Floats, Rows

BLOCK_ROWS = 4096

Points = Callable[[slice], Floats]  # They are made a block at a time, since all of them may not fit in memory.


def cluster(points: Points, count: int, first: Floats, rounds: int, spherical: bool) -> tuple[Floats, Rows]:
    """Returns the centres, moved from `first`, and each point's centre. `spherical` goes by angle alone."""
    centres, members = first, np.empty(count, np.intp)
    for _ in range(rounds):
        sums = np.zeros_like(centres)
        aims = unit(centres) if spherical else centres
        for start in range(0, count, BLOCK_ROWS):
            block = points(slice(start, start + BLOCK_ROWS))
            members[start : start + BLOCK_ROWS] = nearest = closest(block, aims)
            order = np.argsort(nearest, kind="stable")
            used, firsts = np.unique(nearest[order], return_index=True)
            sums[used] += np.add.reduceat(block[order], firsts)
        sizes = np.bincount(members, minlength=len(centres)).astype(np.float32)[:, None]
        centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
    return centres, members


def closest(points: Floats, centres: Floats) -> Rows:
    products = points @ centres.T
    products -= np.einsum("ij,ij->i", centres, centres) / 2
    found: Rows = products.argmax(axis=1)
    return found


def unit(vectors: Floats) -> Floats:
    """Scales vectors to length 1. A zero vector stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32, copy=False)
