"""Finding notes by id and by scope."""

import re
from collections.abc import Iterator
from uuid import UUID

from mnemule.crdt.erasure import note_target
from mnemule.crdt.errors import NotFoundError, UsageError
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import ID_BYTES, Kind
from mnemule.crdt.sight import Sight
from mnemule.node.base import arguments
from mnemule.node.base.filters import Selection
from mnemule.node.base.times import from_ms
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.results import Item, Items
from mnemule.node.results.pages import first_page
from mnemule.palace.source import Scope
from mnemule.trace.views.entries import fact_ids
from mnemule.trace.views.note_views import Views

# Mem0's defaults, in its two ways to call.
LIMIT_1X = 100
LIMIT_2X = 20
ERASE_ID_MIN_CHARACTERS = 8
_HEX = re.compile(r"[0-9a-f]{1,32}")


def _digits(memory_id: object) -> str | None:
    if not isinstance(memory_id, str | UUID):
        raise UsageError(f"a memory id is text, not {type(memory_id).__name__}")
    digits = str(memory_id).strip().lower().replace("-", "")
    return digits if _HEX.fullmatch(digits) else None


def note_id(memory_id: object) -> bytes | None:
    digits = _digits(memory_id)
    return bytes.fromhex(digits) if digits and len(digits) == 2 * ID_BYTES else None


def _by_id(views: Views, memory_id: object) -> Note | None:
    return views.note(wanted) if (wanted := note_id(memory_id)) else None


def find(views: Views, memory_id: object, sight: Sight) -> Note | None:
    """Returns the note, live or deleted, if this reader may see it."""
    note = _by_id(views, memory_id)
    return note if note and sight.allows(note) else None


def not_found(memory_id: object) -> NotFoundError:
    return NotFoundError(f"memory with id {str(memory_id)!r:.80} not found")


def circle_with(views: Views, memory_id: object) -> bytes | None:
    """Returns the circle of the note with this id. Raises UsageError if imports have put the id in several."""
    wanted, seating = note_id(memory_id), views.log.seating
    found = views.circles_with(wanted) if wanted else set()
    if seating and len(found) > 1:
        raise UsageError(f"notes in {seating.names(found)} have that id; choose one with `in_circle` or --circle")
    return found.pop() if found else None


def in_reach(views: Views, memory_id: object, sight: Sight) -> Note:
    """Returns a note for a writer, who may mend, delete or release one that no reader gets."""
    note = _by_id(views, memory_id)
    if note and views.log.seating:
        circle_with(views, memory_id)
    if note and sight.reaches(note.origin.project):
        return note
    raise not_found(memory_id)


def live(views: Views, memory_id: object, sight: Sight) -> Note:
    if (note := in_reach(views, memory_id, sight)).live:
        return note
    raise not_found(memory_id)


def is_taken(views: Views, fleet: bytes, note_id: bytes) -> bool:
    """Whether a note has had this id. That of a deleted or erased note is never used again."""
    return views.has_had(note_id) or bool(views.pills_aimed_at(note_target(fleet, note_id)))


def complete_id(views: Views, prefix: str) -> str:
    digits = _digits(prefix) or ""
    starts = views.id_starts(bytes.fromhex(digits[: len(digits) // 2 * 2])) if digits else []
    ids = {found for start in starts if (found := _id_starting(views, start, digits))}
    if len(ids) > 1:
        raise UsageError(f"{len(ids)} ids start with {prefix!r}; give more of it")
    if found := ids.pop() if ids else note_id(prefix):
        return id_text(found)
    raise not_found(prefix)


def _id_starting(views: Views, start: bytes, digits: str) -> bytes | None:
    """Returns the id of a note or a fact that has these first bytes and digits. It reads only as far as it must."""
    if not start.hex().startswith(digits[: 2 * len(start)]):
        return None
    ops = filter(None, map(views.log.sound_op, filter(views.log.is_in_view, views.each_naming(start))))
    ids = (found for op in ops if op.claims.kind != Kind.CONFIRM for found in (op.note, *fact_ids(op)) if found)
    return next((found for found in ids if found.startswith(start) and found.hex().startswith(digits)), None)


def check_erasable(prefix: str) -> None:
    """Raises UsageError for an id so short that a slip of the hand could name some other note."""
    if len(prefix.strip().replace("-", "")) < ERASE_ID_MIN_CHARACTERS:
        raise UsageError(f"to erase a note, give at least {ERASE_ID_MIN_CHARACTERS} characters of its id")


def limit_of(selection: Selection, limit: object, top_k: object) -> int:
    if limit is not None and top_k is not None and limit != top_k:
        raise UsageError("limit and top_k are the same thing; give one")
    if limit is None and top_k is None:
        return LIMIT_2X if selection.scope_in_filters else LIMIT_1X
    return arguments.count(top_k, "top_k") if limit is None else arguments.count(limit, "limit")


def today(now_ms: int, show_expired: bool) -> int | None:
    return None if show_expired else from_ms(now_ms).toordinal()


def sight_today(node: Node, views: Views, agent_id: str | None) -> Sight:
    """Returns what this opener sees in a read that names the agent, which leaves out the notes that have expired."""
    return node.sight(agent_id, today(views.local.now_ms(node.store.wall_ms()), show_expired=False))


def count_live(node: Node, scope: Scope) -> int:
    """Returns how many notes deleting this scope would take, expired and held ones included."""
    with node.store.read() as views:
        return sum(1 for _ in views.newest_notes(*scope, node.policy.project))


def up_to(items: Iterator[Item], limit: int) -> Items:
    """Returns the first `limit` items in Mem0's shape, with `has_more` if that leaves some out."""
    page = first_page(items, limit)
    return Items(results=list(page), has_more=True) if page.has_more else Items(results=list(page))
