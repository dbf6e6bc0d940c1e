"""Receipts: what a node holds, in its own words.

Clones share a name and a restored card repeats its counters, so neither says which receipt is newer. Each receipt
has a random token and lists those before it: only a receipt that is listed is known to be stale.
"""

from typing import Any, NamedTuple

from mnemule.crdt.chains import Chains, Head
from mnemule.crdt.errors import PeerError
from mnemule.crdt.ops import Chain
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.packing import shaped
from mnemule.crdt.runs import NAME_MAX_BYTES
from mnemule.transport.parcels import heads_from

TOKEN_BYTES = 4
TRAIL_MAX_TOKENS = 32
WANTS_MAX_STRETCHES = 256
COMPLAINTS_MAX_FILES = 64
# With fewer heads than this, a whole receipt is small anyway.
DIFFERENCE_MIN_HEADS = 8


class Want(NamedTuple):
    """Ops that a node holds only damaged copies of."""

    node: bytes
    stream: int
    first: int
    last: int


class Standing(NamedTuple):
    """What a receipt says. A node writes a new one when this changes."""

    name: str
    node: bytes
    heads: tuple[Head, ...]
    wants: tuple[Want, ...] = ()
    complaints: tuple[str, ...] = ()  # Files that arrived at full length and damaged.
    lacking: bytes = b""  # Tokens of a peer's receipts that are out of step. Only a change in it has a meaning.

    def holds(self, chains: Chains, own_node: bytes, owed: OpSet | None = None) -> OpSet:
        """Returns which of our ops its writer needs no copy of. Our copies of the `owed` ones would mend nothing."""
        wanted = OpSet(
            Stretch(branch.number, want.first, want.last)
            for want in self.wants
            for branch in chains.of(Chain(want.node, want.stream))
        )
        return chains.held_by(self.heads, own_node) - (wanted - owed if owed else wanted)


class Receipt(NamedTuple):
    standing: Standing
    counter: int
    token: bytes
    trail: bytes  # The tokens of the receipts before it, newest first.
    wall_ms: int
    known_ms: int  # The latest believable time that its writer had heard of.
    base: bytes = b""  # If set, `heads` has only the chains that changed since the receipt with this token.

    @classmethod
    def from_fields(cls, fields: Any) -> "Receipt":
        standing, *rest = shaped(fields, list, int, bytes, bytes, int, int, bytes)
        name, node, heads, wants, complaints, lacking = shaped(standing, str, bytes, list, list, list, bytes)
        if len(name.encode()) > NAME_MAX_BYTES:
            raise PeerError(f"malformed: a node's name is over the limit of {NAME_MAX_BYTES} bytes")
        parsed = Standing(
            name,
            node,
            heads_from(heads),
            tuple(Want(*shaped(want, bytes, int, int, int)) for want in wants),
            tuple(shaped(complaints, *[str] * len(complaints))),
            lacking,
        )
        return cls(parsed, *rest)

    @staticmethod
    def token_in(fields: Any) -> bytes:
        """Returns the token of the receipt with these fields, and reads no others."""
        token: bytes = shaped(fields, list, int, bytes)[-1]
        return token

    @property
    def name(self) -> str:
        return self.standing.name

    @property
    def earlier_tokens(self) -> list[bytes]:
        return tokens_in(self.trail)

    def as_difference_from(self, base: "Receipt", min_heads: int = DIFFERENCE_MIN_HEADS) -> "Receipt | None":
        """Returns this receipt with only the heads that changed since `base`, or None if that would save little."""
        heads, before = self.standing.heads, base.standing.heads
        changed = {head.chain for head in set(heads) ^ set(before)}
        differing = tuple(head for head in heads if head.chain in changed)
        if len(heads) < min_heads or 2 * len(differing) > len(heads) or changed - {h.chain for h in heads}:
            return None
        return self._replace(standing=self.standing._replace(heads=differing), base=base.token)

    def completed_by(self, base: "Receipt") -> "Receipt":
        changed = {(head.node, head.stream) for head in self.standing.heads}
        heads = sorted([*self.standing.heads, *(h for h in base.standing.heads if (h.node, h.stream) not in changed)])
        return self._replace(standing=self.standing._replace(heads=tuple(heads)), base=b"")


def tokens_in(trail: bytes) -> list[bytes]:
    return [trail[at : at + TOKEN_BYTES] for at in range(0, len(trail), TOKEN_BYTES)]
