"""Picks out, among a thing's readings, the series that a question asks for.

Crews name a reading in one entry and not in the next: "yield 22 litres", then "gave 24 l". So the readings that have
the question's words come first, and those that have their unit and are of their size join them.
"""

import math
from collections import Counter
from typing import NamedTuple

from mnemule.node.answers.language.words import Word
from mnemule.node.answers.log.matches import Match
from mnemule.node.answers.log.readings import Reading, readings_in
from mnemule.node.answers.log.topics import Noun

# A value joins a series if it is no further outside its range than this factor.
SIZE_MAX_FACTOR = 2.5
PREFIX_MIN_LETTERS = 3
# A level, an output or a yield may be in any unit.
_LOOSE = ("level", "power", "flow", "size")


class Series(NamedTuple):
    readings: list[Reading]  # One for each entry, the oldest first.
    doubt: Match | None  # A later entry with a value that may belong to it.


def series_of(matches: list[Match], quantity: str | None, nouns: list[Noun], is_personal: bool = False) -> Series:
    """Returns the readings of a quantity, of what some nouns name, or of both.

    Those of a series that `is_personal`, such as the writer's weight, name nothing else that they could be of.
    """
    readings = [reading for match in matches for reading in readings_in(match)]
    if is_personal:
        readings = [each for each in readings if not each.nouns and not each.match.entry.text.names]
    named = _named([each for each in readings if each.quantity or not is_personal], quantity, nouns)
    if not named:
        return Series([], None)
    likeness = _Likeness(named, readings, quantity, nouns)
    chosen = {id(reading.match): reading for reading in reversed(named)}
    series: list[Reading] = []
    doubt = None
    for reading in readings:
        if chosen.get(id(reading.match)) is reading or (id(reading.match) not in chosen and likeness.joins(reading)):
            chosen[id(reading.match)] = reading
            series.append(reading)
            doubt = None
        elif id(reading.match) not in chosen and likeness.may_join(reading):
            doubt = reading.match
    return Series(series, doubt)


def _named(readings: list[Reading], quantity: str | None, nouns: list[Noun]) -> list[Reading]:
    """Returns the readings that say by their own words or unit that they are what is asked for."""
    if quantity is None and not nouns:
        return [each for each in readings if each.quantities or each.quantity or _has_class(each, "reads")]
    labelled = [each for each in readings if all(_is_labelled(each, noun) for noun in nouns)]
    if quantity is None:
        return labelled
    of_quantity = [each for each in readings if _measures(each, quantity)]
    if not nouns:
        return of_quantity
    if both := [each for each in labelled if _measures(each, quantity)]:
        return both
    # "Vacuum level" is logged as "vacuum 47 kPa", and "water pressure" as "pressure" where there is no other.
    if labelled:
        return [each for each in labelled if each.quantity is None and quantity in _LOOSE]
    is_known = any(word.stem in noun.head for each in readings for word in each.labels for noun in nouns)
    return [] if is_known or any(map(_modifier, of_quantity)) or any(noun.is_needed for noun in nouns) else of_quantity


def _measures(reading: Reading, quantity: str) -> bool:
    if reading.quantity == quantity:
        # "Temp fine at 3 bar" gives no temperature.
        return quantity in _LOOSE or not reading.quantities or quantity in reading.quantities
    return quantity in reading.quantities and reading.quantity not in {*reading.quantities, "humidity"}


def _is_labelled(reading: Reading, noun: Noun) -> bool:
    stems = {word.stem for word in reading.labels}
    return all(not each.isdisjoint(stems) for each in (noun.head, *noun.modifiers))


def _has_class(reading: Reading, name: str) -> bool:
    return any(word.is_a(name) for word in reading.labels)


def _modifier(reading: Reading) -> str | None:
    """Returns the stem of the noun just before the word for its quantity: "fuel" in "fuel pressure 6 bar"."""
    nouns = reading.nouns
    pairs = zip(reading.labels, reading.labels[1:], strict=False)
    modifiers = (before for word, before in pairs if word.quantity and before.end < word.start)
    return next((word.stem for word in modifiers if word in nouns), None)


class _Likeness:
    """Tells whether a reading that lacks the question's words is of one series with those that have them."""

    def __init__(self, named: list[Reading], readings: list[Reading], quantity: str | None, nouns: list[Noun]) -> None:
        self._quantities = {quantity, None, *(each.quantity for each in named)}
        units = Counter(each.quantities or each.unit for each in named)
        self._units = {unit for unit, count in units.items() if 3 * count >= len(named)}
        self._labels = [each.labels[::-1] for each in named]
        sizes = [abs(each.value) for each in named]
        self._least = min(sizes) / SIZE_MAX_FACTOR if len(named) > 1 else min(sizes) / SIZE_MAX_FACTOR**2
        self._most = max(sizes) * SIZE_MAX_FACTOR if max(sizes) else math.inf
        own = {word.stem for each in named for word in each.labels}
        self._rivals = {stem for stem in map(_modifier, readings) if stem and stem not in own} if nouns else set()

    def joins(self, reading: Reading) -> bool:
        if not self.may_join(reading):
            return False
        return bool(reading.quantities or reading.unit) or not reading.nouns or self._is_known(reading.nouns[0])

    def may_join(self, reading: Reading) -> bool:
        unit = reading.quantities or reading.unit
        is_of_another = reading.quantity not in self._quantities and not (unit and reading.quantity in _LOOSE)
        if (unit and unit not in self._units) or is_of_another:
            return False
        others = (word for word in reading.nouns if not word.is_a("instrument") and not self._is_known(word))
        if any(word.stem in self._rivals or word.is_a("component", "side", "measured") for word in others):
            return False
        # A bare whole number is seldom a reading where the others have a unit.
        if not unit and "" not in self._units and reading.shown.isdigit():
            return False
        return self._least <= abs(reading.value) <= self._most

    def _is_known(self, word: Word) -> bool:
        """Whether a word is a label of the series, or short for one: "vac" for "vacuum", "SCC" for its three words."""
        for labels in self._labels:
            keys = [label.key for label in labels if label.stem and not label.is_in_name]
            is_start = len(word.key) >= PREFIX_MIN_LETTERS and any(key.startswith(word.key) for key in keys)
            is_initials = len(word.key) > 1 and word.key in "".join(key[0] for key in keys)
            if is_start or is_initials or any(label.stem == word.stem for label in labels):
                return True
        return False
