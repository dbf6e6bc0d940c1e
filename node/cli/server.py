"""`mnemule serve` and `api-key`. The web framework is imported only by the command that needs it."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from mnemule.node.access.rights import ROLES, Role
from mnemule.node.base.extras import require_extra
from mnemule.node.base.wording import say, short_time
from mnemule.node.cli import output
from mnemule.node.cli.agents import tools_option, user_name
from mnemule.node.cli.daemon import show_unit, store_of, sync_options, sync_settings
from mnemule.node.cli.options import existing, json_option, opened, policy_options, store_path
from mnemule.node.daemon.loop import Daemon
from mnemule.node.memory.memory import Memory
from mnemule.node.server.keys import KeyFile
from mnemule.node.server.settings import Settings

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[^/\s*]+")
_HOST_NAME = re.compile(r"[\w.-]+|[0-9a-f:]*:[0-9a-f]*:[0-9a-f]*")
_FILE = click.Path(exists=True, dir_okay=False)


def _origins(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    origins = tuple(origin.lower().rstrip("/") for origin in given)
    if not all(map(_ORIGIN.fullmatch, origins)):
        raise click.BadParameter("an origin looks like https://app.example:3000")
    return origins


def _host_names(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.lower() for name in given)
    if not all(map(_HOST_NAME.fullmatch, names)):
        raise click.BadParameter("give a name such as pi.example, with no scheme, port or wildcard")
    return names


@click.command(context_settings={"show_default": True})
@click.option("--host", default=Settings.host, help="The address to listen on.")
@click.option("--port", default=Settings.port, type=click.IntRange(0, 65535), help="0 takes any free one.")
@click.option(
    "--allow-host", "allowed_hosts", multiple=True, callback=_host_names, metavar="NAME", help="A name of this server."
)
@click.option(
    "--allow-origin", "allowed_origins", multiple=True, callback=_origins, metavar="URL", help="A site that may call."
)
@click.option(
    "--max-body", "body_max_bytes", default=Settings.body_max_bytes, type=click.IntRange(1), help="Bytes a request."
)
@click.option(
    "--rate",
    "rate_max_per_minute",
    default=Settings.rate_max_per_minute,
    type=click.IntRange(1),
    help="Requests a minute, for each key.",
)
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this certificate chain (PEM).")
@click.option("--tls-key", type=_FILE, help="Its private key, if that is in another file.")
@tools_option
@sync_options
def serve(config: str | None, print_unit: bool, **options: Any) -> None:
    """Serve REST, MCP over HTTP and the web console. With the options of `run`, keep this node in sync too."""
    settings = Settings(**{field.name: options.pop(field.name) for field in fields(Settings)})
    if settings.tls_key and not settings.tls_cert:
        raise click.UsageError("--tls-key goes with --tls-cert")
    links = sync_settings(config, print_unit, options)
    require_extra("server")
    from mnemule.node.server.listener import run

    if links is None:
        with opened(create=True) as memory:
            run(memory, KeyFile(store_path()), settings)
        return
    # As for `run`, the store has to be there: a new one would be a fleet of its own, which no stick belongs to.
    store = existing(store_of(links))
    if print_unit and config:
        show_unit(_command_as_given(), store, config, links)
        return
    with Memory(store, **policy_options()) as memory:
        # The links look after the whole store, even if the server is kept to one project.
        run(memory, KeyFile(store), settings, Daemon(memory._node.with_policy(project=None), links))


def _command_as_given() -> list[str]:
    """Returns `serve` with its own options and those before it, so that a service is guarded as this call is."""
    context = click.get_current_context()
    before = _options_given(context.find_root(), but={"store", "branch"})
    return [*before, "serve", *_options_given(context, but={"config", "print_unit"})]


def _options_given(context: click.Context, but: set[str]) -> list[str]:
    words = []
    for option in context.command.params:
        name = str(option.name)
        if name in but or context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        given = context.params[name]
        if isinstance(option.type, click.Path):
            given = Path(given).absolute()
        for value in given if isinstance(given, list | tuple) else [given]:
            words += [option.opts[0]] if value is True else [option.opts[0], str(value)]
    return words


@click.group("api-key")
def api_key() -> None:
    """Create, list and revoke the keys that `serve` accepts."""


@api_key.command()
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES), default="write", show_default=True, help="What it may do.")
@click.option("--user", "user_id", callback=user_name, help="Tie it to this user's notes.")
@json_option
def create(name: str, role: Role, user_id: str | None, as_json: bool) -> None:
    """Make a key called NAME and print it, this once."""
    with opened(create=True):
        secret = KeyFile(store_path()).create(name, role, user_id)
    if as_json:
        return output.show_json({"name": name, "role": role, "user_id": user_id, "key": secret})
    output.show(secret)
    return say(f"A key to {role} for {user_id or 'every user'}. Keep it now: only its hash is stored.")


@api_key.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """List the keys, revoked ones included."""
    with opened():
        keys = KeyFile(store_path()).read()
    listed = [{field: value for field, value in vars(key).items() if field != "sha256"} for key in keys]
    rows = [
        {
            "name": key.name,
            "role": key.role,
            "user": key.user_id or "(all)",
            "created": short_time(key.created_at),
            "revoked": short_time(key.revoked_at),
        }
        for key in keys
    ]
    output.show_rows(listed, as_json, rows, empty="No keys. Make one with `mnemule api-key create NAME`.")


@api_key.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke the key called NAME. A running server refuses it from the next request on."""
    with opened():
        KeyFile(store_path()).revoke(name)
    say("Revoked.")
