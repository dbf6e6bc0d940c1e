"""Works out the reply to each kind of question from the entries that it is about."""

from collections.abc import Iterable
from typing import NamedTuple

from mnemule.node.answers.counts import mentions
from mnemule.node.answers.events import Event
from mnemule.node.answers.histories import History, history_of, outcome_of
from mnemule.node.answers.inquiries import Inquiry, UnsureError
from mnemule.node.answers.matches import Match, places_of
from mnemule.node.answers.occurrences import ever, occurrences, outages_of, series_asked
from mnemule.node.answers.questions import Matter
from mnemule.node.answers.subjects import Subject
from mnemule.node.base.wording import counted
from mnemule.node.results import Item

SHOWN_MAX_SUBJECTS = 20


class Reply(NamedTuple):
    text: str
    notes: list[Item]  # The deciding one first.


class _Part(NamedTuple):
    """The reply for one thing at one place."""

    subject: Subject
    text: str
    cited: list[Match]  # The deciding one first.


def reply_to(inquiry: Inquiry) -> Reply:
    """Returns the reply to any question but a lookup. Raises UnsureError if the entries don't settle it."""
    question = inquiry.question
    if question.is_beyond:
        raise UnsureError("It asks for a comparison, a sum or an exception.")
    if question.kind == "count" and question.matter == Matter.MENTION:
        return _count_of_mentions(inquiry)
    if not inquiry.subjects:
        raise UnsureError("No note is about that.")
    if question.kind in ("list", "count") and question.matter == Matter.STATE:
        parts = _newest_first(_in_the_state(inquiry))
        text = str(len(parts)) if question.kind == "count" else _joined(parts, is_list=True) or "Nothing"
        return Reply(text, _cited(parts))
    if question.kind == "count":
        return _count(inquiry)
    parts = _newest_first(_listed(inquiry) if question.kind == "list" else _one_for_each(inquiry))
    if not parts:
        raise UnsureError("No note says so.")
    parts = parts[::-1] if question.kind == "first" else parts
    return Reply(_joined(parts, is_list=question.kind == "list" and inquiry.is_open), _cited(parts))


def items_of(matches: Iterable[Match]) -> list[Item]:
    """Returns the matches' notes, each once."""
    return [entry.item for entry in dict.fromkeys(match.entry for match in matches)]


def _count_of_mentions(inquiry: Inquiry) -> Reply:
    logbook, topic = inquiry.logbook, inquiry.topic
    found = mentions(logbook, topic)
    notes = [note for note in found if inquiry.question.period.holds(logbook.entry_of(note).written_at.date())]
    is_unknown = not all(len(each.rows) for each in topic.things) or not all(len(each.rows) for each in topic.nouns)
    if is_unknown:
        raise UnsureError("No note has those words, but some may say it in others.")
    return Reply(str(len(notes)), notes)


def _count(inquiry: Inquiry) -> Reply:
    question, subjects = inquiry.question, inquiry.subjects
    parts = []
    for subject in subjects:
        found = occurrences(inquiry, subject)[::-1]
        _check_countable(inquiry, subject, found)
        parts.append(_Part(subject, str(len(found)), found))
    cited = sorted((match for part in parts for match in part.cited), key=lambda match: match.entry.place_in_time)
    if not cited and not any(ever(inquiry, subject) or _never_failed(inquiry, subject) for subject in subjects):
        raise UnsureError("No note says that it ever happened, but some may say it in other words.")
    notes = items_of(reversed(cited))
    if inquiry.topic.things and len({subject.place.key for subject in subjects}) > 1:
        return Reply(_joined(sorted(parts, key=lambda part: part.subject.place.key)), notes)
    # An entry may tell of two things' failures, but of only one time that its own words were true.
    return Reply(str(len(cited) if question.matter in (Matter.FAILURE, Matter.SERVICE) else len(notes)), notes)


def _never_failed(inquiry: Inquiry, subject: Subject) -> bool:
    """Whether the log follows a thing's state, so that no fault in it means that there was none."""
    if inquiry.question.matter != Matter.FAILURE or inquiry.details():
        return False
    history = history_of(subject.story)
    return bool(history.is_up) and history.doubt is None


