"""`mnemule plugin`."""

import shlex
from collections.abc import Callable
from typing import Any

import click

from mnemule.crdt.errors import UsageError
from mnemule.node.base.wording import counted, say
from mnemule.node.cli import output
from mnemule.node.cli.options import existing, json_option, store_path
from mnemule.node.plugins import grants
from mnemule.node.plugins.choices import Choice, ChoicesFile, fields_of
from mnemule.node.plugins.grants import Grant
from mnemule.node.plugins.installed import Installed, installed, named


@click.group()
def plugin() -> None:
    """Enable other packages' language packs, encoders and importers, and say what they may read and run."""


def _choice_for(found: Installed, choices: dict[str, Choice]) -> Choice:
    choice = choices.get(found.name)
    return choice if choice and choice.package == found.package else Choice(found.package)


@plugin.command("list")
@json_option
def list_plugins(as_json: bool) -> None:
    """List the plugins that are installed or enabled, with their grants. It runs none of their code."""
    choices = ChoicesFile(store_path()).read()
    plugins = installed()
    present = {(found.name, found.package) for found in plugins}
    gone = (Installed(name, choice.package, "", {}) for name, choice in choices.items())
    entries, rows = [], []
    for found in (*plugins, *(each for each in gone if (each.name, each.package) not in present)):
        choice, kinds = _choice_for(found, choices), list(found.points)
        entries.append({"name": found.name, "version": found.version or None, "kinds": kinds, **fields_of(choice)})
        rows.append(
            {
                "name": found.name,
                "package": f"{found.package} {found.version or '(not installed)'}",
                "has": ", ".join(kinds),
                "state": "enabled" if choice.enabled else "disabled",
                "may": "\n".join(map(str, choice.grants)),
            }
        )
    output.show_rows(entries, as_json, rows, "No plugins are installed.", wrap=("may",))


@plugin.command()
@click.argument("name")
def enable(name: str) -> None:
    """Let this store load a plugin. Its code then runs with all your rights."""
    found = named(name)
    with ChoicesFile(existing(store_path())).editing() as choices:
        choices[name] = _choice_for(found, choices)._replace(enabled=True)
    say(f"Enabled {name}, of {found.package} {found.version}.")


@plugin.command()
@click.argument("name")
def disable(name: str) -> None:
    """Stop loading a plugin. It keeps its grants."""
    with ChoicesFile(existing(store_path())).editing() as choices:
        choices[name] = (choices.get(name) or Choice(named(name).package))._replace(enabled=False)
    say(f"Disabled {name}. Restart any process that has loaded it.")


def _grant_options(command: Callable[..., Any]) -> Callable[..., Any]:
    read = click.option("--read", "paths", multiple=True, metavar="PATH", help="A file, or a folder's files.")
    run = click.option("--run", "lines", multiple=True, metavar="COMMAND", help="A whole command line, in quotes.")
    return click.argument("name")(read(run(command)))


def _asked(paths: tuple[str, ...], lines: tuple[str, ...]) -> list[Grant]:
    try:
        commands = list(map(shlex.split, lines))
    except ValueError as error:
        raise UsageError(f"can't split the command line: {error}") from None
    return [*map(grants.to_read, paths), *map(grants.to_run, commands)]


@plugin.command()
@_grant_options
@click.option("--sensitive", is_flag=True, help="Also if it is a key, a system file, a shell, a network tool or such.")
def grant(name: str, paths: tuple[str, ...], lines: tuple[str, ...], sensitive: bool) -> None:
    """Let a plugin read a path, or run a command with just these arguments."""
    found = named(name)
    file = ChoicesFile(existing(store_path()))
    if not (asked := _asked(paths, lines)):
        raise UsageError("say what to grant, with --read or --run")
    for each in asked:
        grants.check_grantable(each, file.store, sensitive)
    with file.editing() as choices:
        choice = _choice_for(found, choices)
        choices[name] = choice._replace(grants=tuple(dict.fromkeys((*choice.grants, *asked))))
    for each in asked:
        say(f"{name} may {each}")


@plugin.command()
@_grant_options
@click.option("--all", "everything", is_flag=True, help="Every grant that it has.")
def revoke(name: str, paths: tuple[str, ...], lines: tuple[str, ...], everything: bool) -> None:
    """Take grants back. That holds at once, also in running processes."""
    asked = _asked(paths, lines)
    if bool(asked) == everything:
        raise UsageError("say what to revoke, with --read or --run, or else --all")
    with ChoicesFile(existing(store_path())).editing() as choices:
        choice = choices.get(name) or Choice(named(name).package)
        if unknown := [each for each in asked if each not in choice.grants]:
            raise UsageError(f"{name} has no grant to {unknown[0]}; see `mnemule plugin list`")
        choices[name] = choice._replace(grants=tuple(each for each in choice.grants if asked and each not in asked))
    say(f"Revoked {counted(len(choice.grants) - len(choices[name].grants), 'grant')}.")
