"""Time phrases: "last Tuesday", "since 2016", "three weeks ago", "from March to May"."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.words import BREAK, Word, spell

DAY, WEEK, MONTH, YEAR = range(4)
YEARS = range(1900, 2101)
_WRITTEN_YEARS = range(1000, 10_000)
_EDGES = ("since", "until", "for", "within", "on")
_SKIPPED = frozenset({"<article>", "<roughly>"})
_DIGITS = re.compile(r"\d+")
_YEAR_AND_MONTH = re.compile(r"(\d{4})-(\d\d)")
_UNIT_DAYS = (1, 7, 30, 365)
_VAGUE_COUNTS = {"couple": (2, 3), "few": (2, 5), "several": (3, 7)}  # The least and the most that each may mean.


class Window(NamedTuple):
    start: datetime
    end: datetime


class When(NamedTuple):
    """A time phrase. "On Friday" has two readings, and the tense of its clause picks one."""

    back: Window
    ahead: Window
    edge: str = "on"  # "on", "since", "until", "for" (a duration up to now) or "between".
    text: str = ""
    has_year: bool = False
    has_begun: bool = False  # "Since" says so, and "from" doesn't.
    later: Window | None = None  # Of a date that reads two ways, the later reading.


class _Found(NamedTuple):
    first: int
    last: int
    back: Window
    ahead: Window
    edge: str = ""
    has_year: bool = False
    later: Window | None = None


class Calendar:
    """Reads the time phrases of one sentence.

    A fact needs a date that is sure and exact. A search only prefers the notes of a period, and people misremember when
    things were said, so a `loose` calendar takes more phrases for dates and gives relative ones a margin.
    """

    def __init__(self, words: Sequence[Word], pack: Pack, now: datetime, loose: bool = False) -> None:
        self._loose = loose
        # A year or a month that stands alone is a date only beside one of these.
        self._markers = ("<within>", "<of>") if loose else ("<since>", "<until>", "<within>")
        self._words = words
        self._pack = pack
        self._today = datetime(now.year, now.month, now.day, tzinfo=now.tzinfo)

    def around(self, index: int) -> tuple[int, int, When] | None:
        """Returns the start, the end and the meaning of the time phrase whose first time word is at `index`."""
        try:
            found = self._core(index)
        except (ValueError, OverflowError):  # 31 February, or a million years ago.
            return None
        if not found:
            return None
        first, last, back, ahead, edge, has_year, later = found
        text = spell(self._words[first:last])
        while self._has(last, "<daypart>"):
            last += 1
        start = first
        while not _SKIPPED.isdisjoint(self._at(start - 1).tags):
            start -= 1
        if self._has(start - 1, "<onward>"):
            back = ahead  # "Starting Monday" is never last Monday.
        when = When(back, ahead, edge or "on", text, has_year, later=later)
        follows = self._pack.order == "verb-last"
        marker = last if follows else start - 1
        name = next((name for name in _EDGES if self._has(marker, f"<{name}>")), None)
        if name is None:
            return start, last, when
        edge = edge or (name if name in _EDGES[:2] else "on")
        when = when._replace(edge=edge, has_begun=self._has(marker, "<begun>"))
        return (first, last + 1, when) if follows else (start - 1, last, when)

    def _at(self, index: int) -> Word:
        return self._words[index] if 0 <= index < len(self._words) else BREAK

    def _has(self, index: int, tag: str) -> bool:
        return tag in self._at(index).tags

    def _place(self, index: int, table: str) -> int:
        return next(int(tag[len(table) + 2 : -1]) for tag in self._at(index).tags if tag.startswith(f"<{table}:"))

    def _count(self, index: int) -> int | None:
        word = self._at(index)
        if word.key.isdecimal() or "<nth>" in word.tags:
            return int(_DIGITS.findall(word.key)[0])
        return self._pack.numbers.get(word.key)

    def _core(self, index: int) -> _Found | None:
        word = self._at(index)
        if "<day>" in word.tags:
            offset = next(self._pack.days[tag] for tag in sorted(word.tags) if tag in self._pack.days)
            return _fixed(index, index + 1, _period(_shift(self._today, DAY, offset), DAY))
        if "<date>" in word.tags:
            return self._numeric_date(index)
        if "<months>" in word.tags:
            return self._month(index)
        if "<weekdays>" in word.tags:
            return self._weekday(index)
        if "<periods>" in word.tags:
            return self._counted(index) or self._named_period(index)
        if self._loose and (numbers := _YEAR_AND_MONTH.fullmatch(word.key)):
            return self._dated(index, index + 1, int(numbers[1]), int(numbers[2]))
        return self._year(index)

    def _dated(self, first: int, last: int, year: int, month: int, day: int | None = None) -> _Found:
        window = _period(self._today.replace(year, month, day or 1), DAY if day else MONTH)
        return _Found(first, last, window, window, has_year=True)

    def _days_back(self, most: int, least: int) -> Window:
        return Window(self._today - timedelta(days=most), self._today - timedelta(days=least - 1))

    def _numeric_date(self, index: int) -> _Found:
        """Reads a date in figures. The day comes first, unless only the other order fits the tense."""
        text = self._at(index).key
        day, month, year = map(int, _DIGITS.findall(text))
        if "-" in text:
            day, year = year, day
        elif month > 12:
            day, month = month, day
        readings = [_period(self._today.replace(year, month, day), DAY)]
        if self._pack.month_first_too and "/" in text and month != day <= 12:
            readings.append(_period(self._today.replace(year, day, month), DAY))
        back = next((reading for reading in readings if reading.start <= self._today), readings[0])
        ahead = next((reading for reading in readings if reading.start >= self._today), readings[0])
        later = max(readings) if len(readings) > 1 else None
        return _Found(index, index + 1, back, ahead, has_year=True, later=later)

    def _direction(self, index: int) -> tuple[int, int, int | None]:
        """Returns the range of a word with its "last", "this" or "next", and the step that this means."""
        for tag, step in (("<last>", -1), ("<next>", 1), ("<this>", 0)):
            if self._has(index - 1, tag):
                return index - 1, index + 1, step
            if step and self._pack.head_first and self._has(index + 1, tag):
                return index, index + 2, step
        return index, index + 1, None

    def _year(self, index: int) -> _Found | None:
        beside = self._at(index + 1 if self._pack.order == "verb-last" else index - 1).tags
        if beside.isdisjoint(self._markers):
            return None
        year = self._count(index)
        if year is None or year not in YEARS or self._has(index + 1, "<unit>"):
            return None
        window = _period(self._today.replace(year, 1, 1), YEAR)
        end = self._count(index + 2) if self._has(index + 1, "<through>") else None
        if end is not None and end in YEARS and end >= year:
            window = Window(window.start, self._today.replace(end + 1, 1, 1))
            return _Found(index, index + 3, window, window, "between", has_year=True)
        return _Found(index, index + 1, window, window, has_year=True)

    def _month(self, index: int) -> _Found | None:
        month = self._place(index, "months") + 1
        first, last, step = self._direction(index)
        before = index - 1 - (self._has(index - 1, "<of>") or self._at(index - 1).key == ".")
        day = self._count(before) if not self._has(before, "<article>") else None
        if day is not None and day <= 31:
            first = before
        elif self._at(last).key[:1].isdigit() and (day := self._count(last)) is not None and day <= 31:
            last += 1
        else:
            day = None
        after = last + (self._has(last, "<of>") or self._at(last).key == ",")
        unit = DAY if day else MONTH
        if (year := self._count(after)) is not None and year in (_WRITTEN_YEARS if self._loose else YEARS):
            return self._dated(first, after + 1, year, month, day)
        beside = self._at(last if self._pack.order == "verb-last" else first - 1).tags
        if last - first == 1 and beside.isdisjoint((*self._markers, "<roughly>")):
            return None  # "May" and "June" are also people.
        window = _period(self._today.replace(month=month, day=day or 1), unit)
        begun, over = window.start <= self._today, window.end <= self._today
        back = _period(_shift(window.start, YEAR, 0 if (over if step == -1 else begun) else -1), unit)
        ahead = _period(_shift(window.start, YEAR, 1 if (begun if step == 1 else over) else 0), unit)
        return _either(first, last, back, ahead, step)

    def _weekday(self, index: int) -> _Found | None:
        if self._has(index - 1, "<every>") or self._has(index - 2, "<every>"):
            return None
        first, last, step = self._direction(index)
        if len(self._at(index).key) <= 3 and step is None and not self._has(index - 1, "<on>"):
            return None  # "sat", "sun"
        since = (self._today.weekday() - self._place(index, "weekdays")) % 7
        back = _period(_shift(self._today, DAY, -(since or (7 if step else 0))), DAY)
        ahead = _period(_shift(self._today, DAY, 7 - since), DAY)
        return _either(first, last, back, ahead, step)

    def _named_period(self, index: int) -> _Found | None:
        first, last, step = self._direction(index)
        if step is None or self._has(last, "<of>") or (self._has(last, "<possessive>") and not self._loose):
            return None
        unit = self._place(index, "periods")
        if self._loose and step == -1:  # It may mean the calendar's last week, or the last seven days.
            return _fixed(first, last, self._days_back(2 * _UNIT_DAYS[unit] - 1, 0))
        window = _period(_shift(self._today, unit, step), unit)
        if self._has(index, "<weekend>"):
            window = Window(window.end - timedelta(days=2), window.end)
            if step == 0 and window.start > self._today:
                return _Found(first, last, Window(*(edge - timedelta(days=7) for edge in window)), window)
        return _fixed(first, last, window)

    def _counted(self, index: int) -> _Found | None:
        """Reads a counted period, such as "three weeks ago", "for six years" or "in two days"."""
        count = self._count(index - 1)
        first = index - (count is not None)
        while not _SKIPPED.isdisjoint(self._at(first - 1).tags):
            first -= 1
        unit = self._place(index, "periods")
        after = self._at(index + 1).tags
        marks = after if self._pack.order == "verb-last" else self._at(first - 1).tags
        start, last = (first, index + 2) if marks is after else (first - 1, index + 1)
        if self._loose and "<ago>" in after and (window := self._roughly_ago(index, count, unit)):
            return _fixed(first, index + 2, window)
        if count is None:  # "For years" dates nothing, but says that it still holds.
            today = _period(self._today, DAY)
            lasting = first == index and not marks.isdisjoint(("<for>", "<since>"))
            return _Found(start, last, today, today, "for") if lasting else None
        then = _period(_shift(self._today, unit, -count), DAY)
        if "<ago>" in after and not self._pack.head_first:
            return _fixed(first, index + 2, then)
        if "<for>" in marks or "<since>" in marks:
            return _Found(start, last, then, then, "for")
        if self._is_bare_duration(first, index):
            return _Found(first, index + 1, then, then, "for")
        if "<ago>" in marks:
            return _fixed(start, last, then)
        if "<hence>" in marks:
            return _fixed(start, last, _period(_shift(self._today, unit, count), DAY))
        if self._has(first - 1, "<last>"):
            window = Window(then.start, self._today + timedelta(days=1))
            return _Found(first - 1, index + 1, window, window, "for")
        return None

    def _roughly_ago(self, index: int, count: int | None, unit: int) -> Window | None:
        """Returns the days that "two weeks ago" or "a few weeks ago" may mean, with half a unit on either side."""
        amount = self._at(index - 1).key.removeprefix("a ").removesuffix(" of")
        least, most = _VAGUE_COUNTS.get(amount, (count, count))
        if least is None or most is None:
            return None
        days = _UNIT_DAYS[unit]
        return self._days_back(most * days + days // 2, least * days - days // 2)

    def _is_bare_duration(self, first: int, period: int) -> bool:
        """Whether a count of periods is a duration that lacks its "for", as in "been at Acme three years"."""
        lasted = any("<copula>" in word.tags and "<participle>" in word.tags for word in self._words[:first])
        return lasted and self._at(first - 1).content and not self._at(period + 1).content


def _fixed(first: int, last: int, window: Window) -> _Found:
    return _Found(first, last, window, window)


def _either(first: int, last: int, back: Window, ahead: Window, step: int | None) -> _Found:
    return _Found(first, last, ahead if step == 1 else back, back if step == -1 else ahead)


def _shift(day: datetime, unit: int, count: int) -> datetime:
    if unit in (DAY, WEEK):
        return day + timedelta(days=count * (7 if unit == WEEK else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == YEAR else 1), 12)
    moved = day.replace(year, month + 1, 1) + timedelta(days=day.day - 1)
    return moved if moved.month == month + 1 else moved - timedelta(days=moved.day)


def _period(day: datetime, unit: int) -> Window:
    """Returns the day, week, month or year that `day` is in."""
    if unit == WEEK:
        day -= timedelta(days=day.weekday())
    elif unit != DAY:
        day = day.replace(month=day.month if unit == MONTH else 1, day=1)
    return Window(day, _shift(day, unit, 1))
