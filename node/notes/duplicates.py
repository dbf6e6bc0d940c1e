"""Deleting a note together with the notes that only say it over again."""

from collections.abc import Iterator

from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.node.core import circles, lookup
from mnemule.node.core.node import Node
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.writer import Writer


def delete_with_copies(node: Node, memory_id: str, agent_id: str | None) -> int:
    """Deletes a note, its undated copies and whatever derives from those. Returns how many notes went."""
    node = circles.for_note(node, memory_id)
    sight = node.sight(agent_id)

    def may_delete(note: Note) -> bool:
        return sight.admits(note) and (note.sandboxed or not node.policy.sandbox)

    def write(writer: Writer) -> int:
        first = lookup.live(writer.views, memory_id, node.sight())
        found = {note.id: note for note in (first, *filter(may_delete, _copies(writer.views, first)))}
        unexplored = list(found)
        while unexplored:
            for derived in writer.views.derived_from(unexplored.pop()):
                if derived.id not in found and may_delete(derived):
                    found[derived.id] = derived
                    unexplored.append(derived.id)
        for note in found.values():
            writer.edit(note, Kind.DELETE)
        return len(found)

    return node.write(write)


def _copies(views: Views, note: Note) -> Iterator[Note]:
    """Yields the user's notes of the same text in the same project. One with a date or a run is its own event."""
    for tag in views.user_tags(note.origin.user_id):
        for other in views.notes_with_text(tag, note.text):
            is_event = other.origin.said_at or other.origin.run_id or other.origin.topics
            if not is_event and other.origin.project == note.origin.project:
                yield other
