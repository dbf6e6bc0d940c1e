"""File access that stays on the stick, even if that is pulled in mid-sync."""

import errno
from pathlib import Path

from mnemule.spool.files import Chunks, LocalFiles
from mnemule.spool.mounts import nearest_existing


class PinnedFiles(LocalFiles):
    """Writes only to the file systems that these folders are on now, so that a pull in mid-sync leaves no litter."""

    def __init__(self, *folders: Path) -> None:
        self._devices = {folder: nearest_existing(folder).stat().st_dev for folder in folders}

    def make_folder(self, path: Path) -> None:
        self._check(path)
        super().make_folder(path)

    def write(self, path: Path, chunks: Chunks, mode: int) -> None:
        self._check(path.parent)
        super().write(path, chunks, mode)

    def _check(self, folder: Path) -> None:
        device = self._devices.get(folder)
        if device is not None and nearest_existing(folder).stat().st_dev != device:
            raise OSError(errno.ENODEV, "it was unmounted during the sync", str(folder))
