"""Sorts a large block of RaBitQ codes into pages of like vectors, so that a search reads only the nearest pages."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Codes, Floats, Rows, offsets
from mnemule.palace.vectors import rabitq
from mnemule.palace.vectors.kmeans import cluster, unit
from mnemule.palace.vectors.rabitq import Probe, Rabitq

PAGED_MIN_ROWS = 32_768  # A flat scan of fewer takes about as long as choosing the pages.
PAGE_MEAN_ROWS = 64
CLUSTER_ROUNDS = 3
READ_MIN_PAGES = 96
READ_SHARE = 0.04


class Pages(NamedTuple):
    page_starts: NDArray[np.uint32]
    page_codes: Codes  # Of the direction of each page's centre.
    page_factors: Floats

    def nearest(self, probe: Probe, visible_share: float) -> Rows:
        """Returns the (start, stop) of the pages to read. The more rows are hidden, the more pages it takes."""
        count = len(self.page_codes)
        wanted = int(max(READ_MIN_PAGES, READ_SHARE * count) / visible_share)
        everything = np.array([[0, count]])
        best = rabitq.shortlist(self.page_codes, self.page_factors, probe, everything, np.ones(count, np.bool_), wanted)
        return self.page_starts.take(best[:, None] + (0, 1)).astype(np.intp)


def paginate(quantiser: Rabitq, codes: Codes, factors: Floats) -> tuple[Pages, Rows]:
    """Returns the pages, and the order that the rows must be put in."""

    def points(rows: slice) -> Floats:
        return quantiser.points(codes[rows]) * factors[rows, :1]

    first = points(slice(None, None, PAGE_MEAN_ROWS))
    centres, members = cluster(points, len(codes), first, CLUSTER_ROUNDS, spherical=True)
    sizes = np.bincount(members, minlength=len(centres))
    page_codes, scales = quantiser.encode_rotated(unit(centres[sizes > 0]))
    page_factors = np.stack([scales, np.zeros_like(scales)], axis=1)
    return Pages(offsets(sizes[sizes > 0]), page_codes, page_factors), np.argsort(members, kind="stable")
