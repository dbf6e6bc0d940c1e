"""Commands that set up a managed fleet, and say which device is in it and in which circles."""

import os
from collections.abc import Iterable

import click

from mnemule.crdt.errors import MnemuleError, RefusedError
from mnemule.node.base.wording import say
from mnemule.node.cli import output, papers
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import json_option, opened, read_input
from mnemule.node.fleet.papers import read_request
from mnemule.node.results.trust import MemberEntry
from mnemule.transport.member_keys import RootKey, has_fingerprint

NO_ROLE = "none"


@click.command()
@click.argument("root_key_file")
@yes_option
def manage(root_key_file: str, yes: bool) -> None:
    """Make this node's fleet a managed one, with this node as its first admin.

    The root key goes to ROOT_KEY_FILE, or to standard output for `-`. It alone makes and revokes admins, and no store
    keeps it.
    """
    with opened() as memory:
        if memory._node.store.membership():
            raise RefusedError(f"this fleet is managed already; its fingerprint is {memory.fingerprint()}")
        papers.check_new(root_key_file)
        papers.check_private(memory, root_key_file)
        confirm(lambda: "Make this fleet a managed one, for good? Each other node will have to be admitted.", yes)
        # The key is stored first, so that neither a full disk nor a power cut leaves a fleet without one.
        root_key = RootKey.generate(os.urandom).text()
        papers.write(root_key_file, root_key, papers.PRIVATE_MODE)
        try:
            memory.manage(root_key=root_key)
        except MnemuleError:
            if not memory._node.store.membership():
                papers.discard(root_key_file)
            raise
        say(f"The fleet is managed, and its fingerprint is {memory.fingerprint()}.")
    say("Keep the root key, and a copy of it, off every device. Without it no admin can be added or revoked.")


@click.command()
@click.option("--device", "of_device", is_flag=True, help="This device's own, which an admin checks to admit it.")
@json_option
def fingerprint(of_device: bool, as_json: bool) -> None:
    """Print the managed fleet's fingerprint, which newcomers and auditors check. It is no secret."""
    with opened() as memory:
        text = memory.device_fingerprint() if of_device else memory.fingerprint()
    if as_json:
        output.show_json(text)
    else:
        output.show(text)


@click.command("create-circle")
@click.argument("name")
def create_circle(name: str) -> None:
    """Add a circle: a set of notes with members of its own. It takes an admin."""
    with opened() as memory:
        memory.create_circle(name)
    say(f"Created the circle {name}.")


@click.command()
@json_option
def circles(as_json: bool) -> None:
    """List the circles that this device holds, with its role in each."""
    with opened() as memory:
        held = memory.circles()
    rows = [{"circle": circle["name"], "role": circle["role"]} for circle in held]
    output.show_rows(held, as_json, rows, empty="This device holds no circle.")


@click.command("request-to-join")
@click.argument("file")
def request_to_join(file: str) -> None:
    """Write this device's name and public keys to FILE (or `-`), for an admin to `admit`. Any stick may carry it."""
    papers.check_new(file)
    with opened() as memory:
        papers.write(file, memory.request_to_join())
        say(f"Take the request to an admin. This device's fingerprint is {memory.device_fingerprint()}.")


