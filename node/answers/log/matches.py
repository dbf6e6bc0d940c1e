"""The clauses of an entry that are about one thing, where it may also tell of others."""

from typing import NamedTuple

from mnemule.node.answers.language.clauses import Clause
from mnemule.node.answers.language.events import STATES, Event
from mnemule.node.answers.language.words import Name, Word
from mnemule.node.answers.log.entries import Entry

ASIDE_REACH_WORDS = 4


class Match(NamedTuple):
    """An entry as it bears on one thing."""

    entry: Entry
    clauses: list[Clause]
    name: Name | None  # Where the entry names the thing, if that has a number.
    named_at: int | None = None  # The place among the entry's words of the first that names it, number or not.

    @property
    def events(self) -> list[Event]:
        return [event for clause in self.clauses for event in clause.events]

    @property
    def words(self) -> list[Word]:
        return [word for clause in self.clauses for word in clause.words]

    @property
    def sentence(self) -> str:
        return self.entry.sentence_of(next((clause for clause in self.clauses if clause.events), self.clauses[0]))

    def has(self, *classes: str) -> bool:
        return any(clause.has(*classes) for clause in self.clauses)


def match_by_names(entry: Entry, names: list[Name]) -> Match:
    """Returns the match for the thing that these of the entry's names stand for."""
    naming = [clause for clause in entry.clauses if any(name in names for name in clause.names)]
    return Match(entry, _clauses_about(entry, names, naming), names[0], names[0].first)


def match_by_words(entry: Entry, heads: list[frozenset[str]]) -> Match:
    """Returns the match for a thing with no number. If only its metadata has these words, all of it is the thing's."""
    naming = [clause for clause in entry.clauses if any(places_of(clause, head) for head in heads)]
    if not naming:
        return Match(entry, entry.clauses, None)
    named_at = naming[0].first + min(place for head in heads for place in places_of(naming[0], head))
    return Match(entry, _clauses_about(entry, [], naming), None, named_at)


def places_of(clause: Clause, stems: frozenset[str]) -> list[int]:
    """Returns the places in a clause of the words with any of these stems."""
    return [place for place, word in enumerate(clause.words) if word.stem in stems]


def is_aside(entry: Entry, name: Name) -> bool:
    """Whether a thing is named only in passing: "next to pump 3", "borrowed from pump 3"."""
    for word in reversed(entry.text.words[max(name.first - ASIDE_REACH_WORDS, 0) : name.first]):
        if word.is_a("aside"):
            return True
        is_between = word.is_content or word.is_a("continues", "article")
        if word.is_in_name or not is_between:
            return False
    return False


def _clauses_about(entry: Entry, names: list[Name], naming: list[Clause]) -> list[Clause]:
    """Returns the clauses that name the thing, and those that go on about it without naming anything else."""
    about: list[Clause] = []
    opening: list[Clause] = []  # Those before the first clause that names anything.
    is_its_turn: bool | None = None
    for clause in entry.clauses:
        if any(clause is each for each in naming):
            if is_its_turn is None:
                about += [each for each in opening if _goes_with(each, [clause])]
            about.append(clause)
            is_its_turn = True
        elif _names_another(entry, clause, names, has_begun=bool(is_its_turn)):
            is_its_turn = False
        elif is_its_turn is None:
            opening.append(clause)
        elif is_its_turn:
            about.append(clause if _goes_with(clause, about) else clause.without(STATES | {Event.DEFECT}))
    return about


def _names_another(entry: Entry, clause: Clause, names: list[Name], has_begun: bool) -> bool:
    """Whether a clause turns to another thing. In "Generator 1 overhauled, injector 3 replaced", it doesn't."""
    others = [name for name in clause.names if not is_aside(entry, name)]
    if any(other.kind == name.kind for other in others for name in names):
        return True
    is_a_part = Event.PART in clause.events and has_begun
    has_a_reading = any(word.is_amount for word in clause.words)
    tells_of_them = clause.event_at is not None or has_a_reading
    return bool(others) and tells_of_them and not is_a_part and (has_begun or bool(names))


def _goes_with(clause: Clause, others: list[Clause]) -> bool:
    """Whether a clause's state is that of the thing. In "Pump 3 serviced. Truck broke down", it is the truck's."""
    if not clause.subject or not clause.events or clause.has("contrast"):
        return True
    events = {event for other in others for event in other.events}
    if Event.MENDED in clause.events:
        return not clause.starts_sentence or not events - {Event.FAULT, Event.STILL_DOWN, Event.DEFECT}
    has_a_reading = any(word.is_amount for other in others for word in other.words)
    is_settled = has_a_reading or bool(events - {Event.DEFECT})
    return not is_settled and Event.WORKING not in clause.events
