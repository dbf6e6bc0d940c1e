"""The passages of a page, whatever its format, and the notes that they become.

A passage's id comes from its text, so it stays the same while the page around it changes.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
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
from mnemule.node.importers.written_dates import date_in_title, leading_date, lone_date
from mnemule.node.notes.records import Record, derived_id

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
        self._day_depth = -1  # Of the section in which the day stands. It dates that section's subsections too.
        self._unused_day: Passage | None = None  # A lone date that heads nothing yet, and may be a fact of its own.
        self._is_announced = False  # Whether the last text ended in a colon.

    def heading(self, line: int | None, depth: int, name: str, **metadata: Any) -> Iterator[Passage]:
        yield from self.close(depth)
        is_said = name and not time_in_any_order(name)
        self._bare = Passage(line, name, self._names(), metadata=metadata) if is_said else None
        self._headings[depth] = name
        if any(map(time_in_any_order, _dates_in_heading(name))):
            self._day = None

    def close(self, depth: int = 0) -> Iterator[Passage]:
        """Ends the sections of this depth and below."""
        yield from self._day_as_passage()
        if self._bare and depth <= max(self._headings):
            yield self._bare
            self._bare = None
        self._headings = {level: name for level, name in self._headings.items() if level < depth}
        if depth <= self._day_depth:
            self._day = None
        self._is_announced = False

    def text(self, line: int | None, text: str, day: str | None = None, **metadata: Any) -> Iterator[Passage]:
        alone = None if self._is_announced else lone_date(text)
        if alone:
            yield from self._day_as_passage()
            self._day = alone
            self._day_depth = max(self._headings, default=-1)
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
        if len(rows) > 2 and len(rows[0]) > 1 and not any(rows[0][1:]) and all(rows[1]):
            yield from self.text(line, rows[0][0])  # A title across the table.
            line, rows = line and line + 1, rows[1:]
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


def notes_of(
    source: Source, passages: Callable[[], Iterable[Passage]], job: Job, properties: Mapping[str, Any] | None = None
) -> Iterator[Draft]:
    """Yields the notes of a page. `passages` is called twice, and `properties` are those of its front matter."""
    properties = dict(properties or {})
    named = properties.pop("user_id", None)
    owner = named if isinstance(named, str) else job.owner()
    written = _written_date(properties)
    dates = ((passage.line or 1, date) for passage in passages() for date in _dates_to_settle(passage))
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
        repeats = job.passages.before(derived_id(*key))
        draft = Draft(record, (*key, repeats), passage.line, known_by="page")
        # A store may hold it from when its date went unnoticed. Only a date in its text shows that it is the same.
        if at and title and time_if_any(date_in_title(title), order) == at:
            draft = draft._replace(former_key=partial(_undated_key, text, repeats))
        yield draft


def _undated_key(text: str, repeats: int) -> tuple[Any, ...]:
    return "passage", text, None, repeats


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
    return time_if_any(leading_date(path.stem) or date_in_title(path.stem), order)


def is_entry(text: str, heading: object) -> bool:
    """Whether a passage has a date of its own, at its start or in a heading above it, as the entry of a log has."""
    headings = tuple(heading.split(" > ")) if isinstance(heading, str) else ()
    # The first line may be the heading.
    passages = (Passage(0, start, headings) for start in (text, text.partition("\n")[2]))
    return any(time_in_any_order(date) for passage in passages for date in _dates_of(passage))


def _dates_of(passage: Passage) -> Iterator[str]:
    """Yields the texts that may date a passage, the nearest first."""
    if leading := leading_date(passage.text):
        yield leading
    if passage.day:
        yield passage.day
    for heading in reversed(passage.headings):
        yield from _dates_in_heading(heading)


def _dates_in_heading(heading: str) -> list[str]:
    return [] if heading.isdigit() else [leading_date(heading) or date_in_title(heading) or heading]


def _dates_to_settle(passage: Passage) -> Iterator[str]:
    """Yields the dates that must show an order. One amid a heading's words is no reason to refuse a page."""
    in_passing = {date_in_title(heading) for heading in passage.headings if not leading_date(heading)}
    return (date for date in _dates_of(passage) if not (date in in_passing and is_ambiguous(date)))


def _is_date(text: str, order: str | None) -> bool:
    return not text.isdigit() and time_if_any(lone_date(text) or text, order) is not None
