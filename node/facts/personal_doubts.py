"""The later notes that cast doubt on a fact about a person's life."""

import re
from collections.abc import Iterator

from mnemule.crdt.assertions import Assertion, Source, Tense, fold
from mnemule.crdt.hlc import DAY_MS
from mnemule.crdt.mentions import names_thing
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Belief, Version, ends, overlap
from mnemule.node.facts import endings
from mnemule.node.facts.endings import NAME, VALUE, Hints, Signs, has_sign
from mnemule.node.facts.later_notes import LaterNotes, Sentence
from mnemule.trace.facts.registers import Owner

# In a longer note than this, a slight sign such as "now" is likely to be about something else.
SHORT_MAX_SENTENCES = 2
SEQUEL_MAX_SENTENCES = 3
DATED_BEFORE_MAX_MS = 2 * 366 * DAY_MS

_HAD = ("owns", "has_pet")
# A phrase such as "my camera" or "my nut allergy" takes these for granted, whatever is then said of it.
_TOLD_IN_PASSING = (*_HAD, "allergic_to")
_KNOWN_BY_FIRST_WORD = ("owns", "works_at", "studies_at", "partner", "reports_to", "member_of")
_KNOWN_BY_LAST_WORD = ("owns", "has_pet", "member_of", "role")
# What happens to these is told with anybody as the subject.
_OTHER_BEINGS = ("partner", "reports_to", "has_pet")
_DOER = re.compile(r"(?:e|er|or|ist)$")
_THE_ONE = re.compile(rf"\b(?:the|my|our|mein\w*|mi|mon|ma) (?:\w+ )?{VALUE}")
_GOES_ON = re.compile(r"(?:it|its|it's|he|she|they|that|now|not|no)\b")
# "Lost the dog's lead" is not about the dog, and "the dog's gone" is.
_NOT_AS_OWNER = r"(?!'s (?!gone|been|dead|over|off|history|at |in |an? |no |not |now |\w+(?:ed|ing)\b))"
_NO_NAME = re.compile(
    r"(?:I|It|That|This|Today|Work|\w+day|\w+uary|March|April|May|June|July|August|\w+ber|Christmas|Easter)\b"
)
_NAMED_SUBJECT = re.compile(r"[A-Z][a-z]+(?:'s| is| has| was| got| just) ")


def personal_doubters(belief: Belief, later: LaterNotes) -> Iterator[Note]:
    """Yields the notes that hint that a belief is over. One may come more than once."""
    *earlier, version = belief.versions
    if (hints := endings.hints_about_people(version.says.relation)) is None:
        return
    names = _names_of_value(version, later)
    for name in names:
        yield from _with_sign_about(name, hints.named, hints.slight, version, later)
    for topic in hints.topics:
        yield from _with_sign_about(topic, hints.own, (), version, later)
    yield from _with_sign_alone(hints, version, later)
    yield from _sequel([*names, *hints.topics], hints, version, later)
    yield from _dated_just_before(version, later)
    if version.says.relation in _TOLD_IN_PASSING:
        # "My bike was stolen" repeats the fact in passing, and is still a sequel to what was said before it.
        for before in earlier[-1:]:
            yield from (note for note in _sequel(names, hints, before, later) if note.id == version.note)
        yield from _told_in_passing(hints.own, version, later)


def _names_of_value(version: Version, later: LaterNotes) -> list[str]:
    """Returns what a later note may call the value: "Calder" for Calder Freight, or a pet by its name."""
    fact = version.says
    words = fold(fact.value).split()
    names = [fold(fact.value)]
    if fact.relation in _KNOWN_BY_LAST_WORD:
        names += words[-1:]
    if fact.relation in _KNOWN_BY_FIRST_WORD and fact.value[:1].isupper():
        names += words[:1]
    if fact.relation == "role" and words:
        names.append(_DOER.sub("", words[-1]) + "ing")  # A teacher leaves teaching.
    if fact.relation == "has_pet":
        called = later.facts.beliefs(f"{fact.subject}'s {fact.value}", "name")
        names += [fold(belief.says.value) for belief in called]
    if fact.relation in _HAD and (note := later.facts.views.sound_note(version.note)):
        names += endings.kinds_in(fold(note.text[fact.start : fact.end]))
    return list(filter(None, dict.fromkeys(names)))


def _with_sign_about(name: str, signs: Signs, slight: Signs, version: Version, later: LaterNotes) -> Iterator[Note]:
    """Yields the later notes that have a sign in a sentence about this name."""
    for note in later.naming(name, version):
        is_short = len(later.sentences_of(note)) <= SHORT_MAX_SENTENCES
        counting = (*signs, *slight) if is_short else signs
        if any(has_sign(counting, text) for text in _unread_about(name, version.says, note, later)):
            yield note


def _with_sign_alone(hints: Hints, version: Version, later: LaterNotes) -> Iterator[Note]:
    """Yields the later notes that have a sign such as "new job", and state nothing of the same relation."""
    fact = version.says
    for note in later.with_any(hints.cues, version) if hints.cues else ():
        sentences = later.sentences_of(note)
        own = (each for each in sentences if _is_of_subject(each, fact, note) and not _opens_with_another(each, fact))
        if not _restates(sentences, fact) and any(has_sign(hints.unnamed, sentence.text) for sentence in own):
            yield note


