"""A workbook's sheets and rows, by openpyxl, with each cell as text. `worker.py` runs this script.

The parts are ["sheet", name], ["row", number, cells, comments] and ["left out", reason].
"""

import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import IO, Any

import openpyxl
from openpyxl.comments.comment_sheet import CommentSheet
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import COMMENTS_NS
from openpyxl.xml.functions import fromstring

SHEET_MAX_ROWS = 1_048_576  # As in Excel.
# Empty cells before a row's last one count too: they cost time, and no space in the file.
WORKBOOK_MAX_CELLS = 50_000_000
_PIECE_BYTES = 1024 * 1024
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
# A formula that was written by a program and never worked out. One whose result is empty has the type "str".
_NO_RESULT = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_THREAD_PREAMBLE = re.compile(r"\[Threaded comment\].*?\nComment:", re.DOTALL)


def parts(file: IO[bytes]) -> Iterator[list[Any]]:
    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    archive = zipfile.ZipFile(file)
    if missing := _missing_sheets(book, archive):
        sys.exit(f"it is damaged ({missing:,} of its sheets are missing)")
    cells_left = WORKBOOK_MAX_CELLS
    sheet: Any
    for sheet in book.worksheets:
        yield ["sheet", sheet.title]
        if sheet.sheet_state != "visible":
            yield ["left out", "it is hidden; unhide it to import it"]
            continue
        # openpyxl streams only the cells, so the rest is taken from the sheet's own file.
        path = sheet._worksheet_path
        merged, uncomputed = _survey(archive, path)
        if uncomputed:
            reason = f"{len(uncomputed):,} of its formulas have no saved result, the first in {uncomputed[0]}"
            yield ["left out", f"{reason}; open the workbook in a spreadsheet and save it"]
        comments = _comments(archive, path)
        sheet.reset_dimensions()  # Programs often declare a wrong size.
        running: dict[int, tuple[int, str]] = {}  # By column, the last row and the text of a merged cell above.
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells_left -= len(row)
            if number > SHEET_MAX_ROWS or cells_left < 0:
                sys.exit(f"it is over the limit of {SHEET_MAX_ROWS:,} rows a sheet or {WORKBOOK_MAX_CELLS:,} cells")
            cells = ["" if cell.value is None else _text(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            running |= {place: (last, cells[place]) for place, last in merged.get(number, ()) if place < len(cells)}
            if cells or number in comments:
                running = {place: each for place, each in running.items() if each[0] >= number}
                yield ["row", number, _with_merged(cells, running), comments.pop(number, "")]
        yield from (["row", number, [], text] for number, text in sorted(comments.items()))


def _missing_sheets(book: openpyxl.Workbook, archive: zipfile.ZipFile) -> int:
    """Returns how many sheets the workbook lists and doesn't have. openpyxl passes over those in silence."""
    listing = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
    return max(len(re.findall(rb"<(?:\w+:)?sheet\s[^>]*:id=[\"']\w", listing)) - len(book.sheetnames), 0)


def _with_merged(cells: list[str], running: dict[int, tuple[int, str]]) -> list[str]:
    """Returns a row with the text of each cell that is merged down into it, as a day's date often is."""
    cells += [""] * (max(running, default=-1) + 1 - len(cells))
    for place, (_, text) in running.items():
        cells[place] = cells[place] or text
    return cells


def _survey(archive: zipfile.ZipFile, path: str) -> tuple[dict[int, list[tuple[int, int]]], list[str]]:
    """Returns a sheet's cells that are merged downward (by first row: column and last row), and its empty formulas."""
    merged, uncomputed = defaultdict(list), []
    with archive.open(path) as file:
        rest = b""
        while rest or file.peek(1):  # type: ignore[attr-defined]
            more = file.read(_PIECE_BYTES)
            piece = rest + more
            # A piece ends before a cell or a merged range starts, so that none is cut in two.
            end = (
                max(piece.rfind(b"<c "), piece.rfind(b"mergeCell ") - 16, len(piece) - _PIECE_BYTES, 0)
                if more
                else len(piece)
            )
            uncomputed += [found[1].decode() for found in _NO_RESULT.finditer(piece) if found.start() < end]
            for found in _MERGED.finditer(piece):
                left, top, _, bottom = range_boundaries(found[1].decode())
                if found.start() < end and left and top and bottom and bottom > top:
                    merged[top].append((left - 1, bottom))
            rest = piece[end:]
    return merged, uncomputed


def _comments(archive: zipfile.ZipFile, path: str) -> dict[int, str]:
    """Returns the comments on a sheet's cells, by row."""
    by_row = defaultdict(list)
    relations = get_rels_path(path)  # type: ignore[no-untyped-call]
    if relations in archive.NameToInfo:
        for relation in get_dependents(archive, relations).find(COMMENTS_NS):
            tree: Any = fromstring(archive.read(relation.target))
            listed: Any = CommentSheet.from_tree(tree)
            for cell, comment in listed.comments:
                by_row[range_boundaries(cell)[1] or 0].append(_THREAD_PREAMBLE.sub("", comment.text).strip())
    return {number: "\n".join(texts) for number, texts in by_row.items()}


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value) if "_x" in value else value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime):
        # A spreadsheet keeps times as fractions of a day, which leaves them a little off.
        value = (value + timedelta(milliseconds=500)).replace(microsecond=0)
        return value.date().isoformat() if value.time() == time.min else value.isoformat(" ")
    return value.isoformat("seconds") if isinstance(value, time) else str(value)


def _number(value: float, number_format: str) -> str:
    """Returns a number with all its digits. Its format counts only where it changes the meaning: 25% and 007."""
    if number_format.endswith("%") and not number_format.endswith("\\%"):
        return f"{value * 100:.15g}%"
    if value == int(value) and abs(value) < 1e18:
        return f"{int(value):0{len(number_format)}}" if re.fullmatch("00+", number_format) else str(int(value))
    return f"{value:.15g}"
