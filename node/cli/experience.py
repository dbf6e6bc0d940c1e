"""Commands for episodes, causal links, scratchpads, projects and consolidation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from mnemule.node.base.arguments import required_scope
from mnemule.node.base.wording import counted, excerpt, harmless, say, short_id, short_time
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import (
    any_user_option,
    id_argument,
    json_option,
    opened,
    sandbox_option,
    scope_options,
    store_exists,
    text_argument,
    user_option,
)
from mnemule.node.core.lookup import count_live
from mnemule.node.core.project_folders import project_of_folder
from mnemule.node.detect.project_names import detect_project
from mnemule.node.memory.memory import Memory
from mnemule.node.results.experience import Learned, Scratchpad
from mnemule.palace.source import Scope

result_option = click.option("--worked/--failed", "success", default=None, help="How it went. One is required.")


def _required(success: bool | None) -> bool:
    if success is None:
        raise click.UsageError("say how it went: --worked or --failed")
    return success


def _warn_if_quarantined(result: Mapping[str, Any]) -> None:
    if reason := result.get("quarantined"):
        say(f"Quarantined: {reason}.")


def _show_tally(learned: Learned, as_json: bool) -> None:
    if as_json:
        output.show_json(learned)
    else:
        output.show(learned["id"])
        if not learned.get("quarantined"):
            say(f"It has worked {learned['successes']:,} and failed {counted(learned['failures'], 'time')}.")
    _warn_if_quarantined(learned)


@click.command()
@click.argument("kind")
@click.argument("text")
@scope_options
@json_option
def record(kind: str, text: str, as_json: bool, **scope: Any) -> None:
    """Log an error, tool_call, diff, action, success or observation, and show any known fix.

    TEXT can be `-`, as in `make 2>&1 | mnemule record error -`.
    """
    said = text_argument(text)
    with opened(create=True) as memory:
        recorded = memory.record_event(kind, said, **scope)
    if as_json:
        output.show_json(recorded)
    else:
        fields: dict[str, object] = {"id": recorded["id"], "signature": recorded["signature"]}
        fields["seen"] = counted(recorded["count"], "time") + (", a repeat" if recorded["loop"] else "")
        if fix := recorded["fix"]:
            fields |= {"fix": f"[{short_id(fix['id'])}] {fix['action']}", "why": fix["explanation"]}
        output.show_fields(fields)
    _warn_if_quarantined(recorded)


@click.command()
@click.argument("situation")
@click.argument("action")
@result_option
@click.option("--outcome", help="What came of it, such as the next error.")
@scope_options
@json_option
def learn(situation: str, action: str, success: bool | None, as_json: bool, **options: Any) -> None:
    """Note that ACTION worked or failed in SITUATION. Either can be `-`."""
    worked = _required(success)
    texts = text_argument(situation), text_argument(action)
    with opened(create=True) as memory:
        _show_tally(memory.learn(*texts, success=worked, **options), as_json)


@click.command()
@id_argument
@result_option
@sandbox_option
@json_option
def feedback(prefix: str, success: bool | None, agent_id: str | None, as_json: bool) -> None:
    """Count one more try of an action that `advise` gave."""
    worked = _required(success)
    with opened() as memory:
        _show_tally(memory.feedback(memory.complete_id(prefix), success=worked, agent_id=agent_id), as_json)


@click.command()
@click.argument("situation")
@user_option
@click.option("--agent", "agent_id", help="Also what is in this agent's sandbox.")
@click.option("--limit", default=5, show_default=True, help="At most this many.")
@json_option
def advise(situation: str, as_json: bool, **options: Any) -> None:
    """Show what has been tried in SITUATION (or `-`), the likeliest fix first."""
    said = text_argument(situation)
    with opened() as memory:
        found = memory.advise(said, **options)
    rows = [
        {
            "id": short_id(advice["id"]),
            "chance": f"{advice['confidence']:.0%}",
            "action": excerpt(advice["action"]),
            "why": advice["explanation"],
        }
        for advice in found
    ]
    output.show_rows(found, as_json, rows, wrap=("action", "why"), empty="Nothing has been tried for this.")
    output.say_if_more(found.has_more)


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("--goal", help="Replace the goal. An empty one removes it.")
@click.option("--hypothesis", help="Replace the hypothesis. An empty one removes it.")
@click.option("--note", help="Add a note.")
@click.option("--clear", is_flag=True, help="Delete all its entries.")
@user_option
@click.option("--agent", "agent_id", help="Only this agent's entries.")
@yes_option
@json_option
def scratchpad(
    run_id: str, user_id: str, agent_id: str | None, clear: bool, yes: bool, as_json: bool, **entries: str | None
) -> None:
    """Show or change a run's goal, hypothesis and notes."""
    scope = {"user_id": user_id, "agent_id": agent_id, "run_id": run_id}
    writes = any(text is not None for text in entries.values())
    if clear and writes:
        raise click.UsageError("--clear goes alone")
    with opened(create=writes) as memory:
        if clear:
            confirm(lambda: _question_to_clear(memory, required_scope(**scope)), yes)
            cleared = memory.clear_scratchpad(**scope)
            output.report(cleared, as_json, f"Deleted {counted(cleared['deleted'], 'note')}.")
            return
        pad = memory.update_scratchpad(**entries, **scope) if writes else memory.scratchpad(**scope)
    (output.show_json if as_json else _show_scratchpad)(pad)
    _warn_if_quarantined(pad)


