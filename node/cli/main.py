"""The `mnemule` command."""

import io
import logging
import sys
from typing import Any

import click

from mnemule.crdt.errors import MnemuleError, NotFoundError, UsageError
from mnemule.node.base.wording import harmless, say
from mnemule.node.cli import commands, crashes, short_runs
from mnemule.node.core.policy import PII_CHOICES


class Commands(commands.LazyGroup):
    """The commands, with their errors turned into a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly on this one.
        except click.UsageError as error:
            # Click may quote a file's name from a shell's wildcard.
            if (shown := harmless(error.format_message())) != error.format_message():
                raise click.UsageError(shown, error.ctx) from None
            raise
        except (MnemuleError, OSError) as error:
            say(f"Error: {error}")
            ctx.exit(2 if isinstance(error, UsageError) and not isinstance(error, NotFoundError) else 1)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--store", metavar="DIR", help="The store's folder. Default: $MNEMULE_HOME, else the user's data folder.")
@click.option("--branch", metavar="NAME", help="Work on this scratch branch of the store.")
@click.option(
    "--project",
    metavar="NAME",
    envvar="MNEMULE_PROJECT",
    show_envvar=True,
    help="Work in this project alone. `auto` detects it from the working folder.",
)
@click.option(
    "--circle",
    metavar="NAME",
    envvar="MNEMULE_CIRCLE",
    show_envvar=True,
    help="In a managed fleet, work in this circle alone.",
)
@click.option(
    "--sandbox",
    is_flag=True,
    envvar="MNEMULE_SANDBOX",
    show_envvar=True,
    help="Keep agents' new notes from their users until promoted. The store remembers it.",
)
@click.option(
    "--pii",
    type=click.Choice(PII_CHOICES),
    envvar="MNEMULE_PII",
    show_envvar=True,
    help="What to do with personal data and secrets. The store remembers the strictest choice; see `guards`.",
)
@click.version_option(package_name="mnemule")
def cli(**_: object) -> None:
    """Long-term memory for AI agents that replicates by stick, rsync or live link."""


class _HarmlessFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return harmless(super().format(record))


def _command_in(arguments: list[str]) -> str | None:
    """Returns the command that these arguments name, even if Click would refuse the options before it."""
    options = (option for option in cli.params if isinstance(option, click.Option) and not option.is_flag)
    take_a_value = {name for option in options for name in option.opts}
    words = (word for before, word in zip(["", *arguments], arguments, strict=False) if before not in take_a_value)
    return next((word for word in words if word in commands.OWN), None)


def main() -> None:
    command = _command_in(sys.argv[1:])
    short_runs.prepare(command)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_HarmlessFormatter())
    logging.basicConfig(handlers=[handler])
    crashes.report_fatal_signals()
    try:
        cli(prog_name="mnemule")
    except SystemExit:
        # Claude Code takes a hook's status 2 as an order to drop the user's prompt, and that is Click's for bad usage.
        if command != "hook":
            raise
