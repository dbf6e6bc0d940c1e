"""Dates as people and spreadsheets write them. One that can be read in two ways is never guessed."""

import re
import reprlib
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import TypeVar

from mnemule.crdt.errors import UsageError
from mnemule.node.importers import vocabulary
from mnemule.node.importers.drafts import UnreadableError
from mnemule.node.importers.vocabulary import any_of

DATE_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS: list[list[str]] = [names.split() for names in vocabulary.entry("calendar.months")]
_ZONES: dict[str, int] = vocabulary.entry("calendar.zones")
_AFTER_NOON = vocabulary.phrases("calendar.after_noon")
_NIGHT = vocabulary.phrases("calendar.night")
_HALF = "|".join([r"[ap]\.? ?m\.?", *(any_of(f"calendar.{part}") for part in ("before_noon", "after_noon", "night"))])
_CLOCK = (
    rf"(?:(?P<half_before>{_HALF}) ?)?(?P<hour>\d\d?)(?:[:.]| ?h ?)(?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf" ?(?:(?P<half>{_HALF})|uhr|h|hrs)? ?\(?(?:z|utc|gmt|(?P<zone>{'|'.join(_ZONES)}))? ?"
    r"(?:(?P<sign>[+-])(?P<offset_hours>\d\d?)(?::?(?P<offset_minutes>\d\d))?)?\)?"
    r"(?(sign)(?: \([^()]*\)|\[[\w/]+\])?)"  # JavaScript and Java name the zone after its offset.
)
_CLOCK_ALONE = re.compile(_CLOCK)
_WHOLE_DATE_AHEAD = r"(?=\d\d?\.? [^\W\d]{2}|\d+[-/.] ?\w+[-/.])"
_WEEKDAY = (
    rf"(?:(?:{any_of('calendar.weekdays')})\.?,? (?:the |den |le )?"
    rf"|(?:{any_of('calendar.short_weekdays')})\.?,? {_WHOLE_DATE_AHEAD})?"
)
_DAY_AND_CLOCK = re.compile(
    rf"{_WEEKDAY}(?P<day>.+?)(?:(?:t|[,،] ?|,? (?:(?:{any_of('calendar.joiners')}) )?){_CLOCK})?"
)
_CLOCK_AND_DAY = re.compile(rf"{_CLOCK},? (?P<day>.+)")
# As the `date` command writes it, with the year after the time.
_YEAR_AFTER_CLOCK = re.compile(r"(.+ \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)[.日일]?(?: ?\(\w{1,3}\)| \w요일)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:\.| ?[гr]\.)?")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_MONTH = r"(?P<month>[^\W\d_]{3,12})\.?"
_GAP = r",?(?: de | of |[- /])"
_YEAR = r"(?P<year>\d{4}|\d\d)(?: ?[гr]\.)?"
_NAMED = [
    re.compile(_GAP.join((_DAY, _MONTH, _YEAR))),
    re.compile(_GAP.join((_MONTH, _DAY, _YEAR))),
    re.compile(_GAP.join((r"(?P<year>\d{4})", _MONTH, _DAY))),
    re.compile(rf"(?P<day>\d\d){_MONTH}(?P<year>\d{{4}})"),
]
# Each has the gap that its year would follow. "Mar-24" is left out, since spreadsheets write a month so.
_YEARLESS = [
    re.compile(r"\d\d?(?P<gap>[-/.])\d\d?\.?"),
    re.compile(rf"{_DAY}(?: de| of)?(?P<gap>[- /]){_MONTH}"),
    re.compile(rf"{_MONTH}(?P<gap> ){_DAY}"),
]
# As ships and radio logs write it. A spreadsheet drops the zero of 0830.
_BARE_CLOCK = r"(?P<hour>[01]?\d|2[0-3])(?P<minute>[0-5]\d)(?P<rest> ?(?:h|hrs|z|utc|gmt))?"
_BARE_CLOCK_ALONE = re.compile(_BARE_CLOCK, re.IGNORECASE)
_BARE_CLOCK_AFTER_DAY = re.compile(rf"(?P<day>\d+[-/.]\w+[-/.]\d+|.+ \d{{4}}),? (?=\d{{4}}){_BARE_CLOCK}")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]")
_DATE_MAX_CHARS = 96
# MongoDB and Firestore write a time as an object, with its value under one of these keys.
_WRAPPER_KEYS = ("$date", "$numberLong", "_seconds", "seconds")
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# These ranges are far apart, so a number's size tells its unit: days from 1954 to 2119, or Unix time from 1973 on.
_SPREADSHEET_DAYS = (20_000, 80_000)
_UNIX_SECONDS = (1e8, 1e11)
# Computers in Thailand count the years of the Buddhist era.
_BUDDHIST_YEARS = range(2443, 2643)
_BUDDHIST_LEAD_YEARS = 543
_FIRST_TWO_DIGIT_YEAR = 69  # As in POSIX.
_A_LEAP_YEAR = 2024
_Value = TypeVar("_Value")


