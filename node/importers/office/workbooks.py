"""Excel workbooks. Each sheet is a table of its own."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from mnemule.node.importers import tables
from mnemule.node.importers.drafts import Draft, Found, Skip, UnreadableError
from mnemule.node.importers.files import Source
from mnemule.node.importers.headers import HEADER_MAX_ROWS, Header, Row, find_header, titles_of
from mnemule.node.importers.job import Job
from mnemule.node.importers.office.conversion import Parts, converted
from mnemule.node.importers.office.kinds import EXCEL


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
            try:
                for found in tables.read(_table(source, parts, sheet, job), job) if sheet.used else ():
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


def _table(source: Source, parts: Parts, sheet: _Sheet, job: Job) -> tables.Table:
    """Returns a sheet as a table of the columns that it uses. One with no header has columns with no names."""
    places = sorted(sheet.used)

    def rows() -> Iterator[Row]:
        for _, (kind, *fields) in parts.read(sheet.start):
            if kind == "sheet":
                return
            if kind == "row":
                number, cells, comment = fields
                yield Row(number, [cells[place] if place < len(cells) else "" for place in places], comment)

    first = list(itertools.islice((row for row in rows() if row.width), HEADER_MAX_ROWS))
    found = find_header(first, job.named_columns())
    # A lone word above a table with no header is its title, and is read with the rest.
    if found is None or (len(found.titles) == 1 and len(places) > 1 and not job.named_columns()):
        return tables.Table(source.name, Header(0, titles_of([""] * len(places))), rows, sheet=sheet.name)
    cells = next(row.cells for row in first if row.line == found.line)
    return tables.Table(source.name, found._replace(titles=titles_of(cells)), rows, sheet=sheet.name)


def _on_sheet(found: Found, name: str) -> Found:
    if not isinstance(found, Draft):
        return found._replace(reason=f"sheet {name!r}: {found.reason}")
    if found.record.is_exported:
        return found
    return found._replace(record=found.record._replace(metadata={"sheet": name, **(found.record.metadata or {})}))
