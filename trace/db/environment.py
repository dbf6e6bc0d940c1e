"""One LMDB file, shared by everything in this process that has it open, with a map that grows."""

import errno
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

import lmdb

from mnemule.crdt.errors import DamagedError, DiskFullError, StorageError
from mnemule.trace.db import soundness
from mnemule.trace.db.memo import Memo
from mnemule.trace.db.ownership import give_to_owner
from mnemule.trace.db.pages import DATA_FILE
from mnemule.trace.db.tables import Handles, Table, Tables, open_handles

T = TypeVar("T")
FileId = tuple[int, int]

LOCK_FILE = "lock.mdb"
# Doubled as needed: some arm64 kernels refuse the huge maps that LMDB's manual suggests.
MAP_START_BYTES = 64 * 1024 * 1024
READERS_MAX = 1024
_LOCK_FILE_BYTES = 128 + 64 * READERS_MAX
_DAMAGE = (
    lmdb.BadDbiError,
    lmdb.CorruptedError,
    lmdb.IncompatibleError,
    lmdb.InvalidError,
    lmdb.PageNotFoundError,
    lmdb.PanicError,
    lmdb.VersionMismatchError,
)
# LMDB reports a write that the disk cut short as EIO.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


@contextmanager
def plain_errors(folder: Path) -> Iterator[None]:
    """Turns LMDB's and the system's errors into ours."""
    try:
        yield
    except (lmdb.Error, OSError) as error:
        raise plain_error(folder, error) from error


def plain_error(folder: Path, error: lmdb.Error | OSError) -> StorageError:
    """Returns our error for one of LMDB's or the system's."""
    if isinstance(error, _DAMAGE):
        return DamagedError(f"the store in {folder} is damaged: {error}; run `mnemule verify --repair`")
    code = error.errno if isinstance(error, OSError) else getattr(error, "code", None)
    if isinstance(error, lmdb.DiskError) or code in _NO_ROOM:
        return DiskFullError(f"the disk that holds {folder} is full or failing; nothing was lost ({error})")
    return StorageError(f"can't use the store in {folder}: {error}")


def file_id(folder: Path) -> FileId:
    status = (folder / DATA_FILE).stat()
    return status.st_dev, status.st_ino


