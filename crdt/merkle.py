"""A Merkle tree over the sorted hashes of a set of ops, so that nodes with the same ops have the same root."""

from collections.abc import Iterable, Iterator, Sequence

from blake3 import blake3

# Whether the sibling is on the left, and its hash.
Step = tuple[bool, bytes]


def _leaf(op_hash: bytes) -> bytes:
    return blake3(b"\0" + op_hash).digest()


def _parent(left: bytes, right: bytes) -> bytes:
    return blake3(b"\1" + left + right).digest()


def _levels(op_hashes: Sequence[bytes]) -> Iterator[list[bytes]]:
    level = list(map(_leaf, op_hashes))
    yield level
    while len(level) > 1:
        # An odd one out moves up as it is.
        level = [*map(_parent, level[::2], level[1::2]), *level[len(level) // 2 * 2 :]]
        yield level


def root_and_path(op_hashes: Iterable[bytes], member: bytes | None = None) -> tuple[bytes, list[Step]]:
    ordered = sorted(op_hashes)
    path = []
    root = blake3(b"").digest()
    place = None if member is None else ordered.index(member)
    for level in _levels(ordered):
        if place is not None:
            if place ^ 1 < len(level):
                path.append((place % 2 == 1, level[place ^ 1]))
            place //= 2
        root = level[0] if level else root
    return root, path


def root_from(op_hash: bytes, path: Iterable[Step]) -> bytes:
    node = _leaf(op_hash)
    for on_left, sibling in path:
        node = _parent(sibling, node) if on_left else _parent(node, sibling)
    return node
