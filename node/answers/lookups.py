"""Answers a question with one note's sentence, if the note holds all that the question asks about."""

import itertools
import math
import re
from typing import NamedTuple

from mnemule.node.answers.entries import Entry
from mnemule.node.answers.logbook import Logbook
from mnemule.node.answers.matches import is_at_its_places, names_its_things
from mnemule.node.answers.questions import Question
from mnemule.node.answers.spellings import spelled
from mnemule.node.answers.topics import Stems, Topic
from mnemule.node.answers.words import Word
from mnemule.node.base.wording import excerpt
from mnemule.node.core.similarity import cosines
from mnemule.node.results import Item
from mnemule.node.search.hits import Search
from mnemule.palace.text.analysis import terms

CONSIDERED_MAX_NOTES = 12
EVIDENCE_MAX_NOTES = 3
SENTENCE_MAX_CHARS = 400
COMPARED_MAX_WORDS = 40
# The share of the question's words, by their weight, that a note needs.
COVERAGE_BAR = 0.62
# With a model, a note may lack more of the words the nearer it is in meaning.
MEANING_BAR = 0.95
SYNONYM_MIN_COSINE = 0.55
# A note often words the verb of a question differently, or leaves it out.
VERB_WEIGHT = 0.4

_SENTENCE = re.compile(r"\S.*?(?:(?<!\b[A-Z][a-z])(?<!\bMrs)(?<!\b[A-Za-z])[.!?]+(?=\s)|\n|$)", re.DOTALL)


class Found(NamedTuple):
    sentence: str | None  # None if no note clears the bar.
    notes: list[Item]


class _Wanted(NamedTuple):
    """A word of the question."""

    word: Word
    stems: Stems
    weight: float
    is_needed: bool


def look_up(logbook: Logbook, search: Search, question: Question, topic: Topic) -> Found:
    """Returns the sentence that answers a question, with its note first among the best evidence."""
    hits = list(itertools.islice(search.items(logbook.selection), CONSIDERED_MAX_NOTES))
    wanted = _wanted_words(logbook, question, topic)
    rated = []
    for rank, item in enumerate(hits):
        entry = logbook.entry_of(item)
        if _is_eligible(logbook, entry, question, topic):
            rated.append((_rating(logbook, search, entry, wanted, has_topic=not topic.is_empty), -rank))
    evidence = [item for item in hits[:EVIDENCE_MAX_NOTES] if search.bears_on(item)]
    passing = [(rating, rank) for rating, rank in rated if rating >= 1]
    if not passing:
        return Found(None, evidence)
    best = max(rating for rating, _ in passing)
    item = hits[-max(rank for rating, rank in passing if rating >= best - 0.15)]
    notes = [item]
    later = search.changed_by(item) if not question.has("ask:past") else None
    if later and is_at_its_places(logbook.entry_of(later), topic) and logbook.selection.admits(later):
        notes.insert(0, later)
    cited = {note["id"] for note in notes}
    return Found(
        _sentence(notes[0], wanted, logbook), [*notes, *(each for each in evidence if each["id"] not in cited)]
    )


def _wanted_words(logbook: Logbook, question: Question, topic: Topic) -> list[_Wanted]:
    text = question.text
    in_places = {
        at
        for place in topic.places
        for at in range(place.first, place.stop + 1)
        if at < place.stop or (at < len(text.words) and text.words[at].is_a("ask:premises"))
    }
    wanted: dict[str, _Wanted] = {}
    for place in (place for place in question.telling if place not in in_places):
        word = text.words[place]
        found = spelled(logbook, word, text.vocabulary)
        rarity = math.log(1 + logbook.corpus.notes / max(len(found.rows), 1))
        is_proper = place > 0 and word.text[0].isupper() and not text.written.isupper() and not text.written.istitle()
        weight = rarity * (VERB_WEIGHT if word.key.endswith("ed") or word.is_a("ask:vague") else 1)
        wanted.setdefault(word.stem, _Wanted(word, found.stems, weight, is_proper or word.is_number))
    return list(wanted.values())


def _is_eligible(logbook: Logbook, entry: Entry, question: Question, topic: Topic) -> bool:
    """Whether a note is about the question's things and places, and still stands."""
    if "replaced_by" in entry.item or not is_at_its_places(entry, topic):
        return False
    if all(clause.is_question for clause in entry.clauses):
        return False
    return not topic.things or names_its_things(logbook, topic._replace(nouns=[]), entry)


def _rating(logbook: Logbook, search: Search, entry: Entry, wanted: list[_Wanted], has_topic: bool) -> float:
    """Returns how well a note holds what is asked. It takes 1 to answer."""
    held = {word.stem for word in entry.text.words} | entry.label_stems | _stems_of_facts(entry.item)
    missing = [each for each in wanted if each.stems.isdisjoint(held)]
    if any(each.is_needed for each in missing) or not (wanted or has_topic):
        return 0
    total = sum(each.weight for each in wanted)
    coverage = 1 - sum(each.weight for each in missing) / total if total else 1
    cosine = search.bearing(entry.item).cosine
    if cosine is None:
        return coverage / COVERAGE_BAR
    coverage += sum(each.weight for each in _with_synonyms(logbook, entry, missing)) / total if missing else 0
    return (coverage + cosine) / MEANING_BAR


def _stems_of_facts(item: Item) -> set[str]:
    return {term for fact in item.get("facts", ()) for term in terms(fact["relation"].replace("_", " "))}


def _with_synonyms(logbook: Logbook, entry: Entry, missing: list[_Wanted]) -> list[_Wanted]:
    """Returns those of the missing words for which the note has one that means nearly the same."""
    own = list(dict.fromkeys(word.key for word in entry.text.words if word.stem and word.key.isalpha()))
    own = own[:COMPARED_MAX_WORDS]
    table = cosines(logbook.node, [each.word.key for each in missing], own) if own else None
    if table is None:
        return []
    return [each for each, row in zip(missing, table, strict=True) if row.max() >= SYNONYM_MIN_COSINE]


def _sentence(item: Item, wanted: list[_Wanted], logbook: Logbook) -> str:
    """Returns a short note whole, and of a longer one the sentence that has most of the question's words."""
    text = item["memory"]
    if len(text) > SENTENCE_MAX_CHARS:

        def weight(sentence: str) -> float:
            held = set(terms(sentence))
            return sum(each.weight for each in wanted if not each.stems.isdisjoint(held)) * (not sentence.endswith("?"))

        text = max(_SENTENCE.findall(text), key=weight, default=text)
    return excerpt(text, SENTENCE_MAX_CHARS) or ""
