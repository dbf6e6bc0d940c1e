"""What a note states, as versions for the registers."""

from functools import lru_cache

from mnemule.crdt import hlc
from mnemule.crdt.assertions import FACTS_MAX_PER_OP, Assertion, fact_id
from mnemule.crdt.edits import TEXT, Origin, read_edit
from mnemule.crdt.lineage import carriers, first_said, wording
from mnemule.crdt.notes import Note, Write
from mnemule.crdt.ops import Kind
from mnemule.crdt.registers import Version
from mnemule.trace.facts.sites import site_of
from mnemule.trace.views.note_views import Views


def versions_of(views: Views, note: Note, write: Write, position: int) -> list[Version]:
    """Returns the versions that one write of `note.stating` gives. The write is at this position of the log.

    A fact that an edit leaves as it was, or that a model reads later, keeps the place of the text that first said it.
    So neither mending a typo nor reading an old note brings an old value back.
    """
    present, versions = note.versions[TEXT][0], []
    is_edited = present.op.claims.kind == Kind.UPDATE and write in carriers(note, present)
    firsts = first_said(note, present) if is_edited else {}
    for index, fact in enumerate(write.edit.facts):
        text, carrier, place = firsts.get(wording(fact), (present, write, index))
        is_first = carrier.op.id == write.op.id
        # What borrows words comes after the text's own facts.
        rank = place + FACTS_MAX_PER_OP if note.lenders_of(carrier) else place
        versions.append(
            Version(
                fact_id(write.op.id, index),
                fact if is_first else fact._replace(saw=carrier.edit.facts[place].saw),
                note.id,
                _shared(note.origin),
                said_by(note, text),
                hlc.milliseconds(carrier.op.claims.stamp),
                (*text.rank, rank),
                views.log.place_of(position if is_first else position_of(views, carrier.op.id)),
                site_of(fact, note),
                note.circle,
            )
        )
    return versions


@lru_cache(maxsize=64)
def _shared(origin: Origin) -> Origin:
    """Returns an equal origin that other versions may have too, since a cache holds thousands of them."""
    return origin


def text_facts(note: Note) -> list[Assertion]:
    """Returns what a note's present text states, in its own or in borrowed words, but not what a model read in it."""
    return [fact for carrier in carriers(note, note.versions[TEXT][0]) for fact in carrier.edit.facts]


def said_by(note: Note, write: Write) -> int:
    """Returns when a write was said: at its own time if it edits an undated note, and else at the note's."""
    edited = write.op.claims.kind == Kind.UPDATE and note.origin.said_at is None
    return hlc.milliseconds(write.op.claims.stamp) if edited else note.said_ms


def stated_at(views: Views, position: int) -> tuple[Assertion, ...]:
    edit = read_edit(op) if (op := views.log.sound_op(position)) else None
    return edit.facts if edit else ()


def position_of(views: Views, op_id: bytes) -> int:
    """Returns the position of an op that is in the log."""
    return next(position for position in views.each_naming(op_id) if views.log.stored_id(position) == op_id)
