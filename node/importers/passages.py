"""The passages of a page, whatever its format, and the notes that they become.

A passage's id comes from its text, so it stays the same while the page around it changes.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mnemule.node.importers.cells import is_missing
from mnemule.node.importers.date_columns import dating_column
from mnemule.node.importers.dates import is_ambiguous, settle_order, time_if_any, time_in_any_order
from mnemule.node.importers.drafts import NO_ID, Draft
from mnemule.node.importers.files import Source
from mnemule.node.importers.headers import Row, find_header
from mnemule.node.importers.job import Job
from mnemule.node.importers.shapes import filled, key_for
from mnemule.node.notes.records import Record, derived_id

_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d{4}|\d\d?\.\d\d?\.\d{4}"
# "1/2/24" may be a fraction or a part's number, so a short year needs its zeros or a sign that it is a date.
_SHORT_DAY = r"\d\d[/.]\d\d[/.]\d\d(?![/.]?\d)|\d\d?/\d\d?/\d\d(?=,? \d\d?:\d\d|:| [-–]|\]|$)"
_NAMED_DAY = r"\d\d?(?:st|nd|rd|th|\.)?[ -][^\W\d]{3,10}\.?,?[ -]\d{4}|[^\W\d]{3,10}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}"
_TIME = r"(?:T|,? )\d\d?:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d|\s?[AaPp][Mm]\b)?"
_LEADING_DATE = re.compile(
    rf"[\[*_(]{{0,4}}(?:Date: |(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},? )?"
    rf"((?:{_DAY}|{_SHORT_DAY}|{_NAMED_DAY})(?:{_TIME})?)(?!\d)"
)
_DATE_IN_PATH = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_./](\d\d)[-_./](\d\d)(?!\d)|(\d\d)(\d\d)(?:\d{4}|\d{6})?(?![\da-f]))"
)
_DATE_PROPERTIES = ("created_at", "created", "date")


class Passage(NamedTuple):
    line: int | None
    text: str
    headings: tuple[str, ...] = ()  # Those that it stands under, outermost first.
    day: str | None = None  # A date beside it: on a line of its own above, or in its row of a table.
    metadata: Mapping[str, Any] = {}


class Outline:
    """The headings above the place that is being read. One with nothing below it becomes a passage of its own."""

    def __init__(self) -> None:
        self._headings: dict[int, str] = {}
        self._bare: Passage | None = None
        self._day: str | None = None
        self._unused_day: Passage | None = None  # A lone date that heads nothing yet, and may be a fact of its own.
        self._is_announced = False  # Whether the last text ended in a colon.

    def heading(self, line: int | None, depth: int, name: str, **metadata: Any) -> Iterator[Passage]:
        yield from self.close(depth)
        is_said = name and not time_in_any_order(name)
        self._bare = Passage(line, name, self._names(), metadata=metadata) if is_said else None
        self._headings[depth] = name

    def close(self, depth: int = 0) -> Iterator[Passage]:
        """Ends the sections of this depth and below."""
        yield from self._day_as_passage()
        if self._bare and depth <= max(self._headings):
            yield self._bare
            self._bare = None
        self._headings = {level: name for level, name in self._headings.items() if level < depth}
        self._day = None
        self._is_announced = False

    def text(self, line: int | None, text: str, day: str | None = None, **metadata: Any) -> Iterator[Passage]:
        alone = None if self._is_announced else lone_date(text)
        if alone:
            yield from self._day_as_passage()
            self._day = alone
            self._unused_day = Passage(line, text, self._names(), metadata=metadata)
        elif says_something(text):
            self._bare = self._unused_day = None
            self._is_announced = text.endswith(":")
            yield Passage(line, text, self._names(), day or self._day, metadata)

    def _day_as_passage(self) -> Iterator[Passage]:
        if self._unused_day:
            yield self._unused_day
            self._bare = self._unused_day = None

    def table(self, line: int | None, rows: Sequence[Sequence[str]]) -> Iterator[Passage]:
        """Yields a passage for each row, with its cells under their columns' titles if the first row has such."""
        header = find_header([Row(place, list(cells)) for place, cells in enumerate(rows[:2], 1)], ())
        # Two columns are as often a form, with each name beside its value.
        has_titles = header and header.line == 1 and len(rows) > 1 and (header.is_recognised or len(rows[0]) > 2)
        titles, dated = (rows[0], dated_place(rows)) if has_titles else ((), None)
        for place, cells in enumerate(rows[1:] if has_titles else rows):
            pairs = itertools.zip_longest(titles, cells, fillvalue="")
            shown = [f"{title}: {cell}" if title else cell for title, cell in pairs if not is_missing(cell, title)]
            text = ("; " if has_titles or len(shown) != 2 else " " if shown[0].endswith(":") else ": ").join(shown)
            day = cells[dated] if dated is not None and dated < len(cells) else None
            yield from self.text(line and line + place, text, day)

    def _names(self) -> tuple[str, ...]:
        return tuple(filter(None, self._headings.values()))


