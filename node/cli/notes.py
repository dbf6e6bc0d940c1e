"""Commands that write and read notes."""

import json
from typing import Any

import click
from click.core import ParameterSource

from mnemule.crdt.errors import UsageError
from mnemule.node.base.arguments import required_scope
from mnemule.node.base.wording import counted, excerpt, say, short_id, short_time
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import (
    id_argument,
    json_option,
    opened,
    pairs,
    policy_options,
    sandbox_option,
    scope_options,
    text_argument,
    where_option,
)
from mnemule.node.core.lookup import check_erasable, count_live, not_found
from mnemule.node.memory.memory import Memory
from mnemule.node.notes.changes import Unset
from mnemule.node.results import Items
from mnemule.palace.source import Scope

metadata_option = click.option(
    "--meta", "metadata", multiple=True, callback=pairs, metavar="KEY=VALUE", help="Metadata."
)
pin_option = click.option("--pin/--no-pin", "pinned", default=None, help="Whether retention spares it.")
expired_option = click.option("--expired", "show_expired", is_flag=True, help="Include expired notes.")


@click.command()
@click.argument("text")
@scope_options
@metadata_option
@click.option("--at", "timestamp", metavar="TIME", help="When it was said, if not now.")
@click.option("--expires", "expiration_date", metavar="DATE", help="The last day on which it is found.")
@click.option("--kind", help="What it is, such as decision or preference.")
@click.option("--tag", "tags", multiple=True, help="A tag. It can be repeated.")
@click.option("--source", help="Where it comes from.")
@click.option("--importance", type=click.IntRange(1, 5), help="3 is neutral. It weighs on the ranking.")
@pin_option
@json_option
def add(text: str, tags: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Remember TEXT, or standard input for `-`."""
    text = text_argument(text)
    if not text.strip():
        raise UsageError("the text is blank")
    with opened(create=True) as memory:
        result = memory.add(text, tags=tags or None, **options)
    if as_json:
        return output.show_json(result)
    for added in result["results"]:
        output.show(added["id"])
        if added["event"] == "NOOP":
            say("Already remembered.")
        elif "reason" in added:
            say(f"Quarantined, since {added['reason']}. See `mnemule quarantine --help`.")
    return None


@click.command()
@click.argument("query")
@scope_options
@where_option
@expired_option
@click.option("--limit", default=10, show_default=True, help="At most this many.")
@click.option("--as-of", metavar="TIME", help="Only what had been said by then.")
@click.option("--explain", is_flag=True, help="Show each signal's share of the score.")
@json_option
def search(query: str, as_json: bool, **options: Any) -> None:
    """Find the notes that bear on QUERY, best first."""
    with opened() as memory:
        result = memory.search(query, **options)
    _show_items(result, as_json)


@click.command("list")
@scope_options
@where_option
@expired_option
@click.option("--limit", default=100, show_default=True, help="At most this many.")
@json_option
def list_notes(as_json: bool, **options: Any) -> None:
    """List notes, the last written first."""
    with opened() as memory:
        result = memory.get_all(**options)
    _show_items(result, as_json)


def _show_items(result: Items, as_json: bool) -> None:
    rows = []
    has_projects = len({item.get("project") for item in result["results"]}) > 1
    for item in result["results"]:
        row = {"id": short_id(item["id"]), "date": short_time(item["created_at"]), "node": item["provenance"]["node"]}
        if has_projects:
            row["project"] = item.get("project")
        if (score := item.get("score")) is not None:
            row["score"] = f"{score:.2f}"
        row["note"] = ("(superseded) " if item.get("superseded") else "") + str(excerpt(item["memory"]))
        if "score_details" in item:
            signals = item["score_details"]["signals"].items()
            row["signals"] = ", ".join(f"{name} {share:.2f}" for name, share in signals if share)
        rows.append(row)
    output.show_rows(result, as_json, rows, wrap=("note", "signals", "project"), empty="No notes found.")
    output.say_if_more(result.get("has_more", False))


@click.command()
@id_argument
@sandbox_option
@json_option
def show(prefix: str, agent_id: str | None, as_json: bool) -> None:
    """Show one note in full, with its provenance."""
    with opened() as memory:
        item = memory.get(memory.complete_id(prefix), agent_id=agent_id)
    if item is None:
        raise not_found(prefix)
    if as_json:
        return output.show_json(item)
    source = item["provenance"]
    output.show_fields(
        {
            "id": item["id"],
            "user": item.get("user_id"),
            "agent": item.get("agent_id"),
            "run": item.get("run_id"),
            "project": item.get("project"),
            "said by": item.get("actor_id", item["role"]),
            "created": item["created_at"],
            "updated": item["updated_at"] if item["updated_at"] != item["created_at"] else None,
            "expires": item.get("expiration_date"),
            "metadata": item["metadata"] and json.dumps(item["metadata"], ensure_ascii=False),
            "written on": f"{source['node']} ({source['node_id']})",
            "change": source["op"],
        }
    )
    return output.show(f"\n{item['memory']}")


@click.command()
@id_argument
@click.argument("text", required=False)
@metadata_option
@click.option("--expires", metavar="DATE", help="The last day on which it is found, or `never`.")
@pin_option
@json_option
def update(
    prefix: str,
    text: str | None,
    metadata: dict[str, Any] | None,
    expires: str | None,
    pinned: bool | None,
    as_json: bool,
) -> None:
    """Change a note's text (`-` for standard input), metadata or expiry."""
    if pinned is not None:
        metadata = {**(metadata or {}), "pinned": pinned}
    expiry = Unset.UNSET if expires is None else None if expires == "never" else expires
    # A person's edit doesn't put an agent's note back in its sandbox, as one through the store's own setting would.
    with opened(sandbox=policy_options().get("sandbox", False)) as memory:
        result = memory.update(memory.complete_id(prefix), text and text_argument(text), metadata, expiry)
    message = f"Updated, and quarantined: {result['reason']}." if "reason" in result else "Updated."
    output.report(result, as_json, message)


@click.command()
@click.argument("prefix", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="Every note of the scope.")
@scope_options
@yes_option
@json_option
def delete(prefix: str | None, everything: bool, yes: bool, as_json: bool, **scope: Any) -> None:
    """Delete a note. Its history keeps the text; `erase` doesn't."""
    if everything == (prefix is not None):
        raise click.UsageError("give either an ID or --all")
    with opened() as memory:
        if prefix is None:
            confirm(lambda: _question_to_delete(memory, required_scope(**scope)), yes)
            result = memory.delete_all(**scope)
        else:
            result = memory.delete(_within_given_scope(memory, prefix, scope))
    output.report(result, as_json, "Deleted.")


def _question_to_delete(memory: Memory, scope: Scope) -> str | None:
    count = count_live(memory._node, scope)
    return f"Delete {counted(count, 'note')} of {scope.user}, on every node?" if count else None


def _within_given_scope(memory: Memory, prefix: str, scope: dict[str, Any]) -> str:
    """Returns the note's full id, unless it lies outside a --user, --agent or --run that was typed beside it."""
    memory_id = memory.complete_id(prefix)
    source_of = click.get_current_context().get_parameter_source
    typed = [field for field in scope if source_of(field) == ParameterSource.COMMANDLINE]
    if any(memory.owner(memory_id)[field] != scope[field].strip() for field in typed):
        raise not_found(prefix)
    return memory_id


@click.command()
@click.argument("prefixes", metavar="[ID]...", nargs=-1)
@click.option("--user", "user_id", help="Every note of this user, even those still on their way.")
@click.option("--dry-run", is_flag=True, help="Only say how many notes would go.")
@yes_option
@json_option
def erase(prefixes: tuple[str, ...], user_id: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Remove the text of notes, or of all of a user's, for good and from the whole fleet.

    Give at least 8 characters of each ID. What derives from a note goes with it.
    """
    if bool(prefixes) == (user_id is not None):
        raise click.UsageError("give either IDs or --user")
    for prefix in prefixes:
        check_erasable(prefix)
    with opened() as memory:
        ids = [memory.complete_id(prefix) for prefix in prefixes] or None
        if not dry_run:
            confirm(lambda: _question_to_erase(memory, ids, user_id), yes)
        result = memory.erase(ids, user_id=user_id, dry_run=dry_run)
    notes = counted(result["erased"], "note")
    message = f"Would erase {notes} here." if dry_run else f"Erased {notes} here. Other nodes follow as they sync."
    output.report(result, as_json, message)


def _question_to_erase(memory: Memory, ids: list[str] | None, user_id: str | None) -> str | None:
    count = memory.erase(ids, user_id=user_id, dry_run=True)["erased"]
    if user_id is not None:
        return f"Erase the {counted(count, 'note')} of {user_id} here, and any on other nodes, for good?"
    return f"Erase {counted(count, 'note')} on every node, for good?" if count > 1 else None


@click.command()
@id_argument
@sandbox_option
@json_option
def history(prefix: str, agent_id: str | None, as_json: bool) -> None:
    """Show every version of a note, oldest first."""
    with opened() as memory:
        events = memory.history(memory.complete_id(prefix), agent_id=agent_id)
    rows = [
        {"date": short_time(e["updated_at"]), "node": e["node"], "event": e["event"], "note": excerpt(e["new_memory"])}
        for e in events
    ]
    output.show_rows(
        events, as_json, rows, wrap=("note",), empty="No history: the note is unknown, erased or held back."
    )


@click.command()
@json_option
def conflicts(as_json: bool) -> None:
    """List values that were written concurrently. An `update`, or for a fact an `assert`, settles one."""
    with opened() as memory:
        found = memory.conflicts()
    rows = [
        {
            "id": short_id(c["id"]),
            "field": f"{c.get('subject', '')} {c['field']}".strip(),
            "winner": excerpt(str(c["winner"])),
            "loser": excerpt(str(loser)),
        }
        for c in found
        for loser in c["losers"]
    ]
    output.show_rows(found, as_json, rows, wrap=("winner", "loser"), empty="No conflicts.")


COMMANDS = (add, search, list_notes, show, update, delete, erase, history, conflicts)
