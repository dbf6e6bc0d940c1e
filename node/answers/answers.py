"""Answers a question: by the entries of a log where it asks about one, and else by one note's sentence."""

from datetime import date, datetime

from mnemule.node.answers.inquiries import Inquiry, UnsureError
from mnemule.node.answers.logbook import Logbook
from mnemule.node.answers.lookups import look_up
from mnemule.node.answers.periods import ALL_DAYS
from mnemule.node.answers.questions import Matter
from mnemule.node.answers.replies import items_of, reply_to
from mnemule.node.results.answers import Answer

CITED_MAX_NOTES = 100
EVIDENCE_MAX_NOTES = 3


def answer(logbook: Logbook, now: datetime, until: date) -> Answer:
    """Answers the logbook's query as it is asked at `now`. A log's entries after the day `until` are left out."""
    inquiry = Inquiry(logbook, now, until)
    question = inquiry.question
    if question.kind == "lookup":
        return _looked_up(inquiry)
    from_the_log, is_final = _from_the_log(inquiry)
    if is_final:
        return from_the_log
    looked_up = _looked_up(inquiry)
    if looked_up["answer"] is not None and question.may_be_a_lookup:
        return looked_up
    return Answer(
        answer=None, kind=question.kind, notes=from_the_log["notes"] or looked_up["notes"], how=from_the_log["how"]
    )


def answer_from_the_log(logbook: Logbook, now: datetime) -> Answer | None:
    """Returns the answer to the logbook's query if its entries settle it. It makes no search."""
    inquiry = Inquiry(logbook, now, date.max)
    found = None if inquiry.question.kind == "lookup" else _from_the_log(inquiry)[0]
    return found if found and found["answer"] is not None else None


def _from_the_log(inquiry: Inquiry) -> tuple[Answer, bool]:
    """Returns the answer by the entries, and whether a search could add nothing to it."""
    question = inquiry.question
    try:
        text, notes = reply_to(inquiry)
    except UnsureError as unsure:
        related = [match for subject in inquiry.subjects for match in subject.matches or subject.story]
        related.sort(key=lambda match: match.entry.place_in_time, reverse=True)
        notes = items_of([*unsure.evidence, *related[:EVIDENCE_MAX_NOTES]])[:CITED_MAX_NOTES]
        is_final = bool(unsure.evidence) or (bool(notes) and not question.may_be_a_lookup)
        return Answer(answer=None, kind=question.kind, notes=notes, how=f"{_how(inquiry)}: {unsure}"), is_final
    return Answer(answer=text, kind=question.kind, notes=notes[:CITED_MAX_NOTES], how=_how(inquiry)), True


def _looked_up(inquiry: Inquiry) -> Answer:
    sentence, notes = look_up(inquiry)
    how = f"the note that says most about {inquiry.topic}"
    return Answer(answer=sentence, kind="lookup", notes=notes, how=how if sentence else f"{how}: none says enough")


def _how(inquiry: Inquiry) -> str:
    question = inquiry.question
    matter = question.quantity or question.matter.value
    if question.matter == Matter.STATE and question.kind in ("list", "count"):
        lead = f"what is {'down' if question.asks_if_down else 'working'}"
    elif question.kind in ("list", "count"):
        lead = f"{'a count of ' if question.kind == 'count' else ''}each {matter}"
    else:
        lead = f"the {'first' if question.kind == 'first' else 'latest'} {matter}"
    period = "" if question.period == ALL_DAYS else f", {question.period}"
    return f"{lead} for {inquiry.topic}{period}"
