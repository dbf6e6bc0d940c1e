"""The things that a topic names, each at one place, with the entries that are about it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from mnemule.node.answers.language.words import Name, Word
from mnemule.node.answers.log.entries import Entry, Place
from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.answers.log.matches import Match, is_aside, match_by_names, match_by_words, places_of
from mnemule.node.answers.log.namesakes import Namesakes
from mnemule.node.answers.log.runs import Skimming, skimmed
from mnemule.node.answers.log.topics import Noun, Stems, Thing, Topic
from mnemule.palace.kernels.arrays import Rows

# Where so many of a thing's entries give only its number, that is enough: "milk tank 1" is "bulk tank 1".
BARE_MIN_SHARE = 0.25
# A word that stands before a thing's name in this many notes says which kind it is. Once may be chance.
RIVAL_MIN_NOTES = 2


class Subject(NamedTuple):
    """One thing at one place. Its entries come oldest first."""

    name: str | None  # None if the topic has no number, and the entries give it none.
    place: Place
    matches: list[Match]  # The entries that have all that the question names.
    story: list[Match]  # All entries about the thing.


class _Grade(IntEnum):
    """How well a note fits "oil filter"."""

    NONE = 0
    VAGUE = 1  # "The filter."
    OTHER = 2  # "Fuel filter." Where a note has both, this is what its "the filter" means.
    FULL = 3


class _Fit(NamedTuple):
    grade: _Grade
    rival: str = ""  # The stem of the other modifier.


class _Found(NamedTuple):
    match: Match
    name: str | None
    fits: list[_Fit]  # For the thing, if there is one, and then for each noun.


def subjects_of(logbook: Logbook, topic: Topic, rows: Rows, in_passing: bool = False) -> list[Subject]:
    """Returns the things that a topic names, each with those of the notes that tell of it or name it `in_passing`."""
    finder = _Finder(logbook, topic, in_passing)
    found = [each for entry in logbook.entries(rows) if topic.is_place_of(entry) for each in finder.find(entry)]
    for slot in range(len(found[0].fits) if found else 0):
        fits = [each.fits[slot] for each in found]
        taken = _fits_of_a_name(fits) if topic.things and not slot else _fits_of_a_noun(fits, bool(topic.things))
        found = [each for each in found if each.fits[slot] in taken]
    return grouped(((each.name, each.match) for each in found), topic)


def telling_rows(logbook: Logbook, topic: Topic, rows: Rows, skimming: Skimming) -> Rows:
    """Returns the rows without the routine entries that could change no answer about the topic."""
    if len(topic.things) > 1:  # The entries of one run may then be about several.
        return rows
    finder = _Finder(logbook, topic, in_passing=False)

    def is_wanted(entry: Entry) -> bool:
        return topic.is_place_of(entry) and any(finder.find(entry))

    def may_run(entry: Entry) -> bool:
        """Whether its like need not be told apart. For "the fridge", their digits may tell fridge 1 from fridge 2."""
        is_idle = not skimming.needs_readings and not any(clause.events for clause in entry.clauses)
        return is_idle or bool(topic.things) or all(found.name is None for found in finder.find(entry))

    return skimmed(logbook, rows, skimming, is_wanted, may_run)


def is_about(logbook: Logbook, topic: Topic, entry: Entry) -> bool:
    """Whether an entry is at a topic's places, and names its numbered things."""
    if not topic.is_place_of(entry):
        return False
    return not topic.things or any(_Finder(logbook, topic._replace(nouns=[]), in_passing=True).find(entry))


def grouped(named: Iterable[tuple[str | None, Match]], topic: Topic) -> list[Subject]:
    """Sorts matches by their thing and place."""
    placed = [(name, topic.place_of(match.entry), match) for name, match in named]
    sited = [(name, place, match) for name, place, match in placed if place.site is not None]
    sites = _Sites(sited if len(sited) < len(placed) else [])
    subjects: dict[tuple[str | None, tuple[str, ...]], Subject] = {}
    for name, own_place, match in sorted(placed, key=lambda each: each[2].entry.place_in_time):
        place = own_place if own_place.site is not None else own_place._replace(site=sites.site_for(name, match))
        subject = subjects.setdefault((name, place.key), Subject(name, place, [], []))
        subject.matches.append(match)
        subject.story.append(match)
    return list(subjects.values())


class _Sites:
    """Finds the site of an entry that has none, by the rule that facts follow."""

    def __init__(self, sited: list[tuple[str | None, Place, Match]]) -> None:
        self._sites: defaultdict[tuple[str | None, str | None], dict[str, str | None]] = defaultdict(dict)
        for name, place, match in sited:
            for node in (None, match.entry.item["provenance"]["node_id"]):
                self._sites[name, node].setdefault(place.key[0], place.site)

    def site_for(self, name: str | None, match: Match) -> str | None:
        """Returns the only site that has the thing, or the only one for which the entry's node wrote about it."""
        for node in (None, match.entry.item["provenance"]["node_id"]):
            if len(sites := self._sites[name, node]) == 1:
                return next(iter(sites.values()))
        return None


def _fits_of_a_name(fits: list[_Fit]) -> set[_Fit]:
    """Returns the fits to take for "fuel pump 3": all, unless the log has other kinds of pump 3."""
    counts = Counter(fits)
    has_rivals = any(fit.grade == _Grade.OTHER and count >= RIVAL_MIN_NOTES for fit, count in counts.items())
    is_known_by_its_number = counts[_Fit(_Grade.VAGUE)] >= BARE_MIN_SHARE * len(fits)
    return set(counts) if is_known_by_its_number or not has_rivals else {_Fit(_Grade.FULL)}


