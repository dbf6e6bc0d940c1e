"""Keeping Python's cycle collector out of a large write."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

BULK_MIN_NOTES = 256


@contextmanager
def collector_paused(notes: int) -> Iterator[None]:
    """Pauses the cycle collector during a large write.

    A batch's objects form no cycles, but live long enough to set off passes over all that the process holds.

    Only the call that paused the collector resumes it, so one that the application turned off stays off.
    """
    if notes < BULK_MIN_NOTES or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
