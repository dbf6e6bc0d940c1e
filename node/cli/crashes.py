"""Ends a command with an error message where it would otherwise die of a signal.

A store's pages are checked when it is opened, but a card can fail or be pulled at any moment. LMDB and the index are
mapped into memory, so that shows as a signal in the middle of a read. Python's own handlers run too late for those:
the failing instruction would just be repeated. The library installs nothing, since the process is its caller's.
"""

import ctypes
import os
import signal


def _on_fatal_signal(number: int) -> None:
    message = (
        f"Error: stopped by {signal.Signals(number).name}. The store's disk may be damaged, full or gone; "
        "run `mnemule verify --repair`\n"
    )
    try:
        os.write(2, message.encode())
    finally:
        os._exit(1)


# The system calls it for as long as the process lives, so it must not be freed.
_HANDLER = ctypes.CFUNCTYPE(None, ctypes.c_int)(_on_fatal_signal)


def report_fatal_signals() -> None:
    if os.name != "posix":
        return
    install = ctypes.CDLL(None).signal
    for number in (signal.SIGBUS, signal.SIGSEGV, signal.SIGABRT):
        install(int(number), _HANDLER)
