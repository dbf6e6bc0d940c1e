"""Asking a person before a command does something that is hard to undo."""

import sys
from collections.abc import Callable

import click

from mnemule.node.base.wording import harmless

yes_option = click.option("--yes", is_flag=True, help="Don't ask first. Only a terminal is asked.")


def confirm(question: Callable[[], str | None], yes: bool) -> None:
    """Asks on a terminal, and ends the command with status 1 unless the answer is yes.

    `question` is called only when there is someone to ask, so a script doesn't pay for counting what would go.
    It returns None when nothing is at stake.
    """
    if yes or not sys.stdin.isatty():
        return
    if text := question():
        click.confirm(harmless(text), abort=True, err=True)
