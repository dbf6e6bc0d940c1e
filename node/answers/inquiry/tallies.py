"""Replies to "How many?", and the signs that a count would be unsafe."""

from mnemule.node.answers.inquiry.cues import Matter
from mnemule.node.answers.inquiry.inquiries import Inquiry, UnsureError
from mnemule.node.answers.inquiry.occurrences import ever, occurrences, unread_occurrences
from mnemule.node.answers.inquiry.parts import CITED_MAX_NOTES, Part, Reply, items_of, joined
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.language.periods import ALL_DAYS
from mnemule.node.answers.log.batches import Grouping
from mnemule.node.answers.log.histories import history_of
from mnemule.node.answers.log.logbook import union
from mnemule.node.answers.log.matches import Match
from mnemule.node.answers.log.mentions import mentions
from mnemule.node.answers.log.subjects import Subject
from mnemule.node.results import Item


def count_of_mentions(inquiry: Inquiry) -> Reply:
    """Returns how many notes have the question's words."""
    logbook, topic = inquiry.logbook, inquiry.topic
    is_unknown = not all(len(each.rows) for each in topic.things) or not all(len(each.rows) for each in topic.nouns)
    if is_unknown or (topic.is_empty and inquiry.question.has("ask:mention")):
        raise UnsureError("No note has those words, but some may say it in others.")
    period = inquiry.question.period

    def side_of(item: Item) -> tuple[bool, bool]:
        day = logbook.written_at(item).date()
        return day < period.first, day > period.last

    found = mentions(logbook, topic, Grouping(stretch_of=None if period == ALL_DAYS else side_of))
    rows = union(batch.rows for batch in found if not any(side_of(batch.item)))
    return Reply(str(len(rows)), list(logbook.items(logbook.newest_first(rows)[:CITED_MAX_NOTES])))


def count_of_events(inquiry: Inquiry) -> Reply:
    """Returns how often it happened. If several sites have the thing that is named, it gives each one's number."""
    question, subjects = inquiry.question, inquiry.subjects
    parts = []
    for subject in subjects:
        found = occurrences(inquiry, subject)[::-1]
        _check_countable(inquiry, subject, found)
        parts.append(Part(subject, str(len(found)), found))
    cited = sorted((match for part in parts for match in part.cited), key=lambda match: match.entry.place_in_time)
    if not cited and not any(ever(inquiry, subject) or _never_failed(inquiry, subject) for subject in subjects):
        raise UnsureError("No note says that it ever happened, but some may say it in other words.")
    notes = items_of(reversed(cited))
    if inquiry.topic.things and len({subject.place.key for subject in subjects}) > 1:
        return Reply(joined(sorted(parts, key=lambda part: part.subject.place.key)), notes)
    # An entry may tell of two things' failures, but of only one time that its own words were true.
    return Reply(str(len(cited) if question.matter in (Matter.FAILURE, Matter.SERVICE) else len(notes)), notes)


def _never_failed(inquiry: Inquiry, subject: Subject) -> bool:
    """Whether the log follows a thing's state, so that no fault in it means that there was none."""
    if inquiry.question.matter != Matter.FAILURE or inquiry.details():
        return False
    history = history_of(subject.story)
    has_a_defect = any(Event.DEFECT in match.events for match in subject.story)
    is_remedied = any(Event.REMEDY in match.events for match in subject.story)
    return bool(history.is_up) and history.doubt is None and not (has_a_defect and is_remedied)


def _check_countable(inquiry: Inquiry, subject: Subject, found: list[Match]) -> None:
    question = inquiry.question
    if any(not match.entry.is_brief or match.entry.is_conversation for match in found):
        raise UnsureError("The notes are no log, and may speak of one occasion more than once.", found)
    if question.counts_objects and (several := [match for match in found if _has_an_amount(inquiry, match)]):
        raise UnsureError("An entry tells of several at once.", several)
    within = (match for match in subject.story if question.period.holds(match.entry.day))
    if corrections := [match for match in within if match.entry.is_correction]:
        raise UnsureError("An entry corrects another.", corrections)
    if unread := unread_occurrences(inquiry, subject):
        raise UnsureError("An entry may tell of one more in words that could not be read.", unread[::-1])
    if question.matter == Matter.FAILURE:
        history = history_of(subject.story)
        if len(history.lone_repairs) > len(history.outages):
            raise UnsureError("The log has repairs, but not the failures behind them.", history.lone_repairs[::-1])


def _has_an_amount(inquiry: Inquiry, match: Match) -> bool:
    """Whether an entry has the counted noun in the plural, as in "replaced 3 teeth" and "new tyres"."""
    heads = [noun.head for noun in inquiry.topic.nouns if not noun.is_owner and not noun.is_side]
    words = (word for clause in match.clauses for word in clause.words if any(word.stem in head for head in heads))
    return any(word.is_plural for word in words)
