"""The words of a question that a note should have, each weighted by how much it says."""

import math
from typing import NamedTuple

from mnemule.node.answers.inquiry.cues import Matter
from mnemule.node.answers.inquiry.inquiries import Inquiry
from mnemule.node.answers.inquiry.values import has_value_for
from mnemule.node.answers.language.texts import Text
from mnemule.node.answers.language.words import Word
from mnemule.node.answers.log.entries import Entry
from mnemule.node.answers.log.spellings import spelled
from mnemule.node.answers.log.topics import Stems
from mnemule.node.results import Item
from mnemule.palace.text.analysis import terms

WANTED_MAX_WORDS = 32
# A note often words the verb of a question differently, or leaves it out.
VERB_WEIGHT = 0.35
# In "Which day?" and "What variety?", the note has a day or a variety, and not the word.
CATEGORY_WEIGHT = 0.2
FOCUS_WEIGHT = 0.7
# A note has to have the names anyway, and having them says little of whether it has the answer.
NAME_WEIGHT = 0.3
# A word is held by one that differs only in its ending, as "teach" is by "teacher".
ROOT_MIN_LETTERS = 5
ENDING_MAX_LETTERS = 3


class Wanted(NamedTuple):
    place: int
    word: Word
    stems: Stems
    weight: float  # If a note has it.
    penalty: float  # If a note lacks it.
    is_needed: bool  # It is a name or a number, which nothing else can stand for.


def wanted_words(inquiry: Inquiry) -> list[Wanted]:
    text, logbook = inquiry.question.text, inquiry.logbook
    wanted: dict[str, Wanted] = {}
    places = [place for place in inquiry.question.topical(Matter.OWN_WORDS) if place not in inquiry.topic.place_words]
    for place in places[:WANTED_MAX_WORDS]:
        word = text.words[place]
        found = spelled(logbook, word, text.vocabulary)
        rarity = math.log(1 + logbook.corpus.notes / max(len(found.rows), 1))
        is_a_name = text.is_proper(place) or word.is_number
        weight = rarity * (NAME_WEIGHT if is_a_name else 1)
        penalty = rarity * _weight_of_its_role(text, place, is_last=place == places[-1])
        wanted.setdefault(word.stem, Wanted(place, word, found.stems, weight, penalty, is_a_name))
    return list(wanted.values())


def lacking(wanted: list[Wanted], entry: Entry, words: list[Word]) -> list[Wanted]:
    """Returns the wanted words that a note has neither among these of its words, in its metadata, nor in its facts."""
    held = {word.stem for word in words} | entry.label_stems | _stems_of_relations(entry.item)
    keys = [word.key for word in words]
    units = [entry.text.vocabulary.units.at(keys, place + 1)[1] for place, word in enumerate(words) if word.is_number]
    absent = (each for each in wanted if each.stems.isdisjoint(held) and not _has_its_root(each.word.stem, held))
    return [each for each in absent if not has_value_for(each.word, words, units)]


def has_a_rival(missing: Wanted, question: Text, entry: Entry) -> bool:
    """Whether a note has another word just where the question has this one: "office wifi" for "home wifi"."""
    asked, place, words = question.words, missing.place, entry.statements
    if not missing.word.is_content or missing.word.is_a("ask:category") or _is_a_verb(question, place):
        return False
    asked_stems = {word.stem for word in asked}
    rivals = (at for at, word in enumerate(words) if word.is_content and word.stem not in asked_stems)
    for at in (at for at in rivals if not words[at].is_number and not words[at].is_past):
        # As in "limit for meals" and "limit for hotels".
        is_linked_alike = (
            min(at, place) > 1
            and asked[place - 1].is_a("place", "of")
            and _are_alike(asked[place - 2 : place], words[at - 2 : at])
        )
        has_its_head = (
            place + 1 < len(asked)
            and asked[place + 1].is_content
            and _are_alike(asked[place + 1 : place + 2], words[at + 1 : at + 2])
        )
        if is_linked_alike or has_its_head:
            return True
    return False


def _stems_of_relations(item: Item) -> set[str]:
    """Returns the words of its facts' relations, so that "I moved to Ghent" answers "Where do I live?"."""
    return {term for fact in item.get("facts", ()) for term in terms(fact["relation"].replace("_", " "))}


def _are_alike(some: list[Word], others: list[Word]) -> bool:
    return [word.stem or word.key for word in some] == [word.stem or word.key for word in others]


def _has_its_root(stem: str, held: set[str]) -> bool:
    if len(stem) < ROOT_MIN_LETTERS:
        return False
    near = (
        other for other in held if len(other) >= ROOT_MIN_LETTERS and abs(len(other) - len(stem)) <= ENDING_MAX_LETTERS
    )
    return any(other.startswith(stem) or stem.startswith(other) for other in near)


def _weight_of_its_role(text: Text, place: int, is_last: bool) -> float:
    words = text.words
    neighbours = [*words[max(place - 1, 0) : place], *words[place + 1 : place + 2]]
    if words[place].is_a("ask:category") or any(word.is_a("or") for word in neighbours):
        return CATEGORY_WEIGHT
    if place and words[place - 1].is_a("ask:what", "ask:which"):
        return FOCUS_WEIGHT
    # In "Who insures the car?", the verb is all that tells the answer from any other note on the car.
    if place and words[place - 1].is_a("ask:who"):
        return 1
    # In "Which port does the gateway listen on?", the verb comes last.
    lacks_a_verb = is_last and _awaits_a_verb(words[:place])
    return VERB_WEIGHT if lacks_a_verb or _is_a_verb(text, place) else 1


def _awaits_a_verb(words: list[Word]) -> bool:
    """Whether the words end in a "does" and its subject."""
    start = next((at for at, word in enumerate(words) if word.is_a("ask:auxiliary")), len(words))
    subject = words[start + 1 :]
    is_a_noun = all(word.is_content or word.is_a("article", "possessive") for word in subject)
    return is_a_noun and any(word.is_content for word in subject)


def _is_a_verb(text: Text, place: int) -> bool:
    """Guesses from its neighbours whether a word is a verb: "did I plant", "reorder my"."""
    word = text.words[place]
    before = text.words[place - 1] if place else None
    after = text.words[place + 1] if place + 1 < len(text.words) else None
    if before and before.is_a("article", "possessive"):
        return False
    is_after_its_subject = before is not None and before.is_a("person", "infinitive")
    is_before_its_object = after is not None and after.is_a("article", "possessive")
    return word.is_past or is_after_its_subject or is_before_its_object
