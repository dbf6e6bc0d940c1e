"""Doubted facts: a later note is about the same matter, and has a sign of change that the extractor could not read.

Nothing is stored. A doubt follows from the notes that a node has, so it comes and goes with the later note.
"""

from collections.abc import Iterator

from mnemule.crdt.assertions import EVENT, Assertion, fold
from mnemule.crdt.mentions import names_thing, things_in
from mnemule.crdt.names import DIFFERS_FROM
from mnemule.crdt.notes import Note
from mnemule.crdt.people import is_about_a_person
from mnemule.crdt.registers import Belief, Version
from mnemule.node.facts import endings
from mnemule.node.facts.later_notes import LaterNotes, Sentence
from mnemule.node.facts.personal_doubts import personal_doubters
from mnemule.trace.facts.sites import may_be_one_site, site_of_note
from mnemule.trace.facts.spellings import short_forms


def doubter_of(belief: Belief, later: LaterNotes) -> bytes | None:
    """Returns the id of the newest note that casts doubt on a belief, or None."""
    last = belief.versions[-1]
    if last.says.negated or last.says.relation in (EVENT, DIFFERS_FROM):
        return None
    memo, key = later.facts.memo, ("doubt", last.id, later.until_ms)
    if key not in memo:
        is_personal = is_about_a_person(last.says, last.origin)
        doubters = personal_doubters(belief, later) if is_personal else _doubters_of_a_thing(last, later)
        newest = max(doubters, key=lambda note: (note.said_ms, note.add.claims.stamp, note.id), default=None)
        memo[key] = newest.id if newest else None
    found: bytes | None = memo[key]
    return found


def _doubters_of_a_thing(version: Version, later: LaterNotes) -> Iterator[Note]:
    fact, things = version.says, later.facts.things

    def casts_doubt(note: Note, name: str) -> bool:
        return may_be_one_site(site_of_note(note), version.site) and _ends(fact, name, later.sentences_of(note))

    key = things.thing(fact.subject).key
    for name in (key, *short_forms(key)):
        for note in later.naming(name, version):
            if casts_doubt(note, name) and things.thing(name).key == key:
                yield note
    # The next note may call the "2nd floor printer" just "printer".
    noun = next((word for word in reversed(key.split()) if word.isalpha()), key)
    sequel = later.next_after(version) if noun != key else None
    if sequel and not things_in(sequel.text) and casts_doubt(sequel, noun):
        yield sequel


def _ends(fact: Assertion, name: str, sentences: list[Sentence]) -> bool:
    """Whether a sentence that names the thing, or goes on about it, hints that the fact is over."""
    is_the_topic = False
    for sentence in sentences:
        is_the_topic = names_thing(sentence.text, name) or (is_the_topic and not things_in(sentence.text))
        if not is_the_topic or any(other.relation == fact.relation for other in sentence.facts):
            continue
        is_a_place = fact.relation == "located_in"
        text = sentence.text.replace(fold(fact.value), endings.VALUE) if is_a_place else sentence.text
        if endings.ends_of_a_thing(fact, text):
            return True
    return False
