"""Inclusion proofs: that one op is among those under a published root. See docs/internals/history.md."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

from mnemule.crdt import merkle, months
from mnemule.crdt.circles import Badge
from mnemule.crdt.edits import TEXT, read_edit
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.ops import Chain, Op, link
from mnemule.crdt.runs import PUBLIC_KEY_BYTES, Author
from mnemule.node.base.times import stamp_iso
from mnemule.node.core import items
from mnemule.node.results import Proof, Proven
from mnemule.trace.log.op_log import Log

PROOF_FORMAT = 1
_SIDES = {"L": True, "R": False}


def _hashes(log: Log, end: int | None) -> Iterator[bytes]:
    """Yields the hashes under a root. Episodes are left out, so that retention leaves it true, and so are lost ops."""
    lasting = (number for number, branch in log.chains.branches.items() if months.month_of(branch.chain.stream) is None)
    positions = (at for number in lasting for at in log.positions(number) if end is None or at < end)
    return (log.op(at).hash for at in positions if not log.is_blank(at))


def root_of(log: Log, end: int | None = None) -> bytes:
    return merkle.root_and_path(_hashes(log, end))[0]


def prove(log: Log, op: Op, end: int | None) -> Proof:
    if months.month_of(op.chain.stream) is not None:
        raise UsageError("an episode can't be proven, since retention may drop it from the log")
    hashes = list(_hashes(log, end))
    author = log.author(op.chain.node)
    if op.hash not in hashes or author is None or op.body is None:
        raise UsageError("that was not here yet at that checkpoint")
    root, path = merkle.root_and_path(hashes, op.hash)
    return Proof(
        format=PROOF_FORMAT,
        root=root.hex(),
        author={"name": author.name, "public_key": author.public_key.hex()}
        | ({"badge": author.badge.pack().hex()} if author.badge else {}),
        stream=op.chain.stream,
        seq=op.seq,
        previous=op.previous.hex(),
        claims=op.packed_claims.hex(),
        body=op.body.hex(),
        path=[f"{'L' if on_left else 'R'}{sibling.hex()}" for on_left, sibling in path],
    )


def verify_proof(proof: Mapping[str, Any], root: str) -> Proven:
    """Checks a proof against a root that you got elsewhere. It needs no store and no key.

    What it returns is read from the proven bytes, so none of it can be forged.
    """
    try:
        if proof["format"] != PROOF_FORMAT:
            return Proven(ok=False, problem=f"proof format {quoted(proof['format'])} is not known to this release")
        badge = Badge.unpack(bytes.fromhex(proof["author"]["badge"])) if "badge" in proof["author"] else None
        author = Author(bytes.fromhex(proof["author"]["public_key"]), proof["author"]["name"], badge)
        previous, claims, body = (bytes.fromhex(proof[field]) for field in ("previous", "claims", "body"))
        if len(author.public_key) != PUBLIC_KEY_BYTES:
            raise ValueError("the key has the wrong length")
        op = link(Chain(author.node, proof["stream"]), proof["seq"], previous, claims, body)
        reached = merkle.root_from(op.hash, [(_SIDES[step[0]], bytes.fromhex(step[1:])) for step in proof["path"]])
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, struct.error) as error:
        return Proven(ok=False, problem=f"this is not a proof: {error!r}")
    leads_there = isinstance(root, str) and reached.hex() == root.strip().lower()
    if not leads_there or not (edit := read_edit(op)) or op.note is None:
        return Proven(ok=False, problem="the proof doesn't lead to that root")
    return Proven(
        ok=True,
        id=items.id_text(op.note),
        memory=edit.registers.get(TEXT),
        facts=list(map(items.assertion, edit.facts)),
        node=author.name,
        at=stamp_iso(op.claims.stamp),
    )
