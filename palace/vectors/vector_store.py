"""The files of vectors. Unlike the rest of the index they are dear to make, so even the smallest is written at once."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.segments.folder import MAINTENANCE_WAIT_SECONDS, WRITE_WAIT_SECONDS, Folder, Publish
from mnemule.palace.segments.segment import Span
from mnemule.palace.source import Source
from mnemule.palace.vectors import vector_segment
from mnemule.palace.vectors.space import Space
from mnemule.palace.vectors.vector_jobs import Job, current_rows
from mnemule.palace.vectors.vector_segment import VectorSegment


class StaleSnapshotError(OSError):
    """The files are ahead of the snapshot."""


class VectorStore:
    """The folder of vector segments. Searches read through mappings of their own, so they never wait for a write."""

    def __init__(self, path: Path, publish: Publish | None) -> None:
        self._path = path
        self.is_read_only = publish is None
        self._reader = Folder(path, publish, vector_segment.encode, vector_segment.decode)
        self._writer = Folder(path, publish, vector_segment.encode, vector_segment.decode)
        self._reading, self._writing = threading.Lock(), threading.Lock()
        self._ahead: list[VectorSegment] = []

    def exists(self) -> bool:
        return self._reader.exists()

    def segments(self, source: Source) -> list[VectorSegment]:
        with self._reading, suppress(OSError):
            return self._reader.segments(source)
        return []

    def whole_chain(self, source: Source, space: Space) -> list[VectorSegment] | None:
        """Returns the segments if they cover just this log and there is no other file, else None. It takes no lock."""
        with self._reading, suppress(OSError):
            chain = self._reader.segments(source)
            edges = [0, *(segment.span.stop for segment in chain)]
            covers = edges == [*(segment.span.start for segment in chain), source.end()]
            are_sound = all(s.is_whole and space.made(s.origin) and s.span.seen <= source.end() for s in chain)
            if covers and are_sound and not self._reader.has_other_files():
                return chain
        return None

    def has(self, segments: Sequence[VectorSegment]) -> bool:
        """Whether the files of these segments are still there, unchanged. It is quicker than listing the folder."""
        with self._reading:
            return not self._reader.forget_changed() and all(map(self._reader.holds, segments))

    @contextmanager
    def writing(self, source: Source, space: Space, spares: bool) -> Iterator[list[VectorSegment]]:
        """Takes the lock, removes what is of no use to this space, and gives the rest, in order."""
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        with self._writing, self._writer.locked(WRITE_WAIT_SECONDS):
            if self._writer.purged_after(source):
                raise StaleSnapshotError(
                    f"{self._path} was purged at a later point of the log; if it was restored, delete it"
                )
            self._writer.mend()
            # What was ahead of an earlier snapshot, and is ahead of this one too, is from before a restore.
            found = [s for s in self._writer.segments(source) if s.span.seen <= source.end() or s not in self._ahead]
            self._ahead = [segment for segment in found if segment.span.seen > source.end()]
            if self._ahead:
                raise StaleSnapshotError(f"{self._path} is ahead of the log")
            chain = _without_overlaps([segment for segment in found if space.made(segment.origin)])
            self._writer.sweep(keep=chain)
            yield chain
            self._writer.keep_spares(spares)

    def commit(self, source: Source, chain: Sequence[VectorSegment], job: Job, made: VectorSegment) -> None:
        """Saves a job's result, within `writing`. It does nothing if a purge or another process has got in between."""
        overlapping = [s for s in chain if s.span.start < job.span.stop and job.span.start < s.span.stop]
        if overlapping != list(job.inputs) or not job.span.serves(source):
            return
        saved = self._writer.save(current_rows(source, made) if job.texts else made)
        self._writer.remove([segment for segment in job.inputs if self._writer.holds(segment) and segment is not saved])

    def purge(self, source: Source, live: NDArray[np.uint64]) -> None:
        """Leaves only the vectors of these versions, and bars work in flight from writing others."""
        with self._writing, self._writer.locked(MAINTENANCE_WAIT_SECONDS):
            with suppress(OSError):
                self._writer.mend()
            found = [segment for segment in self._writer.segments(source) if segment.span.seen <= source.end()]
            self._writer.sweep(keep=found)
            for segment in found:
                keep = np.isin(segment.versions, live)
                if keep.all() and segment.damaged is None:
                    continue
                # A codebook was learnt from all the rows, so its segment goes whole.
                if segment.block.book is None and not self._writer.purged_after(source):
                    with suppress(OSError):  # Without room for the clean copy, its notes are encoded again.
                        span = Span.of(source, segment.span.start, segment.span.stop)
                        self._writer.save(replace(segment.only(keep), span=span))
                self._writer.remove([segment])
            self._writer.mark_purged(source)
        self.forget()

    def clear(self) -> None:
        with self._writing, self._writer.locked(MAINTENANCE_WAIT_SECONDS):
            self._writer.sweep(keep=[])

    def problems(self, source: Source) -> list[str]:
        with self._reading:
            return self._reader.problems(source)

    def sizes(self) -> list[int]:
        return self._reader.sizes()

    def forget(self) -> None:
        with self._reading:
            self._reader.forget()
        with self._writing:
            self._writer.forget()


def _without_overlaps(segments: Sequence[VectorSegment]) -> list[VectorSegment]:
    """Returns a chain of segments that don't overlap. A writer killed in a merge leaves its inputs and its result."""
    chain: list[VectorSegment] = []
    for segment in sorted(segments, key=lambda s: (s.span.start, -s.span.stop, not s.is_whole, -s.span.seen)):
        if not chain or chain[-1].span.stop <= segment.span.start:
            chain.append(segment)
    return chain
