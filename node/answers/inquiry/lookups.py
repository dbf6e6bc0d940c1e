"""Answers a question with one note's sentence, if the note holds all that the question asks about."""

import itertools
import re
from typing import NamedTuple

from mnemule.node.answers.inquiry.inquiries import Inquiry
from mnemule.node.answers.inquiry.questions import Question
from mnemule.node.answers.inquiry.values import has_what_is_asked
from mnemule.node.answers.inquiry.wanted import Wanted, has_a_rival, lacking, wanted_words
from mnemule.node.answers.language.words import Word
from mnemule.node.answers.log.entries import Entry
from mnemule.node.answers.log.subjects import is_about
from mnemule.node.base.wording import excerpt
from mnemule.node.core.similarity import cosines
from mnemule.node.results import Item
from mnemule.node.search.hits import Search
from mnemule.palace.text.analysis import terms

CONSIDERED_MAX_NOTES = 12
EVIDENCE_MAX_NOTES = 3
SENTENCE_MAX_CHARS = 400
COMPARED_MAX_WORDS = 40
PASSAGE_MIN_WORDS = 2

# The share of the question's words, by their weight, that a note needs.
COVERAGE_BAR = 0.68
# With a model, that share and the note's cosine with the question have to add up to this.
MEANING_BAR = 1.12
# With this share, it needs no more.
SURE_COVERAGE = 0.85
# The model puts "dog" and "cat" at 0.64, so only words that are nearer than that stand for each other.
SYNONYM_MIN_COSINE = 0.7
# The search's own order decides among the notes that are rated this close to the best.
CLOSE_RATING = 0.15

_SENTENCE = re.compile(r"\S.*?(?:(?<!\b[A-Z][a-z])(?<!\bMrs)(?<!\b[A-Za-z])[.!?]+(?=\s)|\n|$)", re.DOTALL)


class Found(NamedTuple):
    sentence: str | None  # None if no note clears the bar.
    notes: list[Item]


def look_up(inquiry: Inquiry) -> Found:
    """Returns the sentence that answers a question, with its note first among the best evidence."""
    logbook = inquiry.logbook
    search = Search(logbook.node, logbook.views, logbook.query)
    hits = list(itertools.islice(search.items(logbook.selection), CONSIDERED_MAX_NOTES))
    evidence = list(filter(search.bears_on, hits[:EVIDENCE_MAX_NOTES]))
    wanted = wanted_words(inquiry)
    entries = (entry for entry in map(logbook.entry_of, hits) if _is_eligible(inquiry, entry))
    best = _best([(entry, _rating(inquiry, search, entry, wanted)) for entry in entries], wanted)
    if best is None:
        return Found(None, evidence)
    notes = [best]
    if later := _later_word(inquiry, search, best):
        notes.insert(0, later)
    elif "replaced_by" in best or (best.get("superseded") and not inquiry.question.has("ask:past")):
        return Found(None, list({note["id"]: note for note in (*evidence, best)}.values()))
    return Found(_sentence(notes[0], wanted), list({note["id"]: note for note in (*notes, *evidence)}.values()))


def _best(rated: list[tuple[Entry, float]], wanted: list[Wanted]) -> Item | None:
    """Returns the note that answers, among some in the search's order."""
    passing = [(entry, rating) for entry, rating in rated if rating >= 1]
    if not passing:
        return None
    bar = max(rating for _, rating in passing) - CLOSE_RATING
    best = next(entry for entry, rating in passing if rating >= bar)
    if best.is_brief and not best.is_conversation:
        return best.item
    # A chat or a document comes back to its topics, so a passage that has the words may well not have the answer.
    whole = [entry for entry, _ in passing if any(not lacking(wanted, entry, each) for each in _sentences(entry))]
    is_specific = sum(not each.is_needed for each in wanted) >= PASSAGE_MIN_WORDS
    return whole[0].item if is_specific and len(whole) == 1 else None


def _sentences(entry: Entry) -> list[list[Word]]:
    """Returns the words of each of a note's sentences that is no question."""
    sentences: list[list[Word]] = []
    for clause in entry.clauses:
        if clause.starts_sentence:
            sentences.append([])
        sentences[-1] = [] if clause.is_question else [*sentences[-1], *clause.words]
    return sentences


def _later_word(inquiry: Inquiry, search: Search, item: Item) -> Item | None:
    """Returns the later note that changes this one, if that is replaced or the question is about the present."""
    logbook = inquiry.logbook
    is_replaced = "replaced_by" in item
    later = search.changed_by(item) if is_replaced or not inquiry.question.has("ask:past") else None
    if later is None or not logbook.selection.admits(later):
        return None
    entry = logbook.entry_of(later)
    return later if is_replaced or (_is_eligible(inquiry, entry) and not entry.clauses[0].is_question) else None


def _is_eligible(inquiry: Inquiry, entry: Entry) -> bool:
    """Whether a note is about the question's things and places, and has the kind of thing asked for."""
    if not is_about(inquiry.logbook, inquiry.topic, entry):
        return False
    return (
        bool(entry.statements)
        and _is_of_the_period(inquiry.question, entry)
        and has_what_is_asked(inquiry.question, entry.statements)
    )


def _is_of_the_period(question: Question, entry: Entry) -> bool:
    """Whether a note was written in the period that a question names, tells of it, or names it in the same words."""
    period = question.period
    if period.holds(entry.written_at.date()) or period.holds(entry.day) or not question.has("ask:past"):
        return True
    dates = {word.stem for place, word in enumerate(question.text.words) if place in question.taken and word.stem}
    return dates <= {word.stem for word in entry.statements}


def _rating(inquiry: Inquiry, search: Search, entry: Entry, wanted: list[Wanted]) -> float:
    """Returns how well a note holds what is asked. It takes 1 to answer."""
    missing = lacking(wanted, entry, entry.statements)
    if any(each.is_needed for each in missing) or not (wanted or inquiry.topic.things):
        return 0
    cosine = search.bearing(entry.item).cosine
    if cosine is not None and missing:
        missing = _without_synonyms(inquiry, entry, missing)
    if any(has_a_rival(each, inquiry.question.text, entry) for each in missing):
        return 0
    held = sum(each.weight for each in wanted if each not in missing)
    coverage = held / (held + sum(each.penalty for each in missing)) if wanted else 1
    if cosine is None:
        return coverage / COVERAGE_BAR
    return max((coverage + cosine) / MEANING_BAR, coverage / SURE_COVERAGE)


def _without_synonyms(inquiry: Inquiry, entry: Entry, missing: list[Wanted]) -> list[Wanted]:
    """Returns those of the missing words for which the note has none that means the same."""
    own = list(dict.fromkeys(word.key for word in entry.statements if word.stem and word.key.isalpha()))
    if len(own) > COMPARED_MAX_WORDS or not own:
        return missing
    table = cosines(inquiry.logbook.node, [each.word.key for each in missing], own)
    if table is None:
        return missing
    return [each for each, row in zip(missing, table, strict=True) if row.max() < SYNONYM_MIN_COSINE]


def _sentence(item: Item, wanted: list[Wanted]) -> str:
    """Returns a short note whole, and of a longer one the sentence that has most of the question's words."""

    def weight(sentence: str) -> float:
        held = set(terms(sentence))
        return 0 if sentence.endswith("?") else sum(each.weight for each in wanted if not each.stems.isdisjoint(held))

    text = item["memory"]
    if len(text) > SENTENCE_MAX_CHARS:
        text = max(_SENTENCE.findall(text), key=weight, default=text)
    return excerpt(text, SENTENCE_MAX_CHARS) or ""
