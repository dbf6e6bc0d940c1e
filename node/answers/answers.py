"""Answers a question: by the entries of a log where it asks about one, and else by one note's sentence."""

from datetime import date, datetime

from mnemule.node.answers.inquiry.explanations import LOOKUP, how_it_was_read
from mnemule.node.answers.inquiry.inquiries import Inquiry, UnsureError
from mnemule.node.answers.inquiry.lookups import look_up
from mnemule.node.answers.inquiry.parts import CITED_MAX_NOTES, items_of
from mnemule.node.answers.inquiry.recency import limit_to_recent
from mnemule.node.answers.inquiry.replies import reply_to
from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.results.answers import Answer

EVIDENCE_MAX_NOTES = 3
# A prompt is waiting for its context, so that holds no answer which takes more notes than this to work out.
IN_PASSING_MAX_NOTES = 4000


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
    evidence = from_the_log["notes"] or looked_up["notes"]
    return Answer(answer=None, kind=question.kind, notes=evidence, how=from_the_log["how"])


def answer_from_the_log(logbook: Logbook, now: datetime) -> Answer | None:
    """Returns the answer to the logbook's query if its entries settle it quickly. It makes no search."""
    inquiry = Inquiry(logbook, now, date.max)
    if inquiry.question.kind == "lookup" or len(inquiry.topic.rows(logbook)) > IN_PASSING_MAX_NOTES:
        return None
    found, _ = _from_the_log(inquiry)
    return found if found["answer"] is not None else None


def _from_the_log(inquiry: Inquiry) -> tuple[Answer, bool]:
    """Returns the answer by the entries, and whether a search could add nothing to it."""
    question = inquiry.question
    limit_to_recent(inquiry)
    try:
        text, notes = reply_to(inquiry)
    except UnsureError as unsure:
        subjects = [] if question.is_beyond and inquiry.is_open else inquiry.subjects
        related = [match for subject in subjects for match in subject.matches or subject.story]
        related.sort(key=lambda match: match.entry.place_in_time, reverse=True)
        notes = items_of([*unsure.evidence, *related[:EVIDENCE_MAX_NOTES]])[:CITED_MAX_NOTES]
        is_final = bool(unsure.evidence) or (bool(notes) and not question.may_be_a_lookup)
        how = f"{how_it_was_read(inquiry)} {unsure}"
        return Answer(answer=None, kind=question.kind, notes=notes, how=how), is_final
    return Answer(answer=text, kind=question.kind, notes=notes[:CITED_MAX_NOTES], how=how_it_was_read(inquiry)), True


def _looked_up(inquiry: Inquiry) -> Answer:
    sentence, notes = look_up(inquiry)
    how = LOOKUP if sentence else f"{LOOKUP} None has enough of the question's words."
    return Answer(answer=sentence, kind="lookup", notes=notes, how=how)
