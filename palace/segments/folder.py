"""The index folder: which files are there, and who may change them."""

import errno
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

from mnemule.palace.segments import container, redundancy
from mnemule.palace.segments.container import Contents, Pieces, UnusableSegmentError
from mnemule.palace.segments.segment import Span
from mnemule.palace.source import Source

Publish = Callable[[Path, Iterable[bytes | memoryview]], None]

WRITE_WAIT_SECONDS = 5.0
MAINTENANCE_WAIT_SECONDS = 600.0

_SEGMENT_NAME = re.compile(r"[0-9a-f]{12}-[0-9a-f]{12}-[0-9a-f]{16}\.seg")
_SPARE_NAME = re.compile(_SEGMENT_NAME.pattern + r"\.[12]")
_MARK_NAME = re.compile(r"purged-([0-9a-f]+)-([0-9a-f]{12})")
_TEMPORARY_NAME = re.compile(r"\..*\.tmp")
# This takes in spares, and the copies that a cloud drive or a file manager makes under a longer name.
_SWEPT_NAME = re.compile(_TEMPORARY_NAME.pattern + r"|[0-9a-f]{12}-[0-9a-f]{12}-[0-9a-f]{16}.*")


class Spanning(Protocol):
    @property
    def span(self) -> Span: ...


S = TypeVar("S", bound=Spanning)


class _Mapped(NamedTuple, Generic[S]):
    segment: S
    stamp: tuple[int, ...] | None


