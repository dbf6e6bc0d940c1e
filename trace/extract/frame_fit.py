"""Fitting a frame to the words of a sentence."""

from collections.abc import Mapping
from itertools import filterfalse
from operator import attrgetter
from typing import NamedTuple

from mnemule.trace.extract.clauses import Sentence
from mnemule.trace.extract.frames import BLANK, Element, Frame
from mnemule.trace.extract.measures import Value
from mnemule.trace.extract.pack_files import Pack, Relation
from mnemule.trace.extract.subjects import Cast, Subject
from mnemule.trace.extract.values import Values
from mnemule.trace.extract.words import OWNER_TAGS, Word, is_boundary

SUBJECT_MAX_WORDS = 9
GAP_MAX_WORDS = 6

# A subject never reaches past one of these.
_SUBJECT_ENDS = frozenset({"<stop>", "<join>", "<modal>", "<asker>", "<pointer>", "<pronoun>", "<relative>"})
# Besides the words of a noun phrase, only these can be in a subject. No longer stretch is worth trying.
_SUBJECT_PARTS = OWNER_TAGS | {
    *("<noun>", "<compounding>", "<capital>", "<name_joint>", "<title>", "<link>", "<pet>", "<the_user>"),
    *("<article>", "<our>", "<praise>", "<next>", "<points>", "all", "both", "the"),
    *("<speaker>", "<listener>", "<person>", "<it>", "<them>", "<possessive>", "<attribute_of>", "<of>", "<suffix>"),
}
_NOT_ITEMS = frozenset({"<job>", "<city>", "<time>", "<ing>", "<heading>", "<pastime>", "<praise>"})
_CLAUSE_VERBS = frozenset({"<modal>", "<past>", "<have>", "is", "are"})
_PREDICATES = frozenset({"<number>", "<measure>", "<status>", "<state>", "<diet>", "<capital>"})
_LISTED = frozenset({"link", "favourite", "called", "diet"})
_RUNS_ON = frozenset({"<modal>", "<asker>", "<do>", "<listener>", "<my>", "<pronoun>", "is", "any"})
_IS_OPTIONAL = attrgetter("optional")


class Match(NamedTuple):
    end: int
    start: int = 0
    slot: str = ""  # The kind of subject slot, if the frame has one.
    subject: Subject | None = None  # None where the clause leaves its subject out.
    values: tuple[tuple[Element, Value], ...] = ()
    words: tuple[Word, ...] = ()  # Those that fitted the frame's own words.


