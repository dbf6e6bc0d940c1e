"""The `mnemule` command."""

import importlib
import io
import logging
import sys
from importlib.metadata import entry_points
from typing import Any

import click

from mnemule.crdt.errors import MnemuleError, NotFoundError, UsageError
from mnemule.node.base.wording import harmless, say
from mnemule.node.cli import (
    admin,
    answers,
    crashes,
    erasure,
    experience,
    export,
    facts,
    fleet,
    guards,
    held_changes,
    history,
    membership,
    model,
    notes,
)
from mnemule.node.core.policy import PII_CHOICES

_AREAS = (fleet, notes, answers, erasure, facts, history, experience, guards, admin, export, model)
_MANAGED_COMMANDS = (*membership.COMMANDS, *held_changes.COMMANDS, *erasure.MANAGED_COMMANDS)
# Loaded only when asked for, so that the everyday commands start quickly.
_HEAVY_COMMANDS = {
    "run": "mnemule.node.cli.daemon:run",
    "import": "mnemule.node.cli.imports:import_command",
    "mcp": "mnemule.node.cli.agents:mcp",
    "setup": "mnemule.node.cli.agents:setup",
    "hook": "mnemule.node.cli.agents:hook",
    "serve": "mnemule.node.cli.server:serve",
    "plugin": "mnemule.node.cli.plugins:plugin",
    "api-key": "mnemule.node.cli.server:api_key",
}


def _heavy_commands() -> dict[str, str]:
    # The simulator is a layer above this one, so its commands come in through the package's entry points.
    above = (point for point in entry_points(group="mnemule.commands") if point.module.startswith("mnemule."))
    return _HEAVY_COMMANDS | {point.name: point.value for point in above}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *_heavy_commands()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands or not (target := _heavy_commands().get(cmd_name)):
            return self.commands.get(cmd_name)
        module, _, name = target.partition(":")
        command: click.Command = getattr(importlib.import_module(module), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Wraps each command's first sentence, which Click would cut."""
        commands = filter(None, (self.get_command(ctx, name) for name in self.list_commands(ctx)))
        general = [command for command in commands if command not in _MANAGED_COMMANDS]
        for title, listed in (("Commands", general), ("Commands of a managed fleet", _MANAGED_COMMANDS)):
            with formatter.section(title):
                formatter.write_dl([(command.name or "", command.get_short_help_str(200)) for command in listed])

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
    commands=[*(each for group in _AREAS for each in group.COMMANDS), *_MANAGED_COMMANDS],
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
    return next((word for word in words if word in cli.commands or word in _HEAVY_COMMANDS), None)


def main() -> None:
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
        if _command_in(sys.argv[1:]) != "hook":
            raise
