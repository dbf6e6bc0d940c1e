"""Excel workbooks. Each sheet holds a table, or several one below the other."""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from mnemule.node.importers import tables
from mnemule.node.importers.drafts import Draft, Found, Skip, UnreadableError
from mnemule.node.importers.files import Source
from mnemule.node.importers.headers import (
    HEADER_MAX_ROWS,
    Header,
    Row,
    could_be_a_form,
    find_header,
    joined_header,
    label_rows,
    starts_of_further_tables,
    titles_of,
)
from mnemule.node.importers.job import Job
from mnemule.node.importers.office.conversion import Parts, converted
from mnemule.node.importers.office.kinds import EXCEL

SHEET_MAX_TABLES = 24  # Each is read from the sheet's start. Any further rows count as the last one's.
TITLES_MAX_ROWS = 5


@dataclass
class _Sheet:
    name: str
    start: int  # The offset of its rows among the parts.
    used: set[int] = field(default_factory=set)  # The places of the columns that have anything in them.
    remarks: list[str] = field(default_factory=list)  # What was left out of it, and why.


def read(source: Source, job: Job) -> Iterator[Found]:
    with converted(source, EXCEL) as parts:
        sheets = _sheets(parts)
        refusals = []
        has_a_table = False
        for sheet in sheets:
            refusals += [f"sheet {sheet.name!r}: {remark}" for remark in sheet.remarks]
            for table in _tables(source, parts, sheet, job) if sheet.used else ():
                try:
                    for found in tables.read(table, job):
                        has_a_table = True
                        yield _on_sheet(found, sheet.name)
                except UnreadableError as error:
                    refusals.append(f"sheet {sheet.name!r}: {error}")
        if refusals and not has_a_table:
            raise UnreadableError("; ".join(refusals[:3]))
        yield from map(Skip, refusals if has_a_table else ["it is empty"])


def _sheets(parts: Parts) -> list[_Sheet]:
    sheets: list[_Sheet] = []
    for end, part in parts.read():
        match part:
            case ["sheet", name]:
                sheets.append(_Sheet(name, end))
            case ["left out", reason]:
                sheets[-1].remarks.append(reason)
            case ["row", _, cells, _]:
                sheets[-1].used.update(place for place, cell in enumerate(cells) if cell.strip())
    return sheets


def _tables(source: Source, parts: Parts, sheet: _Sheet, job: Job) -> Iterator[tables.Table]:
    """Yields a sheet's tables, each with the columns that the sheet uses."""
    places = sorted(sheet.used)

    def rows(lines: range) -> Iterator[Row]:
        for _, (kind, *fields) in parts.read(sheet.start):
            if kind == "sheet" or (kind == "row" and fields[0] >= lines.stop):
                return
            if kind == "row" and fields[0] in lines:
                number, cells, comment = fields
                yield Row(number, [cells[place] if place < len(cells) else "" for place in places], comment)

    further = itertools.islice(starts_of_further_tables(rows(range(sys.maxsize))), SHEET_MAX_TABLES - 1)
    starts = [0, *further]
    if len(starts) > 1 and _are_titles(rows(range(starts[1]))):
        del starts[0]
    for start, stop in itertools.pairwise([*starts, sys.maxsize]):
        header = _header(rows(range(start, stop)), len(places), job)
        # The titles belong to the first table, though its header is not looked for among them.
        own_rows = partial(rows, range(0 if start == starts[0] else start, stop))
        yield tables.Table(source.name, header, own_rows, sheet=sheet.name)


def _are_titles(rows: Iterator[Row]) -> bool:
    return all(count < TITLES_MAX_ROWS and _is_a_title(row) for count, row in enumerate(rows))


def _is_a_title(row: Row) -> bool:
    """Returns whether a row only introduces the table below it, as "Daily report" and "Date: ..." do."""
    return len(row.filled) <= 1 or (len(row.filled) == 2 and row.filled[0].endswith(":"))


def _header(rows: Iterator[Row], width: int, job: Job) -> Header:
    """Returns a table's header, with a name for every column. A table that has none gets columns with no titles."""
    first = list(itertools.islice((row for row in rows if row.width), HEADER_MAX_ROWS))
    found = find_header(first, job.named_columns())
    if found is None or could_be_a_form(found, [row for row in first if row.line > found.line]):
        return Header(0, titles_of([""] * width))
    # A lone word above a wider table is its title, and is read with the rest.
    if len(found.titles) == 1 and any(row.width > 1 for row in first) and not job.named_columns():
        return Header(0, titles_of([""] * width))
    return _with_both_rows(found, first)


def _with_both_rows(header: Header, first: list[Row]) -> Header:
    """Returns a header joined with the row below or above it, if that fills its gaps or tells its twins apart."""
    by_line = {row.line: row for row in first}
    own, above, below = by_line[header.line], by_line.get(header.line - 1), by_line.get(header.line + 1)
    header = header._replace(titles=titles_of(own.cells))
    if below and _fills_a_gap(below, own) and label_rows(header, first[first.index(below) :]):
        return header._replace(line=below.line, titles=titles_of(joined_header(own, below)), rows_above=1)
    has_twins = len(set(own.filled)) < len(own.filled)
    if above and not _is_a_title(above) and (has_twins or _fills_a_gap(above, own)):
        return header._replace(titles=titles_of(joined_header(above, own)), rows_above=1)
    return header


def _fills_a_gap(row: Row, other: Row) -> bool:
    return any(cell and not gap for cell, gap in zip(row.cells, other.cells, strict=True))


def _on_sheet(found: Found, name: str) -> Found:
    if not isinstance(found, Draft):
        return found._replace(reason=f"sheet {name!r}: {found.reason}")
    if found.record.is_exported:
        return found
    return found._replace(record=found.record._replace(metadata={"sheet": name, **(found.record.metadata or {})}))
