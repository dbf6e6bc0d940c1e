"""`mnemule hook`. It runs at every prompt, so it stands apart from the commands that set it up."""

import os
import sys

import click

from mnemule.node.agents import hooks
from mnemule.node.base.arguments import DEFAULT_USER
from mnemule.node.cli.options import policy_options, store_path


@click.command()
@click.option("--user", "user_id", default=DEFAULT_USER, show_default=True, help="Whose notes.")
@click.option("--wait", is_flag=True, help="Work in the foreground, however long it takes.")
def hook(user_id: str, wait: bool) -> None:
    """Answer the Claude Code hook event on standard input. `setup --hooks` installs it."""
    event = sys.stdin.buffer.read()
    if text := hooks.answer(event, store_path(), user_id, wait, policy_options()):
        click.echo(text.encode())
    if hooks.is_overdue():
        os._exit(0)  # Python's own exit could wait for that work, or crash in the middle of a model.
