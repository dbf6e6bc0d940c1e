"""What there is to do for a chain of vector segments: mend one, merge some, or encode what none covers."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemule.palace.segments.chain import due
from mnemule.palace.segments.segment import Span, note_version
from mnemule.palace.source import Source
from mnemule.palace.text.pieces import pieces
from mnemule.palace.vectors.codecs import Codec
from mnemule.palace.vectors.vector_segment import VectorSegment

JOB_MAX_ENTRIES = 4096
QUICK_MERGE_MAX_ROWS = 8000  # While notes wait, only merges that neither cluster nor train.
MERGE_MAX_ROWS = 262_144


class Job(NamedTuple):
    """The segment for `span` is to be made of the `inputs`, which it replaces, and of the `texts`."""

    span: Span
    inputs: Sequence[VectorSegment]
    texts: dict[int, str | None]  # By key. None for a note that is gone.


def urgent_job(source: Source, chain: Sequence[VectorSegment], doubted: Sequence[Span], max_bytes: int) -> Job | None:
    """Returns the next job that a search would wait for, or None if every note has its vectors."""
    for segment in chain:
        # Notes can't be added to the codes of a codebook.
        if not segment.is_whole or (segment.span in doubted and segment.block.book is None):
            return Job(segment.span, [segment], _lacking(source, segment))
    starts, stops = [0, *(s.span.stop for s in chain)], [*(s.span.start for s in chain), source.end()]
    for start, stop in zip(starts, stops, strict=True):
        if start < stop:
            job_stop = min(stop, start + JOB_MAX_ENTRIES)
            return _merge(chain, QUICK_MERGE_MAX_ROWS) or _fill(source, start, job_stop, max_bytes)
    return None


def idle_job(chain: Sequence[VectorSegment], codec: Codec) -> Job | None:
    """Returns the next merge, clustering or training that no search waits for, or None."""
    if not all(segment.is_whole for segment in chain):
        return None
    unfinished = (Job(segment.span, [segment], {}) for segment in chain if codec.is_unfinished(segment.block))
    return _merge(chain, MERGE_MAX_ROWS) or next(unfinished, None)


def _fill(source: Source, start: int, stop: int, max_bytes: int) -> Job:
    texts: dict[int, str | None] = {}
    position = start
    while position < stop and max_bytes > 0:
        for key, document in source.changes(position, position + 1):
            texts[key] = document.text if document else None
            max_bytes -= len(document.text) if document else 0
        position += 1
    return Job(Span.of(source, start, position), [], texts)


def _lacking(source: Source, segment: VectorSegment) -> dict[int, str | None]:
    held = Counter(segment.by_version[0].tolist())
    return {
        key: document.text
        for key, document in source.changes(segment.span.start, segment.span.stop)
        if document and held[note_version(key, document.text)] != len(pieces(document.text))
    }


def _merge(chain: Sequence[VectorSegment], max_rows: int) -> Job | None:
    sizes: list[int] = []
    longest: Sequence[VectorSegment] = []
    for stop, segment in enumerate(chain, 1):
        if stop > 1 and chain[stop - 2].span.stop != segment.span.start:
            sizes = []
        # Codes of two codebooks can't share a segment.
        sizes.append(len(segment) + len(segment.gone) if segment.block.book is None else max_rows + 1)
        if (count := due(sizes, max_rows)) > max(1, len(longest)):
            longest = chain[stop - count : stop]
    return Job(Span.joined([segment.span for segment in longest]), longest, {}) if longest else None


def current_rows(source: Source, segment: VectorSegment) -> VectorSegment:
    """Returns a segment without the rows of texts that have been changed or erased since they were read."""
    changes = source.changes(segment.span.start, segment.span.stop)
    current = np.array([note_version(key, document.text) for key, document in changes if document], np.uint64)
    keep = np.isin(segment.versions, current)
    return segment if keep.all() else segment.only(keep)
