"""What a note states, as versions for the registers."""

from typing import NamedTuple

from mnemule.crdt import hlc
from mnemule.crdt.assertions import FACTS_MAX_PER_OP, Assertion, fact_id
from mnemule.crdt.edits import TEXT, read_edit
from mnemule.crdt.notes import Note, Write
from mnemule.crdt.ops import Kind
from mnemule.crdt.registers import Version
from mnemule.trace.facts.sites import site_of
from mnemule.trace.views.note_views import Views


class _Saying(NamedTuple):
    """Where a fact was said."""

    text: Write
    carrier: Write  # The text's own write, or a reading of it.
    place: int  # Among the carrier's facts.


def versions_of(views: Views, note: Note, write: Write, position: int) -> list[Version]:
    """Returns the versions that one write of `note.stating` gives. The write is at this position of the log.

    A fact that an edit leaves as it was, or that a model reads later, keeps the place of the text that first said it.
    So neither mending a typo nor reading an old note brings an old value back.
    """
    present, versions = note.versions[TEXT][0], []
    is_edited = present.op.claims.kind == Kind.UPDATE and write in _carriers(note, present)
    firsts = _first_said(note) if is_edited else {}
    for index, fact in enumerate(write.edit.facts):
        text, carrier, place = firsts.get(_wording(fact), (present, write, index))
        is_first = carrier.op.id == write.op.id
        # What borrows words comes after the text's own facts.
        rank = place + FACTS_MAX_PER_OP if note.lenders_of(carrier) else place
        versions.append(
            Version(
                fact_id(write.op.id, index),
                fact if is_first else fact._replace(saw=carrier.edit.facts[place].saw),
                note.id,
                note.origin,
                said_by(note, text),
                hlc.milliseconds(carrier.op.claims.stamp),
                (*text.rank, rank),
                views.log.place_of(position if is_first else _position(views, carrier.op.id)),
                site_of(fact, note),
                note.circle,
            )
        )
    return versions


def text_facts(note: Note) -> list[Assertion]:
    """Returns what a note's present text states, in its own or in borrowed words, but not what a model read in it."""
    return [fact for carrier in _carriers(note, note.versions[TEXT][0]) for fact in carrier.edit.facts]


def said_by(note: Note, write: Write) -> int:
    """Returns when a write was said: at its own time if it edits an undated note, and else at the note's."""
    edited = write.op.claims.kind == Kind.UPDATE and note.origin.said_at is None
    return hlc.milliseconds(write.op.claims.stamp) if edited else note.said_ms


def stated_at(views: Views, position: int) -> tuple[Assertion, ...]:
    edit = read_edit(op) if (op := views.log.sound_op(position)) else None
    return edit.facts if edit else ()


def lineage(note: Note) -> list[Write]:
    """Returns the texts that the present one was made from, oldest first."""
    texts = [note.versions[TEXT][0]]
    for write in reversed(note.writes[: note.writes.index(texts[0])]):
        if TEXT in write.edit.registers and (write.op.creates or write.op.id in texts[-1].edit.saw):
            texts.append(write)
    return texts[::-1]


def _carriers(note: Note, text: Write) -> list[Write]:
    if not note.remarks:
        return [text]
    return [text, *(reading for reading in note.readings_of(text) if note.lenders_of(reading))]


def _first_said(note: Note) -> dict[object, _Saying]:
    """Returns, for each fact of the present text, where the unbroken run of texts that state it began."""
    firsts: dict[object, _Saying] = {}
    for text in lineage(note):
        sayings = {
            _wording(fact): _Saying(text, carrier, place)
            for carrier in _carriers(note, text)
            for place, fact in enumerate(carrier.edit.facts)
        }
        firsts = {wording: firsts.get(wording, saying) for wording, saying in sayings.items()}
    return firsts


def _wording(fact: Assertion) -> object:
    return fact.gist, fact.dated, fact.from_ms, fact.to_ms


def _position(views: Views, op_id: bytes) -> int:
    return next(position for position in views.naming(op_id) if views.log.stored_id(position) == op_id)
