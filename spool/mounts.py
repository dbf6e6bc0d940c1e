"""Which file system a folder is on, so that a stick can be told from the bare folder that it is mounted on."""

import functools
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

MOUNT_PLACES = tuple(map(Path, ("/media", "/run/media", "/mnt", "/Volumes")))
FSTAB = Path("/etc/fstab")
_MOUNT_TABLE = Path("/proc/self/mountinfo")


class Site(NamedTuple):
    """Where a folder lies, or would lie if it were made now."""

    mount: Path
    volume: int
    is_unique: bool  # Whether `volume` names the medium. On FAT and NFS it names only the socket or the connection.
    mount_inode: int
    inode: int  # 0 while the folder is missing.


class Room(NamedTuple):
    free_bytes: int
    block_bytes: int

    def taken_by(self, size: int) -> int:
        """Returns the bytes that a file of this size takes up."""
        return -(-size // self.block_bytes) * self.block_bytes


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.lexists(place))


def mount_of(path: Path) -> Path:
    """Returns the mount point of the file system that holds this path."""
    listed = _listed_mounts()
    for place in (path, *path.parents):
        if place in listed or os.path.ismount(place):
            return place
    return Path(path.anchor)


def site_of(folder: Path) -> Site:
    mount = mount_of(folder)
    root = mount.stat()
    volume = 0 if os.name == "nt" else os.statvfs(mount).f_fsid
    is_unique = volume not in (0, root.st_dev)
    inode = folder.stat().st_ino if folder.exists() else 0
    return Site(mount, volume or root.st_dev, is_unique, root.st_ino, inode)


def room_in(folder: Path) -> Room:
    block_bytes = 1 if os.name == "nt" else os.statvfs(folder).f_frsize
    return Room(shutil.disk_usage(folder).free, block_bytes or 1)


def expected_mounts() -> list[Path]:
    """Returns the places where a file system belongs: the customary ones, and those of fstab."""
    # A bind mount may put a folder onto itself, where it can't be told from a bare one.
    entries = (fields for fields in _rows(_text_of(FSTAB)) if len(fields) > 3 and "bind" not in fields[3])
    points = (fields[1] for fields in entries if not fields[0].startswith("#"))
    return [*MOUNT_PLACES, *(Path(point) for point in points if point.startswith("/"))]


def _listed_mounts() -> frozenset[Path]:
    """Returns the kernel's list, which alone shows a bind mount within one device."""
    return _mount_points(_text_of(_MOUNT_TABLE))


@functools.lru_cache(maxsize=1)  # A sync asks several times.
def _mount_points(table: bytes) -> frozenset[Path]:
    """Leaves out a folder that is bound onto itself: systemd does that to each folder that a service may write to."""
    pairs = (fields[3:5] for fields in _rows(table))
    return frozenset(Path(point) for source, point in pairs if not point.endswith(source))


def _text_of(table: Path) -> bytes:
    """Returns the text of a mount table, which is empty on a system that has no such table."""
    try:
        return table.read_bytes()
    except OSError:
        return b""


def _rows(table: bytes) -> list[list[str]]:
    return [[_unescaped(os.fsdecode(field)) for field in line.split()] for line in table.splitlines()]


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)
