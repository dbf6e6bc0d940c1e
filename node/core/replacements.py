"""Which note replaces which. A replacement counts only while its reader can see it, so deleting it undoes it."""

from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.crdt.sight import Sight
from mnemule.trace.views.note_views import Views


def replacement_of(views: Views, note: Note, sight: Sight) -> Note | None:
    """Returns the newest note that was added to replace this one, if the reader sees any.

    Where that was replaced in turn and then deleted, the note that replaced it stands in.
    """
    if not note.remarks:
        return None
    unexplored = [note]
    visited = {note.id}
    while unexplored:
        for mark in reversed(unexplored.pop().remarks_of(Kind.REPLACE)):
            newer_id = mark.op.claims.notes[-1]
            newer = None if newer_id in visited else views.sound_note(newer_id)
            visited.add(newer_id)
            if newer is None:
                continue
            if sight.admits(newer):
                return newer
            unexplored.append(newer)
    return None


def latest_replacement_of(views: Views, note: Note, sight: Sight) -> Note | None:
    """Returns the last note of the chain of replacements that starts at this one, or None if it was never replaced."""
    latest = note
    visited = {note.id}
    while (newer := replacement_of(views, latest, sight)) and newer.id not in visited:
        visited.add(newer.id)
        latest = newer
    return None if latest is note else latest
