"""Answers a question with one note's sentence, if the note holds all that the question asks about."""

import itertools
import math
import re
from typing import NamedTuple

from mnemule.node.answers.entries import Entry
from mnemule.node.answers.inquiries import Inquiry
from mnemule.node.answers.spellings import spelled
from mnemule.node.answers.subjects import is_about
from mnemule.node.answers.topics import Stems
from mnemule.node.answers.words import Text, Word
from mnemule.node.base.wording import excerpt
from mnemule.node.core.similarity import cosines
from mnemule.node.results import Item
from mnemule.node.search.hits import Search
from mnemule.palace.text.analysis import terms

CONSIDERED_MAX_NOTES = 12
EVIDENCE_MAX_NOTES = 3
SENTENCE_MAX_CHARS = 400
WANTED_MAX_WORDS = 32
COMPARED_MAX_WORDS = 40

# The share of the question's words, by their weight, that a note needs.
COVERAGE_BAR = 0.68
# With a model, that share and the note's cosine with the question have to add up to this.
MEANING_BAR = 1.05
# The model puts "dog" and "cat" at 0.64, so only words that are nearer than that stand for each other.
SYNONYM_MIN_COSINE = 0.7
# A note often words the verb of a question differently, or leaves it out.
VERB_WEIGHT = 0.35
# The search's own order decides among the notes that are rated this close to the best.
CLOSE_RATING = 0.15

_SENTENCE = re.compile(r"\S.*?(?:(?<!\b[A-Z][a-z])(?<!\bMrs)(?<!\b[A-Za-z])[.!?]+(?=\s)|\n|$)", re.DOTALL)


class Found(NamedTuple):
    sentence: str | None  # None if no note clears the bar.
    notes: list[Item]


class _Wanted(NamedTuple):
    """A word of the question."""

    word: Word
    stems: Stems
    weight: float
    is_needed: bool  # It is a name or a number, which nothing else can stand for.


def look_up(inquiry: Inquiry) -> Found:
    """Returns the sentence that answers a question, with its note first among the best evidence."""
    logbook = inquiry.logbook
    search = Search(logbook.node, logbook.views, logbook.query)
    hits = list(itertools.islice(search.items(logbook.selection), CONSIDERED_MAX_NOTES))
    evidence = list(filter(search.bears_on, hits[:EVIDENCE_MAX_NOTES]))
    wanted = _wanted_words(inquiry)
    entries = (entry for entry in map(logbook.entry_of, hits) if _is_eligible(inquiry, entry))
    rated = [(entry.item, _rating(inquiry, search, entry, wanted)) for entry in entries]
    bar = max(1, max((rating for _, rating in rated), default=0) - CLOSE_RATING)
    best = next((item for item, rating in rated if rating >= bar), None)
    if best is None:
        return Found(None, evidence)
    notes = [best]
    if later := _later_word(inquiry, search, best):
        notes.insert(0, later)
    elif best.get("superseded") and not inquiry.question.has("ask:past"):
        return Found(None, list({note["id"]: note for note in (*evidence, best)}.values()))
    return Found(_sentence(notes[0], wanted), list({note["id"]: note for note in (*notes, *evidence)}.values()))


def _later_word(inquiry: Inquiry, search: Search, item: Item) -> Item | None:
    """Returns the later note that changes this one, if the question is about the present."""
    logbook = inquiry.logbook
    later = None if inquiry.question.has("ask:past") else search.changed_by(item)
    is_usable = later and logbook.selection.admits(later) and is_about(logbook, inquiry.topic, logbook.entry_of(later))
    return later if is_usable else None


def _wanted_words(inquiry: Inquiry) -> list[_Wanted]:
    text, logbook = inquiry.question.text, inquiry.logbook
    wanted: dict[str, _Wanted] = {}
    places = [place for place in inquiry.question.telling if place not in inquiry.topic.place_words]
    # "How heavy" asks for a number, and not for a note with the word.
    places = [
        place
        for place in places
        if not (place and text.words[place - 1].key == "how" and text.words[place - 1].quantity)
    ]
    for place in places[:WANTED_MAX_WORDS]:
        word = text.words[place]
        found = spelled(logbook, word, text.vocabulary)
        rarity = math.log(1 + logbook.corpus.notes / max(len(found.rows), 1))
        weight = rarity * (VERB_WEIGHT if _is_a_verb(text, place) else 1)
        wanted.setdefault(word.stem, _Wanted(word, found.stems, weight, text.is_proper(place) or word.is_number))
    return list(wanted.values())


