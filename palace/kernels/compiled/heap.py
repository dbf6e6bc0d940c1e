"""The heap in which a scan keeps its best candidates."""

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import ROW_BITS
from mnemule.palace.kernels.compiled.loops import NUMBER, filled, loop

HEAP = filled(NUMBER)


@loop(HEAP, NUMBER, NUMBER)
def offer(heap: NDArray[np.int64], cost: int, row: int) -> None:
    """Keeps the cheapest candidates in a max-heap."""
    candidate = cost << ROW_BITS | row
    if candidate > heap[0]:
        return
    slot, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap):
            child += heap[child + 1] > heap[child]
        if heap[child] < candidate:
            break
        heap[slot] = heap[child]
        slot, child = child, 2 * child + 1
    heap[slot] = candidate
