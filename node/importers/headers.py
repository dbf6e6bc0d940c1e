"""Finding a table's header among the titles above it, and the rows of labels below it."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mnemule.node.importers.cells import count_words, is_figure, is_missing
from mnemule.node.importers.date_columns import is_date_name, reads_like_a_date_name
from mnemule.node.importers.dates import has_clock, is_clock, time_in_any_order
from mnemule.node.importers.shapes import KNOWN_NAMES
from mnemule.node.importers.text import ends_a_statement, tidy
from mnemule.node.importers.text_columns import MAIN_NAMES, is_prose_name
from mnemule.node.importers.vocabulary import plain_name, words_of_name
from mnemule.node.importers.written_dates import lone_date

HEADER_MAX_ROWS = 30
LABELS_MAX_ROWS = 3
_DAYS_MIN_COLUMNS = 3
_NAME_MAX_CHARS = 300  # A survey's header holds whole questions.
# What programs put under a header: HXL hashtags, Qualtrics' ids, SurveyMonkey's kinds of answer, units and rules.
_MACHINE_LABEL = re.compile(
    r'#[a-z_]+(?: ?\+\w+)*|\{"ImportId".*|(?:Open-Ended )?Response|[(\[].{0,12}[)\]]|:?-+:?|=+', re.DOTALL
)


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: str = ""  # What people have attached to its cells in a workbook.

    @property
    def width(self) -> int:
        return next((place for place in range(len(self.cells), 0, -1) if self.cells[place - 1].strip()), 0)

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]


class Header(NamedTuple):
    line: int  # 0 for a table that has none.
    titles: Mapping[str, str]  # For each column's plain name, the name as it is written.
    is_recognised: bool = False  # Whether it has a name that is known, or that the caller gave.
    rows_above: int = 0  # How many of the rows right above `line` are part of it.

    @classmethod
    def of(cls, row: Row, is_recognised: bool = False) -> "Header":
        return cls(row.line, titles_of(row.cells[: row.width]), is_recognised)

    @property
    def names(self) -> list[str]:
        return list(self.titles)


def titles_of(cells: Iterable[str]) -> dict[str, str]:
    """Returns a name for each column, with its title. A column with no title, or a repeated one, is numbered."""
    titles: dict[str, str] = {}
    for place, cell in enumerate(cells, 1):
        name = plain_name(cell) or "column"
        if not cell.strip():
            name = f"{name}_{place}"
        while name in titles:
            name = f"{name}_{place}"
        titles[name] = " ".join(tidy(cell).lstrip("\ufeff").split())
    return titles


def find_header(first: Sequence[Row], asked: Sequence[str]) -> Header | None:
    """Returns the header among a table's first rows that aren't empty. `asked` are the columns that the caller names.

    It is the first row of names that is as wide as the table. One with a known name is preferred.
    """
    usual = max(max(statistics.multimode(row.width for row in first), default=0), 2)
    wanted = set(map(plain_name, asked))
    candidates: list[tuple[int, bool, int, Row]] = []
    widest = 0
    for place, row in enumerate(first):
        names = set(map(plain_name, row.filled))
        has_text_name = not names.isdisjoint(MAIN_NAMES)
        # Under a row as wide, a lone "note" is more likely a value than a column's name.
        is_first_so_wide = row.width > widest
        is_recognised = (
            bool(wanted & names and (wanted <= names or is_first_so_wide))
            or (has_text_name and (is_first_so_wide or not names.isdisjoint(KNOWN_NAMES)))
            or (_are_names(row) and _count_known(row) >= (1 if is_first_so_wide else 2))
        )
        follows_a_header = any(earlier.width > 1 and known for _, known, _, earlier in candidates[-1:])
        is_plausible = is_first_so_wide and row.width >= usual and place + 1 < len(first) and _are_names(row)
        if is_recognised or (is_plausible and not (follows_a_header and row.line == candidates[-1][3].line + 1)):
            candidates.append((min(row.width, usual), is_recognised, -row.line, row))
        widest = max(widest, row.width)
    if not candidates:
        return None
    _, is_recognised, _, best = max(candidates)
    return Header.of(best, is_recognised)


def _count_known(row: Row) -> int:
    return sum(is_prose_name(cell) or (is_date_name(cell) and count_words(cell) <= 3) for cell in row.filled)


def _are_names(row: Row) -> bool:
    """Returns whether a row could be a header: it has no sentence, and few values. Years or days may name columns."""
    filled = row.filled
    values = [cell for cell in filled if _is_value(cell)]
    has_a_sentence = any(len(cell) > _NAME_MAX_CHARS or _is_sentence(cell) for cell in filled)
    are_years = len(values) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in values)
    return not has_a_sentence and (not values or are_years or _end_in_days(filled, values))


def _end_in_days(filled: list[str], values: list[str]) -> bool:
    """Returns whether names are followed by several different dates and nothing else, as in a rota or a checklist."""
    are_last = _DAYS_MIN_COLUMNS <= len(set(values)) == len(values) < len(filled) and values == filled[-len(values) :]
    return are_last and all(lone_date(cell) and not has_clock(cell) for cell in values)


def _is_value(cell: str) -> bool:
    return is_figure(cell) or is_clock(cell) or time_in_any_order(cell) is not None


def _is_sentence(cell: str) -> bool:
    """Returns whether a cell ends as a statement does. "Serial no." only ends in an abbreviation."""
    return count_words(cell) > 2 and ends_a_statement(cell, word_min_chars=4)


def could_be_a_form(header: Header, below: Sequence[Row]) -> bool:
    """Returns whether two columns may as well be names beside their values, whose first row is then no header."""
    has_values_all_down = any(all(_is_value(row.cells[place]) for row in below) for place in range(len(header.titles)))
    return len(header.titles) == 2 and not header.is_recognised and not has_values_all_down


def starts_of_further_tables(rows: Iterable[Row]) -> Iterator[int]:
    """Yields the line of each header that stands below another table, after an empty row and perhaps a title.

    It shows by having a name in a column where the table above has its dates or numbers.
    """
    with_values: set[int] = set()
    last_line = 0
    start = None  # Where the last stretch of rows began, while it has had only titles.
    for row, below in itertools.pairwise(row for row in rows if row.width):
        if row.line > last_line + 1:
            start = row.line
        last_line = row.line
        if len(row.filled) == 1:
            continue
        is_named = start and any(row.cells[place].strip() and not is_missing(row.cells[place]) for place in with_values)
        if (
            start
            and is_named
            and _are_names(row)
            and (_count_known(row) or _columns_with_values([below]) != with_values)
        ):
            yield start
            with_values = set()
        elif not with_values:
            with_values = _columns_with_values([row])
        start = None


def joined_header(upper: Row, lower: Row) -> list[str]:
    """Returns the titles of a header in two rows, where a title above spans the columns up to the next one."""
    titles = []
    group = ""
    for above, below in zip(map(str.strip, upper.cells), map(str.strip, lower.cells), strict=True):
        group = above or (group if below else "")
        titles.append(group if below in ("", group) else f"{group} {below}".strip())
    return titles


def label_rows(header: Header, below: Sequence[Row]) -> list[Row]:
    """Returns the rows right under a header that describe its columns again, as surveys' exports have them."""
    with_values = _columns_with_values(below)
    return list(itertools.takewhile(lambda row: _is_labels(row, header, with_values), below[:LABELS_MAX_ROWS]))