class Environment:
    def __init__(self, folder: Path, create: bool = False) -> None:
        """Opens the file, and reads none of its pages: `prepare` has to come before the first transaction."""
        self.is_inherited = False  # Through a fork, after which LMDB forbids using it.
        self.forked_in_use = False  # Then even closing it would hang, or end the parent's transaction.
        self._transactions = 0
        self._growing = False
        self._gate_lock = threading.Lock()
        self._gate = threading.Condition(self._gate_lock)
        self._memo: Memo | None = None
        self._preparing = threading.Lock()
        self._handles: Handles = {}
        self._damage: DamagedError | None = None
        if create:
            folder.mkdir(mode=0o700)
        # A failing card often turns read-only, and its notes can still be read and exported.
        self.is_writable = create or os.access(folder / DATA_FILE, os.W_OK)
        if self.is_writable and hasattr(os, "posix_fallocate"):
            _allocate_lock_file(folder / LOCK_FILE)
        # Commits leave the meta page unflushed, so that each opener can choose its durability through `flush`.
        self._lmdb = lmdb.open(
            os.fsencode(folder),  # As text, it would have to be UTF-8.
            map_size=MAP_START_BYTES,
            create=False,
            readonly=not self.is_writable,
            lock=self.is_writable,
            mode=0o700,
            metasync=False,
            max_dbs=len(Table),
            max_readers=READERS_MAX,
            lib_version=0,
        )
        give_to_owner(folder, folder.parent)
        self._inode = file_id(folder)[1]
        self.note_path(folder)

    def note_path(self, folder: Path) -> None:
        """Says where the file is now. A store may be moved while it is open."""
        self.folder = folder
        self._data_path = os.fsencode(folder / DATA_FILE)

    def prepare(self, read_only: bool = False) -> None:
        """Checks the file's pages and opens its tables, the first time that it is called."""
        if self._handles:
            return
        with self._preparing:
            if self._damage:
                raise self._damage.with_traceback(None)
            if self._handles:
                return
            try:
                with self.snapshot():
                    soundness.check_trees(self.folder, may_remember=not read_only)
            except DamagedError as error:
                self._damage = error
                raise
            self.forget_dead_readers()
            if self.is_writable:
                with self._begin(write=True) as transaction:
                    handles = open_handles(self._lmdb, transaction)
            else:
                handles = open_handles(self._lmdb, None)
            self._handles = handles

    def is_in_place(self) -> bool:
        """Whether this is still the file at its path. A generation that has been replaced is renamed."""
        try:
            return os.stat(self._data_path).st_ino == self._inode  # noqa: PTH116 - every transaction asks
        except FileNotFoundError:
            return False

    def note_fork(self) -> None:
        self.is_inherited = True
        self.forked_in_use = self._transactions > 0

    def close(self) -> None:
        self._lmdb.close()

    def flush(self) -> None:
        with self._between_resizes():
            self._lmdb.sync(True)

    def forget_dead_readers(self) -> None:
        """Frees the places of killed readers. Each pins its snapshot, and the file then grows with every commit."""
        self._lmdb.reader_check()

    def has_readers(self) -> bool:
        """Whether any process is in a read transaction."""
        self.forget_dead_readers()
        # After a heading, each line has a process, a thread, and its transaction or a dash.
        return any(line.split()[-1].isdigit() for line in self._lmdb.readers().splitlines()[1:])

    def snapshot(self) -> AbstractContextManager[object]:
        """Keeps writers from reusing the pages of the last commit. It reads none of them, so it suits a bad file."""
        return self._begin(write=False)

    def write_lock(self) -> AbstractContextManager[object]:
        """Keeps all writers waiting. Like `snapshot`, it reads no page."""
        return self._begin(write=True)

    def start_reading(self) -> Tables | None:
        """Returns a snapshot for `stop_reading` to end, or None if the file is no longer in its place.

        Nearly every call of the library reads, so this does without the layers of `transaction`.
        """
        while True:
            self._pass_gate()
            tables = None
            try:
                tables = self._read_in_place()
                return tables
            except lmdb.MapResizedError:
                pass
            finally:
                if tables is None:
                    self._leave_gate()
            self._resize(0)  # Adopts the size that another process chose.

    def stop_reading(self, tables: Tables) -> None:
        try:
            tables.abort()
        finally:
            self._leave_gate()

    def forget_results(self) -> None:
        """Makes the next snapshot read everything from the file again."""
        self._memo = None

    def _read_in_place(self) -> Tables | None:
        transaction = self._lmdb.begin()
        tables = None
        try:
            # Asked only now, since a replaced file is emptied as soon as it has no readers.
            if self.is_in_place():
                memo = self._memo
                if memo is None or memo.commit != transaction.id():
                    memo = self._memo = Memo(transaction.id())
                tables = Tables(transaction, self._handles, memo)
            return tables
        finally:
            if tables is None:
                transaction.abort()
            del transaction  # Or a traceback would keep it. See `Tables.let_go`.

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Tables | None]:
        """Gives None if the file is no longer in its place. It must not be nested, or leave its thread."""
        with self._begin(write) as transaction:
            # Asked only now, since a replaced file is emptied as soon as it has no readers.
            tables = Tables(transaction, self._handles) if self.is_in_place() else None
            del transaction
            try:
                yield tables
            finally:
                if tables:
                    tables.let_go()

    def commit(self, work: Callable[[Tables | None], T]) -> T:
        """Runs `work` in a write transaction, and again whenever the map had to grow."""
        while True:
            try:
                with self.transaction(write=True) as tables:
                    result = work(tables)
            except lmdb.MapFullError:
                continue
            soundness.note_own_commit(self.folder)
            return result

    @contextmanager
    def _begin(self, write: bool) -> Iterator["lmdb.Transaction[bytes]"]:
        if write and not self.is_writable:
            raise StorageError(f"can't write to the store in {self.folder.parent}: it is read-only")
        while True:
            size, begun = 0, False
            try:
                with self._between_resizes():
                    size = self._lmdb.info()["map_size"] if write else 0
                    with self._lmdb.begin(write=write) as transaction:
                        begun = True
                        try:
                            yield transaction
                        finally:
                            del transaction  # Or a traceback would keep it. See `Tables.let_go`.
                return
            except lmdb.MapResizedError:
                if begun:
                    raise
                self._resize(0)  # Adopts the size that another process chose.
            except lmdb.MapFullError:
                self._resize(2 * size)
                raise

    @contextmanager
    def _between_resizes(self) -> Iterator[None]:
        self._pass_gate()
        try:
            yield
        finally:
            self._leave_gate()

    def _pass_gate(self) -> None:
        with self._gate_lock:
            while self._growing:
                self._gate.wait()
            self._transactions += 1

    def _leave_gate(self) -> None:
        with self._gate_lock:
            self._transactions -= 1
            if self._growing:
                self._gate.notify_all()

    def _resize(self, size: int) -> None:
        """Resizes the map once the open transactions have ended, since moving it under one would crash that."""
        with self._gate:
            self._gate.wait_for(lambda: not self._growing)
            self._growing = True
            try:
                self._gate.wait_for(lambda: not self._transactions)
                if not size or size > self._lmdb.info()["map_size"]:
                    self._lmdb.set_mapsize(size)
            finally:
                self._growing = False
                self._gate.notify_all()


def _allocate_lock_file(path: Path) -> None:
    """Allocates LMDB's lock file, which LMDB maps unallocated: touching it on a full disk would kill the process.

    Call it only before this process opens the file, since closing any handle to it drops the process's locks.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    allocated_bytes = os.fstat(descriptor).st_blocks * 512
    try:
        if allocated_bytes < _LOCK_FILE_BYTES:
            os.posix_fallocate(descriptor, 0, _LOCK_FILE_BYTES)
    except OSError as error:
        # A file that has been in use has its first block, which is enough for the first sixty readers.
        if error.errno in _NO_ROOM and not allocated_bytes:
            raise
    finally:
        os.close(descriptor)
