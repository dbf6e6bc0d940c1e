"""The entries of one thing in which the matter of a question really happened."""

import itertools
from datetime import timedelta

from mnemule.node.answers.inquiry.cues import Matter
from mnemule.node.answers.inquiry.inquiries import Inquiry
from mnemule.node.answers.language.clauses import Clause
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.language.words import Word
from mnemule.node.answers.log.doubts import has_hint, is_unread
from mnemule.node.answers.log.histories import Outage, history_of, outcome_of
from mnemule.node.answers.log.matches import Match, places_of
from mnemule.node.answers.log.series import Series, series_of
from mnemule.node.answers.log.subjects import Subject
from mnemule.node.answers.log.topics import Noun

# An entry that says "still" or "fixed" so soon after another with the same words is about the same occasion.
SAME_OCCASION_MAX = timedelta(days=30)
# An illness that is described with so many of another's words is taken for the same.
SAME_AILMENT_MIN_WORDS = 2
PART_MIN_LETTERS = 3
_TROUBLE = frozenset({Event.FAULT, Event.STILL_DOWN, Event.DEFECT})


def occurrences(inquiry: Inquiry, subject: Subject) -> list[Match]:
    """Returns one match for each time that it happened within the question's period, the oldest first."""
    return [match for match in ever(inquiry, subject) if inquiry.question.period.holds(match.entry.day)]


def ever(inquiry: Inquiry, subject: Subject) -> list[Match]:
    """Returns one match for each time that it happened, the oldest first."""
    matches = subject.matches
    match inquiry.question.matter:
        case Matter.FAILURE:
            return [outage.start for outage in outages_of(subject)]
        case Matter.PROBLEM:
            troubled = [match for match in matches if not _TROUBLE.isdisjoint(match.events)]
            return _occasions(troubled or [match for match in matches if Event.SERVICE not in match.events])
        case Matter.REPAIR:
            fitting = {match.entry for match in matches}
            return [match for match in history_of(subject.story).repairs if match.entry in fitting]
        case Matter.SERVICE:
            # One service is often logged by two people.
            services = (match for match in matches if Event.SERVICE in match.events)
            days = (list(same) for _, same in itertools.groupby(services, lambda match: match.entry.day))
            return [same[0] if inquiry.question.kind == "first" else same[-1] for same in days]
        case Matter.PART:
            return [match for match in matches if _replaces(match, inquiry)]
        case Matter.STATE:
            return [match for match in matches if outcome_of(match)[0] in (Event.WORKING, Event.MENDED)]
        case Matter.READING:
            return [reading.match for reading in series_asked(inquiry, subject).readings]
        case Matter.MENTION:
            return matches
        case Matter.OWN_WORDS if inquiry.question.has("ailment"):
            return _bouts(subject)
        case Matter.OWN_WORDS:
            return _occasions([match for match in matches if all(_affirms(match, n) for n in inquiry.topic.nouns)])


def unread_occurrences(inquiry: Inquiry, subject: Subject) -> list[Match]:
    """Returns the entries of the question's period that may tell of one more time, in words that could not be read."""
    question = inquiry.question
    found: list[Match] = []
    if question.matter == Matter.FAILURE:
        fitting = {match.entry for match in subject.matches}
        found = [match for match in history_of(subject.story).unexplained if match.entry in fitting]
    elif question.matter == Matter.SERVICE:
        unsorted = (
            match for match in subject.matches if not any(word.is_a("service", "upkeep") for word in match.words)
        )
        found = [
            match for match in unsorted if has_hint(match, "round") and not match.has("pending", "intent", "check")
        ]
    elif question.matter == Matter.PART and inquiry.details():
        found = list(filter(is_unread, subject.matches))
    return [match for match in found if question.period.holds(match.entry.day)]


def series_asked(inquiry: Inquiry, subject: Subject) -> Series:
    """Returns the thing's readings of what the question asks for."""
    quantity = inquiry.question.quantity
    if inquiry.topic.is_empty:
        return series_of(subject.story, quantity, [], is_personal=True)
    if details := inquiry.details():
        return series_of(subject.story, quantity, details)
    # With no number to its name, the thing's last word may label the reading: "main engine oil pressure".
    labels = [] if inquiry.topic.things else [noun._replace(modifiers=[]) for noun in inquiry.topic.nouns[-1:]]
    labelled = series_of(subject.story, quantity, labels)
    return labelled if labelled.readings or not labels or not quantity else series_of(subject.story, quantity, [])