@click.command()
@click.argument("request_file")
@click.argument("welcome_file")
@click.option("--writer", "written", metavar="CIRCLE", multiple=True, help="A circle that it reads and writes.")
@click.option("--reader", "read", metavar="CIRCLE", multiple=True, help="A circle that it only reads.")
@click.option("--fingerprint", "expected", help="The one that the device showed. Any other request is refused.")
@yes_option
def admit(
    request_file: str,
    welcome_file: str,
    written: tuple[str, ...],
    read: tuple[str, ...],
    expected: str | None,
    yes: bool,
) -> None:
    """Make a member of the device behind REQUEST_FILE, and write its WELCOME_FILE. It takes an admin.

    Either file may be `-`. --writer and --reader can be repeated.
    """
    if both := sorted({*written} & {*read}):
        raise click.UsageError(f"{both[0]!r} is given for both --writer and --reader")
    roles = dict.fromkeys(read, "reader") | dict.fromkeys(written, "writer")
    request = read_input(request_file)
    card = read_request(request).card
    if expected is not None and not has_fingerprint(card.key, expected):
        raise RefusedError(f"that request, in the name of {card.name!r}, is not from the device with that fingerprint")
    papers.check_new(welcome_file)
    with opened() as memory:
        device = f"{card.name}, whose fingerprint is {memory.device_fingerprint(request)},"
        confirm(lambda: f"Admit {device} {_as_what(roles.items())}?", yes or expected is not None)
        welcome = memory.admit(request, circles=roles)
    say(f"Admitted {device} {_as_what(roles.items())}.")
    try:
        papers.write(welcome_file, welcome)
    except MnemuleError:
        say("Its welcome is lost. Admit a new request of the same device to get another.")
        raise


def _as_what(roles: Iterable[tuple[str, str]]) -> str:
    listed = " and ".join(f"{role} of {circle}" for circle, role in sorted(roles))
    return f"as {listed}" if listed else "with no circle"


@click.command("accept-welcome")
@click.argument("welcome_file")
@click.option("--fingerprint", "expected", required=True, help="The fleet's. Don't take it from the welcome's stick.")
def accept_welcome(welcome_file: str, expected: str) -> None:
    """Join the managed fleet that has admitted this device. WELCOME_FILE may be `-`."""
    with opened() as memory:
        memory.accept_welcome(read_input(welcome_file), fingerprint=expected)
        roles = [(circle["name"], circle["role"]) for circle in memory.circles()]
    say(f"Joined {_as_what(roles)}. A sync brings the notes.")


@click.command()
@json_option
def members(as_json: bool) -> None:
    """List the fleet's devices with their roles, revoked ones too."""
    with opened() as memory:
        listed = memory.members()
    rows = [{"device": member["name"], "role": _standing(member)} for member in listed]
    output.show_rows(listed, as_json, rows, wrap=("role",), empty="The roster has not arrived yet.")


def _standing(member: MemberEntry) -> str:
    if member["revoked"] or member["admin"]:
        return "revoked" if member["revoked"] else "admin"
    return ", ".join(f"{role} of {circle}" for circle, role in member["circles"].items()) or "in no circle"


@click.command()
@click.argument("device")
@click.argument("circle")
@click.argument("role", type=click.Choice(["reader", "writer", NO_ROLE]))
@yes_option
def grant(device: str, circle: str, role: str, yes: bool) -> None:
    """Set the role of DEVICE in CIRCLE, or take it out with `none`. It takes an admin."""
    with opened() as memory:
        if role == NO_ROLE:
            confirm(lambda: f"Take {device} out of {circle}? It removes that circle's notes when it hears.", yes)
        memory.grant(device, circle, None if role == NO_ROLE else role)
    standing = "out of" if role == NO_ROLE else f"a {role} of"
    say(f"{device} is {standing} {circle}. Other devices follow as they sync.")


@click.command("make-admin")
@click.argument("device")
@papers.root_key_option(required=True)
def make_admin(device: str, root_key_file: str) -> None:
    """Make DEVICE an admin, which holds and writes every circle. With the root key, any member can."""
    with opened() as memory:
        memory.make_admin(device, root_key=papers.read_root_key(root_key_file))
    say(f"{device} is an admin. Other devices follow as they sync.")


@click.command()
@click.argument("device")
@papers.root_key_option(required=False)
@yes_option
def revoke(device: str, root_key_file: str | None, yes: bool) -> None:
    """Shut DEVICE out of the fleet for good. It takes an admin, and the root key if DEVICE is one.

    Sync first: what is here of its changes stays in force, and any others are held.
    """
    with opened() as memory:
        confirm(lambda: f"Revoke {device}, and any clone of it, for good?", yes)
        memory.revoke(device, root_key=None if root_key_file is None else papers.read_root_key(root_key_file))
    say(f"Revoked {device}. Sync now: each device shuts it out as it hears.")
