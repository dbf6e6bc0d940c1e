"""Why a sync failed, as one of the few causes for which people at a site have a remedy."""

import errno
from pathlib import Path

from mnemule.crdt.errors import DiskFullError
from mnemule.node.daemon.board import Cause
from mnemule.spool.files import READ_ONLY
from mnemule.transport.retirement import RetiredKeyError

# What a medium gives once it has been pulled, until the system unmounts it. A worn one gives the same.
_UNREADABLE = (errno.EIO, errno.ENODEV, errno.ENXIO, errno.ESTALE)


def cause_of(error: Exception, outbox: Path | None = None) -> Cause:
    """Returns the cause of an error in a sync that writes to this folder, or to none."""
    if isinstance(error, DiskFullError):
        # The one class stands for both disks, and its message starts with the one that is full.
        return "full" if outbox and str(error).startswith(f"{outbox} ") else "store_full"
    if isinstance(error, RetiredKeyError):
        return "retired_key"
    system_error = error if isinstance(error, OSError) else error.__cause__
    if outbox and isinstance(system_error, OSError):
        if system_error.errno in _UNREADABLE:
            return "unreadable"
        if system_error.errno in READ_ONLY:
            return "read_only"
    return "other"
