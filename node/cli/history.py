"""Commands that treat the memory's past as git does, and prove what is in it."""

import json

import click

from mnemule.crdt.errors import UsageError
from mnemule.node.base.wording import counted, excerpt, say, short_id, short_time
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.facts import fact_or_note_id, sentence
from mnemule.node.cli.options import any_user_option, id_argument, json_option, opened, read_input, sandbox_option
from mnemule.node.history.branches import count_unmerged
from mnemule.node.history.proofs import verify_proof
from mnemule.node.memory.memory import Memory


@click.command()
@any_user_option
@click.option("--limit", default=50, show_default=True, help="At most this many.")
@json_option
def log(user_id: str | None, limit: int, as_json: bool) -> None:
    """List changes, the last to reach this node first."""
    with opened() as memory:
        ops = memory.log(user_id=user_id, limit=limit)
    rows = [
        {
            "change": op["hash"][:8],
            "date": short_time(op["at"]),
            "node": op["node"],
            "kind": op["kind"],
            "note": short_id(op["note_id"] or ""),
            "text": "(erased)" if op["erased"] else "(withheld)" if op["withheld"] else excerpt(op["text"], 100),
        }
        for op in ops
    ]
    output.show_rows(ops, as_json, rows, wrap=("text",), empty="The log is empty.")
    output.say_if_more(ops.has_more)


@click.command()
@click.argument("cursor", required=False)
@any_user_option
@click.option("--limit", default=1000, show_default=True, help="At most this many.")
@json_option
def changes(cursor: str | None, user_id: str | None, limit: int, as_json: bool) -> None:
    """List the notes that were added, changed, deleted or erased after CURSOR, and give the next cursor."""
    with opened() as memory:
        feed = memory.changes(cursor, user_id=user_id, limit=limit)
    rows = [
        {
            "event": change["event"],
            "id": short_id(change["id"] or ""),
            "date": short_time(change["at"]),
            "node": change["node"],
            "note": excerpt(change["note"]["memory"], 100) if "note" in change else change.get("month"),
        }
        for change in feed["changes"]
    ]
    output.show_rows(feed, as_json, rows, wrap=("note",), empty="Nothing has changed.")
    if not as_json:
        say(f"{'There is more. ' if feed['has_more'] else ''}The next cursor is {feed['cursor']}")


@click.command()
@click.argument("since")
@click.argument("until", required=False)
@any_user_option
@json_option
def diff(since: str, until: str | None, user_id: str | None, as_json: bool) -> None:
    """Show what changed between two checkpoints or times. UNTIL defaults to now."""
    with opened() as memory:
        changes = memory.diff(since, until, user_id=user_id)
    if as_json:
        return output.show_json(changes)
    notes = [
        {"change": sign, "id": short_id(note["id"]), "note": excerpt(note["memory"]), "metadata": note["metadata"]}
        for change in changes["notes"]
        for sign, note in (("-", change["before"]), ("+", change["after"]))
        if note
    ]
    signed = (("-", changes["facts_lost"]), ("+", changes["facts_gained"]))
    facts = [{"change": sign, "id": short_id(f["id"]), "fact": sentence(f)} for sign, found in signed for f in found]
    return output.show_sections({"Notes": notes, "Facts": facts}, wrap=("note", "metadata", "fact"), empty="No change.")


@click.command()
@id_argument
@sandbox_option
@json_option
def blame(prefix: str, agent_id: str | None, as_json: bool) -> None:
    """Show which node wrote each line and field of a note."""
    with opened() as memory:
        lines = memory.blame(memory.complete_id(prefix), agent_id=agent_id)
    rows = [
        {
            "change": b["op"][:8],
            "date": short_time(b["at"]),
            "node": b["node"],
            "at": b["line"] or b["field"],
            "value": b["value"],
        }
        for b in lines
    ]
    output.show_rows(lines, as_json, rows, wrap=("value",), empty="The note is empty.")


@click.command()
@click.argument("name", required=False)
@click.option("--drop", is_flag=True, help="Forget that checkpoint.")
@json_option
def checkpoint(name: str | None, drop: bool, as_json: bool) -> None:
    """Give the present state a NAME, or list the checkpoints."""
    with opened() as memory:
        if drop:
            memory.drop_checkpoint(name or "")
            return output.report(None, as_json, "Dropped.")
        points = memory.checkpoints() if name is None else [memory.checkpoint(name)]
    rows = [{**point, "at": short_time(point["at"])} for point in points]
    return output.show_rows(points if name is None else points[0], as_json, rows, empty="No checkpoints.")


@click.command()
@click.argument("name", required=False)
@click.option("--drop", is_flag=True, help="Throw that branch away.")
@yes_option
@json_option
def branch(name: str | None, drop: bool, yes: bool, as_json: bool) -> None:
    """Make a scratch branch, to use with `mnemule --branch NAME`; or list the branches."""
    with opened() as memory:
        if drop:
            confirm(lambda: _question_to_drop(memory, name or ""), yes)
            memory.drop_branch(name or "")
        elif name is not None:
            memory.branch(name).close()
        names = memory.branches()
    output.show_rows(names, as_json, [{"branch": name} for name in names], empty="No branches.")


def _question_to_drop(memory: Memory, name: str) -> str | None:
    count = count_unmerged(memory._node, name)
    return f"Throw away the branch {name}, with {counted(count, 'change')} made only there?" if count else None


@click.command()
@click.argument("name")
@json_option
def merge(name: str, as_json: bool) -> None:
    """Replay a branch's changes here, and remove it."""
    with opened() as memory:
        merged = memory.merge(name)
    erased = f"; {merged['dropped']} had been erased" if merged["dropped"] else ""
    output.report(merged, as_json, f"Merged {counted(merged['applied'], 'change')}{erased}.")


@click.command()
@json_option
def root(as_json: bool) -> None:
    """Print the hash to publish, against which proofs are checked."""
    with opened() as memory:
        (output.show_json if as_json else output.show)(memory.root())


@click.command()
@id_argument
@click.option("--checkpoint", metavar="NAME", help="Prove it under this checkpoint's root.")
@sandbox_option
def prove(prefix: str, **options: str | None) -> None:
    """Print a proof, as JSON, that a note or a fact is under the root."""
    with opened() as memory:
        output.show_json(memory.prove(fact_or_note_id(memory, prefix), **options))


@click.command("check-proof")
@click.argument("file")
@click.argument("root")
@json_option
def check_proof(file: str, root: str, as_json: bool) -> None:
    """Check the proof in FILE against a published ROOT. It needs no store."""
    try:
        proven = verify_proof(json.loads(read_input(file)), root)
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not a proof from `mnemule prove`: {error}") from None
    if as_json:
        output.show_json(proven)
    elif proven["ok"]:
        output.show_fields(
            {"proven": proven["id"], "node": proven["node"], "at": proven["at"], "note": proven["memory"]}
        )
    if not proven["ok"]:
        say(f"Not proven: {proven['problem']}")
        raise click.exceptions.Exit(1)