class Matcher:
    """Matches frames in one sentence."""

    def __init__(self, sentence: Sentence, pack: Pack, relations: Mapping[str, Relation], cast: Cast) -> None:
        self._sentence = sentence
        self._words = sentence.words
        self._pack = pack
        self._relations = relations
        self._cast = cast
        self._values = Values(sentence, pack)
        self._reaches: dict[tuple[int, bool], int] = {}

    def match(self, frame: Frame, start: int) -> Match | None:
        match = self._from(frame.elements, 0, start)
        return match and match._replace(start=start)

    def _from(self, elements: tuple[Element, ...], step: int, position: int) -> Match | None:
        if step == len(elements):
            return Match(position)
        if position >= len(self._words) - 1:
            return None
        element, word = elements[step], self._words[position]
        if element.kind == "word":
            if not element.tags.isdisjoint(word.tags) and (rest := self._from(elements, step + 1, position + 1)):
                return Match(*rest[:-1], (word, *rest.words))
            return self._from(elements, step + 1, position) if element.optional else None
        if element.kind == "value":
            return self._value(elements, step, position)
        if element.kind == "$":
            return self._from(elements, step + 1, position) if self._ends_a_clause(word) else None
        if element.kind == "NOW":
            return self._from(elements, step + 1, position) if self._sentence.clause_at(position).turned else None
        if element.kind == "...":
            return self._gap(elements, step, position)
        return self._subject(elements, step, position)

    def _ends_a_clause(self, word: Word) -> bool:
        """Whether a word ends a clause or, in chat that runs on without a comma, starts the next."""
        return is_boundary(word) or (self._sentence.casual and not _RUNS_ON.isdisjoint(word.tags))

    def _gap(self, elements: tuple[Element, ...], step: int, position: int) -> Match | None:
        for end in range(position, position + GAP_MAX_WORDS + 1):
            if rest := self._from(elements, step + 1, end):
                return rest
            word = self._words[end]
            if is_boundary(word) or not (word.content or _CLAUSE_VERBS.isdisjoint(word.tags)):
                break
        return None

    def _value(self, elements: tuple[Element, ...], step: int, position: int) -> Match | None:
        slot, words = elements[step], self._words
        after_s = step and "be" in elements[step - 1].tags and "<possessive>" in words[position - 1].tags
        if after_s and words[position].content and words[position].tags.isdisjoint(_PREDICATES):
            return None  # In "Tam's nurse", the 's is not "is".
        limit = len(words) - 1
        following = next(filterfalse(_IS_OPTIONAL, elements[step + 1 :]), None)
        if following and following.kind == "word":
            ends = range(position + 1, min(limit, position + 2 * SUBJECT_MAX_WORDS))
            limit = next((end for end in ends if not following.tags.isdisjoint(words[end].tags)), limit)
        elif following and following.kind in ("THING", "GEAR", "ITEM"):
            limit = position + 1 if slot.readers == ("number",) else limit
        relation = self._relations.get(slot.relation)
        many = slot.relation in _LISTED or (relation is not None and not relation.single)
        values = self._values.read_list(slot, position, limit, many)
        if not values or not (rest := self._from(elements, step + 1, values[-1].end)):
            return None
        return rest._replace(values=(*((slot, value) for value in values), *rest.values))

    def _subject(self, elements: tuple[Element, ...], step: int, position: int) -> Match | None:
        slot, words = elements[step].kind, self._words
        required = elements[step].followers
        is_an_object = step > 0 and "<them>" in words[position].tags  # "found them in the loft"
        last = position + is_an_object if slot == "NEXT" else self._reach(position, is_an_object)
        ends = range(position + 1, last + 1)
        for end in ends if step + 1 < len(elements) else reversed(ends):
            if required and required.isdisjoint(words[end].tags or [BLANK]):
                continue
            if step + 1 == len(elements) and words[end].content:
                continue
            if "<number>" in words[end].tags and _is_numbered(words, end):
                continue
            rest = self._from(elements, step + 1, end)
            if rest and (subject := self._resolve(slot, words[position:end])):
                if subject.kind == "person" and slot != "WHOSE" and any(map(_is_first_person, rest.words)):
                    continue  # The name is part of the value, and the verb says "I".
                if (
                    subject.name.isalpha()
                    and subject.name.islower()
                    and subject.kind == "person"
                    and _is_verbless(rest)
                ):
                    continue  # Likewise in "tree nut allergy here".
                return rest._replace(slot=slot, subject=subject)
        if slot in ("WHOSE", "ATTRIBUTE", "OCCASION") or (step and slot == "WHO!"):
            return None
        rest = self._from(elements, step + 1, position)
        return rest and rest._replace(slot=slot)

    def _reach(self, start: int, skips_first: bool) -> int:
        """Returns how far a subject that starts here can go. Many frames ask about the same place."""
        if (last := self._reaches.get((start, skips_first))) is None:
            last = start + skips_first
            for word in self._words[last : start + SUBJECT_MAX_WORDS]:
                if not _SUBJECT_ENDS.isdisjoint(word.tags) or (
                    not word.content and _SUBJECT_PARTS.isdisjoint(word.tags)
                ):
                    break
                last += 1
            self._reaches[start, skips_first] = last
        return last

    def _resolve(self, slot: str, words: list[Word]) -> Subject | None:
        if slot in ("WHO", "WHO!"):
            return self._cast.person(words, self._pack, self._sentence.casual)
        if slot == "WHOSE":
            return self._cast.owner(words, self._pack, self._sentence.casual)
        thing = self._cast.thing(words, self._pack)
        if not thing or (slot == "GEAR" and not thing.concrete):
            return None
        if slot == "ITEM" and len(words) == 1 and "<stand_in>" in words[0].tags:
            return None  # "Unit: CNC-2" only announces the thing.
        if slot == "ITEM" and not thing.concrete:
            # An assistant without a name writes lists and headings, not field notes.
            return thing if self._cast.speaker and self._sentence.is_field_note and _is_label(words) else None
        if slot == "OCCASION":
            return thing if any("<occasion>" in word.tags for word in words) else None
        if slot == "ATTRIBUTE":
            head = thing.attribute[0 if self._pack.head_first else -1] if thing.attribute else words[-1]
            named = "<attribute>" in head.tags or "_" in head.key or (thing.attribute and "<job>" in head.tags)
            return thing if named else None
        return thing


def _is_numbered(words: list[Word], position: int) -> bool:
    """Whether a number belongs to the thing before it, though it could open a range or count places."""
    if "<thing>" not in words[position - 1].tags:
        return False
    following = words[position + 1].tags
    if "<past>" in following and "<attribute>" not in words[position - 1].tags:
        return True  # "fault on pump 1 cleared"
    return "<place>" in following or {"<through>", "<preposition>"} <= following


def _is_label(words: list[Word]) -> bool:
    """Whether an unlisted phrase is written as a field note names a thing: bare, and not as a person or a place."""
    opening = words[0].tags
    verbal = not opening.isdisjoint(("<verb>", "<kept>", "<order>")) and opening.isdisjoint(("<noun>", "<compounding>"))
    return not verbal and opening.isdisjoint(("<article>", "<until>")) and _NOT_ITEMS.isdisjoint(words[-1].tags)


def _is_verbless(match: Match) -> bool:
    return all("<verb>" not in word.tags for word in match.words)


def _is_first_person(word: Word) -> bool:
    return "<first>" in word.tags and "<third>" not in word.tags
