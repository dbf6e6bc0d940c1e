"""Replies to "Is it working?" and "What is broken?"."""

from mnemule.node.answers.inquiry.inquiries import Inquiry, UnsureError
from mnemule.node.answers.inquiry.parts import Part, newest_first
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.log.histories import History, history_of, outcome_of
from mnemule.node.answers.log.subjects import Subject


def state_of(inquiry: Inquiry, subject: Subject) -> Part | None:
    """Returns whether a thing works and since when, or None if no entry says."""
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
    return Part(subject, text[0].upper() + text[1:], [history.deciding, history.since])


def state_in_own_words(inquiry: Inquiry, subject: Subject) -> Part | None:
    """Gives the entry with the thing's present state, if the question's words are those by which the log tells it."""
    telling = [match for match in subject.matches if outcome_of(match)[0] or Event.REMEDY in match.events]
    if inquiry.question.wanted != "yes_no" or 2 * len(telling) <= len(subject.matches):
        return None
    history = _history(inquiry, subject)
    if history.doubt and history.deciding:
        raise UnsureError("A later entry may have changed that.", [history.doubt, history.deciding])
    if history.deciding is None or history.deciding.entry.place_in_time < subject.matches[-1].entry.place_in_time:
        return None
    return Part(subject, f"{history.deciding.sentence} ({history.deciding.entry.when})", [history.deciding])


def things_in_the_state(inquiry: Inquiry) -> list[Part]:
    """Returns the things that are down, or those that work, and then those of which that is in doubt."""
    parts, doubts = [], []
    for subject in inquiry.subjects:
        history = _history(inquiry, subject)
        if history.doubt:
            doubts.append(Part(subject, f"perhaps, by an entry of {history.doubt.entry.when}", [history.doubt]))
        elif history.deciding and history.since and history.is_up != inquiry.question.asks_if_down:
            parts.append(Part(subject, f"since {history.since.entry.when}", [history.deciding]))
    if doubts and (not parts or inquiry.question.kind == "count"):
        raise UnsureError("An entry may have changed that.", [part.cited[0] for part in newest_first(doubts)])
    return [*newest_first(parts), *newest_first(doubts)]


def _history(inquiry: Inquiry, subject: Subject) -> History:
    return history_of([match for match in subject.story if match.entry.day <= inquiry.question.period.last])
