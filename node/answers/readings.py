"""The measured values in an entry: "temp 4.2C", "gauge reads 2.5 bar", "SCC 180"."""

from collections.abc import Iterator
from typing import NamedTuple

from mnemule.node.answers.events import Clause
from mnemule.node.answers.matches import Match
from mnemule.node.answers.topics import Noun
from mnemule.node.answers.words import Word

# How far a number may stand from the word that says what it measures, as in "temperature in fridge 2 was 2.5".
LABEL_REACH_WORDS = 7
_DATE_JOINTS = ("-", "/")


class Reading(NamedTuple):
    shown: str  # The number and its unit, as they are written.
    quantities: frozenset[str]  # Those that its unit may measure.
    unit: str  # The key of the word after the number, known or not.
    labels: list[Word]  # The words that say what it measures, the nearest first.

    @property
    def quantity(self) -> str | None:
        """What the words beside it say is measured."""
        return next((word.quantity for word in self.labels if word.quantity), None)


def readings_in(match: Match) -> Iterator[Reading]:
    """Yields the values that an entry gives for its thing, leaving out targets, plans, dates and times."""
    for index, clause in enumerate(match.clauses):
        # In "Pressure: 3.1 bar", the label is a clause of its own.
        earlier = match.clauses[index - 1] if index else None
        has_number = earlier is not None and any(map(_is_amount, earlier.words))
        lead = earlier.words if earlier and not has_number and earlier.stop + 1 >= clause.first else []
        since = 0
        for place, word in enumerate(clause.words):
            if place >= since and _is_amount(word) and not _is_date_or_time(match, word):
                reading, stop = _reading_at(match, clause, place, [*lead, *clause.words[since:place]])
                is_target = any(each.is_a("target") for each in clause.words[since:place][-3:])
                if not is_target and not clause.is_intended(place) and not clause.is_question:
                    yield reading
                since, lead = stop, []


def reading_of(match: Match, quantity: str | None, nouns: list[Noun], units: frozenset[str]) -> Reading | None:
    """Returns the entry's value for a quantity and for the question's nouns. `units` are known to go with them."""
    readings = list(readings_in(match))
    if quantity:
        named = [each for each in readings if each.quantity == quantity and _suits(each, quantity)]
        by_unit = [each for each in readings if quantity in each.quantities or each.unit in units]
        readings = named or [each for each in by_unit if not _is_of_another(each, quantity)]
    elif not nouns:
        readings = [each for each in readings if each.quantities or each.quantity or _is_called_a_reading(each)]
    for noun in nouns:
        labelled = [each for each in readings if any(word.stem in noun.head for word in each.labels)]
        # "Main engine: oil 4.1 bar, fuel 6 bar" has the engine in no label.
        readings = labelled or (readings if quantity or len(nouns) > 1 else [])
    if not quantity and nouns:
        readings = [each for each in readings if any(_is_next_to(each, noun) for noun in nouns)]
    return readings[0] if readings else None


def _suits(reading: Reading, quantity: str) -> bool:
    return not reading.quantities or quantity in reading.quantities or quantity in ("level", "power", "flow")


def _is_of_another(reading: Reading, quantity: str) -> bool:
    return (
        reading.quantity is not None
        and reading.quantity != quantity
        and reading.quantity in reading.quantities | {"humidity"}
    )


def _is_called_a_reading(reading: Reading) -> bool:
    return any(word.key.startswith("read") for word in reading.labels)


def _is_next_to(reading: Reading, noun: Noun) -> bool:
    """Whether the noun is the last thing named before the number, so that the number is its value."""
    nouns = [word for word in reading.labels if word.is_content and not word.is_in_name][:2]
    return any(word.stem in noun.head for word in nouns)


def _is_amount(word: Word) -> bool:
    return word.is_number and not word.is_in_name


def _is_date_or_time(match: Match, word: Word) -> bool:
    written = match.entry.text.written
    is_joined = written[word.end : word.end + 1] in _DATE_JOINTS and written[word.end + 1 : word.end + 2].isdigit()
    is_joined = is_joined or (
        written[word.start - 1 : word.start] in _DATE_JOINTS and written[word.start - 2 : word.start - 1].isdigit()
    )
    is_clock = ":" in word.key or written[word.end : word.end + 3].strip().lower() in ("am", "pm")
    return is_joined or is_clock


def _reading_at(match: Match, clause: Clause, place: int, before: list[Word]) -> tuple[Reading, int]:
    """Returns the reading whose number is at this place, and the place after it."""
    text = match.entry.text
    keys = [word.key for word in clause.words]
    length, quantities = text.vocabulary.units.at(keys, place + 1) if place + 1 < len(keys) else (0, frozenset[str]())
    stop = place + 1 + length
    labels = before[::-1][:LABEL_REACH_WORDS]
    after = clause.words[stop : stop + 2]
    # "4 C temp" and "81% full", unless the words belong to the next number.
    if not any(word.quantity for word in labels) and not any(map(_is_amount, clause.words[stop : stop + 4])):
        labels = [*labels, *after]
    unit = keys[place + 1] if place + 1 < len(keys) and (length or clause.words[place + 1].is_content) else ""
    return Reading(text.spelled(clause.first + place, clause.first + stop), quantities, unit, labels), stop
