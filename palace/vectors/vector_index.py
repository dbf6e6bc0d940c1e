"""The part of a palace that an encoder adds. Without one it does nothing, except to purge what another left."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.sets import distinct
from mnemule.palace.segments.chain import Progress
from mnemule.palace.segments.folder import Publish
from mnemule.palace.source import Source
from mnemule.palace.vectors.backlog import Backlog
from mnemule.palace.vectors.rush import Rush
from mnemule.palace.vectors.space import EncoderError, Settings, Space
from mnemule.palace.vectors.vector_segment import VectorSegment
from mnemule.palace.vectors.vector_store import VectorStore
from mnemule.palace.vectors.vector_work import Log, VectorWork

# About what a laptop's model encodes while a search waits.
AWAITED_MAX_ENTRIES = 128
AWAITED_MAX_BYTES = 32 * 1024


class Searchable(NamedTuple):
    space: Space
    segments: tuple[VectorSegment, ...]


class Vectors:
    def __init__(self, path: Path, publish: Publish | None, settings: Callable[[], Settings], log: Log | None) -> None:
        self.store = VectorStore(path, publish)
        self._settings = settings
        self._log = log
        self._lock = threading.Lock()
        self._running: tuple[Settings, Backlog] | None = None
        self._doubts = False
        self._found: Searchable | None = None  # By the last listing of the folder.

    def backlog(self) -> Backlog | None:
        """Returns the backlog of the encoder that the store has now, which another process may have changed."""
        settings = self._settings()
        with self._lock:
            if self._running and self._running[0] != settings:
                self._stop()
            if self._running is None and settings.encoder and self._log:
                work = VectorWork(
                    self.store, self._log, settings.redundancy, lambda: self._settings() == settings, self._doubts
                )
                self._running = (settings, Backlog(work, settings.encoder, settings.codec))
                self._doubts = False
            return self._running[1] if self._running else None

    def wake(self) -> None:
        self._found = None  # After a purge it would keep the removed files mapped.
        if backlog := self.backlog():
            backlog.wake()

    def report(self, error: EncoderError | TimeoutError) -> None:
        if backlog := self.backlog():
            backlog.warn(error)

    def space(self) -> Space | None:
        backlog = self.backlog()
        return backlog.ready_space() if backlog else None

    def searchable(self, source: Source) -> Searchable | None:
        backlog = self.backlog()
        if not backlog or not (space := backlog.space):
            return None
        found = self._found
        # Once every note has its vectors, a new file can only be a merge, which removes others.
        if not (found and found.space is space and _is_complete(found, source) and self.store.has(found.segments)):
            found = Searchable(space, tuple(s for s in self.store.segments(source) if space.made(s.origin)))
            self._found = found
        return found

    def await_recent(self) -> None:
        if not (backlog := self.backlog()) or not self._log:
            return
        # Any other encoder may hang on the probes, which only the backlog's thread can afford.
        if backlog.space is None and self._is_quick():
            with self._log.snapshot() as source:
                earlier = [segment.origin for segment in self.store.segments(source)]
            backlog.ready_space(earlier)
        with self._log.snapshot() as source:
            if self._found and self._found.space is backlog.space and _is_complete(self._found, source):
                return
            found, end = self.searchable(source), source.end()
            is_rushed = self.rush(source, found) is not None
        if is_rushed:
            backlog.hurry()
        elif end and not (found and _reach(found.segments) >= end):
            backlog.wait_a_little()

    def rush(self, source: Source, found: Searchable | None) -> Rush | None:
        """Returns the means for a search to encode notes by itself, if waiting for the backlog would be in vain."""
        reach = _reach(found.segments) if found else source.end()
        behind = source.end() - reach
        if not found or behind <= 0 or not self._is_quick() or not (backlog := self.backlog()):
            return None
        is_short = behind <= AWAITED_MAX_ENTRIES and source.bytes_from(reach) <= AWAITED_MAX_BYTES
        if is_short and not self.store.is_read_only:
            return None
        return Rush(found.space, source, backlog.patience, behind)

    def _is_quick(self) -> bool:
        encoder = self._settings().encoder
        return encoder is not None and encoder.is_quick

    def await_all(self, progress: Progress | None) -> None:
        if backlog := self.backlog():
            backlog.wait_for_all(progress)

    def pending(self, source: Source, live: NDArray[np.uint64]) -> int:
        """Returns how many of these versions have no vector. It does not load the encoder."""
        settings, found = self._settings(), self.searchable(source)
        kind = (settings.encoder.name if settings.encoder else None, settings.codec)
        segments = found.segments if found else [s for s in self.store.segments(source) if s.origin[:2] == kind]
        held = np.concatenate([live[:0], *(segment.by_version[0] for segment in segments)])
        return int(np.count_nonzero(np.isin(live, distinct(held), assume_unique=True, invert=True)))

    def close(self, doubts: bool = False) -> None:
        """Stops the encoder and unmaps the files.

        With `doubts`, the next work first checks each segment against the log.
        """
        with self._lock:
            self._stop()
            self._doubts |= doubts
        self._found = None
        self.store.forget()

    def _stop(self) -> None:
        if self._running:
            self._running[1].stop()
        self._running = None


def _is_complete(found: Searchable, source: Source) -> bool:
    """Whether every note of this snapshot has its vectors."""
    return _reach(found.segments) >= source.end() > 0 and not found.segments[-1].span.contradicts(source)


def _reach(segments: tuple[VectorSegment, ...]) -> int:
    """Returns the position in the log up to which every note has its vectors."""
    reached = 0
    for segment in segments:
        if segment.is_whole and segment.span.start <= reached:
            reached = max(reached, segment.span.stop)
    return reached
