"""The rows under a header, whether they come from CSV or from a sheet of a workbook."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mnemule.crdt.errors import UsageError
from mnemule.node.base.export_formats import unguarded
from mnemule.node.importers import captions, memories, rows
from mnemule.node.importers.drafts import Draft, Found, Skip, UnreadableError, guarded
from mnemule.node.importers.headers import Header, Row, label_rows, titles_of, with_labels
from mnemule.node.importers.job import Job
from mnemule.node.importers.layouts import SURVEY_MAX_ROWS, Layout, layout_of, reading_of
from mnemule.node.importers.shapes import key_for
from mnemule.node.importers.text import tidy
from mnemule.node.importers.totals import Totals

SURVEY_MAX_CHARS = 2 * 1024 * 1024
_COMMENT_COLUMN = "cell_comment"
_UNIT = re.compile(r"[(\[].{0,12}[)\]]|-")


class Table(NamedTuple):
    file: str
    header: Header
    rows: Callable[[], Iterable[Row | Skip]]  # All of its rows, from the start each time.
    separator: str = ","
    sheet: str | None = None

    @property
    def is_export(self) -> bool:
        return memories.has_export_columns(self.header.titles)


def read(table: Table, job: Job) -> Iterator[Found]:
    sample = _sample(table)
    if not sample:
        yield from (row for row in _body(table) if isinstance(row, Skip))
        return
    above = captions.lines_above(table.header, table.rows())
    days = None if job.date_column else captions.days_of(table.header, above, sample, _body(table), job.date_order)
    if days:
        sample = [row for row in sample if not captions.day_of(row)]
    labels = [] if table.is_export or not table.header.line else label_rows(table.header, sample)
    first_line = labels[-1].line + 1 if labels else 0

    def every_row() -> Iterator[tuple[int, dict[str, str]]]:
        found = (row for row in _body(table) if isinstance(row, Row) and row.line >= first_line)
        return ((row.line, _cells(table.header, row)) for row in found)

    surveyed = [_cells(table.header, row) for row in sample[len(labels) :]]
    titles = dict(with_labels(table.header, labels).titles)
    if any(row.comment for row in sample):
        titles[_COMMENT_COLUMN] = "Comment"
    names = [*above, table.sheet or "", PurePosixPath(table.file).stem]
    layout = layout_of(surveyed, every_row, job, titles, table.separator, names)
    if not (layout.template or layout.prose or layout.whole_row or key_for(layout.titles, layout.main_names)):
        raise UnreadableError(
            "no column holds words; say how a row is to be written (--template), or name its text (--text-column). "
            f"It has: {', '.join(filter(None, layout.titles.values())):.200}"
        )
    job.tables.append(reading_of(layout, table.file, table.sheet, table.header.line or None))
    yield from captions.long_title(above)
    day = days.first if days else None
    totals = Totals(layout)
    for row in _body(table):
        if isinstance(row, Skip):
            yield row
        elif days and (new_day := captions.day_of(row)):
            day = new_day
        elif row.line < first_line:
            yield Skip("it is a row of labels or units, not a note", row.line)
        else:
            for found in guarded(_record(table, row, layout, job, totals), row.line):
                if isinstance(found, Draft):
                    yield captions.with_title(days.dated(found, row, day) if days else found, above)
                else:
                    yield found


def _sample(table: Table) -> list[Row]:
    sample: list[Row] = []
    chars = 0
    for row in itertools.islice((row for row in _body(table) if isinstance(row, Row)), SURVEY_MAX_ROWS):
        sample.append(row)
        chars += sum(map(len, row.cells)) + len(row.cells)
        if chars > SURVEY_MAX_CHARS:
            break
    return sample


def _body(table: Table) -> Iterator[Row | Skip]:
    for row in table.rows():
        if (row.line or 0) > table.header.line and (isinstance(row, Skip) or not _is_filler(row, table.header)):
            yield row


def _is_filler(row: Row, header: Header) -> bool:
    """Returns whether the row is empty, ends a code fence, or repeats the header where two files were joined."""
    width = row.width
    if width <= 1 and not row.comment and "".join(row.cells).strip(" \t\0\x1a\xa0,;|") in ("", "```"):
        return True
    if not header.line or width != len(header.titles):
        return False
    is_last_alike = row.cells[width - 1].strip().lower() == header.titles[header.names[-1]].lower()
    return is_last_alike and list(titles_of(row.cells[:width])) == header.names


def _cells(header: Header, row: Row) -> dict[str, str]:
    cells = dict(zip(header.titles, map(tidy, row.cells), strict=False))
    return cells | {_COMMENT_COLUMN: tidy(row.comment)} if row.comment else cells


def _record(table: Table, row: Row, layout: Layout, job: Job, totals: Totals) -> Iterator[Found]:
    header = table.header
    columns = len(header.titles)
    if remark := captions.remark_in(row, header, layout):
        yield remark
        return
    if row.width > columns or len(row.cells) < columns:
        raise UsageError(f"the header has {columns} cells, and this row {max(row.width, min(len(row.cells), columns))}")
    if table.is_export:
        row = row._replace(cells=list(map(unguarded, row.cells)))
    exact: dict[str, Any] = dict(zip(header.titles, row.cells, strict=False))
    if memories.is_item(exact) and not job.is_steered_away_from("memory"):
        yield memories.item(exact | {"metadata": _metadata(exact.get("metadata", ""))}, layout.order)
        return
    cells: dict[str, Any] = _cells(header, row)
    if columns > 1 and (totals.take(cells) or _are_units(row.filled)):
        raise UsageError("it is a row of totals or units, not a note")
    if cells.get("metadata", "").startswith("{"):
        cells["metadata"] = _metadata(cells["metadata"])
    yield from rows.row(cells, layout)


def _are_units(filled: list[str]) -> bool:
    return len(filled) > 1 and all(map(_UNIT.fullmatch, filled))


def _metadata(cell: str) -> Any:
    try:
        return json.loads(cell.strip() or "{}")
    except (ValueError, RecursionError):
        raise UsageError("`metadata` is not valid JSON") from None
