"""Two spare copies of an index file, and the vote that mends it from them."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from mnemule.palace.segments import container
from mnemule.palace.segments.container import UnusableSegmentError

SPARE_SUFFIXES = (".1", ".2")


def spares(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in SPARE_SUFFIXES]


def is_sound(path: Path) -> bool:
    with suppress(OSError, UnusableSegmentError), path.open("rb") as file:
        return not container.check(file)[1]
    return False


def recovered(path: Path) -> bytes | None:
    """Returns a file as it was written: a sound copy, or else the majority of each bit. None if neither is sound."""
    for candidate in _candidates(path):
        with suppress(UnusableSegmentError):
            if not container.check(io.BytesIO(candidate))[1]:
                return candidate
    return None


def _candidates(path: Path) -> Iterator[bytes]:
    copies = []
    for copy in (path, *spares(path)):
        with suppress(OSError):
            copies.append(copy.read_bytes())
            yield copies[-1]
    if len(copies) == 3:
        size = sorted(map(len, copies))[1]
        one, two, three = (np.frombuffer(copy[:size].ljust(size, b"\0"), np.uint8) for copy in copies)
        yield (one & two | three & (one | two)).tobytes()
