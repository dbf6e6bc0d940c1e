"""The entries that are about a topic, each with the clauses that are, sorted by the thing and the place."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from mnemule.crdt.names import full_names
from mnemule.node.answers.entries import Entry, Place
from mnemule.node.answers.events import STATES, Clause, Event
from mnemule.node.answers.logbook import Logbook, intersection
from mnemule.node.answers.spellings import is_same_kind, may_abbreviate, rows_of_name
from mnemule.node.answers.topics import Noun, Stems, Thing, Topic
from mnemule.node.answers.words import Name, Word
from mnemule.palace.kernels.arrays import Rows

ASIDE_REACH_WORDS = 4
# A word that stands before a thing's name in this many notes says which kind it is. Once may be chance.
RIVAL_MIN_NOTES = 2


class Fit(IntEnum):
    """How well a note fits "oil filter"."""

    NONE = 0
    OTHER = 1  # "Fuel filter."
    VAGUE = 2  # "The filter."
    FULL = 3


class Match(NamedTuple):
    entry: Entry
    clauses: list[Clause]  # Those that are about the thing.
    name: Name | None

    @property
    def events(self) -> list[Event]:
        return [event for clause in self.clauses for event in clause.events]

    @property
    def sentence(self) -> str:
        return self.entry.sentence_of(next((clause for clause in self.clauses if clause.events), self.clauses[0]))


class Subject(NamedTuple):
    """One thing at one place, and its entries, the oldest first."""

    name: str | None  # None if the topic has no number, and the entries give it none.
    place: Place
    matches: list[Match]


class _Found(NamedTuple):
    match: Match
    name: str | None
    fits: list[tuple[Fit, str]]  # For each noun and thing, with the rival modifier if there is one.


def subjects_of(logbook: Logbook, topic: Topic, rows: Rows, in_passing: bool = False) -> list[Subject]:
    """Returns the things that the topic names, each with those of the notes that tell of it or name it `in_passing`."""
    entries = [entry for entry in logbook.entries(rows) if is_at_its_places(entry, topic)]
    matcher = _Matcher(logbook, topic, in_passing)
    found = _fitting([each for entry in entries for each in matcher.find(entry)], has_name=bool(topic.things))
    return grouped(((each.name, each.match) for each in found), topic)


def names_its_things(logbook: Logbook, topic: Topic, entry: Entry) -> bool:
    return any(all(fit != Fit.OTHER for fit, _ in each.fits) for each in _Matcher(logbook, topic, True).find(entry))


def grouped(named: Iterable[tuple[str | None, Match]], topic: Topic) -> list[Subject]:
    """Sorts matches by their thing and place."""
    subjects: dict[tuple[str | None, tuple[str, ...]], Subject] = {}
    for name, match in sorted(named, key=lambda pair: pair[1].entry.place_in_time):
        place = match.entry.place
        for asked in (asked for asked in topic.places if asked.holds(match.entry)):
            own = getattr(place, asked.field)
            is_own = own is not None and Place(own).key[0] == asked.key
            place = place if is_own else place._replace(**{asked.field: asked.key})
        subjects.setdefault((name, place.key), Subject(name, place, [])).matches.append(match)
    return list(subjects.values())


def is_at_its_places(entry: Entry, topic: Topic) -> bool:
    fields = {place.field for place in topic.places}
    return all(any(place.holds(entry) for place in topic.places if place.field == field) for field in fields)


def _fitting(found: list[_Found], has_name: bool) -> list[_Found]:
    """Keeps the full matches, and the vague ones too where the log knows only one kind of the thing."""
    for slot in range(len(found[0].fits) if found else 0):
        fits = [each.fits[slot] for each in found]
        rivals = Counter(modifier for fit, modifier in fits if fit == Fit.OTHER)
        recurring = {modifier for modifier, count in rivals.items() if count >= RIVAL_MIN_NOTES}
        has_full = any(fit == Fit.FULL for fit, _ in fits)
        is_name = has_name and slot == 0
        takes_vague = not (recurring if is_name else rivals) and (has_full or has_name)
        found = [
            each
            for each, (fit, modifier) in zip(found, fits, strict=True)
            if fit == Fit.FULL or (takes_vague and (fit == Fit.VAGUE or (is_name and modifier not in recurring)))
        ]
    return found


class _Matcher:
    def __init__(self, logbook: Logbook, topic: Topic, in_passing: bool) -> None:
        self._logbook = logbook
        self._topic = topic
        self._in_passing = in_passing
        self._verdicts: dict[tuple[str, str, tuple[str, ...]], bool] = {}

    def find(self, entry: Entry) -> Iterator[_Found]:
        """Yields a match for each thing of the topic that the entry is about."""
        topic = self._topic
        if not entry.clauses:
            return
        first_kind, *other_kinds = topic.kinds_of_things or [[]]
        if not all(any(self._names(entry, thing) for thing in things) for things in other_kinds):
            return
        for thing in first_kind:
            if names := self._names(entry, thing):
                clauses = _clauses_about(entry, names, [clause for clause in entry.clauses if _has_any(clause, names)])
                own = max(_fit_at(entry.text.words, name.first, thing.modifiers, entry) for name in names)
                yield from self._with_nouns(Match(entry, clauses, names[0]), thing.shown, [own])
            elif self._is_labelled(entry, thing):
                yield from self._with_nouns(Match(entry, entry.clauses, None), thing.shown, [(Fit.FULL, "")])
        if not first_kind:
            yield from self._without_a_number(entry)

    def _without_a_number(self, entry: Entry) -> Iterator[_Found]:
        heads = [noun.head for noun in self._topic.nouns]
        # "The fridge" may be any of fridge 1 and fridge 2.
        names = [
            name
            for name in entry.text.names
            if any(self._stem(kind) in head for kind in name.kinds for head in heads) and not _is_aside(entry, name)
        ]
        for name in {name.number: name for name in names}.values():
            same = [other for other in names if other.number == name.number]
            clauses = _clauses_about(entry, same, [clause for clause in entry.clauses if _has_any(clause, same)])
            kind = next(noun for noun in self._topic.nouns if any(self._stem(each) in noun.head for each in name.kinds))
            yield from self._with_nouns(
                Match(entry, clauses, name), f"{kind.shown.removesuffix('s')} {name.number}", []
            )
        if not names:
            naming = [clause for clause in entry.clauses if any(places_of(clause, head) for head in heads)]
            clauses = _clauses_about(entry, [], naming) if naming else entry.clauses
            yield from self._with_nouns(Match(entry, clauses, None), None, [])

    def _with_nouns(self, match: Match, name: str | None, fits: list[tuple[Fit, str]]) -> Iterator[_Found]:
        fits = fits + [_fit_of(noun, match) for noun in self._topic.nouns]
        if match.clauses and all(fit != Fit.NONE for fit, _ in fits):
            yield _Found(match, name, fits)

    def _stem(self, kind: str) -> str:
        return self._topic.vocabulary.spelling(kind).stem

    def _names(self, entry: Entry, thing: Thing) -> list[Name]:
        names = (name for name in entry.text.names if name.number == thing.number)
        names = (name for name in names if self._in_passing or not _is_aside(entry, name))
        return [name for name in names if self._is_its_kind(thing, name, entry)]

    def _is_labelled(self, entry: Entry, thing: Thing) -> bool:
        """Whether the entry's metadata names the thing."""
        names = (name for label in entry.label_texts for name in label.names if name.number == thing.number)
        return any(self._is_its_kind(thing, name, entry) for name in names)

    def _is_its_kind(self, thing: Thing, name: Name, entry: Entry) -> bool:
        pairs = [(asked, kind) for asked in thing.kinds for kind in name.kinds]
        if any(is_same_kind(asked, kind, self._topic.vocabulary) for asked, kind in pairs):
            return True
        before = [word.key[0] for word in entry.text.words[max(name.first - 2, 0) : name.first] if word.is_content]
        initials = "".join((*before, *(kind[0] for kind in name.kinds)))
        if name.kinds == (thing.initials,) or (len(thing.kinds[0]) > 1 and initials.endswith(thing.kinds[0])):
            return len(thing.initials) > 1 or len(name.kinds[0]) > 1 or self._abbreviates(thing, name.kinds[0], entry)
        return len(pairs) == 1 and may_abbreviate(*pairs[0]) and self._abbreviates(thing, name.kinds[0], entry)

    def _abbreviates(self, thing: Thing, kind: str, entry: Entry) -> bool:
        """Whether "P-3" is pump 3 at this entry's place. It isn't if the log says so, or also has a panel 3 there."""
        asked = thing.kinds[0]
        if frozenset((asked, kind)) in self._logbook.glossary.apart:
            return False
        key = (f"{asked} {thing.number}", kind, entry.place.key)
        if key not in self._verdicts:
            short = min(asked, kind, key=len)
            rivals = self._kinds_beside(short, thing.number, entry.place)
            full = max(asked, kind, key=len)
            others = {rival for rival in rivals if not is_same_kind(rival, full, self._topic.vocabulary)}
            fullest = full_names(f"{each} {thing.number}" for each in (short, full, *others))
            self._verdicts[key] = fullest[f"{short} {thing.number}"] == fullest[f"{full} {thing.number}"]
        return self._verdicts[key]

    def _kinds_beside(self, short: str, number: str, place: Place) -> set[str]:
        """Returns the kinds of things at a place that have this number, and that `short` may stand for."""
        rows = rows_of_name(self._logbook, short, number, short, self._topic.vocabulary)
        rows = intersection([rows, self._topic._replace(things=[], nouns=[]).rows(self._logbook)])
        counts: defaultdict[str, int] = defaultdict(int)
        for entry in self._logbook.entries(rows):
            if entry.place.key == place.key:
                for name in (name for name in entry.text.names if name.number == number):
                    counts[name.kinds[-1]] += 1
        return {kind for kind, count in counts.items() if count >= RIVAL_MIN_NOTES}


