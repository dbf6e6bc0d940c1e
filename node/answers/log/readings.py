"""The measured values in an entry: "temp 4.2C", "gauge reads 2.5 bar", "SCC 180"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mnemule.node.answers.language.clauses import Clause
from mnemule.node.answers.language.words import Word
from mnemule.node.answers.log.matches import Match

# How far a number may stand from the words that say what it measures, as in "temperature in fridge 2 was 2.5".
LABEL_REACH_WORDS = 10
TARGET_REACH_WORDS = 3
_DATE_BEFORE = re.compile(r"\d[-/]$")
_DATE_OR_CLOCK_AFTER = re.compile(r"-\d|/(?:0?\d|1[0-2])\b| ?[ap]m\b|(?:st|nd|rd|th)\b", re.IGNORECASE)
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")


class Reading(NamedTuple):
    match: Match
    shown: str  # The number and its unit, as they are written.
    value: float
    quantities: frozenset[str]  # Those that its unit may measure.
    unit: str  # The stem of the word after the number, if that may be a unit which the vocabulary lacks.
    labels: list[Word]  # The words that may say what it measures, the nearest first.

    @property
    def quantity(self) -> str | None:
        """What the words beside it say is measured."""
        return next((word.quantity for word in self.labels if word.quantity), None)

    @property
    def nouns(self) -> list[Word]:
        """The labels that are neither the thing's name nor a word for a quantity: the "oil" of "oil pressure"."""
        nouns = (word for word in self.labels if word.is_content and not (word.is_in_name or word.quantity))
        return [word for word in nouns if not word.is_a("function") or word.is_a("component")]


def readings_in(match: Match) -> Iterator[Reading]:
    """Yields the values that an entry gives for its thing, leaving out targets, plans, dates and times."""
    lead: list[Word] = []
    for clause in match.clauses:
        # In "Pressure: 3.1 bar", the label is a clause of its own.
        lead = [] if clause.starts_sentence else lead
        resume = 0
        for place, word in enumerate(clause.words):
            if place < resume or not _is_amount(word, match.entry.text.written):
                continue
            before = clause.words[resume:place]
            reading, resume = _reading_at(match, clause, place, [*lead, *before])
            lead = []
            is_target = any(each.is_a("target") for each in before[-TARGET_REACH_WORDS:])
            is_a_code = bool(before) and before[-1].is_a("label") and not before[-1].quantity
            if not (is_target or is_a_code or clause.is_intended(place) or clause.is_question):
                yield reading
        lead = [*lead, *clause.words] if not resume else []


def _is_amount(word: Word, written: str) -> bool:
    if not word.is_number or word.is_in_name or ":" in word.key or word.key.count(".") > 1:
        return False
    is_in_a_date = _DATE_BEFORE.search(written[max(word.start - 2, 0) : word.start])
    return not is_in_a_date and not _DATE_OR_CLOCK_AFTER.match(written, word.end)


def _reading_at(match: Match, clause: Clause, place: int, before: list[Word]) -> tuple[Reading, int]:
    """Returns the reading whose number is at this place, and the place after it and its unit."""
    text = match.entry.text
    keys = [word.key for word in clause.words]
    length, quantities = text.vocabulary.units.at(keys, place + 1)
    stop = place + 1 + length
    if keys[stop : stop + 1] == ["/"] and stop + 1 < len(keys) and clause.words[stop + 1].is_number:
        stop += 2  # As in "138/88".
    labels = before[::-1][:LABEL_REACH_WORDS]
    after = clause.words[stop : stop + 3]
    # As in "81% full" and "135 milkings", unless those words belong to the next number.
    if not any(word.is_amount for word in after):
        labels += after[:2]
    unit = after[0].stem if after and not length and after[0].is_content and not after[0].is_in_name else ""
    shown = text.spelled(clause.first + place, clause.first + stop)
    return Reading(match, shown, _value(keys[place]), quantities - {"multiple"}, unit, labels), stop


def _value(number: str) -> float:
    digits = _THOUSANDS.sub("", number).replace(",", ".").replace("−", "-")
    whole, _, fraction = digits.rpartition(".")
    return float(f"{whole.replace('.', '')}.{fraction}" if whole else digits)
