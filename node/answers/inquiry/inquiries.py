"""One question put to a logbook: how it is read, and the entries that it is about."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from functools import cached_property

from mnemule.node.answers.inquiry.cues import Matter
from mnemule.node.answers.inquiry.questions import Question
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.language.periods import ALL_DAYS
from mnemule.node.answers.log.examples import with_nearest_examples
from mnemule.node.answers.log.histories import history_of
from mnemule.node.answers.log.logbook import NO_ROWS, Logbook, intersection
from mnemule.node.answers.log.matches import Match
from mnemule.node.answers.log.spellings import rows_of_quantity
from mnemule.node.answers.log.subjects import Subject, grouped, subjects_of
from mnemule.node.answers.log.things import DOWN, things_with
from mnemule.node.answers.log.topics import Noun, Topic, read_topic
from mnemule.palace.kernels.arrays import Rows

# Words with no number may be in much of a store. The last or the first time is then sought among so many notes.
READ_MAX_ENTRIES = 1000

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
        self.question, self.topic = self._read(logbook.query.text)

    def _read(self, written: str) -> tuple[Question, Topic]:
        logbook = self.logbook
        question = Question(written, self._now, logbook.node.device.extractor, logbook.glossary.shorthand)
        is_exact = question.matter == Matter.MENTION
        topic = read_topic(logbook, question.text, list(question.topical(question.matter)), question.taken, is_exact)
        if topic.things and question.matter in _TOLD_BY_EVENTS:
            # In "Is pump 3 working nicely?", a word that no note has is no reason to be silent.
            nouns = [noun for noun in topic.nouns if len(noun.rows) or noun.is_needed or noun.is_definite]
            topic = topic._replace(nouns=nouns)
        return question, topic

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
        for subject in things_with(self.logbook, self.topic, events, period):
            story = [match for match in subject.story if match.entry.day <= min(self._until, question.period.last)]
            if question.matter in (Matter.SERVICE, Matter.PART):
                story = [match for match in story if not events.isdisjoint(match.events)]
            else:
                telling = history_of(story).telling_entries()
                story = [match for match in story if match.entry in telling]
            found.append(subject._replace(matches=story, story=story))
        return found

    def _named_things(self) -> list[Subject]:
        if self.topic.is_empty:
            return subjects_of(self.logbook, self.topic, self._rows_without_a_topic())
        topics = [self.topic, *self._under_other_names()]
        matching = self._merged(topics)
        things = [self._without_details(topic) for topic in topics]
        if all(len(thing.nouns) == len(topic.nouns) for thing, topic in zip(things, topics, strict=True)):
            return matching
        fitting = {match.entry for subject in matching for match in subject.matches}
        return [
            subject._replace(matches=[match for match in subject.story if match.entry in fitting])
            for subject in self._merged(things)
        ]

    def _rows_without_a_topic(self) -> Rows:
        """Returns the notes for "What happened in March?", and for "What do I weigh?"."""
        question, logbook = self.question, self.logbook
        rows = self.topic.rows(logbook)
        is_unbounded = question.kind == "list" and question.period == ALL_DAYS and not self.topic.places
        if question.quantity and question.has("person"):
            rows = intersection([rows, rows_of_quantity(logbook, question.quantity, self.topic.vocabulary)])
        elif question.matter != Matter.MENTION or is_unbounded:
            return NO_ROWS
        rows = logbook.newest_first(logbook.written_around(rows, question.period))
        return rows[-READ_MAX_ENTRIES:] if question.kind == "first" else rows[:READ_MAX_ENTRIES]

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

    def _merged(self, topics: list[Topic]) -> list[Subject]:
        """Returns the subjects of a topic, with the entries that they have under the other topics' names."""
        own, *others = map(self._subjects_of, topics)
        if not others:
            return own
        subjects = [subject for found in (own, *others) for subject in found]
        matches = {match.entry: match for subject in reversed(subjects) for match in subject.matches}
        return grouped(((subjects[0].name, match) for match in matches.values()), self.topic)

    def _subjects_of(self, topic: Topic) -> list[Subject]:
        question = self.question
        rows = topic.rows(self.logbook)
        if question.kind != "count" and not topic.things:
            # What holds at the end of a period may have been written long before it.
            period = question.period._replace(first=date.min) if question.kind == "current" else question.period
            rows = self.logbook.newest_first(self.logbook.written_around(rows, period))
            rows = rows[-READ_MAX_ENTRIES:] if question.kind == "first" else rows[:READ_MAX_ENTRIES]
        return subjects_of(self.logbook, topic, rows)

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
