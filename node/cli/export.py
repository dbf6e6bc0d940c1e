"""The command that writes notes to a file."""

from typing import Any

import click

from mnemule.node.base.wording import counted, say
from mnemule.node.cli.options import any_user_option, opened, where_option, window_options


@click.command()
@click.argument("file")
@click.option("--format", type=click.Choice(["jsonl", "md", "csv"]), help="Default: by FILE's suffix, else jsonl.")
@any_user_option
@click.option("--agent", "agent_id", help="Only this agent's.")
@click.option("--run", "run_id", help="Only this run or conversation.")
@where_option
@window_options
def export(file: str, format: str | None, **choice: Any) -> None:
    """Write the notes to FILE: all of them with their history as JSON Lines, or the live ones as Markdown or CSV."""
    with opened() as memory:
        written = memory.export(file, format, **choice)
    say(f"Wrote {counted(written, 'note')} to {file}.")
