"""One question put to a logbook: how it is read, and the entries that it is about."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from functools import cached_property

import numpy as np

from mnemule.node.answers.inquiry.cues import Matter
from mnemule.node.answers.inquiry.questions import Question
from mnemule.node.answers.inquiry.reach import Reach
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.language.periods import ALL_DAYS
from mnemule.node.answers.log.examples import with_nearest_examples
from mnemule.node.answers.log.histories import history_of
from mnemule.node.answers.log.logbook import NO_ROWS, Logbook, intersection, union
from mnemule.node.answers.log.matches import Match
from mnemule.node.answers.log.subjects import Subject, grouped, subjects_of
from mnemule.node.answers.log.things import DOWN, things_with
from mnemule.node.answers.log.topics import Noun, Topic, read_topic
from mnemule.palace.kernels.arrays import Rows

# The matters that a thing's entries tell by their events, whatever their other words are.
_TOLD_BY_EVENTS = (Matter.FAILURE, Matter.REPAIR, Matter.SERVICE, Matter.STATE)
# For a question that names no thing, the events by which the things are found.
_SOUGHT = {
    Matter.FAILURE: DOWN,
    Matter.SERVICE: frozenset({Event.SERVICE}),
    Matter.REPAIR: frozenset({Event.MENDED}),
    Matter.PART: frozenset({Event.PART}),
    Matter.STATE: frozenset({Event.WORKING, Event.MENDED}),
}


class UnsureError(Exception):
    """The notes don't settle the question. It says why, and carries the entries that show it."""

    def __init__(self, reason: str, evidence: Iterable[Match] = ()) -> None:
        super().__init__(reason)
        self.evidence = list(evidence)


