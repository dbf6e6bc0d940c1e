"""Finding a date in a line of text: at its start, as all that it says, or among the words of a title."""

import re
from functools import lru_cache

from mnemule.node.importers import vocabulary
from mnemule.node.importers.date_columns import tells_of_another_time
from mnemule.node.importers.dates import time_in_any_order

LINE_MAX_CHARS = 200
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d{4}|\d\d?\.\d\d?\.\d{4}|\d\d?\. \d\d?\. \d{4}"
    r"|\d{4} ?[年년] ?\d\d? ?[月월] ?\d\d?[日일]"
)
# "1/2/24" may be a fraction or a part's number, so a short year needs its zeros or a sign that it is a date.
_SHORT_DAY = r"\d\d[/.]\d\d[/.]\d\d(?![/.]?\d)|\d\d?/\d\d?/\d\d(?=,? \d\d?:\d\d|:| [-–]|\]|$)"
_NAMED_DAY = (
    r"\d\d?(?:st|nd|rd|th|er|\.)?(?: de| of)?[ -][^\W\d]{3,12}\.?,?(?: de)?[ -]\d{4}"
    r"|[^\W\d]{3,10}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}"
)
_TIME = r"(?:T|,? )\d\d?:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d| [+-]\d\d[03]0$|\s?[AaPp][Mm]\b)?"
_TIME_FIRST = r"\d\d?:\d\d(?:\s?[AaPp][Mm])? "  # As Notepad stamps a log.
_WEEKDAYS = "|".join(sorted(vocabulary.words("calendar.weekdays")))
_LABELS = "|".join(sorted(vocabulary.words("columns.dates.day")))
_LEADING_DATE = re.compile(
    rf"(?:[-=#~]{{2,80}} ?)?[\[*_(]{{0,4}}(?i:(?:{_LABELS})[*_ ]{{0,3}}[:：][*_\s]{{0,4}})?(?i:(?:{_WEEKDAYS})\.?,? )?"
    rf"((?:{_TIME_FIRST})?(?:{_DAY}|{_SHORT_DAY}|{_NAMED_DAY})(?:{_TIME})?)(?!\d)"
)
_DATE_AMONG_WORDS = re.compile(rf"(?<![^\s_(\[])(?:{_DAY}|{_NAMED_DAY})(?![^\s_)\],:])")
_DECORATION = ":]*_) -=#~"


def leading_date(text: str) -> str | None:
    """Returns what is shaped like a date at the start of a text, after any weekday, rule or label such as "Date:"."""
    leading = _LEADING_DATE.match(text)
    return leading[1] if leading else None


def starts_with_a_date(text: str) -> bool:
    return time_in_any_order(leading_date(text)) is not None


def lone_date(text: str) -> str | None:
    """Returns the date if that is all that the text says."""
    leading = _LEADING_DATE.match(text)
    is_alone = leading and not text[leading.end() :].strip(_DECORATION) and time_in_any_order(leading[1])
    return leading[1] if leading and is_alone else None


@lru_cache(maxsize=64)
def date_in_title(title: str) -> str | None:
    """Returns the one date in a title such as "Meeting of 22 March 2024". A deadline or a period gives none."""
    if len(title) > LINE_MAX_CHARS or tells_of_another_time(title):
        return None
    dates: list[str] = [date for date in _DATE_AMONG_WORDS.findall(title) if time_in_any_order(date)]
    return dates[0] if len(dates) == 1 else None
