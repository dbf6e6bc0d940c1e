"""A managed store's pills as the erasures that they make up, and the confirmations of those."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from mnemule.crdt import erasure
from mnemule.crdt.circles import circle_of
from mnemule.crdt.confirmations import Confirmation
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.runs import Author
from mnemule.trace.log.op_log import Log
from mnemule.trace.views.note_views import Views

# An erasure's id, and one of the circles that it reaches.
Part = tuple[bytes, bytes]


def id_of_erasure(log: Log, pill: Op) -> bytes:
    author = log.author(pill.chain.node)
    return erasure.erasure_id(pill, author.public_key if author else b"")


def by_part(log: Log, pills: Iterable[Op]) -> dict[Part, list[Op]]:
    parts = defaultdict[Part, list[Op]](list)
    for pill in pills:
        parts[id_of_erasure(log, pill), circle_of(pill.claims.fleet)].append(pill)
    return dict(sorted(parts.items()))


def carried_out(views: Views) -> dict[Part, list[Op]]:
    """Returns the pills in force."""
    return by_part(views.log, filter(None, map(views.log.sound_op, views.all_of_kind(Kind.ERASE))))


def confirmations_of(views: Views, erasure_id: bytes) -> Iterator[tuple[Author, Confirmation]]:
    """Yields who claims to have carried out an erasure. The signatures are unchecked."""
    for op in filter(None, map(views.log.sound_op, views.naming(erasure_id))):
        confirmation, author = Confirmation.read(op), views.log.author(op.chain.node)
        if author and confirmation and confirmation.erasure == erasure_id:
            yield author, confirmation
