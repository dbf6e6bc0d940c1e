"""Telling what an imported note has from its source, and what people have made of it since."""

from mnemule.crdt.edits import TEXT, SourceMark
from mnemule.crdt.notes import Note, Write
from mnemule.crdt.ops import Kind
from mnemule.trace.views.note_views import Views


def source_writes(note: Note) -> list[Write]:
    """Returns a note's import and the corrections of that, oldest first."""
    return [note.writes[0], *(write for write in note.writes if write.is_correction)]


def source_text(note: Note) -> Write:
    """Returns the write with the text that the note's source has now, whatever a person has made of it."""
    if not is_written_here(note, TEXT):
        return note.versions[TEXT][0]
    return [write for write in source_writes(note) if TEXT in write.edit.registers][-1]


def source_mark(note: Note) -> SourceMark:
    """Returns where and when the note's source was last seen."""
    return source_writes(note)[-1].edit.source or SourceMark()


def record_id(note: Note) -> bytes:
    """Returns the id of the present version of the note's source. A correction lists that in its header."""
    further = source_text(note).op.claims.notes[len(note.add.claims.notes) :]
    return further[-1] if further else note.id


def is_known(views: Views, note_id: bytes) -> bool:
    """Whether a record with this id has come in, as a note or as a correction, even if it has been erased since."""
    for op in filter(None, map(views.log.sound_op, filter(views.log.is_in_view, views.naming(note_id)))):
        if op.void and not views.has_pill(op):  # It has no effect, so it must not keep the record out.
            continue
        if op.creates and op.note == note_id:
            return True
        if op.claims.kind == Kind.UPDATE and note_id in op.claims.notes[1:]:
            return True
    return False


def is_erased_in_slot(views: Views, slot_tag: bytes) -> bool:
    """Whether the one record that ever had this id in its source has been erased, in whatever version."""
    ops = filter(None, map(views.log.sound_op, filter(views.log.is_in_view, views.naming(slot_tag))))
    imports = [op for op in ops if op.creates and slot_tag in op.claims.notes]
    return len({op.note for op in imports}) == 1 and all(op.body is None for op in imports)


def is_touched(note: Note) -> bool:
    """Whether a person has written to the note, if only to pin it."""
    return any(not write.is_correction and not write.edit.folds for write in note.writes[1:])


def is_deleted_here(note: Note) -> bool:
    return not note.live and any(w.op.claims.kind == Kind.DELETE and not w.is_correction for w in note.writes)


def is_written_here(note: Note, register: str) -> bool:
    return any(not write.op.creates and not write.is_correction for write in note.versions.get(register, ()))
