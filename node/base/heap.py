"""Keeping the C heap of a process that runs for months no larger than what it holds."""

import ctypes
import functools
import platform
import threading
import time
from collections.abc import Callable

TRIM_EVERY_S = 60.0
_M_ARENA_MAX = -8  # From glibc's malloc.h.


@functools.cache
def keep_heap_small() -> None:
    """Has glibc share freed memory between threads, and give it back to the system. Only a command may call this.

    By default each of a server's threads keeps what its largest request ever took. Other C libraries lack both calls.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    threading.Thread(target=_keep_trimming, args=(libc.malloc_trim,), name="mnemule-heap", daemon=True).start()


def _keep_trimming(trim: Callable[[int], object]) -> None:
    while True:
        time.sleep(TRIM_EVERY_S)
        trim(0)
