"""Commands that set up a node and sync it."""

import sys
from typing import Any

import click

from mnemule.node.base.wording import counted, harmless, say
from mnemule.node.cli import output
from mnemule.node.cli.options import json_option, opened, read_input, store_exists
from mnemule.node.fleet.keys import LeavingFleetError
from mnemule.node.memory.memory import Memory


def _identity(memory: Memory) -> dict[str, object]:
    status: dict[str, Any] = dict(memory.status())
    return {field: status[field] for field in ("name", "node_id", "fleet", "key_id", "path")}


@click.command()
@click.option("--name", help="This node's name. It renames an existing one, such as a clone.")
@click.option("--join", "keyfile", metavar="KEYFILE", help="Join the fleet of this key, from `key export`.")
@click.option("--site", help="Where this node stands. New notes carry it in their metadata.")
@click.option("--offline", is_flag=True, help="Don't download the model for search by meaning. It can come by stick.")
@json_option
def init(name: str | None, keyfile: str | None, site: str | None, offline: bool, as_json: bool) -> None:
    """Make a store, in a new fleet or in an existing one."""
    done = "is already" if store_exists() else "is now"
    with opened(create=True, name=name, site=site, offline=offline, key=keyfile and read_input(keyfile)) as memory:
        node = _identity(memory)
    output.report(node, as_json, f"Node {node['name']} of fleet {node['fleet']} {done} in {node['path']}.")


@click.command()
@click.argument("keyfile")
@click.option("--yes", is_flag=True, help="Move to another fleet without asking, though this node has peers.")
@json_option
def join(keyfile: str, yes: bool, as_json: bool) -> None:
    """Move this node, with its notes, to the fleet of KEYFILE; or take its fleet's new key."""
    with opened() as memory:
        new_key = read_input(keyfile)
        try:
            memory.join(new_key, leave_fleet=yes)
        except LeavingFleetError as error:
            if not sys.stdin.isatty():
                raise
            click.confirm(harmless(f"{error.stakes} Move it?"), abort=True, err=True)
            memory.join(new_key, leave_fleet=True)
        node = _identity(memory)
    output.report(node, as_json, f"Node {node['name']} is in fleet {node['fleet']}, with key {node['key_id']}.")


@click.group()
def key() -> None:
    """Pass on or replace the fleet key."""


@key.command("export")
@click.argument("file")
def export_key(file: str) -> None:
    """Write the fleet key to FILE, or to standard output for `-`."""
    with opened() as memory:
        if file == "-":
            return output.show(memory.fleet_key())
        memory.export_key(file)
    return say(f"Wrote {file}. Whoever has it can read the fleet's notes: keep it off the sync stick.")


@key.command()
@json_option
def rotate(as_json: bool) -> None:
    """Replace the fleet key, to shut out a stolen node."""
    with opened() as memory:
        new_key = memory.rotate_key()
    output.report(new_key, as_json, "The key is new. Carry it to each other node: `key export` here, `join` there.")


@click.command()
@click.argument("folder", metavar="[FOLDER | tcp://HOST:PORT]", required=False)
@click.option("--inbox", metavar="FOLDER", help="Read from this folder and those just inside it.")
@click.option("--outbox", metavar="FOLDER", help="Write to this folder.")
@click.option("--peer", metavar="NAME", help="Write only what this node has not acknowledged.")
@click.option("--accept-old-key", is_flag=True, help="Take in unknown notes under a retired key, but no erasures.")
@click.option("--fresh", is_flag=True, help="Take the folder as a new spool, whatever was or should be there.")
@json_option
def sync(folder: str | None, as_json: bool, **options: Any) -> None:
    """Exchange notes once, with a stick, an inbox and an outbox, or a listening node."""
    with opened() as memory:
        report = memory.sync(folder, **options)
    if as_json:
        return output.show_json(report)
    for skipped in report["skipped"]:
        say(f"Skipped {skipped['file']}: {skipped['reason']}")
    return output.show(f"Received {counted(report['received'], 'change')}, sent {report['sent']:,}.")
