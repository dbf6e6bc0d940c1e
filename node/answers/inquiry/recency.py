"""Keeps a question about the latest of something from reading a long log to its start."""

from datetime import date

import numpy as np

from mnemule.node.answers.inquiry.cues import Matter
from mnemule.node.answers.inquiry.inquiries import Inquiry
from mnemule.node.answers.inquiry.occurrences import occurrences
from mnemule.node.answers.inquiry.reach import DEPTH_FACTOR
from mnemule.node.answers.language.periods import Period
from mnemule.node.answers.log import marks
from mnemule.node.answers.log.histories import history_of
from mnemule.node.answers.log.subjects import Subject
from mnemule.palace.kernels.arrays import Rows

FIRST_DEPTH_NOTES = 64
# How the first of them is read may depend on what came before it. How the last of so many is read does not.
SETTLING_OCCURRENCES = 3


def limit_to_recent(inquiry: Inquiry) -> None:
    """Has the inquiry look only so far back that older entries could not change its answer."""
    if not _may_be_limited(inquiry):
        return
    logbook = inquiry.logbook
    rows = inquiry.rows_of_the_thing()
    ordered = logbook.newest_first(logbook.written_around(rows, Period(last=inquiry.last_day)))
    depth = FIRST_DEPTH_NOTES
    # Reading nearly all of it, and then perhaps all, would gain nothing.
    while 2 * depth < len(ordered):
        inquiry.look_back_to(int(logbook.corpus.at("time_ms", ordered[depth : depth + 1])[0]))
        if inquiry.question.is_beyond or _is_settled(inquiry, rows, ordered[depth : depth + 1]):
            return
        depth *= DEPTH_FACTOR
    inquiry.look_back_to(None)


def _may_be_limited(inquiry: Inquiry) -> bool:
    question, things = inquiry.question, inquiry.topic.things
    if question.is_beyond:  # It gets no answer, and only the newest entries as its evidence.
        return not inquiry.is_open and not inquiry.topic.is_empty
    # Any entry may show that "fuel pump 3" is not the only pump 3, or call the thing by another name.
    is_one_thing = len(things) == 1 and not things[0].modifiers and not inquiry.has_other_names
    return is_one_thing and question.kind in ("last", "current") and question.matter != Matter.OWN_WORDS


def _is_settled(inquiry: Inquiry, rows: Rows, oldest: Rows) -> bool:
    """Whether the thing has been found at each place that may have it, with enough occurrences since the oldest row."""
    logbook, subjects = inquiry.logbook, inquiry.subjects
    start = logbook.sample_entry(oldest)
    if start is None or not all(_has_enough(inquiry, subject, start.written_at.date()) for subject in subjects):
        return False
    places = marks.of_places(logbook.corpus, rows)
    found = rows.searchsorted([match.entry.row for subject in subjects for match in subject.story])
    return bool(np.isin(places, places[found]).all())


def _has_enough(inquiry: Inquiry, subject: Subject, start: date) -> bool:
    if inquiry.question.matter == Matter.STATE:
        found = [outage.start for outage in history_of(subject.story).outages]
    else:
        found = occurrences(inquiry, subject)
    return sum(start <= match.entry.day <= inquiry.last_day for match in found) >= SETTLING_OCCURRENCES
