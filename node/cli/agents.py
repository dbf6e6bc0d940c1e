"""`mnemule mcp` and `setup`. The SDK is imported only by the command that needs it."""

import json
from pathlib import Path

import click

from mnemule.node.access.rights import DEFAULT_AGENT, Caller
from mnemule.node.agents import clients
from mnemule.node.agents.sessions import session_folder
from mnemule.node.base.arguments import DEFAULT_USER
from mnemule.node.base.extras import require_extra
from mnemule.node.base.wording import say
from mnemule.node.cli import output
from mnemule.node.cli.options import opened, policy_options, store_path
from mnemule.node.core.project_folders import project_of_folder
from mnemule.node.detect.project_names import is_workplace

EXTRA_TOOL_SETS = ("facts", "fleet", "experience", "erase")


def user_name(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    if given is not None and not given.strip():
        raise click.BadParameter("it is blank")
    return given and given.strip()


def _tool_sets(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    return EXTRA_TOOL_SETS if "all" in given else tuple(dict.fromkeys(given))


tools_option = click.option(
    "--tools",
    "tool_sets",
    multiple=True,
    type=click.Choice([*EXTRA_TOOL_SETS, "all"]),
    callback=_tool_sets,
    help="A further set of MCP tools. Can be repeated.",
)
tie_option = click.option(
    "--user",
    "user_id",
    callback=user_name,
    help=f"Reach this user's notes only. Without it, the user is `{DEFAULT_USER}` unless a call names another.",
)
agent_option = click.option(
    "--agent",
    "agent_id",
    callback=user_name,
    help=f"The agent id on what the client writes. Default: none, or `{DEFAULT_AGENT}` under --sandbox.",
)
read_only_option = click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
no_project_option = click.option(
    "--no-project", is_flag=True, help="Pass over the working folder: write outside any project, and read them all."
)


@click.command()
@tie_option
@agent_option
@tools_option
@read_only_option
@no_project_option
def mcp(
    user_id: str | None, agent_id: str | None, tool_sets: tuple[str, ...], read_only: bool, no_project: bool
) -> None:
    """Serve MCP on standard input and output, in the working folder's project."""
    require_extra("mcp")
    from mnemule.node.mcp.server import serve_stdio

    with opened(create=not read_only) as memory:
        is_tied = "project" in policy_options()
        folder = Path(session_folder(None) or Path.cwd())
        has_project = not is_tied and not no_project and is_workplace(folder)
        project = project_of_folder(memory._node, folder) if has_project else None
        serve_stdio(Caller(memory, "read" if read_only else "admin", user_id, agent_id, project), tool_sets)


@click.command()
@click.argument("client", type=click.Choice(clients.NAMES))
@click.option("--write", is_flag=True, help="Merge it into the client's own file instead of printing it.")
@click.option("--file", type=click.Path(path_type=Path), help="The client's MCP file, if not the usual one.")
@click.option("--hooks", "with_hooks", is_flag=True, help="Claude Code: also bring up notes, and store the turns.")
@click.option("--settings", type=click.Path(path_type=Path), help="The file for the hooks, if not the usual one.")
@click.option(
    "--bundle",
    metavar="FILE",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Claude Desktop: write an .mcpb bundle, which installs with a click on any machine.",
)
@tie_option
@agent_option
@tools_option
@read_only_option
@no_project_option
def setup(
    client: str,
    write: bool,
    file: Path | None,
    with_hooks: bool,
    settings: Path | None,
    bundle: Path | None,
    user_id: str | None,
    agent_id: str | None,
    tool_sets: tuple[str, ...],
    read_only: bool,
    no_project: bool,
) -> None:
    """Print an MCP client's configuration, or merge it into the client's file."""
    if with_hooks and client != "claude-code":
        raise click.UsageError("only claude-code has --hooks")
    if settings and not with_hooks:
        raise click.UsageError("--settings goes with --hooks")
    if bundle and (client != "claude-desktop" or write or file):
        raise click.UsageError("--bundle is for claude-desktop, and takes the place of --write and --file")
    launch = clients.Launch(
        clients.program(), store_path(), user_id, tool_sets, read_only, agent_id, policy_options(), no_project
    )
    if bundle:
        _write_bundle(bundle, launch)
        return
    require_extra("mcp")
    changes = [clients.server_change(client, launch, file)]
    if with_hooks:
        changes.append(clients.hooks_change(launch, settings))
    if write:
        for path, changed in clients.apply(changes):
            say(f"Updated {path}. Restart the client." if changed else f"{path} is already set up.")
        return
    for change in changes:
        say(f"Merge this into {change.path}, or run again with --write:")
        output.show_json(json.loads(change.edit("")))


def _write_bundle(path: Path, launch: clients.Launch) -> None:
    from mnemule.node.agents.bundle import (
        write_bundle,
    )  # Every prompt's hook loads this module, and needs no zip files.

    if path.suffix != ".mcpb":
        raise click.UsageError("the bundle's name has to end in .mcpb, or Claude Desktop won't open it")
    # The bundle may go to another machine, so it names this store only if that was asked for.
    given = click.get_current_context().find_root().params
    store = launch.store if given.get("store") or given.get("branch") else None
    # Its server starts in the bundle's own folder, which is no project.
    write_bundle(path, launch._replace(store=None, no_project=True).server_arguments(), store)
    say(f"Wrote {path}. Open it with Claude Desktop.")
