"""Brings the vectors up to date, job by job. No lock or snapshot is held while the encoder runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Floats
from mnemule.palace.segments.segment import Span, note_version
from mnemule.palace.source import Source
from mnemule.palace.text.pieces import pieces
from mnemule.palace.vectors import vector_jobs
from mnemule.palace.vectors.codecs import Block
from mnemule.palace.vectors.space import EncoderError, Space
from mnemule.palace.vectors.vector_jobs import Job
from mnemule.palace.vectors.vector_segment import VectorSegment, combine
from mnemule.palace.vectors.vector_store import StaleSnapshotError, VectorStore

BATCH_MAX_PIECES = 32
BATCH_MAX_BYTES = 2048
# Jobs start small, so that a process that lives for a moment still leaves something behind.
FIRST_JOB_MAX_BYTES = 1024
JOB_MAX_BYTES = 131_072
SNAPSHOT_MAX_TRIES = 4

Snapshots = Callable[[], AbstractContextManager[Source]]


class Log(NamedTuple):
    """How the encoder's thread reads the log, and what that raises when it can't."""

    snapshot: Snapshots
    error: type[Exception]


class StoppedError(Exception):
    """The palace was closed, or has another encoder now."""


class VectorWork:
    def __init__(self, store: VectorStore, log: Log, spares: bool, is_wanted: Callable[[], bool], doubts: bool) -> None:
        """Prepares the work. With `doubts`, the segments that are there are first checked against the log."""
        self._store = store
        self._log = log
        self._spares = spares
        self._is_wanted = is_wanted
        self._doubted: list[Span] | None = None if doubts else []
        self._job_max_bytes = FIRST_JOB_MAX_BYTES
        self._in_store = threading.Lock()
        self._stopped = False
        self.may_use_all_cores = False  # An encoder takes half of them, and leaves the rest for writes and syncs.
        self.entries = self.entries_done = self.bytes_done = 0

    def stop(self) -> None:
        """Ends the work, after which it touches no file. It does not wait for the encoder."""
        self._stopped = True
        with self._in_store:
            pass

    def urgent_step(self, space: Space) -> bool:
        """Does the next job that a search would wait for. Returns whether there was one."""
        if self._store.is_read_only:
            return False
        if chain := self._whole_chain(space):
            self.entries = self.entries_done = chain[-1].span.stop
            return False
        with self._session(space) as (source, chain):
            if self._doubted is None:
                self._doubted = [segment.span for segment in chain]
            self.entries = source.end()
            self.entries_done = sum(s.span.stop - s.span.start for s in chain)
            job = vector_jobs.urgent_job(source, chain, self._doubted, self._job_max_bytes)
        if job is None:
            return False
        self._doubted = [span for span in self._doubted if span != job.span]
        if job.texts or len(job.inputs) != 1 or not job.inputs[0].is_whole:
            self._do(job, space)
        self._job_max_bytes = min(2 * self._job_max_bytes, JOB_MAX_BYTES)
        return True

    def idle_step(self, space: Space) -> bool:
        if self._store.is_read_only:
            return False
        if (chain := self._whole_chain(space)) and vector_jobs.idle_job(chain, space.codec) is None:
            return False
        with self._session(space) as (_, chain):
            job = vector_jobs.idle_job(chain, space.codec)
        if job:
            self._do(job, space)
        return job is not None

    def _whole_chain(self, space: Space) -> list[VectorSegment] | None:
        """Returns the segments if a look shows that none is missing, which costs far less than taking the lock."""
        if self._spares or self._doubted != []:
            return None
        with self._snapshot() as source, self._in_store:
            if self._stopped or not self._is_wanted():
                raise StoppedError
            return self._store.whole_chain(source, space)

    def _do(self, job: Job, space: Space) -> None:
        made = combine([*job.inputs, self._encode(job, space)], job.span, space.codec)
        with self._session(space) as (source, chain):
            self._store.commit(source, chain, job, made)

    def _encode(self, job: Job, space: Space) -> VectorSegment:
        versions, texts = [], []
        for key, text in job.texts.items():
            found = pieces(text or "")
            versions += [note_version(key, text or "")] * len(found)
            texts += found
        blocks = [space.codec.encode(space.origin.witness[:0])]
        batches = _batches(texts)
        for batch in batches:
            if self._stopped:
                raise StoppedError
            other = next(batches, []) if self.may_use_all_cores else []
            vectors = _side_by_side(space, batch, other) if other else space.vectors(batch)
            blocks.append(space.codec.encode(vectors))
            self.bytes_done += sum(map(len, batch + other))
        gone = np.array([key for key, text in job.texts.items() if text is None], np.uint32)
        return VectorSegment(job.span, space.origin, np.array(versions, np.uint64), Block.joined(blocks), gone)

    @contextmanager
    def _session(self, space: Space) -> Iterator[tuple[Source, list[VectorSegment]]]:
        """Gives a snapshot that is no older than the last purge, and the segments, under the folder's lock."""
        for tries_left in reversed(range(SNAPSHOT_MAX_TRIES)):
            with ExitStack() as stack:
                # The snapshot comes before the lock: whoever calls `stop` may be in the way of a new snapshot.
                source = stack.enter_context(self._snapshot())
                stack.enter_context(self._in_store)
                if self._stopped or not self._is_wanted():
                    raise StoppedError
                try:
                    chain = stack.enter_context(self._store.writing(source, space, self._spares))
                except StaleSnapshotError:
                    if tries_left:
                        continue
                    raise
                yield source, chain
                return

    @contextmanager
    def _snapshot(self) -> Iterator[Source]:
        try:
            with self._log.snapshot() as source:
                yield source
        except self._log.error as error:
            raise StoppedError if self._stopped else OSError(str(error)) from error


def _side_by_side(space: Space, one: list[str], other: list[str]) -> Floats:
    """Returns the vectors of two batches, of which a second thread encodes one."""
    found: list[Floats] = []

    def encode_other() -> None:
        with suppress(EncoderError):  # The batch is then tried again below, where the error reaches the caller.
            found.append(space.vectors(other))

    helper = threading.Thread(target=encode_other, name="mnemule-encoder-helper", daemon=True)
    helper.start()
    try:
        own = space.vectors(one)
    finally:
        helper.join()
    return np.concatenate([own, found[0] if found else space.vectors(other)])


def _batches(texts: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for text in texts:
        batch.append(text)
        if len(batch) == BATCH_MAX_PIECES or sum(map(len, batch)) >= BATCH_MAX_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
