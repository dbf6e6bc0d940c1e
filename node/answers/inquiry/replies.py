"""Works out the reply to each kind of question from the entries that it is about."""

from mnemule.node.answers.inquiry.cues import Matter
from mnemule.node.answers.inquiry.inquiries import Inquiry, UnsureError
from mnemule.node.answers.inquiry.occurrences import ever, occurrences, outages_of, series_asked, unread_occurrences
from mnemule.node.answers.inquiry.parts import Part, Reply, cited_by, joined, newest_first
from mnemule.node.answers.inquiry.states import state_in_own_words, state_of, things_in_the_state
from mnemule.node.answers.inquiry.tallies import count_of_events, count_of_mentions
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.log.histories import history_of, outcome_of
from mnemule.node.answers.log.matches import Match, places_of
from mnemule.node.answers.log.subjects import Subject
from mnemule.node.base.wording import counted


def reply_to(inquiry: Inquiry) -> Reply:
    """Returns the reply to any question but a lookup. Raises UnsureError if the entries don't settle it."""
    question = inquiry.question
    if question.is_beyond:
        raise UnsureError("That is more than can be worked out here: a comparison, a sum or an exception.")
    if question.kind == "count" and question.matter == Matter.MENTION:
        return count_of_mentions(inquiry)
    if not inquiry.subjects:
        raise UnsureError("No note is about that.")
    if question.kind in ("list", "count") and question.matter == Matter.STATE:
        parts = things_in_the_state(inquiry)
        text = str(len(parts)) if question.kind == "count" else joined(parts, is_list=True) or "Nothing"
        return Reply(text, cited_by(parts))
    if question.kind == "count":
        return count_of_events(inquiry)
    parts = newest_first(_listed(inquiry) if question.kind == "list" else _one_for_each(inquiry))
    if not parts:
        raise UnsureError("No note says so.")
    parts = parts[::-1] if question.kind == "first" else parts
    return Reply(joined(parts, is_list=question.kind == "list" and inquiry.is_open), cited_by(parts))


def _one_for_each(inquiry: Inquiry) -> list[Part]:
    """Returns a part for each thing, or for each site if the question names no thing and asks for an event."""
    question = inquiry.question
    if question.kind == "current" and question.matter == Matter.STATE:
        return [part for subject in inquiry.subjects if (part := state_of(inquiry, subject))]
    if question.matter == Matter.READING:
        return [part for subject in inquiry.subjects if (part := _reading(inquiry, subject))]
    parts = [part for subject in inquiry.subjects if (part := _occurrence(inquiry, subject))]
    if inquiry.topic.things:
        return parts
    # Each site keeps the part that comes last here.
    ordered = newest_first(parts) if question.kind == "first" else newest_first(parts)[::-1]
    by_site = {part.subject.place.key[0]: part for part in ordered}
    return [part._replace(subject=part.subject._replace(name=None)) for part in by_site.values()]


def _occurrence(inquiry: Inquiry, subject: Subject) -> Part | None:
    question = inquiry.question
    if question.kind == "current" and (part := state_in_own_words(inquiry, subject)):
        return part
    found = _said_of_it(inquiry, subject) if question.kind == "current" else occurrences(inquiry, subject)
    if unread := _beyond(found, unread_occurrences(inquiry, subject), is_first=question.kind == "first"):
        raise UnsureError("An entry may tell of another time in words that could not be read.", [*unread, *found[::-1]])
    if not found:
        earlier = ever(inquiry, subject) if question.wanted == "yes_no" and question.kind != "current" else []
        return Part(subject, f"No, the last time was {earlier[-1].entry.when}", earlier[-1:]) if earlier else None
    match = found[0] if question.kind == "first" else found[-1]
    following = next((each for each in subject.story if each.entry.place_in_time > match.entry.place_in_time), None)
    if following and following.entry.is_correction:
        raise UnsureError("A later entry corrects the one that says so.", [following, match])
    if question.matter == Matter.OWN_WORDS and len(found) > 1 and match.entry.is_conversation:
        raise UnsureError("The notes are a chat, which may speak of an old occasion again.", found[::-1])
    if question.matter == Matter.FAILURE and outcome_of(match) == (Event.MENDED, False):
        raise UnsureError("The log has the repair, but not the failure before it.", [match])
    return _worded(inquiry, subject, match)


def _beyond(found: list[Match], unread: list[Match], is_first: bool) -> list[Match]:
    """Returns the unread entries of a day before the first that was found, or after the last."""
    if not found:
        return unread
    if is_first:
        return [match for match in unread if match.entry.day < found[0].entry.day]
    return [match for match in unread if match.entry.day > found[-1].entry.day]


def _said_of_it(inquiry: Inquiry, subject: Subject) -> list[Match]:
    """Returns the entries that have the question's words in the very clause that names the thing."""
    heads = [noun.head for noun in inquiry.details()]
    return [
        match
        for match in subject.matches
        if heads and any(all(places_of(clause, head) for head in heads) for clause in match.clauses if clause.names)
    ]


def _worded(inquiry: Inquiry, subject: Subject, match: Match) -> Part:
    question, when = inquiry.question, match.entry.when
    if question.wanted == "duration":
        return _duration(subject, match)
    if question.kind != "current" and question.wanted in ("date", "yes_no"):
        return Part(subject, when if question.wanted == "date" else f"Yes, on {when}", [match])
    author = match.entry.author if question.wanted == "who" else None
    return Part(subject, f"{match.sentence} ({author}, {when})" if author else f"{match.sentence} ({when})", [match])


def _duration(subject: Subject, start: Match) -> Part:
    outage = next(outage for outage in outages_of(subject) if outage.start.entry is start.entry)
    end = outage.matches[-1]
    if end.entry is not outage.latest.entry:
        days = counted((end.entry.day - start.entry.day).days, "day")
        return Part(subject, f"{days}, from {start.entry.day} to {end.entry.day}", [start, end])
    if history_of(subject.story).deciding == end and outcome_of(end)[0] != Event.MENDED:
        return Part(subject, f"Since {start.entry.day}, and it is still down", [start, end])
    raise UnsureError("The log doesn't give both its start and its end.", [start, end])


def _reading(inquiry: Inquiry, subject: Subject) -> Part | None:
    question = inquiry.question
    series = series_asked(inquiry, subject)
    readings = [each for each in series.readings if question.period.holds(each.match.entry.day)]
    if not readings:
        # What the question's words name may be no number: "What is the firmware of router 2?"
        in_words = _said_of_it(inquiry, subject) if question.quantity is None and not series.readings else []
        return _worded(inquiry, subject, in_words[-1]) if in_words else None
    reading = readings[0] if question.kind == "first" else readings[-1]
    if question.kind != "first" and series.doubt and question.period.holds(series.doubt.entry.day):
        raise UnsureError("A later entry may give it under another name.", [series.doubt, reading.match])
    if question.has("ask:when", "ask:who"):
        return _worded(inquiry, subject, reading.match)
    return Part(subject, f"{reading.shown} on {reading.match.entry.when}", [reading.match])


def _listed(inquiry: Inquiry) -> list[Part]:
    """Returns each thing with its last occurrence, or each occurrence if the question has named the thing."""
    found = [(subject, occurrences(inquiry, subject)) for subject in inquiry.subjects]
    if inquiry.is_open:
        return [Part(subject, f"on {matches[-1].entry.when}", matches[-1:]) for subject, matches in found if matches]
    return [
        Part(subject, f"{match.sentence} ({match.entry.when})", [match])
        for subject, matches in found
        for match in matches
    ]
