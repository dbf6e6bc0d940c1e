"""The files under a path, in folders and in archives. They are only ever opened for reading."""

import gzip
import io
import os
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from mnemule.node.importers.clutter import is_unwanted_file, is_unwanted_folder
from mnemule.node.importers.drafts import UnreadableError

# An archive may always unpack to the first size, and beyond it to so many times its own.
UNPACKED_FREE_BYTES = 256 * 1024 * 1024
UNPACKED_MAX_RATIO = 100
ARCHIVE_MAX_DEPTH = 2
CHUNK_BYTES = 1024 * 1024
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error)
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP_MAGIC = b"\x1f\x8b"
_ENCRYPTED_FLAG = 1
# Zip tools and devices with no clock write a time before this.
_FIRST_REAL_YEAR = 1990
_IS_A_LINK = "it is only a link to a file; put that file itself in the archive"
_TAR_MAGIC = b"ustar"
_TAR_MAGIC_AT = 257
# Zip archives that are one document. One with another suffix is known by its list of content types.
_DOCUMENT_SUFFIXES = (".docx", ".xlsx", ".xlsm", ".pptx", ".odt", ".ods", ".odp", ".epub", ".numbers", ".pages")
OFFICE_INDEX = "[Content_Types].xml"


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
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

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

    @contextmanager
    def on_disk(self) -> Iterator[IO[bytes]]:
        """Opens it for reading out of order. A compressed stream can't be read so, and is copied first."""
        with self.path.open("rb") if self.path else tempfile.TemporaryFile() as file:
            if not self.path:
                self.copy_to(file)
                file.seek(0)
            yield file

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
    """Yields the files of a folder in a fixed order, or the one file. A link to a folder is reported, not followed."""
    if not root.is_dir():
        yield _on_disk(root, root.name)
        return
    failures: list[OSError] = []
    for parent, folders, files in os.walk(root, onerror=failures.append):
        inner = [Path(parent, name) for name in sorted(folders)]
        inner = [path for path in inner if not is_unwanted_folder(path.as_posix()) and path != store]
        folders[:] = [path.name for path in inner]
        for link in (path for path in inner if path.is_symlink() and not path.resolve().is_relative_to(root.resolve())):
            yield refused(link.relative_to(root).as_posix(), "it links to a folder elsewhere; import that by itself")
        for path in (Path(parent, name) for name in sorted(files) if not is_unwanted_file(name)):
            yield _on_disk(path, path.relative_to(root).as_posix())
    for failure in failures:
        yield refused(os.path.relpath(failure.filename, root), cannot_read(failure))


def _on_disk(path: Path, name: str) -> Source:
    name = os.fsencode(name).decode(errors="replace")
    try:
        status = path.stat()
    except OSError as error:
        return refused(name, cannot_read(error))
    if not path.is_file():
        return refused(name, "it is not a plain file; save it as one first")
    source = Source(name, status.st_size, lambda: path.open("rb"), _believable(status.st_mtime), path)
    source.place = os.fsencode(path).decode(errors="replace")
    source.saved_ms = max(status.st_mtime_ns // 10**6, 0)
    return source


def refused(name: str, reason: str) -> Source:
    """Returns a source that raises when opened, so that it is reported like any unreadable file."""

    def refuse() -> IO[bytes]:
        raise UnreadableError(reason)

    return Source(os.fsencode(name).decode(errors="replace"), 0, refuse)


def _believable(time: float | tuple[int, int, int, int, int, int]) -> datetime | None:
    try:
        moment = datetime(*time, tzinfo=UTC) if isinstance(time, tuple) else datetime.fromtimestamp(int(time), UTC)
    except (ValueError, OverflowError, OSError):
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
            head = source.head(_TAR_MAGIC_AT + len(_TAR_MAGIC))
            is_tar = head[_TAR_MAGIC_AT:] == _TAR_MAGIC and b"\0" in head
            if not (
                is_tar or head.startswith(_GZIP_MAGIC) or (head.startswith(ZIP_MAGIC) and not _is_document(source))
            ):
                return [source]
            if depth == ARCHIVE_MAX_DEPTH:
                raise UnreadableError(f"archives are nested beyond the limit of {ARCHIVE_MAX_DEPTH}; unpack it first")
            if is_tar:
                members = self._tarred(source)
            else:
                members = self._zipped(source) if head.startswith(ZIP_MAGIC) else [self._gzipped(source)]
        except UnreadableError as error:
            return [refused(source.name, str(error))]
        except (*READ_ERRORS, NotImplementedError, UnicodeDecodeError) as error:
            return [refused(source.name, cannot_read(error))]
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
        archive = self._stack.enter_context(zipfile.ZipFile(self._stack.enter_context(source.on_disk())))
        wanted = (entry for entry in archive.infolist() if _is_wanted(entry.filename))
        entries = sorted(wanted, key=lambda entry: entry.filename)
        # zipfile never gives more of a member than its entry declares.
        self._spend(sum(entry.file_size for entry in entries))
        return [_member(archive, entry, f"{source.name}/{entry.filename}") for entry in entries]

    def _tarred(self, source: Source) -> list[Source]:
        file = self._stack.enter_context(source.on_disk())
        archive = self._stack.enter_context(tarfile.TarFile(fileobj=file, errors="replace"))
        entries = sorted(
            (each for each in archive if not each.isdir() and _is_wanted(each.name)), key=lambda each: each.name
        )
        self._spend(sum(entry.size for entry in entries))

        def member(entry: tarfile.TarInfo) -> Source:
            name = f"{source.name}/{entry.name.removeprefix('./')}"
            if not entry.isfile():
                return refused(name, _IS_A_LINK)
            return Source(
                name, entry.size, lambda: cast(IO[bytes], archive.extractfile(entry)), _believable(entry.mtime)
            )

        return list(map(member, entries))

    def _gzipped(self, source: Source) -> Source:
        if source.path is None:
            raise UnreadableError("it is compressed twice; unpack the archive first")
        opener, size = partial(gzip.GzipFile, source.path), 0
        with opener() as file:
            while chunk := file.read(CHUNK_BYTES):
                self._spend(len(chunk))
                size += len(chunk)
        return Source(f"{source.name}/{source.stem}", size, opener, source.modified)


def _is_document(source: Source) -> bool:
    if source.suffix in _DOCUMENT_SUFFIXES or source.suffix == ".zip":
        return source.suffix != ".zip"
    with source.on_disk() as file, zipfile.ZipFile(file) as archive:
        return OFFICE_INDEX in archive.namelist()


def _is_wanted(name: str) -> bool:
    path = PurePosixPath(name.replace("\\", "/"))
    is_in_clutter = any(is_unwanted_folder(str(folder)) for folder in path.parents[:-1])
    return not (name.endswith(("/", "\\")) or is_in_clutter or is_unwanted_file(path.name))


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> Source:
    if stat.S_ISLNK(entry.external_attr >> 16):
        return refused(name, _IS_A_LINK)
    if entry.flag_bits & _ENCRYPTED_FLAG:
        return refused(name, "it is encrypted; unpack the archive first")
    # Python puts no bound on what one read of the other methods expands to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return refused(name, "it is compressed by a method other than deflate; unpack the archive first")
    return Source(name, entry.file_size, partial(archive.open, entry), _believable(entry.date_time))
