"""`mnemule run`."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from mnemule.crdt.errors import UsageError
from mnemule.node.cli.options import F, existing, read_input, store_path
from mnemule.node.daemon.loop import Daemon
from mnemule.node.daemon.settings import IDLE_DEFAULT_S, INTERVAL_DEFAULT_S, Settings, extended, from_toml
from mnemule.node.daemon.unit import unit_for
from mnemule.node.memory.memory import Memory

_NOTHING_TO_SYNC = "there is nothing to sync with: give a spool, a stick, a mailbox, `connect` or `listen`"


def _words(_: click.Context, __: click.Parameter, command: str | None) -> list[str] | None:
    try:
        return None if command is None else shlex.split(command)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


_OPTIONS = (
    click.option("--config", metavar="FILE", help="Read settings from this TOML file. Flags add to them."),
    click.option("--spool", "spools", metavar="FOLDER", multiple=True, help="Sync with this folder. Repeatable."),
    click.option(
        "--stick",
        "sticks",
        metavar="PATTERN",
        multiple=True,
        help="Sync with each match, such as '/media/*/mnemule', that already holds files of this fleet. "
        "/media/* covers a desktop's /media/USER/LABEL and /run/media/USER/LABEL too. Repeatable.",
    ),
    click.option("--inbox", metavar="FOLDER", help="Read from this folder and those just inside it."),
    click.option("--outbox", metavar="FOLDER", help="Write to this folder."),
    click.option("--peer", metavar="NAME", help="Write to the outbox only what this node has not acknowledged."),
    click.option(
        "--connect", metavar="tcp://HOST:PORT", multiple=True, help="Sync with this listening node. Repeatable."
    ),
    click.option("--listen", metavar="tcp://HOST:PORT", help="Answer other nodes here. Default: don't listen."),
    click.option(
        "--interval",
        type=float,
        metavar="SECONDS",
        help=f"The longest wait between two checks of a link. Default: {INTERVAL_DEFAULT_S:.0f}.",
    ),
    click.option(
        "--on-safe",
        metavar="COMMAND",
        callback=_words,
        help="Run this, with no shell, when a stick is safe to pull. {folder} and {mount} are filled in.",
    ),
    click.option(
        "--idle",
        type=float,
        metavar="SECONDS",
        help=f"Consolidate and retain once the store has been still for this long. Default: {IDLE_DEFAULT_S:.0f}.",
    ),
    click.option("--consolidate/--no-consolidate", default=None, help="Distil episodes when idle. Default: yes."),
    click.option("--fold/--no-fold", default=None, help="Fold exact duplicates too. Default: no."),
    click.option("--retain-days", type=int, metavar="DAYS", help="Drop older months of episodes, fleet-wide."),
    click.option("--retain-count", type=int, metavar="COUNT", help="Drop the oldest months beyond this many episodes."),
    click.option("--retain-bytes", type=int, metavar="BYTES", help="Drop the oldest months beyond this size."),
    click.option("--print-unit", is_flag=True, help="Print a systemd unit that runs with --config, and exit."),
)


def sync_options(command: F) -> F:
    """Gives a command the options that say what to sync with."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@sync_options
def run(config: str | None, print_unit: bool, **flags: Any) -> None:
    """Keep this node in sync with spools, sticks and TCP peers, until stopped."""
    settings = sync_settings(config, print_unit, flags)
    if settings is None:
        raise UsageError(_NOTHING_TO_SYNC)
    store = existing(store_of(settings))
    if print_unit and config:
        show_unit(["run"], store, config, settings)
        return
    with Memory(store) as memory:
        Daemon(memory._node, settings).run()


def sync_settings(config: str | None, print_unit: bool, flags: dict[str, Any]) -> Settings | None:
    """Returns the settings that the options of `sync_options` give, or None if none of them is used."""
    given = _as_table(flags)
    if print_unit and (given or config in (None, "-")):
        raise UsageError("--print-unit takes its settings from --config FILE alone")
    if config is None and not given:
        return None
    settings = Settings() if config is None else from_toml(read_input(config), Path(config).absolute())
    settings = extended(settings, given, Path.cwd())
    if not (settings.routes or settings.sticks or settings.connect or settings.listen or any(settings.retain)):
        raise UsageError(_NOTHING_TO_SYNC)
    if settings.fold and not settings.consolidate:
        raise UsageError("fold is a part of consolidate, which is turned off")
    if settings.on_safe and not settings.sticks:
        raise UsageError("on_safe runs when a stick is safe to pull, but no stick is given")
    return settings


def store_of(settings: Settings) -> Path:
    """Returns the store's folder. `--store` wins over the settings."""
    flagged = click.get_current_context().find_root().params.get("store") is not None
    return store_path() if flagged or settings.store is None else settings.store


def show_unit(command: list[str], store: Path, config: str, settings: Settings) -> None:
    """Prints a systemd unit that runs this command with the settings in `config`."""
    arguments = [*command, "--config", str(Path(config).absolute())]
    click.echo(unit_for(Path(sys.argv[0]).absolute(), arguments, store, settings), nl=False)


def _as_table(flags: dict[str, Any]) -> dict[str, Any]:
    """Returns the flags that were given, in the form of a settings file."""
    table = {key: list(value) if isinstance(value, tuple) else value for key, value in flags.items()}
    table = {key: value for key, value in table.items() if value not in (None, [])}
    if mailbox := {key: table.pop(key) for key in ("inbox", "outbox", "peer") if key in table}:
        table["mailboxes"] = [mailbox]
    return table
