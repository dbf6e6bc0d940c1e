"""CSV and its kin, as spreadsheets save them."""

import csv
import io
import itertools
import json
import re
import statistics
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mnemule.crdt.errors import UsageError
from mnemule.node.base.arguments import NOTE_MAX_BYTES
from mnemule.node.base.export_formats import CSV_COLUMNS, unguarded
from mnemule.node.importers import memories, rows
from mnemule.node.importers.dates import settle_order
from mnemule.node.importers.drafts import Found, Skip, UnreadableError, guarded
from mnemule.node.importers.job import Job
from mnemule.node.importers.shapes import TEXT_NAMES
from mnemule.node.importers.text import Document, tidy

HEADER_MAX_ROWS = 30
CELL_MAX_CHARS = 2 * NOTE_MAX_BYTES
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
# Too common in JSON to take for a note there, but in a table of notes they are.
_TEXT_NAMES = (*TEXT_NAMES, "notes", "memories", "observation", "comment", "comments", "description", "entry")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d\d?|\d{4,})|-?0,\d+")
_THOUSANDS_POINT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([,. ])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_EXPONENT = re.compile(r"-?\d(\.\d+)?[eE][-+]\d\d?")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    text_name: str

    @property
    def known_names(self) -> int:
        return len(rows.KNOWN_NAMES.intersection(self.names))


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        return max((place for place, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


def _split(lines: Iterable[str], separator: str, cell_max_chars: int = CELL_MAX_CHARS) -> Iterator[_Row | Skip]:
    """Yields the rows. A quote that is never closed costs one row: the lines that it swallowed are read again."""
    # The limit is the process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), cell_max_chars))
    numbered = enumerate(lines, 1)
    taken: list[tuple[int, str]] = []  # The lines of the row that is being read.
    again: deque[tuple[int, str]] = deque()

    def feed() -> Iterator[str]:
        while item := again.popleft() if again else next(numbered, None):
            taken.append(item)
            yield item[1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                yield _Row(taken[0][0], cells)
                taken.clear()
        except csv.Error as error:
            too_long = f"a cell is over the limit of {CELL_MAX_CHARS:,} characters"
            yield Skip(too_long if "field limit" in str(error) else "its quotes don't pair", taken[0][0])
            again.extendleft(reversed(taken[1:]))
            taken.clear()
        else:
            return


def _first_rows(head: str, separator: str) -> list[_Row]:
    found = (row for row in _split(io.StringIO(head), separator) if isinstance(row, _Row) and row.width)
    return list(itertools.islice(found, HEADER_MAX_ROWS))


def find_header(head: str, text_column: str | None) -> Header | None:
    """Returns the first row that names a text column and is as wide as the table. Titles may stand above it.

    The separator is the one that gives such a row. `csv.Sniffer` gives up on titles, ragged rows and single columns.
    """
    wanted = [rows.plain_name(text_column)] if text_column else _TEXT_NAMES
    candidates, has_columns = [], False
    for separator in _SEPARATORS:
        first, widest = _first_rows(head, separator), 0
        usual = max(statistics.multimode(row.width for row in first), default=0)
        has_columns |= _is_table(first[1:])
        for row in first:
            names = _names(row.cells[: row.width])
            if text_name := rows.key_for(names, wanted):
                header = Header(row.line, separator if row.width > 1 else _NO_SEPARATOR, names, text_name)
                # Under a row as wide, a lone "note" is more likely a value than a column's name.
                if row.width > widest or header.known_names or text_column:
                    candidates.append((min(row.width, max(usual, 2)), -row.line, header))
            widest = max(widest, row.width)
    best = max(candidates, default=None)
    # One word above rows that all have columns is their title.
    return best[2] if best and (best[0] > 1 or not has_columns or text_column) else None


def _is_table(below: list[_Row]) -> bool:
    """Whether these rows have columns of their own, and are not just sentences with commas."""
    widths = {row.width for row in below}
    return len(below) > 1 and len(widths) == 1 and widths != {1} and not below[0].cells[-1].endswith((".", "!", "?"))


def _names(cells: list[str]) -> list[str]:
    names: list[str] = []
    for place, cell in enumerate(cells, 1):
        name = rows.plain_name(cell) or "column"
        names.append(f"{name}_{place}" if name in names or not cell.strip() else name)
    return names


def no_header(head: str, text_column: str | None) -> UnreadableError:
    top = max(
        (row for mark in _SEPARATORS for row in _first_rows(head, mark)[:5]), key=lambda row: row.width, default=None
    )
    seen = f" Line {top.line} has: {', '.join(top.cells):.200}" if top else ""
    if text_column:
        return UnreadableError(f"no column is named {text_column!r}.{seen}")
    return UnreadableError(
        f"no column is named text, memory, content or note; name the one with the text (--text-column).{seen}"
    )


def read(document: Document, header: Header, job: Job) -> Iterator[Found]:
    body = (row for row in _body(document, header) if isinstance(row, _Row))
    dates = ((row.line, date) for row in body for date in rows.dates_of(_cells(header, row)))
    order = job.date_order or settle_order(dates)
    for row in _body(document, header):
        if isinstance(row, Skip):
            yield row
        else:
            yield from guarded(_record(header, row, order), row.line)


def _body(document: Document, header: Header) -> Iterator[_Row | Skip]:
    # A note's metadata can grow key by key, so an export's cell may be of any size.
    cell_max_chars = max(CELL_MAX_CHARS, document.source.size if set(CSV_COLUMNS) <= set(header.names) else 0)
    with document.open(newline="") as text:
        for row in _split(text, header.separator, cell_max_chars):
            if (row.line or 0) > header.line and (isinstance(row, Skip) or not _is_filler(row, header)):
                yield row


def _is_filler(row: _Row, header: Header) -> bool:
    """Returns whether the row is empty, ends a code fence, or repeats the header where two files were joined."""
    width = row.width
    if width <= 1 and "".join(row.cells).strip(f" \t\0\x1a\xa0{_SEPARATORS}") in ("", "```"):
        return True
    return (
        width == len(header.names)
        and header.text_name in map(str.lower, row.cells)
        and (_names(row.cells[:width]) == header.names)
    )


def _cells(header: Header, row: _Row) -> dict[str, str]:
    return dict(zip(header.names, map(tidy, row.cells), strict=False))


def _record(header: Header, row: _Row, order: str | None) -> Iterator[Found]:
    if row.width > len(header.names) or len(row.cells) < len(header.names):
        count = max(row.width, min(len(row.cells), len(header.names)))
        raise UsageError(f"the header has {len(header.names)} cells, and this row {count}")
    if set(CSV_COLUMNS) <= set(header.names):
        row = row._replace(cells=list(map(unguarded, row.cells)))
    exact: dict[str, Any] = dict(zip(header.names, row.cells, strict=False))
    if memories.is_item(exact) and header.text_name == "memory":
        yield memories.item(exact | {"metadata": _metadata(exact.get("metadata", ""))}, order)
        return
    cells = _cells(header, row)
    if _is_summary(cells, header):
        raise UsageError("it is a row of totals or units, not a note")
    fields = {
        name: cell if name in rows.KNOWN_NAMES or name == header.text_name else _typed(cell, header.separator)
        for name, cell in cells.items()
    }
    if cells.get("metadata", "").startswith("{"):
        fields["metadata"] = _metadata(cells["metadata"])
    yield from rows.row(fields, header.text_name, order)


def _is_summary(cells: dict[str, str], header: Header) -> bool:
    filled = [cell for cell in cells.values() if cell]
    if len(header.names) < 2 or not filled:
        return False
    totals = _TOTAL.fullmatch(filled[0]) and not any(char.isalpha() for cell in filled[1:] for char in cell)
    return bool(totals) or (len(filled) > 1 and all(re.fullmatch(r"[(\[].{0,12}[)\]]|-", cell) for cell in filled))


def _metadata(cell: str) -> Any:
    try:
        return json.loads(cell.strip() or "{}")
    except (ValueError, RecursionError):
        raise UsageError("`metadata` is not valid JSON") from None


def _typed(cell: str, separator: str) -> Any:
    """Returns a cell as a number or truth value if nothing is lost or guessed: 007, 1.10 and 1,200 stay text."""
    plain = unicodedata.normalize("NFKC", cell) if cell.replace(".", "").replace("．", "").isdecimal() else cell
    if plain.lower() in ("true", "false"):
        return plain.lower() == "true"
    if separator == ";" and _THOUSANDS_POINT.fullmatch(plain):
        return cell
    if grouped := _GROUPED.fullmatch(plain):
        return float(plain.replace(grouped[1], "").replace(",", "."))
    if _DECIMAL_COMMA.fullmatch(plain) and separator != ",":
        plain = plain.replace(",", ".")
    if _EXPONENT.fullmatch(plain) or (_NUMBER.fullmatch(plain) and plain in (str(float(plain)), f"{float(plain):.0f}")):
        number = float(plain)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return cell