class Inquiry:
    """The logbook's query as a question that is asked at `now`. Entries after the day `until` are left out."""

    def __init__(self, logbook: Logbook, now: datetime, until: date) -> None:
        self.logbook = logbook
        self._now = now
        self._until = until
        self._since_ms: int | None = None
        self.question, self.topic = self._read(logbook.query.text)
        self._reach = Reach(logbook, self.question, self.topic, until)

    def _read(self, written: str) -> tuple[Question, Topic]:
        logbook = self.logbook
        question = Question(written, self._now, logbook.time_phrases, logbook.glossary.shorthand)
        is_exact = question.matter == Matter.MENTION
        topic = read_topic(logbook, question.text, list(question.topical(question.matter)), question.taken, is_exact)
        if topic.things and question.matter in _TOLD_BY_EVENTS:
            # In "Is pump 3 working nicely?", a word that no note has is no reason to be silent.
            nouns = [noun for noun in topic.nouns if len(noun.rows) or noun.is_needed or noun.is_definite]
            topic = topic._replace(nouns=nouns)
        return question, topic

    @property
    def last_day(self) -> date:
        """The last day that the question is about."""
        return min(self._until, self.question.period.last)

    @property
    def is_open(self) -> bool:
        """Whether the question leaves it to the log to say which things there are: "What is broken?"."""
        question = self.question
        is_of_states = question.kind == "count" and question.matter == Matter.STATE
        is_a_list = question.kind == "list" or is_of_states
        return question.matter in _SOUGHT and (self.topic.is_empty or (is_a_list and not self.topic.things))

    @cached_property
    def subjects(self) -> list[Subject]:
        """The things that the question is about, each with its entries."""
        subjects = self._things_with_the_event() if self.is_open else self._named_things()
        return [told for subject in subjects if (told := self._told(subject)).story]

    def _things_with_the_event(self) -> list[Subject]:
        """Returns the things that the log has for the question's event, each with only its telling entries."""
        question = self.question
        events = DOWN if question.asks_if_down else _SOUGHT[question.matter]
        period = ALL_DAYS if question.matter == Matter.STATE else question.period
        found = []
        for subject in things_with(self.logbook, self.topic, events, self._reach.skimming, period):
            story = [match for match in subject.story if match.entry.day <= self.last_day]
            if question.matter in (Matter.SERVICE, Matter.PART):
                story = [match for match in story if not events.isdisjoint(match.events)]
            else:
                telling = history_of(story).telling_entries()
                story = [match for match in story if match.entry in telling]
            found.append(subject._replace(matches=story, story=story))
        return found

    def _named_things(self) -> list[Subject]:
        if self.topic.is_empty:
            return subjects_of(self.logbook, self.topic, self._reach.rows_without_a_topic())
        topics = [self.topic, *self._under_other_names()]
        things = [self._without_details(topic) for topic in topics]
        if all(len(thing.nouns) == len(topic.nouns) for thing, topic in zip(things, topics, strict=True)):
            return self._merged(topics, self._since_ms)
        fitting = {match.entry for subject in self._merged(topics) for match in subject.matches}
        fitting_rows = np.array(sorted(entry.row for entry in fitting), np.intp)
        return [
            subject._replace(matches=[match for match in subject.story if match.entry in fitting])
            for subject in self._merged(things, self._since_ms, fitting_rows)
        ]

    def _without_details(self, topic: Topic) -> Topic:
        """Returns the topic with only the words that name its thing: pump 3, of "the belt on pump 3"."""
        if topic.things:
            return topic._replace(nouns=[])
        if self.question.matter != Matter.READING:
            return topic
        if any(place.field == "machine" for place in topic.places):
            return topic._replace(nouns=[])
        return topic._replace(nouns=[noun for noun in topic.nouns if noun.is_owner] or topic.nouns)

    def details(self) -> list[Noun]:
        """Returns the nouns that say what is asked of the thing."""
        naming = {noun.shown for noun in self._without_details(self.topic).nouns}
        return [noun for noun in self.topic.nouns if noun.shown not in naming]

    def _merged(self, topics: list[Topic], since_ms: int | None = None, also: Rows = NO_ROWS) -> list[Subject]:
        """Returns the subjects of a topic, with the entries that they have under the other topics' names.

        It reads their telling notes since a time, and those in `also`.
        """
        own, *others = (self._subjects_of(topic, since_ms, also) for topic in topics)
        if not others:
            return own
        subjects = [subject for found in (own, *others) for subject in found]
        matches = {match.entry: match for subject in reversed(subjects) for match in subject.matches}
        return grouped(((subjects[0].name, match) for match in matches.values()), self.topic)

    def _subjects_of(self, topic: Topic, since_ms: int | None, also: Rows) -> list[Subject]:
        own_also = intersection([also, topic.rows(self.logbook)]) if len(also) else NO_ROWS
        return subjects_of(self.logbook, topic, union([self._reach.rows_of(topic, since_ms), own_also]))

    @property
    def has_other_names(self) -> bool:
        return any(True for _ in self._under_other_names())

    def rows_of_the_thing(self) -> Rows:
        """Returns the notes that may be about the question's thing, under its own name."""
        return self._without_details(self.topic).rows(self.logbook)

    def look_back_to(self, since_ms: int | None) -> None:
        """Limits the subjects' stories to what was written since a time. None lifts the limit."""
        self._since_ms = since_ms
        self.__dict__.pop("subjects", None)

    def _under_other_names(self) -> Iterator[Topic]:
        """Yields the topic under each other name that the log has given it."""
        written = self.question.text.written
        for pair in self.logbook.glossary.aliases:
            for name, other in (pair, pair[::-1]):
                if found := re.search(rf"(?<!\w){re.escape(name)}(?!\w)", written, re.IGNORECASE):
                    yield self._read(written[: found.start()] + other + written[found.end() :])[1]

    def _told(self, subject: Subject) -> Subject:
        """Keeps the entries that tell of the thing's past. The model sorts those that the vocabulary doesn't."""
        story = [each for each in subject.story if each.entry.day <= self._until and not each.entry.is_definition]
        if self.question.matter in _TOLD_BY_EVENTS and not self.is_open:
            story = with_nearest_examples(self.logbook.node, story)
        fitting = {match.entry for match in subject.matches}
        return subject._replace(story=story, matches=[match for match in story if match.entry in fitting])
