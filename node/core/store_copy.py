"""Copies a store with its keys and settings, for a backup or a scratch branch."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from mnemule.node.base.home import Home
from mnemule.node.core import encoders, index_settings
from mnemule.node.core.node import Node
from mnemule.node.plugins import choices
from mnemule.spool.files import publish

_SETTINGS_FILES = (
    index_settings.FILE_NAME,
    choices.FILE_NAME,
    "guards.json",
    "mem0.json",
    "projects.json",
    "site.json",
)


def copy_store(node: Node, copy: Home, values: Mapping[str, object]) -> None:
    """Copies the store, and sets these local values in the copy. The format file, which marks it whole, comes last."""
    keyring = node.home.keyring()
    node.store.copy_to(copy.folder, values)
    for setting in _settings_of(node.home):
        target = copy.folder / setting.relative_to(node.home.folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        with setting.open("rb") as file:
            publish(node.device.host.files, target, iter(partial(file.read, encoders.COPY_BLOCK_BYTES), b""))
    copy.save(keyring)
    if membership := node.store.membership():
        copy.save_membership(membership)
    copy.stamp()


def _settings_of(home: Home) -> list[Path]:
    """Returns the files that a copy takes along besides the trace. The server's API keys stay behind."""
    named = [home.folder / name for name in _SETTINGS_FILES]
    return list(filter(Path.is_file, [*named, *home.folder.glob(f"{encoders.FOLDER}*/**/*"), *home.packs()]))