class Folder(Generic[S]):
    """The segment files of one folder. It is not thread-safe. Only writing and removing need `locked`."""

    def __init__(
        self, path: Path, publish: Publish | None, encode: Callable[[S], Pieces], decode: Callable[[Contents], S]
    ) -> None:
        self._path = path
        self.is_read_only = publish is None
        self._publish = publish or _refuse
        self._encode = encode
        self._decode = decode
        self._mapped: dict[Path, _Mapped[S]] = {}
        self._mended: set[Path] = set()  # Those whose spares have been checked.

    def exists(self) -> bool:
        return self._path.exists()

    @contextmanager
    def locked(self, wait_seconds: float) -> Iterator[None]:
        """Holds the folder's lock, or raises TimeoutError, an OSError. The system frees a killed process's lock."""
        from filelock import FileLock  # It imports asyncio, which a small store has no other need of.

        if self.is_read_only:
            _refuse(self._path, [])
        self._path.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._path / "lock", timeout=wait_seconds, mode=0o600):
            yield

    def segments(self, source: Source) -> list[S]:
        """Returns the sound segments of this log, including those of a later snapshot."""
        mapped = {}
        for path in self._paths(_SEGMENT_NAME):
            known, stamp = self._mapped.get(path), _stamp(path)
            try:
                segment = known.segment if known and known.stamp == stamp else self._read(path)
            except (UnusableSegmentError, OSError):
                continue  # Its stretch is indexed again, and the next sweep removes it.
            if not segment.span.contradicts(source):
                mapped[path] = _Mapped(segment, stamp)
        self._mapped = mapped
        return [entry.segment for entry in mapped.values()]

    def forget_changed(self) -> bool:
        """Unmaps files that are gone or altered, and returns whether any was.

        Reading a mapped file that has been cut short would kill the process.
        """
        changed = [path for path, entry in self._mapped.items() if _stamp(path) != entry.stamp]
        for path in changed:
            del self._mapped[path]
        return bool(changed)

    def holds(self, segment: S) -> bool:
        return any(entry.segment is segment for entry in self._mapped.values())

    def has_other_files(self) -> bool:
        """Whether there is a spare, a temporary file, or a segment that is not mapped."""
        return any(path not in self._mapped for path in self._paths(_SWEPT_NAME))

    def save(self, segment: S) -> S:
        """Writes a segment to a file, unless it came from one, and returns it as mapped from there."""
        if self.holds(segment):
            return segment
        pieces = self._encode(segment)
        path = self._path / f"{segment.span.start:012x}-{segment.span.stop:012x}-{pieces[-1][:8].hex()}.seg"
        self._publish(path, pieces)
        try:
            self._mapped[path] = _Mapped(self._read(path), _stamp(path))
        except UnusableSegmentError as error:
            raise OSError(f"{path} was just written, but {error}") from error
        return self._mapped[path].segment

    def remove(self, segments: Collection[S]) -> None:
        for path in [path for path, entry in self._mapped.items() if entry.segment in segments]:
            # The spares go first, or `mend` would bring the file back after a crash.
            for copy in (*redundancy.spares(path), path):
                copy.unlink(missing_ok=True)
            del self._mapped[path]

    def sweep(self, keep: Collection[S]) -> None:
        """Removes every other segment file, and the temporary files of killed writers."""
        self._mapped = {path: entry for path, entry in self._mapped.items() if entry.segment in keep}
        kept = {copy for path in self._mapped for copy in (path, *redundancy.spares(path))}
        # In this order spares go before their files, as in `remove`.
        for path in reversed(self._paths(_SWEPT_NAME)):
            if path not in kept:
                path.unlink(missing_ok=True)

    def mend(self) -> None:
        """Restores each damaged or missing file that has spares, and each damaged spare."""
        for path in sorted({spare.with_suffix("") for spare in self._paths(_SPARE_NAME)}):
            if path in self._mapped and self._mapped[path].stamp == _stamp(path) and path in self._mended:
                continue
            bad = [copy for copy in (path, *redundancy.spares(path)) if not redundancy.is_sound(copy)]
            if bad and (data := redundancy.recovered(path)):
                for copy in bad:
                    self._publish(copy, [data])
            self._mended.add(path)

    def keep_spares(self, wanted: bool) -> None:
        """Gives each mapped file its spares, or removes them all."""
        self._mended &= self._mapped.keys()
        present = self._paths(_SPARE_NAME)
        if not wanted:
            for spare in present:
                spare.unlink(missing_ok=True)
            return
        for path in self._mapped:
            for spare in set(redundancy.spares(path)).difference(present):
                self._publish(spare, [path.read_bytes()])

    def mark_purged(self, source: Source, until: int | None = None) -> None:
        """Bars the snapshots that end before `until`, or before this one, from writing: they still hold erased text."""
        until = until or source.end()
        if source.end() == 0 or until <= purged_until(self._path, source):
            return
        mark = self._path / f"purged-{source.fingerprint(0).hex()}-{until:012x}"
        self._publish(mark, [])
        for path in self._paths(_MARK_NAME):
            if path != mark:
                path.unlink(missing_ok=True)

    def purged_after(self, source: Source) -> bool:
        return 0 < source.end() < purged_until(self._path, source)

    def problems(self, source: Source) -> list[str]:
        """Reads every file afresh, and returns what is wrong with each."""
        found = []
        for path in self._paths(_SEGMENT_NAME):
            try:
                if self._decode(container.read(path).require_sound()).span.contradicts(source):
                    found.append(f"index segment {path.name} belongs to another log")
            except UnusableSegmentError as error:
                found.append(f"index segment {path.name} {error}")
            except FileNotFoundError:
                continue  # Another process has merged it.
            except OSError as error:
                found.append(f"index segment {path.name} cannot be read: {error.strerror}")
        damaged = [path for path in self._paths(_SPARE_NAME) if not redundancy.is_sound(path) and path.exists()]
        return found + [f"index copy {path.name} is damaged" for path in damaged]

    def sizes(self) -> list[int]:
        return [stamp[0] for stamp in map(_stamp, self._paths(_SEGMENT_NAME)) if stamp]

    def forget(self) -> None:
        self._mapped, self._mended = {}, set()

    def _read(self, path: Path) -> S:
        return self._decode(container.read(path))

    def _paths(self, name: re.Pattern[str]) -> list[Path]:
        return [self._path / each for each in _names_in(self._path, name)]


def has_segments(folder: Path) -> bool:
    """Whether a folder has any segment file, or a copy or a part of one."""
    return bool(_names_in(folder, _SWEPT_NAME))


def purged_until(folder: Path, source: Source) -> int:
    """Returns the position in this log before which a folder has been purged of every erasure, or 0."""
    marks = (name.split("-") for name in _names_in(folder, _MARK_NAME))
    return max((int(position, 16) for _, log, position in marks if log == source.fingerprint(0).hex()), default=0)


def _names_in(folder: Path, name: re.Pattern[str]) -> list[str]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 - most listings match nothing, and paths are dear to make
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(filter(name.fullmatch, names))


def _refuse(path: Path, _: Iterable[bytes | memoryview]) -> None:
    raise OSError(errno.EROFS, "the index was opened read-only", str(path))


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_ino, status.st_mtime_ns