def read_time(value: object, order: str | None = None) -> datetime | None:
    """Returns the time, or None for an empty value. One with no offset is in UTC, so every node reads it alike."""
    if value is None or not (text := _plain(value)):
        return None
    if (moment := _moment(text, order)) is None:
        if lacks_a_year(value):
            raise UsageError(
                f"the date {reprlib.repr(value)} has no year; write it in the date or, "
                "if all rows are of one year, in the file's name or a title above the table"
            )
        raise UsageError(
            f"{reprlib.repr(value)} can't be read as a date; write it like 2024-03-15 or 2024-03-15T10:30:00Z"
        )
    return moment


def time_if_any(value: object, order: str | None = None) -> datetime | None:
    """Returns the time, or None if the value is not a date."""
    return None if value is None else _moment(_plain(value), order)


def time_in_any_order(value: object) -> datetime | None:
    """Returns one of the times that a value may be. It tells a date from other values before their order is known."""
    return time_if_any(value, "dmy") or time_if_any(value, "mdy")


def is_clock(value: object) -> bool:
    """Returns whether the value is a time of day. "1.30" is not, since it may as well be a number."""
    return isinstance(value, str) and not _NUMBER.fullmatch(value) and bool(_CLOCK_ALONE.fullmatch(_plain(value)))


def are_bare_clocks(values: Sequence[object]) -> bool:
    """Returns whether these are all times such as 0830. Numbers of three digits alone may as well be minutes."""
    found = [_BARE_CLOCK_ALONE.fullmatch(str(value)) for value in values if not is_clock(value)]
    return all(found) and any(len(parts["hour"]) == 2 for parts in found if parts)


def with_colon(clock: str) -> str:
    """Returns a time such as 0830 as 08:30, and any other text as it is."""
    parts = _BARE_CLOCK_ALONE.fullmatch(clock)
    return f"{parts['hour']:0>2}:{parts['minute']}{parts['rest'] or ''}" if parts else clock


def lacks_a_year(value: object) -> bool:
    """Returns whether a value is a day and a month, with or without a time."""
    dated = with_year(value, _A_LEAP_YEAR)
    return dated != value and time_in_any_order(dated) is not None


def with_year(value: _Value, year: int | None) -> _Value | str:
    """Returns a date such as "15 Mar" with this year in it, and any other value as it is."""
    whole = _day_and_clock(_plain(value)) if year and isinstance(value, str) else None
    if whole is None:
        return value
    for pattern in _YEARLESS:
        if parts := pattern.fullmatch(whole["day"]):
            day = f"{whole['day'].removesuffix('.')}{parts['gap']}{year}"
            return whole.string[: whole.start("day")] + day + whole.string[whole.end("day") :]
    return value


def has_clock(text: str) -> bool:
    whole = _day_and_clock(_plain(text))
    return bool(whole and whole["hour"])


def settle_order(dates: Iterable[tuple[int, object]]) -> str | None:
    """Returns the order of day and month that a file's dates show, or None if no date depends on it."""
    examples: dict[str | None, str] = {}
    for line, value in dates:
        if orders := _orders_of(_plain(value)):
            examples.setdefault(orders[0] if len(orders) == 1 else None, f"{value!r} on line {line}")
    shown = [order for order in examples if order]
    if None in examples and len(shown) != 1:
        mixed = f", and the file has both {examples['dmy']} and {examples['mdy']}" if shown else ""
        raise UnreadableError(
            f"the date {examples[None]} is ambiguous: the day or the month may come first{mixed}. "
            "Give the date order (--date-order dmy or mdy)"
        )
    return shown[0] if len(shown) == 1 else None


def is_ambiguous(value: object) -> bool:
    return len(_orders_of(_plain(value))) > 1


