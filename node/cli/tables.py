"""Lays out a table as text. Rich takes longer to import than a search takes, so simple tables do without it."""

from collections.abc import Sequence

_GAP = "  "
_UNBOUNDED_COLUMNS = 1_000_000

Rows = Sequence[Sequence[str]]


def laid_out(titles: Sequence[str], rows: Rows, wrap: Sequence[str], for_terminal: bool) -> str:
    """Returns the table's lines. On a terminal they fit its width, by wrapping the columns in `wrap`."""
    lines = [titles, *rows] if any(titles) else rows
    has_tabs_or_breaks = not all(cell.isprintable() for line in lines for cell in line)
    if for_terminal or has_tabs_or_breaks:
        return by_rich(titles, rows, wrap, for_terminal)
    # The last column needs no padding. It is mostly a note's text, whose width is the dearest to find.
    columns = list(zip(*lines, strict=True))
    widths = [max(map(_width, column)) for column in columns[:-1]]
    return "\n".join(_GAP.join([*map(_padded, line, widths), line[-1]]).rstrip() for line in lines)


def by_rich(titles: Sequence[str], rows: Rows, wrap: Sequence[str], for_terminal: bool) -> str:
    """Returns the lines of any table, with a bold header on a terminal."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold", show_header=any(titles))
    for title in titles:
        table.add_column(title, no_wrap=title not in wrap, overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console(width=None if for_terminal else _UNBOUNDED_COLUMNS)
    with console.capture() as captured:
        console.print(table)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - _width(cell))


def _width(cell: str) -> int:
    """Returns how many columns a text fills. A Chinese character fills two, and an accent none."""
    if cell.isascii():
        return len(cell)
    from rich.cells import cell_len  # This part of Rich is small.

    return cell_len(cell)
