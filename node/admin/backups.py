"""Whole copies of a store, with its keys: a backup, or the start of a scratch branch."""

from contextlib import suppress
from pathlib import Path

from mnemule.crdt.errors import RefusedError, StorageError, UsageError
from mnemule.node.base.home import Home, as_path
from mnemule.node.core.node import Node
from mnemule.node.core.store_copy import copy_store
from mnemule.node.fleet import exposure
from mnemule.trace.db.environment import plain_errors


def backup(node: Node, path: object) -> None:
    if node.store.circle is not None:
        raise UsageError("a backup has every circle: make it outside any, or export this one")
    copy = Home(as_path(path, "the backup"), node.device.host)
    if not copy.folder.parent.is_dir():
        raise StorageError(f"can't back up to {copy.folder}: {copy.folder.parent} is not there. Is it mounted?")
    if copy.folder.is_relative_to(node.home.folder) or (
        copy.folder.exists() and (not copy.folder.is_dir() or any(copy.folder.iterdir()))
    ):
        raise UsageError(f"can't back up to {copy.folder}: give a new or empty folder outside the store")
    if carried := exposure.sync_folder_holding(node, copy.folder):
        raise RefusedError(
            f"can't back up to {copy.folder}: {carried} is used for syncing, and a backup has this node's keys and "
            "every note in plain text. Give a folder on another disk"
        )
    is_new = not copy.folder.exists()
    try:
        with plain_errors(copy.folder):
            copy.folder.mkdir(mode=0o700, exist_ok=True)
            copy_store(node, copy, {})
    except StorageError:
        # Half a backup is of no use, takes the last of the room, and would be in the way of the next attempt.
        with suppress(OSError):
            _empty(node, copy.folder)
            if is_new:
                copy.folder.rmdir()
        raise


def _empty(node: Node, folder: Path) -> None:
    for path in folder.iterdir():
        if path.is_dir():
            node.device.host.files.remove_tree(path)
        else:
            node.device.host.files.remove(path)