def outages_of(subject: Subject) -> list[Outage]:
    """Returns the thing's outages in which some entry has the question's other words, if it has any."""
    fitting = {match.entry for match in subject.matches}
    outages = history_of(subject.story).outages
    return [outage for outage in outages if any(match.entry in fitting for match in outage.matches)]


def _bouts(subject: Subject) -> list[Match]:
    """Returns the start of each bout of an illness, also where an entry only describes it as the others do."""
    named = {outage.start.entry for outage in outages_of(subject)}
    starts = [outage.start for outage in history_of(subject.story).outages]
    described = {stem for start in starts if start.entry in named for stem in _description(start)}
    return [
        start
        for start in starts
        if start.entry in named or len(described & _description(start)) >= SAME_AILMENT_MIN_WORDS
    ]


def _description(match: Match) -> set[str]:
    ends = (clause.first for clause in match.clauses[1:] if clause.starts_sentence)
    stop = next(ends, len(match.entry.text.words))
    words = match.entry.text.words[match.clauses[0].first : stop]
    return {word.stem for word in words if word.is_content and not word.is_in_name}


def _occasions(matches: list[Match]) -> list[Match]:
    """Leaves out each entry that only goes on about the one before it, or ends what that began."""
    kept = []
    for before, match in zip([None, *matches], matches, strict=False):
        is_soon = before is not None and match.entry.day - before.entry.day <= SAME_OCCASION_MAX
        goes_on = any(clause.has("still") for clause in match.clauses) or Event.STILL_DOWN in match.events
        ends = before is not None and outcome_of(match)[0] == Event.MENDED and outcome_of(before)[0] != Event.MENDED
        if not (is_soon and (goes_on or ends)):
            kept.append(match)
    return kept


def _affirms(match: Match, noun: Noun) -> bool:
    """Whether an entry says that it happened, and doesn't only plan, deny or ask about it."""
    found = [(clause, place) for clause in match.entry.clauses for place in places_of(clause, noun.head)]
    return not found or any(clause.is_real(place) for clause, place in found)


def _replaces(match: Match, inquiry: Inquiry) -> bool:
    """Whether an entry says that the very part which the question names was replaced."""
    question, nouns = inquiry.question, inquiry.topic.nouns
    parts = [noun for noun in nouns if not noun.is_owner and not noun.is_side] or nouns
    is_any_part = question.has("ask:parts") or inquiry.is_open or (not parts and question.wanted == "sentence")
    for place, clause in enumerate(match.clauses):
        if Event.PART not in clause.events:
            continue
        # "Replaced cyl" is about cylinder 3 itself, if that is the thing.
        own_kind = match.entry.text.words[match.name.kind_at].stem if match.name else None
        has_objects = any(word.stem != own_kind for word in _objects(clause))
        is_of_a_part = has_objects or (
            not _objects(clause) and not clause.names and any(map(_objects, match.clauses[:place]))
        )
        if is_any_part or not (parts or is_of_a_part):
            return True
        # In "Belt worn. Replaced.", the part is named before.
        naming = [clause] if has_objects else match.clauses[: place + 1]
        if parts and any(_names_the_part(each, parts[-1]) for each in naming):
            return True
    return False


def _objects(clause: Clause) -> list[Word]:
    """Returns the words of a clause that may name a part. Those after "by" or "at" say who did the work, and where."""
    stop = next((place for place, word in enumerate(clause.words) if place and word.is_a("agent", "at")), None)
    words = (word for word in clause.words[:stop] if word.is_content and not word.is_in_name and not word.is_number)
    return [
        word for word in words if not (word.is_a("label", "side") or word.is_past) and len(word.key) >= PART_MIN_LETTERS
    ]


def _names_the_part(clause: Clause, part: Noun) -> bool:
    """Whether a clause names the part itself: a "bucket tooth" is no bucket, and nor is "the tooth on the bucket"."""
    words = clause.words
    for place in places_of(clause, part.head):
        following = [word for word in words[place + 1 :] if word.stem not in part.head and not word.is_in_name]
        is_a_modifier = bool(following) and following[0].is_a("component")
        links = [at for at, word in enumerate(words[:place]) if not word.is_content and not word.is_a("article")]
        is_after_on = bool(links) and words[links[-1]].is_a("place")
        is_an_owner = is_after_on and any(w.is_a("component") and not w.is_in_name for w in words[: links[-1]])
        if not is_a_modifier and not is_an_owner:
            return True
    return False
