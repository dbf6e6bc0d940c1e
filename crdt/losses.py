"""Declarations that some ops of a chain are lost, so that the ops after them can travel without them.

A node that takes those later ops in keeps a gap, and goes on asking for what belongs there. So a declaration that turns
out to be wrong, or was made in bad faith, costs nothing that any node still has.
"""

import struct
from typing import NamedTuple

from mnemule.crdt.chains import Head
from mnemule.crdt.ops import PILL_STREAM, Chain, Kind, Op

# Each lost op takes a place in the log of every node.
LOSS_MAX_OPS = 1 << 20
# The first id that every declaration names. Ops are filed under the ids that they name, so this finds them all.
MARKER = b"mnemule loss".ljust(16, b"\0")
_SPAN = struct.Struct(">III4x")
_IDS_NAMED = 5


class Loss(NamedTuple):
    after: Head  # The op before the first lost one. Its sequence number is 0 at the start of a chain.
    last: Head

    @property
    def chain(self) -> Chain:
        return self.last.chain

    def as_ids(self) -> tuple[bytes, ...]:
        """Returns what a declaration names where other ops name notes."""
        span = _SPAN.pack(self.last.stream, self.after.seq, self.last.seq)
        return MARKER, self.last.node, span, self.after.id, self.last.id


def declared_by(op: Op) -> Loss | None:
    """Returns the loss that an op declares, or None if it is no well-formed declaration in force."""
    named = op.claims.notes
    if op.claims.kind != Kind.LOSS or op.chain.stream != PILL_STREAM or len(named) < _IDS_NAMED or op.void:
        return None
    marker, node, span, after_id, last_id = named[:_IDS_NAMED]
    stream, after_seq, last_seq = _SPAN.unpack(span)
    if marker != MARKER or not 0 < last_seq - after_seq <= LOSS_MAX_OPS:
        return None
    return Loss(Head(node, stream, after_seq, after_id), Head(node, stream, last_seq, last_id))
