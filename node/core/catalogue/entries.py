"""What the catalogue keeps of one note."""

from collections.abc import Iterator
from enum import IntFlag
from typing import Any, NamedTuple

from mnemule.crdt.notes import Note, Write
from mnemule.crdt.ops import Kind
from mnemule.crdt.sight import hold_on
from mnemule.node.base.conditions import parts_of
from mnemule.node.core import items
from mnemule.palace.segments.segment import NEVER_EXPIRES
from mnemule.trace.views.note_views import Views

DIGEST_HEX_DIGITS = 8
# The fields of an item that are kept beside its metadata, if it has them.
OWN_FIELDS = ("user_id", "agent_id", "run_id", "actor_id", "project", "role", "sandboxed", "expiration_date")
CIRCLE_ID = "circle id"
_REPEATS_MAX = 2**16 - 1

FieldPath = tuple[str, ...]
# This stands for a dict, an empty list or a list in a list: it is there, but equals nothing.
COMPOUND = ()
Leaf = tuple[FieldPath, Any]


class Mark(IntFlag):
    LIVE = 1
    FOLDED = 2
    QUARANTINED = 4
    SANDBOXED = 8  # And not quarantined, which comes first.
    CONFLICTED = 16  # It is live, and two versions of one of its values stand.


class Row(NamedTuple):
    """A note's numbers."""

    key: int  # The position at which it was first made.
    stamp: int
    id_start: int
    said_ms: int
    last_day: int
    digest: int  # The start of the hash of its text.
    marks: int
    hidden_at: int  # The position of the last op that deleted it or, if it is live, the stamp of the last to hold it.
    repeats: int  # How many imports have made it once more.


class Entry(NamedTuple):
    row: Row
    leaves: list[Leaf]  # Each plain value in its fields, with the names that lead to it.


def entry_of(views: Views, key: int, note: Note) -> Entry:
    item: Any = items.item(views.log, note)
    leaves: list[Leaf] = [((name,), item[name]) for name in OWN_FIELDS if name in item]
    leaves.append((("node",), item["provenance"]["node"]))
    if item["updated_at"] != item["created_at"]:
        leaves.append((("updated_at",), item["updated_at"]))
    if views.log.seating:
        leaves.append(((CIRCLE_ID,), note.circle.hex()))
    for name, value in (item["metadata"] or {}).items():
        leaves += _leaves(("metadata", name), value)
    row = Row(
        key=key,
        stamp=note.add.claims.stamp,
        id_start=int.from_bytes(note.id[:8]),
        said_ms=note.said_ms,
        last_day=note.last_day or NEVER_EXPIRES,
        digest=int(item["hash"][:DIGEST_HEX_DIGITS], 16),
        marks=_marks(note),
        hidden_at=_hidden_at(views, note),
        repeats=_repeats(views, note),
    )
    return Entry(row, leaves)


def _leaves(path: FieldPath, value: Any) -> Iterator[Leaf]:
    """Yields a value's leaves as a filter finds them, which looks into each item of a list."""
    for part in parts_of(value) or [[]]:
        yield path, COMPOUND if isinstance(part, dict | list) else part
        if isinstance(part, dict):
            for name, inner in part.items():
                yield from _leaves((*path, name), inner)


def _marks(note: Note) -> int:
    hold = hold_on(note)
    marks = Mark.LIVE.value if note.live else 0
    if note.is_folded:
        marks |= Mark.FOLDED
    if hold:
        marks |= Mark.QUARANTINED if hold == "quarantine" else Mark.SANDBOXED
    if len(note.writes) > 1 and items.conflicts(note):
        marks |= Mark.CONFLICTED
    return marks


def _hidden_at(views: Views, note: Note) -> int:
    if not note.live:
        return _last_position(views, [write for write in note.writes if write.op.claims.kind == Kind.DELETE])
    if note.flags and note.quarantine:
        return max(write.op.claims.stamp for write in (*note.writes, *note.remarks) if write.edit.flags)
    if note.sandboxed:
        return max(write.op.claims.stamp for write in note.writes if write.edit.sandboxed)
    return 0


def _last_position(views: Views, writes: list[Write]) -> int:
    op_ids = {write.op.id for write in writes}
    named = (position for op_id in op_ids for position in views.naming(op_id))
    return max((position for position in named if views.log.stored_id(position) in op_ids), default=0)


def _repeats(views: Views, note: Note) -> int:
    has_imports = views.log.tables.remembered("has imports", lambda: views.count(Kind.IMPORT) > 0)
    if not has_imports or len(views.possible_creations(note.id)) < 2:
        return 0
    standing = [op for _, op in views.creations(note.id, note.circle) if op.body is not None and not op.void]
    return min(max(len(standing) - 1, 0), _REPEATS_MAX)
