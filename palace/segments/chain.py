"""Covers the log with a chain of adjacent segments, and keeps the chain short by merging in tiers."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from mnemule.palace.segments.builder import build
from mnemule.palace.segments.segment import Segment, merge
from mnemule.palace.source import Source

BUILD_MAX_ENTRIES = 4096
MERGE_FAN_IN = 4
# Bounds the memory and the pause of a merge, and lets a posting name its row in two bytes.
MERGE_MAX_ROWS = 65_536
# A merge takes memory for each posting, so the rows of long documents count as several.
POSTINGS_PER_ROW = 24

Progress = Callable[[int, int], None]


def cover(
    source: Source, ready: Iterable[Segment], stop: int, progress: Progress | None = None, start: int = 0
) -> Iterator[Segment]:
    """Yields adjacent segments for entries `start` to `stop - 1`: the longest that are ready, and new ones in gaps."""
    by_start = {segment.span.start: segment for segment in sorted(ready, key=lambda s: (s.span.stop, s.span.seen))}
    position = start
    while position < stop:
        segment = by_start.get(position)
        if segment is None:
            later = [first for first in by_start if first > position]
            segment = build(source, position, min(position + BUILD_MAX_ENTRIES, stop, *later))
            if progress:
                progress(segment.span.stop, stop)
        yield segment
        position = segment.span.stop


def push(chain: list[Segment], segment: Segment) -> list[Segment]:
    """Appends a segment and merges what is due. Returns the segments that merging has replaced."""
    chain.append(segment)
    replaced = []
    while (count := due(list(map(_weight_rows, chain)), MERGE_MAX_ROWS)) > 1:
        replaced += chain[-count:]
        chain[-count:] = [merge(chain[-count:])]
    return replaced


def _weight_rows(segment: Segment) -> int:
    return max(len(segment) + len(segment.gone), len(segment.postings.rows) // POSTINGS_PER_ROW)


def due(sizes: Sequence[int], merge_max_rows: int) -> int:
    """Returns how many segments at the end to merge: as many as leave the first a small share of the result."""
    found = total = 0
    for count, size in enumerate(reversed(sizes), 1):
        total += max(1, size)
        if total > merge_max_rows:
            break
        if max(1, size) * MERGE_FAN_IN <= total:
            found = count
    return found
