"""The LMDB files that this process has open, and which of its threads are using them.

LMDB allows one open of a file in each process, so openers share it and the last one closes it. A forked child has to
close what it inherited and open it again. That is safe only if no transaction was open, so a fork waits for them.
"""

import importlib
import os
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mnemule.crdt.errors import StorageError
from mnemule.trace.db import soundness
from mnemule.trace.db.environment import Environment, FileId, file_id

FORK_WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.005
# Python holds a lock of its own during an import and, before 3.12, while it works out a cached property.
_LOADERS = ("_find_and_load", "cached_property.__get__")


class Registry:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._changed = threading.Condition(self.lock)
        self._open: dict[FileId, Environment] = {}
        self._users: Counter[Environment] = Counter()
        self._busy_threads: dict[int, int] = {}
        self._forking_threads: set[int] = set()
        self._is_first_at_fork = not hasattr(os, "register_at_fork")

    def acquire(self, folder: Path) -> Environment:
        """Returns the open file of this generation. Each call needs a `release`."""
        soundness.check_start(folder)
        file = file_id(folder)
        with self.lock:
            known = self._open.get(file)
            if known and known.is_inherited:
                if known.forked_in_use:
                    raise StorageError(
                        f"can't use the store in {folder.parent}: this process was forked during a call on it. "
                        "Start it with multiprocessing's `spawn` method"
                    )
                self._open.pop(file).close()
            if file not in self._open:
                self._open[file] = Environment(folder)
            self._open[file].note_path(folder)
            return self.share(self._open[file])

    def share(self, environment: Environment) -> Environment:
        with self.lock:
            self._users[environment] += 1
            return environment

    def release(self, environment: Environment) -> None:
        with self.lock:
            self._users[environment] -= 1
            if self._users[environment]:
                return
            del self._users[environment]
            if not environment.forked_in_use:
                self._open = {file: other for file, other in self._open.items() if other is not environment}
                environment.close()

    @contextmanager
    def holding_off_forks(self) -> Iterator[None]:
        """Wraps every use of an open file. It may be nested."""
        self.hold_off_forks()
        try:
            yield
        finally:
            self.allow_forks()

    def hold_off_forks(self) -> None:
        """Makes a fork wait until this thread has called `allow_forks`."""
        if not self._is_first_at_fork and threading.active_count() > 1:
            self._get_ahead_of_filelock()
        thread = threading.get_ident()
        with self.lock:
            while self._forking_threads and thread not in self._busy_threads:
                self._changed.wait()
            self._busy_threads[thread] = self._busy_threads.get(thread, 0) + 1

    def allow_forks(self) -> None:
        thread = threading.get_ident()
        with self.lock:
            self._busy_threads[thread] -= 1
            if not self._busy_threads[thread]:
                del self._busy_threads[thread]
            if self._forking_threads:
                self._changed.notify_all()

    def _get_ahead_of_filelock(self) -> None:
        """Makes `before_fork` run before filelock's own hook.

        Before a fork, filelock stops every thread that uses it, also those that `before_fork` has to wait for.

        The hook that is registered last runs first. The import is slow, so it waits until there are threads.
        """
        importlib.import_module("filelock")
        os.register_at_fork(before=self.before_fork)
        self._is_first_at_fork = True

    def before_fork(self) -> None:
        if threading.get_ident() in self._forking_threads:
            return  # It is registered more than once.
        self.lock.acquire()
        self._forking_threads.add(threading.get_ident())
        # A thread that forks from within a call, as from a progress callback, would wait for itself.
        if threading.get_ident() in self._busy_threads:
            return
        deadline = time.monotonic() + FORK_WAIT_SECONDS
        while (self._busy_threads or _is_another_thread_loading()) and time.monotonic() < deadline:
            self._changed.wait(_POLL_SECONDS)

    def after_fork_in_parent(self) -> None:
        self._forking_threads.discard(threading.get_ident())
        self._changed.notify_all()
        self.lock.release()

    def after_fork_in_child(self) -> None:
        self.lock = threading.RLock()
        self._changed = threading.Condition(self.lock)
        self._forking_threads = set()
        for environment in self._open.values():
            environment.note_fork()
        own = threading.get_ident()
        self._busy_threads = {thread: depth for thread, depth in self._busy_threads.items() if thread == own}


def _is_another_thread_loading() -> bool:
    """Whether a call in another thread is loading something on first use, which a child would wait for in vain."""
    for thread, top in sys._current_frames().items():
        frames = [frame for frame, _ in traceback.walk_stack(top)]
        is_loading = any(frame.f_code.co_qualname in _LOADERS for frame in frames)
        is_ours = any(frame.f_globals.get("__name__", "").startswith("mnemule.") for frame in frames)
        if is_loading and is_ours and thread != threading.get_ident():
            return True
    return False


registry = Registry()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=registry.before_fork,
        after_in_parent=registry.after_fork_in_parent,
        after_in_child=registry.after_fork_in_child,
    )
