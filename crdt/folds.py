"""Whether a fold of duplicates keeps a note from a delete. See docs/internals/format-op.md.

A fold deletes the older copies of a note, and writes a repeat on the one that it keeps. That repeat is no person's
word. It stands in for the writes of the folded copies, and so counts only until people have deleted those too.
"""

from collections.abc import Callable

from mnemule.crdt.notes import Note, Write, seen_by
from mnemule.crdt.ops import Kind

# Whether the op with this id has been erased, and else its note, if that is here.
Lookup = Callable[[bytes], tuple[bool, Note | None]]


def settled(note: Note, look_up: Lookup) -> Note:
    """Returns the note, marked as lapsed if only folds keep it from a delete and their copies are deleted too."""
    if not note.leans_on_folds:
        return note
    deleted = seen_by(_deletes(note), note.writes)
    awaited = [write for write in note.writes if write.op.id not in deleted and write.op.claims.kind != Kind.DELETE]
    visited: set[bytes] = set()
    while awaited:
        write = awaited.pop()
        if write.is_correction:
            continue
        if not write.edit.folds:
            return note
        for op_id in set(write.edit.folds) - visited:
            visited.add(op_id)
            is_erased, copy = look_up(op_id)
            if is_erased:
                continue
            if copy is None:
                return note  # It is still on its way, and nothing says that anyone has deleted it.
            if not _is_deleted_by_a_person(op_id, look_up):
                awaited += [each for each in copy.writes if each.op.id == op_id]
    return note._replace(lapsed=True)


def _is_deleted_by_a_person(op_id: bytes, look_up: Lookup) -> bool:
    """Whether someone deleted this write, in its own note or in any that it has been folded into."""
    awaited, visited = [op_id], {op_id}
    while awaited:
        op_id = awaited.pop()
        is_erased, note = look_up(op_id)
        if is_erased:
            return True
        for delete in _deletes(note) if note else ():
            if note and op_id in seen_by([delete], note.writes):
                if not delete.edit.folds:
                    return True
                awaited += set(delete.edit.folds) - visited
                visited.update(delete.edit.folds)
    return False


def _deletes(note: Note) -> list[Write]:
    return [write for write in note.writes if write.op.claims.kind == Kind.DELETE]