def _is_a_verb(text: Text, place: int) -> bool:
    """Guesses from its neighbours whether a word is the question's verb: "did I plant", "reorder my"."""
    word = text.words[place]
    before = text.words[place - 1] if place else None
    after = text.words[place + 1] if place + 1 < len(text.words) else None
    if before and before.is_a("article", "possessive"):
        return False
    is_after_its_subject = before is not None and before.is_a("person", "infinitive", "ask:who")
    is_before_its_object = after is not None and after.is_a("article", "possessive")
    # In "Where does Milo swim?", it comes last.
    has_an_auxiliary = any(each.is_a("ask:auxiliary") for each in text.words[:place])
    is_after_a_name = has_an_auxiliary and before is not None and text.is_proper(place - 1) and before.text.isalpha()
    return word.key.endswith("ed") or is_after_its_subject or is_before_its_object or is_after_a_name


def _is_eligible(inquiry: Inquiry, entry: Entry) -> bool:
    """Whether a note is about the question's things and places, still stands, and has the kind of thing asked for."""
    question = inquiry.question
    if "replaced_by" in entry.item or not is_about(inquiry.logbook, inquiry.topic, entry):
        return False
    if all(clause.is_question for clause in entry.clauses):
        return False
    return not question.has("ask:count", "ask:amount") or _has_a_number(entry)


def _has_a_number(entry: Entry) -> bool:
    return any((word.is_number and not word.is_in_name) or word.is_a("number") for word in entry.text.words)


def _rating(inquiry: Inquiry, search: Search, entry: Entry, wanted: list[_Wanted]) -> float:
    """Returns how well a note holds what is asked. It takes 1 to answer."""
    held = {word.stem for word in entry.text.words} | entry.label_stems | _stems_of_relations(entry.item)
    missing = [each for each in wanted if each.stems.isdisjoint(held) and not _has_its_value(entry, each.word)]
    if any(each.is_needed for each in missing) or not (wanted or inquiry.topic.things):
        return 0
    cosine = search.bearing(entry.item).cosine
    if cosine is not None and missing:
        missing = _without_synonyms(inquiry, entry, missing)
    total = sum(each.weight for each in wanted)
    coverage = 1 - sum(each.weight for each in missing) / total if total else 1
    if cosine is None:
        return coverage / COVERAGE_BAR
    return max((coverage + cosine) / MEANING_BAR, 1 if not missing else 0)


def _has_its_value(entry: Entry, word: Word) -> bool:
    """Whether a note has a value for an attribute that it doesn't name: "39" for size, "red" for colour."""
    if word.is_a("ask:numbered", "quantity"):
        return _has_a_number(entry)
    return word.is_a("ask:coloured") and any(each.is_a("colour") for each in entry.text.words)


def _stems_of_relations(item: Item) -> set[str]:
    """Returns the words of its facts' relations, so that "I moved to Ghent" answers "Where do I live?"."""
    return {term for fact in item.get("facts", ()) for term in terms(fact["relation"].replace("_", " "))}


def _without_synonyms(inquiry: Inquiry, entry: Entry, missing: list[_Wanted]) -> list[_Wanted]:
    """Returns those of the missing words for which the note has none that means the same."""
    own = list(dict.fromkeys(word.key for word in entry.text.words if word.stem and word.key.isalpha()))
    if len(own) > COMPARED_MAX_WORDS or not own:
        return missing
    table = cosines(inquiry.logbook.node, [each.word.key for each in missing], own)
    if table is None:
        return missing
    return [each for each, row in zip(missing, table, strict=True) if row.max() < SYNONYM_MIN_COSINE]


def _sentence(item: Item, wanted: list[_Wanted]) -> str:
    """Returns a short note whole, and of a longer one the sentence that has most of the question's words."""

    def weight(sentence: str) -> float:
        held = set(terms(sentence))
        return 0 if sentence.endswith("?") else sum(each.weight for each in wanted if not each.stems.isdisjoint(held))

    text = item["memory"]
    if len(text) > SENTENCE_MAX_CHARS:
        text = max(_SENTENCE.findall(text), key=weight, default=text)
    return excerpt(text, SENTENCE_MAX_CHARS) or ""
