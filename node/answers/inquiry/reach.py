"""Which of a topic's notes a question has to read."""

from datetime import date

import numpy as np

from mnemule.node.answers.inquiry.cues import WORK, Matter
from mnemule.node.answers.inquiry.questions import Question
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.language.periods import ALL_DAYS, Period
from mnemule.node.answers.log.logbook import NO_ROWS, Logbook, intersection
from mnemule.node.answers.log.runs import Skimming
from mnemule.node.answers.log.spellings import rows_of_quantity
from mnemule.node.answers.log.subjects import telling_rows
from mnemule.node.answers.log.topics import Topic
from mnemule.palace.kernels.arrays import Rows

# Words with no number may be in much of a store. The last or the first time is then sought among so many notes.
READ_MAX_ENTRIES = 1000
# Where some entries are too few, so many times as many are tried.
DEPTH_FACTOR = 8

# For a count or a list, the routine events of which it needs every one.
_COUNTED = {Matter.SERVICE: frozenset({Event.SERVICE}), Matter.PART: frozenset({Event.PART})}


class Reach:
    """Chooses the notes for one question, whose own topic is `asked`. Entries after the day `until` don't count."""

    def __init__(self, logbook: Logbook, question: Question, asked: Topic, until: date) -> None:
        self._logbook = logbook
        self._question = question
        self._asked = asked
        self._needs_each = question.kind in ("count", "list")
        counted = _COUNTED.get(question.matter, frozenset()) if self._needs_each else frozenset()
        self.skimming = Skimming((question.period, Period(last=until)), counted, question.matter == Matter.READING)

    def rows_of(self, topic: Topic, since_ms: int | None) -> Rows:
        """Returns the telling notes of a topic that were written since a time."""
        question, logbook = self._question, self._logbook
        rows = topic.rows(logbook)
        if since_ms is not None and len(rows):
            rows = rows[logbook.corpus.at("time_ms", rows) >= since_ms]
        if question.kind == "count" or topic.things:
            return self._telling(topic, rows)
        # What holds at the end of a period may have been written long before it.
        period = question.period._replace(first=date.min) if question.kind == "current" else question.period
        ordered = self._nearest_first(logbook.written_around(rows, period))
        # The routine entries don't count towards the limit, or a sensor's readings would hide all else.
        depth = READ_MAX_ENTRIES
        while True:
            telling = self._telling(topic, np.sort(ordered[:depth]))
            if len(telling) >= READ_MAX_ENTRIES or depth >= len(ordered):
                return np.sort(self._nearest_first(telling)[:READ_MAX_ENTRIES])
            depth *= DEPTH_FACTOR

    def rows_without_a_topic(self) -> Rows:
        """Returns the notes for "What happened in March?", and for "What do I weigh?"."""
        question, logbook, asked = self._question, self._logbook, self._asked
        rows = asked.rows(logbook)
        is_unbounded = question.kind == "list" and question.period == ALL_DAYS and not asked.places
        if question.quantity and question.has("person"):
            rows = intersection([rows, rows_of_quantity(logbook, question.quantity, asked.vocabulary)])
        elif question.matter != Matter.MENTION or is_unbounded:
            return NO_ROWS
        return self._nearest_first(logbook.written_around(rows, question.period))[:READ_MAX_ENTRIES]

    def _nearest_first(self, rows: Rows) -> Rows:
        """Returns the rows in order of time, starting from the end of the log that the question asks about."""
        ordered = self._logbook.newest_first(rows)
        return ordered[::-1] if self._question.kind == "first" else ordered

    def _telling(self, topic: Topic, rows: Rows) -> Rows:
        is_of_events = self._question.matter in (*WORK, Matter.FAILURE, Matter.STATE)
        # A topic with fewer nouns only gives the thing's story, of which nothing is counted.
        counts_any_entry = self._needs_each and not is_of_events and len(topic.nouns) == len(self._asked.nouns)
        return rows if counts_any_entry else telling_rows(self._logbook, topic, rows, self.skimming)
