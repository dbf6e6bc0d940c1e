"""Commands for the changes that a managed fleet holds back, because their device had lost its right to write."""

import click

from mnemule.node.base.wording import counted, excerpt, short_id
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import json_option, opened


@click.command("held-changes")
@json_option
def held_changes(as_json: bool) -> None:
    """List the changes of revoked and demoted devices that await an admin. --json shows each in full."""
    with opened() as memory:
        held = memory.held_changes()
    rows = [
        {
            "device": change["device"],
            "circle": change["circle"],
            "id": short_id(change["note_id"]),
            "note": excerpt(change["memory"]) or "(no new text: a delete, or a change of metadata)",
        }
        for change in held
    ]
    output.show_rows(held, as_json, rows, wrap=("note",), empty="No change is held.")


@click.command("accept-changes")
@click.argument("device")
@click.option("--count", type=click.IntRange(0), help="How many you have read. If another number is held, take none.")
@yes_option
@json_option
def accept_changes(device: str, count: int | None, yes: bool, as_json: bool) -> None:
    """Put in force the held changes of DEVICE that are here now. It takes an admin.

    Read them first with `held-changes`: a thief may have written some.
    """
    with opened() as memory:
        listed = sum(change["device"] == device for change in memory.held_changes())
        if listed and count is None:
            confirm(lambda: f"Accept {counted(listed, 'change')} of {device}, on every device?", yes)
            count = listed  # A daemon may bring more while the question waits.
        accepted = memory.accept_changes(device, count=count)
    output.report(accepted, as_json, f"Accepted {counted(accepted, 'change')} of {device}.")
