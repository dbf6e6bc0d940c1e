"""Counting the work that a call does, for tests of how that grows."""

from contextlib import contextmanager
from unittest import mock

from mnemule.trace.log.op_log import Log


@contextmanager
def ops_read():
    """Gives a list that gets the position of each op that is read from any log meanwhile."""
    positions, read = [], Log.op

    def counted(log, position):
        positions.append(position)
        return read(log, position)

    with mock.patch.object(Log, "op", counted):
        yield positions