def _check_countable(inquiry: Inquiry, subject: Subject, found: list[Match]) -> None:
    question = inquiry.question
    if any(not match.entry.is_brief or match.entry.is_conversation for match in found):
        raise UnsureError("The notes are no log, and may speak of one occasion more than once.", found)
    if question.counts_objects and (several := [match for match in found if _has_an_amount(inquiry, match)]):
        raise UnsureError("An entry tells of several at once.", several)
    within = (match for match in subject.story if question.period.holds(match.entry.day))
    if corrections := [match for match in within if match.entry.is_correction]:
        raise UnsureError("An entry corrects another.", corrections)
    if question.matter == Matter.FAILURE:
        history = history_of(subject.story)
        if unread := [match for match in history.unexplained if question.period.holds(match.entry.day)]:
            raise UnsureError("An entry may tell of a failure in words that could not be read.", unread[::-1])
        if len(history.lone_repairs) > len(history.outages):
            raise UnsureError("The log has repairs, but not the failures behind them.", history.lone_repairs[::-1])


def _has_an_amount(inquiry: Inquiry, match: Match) -> bool:
    """Whether an entry has the counted noun in the plural, as in "replaced 3 teeth" and "new tyres"."""
    heads = [noun.head for noun in inquiry.topic.nouns if not noun.is_owner and not noun.is_side]
    words = (word for clause in match.clauses for word in clause.words if any(word.stem in head for head in heads))
    return any(word.is_plural for word in words)


def _one_for_each(inquiry: Inquiry) -> list[_Part]:
    """Returns a part for each thing, or for each site if the question names no thing and asks for an event."""
    question = inquiry.question
    is_of_a_state = question.kind == "current" and question.matter == Matter.STATE
    reply = _state if is_of_a_state else _reading if question.matter == Matter.READING else _occurrence
    parts = [part for subject in inquiry.subjects if (part := reply(inquiry, subject))]
    if inquiry.topic.things or reply is not _occurrence:
        return parts
    ordered = _newest_first(parts) if question.kind == "first" else _newest_first(parts)[::-1]
    by_site = {part.subject.place.key[0]: part for part in ordered}
    return [part._replace(subject=part.subject._replace(name=None)) for part in by_site.values()]


def _occurrence(inquiry: Inquiry, subject: Subject) -> _Part | None:
    question = inquiry.question
    if question.kind == "current" and (part := _state_in_own_words(inquiry, subject)):
        return part
    found = _said_of_it(inquiry, subject) if question.kind == "current" else occurrences(inquiry, subject)
    if not found:
        earlier = ever(inquiry, subject) if question.wanted == "yes_no" and question.kind != "current" else []
        return _Part(subject, f"No, the last time was {earlier[-1].entry.when}", earlier[-1:]) if earlier else None
    match = found[0] if question.kind == "first" else found[-1]
    for following in [each for each in subject.story if each.entry.place_in_time > match.entry.place_in_time][:1]:
        if following.entry.is_correction:
            raise UnsureError("A later entry corrects the one that says so.", [following, match])
    return _worded(inquiry, subject, match)


def _said_of_it(inquiry: Inquiry, subject: Subject) -> list[Match]:
    """Returns the entries that have the question's words in the very clause that names the thing."""
    heads = [noun.head for noun in inquiry.details()]
    return [
        match
        for match in subject.matches
        if heads and any(all(places_of(clause, head) for head in heads) for clause in match.clauses if clause.names)
    ]


def _worded(inquiry: Inquiry, subject: Subject, match: Match) -> _Part:
    question, when = inquiry.question, match.entry.when
    if question.wanted == "duration":
        return _duration(subject, match)
    if question.kind != "current" and question.wanted in ("date", "yes_no"):
        return _Part(subject, when if question.wanted == "date" else f"Yes, on {when}", [match])
    author = match.entry.author if question.wanted == "who" else None
    return _Part(subject, f"{match.sentence} ({author}, {when})" if author else f"{match.sentence} ({when})", [match])


def _duration(subject: Subject, start: Match) -> _Part:
    outage = next(outage for outage in outages_of(subject) if outage.start.entry is start.entry)
    end = outage.matches[-1]
    if end.entry is not outage.latest.entry:
        days = counted((end.entry.day - start.entry.day).days, "day")
        return _Part(subject, f"{days}, from {start.entry.day} to {end.entry.day}", [start, end])
    if history_of(subject.story).deciding == end and outcome_of(end)[0] != Event.MENDED:
        return _Part(subject, f"Since {start.entry.day}, and it is still down", [start, end])
    raise UnsureError("The log doesn't give both its start and its end.", [start, end])


