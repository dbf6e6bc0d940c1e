"""Dates as people and spreadsheets write them. One that can be read in two ways is never guessed."""

import re
import reprlib
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

from mnemule.crdt.errors import UsageError
from mnemule.node.importers.drafts import UnreadableError

DATE_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = "january february march april may june july august september october november december"
_CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\.?)?\s*(?:z|utc|gmt)?\s*([+-]\d\d(?::?\d\d)?)?"
CLOCK = re.compile(_CLOCK, re.IGNORECASE)
_DAY_AND_CLOCK = re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(.+?)(?:(?:t|,? (?:at )?){_CLOCK})?")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)[.日일]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_NAMED = [
    re.compile(rf"{start},?[- /](?P<year>\d{{4}}|\d\d)") for start in (f"{_DAY}[- /]{_MONTH}", f"{_MONTH}[- /]{_DAY}")
]
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_DATE_MAX_CHARS = 64
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# These ranges are far apart, so a number's size tells its unit: days from 1954 to 2119, or Unix time from 1973 on.
_SPREADSHEET_DAYS = (20_000, 80_000)
_UNIX_SECONDS = (1e8, 1e11)
_FIRST_TWO_DIGIT_YEAR = 69  # As in POSIX.


def read_time(value: object, order: str | None = None) -> datetime | None:
    """Returns the time, or None for an empty value. One with no offset is in UTC, so every node reads it alike."""
    if value is None or not (text := _plain(value)):
        return None
    try:
        moment = _parse(text, order)
    except (ValueError, OverflowError):
        moment = None
    if moment is None:
        raise UsageError(
            f"{reprlib.repr(value)} can't be read as a date; write it like 2024-03-15 or 2024-03-15T10:30:00Z"
        )
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def time_if_any(value: object, order: str | None = None) -> datetime | None:
    """Returns the time, or None if the value is not a date."""
    try:
        return read_time(value, order)
    except UsageError:
        return None


def settle_order(dates: Iterable[tuple[int, object]]) -> str | None:
    """Returns the order of day and month that a file's dates show, or None if no date depends on it."""
    examples: dict[str | None, str] = {}
    for line, value in dates:
        whole = _DAY_AND_CLOCK.fullmatch(_plain(value))
        if not whole or not (parts := _YEAR_LAST.fullmatch(whole[1])) or int(parts[1]) == int(parts[3]):
            continue
        if orders := _possible_orders(parts):
            examples.setdefault(orders[0] if len(orders) == 1 else None, f"{value!r} on line {line}")
    shown = [order for order in examples if order]
    if None in examples and len(shown) != 1:
        mixed = f", and the file has both {examples['dmy']} and {examples['mdy']}" if shown else ""
        raise UnreadableError(
            f"the date {examples[None]} is ambiguous: the day or the month may come first{mixed}. "
            "Give the date order (--date-order dmy or mdy)"
        )
    return shown[0] if len(shown) == 1 else None


def _plain(value: object) -> str:
    text = "?" if isinstance(value, list | dict) else str(value)
    return " ".join(unicodedata.normalize("NFKC", text[:_DATE_MAX_CHARS]).lower().split())


def _possible_orders(parts: re.Match[str]) -> list[str]:
    first, second = int(parts[1]), int(parts[3])
    orders = [order for order, month in (("dmy", second), ("mdy", first)) if 1 <= month <= 12]
    # No country writes the month first with dots.
    return orders[:1] if parts[2] == "." or first == second else orders


def _parse(text: str, order: str | None) -> datetime | None:
    if _NUMBER.fullmatch(text) and len(text.lstrip("0")) == len(text) and not re.fullmatch(r"\d{8}|\d{14}", text):
        return _from_number(float(text.replace(",", ".")))
    if text.isdigit():
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    whole = _DAY_AND_CLOCK.fullmatch(text)
    if whole and (day := _day(whole[1], order)):
        return datetime.combine(day, _clock(*whole.groups("")[1:]) if whole[2] else time.min)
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
    if parts := _NAMED[0].fullmatch(text) or _NAMED[1].fullmatch(text):
        for month, name in enumerate(_MONTHS.split(), 1):
            if name.startswith(parts["month"]):
                return date(_year(parts["year"]), month, int(parts["day"]))
    return None


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (1900 if year >= _FIRST_TWO_DIGIT_YEAR else 2000)


def _clock(hour: str, minute: str, second: str, fraction: str, half: str, offset: str) -> time:
    hours = int(hour) % 12 + 12 * (half == "p") if half and int(hour) <= 12 else int(hour)
    return time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}.{fraction or '0'}{offset}")
