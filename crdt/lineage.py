"""The texts that a note's present text was made from, and which of them first said each of its facts."""

from collections.abc import Iterator
from typing import NamedTuple

from mnemule.crdt.assertions import Assertion
from mnemule.crdt.edits import TEXT
from mnemule.crdt.notes import Note, Write


class Saying(NamedTuple):
    """Where a fact was said."""

    text: Write
    carrier: Write  # The text's own write, or a reading of it.
    place: int  # Among the carrier's facts.


def lineage(note: Note) -> list[Write]:
    """Returns the texts that the present one was made from, and then that one."""
    return list(texts_behind(note, note.versions[TEXT][0]))[::-1]


def texts_behind(note: Note, text: Write) -> Iterator[Write]:
    """Yields a text, and then those that it was made from, the newest first. An abridged note skips some."""
    yield text
    links = note.omitted.text_before if note.omitted else {}
    for write in reversed(note.writes[: note.writes.index(text)]):
        made_from = (links[text.op.id],) if text.op.id in links else text.edit.saw
        if TEXT in write.edit.registers and (write.op.creates or write.op.id in made_from):
            text = write
            yield text


def carriers(note: Note, text: Write) -> list[Write]:
    """Returns the writes that carry a text's facts, in its own words or in borrowed ones."""
    if not note.remarks:
        return [text]
    return [text, *(reading for reading in note.readings_of(text) if note.lenders_of(reading))]


def first_said(note: Note, text: Write) -> dict[object, Saying]:
    """Returns, by the wording of each fact of a text, where the unbroken run of texts that state it began."""
    firsts = _sayings(note, text)
    unbroken = set(firsts)
    for earlier in texts_behind(note, text):
        sayings = _sayings(note, earlier)
        unbroken &= sayings.keys()
        if not unbroken:
            break
        firsts.update((each, sayings[each]) for each in unbroken)
    return firsts


def wording(fact: Assertion) -> object:
    """Returns what has to stay the same for an edit to leave a fact as it was."""
    return fact.gist, fact.dated, fact.from_ms, fact.to_ms


def _sayings(note: Note, text: Write) -> dict[object, Saying]:
    return {
        wording(fact): Saying(text, carrier, place)
        for carrier in carriers(note, text)
        for place, fact in enumerate(carrier.edit.facts)
    }
