"""The files that people carry for a managed fleet: the root key, requests to join, and welcomes."""

import os
import sys
from collections.abc import Callable

import click

from mnemule.crdt.errors import DiskFullError, RefusedError, StorageError, UsageError
from mnemule.node.base.home import as_path
from mnemule.node.cli import output
from mnemule.node.cli.options import F, read_input
from mnemule.node.fleet import exposure
from mnemule.node.memory.memory import Memory
from mnemule.spool.files import NO_ROOM, LocalFiles, publish

STANDARD_STREAM = "-"
# A request or a welcome holds no secret, and another machine's user has to read it.
PUBLIC_MODE = 0o644
PRIVATE_MODE = 0o600


def root_key_option(required: bool) -> Callable[[F], F]:
    text = "The file with the root key, or `-` to type or pipe it."
    return click.option("--root-key", "root_key_file", metavar="FILE", required=required, help=text)


def read_root_key(name: str) -> str:
    """Returns the root key from a file or standard input. An argument would show in the list of processes."""
    if name == STANDARD_STREAM and sys.stdin.isatty():
        return str(click.prompt("Root key", hide_input=True, err=True))
    if name != STANDARD_STREAM and not os.path.exists(name):  # noqa: PTH110 - Path's raises on a long name
        # Without the name, which may be the key itself.
        raise UsageError("--root-key takes the file that holds the key, or `-`, and there is no such file")
    return read_input(name)


def check_new(name: str) -> None:
    """Raises unless a paper can go there. Call it before the change whose result the paper is."""
    if name == STANDARD_STREAM:
        return
    target = as_path(name, "the file to write")
    if not target.parent.is_dir():
        raise StorageError(f"can't write {target}: {target.parent} is not there. Is the stick mounted?")
    # An empty file may be replaced, since `mktemp` makes those.
    if target.exists() and (not target.is_file() or target.stat().st_size):
        raise RefusedError(f"can't write {target}: it is there already. Give a new name")


def check_private(memory: Memory, name: str) -> None:
    """Raises if the root key would lie in the store, or travel with the notes."""
    if name == STANDARD_STREAM:
        return
    target = as_path(name, "the file to write")
    if target.is_relative_to(memory._node.home.folder):
        raise RefusedError(f"can't write the root key to {target}: whoever took the store would have it too")
    if carried := exposure.sync_folder_holding(memory._node, target):
        raise RefusedError(f"can't write the root key to {target}: {carried} is used for syncing. Use something else")


def write(name: str, text: str, mode: int = PUBLIC_MODE) -> None:
    """Writes a paper whole and flushes it, so that the stick can be pulled."""
    if name == STANDARD_STREAM:
        output.show(text)
        return
    target = as_path(name, "the file to write")
    try:
        publish(LocalFiles(), target, [f"{text.rstrip()}\n".encode()], mode)
    except OSError as error:
        kind = DiskFullError if error.errno in NO_ROOM else StorageError
        raise kind(f"can't write {target}: {error.strerror}") from error


def discard(name: str) -> None:
    """Removes a paper that was written for a change which then failed."""
    if name != STANDARD_STREAM:
        as_path(name, "the file to write").unlink(missing_ok=True)