def _plain(value: object) -> str:
    while isinstance(value, dict) and (keys := [key for key in _WRAPPER_KEYS if key in value]):
        value = value[keys[0]]
    text = "?" if isinstance(value, list | dict) else str(value)
    if len(text) > _DATE_MAX_CHARS and len(text := text.strip()) > _DATE_MAX_CHARS:
        return "?"
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _DIRECTION_MARKS.sub("", text))
        text = "".join(str(unicodedata.decimal(char, char)) for char in text)
    return " ".join(text.lower().split())


def _day_and_clock(text: str) -> re.Match[str] | None:
    if moved := _YEAR_AFTER_CLOCK.fullmatch(text):
        text = moved.expand(r"\1 \3 \2")
    elif bare := _BARE_CLOCK_AFTER_DAY.fullmatch(text):
        text = bare.expand(r"\g<day> \g<hour>:\g<minute>\g<rest>")
    return (":" in text[:3] and _CLOCK_AND_DAY.fullmatch(text)) or _DAY_AND_CLOCK.fullmatch(text)


@lru_cache(maxsize=256)
def _orders_of(text: str) -> list[str]:
    """Returns the orders in which a date can be read, or none if its meaning doesn't depend on the order."""
    whole = None if text[:4].isdigit() else _day_and_clock(text)
    parts = whole and _YEAR_LAST.fullmatch(whole["day"])
    return _possible_orders(parts) if parts and int(parts[1]) != int(parts[3]) else []


def _possible_orders(parts: re.Match[str]) -> list[str]:
    first, second = int(parts[1]), int(parts[3])
    orders = [order for order, month in (("dmy", second), ("mdy", first)) if 1 <= month <= 12]
    # No country writes the month first with dots.
    return orders[:1] if parts[2] == "." or first == second else orders


@lru_cache(maxsize=256)
def _moment(text: str, order: str | None) -> datetime | None:
    try:
        moment = _parse(text, order) if any(map(str.isdigit, text)) else None
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def _parse(text: str, order: str | None) -> datetime | None:
    if _NUMBER.fullmatch(text) and len(text.lstrip("0")) == len(text) and not re.fullmatch(r"\d{8}|\d{14}", text):
        return _from_number(float(text.replace(",", ".")))
    if text.isdigit():
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    whole = _day_and_clock(text)
    if whole and (day := _day(whole["day"], order)):
        return datetime.combine(day, _clock(whole) if whole["hour"] else time.min)
    return datetime.fromisoformat(text.upper())


def _from_number(number: float) -> datetime | None:
    if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= number / per_second < _UNIX_SECONDS[1]:
            return _UNIX_EPOCH + timedelta(seconds=number / per_second)
    return None


def _day(text: str, order: str | None) -> date | None:
    if parts := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, parts.groups()))
    if parts := _YEAR_LAST.fullmatch(text):
        orders = [order] if order else _possible_orders(parts)
        if len(orders) != 1:
            return None
        named = dict(zip(orders[0], parts.group(1, 3, 4), strict=True))
        return date(_year(named["y"]), int(named["m"]), int(named["d"]))
    for pattern in _NAMED:
        if (parts := pattern.fullmatch(text)) and (month := _month(parts["month"])):
            return date(_year(parts["year"]), month, int(parts["day"]))
    return None


@lru_cache(maxsize=256)
def _month(start: str) -> int | None:
    """Returns the month whose name starts so in any language, unless that fits two months."""
    months = [month for month, names in enumerate(_MONTHS, 1) if any(name.startswith(start) for name in names)]
    return months[0] if len(months) == 1 else None


def _year(digits: str) -> int:
    year = int(digits)
    if year in _BUDDHIST_YEARS:
        return year - _BUDDHIST_LEAD_YEARS
    return year if len(digits) > 2 else year + (1900 if year >= _FIRST_TWO_DIGIT_YEAR else 2000)


def _clock(parts: re.Match[str]) -> time:
    hour = int(parts["hour"])
    half = parts["half"] or parts["half_before"]
    if half and hour <= 12:
        is_after_noon = half.strip(". m") == "p" or half in _AFTER_NOON or (half in _NIGHT and 6 <= hour < 12)
        hour = hour % 12 + 12 * is_after_noon
    microsecond = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    return time(hour, int(parts["minute"]), int(parts["second"] or 0), microsecond, _zone(parts))


def _zone(parts: re.Match[str]) -> timezone:
    if not parts["sign"]:
        return timezone(timedelta(hours=_ZONES.get(parts["zone"], 0)))
    offset = timedelta(hours=int(parts["offset_hours"]), minutes=int(parts["offset_minutes"] or 0))
    return timezone(-offset if parts["sign"] == "-" else offset)