def _reading(inquiry: Inquiry, subject: Subject) -> _Part | None:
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
    return _Part(subject, f"{reading.shown} on {reading.match.entry.when}", [reading.match])


def _history(inquiry: Inquiry, subject: Subject) -> History:
    return history_of([match for match in subject.story if match.entry.day <= inquiry.question.period.last])


def _state(inquiry: Inquiry, subject: Subject) -> _Part | None:
    question = inquiry.question
    history = _history(inquiry, subject)
    if history.deciding is None or history.since is None or not subject.matches:
        return None
    if history.doubt:
        raise UnsureError("A later entry may have changed that.", [history.doubt, history.deciding])
    outage = history.open_outage
    if outage and inquiry.details() and not any(match in outage.matches for match in subject.matches):
        raise UnsureError("It is down, but no entry says that this is why.", [history.deciding])
    text = f"{'working' if history.is_up else 'down'} since {history.since.entry.when}"
    if question.wanted == "yes_no":
        text = f"{'Yes' if bool(history.is_up) != question.asks_if_down else 'No'}, {text}"
    elif outage:
        text = f"{text}: {history.since.sentence}"
    return _Part(subject, text[0].upper() + text[1:], [history.deciding, history.since])


def _state_in_own_words(inquiry: Inquiry, subject: Subject) -> _Part | None:
    """Gives the entry with the thing's present state, if the question's words are those by which the log tells it."""
    telling = [match for match in subject.matches if outcome_of(match)[0] or Event.REMEDY in match.events]
    if inquiry.question.wanted != "yes_no" or 2 * len(telling) <= len(subject.matches):
        return None
    history = _history(inquiry, subject)
    if history.doubt and history.deciding:
        raise UnsureError("A later entry may have changed that.", [history.doubt, history.deciding])
    if history.deciding is None or history.deciding.entry.place_in_time < subject.matches[-1].entry.place_in_time:
        return None
    return _worded(inquiry, subject, history.deciding)


def _in_the_state(inquiry: Inquiry) -> list[_Part]:
    """Returns the things that are down, or those that work."""
    parts = []
    for subject in inquiry.subjects:
        history = _history(inquiry, subject)
        if history.deciding and history.since and history.is_up != inquiry.question.asks_if_down:
            parts.append(_Part(subject, f"since {history.since.entry.when}", [history.deciding]))
    return parts


def _listed(inquiry: Inquiry) -> list[_Part]:
    """Returns each thing with its last occurrence, or each occurrence if the question has named the thing."""
    found = [(subject, occurrences(inquiry, subject)) for subject in inquiry.subjects]
    if inquiry.is_open:
        return [_Part(subject, f"on {matches[-1].entry.when}", matches[-1:]) for subject, matches in found if matches]
    return [
        _Part(subject, f"{match.sentence} ({match.entry.when})", [match])
        for subject, matches in found
        for match in matches
    ]


def _newest_first(parts: list[_Part]) -> list[_Part]:
    return sorted(parts, key=lambda part: part.cited[0].entry.place_in_time, reverse=True)


def _cited(parts: list[_Part]) -> list[Item]:
    """Returns each part's deciding note, and then the others."""
    return items_of([*(part.cited[0] for part in parts), *(match for part in parts for match in part.cited[1:])])


def _joined(parts: list[_Part], is_list: bool = False) -> str:
    """Words the parts as one reply. Each is labelled by what tells it from the others."""
    has_names = is_list or len({part.subject.name for part in parts}) > 1
    has_places = len({part.subject.place.key for part in parts}) > 1
    texts = []
    for subject, text, _ in parts[:SHOWN_MAX_SUBJECTS]:
        name = subject.name if has_names else None
        place = str(subject.place) if has_places or (is_list and any(subject.place)) else None
        label = " at ".join(filter(None, (name, place)))
        texts.append(f"{label}{', ' if is_list else ': '}{text}" if label else text)
    if len(parts) > SHOWN_MAX_SUBJECTS:
        texts.append(f"and {len(parts) - SHOWN_MAX_SUBJECTS} more")
    return "; ".join(texts)
