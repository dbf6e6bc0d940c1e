"""The palace: keeps the index in step with a log, and searches it."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mnemule.palace.forks import ForkAware
from mnemule.palace.kernels.arrays import Floats
from mnemule.palace.query.view import View
from mnemule.palace.rank.finder import Finder
from mnemule.palace.segments import segment_file
from mnemule.palace.segments.chain import Progress, cover, push
from mnemule.palace.segments.folder import MAINTENANCE_WAIT_SECONDS, WRITE_WAIT_SECONDS, Folder, Publish
from mnemule.palace.segments.segment import Segment, Span, combine, live_rows
from mnemule.palace.source import Source, Visibility
from mnemule.palace.tail import COLD_SEAL_MIN_BYTES, SEAL_MIN_BYTES, SEAL_MIN_ENTRIES, Tail, is_long
from mnemule.palace.vectors.space import HOLOGRAM, EncoderError, Settings
from mnemule.palace.vectors.vector_index import Vectors
from mnemule.palace.vectors.vector_work import Log


class Palace(ForkAware):
    """The index of one log. Threads may share a palace, and processes its folder.

    A file is only ever made from the snapshot at hand or from other files, under the folder's lock. What is held in
    memory is never written, because it may predate an erasure that another process has purged.
    """

    def __init__(
        self,
        folder: Path,
        publish: Publish | None,
        settings: Callable[[], Settings] = Settings,
        log: Log | None = None,
    ) -> None:
        """Opens the index in a folder. Without `publish` no file is changed, and what they lack is indexed in memory.

        `settings` is asked at each use. An encoder works in a thread, and reads `log` by itself.
        """
        self._path = folder
        self._folder = Folder(folder, publish, segment_file.encode, segment_file.decode)
        self._settings = settings
        self._log = log
        self._new_vectors = functools.partial(Vectors, folder / "vectors", publish, settings, log)
        self._vectors = self._new_vectors()
        self._lock = threading.RLock()
        self._view = View([])
        self._ready: list[Segment] = []  # In memory or mapped: what the next view is made from.
        self._bulk_writers: set[object] = set()
        self._tail: Tail | None = None  # None until the files have been looked at.
        self._is_new = True  # Whether they never have.
        self._removals = 0
        self.watch_forks()

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._vectors = self._new_vectors()
        self._bulk_writers = set()
        self._drop_memory()

    def catch_up(self, source: Source, progress: Progress | None = None) -> None:
        """Seals a long tail into segment files. Where that fails, search indexes it in memory. Vectors follow later."""
        if not self._bulk_writers:
            self._vectors.wake()
        tail = self._tail
        if tail is None or tail.has_grown_long(source):
            with self._lock:
                self._seal_if_due(source, progress)
        tail = self._tail
        if tail and tail.size_bytes >= COLD_SEAL_MIN_BYTES and not self._folder.is_read_only:
            with suppress(OSError):
                self._path.mkdir(mode=0o700, exist_ok=True)  # It allows the next process to seal this tail.

    @contextmanager
    def bulk_writing(self) -> Iterator[None]:
        """Starts the encoder after a long run of writes and not during it, so that their memory doesn't add up."""
        writer = object()
        self._bulk_writers.add(writer)
        try:
            yield
        finally:
            self._bulk_writers.discard(writer)
            self._vectors.wake()

    def await_recent_vectors(self) -> None:
        """Gives a quick encoder time to finish a short backlog. Call it before a search, with no snapshot open."""
        self._vectors.await_recent()

    def await_vectors(self, progress: Progress | None = None) -> None:
        """Returns when every note has its vectors. Raises EncoderError or OSError. Call it with no snapshot open."""
        self._vectors.await_all(progress)

    def finder(self, source: Source, visibility: Visibility) -> Finder:
        """Returns the way into the notes of this snapshot that a reader may see."""
        with self._lock:
            view = self._view_of(source)
        vectors = self._vectors.searchable(source)
        return Finder(view, visibility, vectors, self._vectors.rush(source, vectors), self._vectors.report)

    def cosines(self, texts: Sequence[str], others: Sequence[str]) -> Floats | None:
        """Returns how near each text is to each of the others, from about 0 to 1. None without a working encoder."""
        if (space := self._vectors.space()) is None:
            return None
        try:
            return space.above_noise(space.cached_vectors(texts) @ space.cached_vectors(others).T)
        except EncoderError as error:
            self._vectors.report(error)
            return None

    def purge(self, source: Source) -> None:
        """Leaves nothing of a gone or outdated version in any file. Raises OSError if it can't."""
        with self._lock:
            self._drop_memory()
            if not is_long(source, 0) and not self._folder.exists():
                return
            self._seal_if_due(source, None)
            with self._folder.locked(MAINTENANCE_WAIT_SECONDS):
                self._rewrite_stale(source)
                self._folder.mark_purged(source)
                with suppress(OSError):
                    self._folder.keep_spares(self._settings().redundancy)
            self._drop_memory()
            self._purge_vectors(source)

    def rebuild(self, source: Source, progress: Progress | None = None) -> None:
        """Indexes the whole log afresh, except for vectors that are sound. Raises OSError if old files stay."""
        with self._lock:
            self._let_go(doubts=True)
            if self._folder.exists():
                with self._folder.locked(MAINTENANCE_WAIT_SECONDS):
                    self._folder.sweep(keep=[])
            self._seal_if_due(source, progress)
            self._purge_vectors(source)

    def drop_vectors(self) -> None:
        """Removes all vectors, for a store that has changed its encoder or codec. Raises OSError if it can't."""
        if self._vectors.store.exists():
            self._vectors.store.clear()

    def verify(self, source: Source) -> list[str]:
        """Returns what is wrong with the files. The next search or `catch_up` replaces the bad ones."""
        with self._lock:
            try:
                problems = self._folder.problems(source) + self._vectors.store.problems(source)
            except OSError as error:
                return [f"the index folder cannot be read: {error.strerror}"]
            if problems:
                self._let_go()
            return problems

    def stats(self) -> dict[str, int | str | bool | None]:
        """Returns the index's size, its settings and how many notes await their vectors.

        Call it with no snapshot open.
        """
        encoder, codec, redundancy, lacking = self._settings()
        pending = 0
        if encoder and self._log:
            with self._log.snapshot() as source, self._lock:
                pending = self._vectors.pending(source, self._view_of(source).versions())
        sizes = self._folder.sizes() + self._vectors.store.sizes()
        backlog = self._vectors.backlog()
        failure = str(backlog.failure) if backlog and backlog.failure else None
        chosen = encoder or lacking
        return {
            "segments": len(sizes),
            "bytes": sum(sizes),
            "encoder": chosen.name if chosen else HOLOGRAM,
            "codec": codec if chosen else "binary",
            "redundancy": redundancy,
            "pending": pending,
            "problem": lacking.problem if lacking else failure,
        }

    def close(self) -> None:
        """Lets go of memory and files, and stops the encoder. A search that is under way keeps what it needs."""
        self._let_go()

    def _let_go(self, doubts: bool = False) -> None:
        self._vectors.close(doubts)
        with self._lock:
            self._drop_memory()
            self._folder.forget()

    def _purge_vectors(self, source: Source) -> None:
        if self._vectors.store.exists():
            self._vectors.store.purge(source, self._view_of(source).versions())
        self._vectors.wake()

    def _drop_memory(self) -> None:
        self._view = View([])
        self._ready = []
        self._tail = None

    def _view_of(self, source: Source) -> View:
        self._seal_if_due(source, None)
        end = source.end()
        if self._view.end == end:
            return self._view
        chain, start = (list(self._view.segments), self._view.end) if self._view.end < end else ([], 0)
        ready = [segment for segment in self._ready if segment.span.start >= start and segment.span.serves(source)]
        for segment in cover(source, ready, end, start=start):
            push(chain, segment)
        # A thread with a slightly older snapshot must not cost the others their newer segments.
        self._ready = chain + [segment for segment in self._ready if segment.span.seen > end]
        self._view = View(chain, self._view)
        return self._view

    def _seal_if_due(self, source: Source, progress: Progress | None) -> None:
        known, self._removals = self._removals, source.removals()
        outdated = known != self._removals or any(s.span.contradicts(source) for s in self._view.segments[-1:])
        if self._folder.forget_changed() or outdated:
            self._drop_memory()
        if self._tail and not self._tail.has_grown_long(source):
            return
        # A purge that finds no folder leaves no mark, so a short tail is sealed only into a folder that is there.
        min_bytes = COLD_SEAL_MIN_BYTES if self._is_new and self._folder.exists() else SEAL_MIN_BYTES
        self._is_new = False
        done = False
        with suppress(OSError):
            spans = [segment.span for segment in self._folder.segments(source)]
            done = self._is_sealed(source, spans, min_bytes)
            if not done:
                # Nobody should wait for the lock only to spare the next process some work.
                can_be_left = min_bytes < SEAL_MIN_BYTES and self._is_sealed(source, spans, SEAL_MIN_BYTES)
                with self._folder.locked(0 if can_be_left else WRITE_WAIT_SECONDS):
                    if not self._folder.purged_after(source):
                        self._seal(source, progress, min_bytes)
                        done = True
        self._adopt_files(source, keep_memory=not done)

    def _is_sealed(self, source: Source, spans: list[Span], min_bytes: int) -> bool:
        """Whether the files are one chain that leaves a short tail. Most new processes thus need no lock."""
        stops = [0, *(span.stop for span in spans)]
        adjacent = [span.start for span in spans] == stops[:-1] and all(span.seen <= source.end() for span in spans)
        tidy = not (spans and self._settings().redundancy) and not self._folder.has_other_files()
        return adjacent and tidy and not is_long(source, stops[-1], min_bytes)

    def _seal(self, source: Source, progress: Progress | None, min_bytes: int) -> None:
        self._folder.mend()
        end, on_disk = source.end(), self._folder.segments(source)
        self._folder.sweep(keep=on_disk)
        ready = [segment for segment in on_disk if segment.span.seen <= end]
        stop = max((segment.span.stop for segment in ready), default=0)
        chain: list[Segment] = []
        for segment in cover(source, ready, end if is_long(source, stop, min_bytes) else stop, progress):
            replaced = push(chain, segment)
            chain[-1] = self._folder.save(chain[-1])
            self._folder.remove(replaced)
        self._folder.sweep(keep=chain + [segment for segment in on_disk if segment.span.seen > end])
        self._folder.keep_spares(self._settings().redundancy)

    def _adopt_files(self, source: Source, keep_memory: bool) -> None:
        end, on_disk = source.end(), []
        with suppress(OSError):
            on_disk = self._folder.segments(source)
        sealed = max((segment.span.stop for segment in on_disk if segment.span.seen <= end), default=0)
        self._view = View([])
        self._ready = list(dict.fromkeys(on_disk + self._ready)) if keep_memory else on_disk
        size_bytes = source.bytes_from(sealed) if end - sealed < SEAL_MIN_ENTRIES else SEAL_MIN_BYTES
        # After a failure, the next try waits for as many new entries as a seal would.
        self._tail = Tail(sealed, end, size_bytes) if size_bytes < SEAL_MIN_BYTES else Tail(end, end, 0)

    def _rewrite_stale(self, source: Source) -> None:
        # A segment beyond this snapshot goes too: it may be left from before the log was restored.
        on_disk = [segment for segment in self._folder.segments(source) if segment.span.seen <= source.end()]
        chain = list(cover(source, on_disk, source.end())) if on_disk else []
        self._folder.sweep(keep=chain)
        may_write = not self._folder.purged_after(source)
        for segment, live in zip(chain, live_rows(chain), strict=True):
            if self._folder.holds(segment) and not live.all():
                if may_write:
                    with suppress(OSError):  # Without room for the clean copy, the log makes up for it later.
                        span = Span.of(source, segment.span.start, segment.span.stop)
                        self._folder.save(combine([segment], [live], span))
                self._folder.remove([segment])
