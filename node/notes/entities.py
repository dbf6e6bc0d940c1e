"""The users, agents and runs that have notes, as Mem0's server lists them."""

from collections.abc import Iterator
from typing import Literal, TypedDict

from mnemule.crdt.notes import Note
from mnemule.crdt.ops import CREATING_KINDS
from mnemule.node.core import items
from mnemule.node.core.node import Node
from mnemule.trace.views.note_views import Views

EntityType = Literal["user", "agent", "run"]
SCOPE_FIELD_OF: dict[EntityType, str] = {"user": "user_id", "agent": "agent_id", "run": "run_id"}


class Entity(TypedDict):
    id: str
    type: EntityType
    total_memories: int
    created_at: str
    updated_at: str


def entities(node: Node, user_id: str | None) -> list[Entity]:
    """Returns the entities of one user's notes, or of everyone's. It reads every note, and holds one at a time."""
    found: dict[tuple[str, str], Entity] = {}
    with node.store.read() as views:
        notes = _every_note(views) if user_id is None else views.newest_notes(user_id, None, None)
        for note in filter(node.sight().admits, notes):
            item = items.item(views.log, note)
            created, updated = item["created_at"], item["updated_at"]
            for kind, field in SCOPE_FIELD_OF.items():
                if (name := getattr(note.origin, field)) is None:
                    continue
                first = Entity(id=name, type=kind, total_memories=0, created_at=created, updated_at=updated)
                entity = found.setdefault((kind, name), first)
                entity["total_memories"] += 1
                entity["created_at"] = min(entity["created_at"], created)
                entity["updated_at"] = max(entity["updated_at"], updated)
    return [found[key] for key in sorted(found)]


def _every_note(views: Views) -> Iterator[Note]:
    for kind in CREATING_KINDS:
        for position in views.of_kind(kind):
            note = views.note_of(position)
            # Several nodes may have imported one note, and it counts once.
            if note and note.add.id == views.log.stored_id(position):
                yield note
