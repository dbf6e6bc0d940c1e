"""What a table says outside its columns: titles above its header, remarks across it, and rows that give the day."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mnemule.node.importers.cells import count_words
from mnemule.node.importers.date_columns import clock_column, dating_column, tells_of_a_later_time
from mnemule.node.importers.dates import is_clock, settle_order, time_if_any, time_in_any_order, with_colon
from mnemule.node.importers.drafts import NO_ID, Draft, Skip
from mnemule.node.importers.headers import Header, Row
from mnemule.node.importers.layouts import Layout
from mnemule.node.importers.text import UNDECODED, ends_a_statement, tidy
from mnemule.node.importers.written_dates import date_in_title, lone_date
from mnemule.node.notes.records import Record

TITLE_MAX_CHARS = 500  # Every row carries its table's title, so anything longer becomes a note of its own.
REMARK_MIN_WORDS = 3
_TITLE_KEY = "table_title"


def lines_above(header: Header, rows: Iterable[Row | Skip]) -> list[str]:
    """Returns what people wrote above a header. Excel's "sep=;" and a code fence are not that."""
    above = itertools.takewhile(lambda row: (row.line or 0) < header.line - header.rows_above, rows)
    lines = (tidy(" ".join(row.filled)) for row in above if isinstance(row, Row))
    return [line for line in lines if any(map(str.isalnum, line)) and not line.startswith(("sep=", "```"))]


def long_title(lines: Sequence[str]) -> Iterator[Draft]:
    """Yields the note of a title that is too long to go with every row."""
    if len(text := "\n".join(lines)) > TITLE_MAX_CHARS:
        yield Draft(Record(NO_ID, text), (_TITLE_KEY, text), 1)


def with_title(draft: Draft, lines: Sequence[str]) -> Draft:
    title = "\n".join(lines)
    if not 0 < len(title) <= TITLE_MAX_CHARS or UNDECODED in title or draft.record.is_exported:
        return draft
    return draft._replace(record=draft.record._replace(metadata={_TITLE_KEY: title, **(draft.record.metadata or {})}))


def remark_in(row: Row, header: Header, layout: Layout) -> Draft | None:
    """Returns the note of a row such as "Checked by Ola Berg", whose only cell stands where dates or labels do."""
    text, column = tidy(row.cells[0]), header.names[0]
    if row.width != 1 or row.comment or count_words(text) < REMARK_MIN_WORDS or time_in_any_order(text):
        return None
    if layout.template or not (layout.prose or layout.whole_row) or column in layout.prose:
        return None
    is_out_of_place = column in layout.date_columns or (not layout.whole_row and ends_a_statement(text))
    return Draft(Record(NO_ID, text), ("remark", text), may_repeat=True) if is_out_of_place else None


def day_of(row: Row) -> str | None:
    """Returns the date of a row that has nothing else."""
    return lone_date(row.filled[0]) if len(row.filled) == 1 else None


class Days(NamedTuple):
    """How a table with no column of dates is dated: by its title, and by rows that head each day's entries."""

    first: str | None  # From the title.
    order: str | None
    names: Sequence[str]
    clock_column: str | None

    def dated(self, draft: Draft, row: Row, day: str | None) -> Draft:
        clock = with_colon(dict(zip(self.names, map(tidy, row.cells), strict=False)).get(self.clock_column or "", ""))
        at = time_if_any(f"{day} {clock}", self.order) if is_clock(clock) else None
        at = at or time_if_any(day, self.order)
        if at is None or draft.record.created_at:
            return draft
        # The same entry on another day's sheet is another note.
        return draft._replace(record=draft.record._replace(created_at=at), key=(*draft.key, at.timestamp()))


def days_of(
    header: Header, titles: Sequence[str], sample: Sequence[Row], rows: Iterable[Row | Skip], order: str | None
) -> Days | None:
    """Returns how to date a table's rows, or None if a column does that or nothing can.

    Raises UnreadableError if the rows that give the days can be read in two ways.
    """
    first = _day_in_titles(titles)
    entries = [row for row in sample if not day_of(row)]
    if not entries or (first is None and len(entries) == len(sample)):
        return None
    columns = {
        name: [cell for row in entries for cell in row.cells[place : place + 1] if cell.strip()]
        for place, name in enumerate(header.names)
    }
    if dating_column(columns):
        return None
    order = order or settle_order((row.line, day_of(row)) for row in rows if isinstance(row, Row))
    return Days(first, order, header.names, clock_column("date", columns))


def _day_in_titles(titles: Sequence[str]) -> str | None:
    # The day on which a table was printed says nothing of its rows.
    telling = itertools.filterfalse(tells_of_a_later_time, titles)
    days = {day for title in telling if (day := lone_date(title) or date_in_title(title))}
    return days.pop() if len(days) == 1 else None
