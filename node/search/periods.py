"""The days that a query names, and whether it asks about the past."""

import re
from contextlib import suppress
from datetime import date

from mnemule.palace.text.analysis import terms

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
# Loading the language packs would slow a new process's first search. Only facts, or one of these words, need them.
_MAY_NAME_PERIOD = re.compile(
    rf"\b(?:\d{{4}}|ago|last|past|today|yesterday|{'|'.join(f'{month}|{month[:3]}' for month in _MONTHS.split())})\b"
)
# A version such as 1.2.10 has no year of four digits, and seldom two digits in every part.
_NUMERIC_DATE = re.compile(r"(?<![\w./-])(\d\d?)([./-])(\d\d?)\2(\d{4}|(?<=\d\d.\d\d.)\d\d|(?<=/)\d\d)(?![\w/-]|\.\d)")
_LOOKS_BACK = re.compile(
    r"\b(?:used? to|previous(?:ly)?|original(?:ly)?|initial(?:ly)?|former(?:ly)?|earlier|at first|back then|history"
    r"|(?:my|our|the|his|her|their) (?:old|first)|(?:did|was|were|had)\b.*\bbefore"
    r"|(?:when|why|how long|how many \w+|what (?:year|month|day|date)) (?:did|was|were|had))\b",
    re.IGNORECASE,
)
_OF_NO_SUBJECT = frozenset(
    terms(
        f"""{_MONTHS} jan feb mar apr jun jul aug sep sept oct nov dec {_WEEKDAYS} th st nd rd
        today yesterday day week weekend month year last past ago two three four five six couple
        happen go say tell talk discuss work write note log record report entry event news show list anything everything
        """
    )
)


def with_iso_dates(text: str) -> str:
    """Returns a text with dates such as 18.04.2026 as 2026-04-18. The day comes first, unless that gives no date."""
    return _NUMERIC_DATE.sub(_as_iso, text)


def _as_iso(match: re.Match[str]) -> str:
    first, second, year = int(match[1]), int(match[3]), int(match[4])
    year += 2000 if year < 100 else 0
    for day, month in ((first, second), (second, first)):
        with suppress(ValueError):
            return date(year, month, day).isoformat()
    return match[0]


def may_name_period(text: str) -> bool:
    return _MAY_NAME_PERIOD.search(text.lower()) is not None


def has_no_subject(asked: tuple[str, ...]) -> bool:
    """Whether a query's terms say only when, as in "What happened on 18 April?"."""
    return all(term in _OF_NO_SUBJECT or term[0].isdigit() for term in asked)


def looks_back(text: str) -> bool:
    """Whether a query asks how things were, so that a note that has been overtaken is the answer."""
    return _LOOKS_BACK.search(text) is not None
