"""Commands with which an operator looks after the guards."""

from typing import Any

import click

from mnemule.node.base.arguments import scope_id
from mnemule.node.base.wording import counted, excerpt, say, short_id, short_time
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import any_user_option, id_argument, json_option, opened
from mnemule.node.core.audit_trail import EVENTS
from mnemule.node.core.policy import PII_CHOICES, PROMOTION_MIN_CONFIDENCE
from mnemule.node.notes.held import held_for_crossing
from mnemule.node.results import Held

limit_option = click.option("--limit", default=100, show_default=True, help="At most this many.")


def _row(note: Held, **columns: object) -> dict[str, object]:
    start = {"id": short_id(note["id"]), "date": short_time(note["created_at"]), "user": note.get("user_id")}
    return {**start, **columns, "note": excerpt(note["memory"])}


@click.group()
def quarantine() -> None:
    """Review the notes that try to instruct a model, or that crossed an erasure."""


@quarantine.command("list")
@any_user_option
@limit_option
@json_option
def list_quarantined(as_json: bool, **options: Any) -> None:
    """List quarantined notes, newest first. --json shows each in full."""
    with opened() as memory:
        held = memory.quarantined(**options)
    rows = [_row(note, where=note["field"], why=note["reason"]) for note in held]
    output.show_rows(held, as_json, rows, wrap=("why", "note"), empty="Nothing is quarantined.")
    output.say_if_more(held.has_more)


@quarantine.command("add")
@id_argument
@click.option("--reason", default="an operator quarantined it", help="What the audit trail says.")
@json_option
def add_to_quarantine(prefix: str, reason: str, as_json: bool) -> None:
    """Quarantine a note that the filter missed."""
    with opened() as memory:
        output.report(memory.quarantine(memory.complete_id(prefix), reason), as_json, "Quarantined.")


@quarantine.command()
@click.argument("prefixes", metavar="[ID]...", nargs=-1)
@click.option("--crossed", is_flag=True, help="Every note that is held only because it crossed an erasure.")
@click.option("--user", "user_id", help="With --crossed, only this user's.")
@yes_option
@json_option
def release(prefixes: tuple[str, ...], crossed: bool, user_id: str | None, yes: bool, as_json: bool) -> None:
    """Lift the quarantine of notes, on every node."""
    if bool(prefixes) == crossed:
        raise click.UsageError("give either IDs or --crossed")
    if user_id is not None and not crossed:
        raise click.UsageError("--user goes with --crossed")
    with opened() as memory:
        if crossed:
            ids = held_for_crossing(memory._node, scope_id(user_id, "the user"))
            question = f"Release {counted(len(ids), 'note')}, written after their user or project was erased?"
            confirm(lambda: question if ids else None, yes)
        else:
            ids = [memory.complete_id(prefix) for prefix in prefixes]
        output.report(memory.release(ids), as_json, f"Released {counted(len(ids), 'note')}.")


@click.command()
@any_user_option
@click.option("--agent", "agent_id", help="Only this agent's.")
@limit_option
@json_option
def sandboxed(as_json: bool, **options: Any) -> None:
    """List the notes that await promotion, newest first."""
    with opened() as memory:
        held = memory.sandboxed(**options)
    rows = [_row(note, agent=note.get("agent_id"), confidence=f"{note['confidence']:.2f}") for note in held]
    output.show_rows(held, as_json, rows, wrap=("note",), empty="No note is in a sandbox.")
    output.say_if_more(held.has_more)


@click.command()
@id_argument
@click.option("--min-confidence", default=PROMOTION_MIN_CONFIDENCE, show_default=True, help="Refuse a note under it.")
@json_option
def promote(prefix: str, min_confidence: float, as_json: bool) -> None:
    """Screen a sandboxed note again, and show it to its user."""
    with opened() as memory:
        result = memory.promote(memory.complete_id(prefix), min_confidence=min_confidence)
    output.report(result, as_json, result["message"])


@click.command()
@click.option("--event", type=click.Choice(EVENTS), help="Only these.")
@any_user_option
@limit_option
@json_option
def trail(as_json: bool, **options: Any) -> None:
    """List the fleet's erasures, promotions, releases, key changes and denials."""
    with opened() as memory:
        entries = memory.audit_trail(**options)
    rows = [
        {
            "date": short_time(entry["at"]),
            "node": entry["node"],
            "event": entry["event"],
            "notes": excerpt(" ".join(map(short_id, entry["notes"])), 45),
            "signed": "yes" if entry["signed"] else "NO",
            "detail": entry["detail"],
        }
        for entry in entries
    ]
    output.show_rows(entries, as_json, rows, wrap=("notes", "detail"), empty="The audit trail is empty.")
    output.say_if_more(entries.has_more)
    if not all(entry["signed"] for entry in entries):
        raise click.exceptions.Exit(1)


@click.command("guards")
@click.option("--sandbox/--no-sandbox", default=None, help="Whether agents' new notes wait for promotion.")
@click.option("--pii", type=click.Choice(PII_CHOICES), help="What to do with personal data.")
@json_option
def show_guards(sandbox: bool | None, pii: str | None, as_json: bool) -> None:
    """Show or change the guards that the store remembers."""
    is_change = sandbox is not None or pii is not None
    with opened() as memory:
        kept = memory.set_guards(sandbox=sandbox, pii=pii) if is_change else memory.guards()
    if as_json:
        output.show_json(kept)
    else:
        output.show_fields({"sandbox": "on" if kept["sandbox"] else "off", "pii": kept["pii"]})
    if is_change:
        say("Programs that have the store open take this up when they restart.")
