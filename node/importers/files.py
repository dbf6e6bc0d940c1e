"""The files under a path, in folders and in archives. They are only ever opened for reading."""

import gzip
import io
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from mnemule.node.importers.drafts import UnreadableError

# An archive may always unpack to the first size, and beyond it to so many times its own.
UNPACKED_FREE_BYTES = 256 * 1024 * 1024
UNPACKED_MAX_RATIO = 100
ARCHIVE_MAX_DEPTH = 2
CHUNK_BYTES = 1024 * 1024
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error)
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP_MAGIC = b"\x1f\x8b"
_ENCRYPTED_FLAG = 1
# Zip tools and devices with no clock write a time before this.
_FIRST_REAL_YEAR = 1990
_UNWANTED_FOLDER = re.compile(r"\.(?!mem0$|claude$|\.$).+|__MACOSX|__pycache__|node_modules|tool-results|subagents")
# What lies beside the notes in an export or a store, and is not worth a message.
_UNWANTED_FILE = re.compile(
    r"\..*|.*\.(png|jpe?g|gif|webp|svg|heic|wav|mp[34]|m4a|mov|faiss|mdb|meta\.json)|agent-[0-9a-f]+\.jsonl"
    r"|(data_level0|header|length|link_lists)\.bin|index_metadata\.pickle|file[-_][0-9a-z]{20,}.*"
    r"|(message_feedback|model_comparisons|shared_conversations)\.json",
    re.IGNORECASE,
)
_OFFICE_SUFFIXES = (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub", ".numbers", ".pages")


@dataclass
class Source:
    name: str  # From the top of the import, through any archives.
    size: int
    opener: Callable[[], IO[bytes] | gzip.GzipFile]
    modified: datetime | None = None
    path: Path | None = None  # None inside an archive.
    done: int = 0  # How far the latest reading has come, in bytes.
    place: str = ""  # Its absolute path, going on through any archives.
    saved_ms: int = 0  # When it, or the archive that holds it, was last saved.

    @property
    def base_name(self) -> str:
        return PurePosixPath(self.name).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @contextmanager
    def open(self) -> Iterator["io.BufferedReader[_Metered]"]:
        with self.opener() as file, io.BufferedReader(_Metered(file.read, self)) as metered:
            yield metered

    def head(self, size: int) -> bytes:
        with self.opener() as file:
            return file.read(size)

    def copy_to(self, target: IO[bytes]) -> None:
        with self.opener() as file:
            shutil.copyfileobj(file, target, CHUNK_BYTES)


class _Metered(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes], source: Source) -> None:
        self._read, self._source = read, source
        source.done = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        self._source.done += len(data)
        return len(data)


def cannot_read(error: Exception) -> str:
    return f"can't read it: {getattr(error, 'strerror', None) or error}"


def walk(root: Path, store: Path) -> Iterator[Source]:
    """Yields the files of a folder in a fixed order, or the one file. Links to folders are not followed."""
    if not root.is_dir():
        yield _on_disk(root, root.name)
        return
    failures: list[OSError] = []
    for parent, folders, files in os.walk(root, onerror=failures.append):
        folders[:] = sorted(
            name for name in folders if not _UNWANTED_FOLDER.fullmatch(name) and Path(parent, name) != store
        )
        for path in (Path(parent, name) for name in sorted(files) if not _UNWANTED_FILE.fullmatch(name)):
            yield _on_disk(path, path.relative_to(root).as_posix())
    for failure in failures:
        yield _refused(os.path.relpath(failure.filename, root), cannot_read(failure))


