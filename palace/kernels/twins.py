"""Chooses between the NumPy kernels and their Numba twins.

Numba costs about a second and 125 MB. A small store never earns that back, nor does a process that searches once.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels import plain
from mnemule.palace.kernels.arrays import Codes, Distances, Floats, Mask, Rows, Votes

JOB_MAX_ROWS = 65_536  # What one job counts for at most, so that a single search of a huge store stays in NumPy.


class Kernels(NamedTuple):
    top_k: Callable[[Codes, Codes, int, int], tuple[Distances, Rows]]
    top_estimates: Callable[[Codes, Floats, Codes, Floats, Rows, Mask, int], Rows]
    permute: Callable[[Codes, int], Codes]
    bind: Callable[[Codes, Codes, Rows], None]
    tally: Callable[[Codes, Rows], Votes]
    bundle: Callable[[Votes, Rows, Rows, NDArray[np.int16]], Codes]
    score_postings: Callable[[Floats, Rows, Floats, NDArray[np.uint8], Floats, np.float32], None]


PLAIN = Kernels._make(getattr(plain, name) for name in Kernels._fields)


@functools.cache
def compiled() -> Kernels:
    try:
        from mnemule.palace.kernels import compiled as module
    except (ImportError, OSError):  # Numba refuses a NumPy newer than it knows; llvmlite may fail to load.
        return PLAIN
    return Kernels._make(getattr(module, name) for name in Kernels._fields)


class Workload:
    """One kind of work in this process. It goes to Numba once its large jobs add up to enough rows."""

    def __init__(self, job_min_rows: int, plain_max_rows: int) -> None:
        self._job_min_rows = job_min_rows
        self._rows_left = plain_max_rows

    def kernels(self, rows: int) -> Kernels:
        if self._rows_left < 0:
            return compiled()
        if rows >= self._job_min_rows:
            self._rows_left -= min(rows, JOB_MAX_ROWS)
        return PLAIN


HAMMING = Workload(job_min_rows=8192, plain_max_rows=1_200_000)
RABITQ = Workload(job_min_rows=4096, plain_max_rows=500_000)
POSTINGS = Workload(job_min_rows=16_384, plain_max_rows=1_200_000)
HOLOGRAMS = Workload(job_min_rows=512, plain_max_rows=250_000)
