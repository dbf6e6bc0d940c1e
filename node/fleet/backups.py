"""Whole copies of a store, with its keys: a backup, or the start of a scratch branch."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from mnemule.crdt.errors import RefusedError, StorageError, UsageError
from mnemule.node.fleet import exposure
from mnemule.node.home import Home, as_path
from mnemule.node.parts import Node
from mnemule.node.plugins import choices
from mnemule.node.recall import encoders, settings
from mnemule.spool.files import publish
from mnemule.trace.environment import plain_errors

_SETTINGS_FILES = (settings.FILE_NAME, choices.FILE_NAME, "guards.json", "mem0.json", "projects.json")


def backup(node: Node, path: object) -> None:
    copy = Home(as_path(path, "the backup"), node.host)
    if not copy.folder.parent.is_dir():
        raise StorageError(f"can't back up to {copy.folder}: {copy.folder.parent} is not there. Is it mounted?")
    if copy.folder.is_relative_to(node.home.folder) or (
        copy.folder.exists() and (not copy.folder.is_dir() or any(copy.folder.iterdir()))
    ):
        raise UsageError(f"can't back up to {copy.folder}: give a new or empty folder outside the store")
    if carried := exposure.sync_folder_holding(node, copy.folder):
        raise RefusedError(
            f"can't back up to {copy.folder}: {carried} is used for syncing, and a backup has the fleet key and "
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
            node.host.files.remove_tree(path)
        else:
            node.host.files.remove(path)


def copy_store(node: Node, copy: Home, values: Mapping[str, object]) -> None:
    """The format file is written last, so an unfinished copy can't pass for whole."""
    keyring = node.home.keyring()
    node.store.copy_to(copy.folder, values)
    for setting in _settings_of(node.home):
        target = copy.folder / setting.relative_to(node.home.folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        with setting.open("rb") as file:
            publish(node.host.files, target, iter(partial(file.read, encoders.COPY_BLOCK_BYTES), b""))
    copy.save(keyring)
    copy.stamp()


def _settings_of(home: Home) -> list[Path]:
    """Returns the files that a copy takes along besides the trace. The server's API keys stay behind."""
    named = [home.folder / name for name in _SETTINGS_FILES]
    return list(filter(Path.is_file, [*named, *home.folder.glob(f"{encoders.FOLDER}*/**/*"), *home.packs()]))
