"""The command that writes notes to a file."""

import click

from mnemule.node.base.wording import say
from mnemule.node.cli.options import opened


@click.command()
@click.argument("file")
@click.option("--format", type=click.Choice(["jsonl", "md", "csv"]), help="Default: by FILE's suffix, else jsonl.")
def export(file: str, format: str | None) -> None:
    """Write the notes to FILE: all of them with their history as JSON Lines, or the live ones as Markdown or CSV."""
    with opened() as memory:
        memory.export(file, format)
    say(f"Wrote {file}.")


COMMANDS = (export,)