def dated_place(rows: Sequence[Sequence[str]]) -> int | None:
    """Returns the place of the column that dates the rows below a header."""
    titles = list(rows[0])
    columns = ([row[place] for row in rows[1:] if row[place:] and row[place]] for place in range(len(titles)))
    name = dating_column(dict(zip(titles, columns, strict=True)))
    return None if name is None else titles.index(name)


def says_something(text: str) -> bool:
    return bool(text.strip("-=_*#~`+.>| \n"))


def lone_date(text: str) -> str | None:
    """Returns the date if that is all that the text says."""
    leading = _LEADING_DATE.match(text)
    is_alone = leading and not text[leading.end() :].strip(":]*_) ") and time_in_any_order(leading[1])
    return leading[1] if leading and is_alone else None


def starts_with_a_date(text: str) -> bool:
    return bool((leading := _LEADING_DATE.match(text)) and time_in_any_order(leading[1]))


def notes_of(
    source: Source, passages: Callable[[], Iterable[Passage]], job: Job, properties: Mapping[str, Any] | None = None
) -> Iterator[Draft]:
    """Yields the notes of a page. `passages` is called twice, and `properties` are those of its front matter."""
    properties = dict(properties or {})
    named = properties.pop("user_id", None)
    owner = named if isinstance(named, str) else job.owner()
    written = _written_date(properties)
    dates = ((passage.line or 1, date) for passage in passages() for date in _dates_of(passage))
    order = job.date_order or settle_order(itertools.chain([(1, written)], dates))
    file_date = time_if_any(written, order) or _date_in_name(source.name, order)
    if written and not time_if_any(written, order):
        properties["date"] = written
    for passage in passages():
        at = next(filter(None, (time_if_any(date, order) for date in _dates_of(passage))), file_date)
        title = next((name for name in reversed(passage.headings) if not _is_date(name, order)), None)
        # "Needs oil" means little without the "Pump 3" above it.
        text = f"{title}\n{passage.text}" if title else passage.text
        metadata = properties | dict(passage.metadata) | filled(file=source.name, heading=" > ".join(passage.headings))
        if isinstance(properties.get("tags"), list) and "tags" in passage.metadata:
            metadata["tags"] = list(dict.fromkeys([*properties["tags"], *passage.metadata["tags"]]))
        key = ("passage", text, at and at.timestamp())
        record = Record(NO_ID, text, owner, created_at=at or source.modified, metadata=metadata)
        record = record._replace(changed_at=None if at else source.modified)
        yield Draft(record, (*key, job.passages.before(derived_id(*key))), passage.line, known_by="page")


def _written_date(properties: dict[str, Any]) -> Any:
    """Returns the date among a page's properties. One of a usual name is taken out of them."""
    if name := key_for([name for name, value in properties.items() if value], _DATE_PROPERTIES):
        return properties.pop(name)
    name = dating_column({name: [value] for name, value in properties.items() if not is_ambiguous(value)})
    return properties.get(name or "")


def _date_in_name(name: str, order: str | None) -> datetime | None:
    """Returns the date in a file's name, as in 2024-03-15.md, 20240315-pump.md, 2024/03/15.md or Mar 15, 2024.md."""
    path = PurePosixPath(name)
    for found in _DATE_IN_PATH.finditer(name):
        if found.end() > len(name) - len(path.name) and (at := time_if_any("-".join(filter(None, found.groups())))):
            return at
    leading = _LEADING_DATE.match(path.stem)
    return time_if_any(leading[1], order) if leading else None


def is_entry(text: str, heading: object) -> bool:
    """Whether a passage has a date of its own, at its start or in a heading above it, as the entry of a log has."""
    headings = tuple(heading.split(" > ")) if isinstance(heading, str) else ()
    # The first line may be the heading.
    passages = (Passage(0, start, headings) for start in (text, text.partition("\n")[2]))
    return any(time_in_any_order(date) for passage in passages for date in _dates_of(passage))


def _dates_of(passage: Passage) -> Iterator[str]:
    """Yields the texts that may date a passage, the nearest first."""
    if leading := _LEADING_DATE.match(passage.text):
        yield leading[1]
    if passage.day:
        yield passage.day
    for heading in reversed(passage.headings):
        if leading := _LEADING_DATE.match(heading):
            yield leading[1]
        elif not heading.isdigit():
            yield heading


def _is_date(text: str, order: str | None) -> bool:
    return not text.isdigit() and time_if_any(lone_date(text) or text, order) is not None
