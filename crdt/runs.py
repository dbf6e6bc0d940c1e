"""Authors, and the signed runs of ops in which their chains travel."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt.circles import BADGE_BYTES, MAIN, Badge
from mnemule.crdt.ops import ID_BYTES, Op
from mnemule.crdt.signatures import SigningKey, is_signed

SEED_BYTES = 32
PUBLIC_KEY_BYTES = 32
SIGNATURE_BYTES = 64
NAME_MAX_BYTES = 64
# An author signs at least this often, so that relays can always cut its chain into small pieces.
RUN_MAX_OPS = 256
RUN_TARGET_BYTES = 128 * 1024
_SIGNED_PREFIX = b"mnemule op"
_BEFORE_BADGE = b"\xff"  # No text has this byte.


class Author(NamedTuple):
    public_key: bytes
    name: str
    badge: Badge | None = None  # Only in a managed fleet, where the key is the device's.

    @classmethod
    def unpack(cls, packed: bytes) -> "Author":
        """Returns the author that these bytes seem to be. Compare its node id, since they may be damaged."""
        name, _, badge = packed[PUBLIC_KEY_BYTES:].partition(_BEFORE_BADGE)
        worn = Badge.unpack(badge) if len(badge) == BADGE_BYTES else None
        return cls(packed[:PUBLIC_KEY_BYTES], name.decode(errors="replace"), worn)

    def pack(self) -> bytes:
        named = self.public_key + self.name.encode()
        return named + _BEFORE_BADGE + self.badge.pack() if self.badge else named

    @property
    def node(self) -> bytes:
        """The node's id. It covers the name and the badge, so no relay can put others on a node's ops."""
        return blake3(b"mnemule node" + self.pack()).digest(ID_BYTES)

    @property
    def circle(self) -> bytes:
        """The circle that all its chains lie in."""
        return self.badge.circle if self.badge else MAIN

    def has_signed(self, op: Op, signature: bytes) -> bool:
        return is_signed(self.public_key, _SIGNED_PREFIX + op.hash, signature)


class Signer:
    def __init__(self, seed: bytes, name: str, badge: Badge | None = None) -> None:
        self._key = SigningKey(seed)
        self.author = Author(self._key.public, name, badge)

    def sign(self, op: Op) -> bytes:
        return self._key.sign(_SIGNED_PREFIX + op.hash)


class Run(NamedTuple):
    """Consecutive ops of one chain. The signature on the last vouches for all, since each hashes the one before."""

    author: Author
    ops: list[Op]
    signature: bytes

    @property
    def size(self) -> int:
        return sum(op.size for op in self.ops)

    def precedes(self, other: "Run") -> bool:
        last, first = self.ops[-1], other.ops[0]
        return (first.previous, first.chain, first.seq) == (last.hash, last.chain, last.seq + 1)


def coalesce(runs: Iterable[Run]) -> Iterator[Run]:
    """Joins short runs, to save their signatures. The result is never longer than an author may make a run."""
    joined, size = None, 0
    for run in runs:
        size += (run_size := run.size)
        if (
            joined
            and joined.precedes(run)
            and len(joined.ops) + len(run.ops) <= RUN_MAX_OPS
            and size <= RUN_TARGET_BYTES
        ):
            joined = Run(run.author, joined.ops + run.ops, run.signature)
            continue
        if joined:
            yield joined
        joined, size = run, run_size
    if joined:
        yield joined
