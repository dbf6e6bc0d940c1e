"""File access, behind an interface so that the simulator can cut the power between any two steps."""

import errno
import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from mnemule.spool import mounts
from mnemule.spool.mounts import Room, Site

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)

Chunks = Iterable[bytes | memoryview]


class Listing(NamedTuple):
    files: dict[str, int]  # Sizes by name.
    folders: list[str]
    links: dict[str, Path]  # The folders that links lead to, by the name of the link.
    unreadable: dict[str, str]  # The reasons by name, such as for a link that leads nowhere.


class Files(Protocol):
    def is_folder(self, path: Path) -> bool: ...

    def site(self, folder: Path) -> Site: ...

    def room(self, folder: Path) -> Room: ...

    def make_folder(self, path: Path) -> None: ...

    def list(self, folder: Path) -> Listing: ...

    def read(self, path: Path, limit: int) -> bytes: ...

    def write(self, path: Path, chunks: Chunks, mode: int) -> None: ...

    def flush(self, path: Path) -> None: ...

    def rename(self, old: Path, new: Path) -> None: ...

    def sync_folder(self, folder: Path) -> None: ...

    def remove(self, path: Path) -> None:
        """Removes a file, if it is there."""

    def remove_tree(self, folder: Path) -> None:
        """Removes a folder with all that is in it, if it is there."""


def temporary_name(name: str) -> str:
    return f".{name}.tmp"


def publish(files: Files, path: Path, chunks: Chunks, mode: int = 0o600) -> None:
    """Writes a file so that, after a power cut, it is either as it was or holds all of `chunks`."""
    temporary = path.with_name(temporary_name(path.name))
    try:
        files.write(temporary, chunks, mode)
        files.flush(temporary)
        files.rename(temporary, path)
    except Exception:
        with suppress(OSError):
            files.remove(temporary)
        raise
    # Linux's FAT drivers start a renamed entry at size 0, and only a flush of the file itself writes its size.
    with suppress(FileNotFoundError):  # Another process has already replaced it with something better.
        files.flush(path)


def give_to_folders_owner(path: Path) -> None:
    """Gives what root has made to the owner of the folder that it is in, who would otherwise be locked out of it."""
    if os.name == "nt" or os.geteuid() != 0:
        return
    folder = path.parent.stat()
    if folder.st_uid != 0:
        with suppress(OSError):  # FAT has no owners, and a network file system may not let root choose one.
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


class LocalFiles:
    def is_folder(self, path: Path) -> bool:
        return path.is_dir()

    def site(self, folder: Path) -> Site:
        return mounts.site_of(folder)

    def room(self, folder: Path) -> Room:
        return mounts.room_in(folder)

    def make_folder(self, path: Path) -> None:
        if not path.is_dir():
            path.mkdir(exist_ok=True)
            give_to_folders_owner(path)
        self.sync_folder(path.parent)

    def list(self, folder: Path) -> Listing:
        listing = Listing({}, [], {}, {})
        with os.scandir(folder) as entries:
            for entry in entries:
                _enter(entry, listing)
        return listing

    def read(self, path: Path, limit: int) -> bytes:
        with path.open("rb") as file:
            return file.read(limit)

    def write(self, path: Path, chunks: Chunks, mode: int) -> None:
        self.remove(path)  # A leftover would keep its mode, and a link would be followed.
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            give_to_folders_owner(path)
            file.writelines(chunks)

    def flush(self, path: Path) -> None:
        _fsync(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)

    def rename(self, old: Path, new: Path) -> None:
        old.replace(new)
        if new.is_dir():
            self.sync_folder(new)  # On FAT its new entry points nowhere until then.
        self.sync_folder(new.parent)

    def sync_folder(self, folder: Path) -> None:
        if os.name == "nt":
            return
        try:
            _fsync(folder, os.O_RDONLY)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network file systems can't.
                raise

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)

    def remove_tree(self, folder: Path) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)


def _enter(entry: os.DirEntry[str], listing: Listing) -> None:
    try:
        status = entry.stat()
    except OSError as error:
        has_gone = isinstance(error, FileNotFoundError) and not entry.is_symlink()
        if not has_gone:
            listing.unreadable[entry.name] = str(error.strerror)
        return
    if stat.S_ISREG(status.st_mode):
        listing.files[entry.name] = status.st_size
    elif stat.S_ISDIR(status.st_mode) and entry.is_symlink():
        listing.links[entry.name] = Path(entry).resolve()
    elif stat.S_ISDIR(status.st_mode):
        listing.folders.append(entry.name)


def _fsync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
