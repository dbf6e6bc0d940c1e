"""Doubted facts: a later note is about the same matter, and has a sign of change that the extractor could not read.

Nothing is stored. A doubt follows from the notes that a node has, so it comes and goes with the later note.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from mnemule.crdt.assertions import EVENT, Assertion, Source, Tense, fold
from mnemule.crdt.hlc import DAY_MS
from mnemule.crdt.mentions import names_thing, things_in
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Belief, Version, ends, overlap
from mnemule.node.facts import endings
from mnemule.node.facts.endings import NAME, VALUE, Hints
from mnemule.node.facts.keyword_lookup import KeywordLookup
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.text.analysis import terms
from mnemule.trace.facts.registers import Facts, Owner
from mnemule.trace.facts.sites import is_about_a_person, may_be_one_site, site_of_note
from mnemule.trace.facts.spellings import short_forms

_SENTENCE = re.compile(r"(?:[^.!?;\n]|\.(?=\w)|(?<=\b[Nn][Oo])\.(?= \d))+[.!?;]?")
_GOES_ON = re.compile(r"(?:it|its|it's|he|she|they|that|now|not|no)\b")
# "Lost the dog's lead" is not about the dog, and "the dog's gone" is.
_NOT_AS_OWNER = r"(?!'s (?!gone|been|dead|over|off|history|an? |no |not |now |\w+(?:ed|ing)\b))"
_HAD = ("owns", "has_pet")
_DOER = re.compile(r"(?:e|er|or|ist)$")
_KNOWN_BY_FIRST_WORD = ("owns", "works_at", "studies_at", "partner", "reports_to", "member_of")
_NO_NAME = re.compile(r"I\b|\w+day\b|(?:Jan|Febr)uary|March|April|May|June|July|August|\w+ber\b|Christmas|Easter")
SEQUEL_MAX_SENTENCES = 3
DATED_BEFORE_MAX_MS = 366 * DAY_MS
# A long note is a document, and says little about whether one fact still holds.
NOTE_MAX_CHARACTERS = 4000
# For each word of a fact, only so many of the newest notes are read.
LATER_MAX_NOTES = 24


class _Sentence(NamedTuple):
    text: str  # Folded.
    written: str
    facts: list[Assertion]  # What the extractor read in it.


class Doubts:
    """Finds the notes that cast doubt on one owner's facts, in one snapshot."""

    def __init__(
        self,
        facts: Facts,
        corpus: Callable[[], Corpus],
        seen_note: Callable[[int], Note | None],
        until_ms: int | None,
    ) -> None:
        """`seen_note` gives the note with a key of the index, if the reader sees it. None after `until_ms` counts."""
        self._facts = facts
        self._corpus = corpus
        self._seen_note = seen_note
        self._until_ms = until_ms
        self._notes: dict[int, Note | None] = {}
        self._sentences: dict[bytes, list[_Sentence]] = {}

    @cached_property
    def _lookup(self) -> KeywordLookup:
        return KeywordLookup(self._corpus())

    def doubter_of(self, belief: Belief) -> bytes | None:
        """Returns the id of the newest note that casts doubt on a belief, or None."""
        last = belief.versions[-1]
        if last.says.negated or last.says.relation == EVENT:
            return None
        key = "doubt", last.id, self._until_ms
        if key not in self._facts.memo:
            is_personal = is_about_a_person(last.says, last.origin)
            doubters = self._of_a_person(last) if is_personal else self._of_a_thing(last)
            doubters = itertools.chain(doubters, self._dated_just_before(last))
            newest = max(doubters, key=lambda note: (note.said_ms, note.add.claims.stamp, note.id), default=None)
            self._facts.memo[key] = newest.id if newest else None
        found: bytes | None = self._facts.memo[key]
        return found

    def _dated_just_before(self, version: Version) -> Iterator[Note]:
        """Yields the notes that were said later and tell of a change, but date it shortly before this version.

        "I left in March", said just after "I work at Calder", contradicts it, and one of the two dates is wrong.
        """
        fact = version.says
        if is_about_a_person(fact, version.origin):
            for other, _ in self._facts.register(fact.subject, fact.relation).by_id.values():
                is_said_later = version.said_ms < other.said_ms <= (self._until_ms or other.said_ms)
                is_dated_before = 0 < version.from_ms - other.from_ms <= DATED_BEFORE_MAX_MS
                if is_said_later and is_dated_before and other.says.tense == Tense.CURRENT and ends(other.says, fact):
                    note = self._facts.views.sound_note(other.note)
                    if note and other.says.source == Source.TEXT and self._may_doubt(note, version):
                        yield note

    def _of_a_person(self, version: Version) -> Iterator[Note]:
        fact = version.says
        if (hints := endings.hints_about_people(fact.relation)) is None:
            return
        for name in self._names_of_value(version):
            yield from self._with_sign_about(name, hints.named, version)
        for topic in hints.topics if hints.own else ():
            yield from self._with_sign_about(topic, hints.own, version)
        if hints.unnamed:
            yield from self._with_sign_alone(hints.cues, hints.unnamed, version)
        yield from self._sequel(version, hints)
        if fact.relation in _HAD and hints.own:
            yield from self._told_in_passing(version, hints.own)

    def _with_sign_about(self, name: str, signs: re.Pattern[str], version: Version) -> Iterator[Note]:
        """Yields the later notes that have one of the signs in a sentence about this name."""
        for note in self._after(version, self._lookup.with_all(terms(name))):
            unread = (each for each in self._about(name, note) if self._is_unread(each, version.says, note))
            if any(endings.has_sign(signs, sentence.text) for sentence in unread):
                yield note

    def _with_sign_alone(self, cues: tuple[str, ...], signs: re.Pattern[str], version: Version) -> Iterator[Note]:
        """Yields the later notes that have a sign such as "new job", and state nothing of the same relation."""
        fact = version.says
        for note in self._after(version, self._lookup.with_any(tuple(terms(" ".join(cues))))):
            sentences = self._sentences_of(note)
            if any(other.register == fact.register for sentence in sentences for other in sentence.facts):
                continue
            own = (sentence for sentence in sentences if _is_of_subject(sentence, fact, note))
            if any(endings.has_sign(signs, sentence.text) for sentence in own):
                yield note

    def _next_note(self, version: Version) -> Note | None:
        """Returns the note that the same speaker wrote next on the same node, if nothing came between."""
        position = self._facts.views.log.position(version.place.branch, version.place.last + 1)
        note = None if position is None else self._note(position)
        if note is None or not self._may_doubt(note, version) or note.origin[:5] != version.origin[:5]:
            return None
        is_in_time = version.said_ms <= note.said_ms and (self._until_ms is None or note.said_ms <= self._until_ms)
        return note if is_in_time else None

    def _sequel(self, version: Version, hints: Hints) -> Iterator[Note]:
        """Yields the next note, if it opens by ending something that it doesn't name."""
        if not (note := self._next_note(version)) or not (sentences := self._sentences_of(note)):
            return
        facts = [fact for sentence in sentences for fact in sentence.facts]
        if any(fact.register == version.says.register for fact in facts):
            return
        # A name that the extractor has placed, or that the fact has itself, is no sign of a new value.
        placed = fold(" ".join(f"{fact.subject} {fact.value}" for fact in (*facts, version.says))).split()
        opening = [_with_new_names_marked(sentence.written, placed) for sentence in sentences[:SEQUEL_MAX_SENTENCES]]
        if _is_of_subject(sentences[0], version.says, note) and endings.ends_what_came_before(opening, hints):
            yield note

    def _told_in_passing(self, version: Version, signs: re.Pattern[str]) -> Iterator[Note]:
        """Yields the fact's own note, if the "my camera" that gave it goes on to say that the camera is lost."""
        fact = version.says
        if (note := self._facts.views.sound_note(version.note)) is None:
            return
        for sentence in self._about(fold(fact.value), note):
            before, _, after = sentence.text.partition(VALUE)
            if len(sentence.facts) == 1 and before.endswith(("my ", "our ")) and endings.has_sign(signs, after):
                yield note

    def _names_of_value(self, version: Version) -> list[str]:
        """Returns what a later note may call the value: "Calder" for Calder Freight, or a pet by its name."""
        fact = version.says
        words = fold(fact.value).split()
        names = [fold(fact.value)]
        if len(words) > 1 and fact.relation in ("owns", "has_pet", "member_of", "role"):
            names.append(words[-1])
        if len(words) > 1 and fact.value[0].isupper() and fact.relation in _KNOWN_BY_FIRST_WORD:
            names.append(words[0])
        if fact.relation == "role" and words:
            names.append(_DOER.sub("", words[-1]) + "ing")  # A teacher leaves teaching.
        if fact.relation == "has_pet":
            called = self._facts.beliefs(f"{fact.subject}'s {fact.value}", "name")
            names += [fold(belief.says.value) for belief in called if belief.says.value]
        if fact.relation in _HAD and (note := self._facts.views.sound_note(version.note)):
            names += endings.kinds_in(fold(note.text[fact.start : fact.end]))
        return list(dict.fromkeys(names))

    def _is_unread(self, sentence: _Sentence, fact: Assertion, note: Note) -> bool:
        """Whether a sentence is about the fact's subject, and the extractor found nothing on its value there."""
        on_its_value = (other for other in sentence.facts if _has_value(other, fact.value))
        # "My camera" takes a camera for granted, whatever the sentence goes on to say of it.
        if fact.relation not in _HAD and any(other.relation == fact.relation for other in on_its_value):
            return False
        # What happens to a partner, a boss, a pet or a car is told with anybody as the subject.
        return fact.relation in ("partner", "reports_to", "has_pet") or _is_of_subject(sentence, fact, note)

    def _of_a_thing(self, version: Version) -> Iterator[Note]:
        fact = version.says
        things = self._facts.things
        key = things.thing(fact.subject).key
        for name in (key, *short_forms(key)):
            for note in self._after(version, self._lookup.naming(name)):
                is_at_its_site = may_be_one_site(site_of_note(note), version.site)
                if is_at_its_site and self._ends_thing(fact, name, note) and things.thing(name).key == key:
                    yield note
        # The next note may call "the 2nd floor printer" just "printer".
        noun = next((word for word in reversed(key.split()) if word.isalpha()), key)
        note = self._next_note(version) if noun != key else None
        is_near = note and may_be_one_site(site_of_note(note), version.site) and not things_in(note.text)
        if note and is_near and self._ends_thing(fact, noun, note):
            yield note

    def _ends_thing(self, fact: Assertion, name: str, note: Note) -> bool:
        is_the_topic = False
        for sentence in self._sentences_of(note):
            is_named = names_thing(sentence.text, name)
            is_the_topic = is_named or (is_the_topic and not things_in(sentence.text))
            is_read = any(other.relation == fact.relation for other in sentence.facts)
            text = sentence.text.replace(fold(fact.value), VALUE) if fact.relation == "located_in" else sentence.text
            if is_the_topic and not is_read and endings.ends_of_a_thing(fact, text):
                return True
        return False

    def _after(self, version: Version, candidates: Rows) -> Iterator[Note]:
        """Yields those of the candidates that the same owner said after this version."""
        later = self._lookup.later(candidates, version.said_ms, version.rank[0], self._until_ms)
        for key in self._lookup.newest_keys(later)[:LATER_MAX_NOTES].tolist():
            if (note := self._note(key)) and self._may_doubt(note, version):
                yield note

    def _note(self, key: int) -> Note | None:
        if key not in self._notes:
            self._notes[key] = self._seen_note(key)
        return self._notes[key]

    def _may_doubt(self, note: Note, version: Version) -> bool:
        """Whether a note is another of the same owner's. An assistant's casts no doubt on a person's word."""
        is_hearsay = note.origin.role == "assistant" and version.origin.role != "assistant"
        is_beside_it = Owner.of(note.origin) == self._facts.owner and note.circle == version.circle
        return note.id != version.note and is_beside_it and not is_hearsay

    def _sentences_of(self, note: Note) -> list[_Sentence]:
        if note.id not in self._sentences:
            text = note.text.replace("’", "'") if len(note.text) <= NOTE_MAX_CHARACTERS else ""
            facts = [fact for write in note.stating for fact in write.edit.facts if fact.relation != EVENT]
            self._sentences[note.id] = [
                _Sentence(
                    fold(match[0]),
                    match[0].strip(),
                    [fact for fact in facts if match.start() < fact.end <= match.end()],
                )
                for match in _SENTENCE.finditer(text)
            ]
        return self._sentences[note.id]

    def _about(self, name: str, note: Note) -> Iterator[_Sentence]:
        """Yields the sentences that name a value, with VALUE in its place, and any that goes on about it."""
        named = re.compile(rf"(?<!\w){re.escape(name.removesuffix('s'))}(?:e?s)?(?!\w){_NOT_AS_OWNER}")
        follows = False
        for sentence in self._sentences_of(note):
            text, count = named.subn(VALUE, sentence.text)
            if count or (follows and _GOES_ON.match(text)):
                yield sentence._replace(text=text)
            follows = count > 0


def _with_new_names_marked(sentence: str, known: list[str]) -> str:
    """Returns a sentence folded, with NAME for each word that has a capital and is neither its first nor known."""
    first, *others = sentence.split() or [""]
    is_new = (
        word[:1].isupper() and not _NO_NAME.match(word) and fold(word.strip(".,!;:")) not in known for word in others
    )
    return " ".join((fold(first), *(NAME if new else fold(word) for word, new in zip(others, is_new, strict=True))))


def _has_value(fact: Assertion, value: str) -> bool:
    return overlap(fold(fact.value), fold(value))


def _is_of_subject(sentence: _Sentence, fact: Assertion, note: Note) -> bool:
    """Whether a sentence may be about the person of whom a fact is: its speaker, or somebody whom it names."""
    subject = fold(fact.subject)
    if subject == fold(note.origin.actor_id or Owner.of(note.origin).name):
        return not endings.is_about_another(sentence.text)
    return names_thing(note.text, subject.rpartition("'s ")[2])
