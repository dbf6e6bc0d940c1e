"""The sticks and folders that carry envelopes. They live in memory, and keep apart what is flushed and what is not."""

import errno
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from mnemule.spool.files import Listing
from mnemule.spool.mounts import Room, Site

ROOT = Path("/simulated")


@dataclass(eq=False)
class File:
    data: bytes
    written: bytes  # What its writer meant it to hold, before any damage.
    flushed: bool = False
    sized: bool = True  # False while FAT's entry for it says that it is empty.


@dataclass
class Directory:
    files: dict[str, File] = field(default_factory=dict)
    durable: dict[str, File] = field(default_factory=dict)  # The names as of the last flush of the folder.


def flip_bit(data: bytes, chance: Random) -> bytes:
    if not data:
        return data
    at = chance.randrange(len(data))
    return data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]


def cut_short(data: bytes, chance: Random) -> bytes:
    return data[: chance.randrange(len(data) or 1)]


def _error(code: int, path: Path) -> OSError:
    return OSError(code, os.strerror(code), str(path))


class Volume:
    """One file system. Its folders are durable as soon as they are made.

    On FAT, a renamed file is empty on the medium until it is flushed again. A flush of its folder doesn't help.
    """

    def __init__(self, name: str, is_fat: bool = False) -> None:
        self.is_fat = is_fat
        self.root = ROOT / name
        self.capacity_bytes: int | None = None
        self.directories = {self.root: Directory()}

    def directory(self, path: Path) -> Directory:
        if path not in self.directories:
            raise _error(errno.ENOENT, path)
        return self.directories[path]

    def make_folder(self, path: Path) -> Directory:
        if path not in self.directories:
            self.make_folder(path.parent)
            self.directories[path] = Directory()
        return self.directories[path]

    def site(self, folder: Path) -> Site:
        return Site(self.root, volume=2, is_unique=False, mount_inode=1, inode=int(folder in self.directories))

    def room(self) -> Room:
        free_bytes = sys.maxsize if self.capacity_bytes is None else max(self.capacity_bytes - self.used_bytes(), 0)
        return Room(free_bytes, block_bytes=1)

    def subfolders(self, folder: Path) -> list[Path]:
        return [path for path in self.directories if path.parts[:-1] == folder.parts]

    def listing(self, folder: Path) -> Listing:
        sizes = {name: len(file.data) for name, file in self.directory(folder).files.items()}
        return Listing(sizes, [path.name for path in self.subfolders(folder)], {}, {})

    def file(self, path: Path) -> File:
        if (file := self.directory(path.parent).files.get(path.name)) is None:
            raise _error(errno.ENOENT, path)
        return file

    def files(self) -> list[File]:
        return [file for directory in self.directories.values() for file in directory.files.values()]

    def used_bytes(self) -> int:
        return sum(len(file.data) for file in self.files())

    def write(self, path: Path, data: bytes) -> None:
        room = len(data) if self.capacity_bytes is None else max(self.capacity_bytes - self.used_bytes(), 0)
        self.directory(path.parent).files[path.name] = File(data[:room], data)
        if room < len(data):
            raise _error(errno.ENOSPC, path)

    def rename(self, old: Path, new: Path) -> None:
        file = self.directory(new.parent).files[new.name] = self.file(old)
        file.sized = not self.is_fat
        self.remove(old)

    def flush(self, path: Path) -> None:
        file = self.file(path)
        file.flushed = file.sized = True

    def remove(self, path: Path) -> None:
        self.directory(path.parent).files.pop(path.name, None)

    def sync_folder(self, folder: Path) -> None:
        directory = self.directory(folder)
        directory.durable = dict(directory.files)

    def lose_power(self, chance: Random) -> None:
        """Each unflushed change to a folder holds or not, whatever its order. Unflushed data may be cut or zeroed."""
        for directory in self.directories.values():
            names = sorted({*directory.files, *directory.durable})
            left = {name: chance.choice((directory.files, directory.durable)).get(name) for name in names}
            directory.files = {name: _after_power_cut(file, chance) for name, file in left.items() if file}
            directory.durable = dict(directory.files)

    def copy(self, name: str) -> "Volume":
        twin = Volume(name, self.is_fat)
        for path, directory in self.directories.items():
            copied = twin.make_folder(twin.root / path.relative_to(self.root))
            copied.files = {name: File(file.data, file.written, True) for name, file in directory.files.items()}
            copied.durable = dict(copied.files)
        return twin


def _after_power_cut(file: File, chance: Random) -> File:
    if not file.sized:
        return File(b"", file.written, True)
    if file.flushed:
        return file
    start = cut_short(file.data, chance)
    return File(chance.choice((file.data, b"", start, start.ljust(len(file.data), b"\0"))), file.written, True)