def _fits_of_a_noun(fits: list[_Fit], has_a_thing: bool) -> set[_Fit]:
    """Returns the fits to take for "oil filter": "the filter" too, where the log knows only one kind."""
    grades = {fit.grade for fit in fits}
    takes_vague = _Grade.OTHER not in grades and (_Grade.FULL in grades or has_a_thing)
    return {_Fit(_Grade.FULL), _Fit(_Grade.VAGUE)} if takes_vague else {_Fit(_Grade.FULL)}


class _Finder:
    def __init__(self, logbook: Logbook, topic: Topic, in_passing: bool) -> None:
        self._topic = topic
        self._in_passing = in_passing
        self._namesakes = Namesakes(logbook, topic)
        words = [*(noun.head for noun in topic.nouns), *(m for each in topic.things for m in each.modifiers)]
        self._asked_stems = frozenset[str]().union(*words, *(m for noun in topic.nouns for m in noun.modifiers))

    def find(self, entry: Entry) -> Iterator[_Found]:
        """Yields a match for each thing of the topic that an entry is about."""
        first_kind, *other_kinds = self._topic.kinds_of_things or [[]]
        if not entry.clauses or not all(any(self._names(entry, each) for each in things) for things in other_kinds):
            return
        for match, name, fits in self._numbered(entry, first_kind) if first_kind else self._unnumbered(entry):
            all_fits = [*fits, *(self._fit_of(noun, match) for noun in self._topic.nouns)]
            if match.clauses and all(fit.grade for fit in all_fits):
                yield _Found(match, name, all_fits)

    def _numbered(self, entry: Entry, things: list[Thing]) -> Iterator[_Found]:
        for thing in things:
            if names := self._names(entry, thing):
                fit = max(self._fit_of_name(entry, name, thing) for name in names)
                yield _Found(match_by_names(entry, names), thing.shown, [fit])
            elif any(self._namesakes.stands_for(thing, name, entry) for name in entry.label_names):
                yield _Found(Match(entry, entry.clauses, None), thing.shown, [_Fit(_Grade.FULL)])

    def _unnumbered(self, entry: Entry) -> Iterator[_Found]:
        """Yields the matches for nouns alone. "The fridge" may be any of fridge 1 and fridge 2."""
        by_name: dict[str, list[Name]] = {}
        for name in (name for name in entry.text.names if not is_aside(entry, name)):
            stem = self._topic.vocabulary.stem_of(name.kind)
            for noun in [noun for noun in self._topic.nouns if stem in noun.head][:1]:
                by_name.setdefault(f"{noun.shown.removesuffix('s')} {name.number}", []).append(name)
        for shown, names in by_name.items():
            yield _Found(match_by_names(entry, names), shown, [])
        if not by_name:
            yield _Found(match_by_words(entry, [noun.head for noun in self._topic.nouns]), None, [])

    def _names(self, entry: Entry, thing: Thing) -> list[Name]:
        names = (name for name in entry.text.names if self._namesakes.stands_for(thing, name, entry))
        return [name for name in names if self._in_passing or not is_aside(entry, name)]

    def _fit_of_name(self, entry: Entry, name: Name, thing: Thing) -> _Fit:
        if len(thing.initials) > 1 and name.kind == thing.initials:
            return _Fit(_Grade.FULL)
        fit = self._fit_at(entry.text.words, name.kind_at, thing.modifiers, entry)
        return _Fit(_Grade.NONE) if thing.is_one_of_a_pair and fit.grade != _Grade.FULL else fit

    def _fit_of(self, noun: Noun, match: Match) -> _Fit:
        entry = match.entry
        clauses = match.clauses if match.name else entry.clauses
        places = [(clause, place) for clause in clauses for place in places_of(clause, noun.head)]
        if not places and _has_all(entry.label_stems, [noun.head, *noun.modifiers]):
            return _Fit(_Grade.FULL)
        fits = (self._fit_at(clause.words, place, noun.modifiers, entry) for clause, place in places)
        return max(fits, default=_Fit(_Grade.NONE))

    def _fit_at(self, words: list[Word], place: int, modifiers: list[Stems], entry: Entry) -> _Fit:
        """Returns how well the noun at this place of some words fits the modifiers that are asked for."""
        before = words[place - 1] if place else None
        is_another = before is not None and before.stem not in self._asked_stems
        # The emergency generator is not "the generator".
        if before and is_another and before.is_a("reserve") and not self._in_passing:
            return _Fit(_Grade.NONE)
        if not modifiers or _has_all({word.stem for word in words} | entry.label_stems, modifiers):
            return _Fit(_Grade.FULL)
        if before and is_another and _may_be_a_modifier(before):
            return _Fit(_Grade.OTHER, before.stem)
        return _Fit(_Grade.FULL if _has_all({word.stem for word in entry.text.words}, modifiers) else _Grade.VAGUE)


def _has_all(stems: set[str] | frozenset[str], wanted: list[Stems]) -> bool:
    return not any(map(stems.isdisjoint, wanted))


def _may_be_a_modifier(word: Word) -> bool:
    return word.is_content and not (word.is_in_name or word.is_number or word.is_a("side") or word.is_past)