def _columns_with_values(rows: Sequence[Row]) -> set[int]:
    """Returns the places of the columns that hold numbers or dates from some row on."""
    last = rows[:HEADER_MAX_ROWS][-LABELS_MAX_ROWS:]
    return {place for row in last for place, cell in enumerate(row.cells) if _is_value(cell.strip())}


def _is_labels(row: Row, header: Header, with_values: set[int]) -> bool:
    cells = {place: cell.strip() for place, cell in enumerate(row.cells[: len(header.titles)]) if cell.strip()}
    if not cells or any(map(_is_value, cells.values())):
        return False
    by_machine = [cell for cell in cells.values() if _MACHINE_LABEL.fullmatch(cell)]
    if len(by_machine) == len(cells) > 1 or any(cell.endswith("Open-Ended Response") for cell in by_machine):
        return True
    names = header.names
    restated = {place for place, cell in cells.items() if _restates(cell, names[place])}
    misfits = {place for place in with_values if not is_missing(cells.get(place))}
    if not misfits:
        return len(restated) == len(cells) > 1
    # One word among numbers is only an odd value, unless it reads like a column's name.
    is_like_a_name = any(cells[place].endswith("?") or reads_like_a_date_name(cells[place][:100]) for place in misfits)
    return bool(restated) or is_like_a_name or (len(misfits) > 1 and not any(map(_is_sentence, cells.values())))


def _restates(cell: str, name: str) -> bool:
    words = words_of_name(name)
    return bool(words) and count_words(cell) <= len(words) + 2 and set(words) <= set(words_of_name(cell[:100]))


def with_labels(header: Header, labels: Sequence[Row]) -> Header:
    """Returns the header with its labels as titles: "What should we mend?" says more in a note than "Q2"."""
    titles = dict(header.titles)
    for row in labels[:1]:
        for name, cell in zip(header.names, map(tidy, row.cells), strict=False):
            if cell and not _MACHINE_LABEL.fullmatch(cell) and count_words(cell) > count_words(titles[name]):
                titles[name] = cell
    return header._replace(titles=titles)
