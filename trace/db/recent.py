"""The sets' newest members, which wait together in one value.

A commit rewrites every page on the way to each change, so filing a single note in six trees would cost the card
more than the note, its signature and the clock together. The rows have one width, so a flipped bit spoils only one.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

# A table's number, then a key and a member, each after its length.
_ROW = struct.Struct(">B26p19p")
RECENT_MAX_MEMBERS = 4080 // _ROW.size  # One of LMDB's smallest pages.

Row = tuple[int, bytes, bytes]
Recent = Mapping[tuple[int, bytes], list[bytes]]


def pack(rows: Iterable[Row]) -> bytes:
    return b"".join(_ROW.pack(*row) for row in rows)


def unpack(packed: bytes) -> list[Row]:
    return list(_ROW.iter_unpack(packed[: len(packed) // _ROW.size * _ROW.size]))


@lru_cache(maxsize=16)
def by_key(packed: bytes, widths: tuple[int, ...]) -> Recent:
    """Returns the sound members, sorted, by table and key. The result is shared, so it must not be changed."""
    members = defaultdict(list)
    for table, key, member in sorted(unpack(packed)):
        if key and table < len(widths) and len(member) == widths[table]:
            members[table, key].append(member)
    return dict(members)
