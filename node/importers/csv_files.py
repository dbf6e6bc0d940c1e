"""CSV and its kin, as spreadsheets save them."""

import csv
import io
import itertools
from collections import deque
from collections.abc import Iterable, Iterator

from mnemule.node.base.arguments import NOTE_MAX_BYTES
from mnemule.node.importers.drafts import Skip, UnreadableError
from mnemule.node.importers.headers import HEADER_MAX_ROWS, Header, Row, find_header
from mnemule.node.importers.job import Job
from mnemule.node.importers.memories import has_export_columns
from mnemule.node.importers.shapes import KNOWN_NAMES, key_for
from mnemule.node.importers.tables import Table
from mnemule.node.importers.text import Document, ends_a_sentence
from mnemule.node.importers.text_columns import MAIN_NAMES

CELL_MAX_CHARS = 2 * NOTE_MAX_BYTES
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


def table_in(document: Document, head: str, job: Job, is_named_a_table: bool) -> Table | None:
    """Returns the table in a file, or None if it has no header. A file of another name must plainly be a table.

    The separator is the one that gives a header. `csv.Sniffer` gives up on titles, ragged rows and single columns.
    """
    first = {separator: _first_rows(head, separator) for separator in _SEPARATORS}
    asked = job.named_columns()
    found = [(header, separator) for separator, rows in first.items() if (header := find_header(rows, asked))]
    # One word above rows that all have columns is their title. Above sentences with commas, it is their header.
    has_columns = any(_have_columns(rows[1:]) for rows in first.values())
    if any(len(header.titles) == 1 for header, _ in found) and (asked or not has_columns):
        found = [(header, separator) for header, separator in found if header.is_recognised]
    else:
        found = [(header, separator) for header, separator in found if len(header.titles) > 1]
    if not found:
        return None
    header, separator = max(found, key=lambda each: (each[0].is_recognised, len(each[0].titles), -each[0].line))
    if not is_named_a_table and not _is_plainly_a_table(header, separator, first[separator], job):
        return None
    if len(header.titles) == 1:
        separator = _NO_SEPARATOR
    return Table(document.source.name, header, lambda: _rows(document, header, separator), separator)


def _first_rows(head: str, separator: str) -> list[Row]:
    found = (row for row in _split(io.StringIO(head), separator) if isinstance(row, Row) and row.width)
    return list(itertools.islice(found, HEADER_MAX_ROWS))


def _have_columns(rows: list[Row]) -> bool:
    """Whether these rows have columns of their own, and are not just sentences with commas."""
    widths = {row.width for row in rows}
    return len(rows) > 1 and len(widths) == 1 and widths != {1} and not ends_a_sentence(rows[0].cells[-1])


def _is_plainly_a_table(header: Header, separator: str, first: list[Row], job: Job) -> bool:
    """Returns whether a file with no table's suffix is one, such as Excel's tabbed .txt, and not prose with commas."""
    if not header.is_recognised or len(header.titles) == 1:
        return False
    if job.named_columns():
        return True
    if key_for(header.titles, MAIN_NAMES) and (separator == "\t" or not KNOWN_NAMES.isdisjoint(header.titles)):
        return True
    # The last row may be cut short by the end of what was looked at.
    below = [row for row in first if row.line > header.line]
    is_regular = all(len(row.cells) == len(header.titles) for row in below[:-1] or below)
    return is_regular and len(below) > (0 if separator == "\t" else 1) and len(header.titles) > 2


def no_header(head: str, job: Job) -> UnreadableError:
    top = max(
        (row for mark in _SEPARATORS for row in _first_rows(head, mark)[:5]), key=lambda row: row.width, default=None
    )
    seen = f" Line {top.line} has: {', '.join(top.cells):.200}" if top else ""
    if asked := job.named_columns():
        return UnreadableError(f"no column is named {asked[0]!r}.{seen}")
    return UnreadableError(
        f"it has no header; put the columns' names in its first line, or name it .txt for a note a line.{seen}"
    )


def _rows(document: Document, header: Header, separator: str) -> Iterator[Row | Skip]:
    # A note's metadata can grow key by key, so an export's cell may be of any size.
    is_export = has_export_columns(header.titles)
    with document.open(newline="") as text:
        yield from _split(text, separator, max(CELL_MAX_CHARS, document.source.size if is_export else 0))


def _split(lines: Iterable[str], separator: str, cell_max_chars: int = CELL_MAX_CHARS) -> Iterator[Row | Skip]:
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
                yield Row(taken[0][0], cells)
                taken.clear()
        except csv.Error as error:
            too_long = f"a cell is over the limit of {CELL_MAX_CHARS:,} characters"
            yield Skip(too_long if "field limit" in str(error) else "its quotes don't pair", taken[0][0])
            again.extendleft(reversed(taken[1:]))
            taken.clear()
        else:
            return
