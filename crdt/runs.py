"""Authors, and the signed runs of ops in which their chains travel."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from blake3 import blake3
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from mnemule.crdt.ops import ID_BYTES, Op

SEED_BYTES = 32
PUBLIC_KEY_BYTES = 32
SIGNATURE_BYTES = 64
NAME_MAX_BYTES = 64
# An author signs at least this often, so that relays can always cut its chain into small pieces.
RUN_MAX_OPS = 256
RUN_TARGET_BYTES = 128 * 1024
_SIGNED_PREFIX = b"mnemule op"


class Author(NamedTuple):
    public_key: bytes
    name: str

    @property
    def node(self) -> bytes:
        """The node's id. It covers the name, so no relay can put another name on a node's ops."""
        return blake3(b"mnemule node" + self.public_key + self.name.encode()).digest(ID_BYTES)

    def has_signed(self, op: Op, signature: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.public_key).verify(signature, _SIGNED_PREFIX + op.hash)
        except InvalidSignature:
            return False
        return True


class Signer:
    def __init__(self, seed: bytes, name: str) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.author = Author(self._key.public_key().public_bytes_raw(), name)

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
