"""Transactions on the store's newest generation, which can be replaced while other processes use it.

Whoever replaces a generation holds its write lock, builds the next, and renames the old one. Every transaction looks
whether its file is still in place, and otherwise moves on to the newest.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import lmdb

from mnemule.crdt.errors import DamagedError, PartialCopyError, StorageError, UsageError
from mnemule.trace.db import soundness
from mnemule.trace.db.environment import Environment, plain_error, plain_errors
from mnemule.trace.db.generations import (
    Commit,
    Disk,
    build,
    copy_tables,
    free_blocks,
    generations,
    renamed_copies,
    scraps,
    set_aside,
)
from mnemule.trace.db.registry import registry
from mnemule.trace.db.tables import Table, Tables

T = TypeVar("T")

# A replaced generation is also marked with this key in `meta`, for where it can't be renamed while it is open.
MOVED = b"moved"
_COMMITS_PER_READER_CHECK = 64


class Database:
    @staticmethod
    def create(folder: Path, disk: Disk, fill: Callable[[Tables], None]) -> None:
        with plain_errors(folder), registry.holding_off_forks():
            build(folder, disk, lambda commit: commit(fill))

    def __init__(self, folder: Path, disk: Disk, durable: bool, read_only: bool) -> None:
        """Prepares for transactions. The first of them opens the file."""
        self._folder = folder
        self._disk = disk
        self._durable = durable
        self._read_only = read_only
        self._commits = itertools.count()
        self._environment: Environment | None = None
        self._is_closed = False

    def close(self) -> None:
        with registry.lock:
            self._is_closed = True
            self._leave(self._environment)

    @contextmanager
    def read(self) -> Iterator[Tables]:
        registry.hold_off_forks()
        try:
            while True:
                environment = self._prepared()
                try:
                    if tables := environment.start_reading():
                        try:
                            if not tables.get(Table.META, MOVED):
                                yield tables
                                return
                        finally:
                            environment.stop_reading(tables)
                    self._move_on(environment)
                finally:
                    registry.release(environment)
        except (lmdb.Error, OSError) as error:
            raise plain_error(self._folder, error) from error
        finally:
            registry.allow_forks()

    def write(self, work: Callable[[Tables], T]) -> T:
        """Runs `work` in one transaction. It may run more than once, so it must have no other effect."""

        def unless_moved(tables: Tables | None) -> list[T]:
            return [work(tables)] if tables and not tables.get(Table.META, MOVED) else []

        self._require_writable()
        with plain_errors(self._folder):
            while True:
                with self._current() as environment:
                    if next(self._commits) % _COMMITS_PER_READER_CHECK == 0:
                        environment.forget_dead_readers()
                    done = environment.commit(unless_moved)
                    if not done:
                        self._move_on(environment)
                        continue
                    if self._durable:
                        environment.flush()
                    return done[0]

    def flush(self) -> None:
        with plain_errors(self._folder), self._current() as environment:
            environment.flush()

    def structure_problem(self) -> str | None:
        """Returns the first thing that is wrong with the file's pages, going by a full check of them."""
        try:
            with plain_errors(self._folder), self._current() as environment, environment.snapshot():
                environment.forget_results()  # The checks that follow this one must see the file as it is now.
                problems = soundness.full_problems(environment.folder)
                is_stale = not environment.is_in_place()
        except (soundness.StructureError, PartialCopyError) as error:
            return error.problem
        except DamagedError as error:
            return str(error.__cause__ or error)
        if is_stale:
            return self.structure_problem()
        return f"its database is malformed ({problems[0]})" if problems else None

    def replace(self, keep: Iterable[Table], finish: Callable[[Tables], None]) -> None:
        """Moves to a new generation with copies of the tables in `keep`, changed by `finish`. Writers wait."""
        self._require_writable()
        is_done = False
        while not is_done:
            with plain_errors(self._folder), self._current() as environment:
                is_done = self._retire(environment, lambda old: self._copy(old, self._folder, keep, finish))
                self._move_on(environment)
        self._retire_unread(environment.folder)
        self.remove_scraps()

    def rebuild(self, fill: Callable[[Path, Commit], None]) -> None:
        """Moves to a new generation that `fill` makes from the folder of the present one, which LMDB may not read."""
        self._require_writable()
        with plain_errors(self._folder), registry.holding_off_forks(), ExitStack() as stack:
            if not generations(self._folder):
                build(self._folder, self._disk, lambda commit: fill(self._folder, commit))
                return
            damaged = self._newest()
            # A file that LMDB can't even open has no writers to keep waiting.
            with suppress(DamagedError, lmdb.Error):
                environment = registry.acquire(damaged)
                stack.callback(registry.release, environment)
                stack.enter_context(environment.write_lock())
            if damaged == self._newest():
                build(self._folder, self._disk, lambda commit: fill(damaged, commit))
                with suppress(PermissionError):  # As in `_retire`.
                    set_aside(damaged, self._disk)
                self._leave(self._environment)
        self._retire_unread(damaged)
        self.remove_scraps()

    def absorb_strays(self, absorb: Callable[[Tables], None], rescue: Callable[[Path], None], copies: bool) -> None:
        """Gives `absorb` each generation but the newest, to write here what only that one has, and then removes it.

        They are left by a power cut in the middle of a switch, or by a copy of one store over another. A damaged one
        goes to `rescue`. With `copies`, so do generations under other names, such as a carrier's conflict copies.
        """
        self._require_writable()
        with plain_errors(self._folder), registry.holding_off_forks():
            self._leave(self._environment)
            with self.read():  # Raises if the newest is damaged, and the others may then be all that there is.
                pass
            for stray in generations(self._folder)[:-1] + (renamed_copies(self._folder) if copies else []):
                with suppress(FileNotFoundError):  # Another process has just dealt with it.
                    self._absorb(stray, absorb, rescue)
        self.remove_scraps()

    def copy_to(self, folder: Path, finish: Callable[[Tables], None]) -> None:
        with self.read() as tables, plain_errors(folder):
            self._copy(tables, folder, Table, finish)

    def has_strays(self) -> bool:
        with plain_errors(self._folder):
            return len(generations(self._folder)) > 1

    def has_scraps(self) -> bool:
        return bool(scraps(self._folder))

    def remove_scraps(self) -> None:
        def remove(_: Tables) -> None:
            for scrap in scraps(self._folder):
                self._disk.remove_tree(scrap)

        # The write lock keeps out anyone who is building the next generation.
        self.write(remove)

    def _copy(self, source: Tables, folder: Path, keep: Iterable[Table], finish: Callable[[Tables], None]) -> None:
        def fill(commit: Commit) -> None:
            copy_tables(commit, source, keep)
            commit(finish)

        build(folder, self._disk, fill)

    def _absorb(self, stray: Path, absorb: Callable[[Tables], None], rescue: Callable[[Path], None]) -> None:
        def absorb_durably(tables: Tables) -> None:
            absorb(tables)
            self.flush()

        with ExitStack() as stack:
            try:
                environment = registry.acquire(stray)
                stack.callback(registry.release, environment)
                self._leave(environment)
                environment.prepare()
            except DamagedError:
                if stray.exists():
                    rescue(stray)
                    self.flush()
            else:
                self._retire(environment, absorb_durably)
        self._retire_unread(stray)

    def _retire_unread(self, generation: Path) -> None:
        """Sets aside a generation whose contents have been passed on, if it is still there."""
        if generation.exists():
            self.write(lambda _: set_aside(generation, self._disk) if generation.exists() else None)

    def _retire(self, environment: Environment, pass_on: Callable[[Tables], None]) -> bool:
        """Takes a generation out of use once `pass_on` has saved its contents. Returns False if it was out already."""
        scrap = None
        try:
            with plain_errors(self._folder), environment.transaction(write=True) as tables:
                if not tables or tables.get(Table.META, MOVED):
                    return False
                pass_on(tables)
                # Windows renames no folder with an open file in it. There, the mark alone is the switch.
                with suppress(PermissionError):
                    scrap = set_aside(environment.folder, self._disk)
                tables.put(Table.META, MOVED, b"\1")
        except StorageError:
            # Where the rename was the switch, a disk with no room for the mark doesn't undo it.
            if scrap is None:
                raise
        if scrap:
            free_blocks(environment, scrap)
        return True

    def _require_writable(self) -> None:
        if self._read_only:
            raise UsageError(f"the store in {self._folder} was opened read-only")

    @contextmanager
    def _current(self) -> Iterator[Environment]:
        with registry.holding_off_forks():
            environment = self._prepared()
            try:
                yield environment
            finally:
                registry.release(environment)

    def _prepared(self) -> Environment:
        """Returns the generation in use, checked and ready for transactions. The caller releases it."""
        while True:
            with registry.lock:
                if self._is_closed:
                    raise UsageError(f"the store in {self._folder} has been closed")
                if self._environment and self._environment.is_inherited:
                    self._leave(self._environment)
                self._environment = self._environment or self._open_newest()
                environment = registry.share(self._environment)
            try:
                environment.prepare(self._read_only)
            except BaseException as error:
                registry.release(environment)
                if environment.is_in_place() or not isinstance(error, DamagedError | OSError | lmdb.Error):
                    raise
                self._leave(environment)
            else:
                return environment

    def _move_on(self, replaced: Environment) -> None:
        if not self._folder.exists():
            raise UsageError(f"the store in {self._folder} has been removed, and takes no more writes or reads")
        if replaced.folder == self._newest() and replaced.is_in_place():
            raise PartialCopyError(self._folder, f"what replaced {replaced.folder.name} is missing")
        self._leave(replaced)

    def _leave(self, environment: Environment | None) -> None:
        with registry.lock:
            if environment and self._environment is environment:
                self._environment = None
                registry.release(environment)

    def _newest(self) -> Path:
        # A listing that overlaps a switch can miss both names, so an empty one is checked.
        found = generations(self._folder) or generations(self._folder)
        if not found:
            raise PartialCopyError(self._folder, "it has no trace folder")
        return found[-1]

    def _open_newest(self) -> Environment:
        while True:
            newest = self._newest()
            try:
                return registry.acquire(newest)
            except (DamagedError, lmdb.Error, FileNotFoundError):
                if newest.exists():
                    raise
                # Another process has just replaced it.
