"""An index file: a header and named arrays, with a checksum for each page. See docs/internals/format-index.md."""

import mmap
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgpack
import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

MAGIC = b"MNEMIDX\n"
FORMAT_VERSION = 2
ALIGNMENT_BYTES = 64
PAGE_BYTES = 16_384
PAGE_SUM_BYTES = 8
CHECKSUM_BYTES = 32

_PREAMBLE = struct.Struct("<8sIIQ")  # Magic, format version, length of the header, length of all the pages.

Arrays = dict[str, NDArray[Any]]
Pieces = list[bytes | memoryview]


class UnusableSegmentError(Exception):
    """The file can't be served. The message says why, and reads on from the file's name."""


class Contents(NamedTuple):
    header: dict[str, Any]
    arrays: Arrays
    damaged: dict[str, NDArray[np.bool_]]  # For each array with a bad page, the rows that touch one.

    def require_sound(self, except_for: Iterable[str] = ()) -> "Contents":
        if self.damaged.keys() - set(except_for):
            raise UnusableSegmentError(f"is damaged: its checksum does not match in {', '.join(self.damaged)}")
        return self


def encode(header: dict[str, Any], arrays: Arrays) -> Pieces:
    """Returns the pieces of the file, of which the last is its checksum."""
    packed = msgpack.packb(header | {"arrays": [(name, a.dtype.str, a.shape) for name, a in arrays.items()]})
    body: Pieces = [packed, _padding(_PREAMBLE.size + len(packed))]
    for array in arrays.values():
        body += [array.reshape(-1).view(np.uint8).data, _padding(array.nbytes)]
    body.insert(0, _PREAMBLE.pack(MAGIC, FORMAT_VERSION, len(packed), _PREAMBLE.size + sum(map(len, body))))
    sums = b"".join(_page_sums(body))
    return [*body, sums, blake3(sums).digest()]


def read(path: Path) -> Contents:
    """Checks the whole file and maps it. The mapping lasts as long as any of its arrays."""
    with path.open("rb") as file:
        header_end, bad_pages = check(file)
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if bad_pages and bad_pages[0] * PAGE_BYTES < header_end:
        raise UnusableSegmentError("is damaged: its checksum does not match in the header")
    contents = Contents(msgpack.unpackb(data[_PREAMBLE.size : header_end]), {}, {})
    offset = header_end
    for name, dtype, shape in contents.header.pop("arrays"):
        offset += len(_padding(offset))
        contents.arrays[name] = array = np.ndarray(shape, dtype, data, offset)
        for page in bad_pages:
            start, stop = max(page * PAGE_BYTES - offset, 0), min((page + 1) * PAGE_BYTES - offset, array.nbytes)
            if start < stop:
                rows = contents.damaged.setdefault(name, np.zeros(len(array), np.bool_))
                rows[start // array.strides[0] : -(-stop // array.strides[0])] = True
        offset += array.nbytes
    if bad_pages and not contents.damaged:
        raise UnusableSegmentError("is damaged: its checksum does not match in the padding")
    return contents


def check(file: BinaryIO) -> tuple[int, list[int]]:
    """Returns where the header ends, and the bad pages. It reads, as a bad sector in a mapping would raise SIGBUS."""
    preamble = file.read(_PREAMBLE.size)
    if len(preamble) < _PREAMBLE.size or not preamble.startswith(MAGIC):
        raise UnusableSegmentError("is cut short or is not an index segment")
    _, version, header_bytes, body_bytes = _PREAMBLE.unpack(preamble)
    if version != FORMAT_VERSION:
        raise UnusableSegmentError(f"has format {version}, and this release reads format {FORMAT_VERSION}")
    starts = range(0, body_bytes, PAGE_BYTES)
    if file.seek(0, 2) != body_bytes + len(starts) * PAGE_SUM_BYTES + CHECKSUM_BYTES:
        raise UnusableSegmentError("is damaged: its length is wrong")
    file.seek(0)
    found = [blake3(file.read(min(PAGE_BYTES, body_bytes - start))).digest(PAGE_SUM_BYTES) for start in starts]
    sums = file.read(len(starts) * PAGE_SUM_BYTES)
    if file.read() != blake3(sums).digest():
        raise UnusableSegmentError("is damaged: its checksum does not match in the table of pages")
    bad = [page for page, page_sum in enumerate(found) if not sums.startswith(page_sum, page * PAGE_SUM_BYTES)]
    return _PREAMBLE.size + header_bytes, bad


def _page_sums(pieces: Pieces) -> Iterator[bytes]:
    page, room = blake3(), PAGE_BYTES
    for piece in [memoryview(piece) for piece in pieces]:
        while len(piece) >= room:
            yield page.update(piece[:room]).digest(PAGE_SUM_BYTES)
            page, piece, room = blake3(), piece[room:], PAGE_BYTES
        page.update(piece)
        room -= len(piece)
    if room < PAGE_BYTES:
        yield page.digest(PAGE_SUM_BYTES)


def _padding(size: int) -> bytes:
    return bytes(-size % ALIGNMENT_BYTES)