def _has_any(clause: Clause, names: list[Name]) -> bool:
    return any(name in names for name in clause.names)


def _is_aside(entry: Entry, name: Name) -> bool:
    """Whether a thing is named only in passing: "next to pump 3", "borrowed from pump 3"."""
    for word in reversed(entry.text.words[max(name.first - ASIDE_REACH_WORDS, 0) : name.first]):
        if word.is_a("aside"):
            return True
        if (
            word.is_in_name
            or not word.key[0].isalnum()
            or (word.classes and not word.is_a("continues", "light") and not word.is_content)
        ):
            return False
    return False


def _clauses_about(entry: Entry, names: list[Name], naming: list[Clause]) -> list[Clause]:
    """Returns the clauses that name the thing, and those that go on about it without naming anything else."""
    about: list[Clause] = []
    opening: list[Clause] = []  # Those before the first clause that names anything.
    is_its_turn: bool | None = None
    for clause in entry.clauses:
        if any(clause is each for each in naming):
            about += [each for each in opening if _goes_with(each, [clause])] if is_its_turn is None else []
            about.append(clause)
            is_its_turn = True
        elif _names_another(entry, clause, names, has_begun=bool(is_its_turn)):
            is_its_turn = False
        elif is_its_turn is None:
            opening.append(clause)
        elif is_its_turn and _goes_with(clause, about):
            about.append(clause)
        elif is_its_turn:
            about.append(clause.without(STATES))
    return about