def _sequel(names: list[str], hints: Hints, version: Version, later: LaterNotes) -> Iterator[Note]:
    """Yields the next note, if it hints at an end. It needs less of a sign than a note that comes later."""
    fact = version.says
    note = later.next_after(version)
    sentences = later.sentences_of(note) if note else []
    if note is None or not 0 < len(sentences) <= SEQUEL_MAX_SENTENCES or _restates(sentences, fact):
        return
    if any(endings.tells_of_a_loss(text) for name in names for text in _unread_about(name, fact, note, later)):
        yield note
    # A name that the extractor has placed, or that the fact has itself, is no sign of a new value.
    facts = [fact, *(other for sentence in sentences for other in sentence.facts)]
    placed = fold(" ".join(f"{each.subject} {each.value}" for each in facts)).split()
    marked = [_with_new_names_marked(sentence.written, placed) for sentence in sentences]
    if _is_of_subject(sentences[0], fact, note) and endings.ends_what_came_before(marked, hints):
        yield note


def _dated_just_before(version: Version, later: LaterNotes) -> Iterator[Note]:
    """Yields the notes that were said later and tell of a change, but date it shortly before this version.

    "I left in March", said just after "I work at Calder", contradicts it, and one of the two dates is wrong.
    """
    fact = version.says
    for other in later.facts.said_later_but_dated_before(version, DATED_BEFORE_MAX_MS):
        is_a_change = (other.says.tense, other.says.source) == (Tense.CURRENT, Source.TEXT) and ends(other.says, fact)
        note = later.facts.views.sound_note(other.note) if is_a_change else None
        if note and later.bears_on(note, version):
            yield note


def _told_in_passing(signs: Signs, version: Version, later: LaterNotes) -> Iterator[Note]:
    """Yields the fact's own note, if the "my camera" that gave it goes on to say that the camera is lost."""
    if note := later.facts.views.sound_note(version.note):
        for sentence in _about(fold(version.says.value), later.sentences_of(note)):
            before, _, after = sentence.text.partition(VALUE)
            if len(sentence.facts) == 1 and before.endswith(("my ", "our ")) and has_sign(signs, after):
                yield note


def _restates(sentences: list[Sentence], fact: Assertion) -> bool:
    """Whether the extractor has read something of the fact's register, beyond what a "my car" takes for granted."""
    stated = (other for sentence in sentences for other in sentence.facts if other.register == fact.register)
    return any(
        fact.relation not in _TOLD_IN_PASSING or not overlap(fold(other.value), fold(fact.value)) for other in stated
    )


def _about(name: str, sentences: list[Sentence]) -> Iterator[Sentence]:
    """Yields the sentences that name a value, with VALUE in its place, and any that goes on about it."""
    stem = name.removesuffix("s")
    if not any(stem in sentence.text for sentence in sentences):
        return
    named = re.compile(rf"(?<!\w){re.escape(stem)}(?:e?s)?(?!\w){_NOT_AS_OWNER}")
    follows = False
    for sentence in sentences:
        text, count = named.subn(VALUE, sentence.text)
        if count or (follows and _GOES_ON.match(text)):
            yield sentence._replace(text=text)
        follows = count > 0


def _unread_about(name: str, fact: Assertion, note: Note, later: LaterNotes) -> Iterator[str]:
    """Yields the sentences about a name that may be of the fact's subject, and that gave nothing on its value."""
    for sentence in _about(name, later.sentences_of(note)):
        read = (other for other in sentence.facts if other.relation == fact.relation)
        is_read = any(overlap(fold(other.value), fold(fact.value)) for other in read)
        is_in_passing = fact.relation in _TOLD_IN_PASSING and _THE_ONE.search(sentence.text) is not None
        is_of_subject = fact.relation in _OTHER_BEINGS or _is_of_subject(sentence, fact, note)
        if (is_in_passing and _is_said_by_subject(fact, note)) or (is_of_subject and not is_read):
            yield sentence.text


def _is_of_subject(sentence: Sentence, fact: Assertion, note: Note) -> bool:
    """Whether a sentence may be about the person of whom a fact is: its speaker, or somebody whom it names."""
    if _is_said_by_subject(fact, note):
        return not endings.is_about_another(sentence.text)
    return names_thing(sentence.written, fact.subject.rpartition("'s ")[2])


def _is_said_by_subject(fact: Assertion, note: Note) -> bool:
    return fold(fact.subject) == fold(note.origin.actor_id or Owner.of(note.origin).name)


def _opens_with_another(sentence: Sentence, fact: Assertion) -> bool:
    """Whether a sentence is like "Jo has a new job", where Jo is not the fact's subject."""
    is_named = _NAMED_SUBJECT.match(sentence.written) and not _NO_NAME.match(sentence.written)
    return bool(is_named) and not sentence.text.startswith(fold(fact.subject))


def _with_new_names_marked(sentence: str, known: list[str]) -> str:
    """Returns a sentence folded, with NAME for each word that has a capital and is neither its first nor known."""

    def marked(word: str) -> str:
        is_a_name = word[:1].isupper() and not _NO_NAME.match(word)
        return NAME if is_a_name and fold(word.strip(".,!;:")) not in known else fold(word)

    words = sentence.split()
    return " ".join((*map(fold, words[:1]), *map(marked, words[1:])))
