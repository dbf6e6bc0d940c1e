"""Answers a question: narrows the notes to its topic and period, and takes the newest, the oldest or their number."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple

from mnemule.node.answers import faults
from mnemule.node.answers.counts import mentions
from mnemule.node.answers.events import Event
from mnemule.node.answers.examples import with_nearest_examples
from mnemule.node.answers.histories import History, history_of
from mnemule.node.answers.logbook import Logbook
from mnemule.node.answers.lookups import look_up
from mnemule.node.answers.matches import Match, Subject, grouped, subjects_of
from mnemule.node.answers.occurrences import occurrences, readings
from mnemule.node.answers.periods import ALL_DAYS
from mnemule.node.answers.questions import Matter, Question, read_question
from mnemule.node.answers.topics import Topic, read_topic
from mnemule.node.results import Item
from mnemule.node.results.answers import Answer
from mnemule.node.search.hits import Search

CITED_MAX_NOTES = 100
EVIDENCE_MAX_NOTES = 3
SHOWN_MAX_SUBJECTS = 20
# Only a count needs every entry. Any other answer is among the newest, or the oldest, of so many.
READ_MAX_ENTRIES = 2000

_SORTED_BY_THE_MODEL = (Matter.FAILURE, Matter.REPAIR, Matter.SERVICE, Matter.STATE)
_LISTED = {
    Matter.SERVICE: (("service", "upkeep"), frozenset({Event.SERVICE})),
    Matter.REPAIR: (("mended", "back"), frozenset({Event.MENDED})),
    Matter.PART: (("part", "new"), frozenset({Event.PART})),
    Matter.STATE: (("working", "fine", "mended", "back"), frozenset({Event.WORKING, Event.MENDED})),
}


class _Part(NamedTuple):
    """The answer for one thing at one place."""

    subject: Subject
    text: str
    cited: list[Match]  # The deciding one first.


class _UnsureError(Exception):
    """The notes don't settle the question. It says why, and carries the best evidence."""

    def __init__(self, reason: str, evidence: Iterable[Match] = ()) -> None:
        super().__init__(reason)
        self.evidence = list(evidence)


def answer(logbook: Logbook, now: datetime, until: date, looks_up: bool = True) -> Answer:
    """Answers the logbook's query from the entries up to a day. Unless it `looks_up`, it makes no search."""
    asking = _Asking(logbook, now, until)
    question = asking.question
    found = asking.answer() if question.kind != "lookup" else None
    if found and (found["answer"] is not None or not asking.may_look_up):
        return found
    if not looks_up:
        return found or Answer(answer=None, kind="lookup", notes=[], how="not looked up")
    sentence, notes = look_up(logbook, Search(logbook.node, logbook.views, logbook.query), question, asking.topic)
    if found and sentence is None:
        return Answer(answer=None, kind=found["kind"], notes=found["notes"] or notes, how=found["how"])
    how = f"the note that says most about {asking.topic}" + ("" if sentence else ": none says enough")
    return Answer(answer=sentence, kind="lookup", notes=notes, how=how)


