"""Commands that write and read notes."""

import json
from typing import Any

import click
from click.core import ParameterSource

from mnemule.crdt.errors import UsageError
from mnemule.node.base.arguments import required_scope
from mnemule.node.base.unset import Unset
from mnemule.node.base.wording import counted, excerpt, say, short_id, short_time
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import (
    any_user_option,
    id_argument,
    json_option,
    opened,
    order_option,
    pairs,
    policy_options,
    sandbox_option,
    scope_options,
    text_argument,
    version_option,
    where_option,
    window_options,
)
from mnemule.node.core.lookup import count_live, not_found
from mnemule.node.memory.memory import Memory
from mnemule.node.results import Item, Items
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
@click.option("--replaces", multiple=True, metavar="ID", help="A note that this one supersedes. It can be repeated.")
@json_option
def add(text: str, tags: tuple[str, ...], replaces: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Remember TEXT, or standard input for `-`."""
    text = text_argument(text)
    if not text.strip():
        raise UsageError("the text is blank")
    with opened(create=True) as memory:
        result = memory.add(text, tags=tags or None, replaces=list(map(memory.complete_id, replaces)), **options)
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
@window_options
@order_option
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
@window_options
@order_option
@expired_option
@click.option("--limit", default=100, show_default=True, help="At most this many.")
@json_option
def list_notes(as_json: bool, **options: Any) -> None:
    """List notes, the last written first."""
    with opened() as memory:
        result = memory.get_all(**options)
    _show_items(result, as_json)


def _site_of(item: Item) -> str:
    return str((item["metadata"] or {}).get("site") or "")


def _show_items(result: Items, as_json: bool) -> None:
    rows = []
    has_projects = len({item.get("project") for item in result["results"]}) > 1
    has_users = len({item.get("user_id") for item in result["results"]}) > 1
    has_sites = any(map(_site_of, result["results"]))
    for item in result["results"]:
        row = {"id": short_id(item["id"]), "date": short_time(item["created_at"]), "node": item["provenance"]["node"]}
        if "circle" in item:
            row["circle"] = item["circle"]
        if has_users:
            row["user"] = item.get("user_id")
        if has_sites:
            row["site"] = _site_of(item)
        if has_projects:
            row["project"] = item.get("project")
        if (score := item.get("score")) is not None:
            row["score"] = f"{score:.2f}"
        is_superseded = item.get("superseded") or "replaced_by" in item
        row["note"] = ("(superseded) " if is_superseded else "") + str(excerpt(item["memory"]))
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
            "circle": item.get("circle"),
            "said by": item.get("actor_id", item["role"]),
            "created": item["created_at"],
            "updated": item["updated_at"] if item["updated_at"] != item["created_at"] else None,
            "expires": item.get("expiration_date"),
            "metadata": item["metadata"] and json.dumps(item["metadata"], ensure_ascii=False),
            "written on": f"{source['node']} ({source['node_id']})",
            "change": source["op"],
            "version": item["version"],
            "replaced by": item.get("replaced_by"),
        }
    )
    return output.show(f"\n{item['memory']}")


@click.command()
@id_argument
@click.argument("text", required=False)
@metadata_option
@click.option("--expires", metavar="DATE", help="The last day on which it is found, or `never`.")
@pin_option
@version_option
@json_option
def update(
    prefix: str,
    text: str | None,
    metadata: dict[str, Any] | None,
    expires: str | None,
    pinned: bool | None,
    if_version: str | None,
    as_json: bool,
) -> None:
    """Change a note's text (`-` for standard input), metadata or expiry."""
    if pinned is not None:
        metadata = {**(metadata or {}), "pinned": pinned}
    expiry = Unset.UNSET if expires is None else None if expires == "never" else expires
    # A person's edit doesn't put an agent's note back in its sandbox, as one through the store's own setting would.
    with opened(sandbox=policy_options().get("sandbox", False)) as memory:
        new_text = text and text_argument(text)
        result = memory.update(memory.complete_id(prefix), new_text, metadata, expiry, if_version=if_version)
    message = f"Updated, and quarantined: {result['reason']}." if "reason" in result else "Updated."
    output.report(result, as_json, message)


@click.command()
@click.argument("prefix", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="Every note of the scope.")
@scope_options
@version_option
@yes_option
@json_option
def delete(
    prefix: str | None, everything: bool, if_version: str | None, yes: bool, as_json: bool, **scope: Any
) -> None:
    """Delete a note. `restore` brings it back; only `erase` removes its text."""
    if everything == (prefix is not None):
        raise click.UsageError("give either an ID or --all")
    if everything and if_version is not None:
        raise click.UsageError("--if-version goes with an ID")
    with opened() as memory:
        if prefix is None:
            confirm(lambda: _question_to_delete(memory, required_scope(**scope)), yes)
            result = memory.delete_all(**scope)
        else:
            result = memory.delete(_within_given_scope(memory, prefix, scope), if_version=if_version)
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
@any_user_option
@click.option("--limit", default=100, show_default=True, help="At most this many.")
@json_option
def deleted(user_id: str | None, limit: int, as_json: bool) -> None:
    """List the deleted notes that can be restored, the last to go first."""
    with opened() as memory:
        notes = memory.deleted(user_id=user_id, limit=limit)
    rows = [
        {
            "id": short_id(note["id"]),
            "deleted": short_time(note["deleted_at"]),
            "node": note["deleted_on"],
            "user": note.get("user_id"),
            "note": excerpt(note["memory"]),
        }
        for note in notes
    ]
    output.show_rows(notes, as_json, rows, wrap=("note",), empty="No deleted notes.")
    output.say_if_more(notes.has_more)


@click.command()
@id_argument
@json_option
def restore(prefix: str, as_json: bool) -> None:
    """Bring a deleted note back, with its date and its facts."""
    with opened() as memory:
        result = memory.restore(memory.complete_id(prefix))
    output.report(result, as_json, "Restored.")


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
