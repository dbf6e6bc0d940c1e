"""Keeps a store its owner's when root works in it, as after `sudo mnemule sync`."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def give_to_owner(path: Path, store: Path) -> None:
    """Gives `path`, and all that root has made below it, to whoever owns the folder `store`."""
    if not hasattr(os, "geteuid") or os.geteuid() != 0:
        return
    with suppress(OSError):  # Some file systems have no owners.
        owner = store.stat()
        if owner.st_uid == 0:
            return
        _give(path, None, owner)
        for _, folders, files, descriptor in os.fwalk(path):
            for name in (*folders, *files):
                with suppress(FileNotFoundError):
                    _give(name, descriptor, owner)


def _give(name: Path | str, folder: int | None, owner: os.stat_result) -> None:
    found = os.stat(name, dir_fd=folder, follow_symlinks=False)
    # A link of either kind could lead to a file of root's outside the store.
    is_own_entry = stat.S_ISDIR(found.st_mode) or (stat.S_ISREG(found.st_mode) and found.st_nlink == 1)
    if found.st_uid == 0 and is_own_entry:
        os.chown(name, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)
