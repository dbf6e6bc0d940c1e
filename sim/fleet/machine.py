"""What one node runs on: a clock that can be wrong, and file access that can lose power at any step."""

import errno
import os
from collections.abc import Callable
from pathlib import Path
from random import Random

from blake3 import blake3

from mnemule.sim.fleet.disks import ROOT, Volume
from mnemule.spool.files import Chunks, Listing, LocalFiles
from mnemule.spool.mounts import Room, Site

START_SECONDS = 1_780_000_000.0  # May 2026
# Fixed, so that a run does not depend on how the real machine is partitioned.
_STORES_SITE = Site(Path("/"), volume=1, is_unique=True, mount_inode=1, inode=1)


class PowerCut(BaseException):
    """Not an Exception, so that no error handler of the product's gets to tidy up."""


class Surroundings:
    """What all machines share."""

    def __init__(self, seed: int) -> None:
        self.now_seconds = START_SECONDS
        self.volumes: dict[str, Volume] = {}
        # Apart from the scenario's own, so that a change in the product's use of randomness keeps the story.
        self.entropy = Random(f"entropy {seed}")
        self.file_changes = 0
        self.file_writes = 0
        self.ops_on_links = 0
        self.transcript = blake3()  # Of every byte that a node has written to a volume or a link.

    def mount(self, volume: Volume) -> Volume:
        self.volumes[volume.root.name] = volume
        return volume

    def volume_of(self, path: Path) -> Volume | None:
        parts = path.parts
        return self.volumes[parts[2]] if parts[:2] == ROOT.parts and path != ROOT else None


class Machine(LocalFiles):
    """Paths under ROOT are on simulated volumes. The others are the store's, which LMDB needs to be real."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self.clock_error_seconds = 0.0
        self.is_store_full = False  # LMDB's own writes are beyond reach, so this refuses only new files.
        self.file_changes = 0
        self.steps_to_power_cut: int | None = None
        self.before_volume_step: Callable[[], None] | None = None

    def clock(self) -> float:
        return self._surroundings.now_seconds + self.clock_error_seconds

    def random(self, size: int) -> bytes:
        return self._surroundings.entropy.randbytes(size)

    def is_folder(self, path: Path) -> bool:
        return path in volume.directories if (volume := self._step(path)) else super().is_folder(path)

    def site(self, folder: Path) -> Site:
        volume = self._surroundings.volume_of(folder)
        return volume.site(folder) if volume else _STORES_SITE

    def room(self, folder: Path) -> Room:
        return volume.room() if (volume := self._step(folder)) else super().room(folder)

    def make_folder(self, path: Path) -> None:
        if volume := self._step(path):
            volume.make_folder(path)
        else:
            super().make_folder(path)

    def list(self, folder: Path) -> Listing:
        return volume.listing(folder) if (volume := self._step(folder)) else super().list(folder)

    def read(self, path: Path, limit: int) -> bytes:
        return volume.file(path).data[:limit] if (volume := self._step(path)) else super().read(path, limit)

    def write(self, path: Path, chunks: Chunks, mode: int) -> None:
        if volume := self._change(path):
            data = b"".join(chunks)
            self._surroundings.transcript.update(str(path).encode() + data)
            self._surroundings.file_writes += 1
            volume.write(path, data)
        else:
            self._need_room(path)
            super().write(path, chunks, mode)

    def flush(self, path: Path) -> None:
        if volume := self._step(path):
            volume.flush(path)

    def rename(self, old: Path, new: Path) -> None:
        if volume := self._change(old):
            volume.rename(old, new)
            self.sync_folder(new.parent)
        else:
            self._need_room(new)  # That is how a rewritten store comes into being.
            super().rename(old, new)

    def sync_folder(self, folder: Path) -> None:
        if volume := self._step(folder):
            volume.sync_folder(folder)

    def remove(self, path: Path) -> None:
        if volume := self._change(path):
            volume.remove(path)
        else:
            super().remove(path)

    def remove_tree(self, folder: Path) -> None:
        self._step(folder)
        super().remove_tree(folder)

    def _need_room(self, path: Path) -> None:
        if self.is_store_full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    def _step(self, path: Path) -> Volume | None:
        if self.steps_to_power_cut == 0:
            raise PowerCut
        if self.steps_to_power_cut:
            self.steps_to_power_cut -= 1
        volume = self._surroundings.volume_of(path)
        if volume and self.before_volume_step:
            self.before_volume_step()
        return volume

    def _change(self, path: Path) -> Volume | None:
        volume = self._step(path)
        self.file_changes += volume is not None
        self._surroundings.file_changes += volume is not None
        return volume
