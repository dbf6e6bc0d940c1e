"""The stretch of time that an English query names, such as "in March 2025" or "two weeks ago". Days are UTC."""

import calendar
import re
from datetime import date
from typing import NamedTuple

DAY_MS = 86_400_000

_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_NUMBERS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_UNIT_DAYS = {"day": 1, "night": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
_VAGUE_COUNTS = {"a": (1, 1), "couple": (2, 3), "few": (2, 5), "several": (3, 7)}
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"

_ISO_DATE = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")
_NAMED_DATE = re.compile(
    rf"\b(in |during |of |last )?(?:{_DAY} (?:of )?)?({_MONTHS})\b(?: {_DAY}\b)?(?:,? ?(\d{{4}})\b)?"
)
_YEAR = re.compile(r"\b(?:in|during|of) ((?:19|20)\d\d)\b")
_AGO = re.compile(rf"\b(\d{{1,3}}|{_NUMBERS}|{'|'.join(_VAGUE_COUNTS)})(?: of)? (day|week|month|year)s? ago\b")
_LAST = re.compile(rf"\b(?:last|past) (night|weekend|week|month|year|{_WEEKDAYS})\b")
_NEAR_DAY = re.compile(r"\b(today|yesterday)\b")
_ANY_CUE = re.compile(rf"\d|ago|[lp]ast|day|{_MONTHS}")  # Most queries have none, and need no other pattern.


class Period(NamedTuple):
    """In days since 1970, both ends included."""

    first: int
    last: int


def named_period(text: str, now_ms: int) -> Period | None:
    text, today = " ".join(text.lower().split()), now_ms // DAY_MS
    if not _ANY_CUE.search(text):
        return None
    try:
        return _absolute(text, today) or _relative(text, today)
    except (ValueError, OverflowError):  # Something like 31 February, which names no day.
        return None


def _absolute(text: str, today: int) -> Period | None:
    if found := _ISO_DATE.search(text):
        return _calendar_period(int(found[1]), int(found[2]), found[3])
    for preposition, day_before, name, day_after, year in _NAMED_DATE.findall(text):
        day, month = day_before or day_after, _MONTHS.split("|").index(name) + 1
        if year:
            return _calendar_period(int(year), month, day)
        if day or preposition:  # Alone, "may" and "march" are more often verbs, and "june" a name.
            now = date.fromordinal(today + _EPOCH)
            return _calendar_period(now.year - (month > now.month), month, day)
    if found := _YEAR.search(text):
        return Period(_day(int(found[1]), 1, 1), _day(int(found[1]), 12, 31))
    return None


def _relative(text: str, today: int) -> Period | None:
    if found := _AGO.search(text):
        (least, most), unit = _counts(found[1]), _UNIT_DAYS[found[2]]
        return Period(today - most * unit - unit // 2, today - least * unit + unit // 2)
    if found := _LAST.search(text):
        if found[1] in _UNIT_DAYS:  # It may mean the calendar's last week or the last seven days.
            return Period(today - 2 * _UNIT_DAYS[found[1]] + 1, today)
        weekday = date.fromordinal(today + _EPOCH).weekday()
        day = today - 1 - (weekday - 1 - _WEEKDAYS.split("|").index(found[1])) % 7
        return Period(day, day)
    if found := _NEAR_DAY.search(text):
        day = today - (found[1] == "yesterday")
        return Period(day, day)
    return None


def _counts(amount: str) -> tuple[int, int]:
    """The least and the most that it may mean."""
    if amount in _VAGUE_COUNTS:
        return _VAGUE_COUNTS[amount]
    count = int(amount) if amount.isdigit() else _NUMBERS.split("|").index(amount) + 1
    return count, count


def _calendar_period(year: int, month: int, day: str | None) -> Period:
    if day:
        return Period(_day(year, month, int(day)), _day(year, month, int(day)))
    return Period(_day(year, month, 1), _day(year, month, calendar.monthrange(year, month)[1]))


def _day(year: int, month: int, day: int) -> int:
    return date(year, month, day).toordinal() - _EPOCH
