"""The days that a question asks about, and the day that an entry tells of."""

import re
from collections.abc import Callable, Iterator
from datetime import MINYEAR, date, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from mnemule.node.answers.language.texts import Text

if TYPE_CHECKING:  # The extractor takes longer to import than most questions take to answer.
    from mnemule.trace.extract.time_phrases import TimePhrase

# Finds the time phrases of a text, with the relative ones counted from a moment.
TimePhrases = Callable[[str, datetime], list["TimePhrase"]]

_DAY = timedelta(days=1)
_FIGURES = re.compile(r"\d{4}|\d[./-]\d\d?[./-]\d")
_YEAR_AND_MONTH = re.compile(r"\b((?:19|20)\d\d)-(0[1-9]|1[0-2])\b(?!-)")


class Period(NamedTuple):
    """A stretch of days, with both ends included."""

    first: date = date.min
    last: date = date.max

    def holds(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __str__(self) -> str:
        if self.first == self.last:
            return f"on {self.first}"
        if self.last == date.max:
            return f"since {self.first}"
        return f"until {self.last}" if self.first == date.min else f"from {self.first} to {self.last}"


ALL_DAYS = Period()


_Mark = tuple[int, int, frozenset[str]]  # A phrase of the vocabulary's table of periods: its range and its labels.


class _Stretch(NamedTuple):
    """The characters of a text that name some days."""

    start: int
    end: int
    days: Period
    has_year: bool
    source: "TimePhrase | None" = None


class _Phrase(NamedTuple):
    """A time phrase: the range of its words, its days, and what the words before it make of them."""

    first: int
    stop: int
    days: Period
    edges: frozenset[str]
    has_year: bool

    @property
    def is_a_year(self) -> bool:
        return self.days == Period(date(self.days.first.year, 1, 1), date(self.days.first.year, 12, 31))


def asked_period(text: Text, now: datetime, time_phrases: TimePhrases) -> tuple[Period, set[int]]:
    """Returns the period that a question names, and the places of the words that name it."""
    phrases = _with_years(sorted(_phrases(text, now, time_phrases)))
    period = ALL_DAYS
    for place, phrase in enumerate(phrases):
        opens_range = place + 1 < len(phrases) and "to" in phrases[place + 1].edges
        closes_range = place > 0 and "to" in phrase.edges
        bounds = _bounds(phrase, opens_range, closes_range)
        if closes_range and period.first > bounds.last and not phrases[place - 1].has_year:
            period = _in_year(period, max(period.first.year - 1, MINYEAR))  # "From November to February."
        period = Period(max(period.first, bounds.first), min(period.last, bounds.last))
    return period, {place for phrase in phrases for place in range(phrase.first, phrase.stop)}


def told_period(text: Text, stop: int, written_at: datetime, time_phrases: TimePhrases) -> Period | None:
    """Returns the days that an entry's first `stop` words give for what it tells, as in "serviced yesterday"."""
    opening = text.spelled(0, stop)
    if not any(word.is_a("time") for word in text.words[:stop]) and not _FIGURES.search(opening):
        return None
    for phrase in time_phrases(text.written[: text.words[stop - 1].end], written_at):
        before = [word for word in text.words if word.start < phrase.start]
        is_in_name = any(word.is_in_name and word.start < phrase.end and word.end > phrase.start for word in text.words)
        is_of_another_event = any(word.is_a("reference", "pending", "intent", "supposition") for word in before)
        if phrase.when.edge == "on" and not (phrase.is_bare or is_in_name or is_of_another_event):
            start, end = phrase.when.back
            return Period(start.date(), min(end.date() - _DAY, written_at.date())) if start <= written_at else None
    return None


def _phrases(text: Text, now: datetime, time_phrases: TimePhrases) -> list[_Phrase]:
    marks = list(text.vocabulary.of_periods.find([word.key for word in text.words]))
    found: list[_Phrase] = []
    for start, end, days, has_year, source in _stretches(text, marks, now, time_phrases):
        places = [at for at, word in enumerate(text.words) if start <= word.start < end]
        if not places:
            continue
        stop = places[-1] + 1
        first, edges = _edges(text, marks, places[0], stop)
        if any(mark_first == stop and "onwards" in labels for mark_first, _, labels in marks):
            stop += 1
            edges |= {"since"}
        if source and source.when.edge == "between":
            edges = frozenset()
        elif source and source.when.edge == "on" and "rolling" in edges:
            # "The past year" runs up to today, where "last year" is the calendar's.
            length = days.last - days.first + _DAY
            days = Period(date.fromordinal(max(now.toordinal() - length.days, 1)), now.date())
        follows_a_phrase = any(other.stop >= first for other in found)
        if edges or follows_a_phrase or not (source and source.is_bare):
            found.append(_Phrase(first, stop, days, edges, has_year))
    return found


def _stretches(text: Text, marks: list[_Mark], now: datetime, time_phrases: TimePhrases) -> Iterator[_Stretch]:
    """Yields the quarters and the months in figures, which the extractor's calendar lacks, and then what that finds."""
    for first, stop, labels in marks:
        for label in (label for label in labels if label.startswith("months_")):
            opening, closing = map(int, label.split("_")[1:])
            days = _months(max(now.year - (opening > now.month), MINYEAR), opening, closing)
            yield _Stretch(text.words[first].start, text.words[stop - 1].end, days, has_year=False)
    for match in _YEAR_AND_MONTH.finditer(text.written):
        yield _Stretch(*match.span(), _months(int(match[1]), int(match[2]), int(match[2])), has_year=True)
    # Loading the calendar is slow, and most questions name no time.
    dated = (word.is_a("time", "now", "ask:period") and not word.is_a("undated") for word in text.words)
    if any(dated) or _FIGURES.search(text.written):
        for phrase in time_phrases(text.written, now):
            start, end = phrase.when.back
            last = now.date() if phrase.when.edge == "for" else end.date() - _DAY
            yield _Stretch(phrase.start, phrase.end, Period(start.date(), last), phrase.when.has_year, phrase)


def _edges(text: Text, marks: list[_Mark], first: int, stop: int) -> tuple[int, frozenset[str]]:
    """Returns the start and the labels of the words that lead up to a phrase, such as "since the start of"."""
    edges: set[str] = set()
    for mark_first, mark_stop, labels in reversed(marks):
        between = text.words[mark_stop:first]
        if mark_first >= stop or any(label.startswith("months_") for label in labels):
            continue
        if len(between) > 1 or any(word.stem or not word.key.isalpha() for word in between):
            break
        if "within" in edges and "within" not in labels and mark_first < first:
            break  # The "after" of "looked after in June" is not the phrase's.
        edges |= labels
        first = min(first, mark_first)
        if mark_first == first and not labels.isdisjoint(("since", "after", "before", "until", "between", "to")):
            break
    return first, frozenset(edges)


def _with_years(phrases: list[_Phrase]) -> list[_Phrase]:
    """Joins "June" and "last year" into one phrase, and gives "March" the year of "May 2025" in a range."""
    joined: list[_Phrase] = []
    for phrase in phrases:
        before = joined[-1] if joined else None
        if before is None or before.has_year or before.is_a_year:
            joined.append(phrase)
        elif phrase.is_a_year and phrase.edges <= {"within"}:
            days = _in_year(before.days, phrase.days.first.year)
            joined[-1] = before._replace(stop=phrase.stop, days=days, has_year=True)
        else:
            joined.append(phrase)
    if len(joined) == 2 and not joined[0].has_year and "to" in joined[1].edges and not joined[0].is_a_year:
        joined[0] = joined[0]._replace(days=_in_year(joined[0].days, joined[1].days.first.year))
    return joined


def _bounds(phrase: _Phrase, opens_range: bool, closes_range: bool) -> Period:
    first, last = phrase.days
    edges = phrase.edges
    if "after" in edges or ("since" in edges and "end" in edges):
        return Period(first=first if "start" in edges else min(last, date.max - _DAY) + _DAY)
    if "before" in edges:
        return Period(last=last if "end" in edges else max(first, date.min + _DAY) - _DAY)
    if "until" in edges or closes_range:
        return Period(last=first if "start" in edges else last)
    return Period(first=first) if "since" in edges or opens_range else phrase.days


def _months(year: int, first: int, last: int) -> Period:
    end = date(year, 12, 31) if last == 12 else date(year, last + 1, 1) - _DAY
    return Period(date(year, first, 1), end)


def _in_year(period: Period, year: int) -> Period:
    """Moves a period to another year. The end of February stays the end of February."""

    def moved(day: date) -> date:
        if day == date.max:
            return day
        return _months(year, 2, 2).last if day.month == 2 and (day + _DAY).month == 3 else day.replace(year=year)

    return Period(moved(period.first), moved(period.last))