class _Asking:
    def __init__(self, logbook: Logbook, now: datetime, until: date) -> None:
        self._logbook = logbook
        self._now = now
        self._until = until
        self.question, self.topic = self._read(logbook.query.text)
        self.may_look_up = self.question.may_be_a_lookup and not self.question.is_beyond
        self._known: list[Subject] = []

    def _read(self, written: str) -> tuple[Question, Topic]:
        logbook = self._logbook
        question = read_question(written, self._now, logbook.node.device.extractor, logbook.glossary.shorthand)
        is_exact = question.matter == Matter.MENTION
        return question, read_topic(logbook, question.text, question.topical, question.dated, is_exact)

    def answer(self) -> Answer:
        question = self.question
        how = _how(question, self.topic)
        try:
            if question.is_beyond:
                raise _UnsureError("it asks for a comparison, a sum or an exception")
            text, notes = self._settled()
        except _UnsureError as unsure:
            newest = sorted((match for each in self._known for match in each.matches), key=_time, reverse=True)
            notes = _items([*unsure.evidence, *newest[:EVIDENCE_MAX_NOTES]])
            return Answer(answer=None, kind=question.kind, notes=notes, how=f"{how}: {unsure}")
        return Answer(answer=text, kind=question.kind, notes=notes[:CITED_MAX_NOTES], how=how)

    def _settled(self) -> tuple[str, list[Item]]:
        question = self.question
        if question.kind == "count" and question.matter == Matter.MENTION:
            return self._mentions()
        is_state = question.matter == Matter.STATE
        if is_state and question.kind in ("list", "count"):
            parts = self._in_that_state()
            text = str(len(parts)) if question.kind == "count" else _joined(parts, is_list=True) or "Nothing"
            return text, _items(match for part in parts for match in part.cited)
        subjects = self._subjects()
        if not subjects:
            raise _UnsureError("no note is about that")
        if question.kind == "count":
            return self._count(subjects)
        if question.kind == "list":
            parts = self._listed(subjects)
        elif question.kind == "current" and is_state:
            parts = [part for subject in subjects if (part := self._state(subject))]
        else:
            parts = self._dated(subjects)
        if not parts:
            raise _UnsureError("no note says so")
        parts.sort(key=lambda part: _time(part.cited[0]), reverse=question.kind != "first")
        cited = [*(part.cited[0] for part in parts), *(match for part in parts for match in part.cited[1:])]
        return _joined(parts, is_list=question.kind == "list" and not self.topic.things), _items(cited)

    def _subjects(self) -> list[Subject]:
        """Returns the things that the question is about, with their entries."""
        question, topic = self.question, self.topic
        if topic.is_empty or (question.kind == "list" and not topic.things and question.matter != Matter.OWN_WORDS):
            if question.matter not in (Matter.FAILURE, *_LISTED):
                raise _UnsureError("it names nothing to look for")
            subjects = [each.subject._replace(name=each.thing) for each in self._things()]
        else:
            subjects = self._subjects_of(topic)
            for other in self._under_other_names():
                name = subjects[0].name if subjects else None
                both = [(each.name, match) for each in subjects for match in each.matches]
                seen = {match.entry for _, match in both}
                more = (match for each in self._subjects_of(other) for match in each.matches)
                subjects = grouped([*both, *((name, match) for match in more if match.entry not in seen)], topic)
        subjects = [each._replace(matches=self._told(each.matches)) for each in subjects]
        self._known = [each for each in subjects if each.matches]
        return self._known

    def _things(self) -> list[faults.Found]:
        is_of_faults = self.question.matter == Matter.FAILURE or self.question.asks_if_down
        classes, events = (faults.FAULT_CLASSES, faults.DOWN) if is_of_faults else _LISTED[self.question.matter]
        return faults.things_with(self._logbook, self.topic, classes, events)

    def _subjects_of(self, topic: Topic) -> list[Subject]:
        rows = topic.rows(self._logbook)
        if self.question.kind != "count" and self.question.period == ALL_DAYS and not topic.things:
            rows = self._logbook.newest_first(rows)
            rows = rows[-READ_MAX_ENTRIES:] if self.question.kind == "first" else rows[:READ_MAX_ENTRIES]
        return subjects_of(self._logbook, topic, rows)

    def _under_other_names(self) -> list[Topic]:
        """Returns the topic under each other name that the log has given it."""
        written = self.question.text.written
        pairs = [pair for one, other in self._logbook.glossary.aliases for pair in ((one, other), (other, one))]
        reworded = (
            re.sub(rf"(?<!\w){re.escape(one)}(?!\w)", other.replace("\\", ""), written, flags=re.I)
            for one, other in pairs
        )
        return [self._read(each)[1] for each in reworded if each != written]

    def _told(self, matches: list[Match]) -> list[Match]:
        """Returns the matches that tell of the thing's past, sorted by the model where the vocabulary fails."""
        told = [match for match in matches if match.entry.day <= self._until and not match.entry.is_definition]
        if self.question.matter in _SORTED_BY_THE_MODEL and not self.topic.is_empty:
            return with_nearest_examples(self._logbook.node, told)
        return told

    def _mentions(self) -> tuple[str, list[Item]]:
        period = self.question.period
        items = [
            item
            for item in mentions(self._logbook, self.topic)
            if period.holds(self._logbook.entry_of(item).written_at.date())
        ]
        if not items and not all(len(each.rows) for each in (*self.topic.things, *self.topic.nouns)):
            raise _UnsureError("no note has those words, but some may say it in others")
        return str(len(items)), items

    def _count(self, subjects: list[Subject]) -> tuple[str, list[Item]]:
        question = self.question
        parts = []
        ever = 0
        for subject in subjects:
            found = occurrences(question, self.topic, subject.matches)
            self._check_countable(subject, found)
            ever += len(found) or len(occurrences(question.at_any_time(), self.topic, subject.matches))
            parts.append(_Part(subject, str(len(found)), found[::-1]))
        is_logged = question.matter == Matter.FAILURE and any(history_of(each.matches).is_up for each in subjects)
        if not ever and not is_logged:
            raise _UnsureError("no note says that it ever happened, but some may say it in other words")
        cited = sorted((match for part in parts for match in part.cited), key=_time, reverse=True)
        if self.topic.things and len({part.subject.place.key for part in parts}) > 1:
            return _joined(parts), _items(cited)
        # One entry may tell of one piece of work on several things.
        total = len(cited) if question.matter in (Matter.FAILURE, Matter.SERVICE) else len(_items(cited))
        return str(total), _items(cited)

    def _check_countable(self, subject: Subject, found: list[Match]) -> None:
        question = self.question
        if any(not match.entry.is_brief or match.entry.is_conversation for match in found):
            raise _UnsureError("the notes are no log, and may speak of one occasion more than once", found[::-1])
        within = [match for match in subject.matches if question.period.holds(match.entry.day)]
        if corrections := [
            match for match in within if any(clause.has("correction") for clause in match.entry.clauses)
        ]:
            raise _UnsureError("an entry corrects another", corrections)
        if question.matter == Matter.FAILURE:
            history = history_of(subject.matches)
            if len(history.lone_repairs) > len(history.outages):
                raise _UnsureError("the log has repairs, but not the failures behind them", history.lone_repairs[::-1])

    def _dated(self, subjects: list[Subject]) -> list[_Part]:
        """Returns the last or the first occurrence for each thing, or for each place if the question names no thing."""
        question = self.question
        if not self.topic.things and question.matter != Matter.READING:
            picks = [part for subject in subjects if (part := self._one_occurrence(subject))]
            picks.sort(key=lambda part: _time(part.cited[0]), reverse=question.kind == "first")
            by_site = {part.subject.place.key[0]: part for part in picks}
            return [part._replace(subject=part.subject._replace(name=None)) for part in by_site.values()]
        return [part for subject in subjects if (part := self._one_occurrence(subject))]

    def _one_occurrence(self, subject: Subject) -> _Part | None:
        question = self.question
        found = occurrences(question, self.topic, subject.matches)
        if not found:
            return None
        match = found[0] if question.kind == "first" else found[-1]
        later = subject.matches[subject.matches.index(match) + 1 :][:1]
        if later and not later[0].events and any(clause.has("correction") for clause in later[0].entry.clauses):
            raise _UnsureError("a later entry corrects the one that says so", [*later, match])
        if question.matter == Matter.READING and not question.has("ask:when", "ask:who"):
            reading = next(value for each, value in readings(question, self.topic, subject.matches) if each is match)
            return _Part(subject, f"{reading.shown} on {match.entry.when}", [match])
        if question.wanted == "date":
            return _Part(subject, match.entry.when, [match])
        if question.wanted == "yes_no":
            return _Part(subject, f"Yes, on {match.entry.when}", [match])
        author = match.entry.author if question.wanted == "who" else None
        return _Part(subject, f"{match.sentence} ({', '.join(filter(None, (author, match.entry.when)))})", [match])

    def _history(self, subject: Subject) -> History:
        return history_of([match for match in subject.matches if match.entry.day <= self.question.period.last])

    def _state(self, subject: Subject) -> _Part | None:
        question = self.question
        history = self._history(subject)
        if history.deciding is None or history.since is None:
            return None
        if history.doubt:
            self.may_look_up = False
            raise _UnsureError("a later entry may have changed that", [history.doubt, history.deciding])
        text = f"{'working' if history.is_up else 'down'} since {history.since.entry.when}"
        is_yes = bool(history.is_up) != question.asks_if_down
        if question.wanted == "yes_no":
            text = f"{'Yes' if is_yes else 'No'}, {text}"
        elif not history.is_up:
            text = f"{text}: {history.since.sentence}"
        return _Part(subject, text[0].upper() + text[1:], [history.deciding, history.since])

    def _in_that_state(self) -> list[_Part]:
        """Returns the things that are down, or those that work, the newest first."""
        things = self._things()
        if not things:
            raise _UnsureError("no note tells of a fault" if self.question.asks_if_down else "no note says so")
        parts = []
        for thing, subject in things:
            history = self._history(subject._replace(matches=self._told(subject.matches)))
            if history.deciding and history.since and history.is_up != self.question.asks_if_down:
                parts.append(
                    _Part(subject._replace(name=thing), f"since {history.since.entry.when}", [history.deciding])
                )
        return sorted(parts, key=lambda part: _time(part.cited[0]), reverse=True)

    def _listed(self, subjects: list[Subject]) -> list[_Part]:
        """Returns each occurrence for a thing that the question names, and else each thing with its last one."""
        found = [(subject, occurrences(self.question, self.topic, subject.matches)) for subject in subjects]
        if self.topic.things or self.question.matter == Matter.OWN_WORDS:
            return [
                _Part(subject, f"{each.sentence} ({each.entry.when})", [each])
                for subject, all_ in found
                for each in all_
            ]
        return [_Part(subject, f"on {each[-1].entry.when}", [each[-1]]) for subject, each in found if each]


def _joined(parts: list[_Part], is_list: bool = False) -> str:
    """Words the parts as one answer. Each is labelled by what tells it from the others."""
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


def _how(question: Question, topic: Topic) -> str:
    matter = question.quantity or question.matter.value
    if question.matter == Matter.STATE and question.kind in ("list", "count"):
        lead = f"what is {'down' if question.asks_if_down else 'working'}, of"
    elif question.kind in ("list", "count"):
        lead = f"{'a count of ' if question.kind == 'count' else ''}each {matter} of"
    else:
        lead = f"the {'first' if question.kind == 'first' else 'latest'} {matter} of"
    return f"{lead} {topic}" + ("" if question.period == ALL_DAYS else f", {question.period}")


def _time(match: Match) -> tuple[date, datetime, int]:
    return match.entry.place_in_time


def _items(matches: Iterable[Match]) -> list[Item]:
    return [entry.item for entry in dict.fromkeys(match.entry for match in matches)]
