"""A store's generations: the folders `trace-N`, each with one LMDB file, of which the highest is in use.

LMDB keeps freed pages, so erasing means copying what is left into a new generation. A folder that ends in `.scrap` is
half made or half removed.
"""

import mmap
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import lmdb

from mnemule.crdt.errors import StorageError
from mnemule.trace.db.environment import Environment
from mnemule.trace.db.pages import DATA_FILE, META_PAGES, PageFile
from mnemule.trace.db.survey import DIRECTORY, Survey
from mnemule.trace.db.tables import Table, Tables

BATCH_BYTES = 16 * 1024 * 1024
READERS_WAIT_SECONDS = 1.0
_READERS_POLL_SECONDS = 0.01
_PAIR_OVERHEAD_BYTES = 128  # What a key and a value cost in memory.
_NAME = re.compile(r"trace-([1-9]\d*)")
_SCRAP = ".scrap"

Pair = tuple[bytes, bytes]
# Runs a function in a write transaction on the generation that is being built. It may run it more than once.
Commit = Callable[[Callable[[Tables], None]], None]


class Disk(Protocol):
    def rename(self, old: Path, new: Path) -> None:
        """Renames a folder, atomically and durably."""

    def sync_folder(self, folder: Path) -> None: ...

    def remove_tree(self, folder: Path) -> None:
        """Removes a folder with all that is in it, if it is there."""


def generations(store: Path) -> list[Path]:
    """Returns the store's generations, the newest last."""
    numbered = ((int(match[1]), path) for path in store.iterdir() if (match := _NAME.fullmatch(path.name)))
    return [path for _, path in sorted(numbered)]


def renamed_copies(store: Path) -> list[Path]:
    """Returns the folders such as `trace-1 (conflicted copy)` and `trace-1.bak`."""
    folders = (data.parent for data in store.glob(f"trace-*/{DATA_FILE}"))
    return sorted(folder for folder in folders if not _NAME.fullmatch(folder.name) and folder.suffix != _SCRAP)


def scraps(store: Path) -> list[Path]:
    return sorted(path for path in store.glob(f"trace-*{_SCRAP}") if path.is_dir())


def build(store: Path, disk: Disk, fill: Callable[[Commit], None]) -> None:
    """Writes the store's next generation under a scrap name, and gives it its own once it is whole and durable."""
    numbers = (int(path.name.removeprefix("trace-")) for path in generations(store))
    path = store / f"trace-{max(numbers, default=0) + 1}"
    scrap = path.with_suffix(_SCRAP)
    disk.remove_tree(scrap)
    try:
        _fill(Environment(scrap, create=True), fill)
        disk.sync_folder(scrap)
        disk.rename(scrap, path)
    except (lmdb.Error, OSError, StorageError, MemoryError):
        disk.remove_tree(scrap)
        raise


def copy_tables(commit: Commit, source: Tables, kept: Iterable[Table]) -> None:
    for table in kept:
        for batch in _batches(source.stored(table)):
            commit(lambda tables: tables.extend(table, batch))  # noqa: B023 - called at once


def set_aside(generation: Path, disk: Disk) -> Path:
    """Takes a generation out of use, and returns its scrap name. Its other users notice at their next transaction."""
    scrap = generation.with_suffix(_SCRAP)
    disk.remove_tree(scrap)
    disk.rename(generation, scrap)
    return scrap


def free_blocks(environment: Environment, scrap: Path) -> None:
    """Gives the room of a generation that was set aside back to the disk, where the system can punch holes in files.

    Removing the file frees nothing while an idle process has it open. The pages that say that it has been replaced
    stay, for a process that looks for nothing else.
    """
    deadline = time.monotonic() + READERS_WAIT_SECONDS
    while environment.has_readers():
        if time.monotonic() > deadline:
            return
        time.sleep(_READERS_POLL_SECONDS)
    if not hasattr(mmap, "MADV_REMOVE"):
        return
    with suppress(OSError), PageFile(scrap) as file, (scrap / DATA_FILE).open("r+b") as data:
        in_use = Survey(file, file.commits()[-1], thorough=False).pages_of
        kept = sorted([*in_use[DIRECTORY], *in_use[Table.META], file.size_bytes // file.page_bytes])
        with mmap.mmap(data.fileno(), 0) as mapped:
            start = META_PAGES
            for page in kept:
                if page > start:
                    mapped.madvise(mmap.MADV_REMOVE, start * file.page_bytes, (page - start) * file.page_bytes)
                start = page + 1


def _fill(environment: Environment, fill: Callable[[Commit], None]) -> None:
    def commit(work: Callable[[Tables], None]) -> None:
        def unless_removed(tables: Tables | None) -> None:
            if tables is None:
                raise StorageError(f"{environment.folder} was removed while it was being written")
            work(tables)

        environment.commit(unless_removed)

    try:
        environment.prepare()
        fill(commit)
        environment.flush()
    finally:
        environment.close()


def _batches(pairs: Iterator[Pair]) -> Iterator[list[Pair]]:
    batch: list[Pair] = []
    size = 0
    for key, value in pairs:
        batch.append((key, value))
        size += len(value) + _PAIR_OVERHEAD_BYTES
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