def _on_disk(path: Path, name: str) -> Source:
    name = os.fsencode(name).decode(errors="replace")
    try:
        status = path.stat()
    except OSError as error:
        return _refused(name, cannot_read(error))
    if not path.is_file():
        return _refused(name, "it is not a plain file; save it as one first")
    source = Source(name, status.st_size, lambda: path.open("rb"), _believable(status.st_mtime), path)
    source.place = os.fsencode(path).decode(errors="replace")
    source.saved_ms = max(status.st_mtime_ns // 10**6, 0)
    return source


def _refused(name: str, reason: str) -> Source:
    """Returns a source that raises when opened, so that it is reported like any unreadable file."""

    def refuse() -> IO[bytes]:
        raise UnreadableError(reason)

    return Source(name, 0, refuse)


def _believable(time: float | tuple[int, int, int, int, int, int]) -> datetime | None:
    try:
        moment = datetime(*time, tzinfo=UTC) if isinstance(time, tuple) else datetime.fromtimestamp(int(time), UTC)
    except (ValueError, OverflowError):
        return None
    return moment if moment.year >= _FIRST_REAL_YEAR else None


class Unpacker:
    """Replaces one file, if it is an archive, with its members. Archives within it share its allowance."""

    def __init__(self, outermost: Source, stack: ExitStack) -> None:
        self._outermost, self._stack = outermost, stack
        self._limit_bytes = max(UNPACKED_FREE_BYTES, UNPACKED_MAX_RATIO * outermost.size)
        self._spent_bytes = 0

    def files(self) -> list[Source]:
        return self._unpack(self._outermost, 0)

    def _unpack(self, source: Source, depth: int) -> list[Source]:
        try:
            magic = source.head(4)
            if not magic.startswith((*_ZIP_MAGIC, _GZIP_MAGIC)):
                return [source]
            if depth == ARCHIVE_MAX_DEPTH:
                raise UnreadableError(f"archives are nested beyond the limit of {ARCHIVE_MAX_DEPTH}; unpack it first")
            members = self._zipped(source) if magic in _ZIP_MAGIC else [self._gzipped(source)]
        except UnreadableError as error:
            return [_refused(source.name, str(error))]
        except (*READ_ERRORS, NotImplementedError, UnicodeDecodeError) as error:
            return [_refused(source.name, cannot_read(error))]
        for member in members:
            member.place = source.place + member.name.removeprefix(source.name)
            member.saved_ms = source.saved_ms
        return [file for member in members for file in self._unpack(member, depth + 1)]

    def _spend(self, size: int) -> None:
        self._spent_bytes += size
        if self._spent_bytes > self._limit_bytes:
            raise UnreadableError(
                f"it unpacks to more than the limit of {self._limit_bytes:,} bytes; if you trust it, unpack it first"
            )

    def _zipped(self, source: Source) -> list[Source]:
        if source.suffix in _OFFICE_SUFFIXES:
            raise UnreadableError(f"{source.suffix} files are not read; save it as CSV or as text")
        archive = self._stack.enter_context(zipfile.ZipFile(source.path or self._spooled(source)))
        entries = sorted(filter(_is_wanted, archive.infolist()), key=lambda entry: entry.filename)
        # zipfile never gives more of a member than its entry declares.
        self._spend(sum(entry.file_size for entry in entries))
        return [_member(archive, entry, f"{source.name}/{entry.filename}") for entry in entries]

    def _spooled(self, source: Source) -> IO[bytes]:
        """Returns a temporary copy, since a zip file is read out of order and a compressed stream can't be."""
        copy = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - the stack closes it
        source.copy_to(copy)
        return copy

    def _gzipped(self, source: Source) -> Source:
        if source.path is None:
            raise UnreadableError("it is compressed twice; unpack the archive first")
        opener, size = partial(gzip.GzipFile, source.path), 0
        with opener() as file:
            while chunk := file.read(CHUNK_BYTES):
                self._spend(len(chunk))
                size += len(chunk)
        return Source(f"{source.name}/{PurePosixPath(source.name).stem}", size, opener, source.modified)


def _is_wanted(entry: zipfile.ZipInfo) -> bool:
    *folders, name = entry.filename.replace("\\", "/").split("/")
    return bool(name) and not any(map(_UNWANTED_FOLDER.fullmatch, folders)) and not _UNWANTED_FILE.fullmatch(name)


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> Source:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        return _refused(name, "it is encrypted; unpack the archive first")
    # Python puts no bound on what one read of the other methods expands to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return _refused(name, "it is compressed by a method other than deflate; unpack the archive first")
    return Source(name, entry.file_size, partial(archive.open, entry), _believable(entry.date_time))