def _question_to_clear(memory: Memory, scope: Scope) -> str | None:
    from mnemule.node.experience.scratchpad import count_entries  # Other commands start quicker without it.

    count = count_entries(memory._node, scope)
    return f"Delete the {counted(count, 'note')} of this scratchpad, on every node?" if count else None


def _show_scratchpad(pad: Scratchpad) -> None:
    rows = [(kind, text) for kind, text in (("goal", pad["goal"]), ("hypothesis", pad["hypothesis"])) if text]
    rows += [
        (note["kind"] if note["kind"] == "note" else f"other {note['kind']}", note["text"]) for note in pad["notes"]
    ]
    if rows:
        output.show_table(("", ""), rows, wrap=("",))
    else:
        say("The scratchpad is empty.")
    if pad["truncated"]:
        say("Older notes are left out; `mnemule list --run RUN` has them all.")


@click.group()
def project() -> None:
    """List, detect, find and delete projects. `mnemule --project NAME` works in one."""


@project.command("list")
@user_option
@json_option
def list_projects(user_id: str, as_json: bool) -> None:
    """List the projects that have notes."""
    with opened() as memory:
        found = memory.projects(user_id=user_id)
    rows = [{"project": p["name"], "notes": p["notes"], "last note": short_time(p["last_note_at"])} for p in found]
    output.show_rows(found, as_json, rows, wrap=("project",), empty="No projects.")


@project.command()
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
def detect(folder: Path, as_json: bool) -> None:
    """Print the project that `--project auto` means in FOLDER."""
    name = detect_project(folder)
    if store_exists():
        with opened() as memory:
            name = project_of_folder(memory._node, folder)
    (output.show_json if as_json else output.show)(name)


@project.command()
@click.argument("query")
@user_option
@json_option
def route(query: str, user_id: str, as_json: bool) -> None:
    """Show the projects that QUERY may be about, the likeliest first."""
    with opened() as memory:
        found = memory.route(query, user_id=user_id)
    rows = [{"project": each["project"], "score": f"{each['score']:.2f}"} for each in found]
    output.show_rows(found, as_json, rows, wrap=("project",), empty="No project has notes on this.")


@project.command()
@click.argument("name")
@user_option
@click.option("--erase", is_flag=True, help="Remove their text for good, from every node.")
@click.option("--yes", is_flag=True, help="Don't ask.")
@json_option
def delete(name: str, user_id: str, erase: bool, yes: bool, as_json: bool) -> None:
    """Delete a user's notes in a project, on every node."""
    verb = "Erase" if erase else "Delete"
    with opened() as memory:
        within = memory.in_project(name)._node
        name = within.policy.project or name
        # Unlike other commands, this one asks a script too.
        if not yes:
            notes = counted(count_live(within, required_scope(user_id, None, None)), "note")
            reach = ", with deleted ones and any still on their way, for good" if erase else ""
            question = f"{verb} {notes} of {user_id} in the project {name}{reach}?"
            click.confirm(harmless(question), abort=True, err=True)
        gone = memory.delete_project(name, user_id=user_id, erase=erase)
    notes, erasure_id = counted(gone["deleted"], "note"), gone.get("id")
    if gone.get("state") == "requested":
        outcome = f"Hid {notes} here. An admin approves or declines the request {erasure_id}."
    else:
        outcome = f"{verb}d {notes}." + (f" Its certificate goes by the id {erasure_id}." if erasure_id else "")
    output.report(gone, as_json, outcome)


@click.command()
@any_user_option
@click.option("--fold/--no-fold", default=True, show_default=True, help="Fold exact duplicates too.")
@json_option
def consolidate(as_json: bool, **options: Any) -> None:
    """Distil new episodes into links and facts, and fold exact duplicates."""
    with opened() as memory:
        done = memory.consolidate(**options)
    rows = [
        {"id": short_id(each["id"]), "event": each["event"], "kind": each["kind"], "note": excerpt(each["memory"])}
        for each in done["changes"]
    ]
    output.show_rows(done, as_json, rows, wrap=("note",), empty="Nothing has changed.")
    output.say_if_more(done.get("has_more", False), "`mnemule log` lists every change")
    say(f"Read {counted(done['episodes'], 'episode')}, and folded {counted(done['folded'], 'duplicate')}.")
