"""The kinds of array that the palace passes around."""

import numpy as np
from numpy.typing import NDArray

CODE_BYTES = 96
CODE_BITS = CODE_BYTES * 8
# A candidate is one integer, its cost above its row, so that one comparison also breaks ties by row.
ROW_BITS = 32
ROW_MASK = (1 << ROW_BITS) - 1

Codes = NDArray[np.uint8]
Rows = NDArray[np.intp]
Distances = NDArray[np.int32]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Terms = NDArray[np.bytes_]


def offsets(sizes: Rows) -> NDArray[np.uint32]:
    """Returns where each of these adjacent groups starts, and where the last one stops."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.uint32)


def spread(starts: Rows, stops: Rows) -> Rows:
    """Returns the numbers of each range in turn."""
    sizes = stops - starts
    return np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)


def narrow(indexes: Rows) -> NDArray[np.uint16 | np.uint32]:
    return indexes.astype(np.uint16 if indexes.max(initial=0) < 2**16 else np.uint32)
