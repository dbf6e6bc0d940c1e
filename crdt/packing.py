"""Runs as bytes. Hashes are left out and recomputed, so what is unpacked is what was signed."""

from collections.abc import Iterable
from typing import Any

import msgpack

from mnemule.crdt.circles import BADGE_BYTES, Badge
from mnemule.crdt.errors import PeerError
from mnemule.crdt.ops import CLAIMS_MAX_BYTES, HASH_BYTES, NO_PREVIOUS, PILL_STREAM, SALT_BYTES, Chain, Op, link
from mnemule.crdt.runs import NAME_MAX_BYTES, PUBLIC_KEY_BYTES, RUN_MAX_OPS, Author, Run

OP_MAX_BYTES = 6 * 1024 * 1024
# Relays pass a run on whole, so it has to fit an envelope however they pack it.
RUN_MAX_BYTES = 8 * 1024 * 1024
LIST_MAX_ITEMS = 1 << 17
SEQ_MAX = 0xFFFF_FFFF
STREAM_MAX = 0xFFFF_FFFF
_BADGE_COLUMN = 9


def unpack(data: bytes) -> Any:
    """Decodes a peer's msgpack."""
    try:
        return msgpack.unpackb(data, max_array_len=LIST_MAX_ITEMS)
    except ValueError as error:
        raise PeerError(f"malformed: {error or 'not msgpack'}") from error


def shaped(value: Any, *types: type) -> list[Any]:
    """Returns the first items of a list, which must have these types.

    More may follow: later releases can add fields.
    """
    if type(value) is not list or tuple(map(type, value[: len(types)])) != types:
        raise PeerError("malformed: a field is missing or of the wrong type")
    return value[: len(types)]


def body_field(op: Op, key: str) -> Any:
    """Returns one field of an op's body, or None if the body is erased or makes no sense."""
    try:
        fields = msgpack.unpackb((op.body or b"")[SALT_BYTES:])
    except ValueError:
        return None
    return fields.get(key) if type(fields) is dict else None


def pack_runs(runs: Iterable[Run], sender: bytes = b"") -> bytes:
    """`sender` is a public key that the reader knows already. It is left out of that author's runs."""
    packed: bytes = msgpack.packb([_columns(run, sender) for run in runs])
    return packed


def unpack_runs(data: bytes, sender: bytes = b"") -> list[Run]:
    """Raises PeerError unless every run is well formed and signed by its author."""
    (runs,) = shaped([unpack(data)], list)
    return [_run(columns, sender) for columns in runs]


def _columns(run: Run, sender: bytes) -> list[object]:
    # Salts don't compress, so they are kept apart from the text.
    first, author = run.ops[0], run.author
    return [
        b"" if author.public_key == sender else author.public_key,
        author.name,
        first.chain.stream,
        first.seq,
        first.previous,
        run.signature,
        [op.packed_claims for op in run.ops],
        [op.body_hash if op.body is None else op.body[:SALT_BYTES] for op in run.ops],
        [None if op.body is None else op.body[SALT_BYTES:] for op in run.ops],
        *([author.badge.pack()] if author.badge else []),
    ]


def _run(columns: Any, sender: bytes) -> Run:
    key, name, stream, first, previous, signature, claims, salts, rests = shaped(
        columns, bytes, str, int, int, bytes, bytes, list, list, list
    )
    key = key or sender
    if not (
        len(key) == PUBLIC_KEY_BYTES
        and len(name.encode()) <= NAME_MAX_BYTES
        and 0 <= stream <= STREAM_MAX
        and 1 <= first <= SEQ_MAX - RUN_MAX_OPS
        and len(previous) == HASH_BYTES
        and (previous == NO_PREVIOUS) == (first == 1)
        and 1 <= len(claims) == len(salts) == len(rests) <= RUN_MAX_OPS
    ):
        raise PeerError("malformed: a run's fields are out of range")
    author = Author(key, name, _badge(columns))
    chain, ops = Chain(author.node, stream), []
    for seq, (packed, salt, rest) in enumerate(zip(claims, salts, rests, strict=True), first):
        if not _is_op(packed, salt, rest) or (rest is None and stream == PILL_STREAM):
            raise PeerError(f"malformed: change {seq} of {name!r}")
        ops.append(op := link(chain, seq, previous, packed, salt + (rest or b""), bare=rest is None))
        previous = op.hash
    if sum(op.size for op in ops) > RUN_MAX_BYTES:
        raise PeerError(f"malformed: a run of {name!r} is over the limit of {RUN_MAX_BYTES:,} bytes")
    if not author.has_signed(ops[-1], signature):
        raise PeerError(f"changes in the name of {name!r} are not signed by that node")
    return Run(author, ops, signature)


def _badge(columns: list[Any]) -> Badge | None:
    packed = columns[_BADGE_COLUMN] if len(columns) > _BADGE_COLUMN else None
    return Badge.unpack(packed) if type(packed) is bytes and len(packed) == BADGE_BYTES else None


def _is_op(claims: object, salt: object, rest: object) -> bool:
    if type(claims) is not bytes or type(salt) is not bytes or len(claims) > CLAIMS_MAX_BYTES:
        return False
    if rest is None:
        return len(salt) == HASH_BYTES
    return type(rest) is bytes and len(salt) + len(rest) <= OP_MAX_BYTES