def _names_another(entry: Entry, clause: Clause, names: list[Name], has_begun: bool) -> bool:
    """Whether a clause turns to another thing. In "Generator 1 overhauled, injector 3 replaced", it doesn't."""
    others = [name for name in clause.names if not _is_aside(entry, name)]
    if any(other.kinds[-1] == name.kinds[-1] for other in others for name in names):
        return True
    is_a_part = Event.PART in clause.events and has_begun
    return bool(others) and not is_a_part and (has_begun or bool(names)) and clause.event_at is not None


def _goes_with(clause: Clause, others: list[Clause]) -> bool:
    """Whether a clause's state is that of the thing. In "Pump 3 serviced. Truck broke down", it is the truck's."""
    if not clause.subject or STATES.isdisjoint(clause.events) or clause.has("contrast"):
        return True
    events = {event for other in others for event in other.events}
    if Event.MENDED in clause.events:
        return not clause.starts_sentence or Event.FAULT in events or not events
    has_a_reading = any(word.is_number and not word.is_in_name for other in others for word in other.words)
    return not events - {Event.DEFECT} and not has_a_reading and Event.WORKING not in clause.events


def places_of(clause: Clause, stems: Stems) -> list[int]:
    """Returns the places in a clause of the words with any of these stems."""
    return [place for place, word in enumerate(clause.words) if word.stem in stems]


def _fit_of(noun: Noun, match: Match) -> tuple[Fit, str]:
    entry = match.entry
    fits = [
        _fit_at(clause.words, place, noun.modifiers, entry)
        for clause in (match.clauses if match.name else entry.clauses)
        for place in places_of(clause, noun.head)
    ]
    if not fits and all(not stems.isdisjoint(entry.label_stems) for stems in (noun.head, *noun.modifiers)):
        return Fit.FULL, ""
    return max(fits, default=(Fit.NONE, ""))


def _fit_at(words: list[Word], place: int, modifiers: list[Stems], entry: Entry) -> tuple[Fit, str]:
    """Returns how well the noun at this place fits its modifiers, and the other modifier that it has instead."""
    nearby = {word.stem for word in words} | entry.label_stems
    if all(not stems.isdisjoint(nearby) for stems in modifiers):
        return Fit.FULL, ""
    before = words[place - 1] if place else None
    is_modified = before and before.is_content and not (before.is_in_name or before.is_number or before.is_a("side"))
    if (
        before
        and is_modified
        and not before.key.endswith("ed")
        and all(before.stem not in stems for stems in modifiers)
    ):
        return Fit.OTHER, before.stem
    everywhere = {word.stem for word in entry.text.words}
    return Fit.FULL if all(not stems.isdisjoint(everywhere) for stems in modifiers) else Fit.VAGUE, ""
