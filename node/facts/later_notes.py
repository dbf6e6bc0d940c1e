"""The notes that were said after a fact and may bear on it, cut into sentences."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from mnemule.crdt.assertions import EVENT, Assertion, fold
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Version
from mnemule.node.facts.keyword_lookup import KeywordLookup
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.text.analysis import terms
from mnemule.trace.facts.registers import Facts, Owner

# A long note is a document, and says little about whether one fact still holds.
NOTE_MAX_CHARACTERS = 4000
# Of the later notes that have a word, only so many of the newest are read.
LATER_MAX_NOTES = 24

_SENTENCE = re.compile(r"(?:[^.!?;\n]|\.(?=\w)|(?<=\b[Nn][Oo])\.(?= \d))+[.!?;]?")


class Sentence(NamedTuple):
    text: str  # Folded.
    written: str
    facts: list[Assertion]  # What the extractor read in it.


class LaterNotes:
    """Finds one owner's later notes in one snapshot. Every node that has the same notes finds the same."""

    def __init__(
        self, facts: Facts, corpus: Callable[[], Corpus], seen_note: Callable[[int], Note | None], until_ms: int | None
    ) -> None:
        """`seen_note` gives the note at a position of the log, if the reader sees it. None after `until_ms` counts."""
        self.facts = facts
        self.until_ms = until_ms
        self._corpus = corpus
        self._seen_note = seen_note
        self._notes: dict[int, Note | None] = {}
        self._sentences: dict[bytes, list[Sentence]] = {}

    @cached_property
    def _lookup(self) -> KeywordLookup:
        return KeywordLookup(self._corpus())

    def naming(self, name: str, version: Version) -> Iterator[Note]:
        """Yields the later notes that have the words of a name."""
        return self._after(version, self._lookup.naming(name))

    def with_any(self, words: tuple[str, ...], version: Version) -> Iterator[Note]:
        """Yields the later notes that have any of these words."""
        return self._after(version, self._lookup.with_any(tuple(terms(" ".join(words)))))

    def next_after(self, version: Version) -> Note | None:
        """Returns the note that the same speaker wrote next on the same node, if nothing came between."""
        position = self.facts.views.log.position(version.place.branch, version.place.last + 1)
        note = None if position is None else self._note(position)
        if note is None or note.origin[:5] != version.origin[:5] or not self.bears_on(note, version):
            return None
        return note if version.said_ms <= note.said_ms else None

    def bears_on(self, note: Note, version: Version) -> bool:
        """Whether a note is another of the same owner's. An assistant's casts no doubt on a person's word."""
        is_hearsay = note.origin.role == "assistant" and version.origin.role != "assistant"
        is_beside_it = Owner.of(note.origin) == self.facts.owner and note.circle == version.circle
        is_in_time = self.until_ms is None or note.said_ms <= self.until_ms
        return note.id != version.note and is_beside_it and is_in_time and not is_hearsay

    def sentences_of(self, note: Note) -> list[Sentence]:
        if note.id not in self._sentences:
            text = note.text.replace("’", "'") if len(note.text) <= NOTE_MAX_CHARACTERS else ""
            facts = [fact for write in note.stating for fact in write.edit.facts if fact.relation != EVENT]
            self._sentences[note.id] = [
                Sentence(fold(match[0]), match[0].strip(), [f for f in facts if match.start() < f.end <= match.end()])
                for match in _SENTENCE.finditer(text)
            ]
        return self._sentences[note.id]

    def _after(self, version: Version, candidates: Rows) -> Iterator[Note]:
        later = self._lookup.later(candidates, version.said_ms, version.rank[0], self.until_ms)
        for key in self._lookup.newest_keys(later)[:LATER_MAX_NOTES].tolist():
            if (note := self._note(key)) and self.bears_on(note, version):
                yield note

    def _note(self, position: int) -> Note | None:
        if position not in self._notes:
            self._notes[position] = self._seen_note(position)
        return self._notes[position]
