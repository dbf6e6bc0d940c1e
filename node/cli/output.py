"""Results to stdout; messages and progress to stderr. Text from notes and peers is never markup or control."""

import json
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import click

from mnemule.node.base.wording import harmless, say
from mnemule.node.cli import tables

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

PROGRESS_AFTER_S = 0.5
_PROGRESS_EVERY_S = 0.05


def show(text: object) -> None:
    click.echo(harmless(text))


def show_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2))


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], wrap: Sequence[str] = ()) -> None:
    """Prints a table. Only the columns in `wrap` give way on a narrow terminal. Blank titles print no header."""
    cells = [["" if cell is None else harmless(cell) for cell in row] for row in rows]
    click.echo(tables.laid_out(columns, cells, wrap, sys.stdout.isatty()))


def show_rows(
    result: object, as_json: bool, rows: Sequence[Mapping[str, object]], empty: str, wrap: Sequence[str] = ()
) -> None:
    if as_json:
        show_json(result)
    elif rows:
        show_table(list(rows[0]), (list(row.values()) for row in rows), wrap)
    else:
        say(empty)


def say_if_more(has_more: bool, how: str = "raise --limit to see them") -> None:
    """Says that a listing stopped short. It goes to stderr, so it is said under --json too."""
    if has_more:
        say(f"There are more; {how}.")


def show_sections(sections: Mapping[str, Sequence[Mapping[str, object]]], empty: str, wrap: Sequence[str]) -> None:
    filled = [(title, rows) for title, rows in sections.items() if rows]
    for place, (title, rows) in enumerate(filled):
        click.secho(f"{chr(10) if place else ''}{title}", bold=True, underline=True)
        show_rows(None, False, rows, empty, (*wrap, "note"))
    if not filled:
        say(empty)


def report(result: object, as_json: bool, message: str) -> None:
    if as_json:
        show_json(result)
    else:
        say(message)


def show_fields(fields: dict[str, object]) -> None:
    show_table(("", ""), ((name, value) for name, value in fields.items() if value is not None), wrap=("",))


class ProgressBars:
    """One bar for each task, on a terminal, and only once the work has proved to be long."""

    def __init__(self) -> None:
        self._next_draw = time.monotonic() + PROGRESS_AFTER_S
        self._display: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        due = time.monotonic() >= self._next_draw or (done >= total and task in self._tasks)
        if not due or not total or not sys.stderr.isatty():
            return
        self._next_draw = time.monotonic() + _PROGRESS_EVERY_S
        if self._display is None:
            from rich.console import Console
            from rich.progress import Progress

            self._display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._display.start()
        if task not in self._tasks:
            self._tasks[task] = self._display.add_task(task)
        self._display.update(self._tasks[task], completed=done, total=total)

    def close(self) -> None:
        if self._display:
            self._display.stop()
