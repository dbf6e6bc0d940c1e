"""Commands that look after a store."""

from typing import Any

import click

from mnemule.node.admin.repair import complete_partial_copy
from mnemule.node.base.wording import counted, say, short_time
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import json_option, opened, store_path
from mnemule.node.results import PeerStatus, Retained
from mnemule.palace.vectors.codecs import CODECS


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is here, who has it, who is behind and what is wrong."""
    with opened() as memory:
        report = memory.status()
        circles = [] if report["key_id"] else memory.circles()
    if as_json:
        return output.show_json(report)
    sizes = f"{report['store_bytes'] / 1e6:.1f} MB and {report['index_bytes'] / 1e6:.1f} MB of index"
    conflicts = counted(report["conflicts"], "conflict")
    output.show_fields(
        {
            "node": f"{report['name']} ({report['node_id']})",
            "fleet": f"{report['fleet']}, key {report['key_id']}" if report["key_id"] else report["fleet"],
            "circles": ", ".join(f"{circle['name']} ({circle['role']})" for circle in circles) or None,
            "store": f"{report['path']}, {sizes}",
            "notes": f"{report['notes']:,} live, {report['deleted']:,} deleted, {conflicts}",
            "held": f"{report['quarantined']:,} quarantined, {report['sandboxed']:,} in a sandbox"
            if report["quarantined"] or report["sandboxed"]
            else None,
            "changes": f"{report['ops']:,}, of which {report['erased_ops']:,} erased",
            "digest": report["digest"],
        }
    )
    output.show("")
    output.show_rows(None, False, list(map(_peer_row, report["peers"])), empty="No other node has been heard from.")
    if report["next_stop"] is not None:
        output.show(f"\nTake the stick to {report['next_stop']} next.")
    if report["warnings"]:
        output.show("".join(f"\nWarning: {warning}" for warning in report["warnings"]))
    return None


def _peer_row(peer: PeerStatus) -> dict[str, object]:
    lacks = peer["lacks_mine"]
    return {
        "peer": peer["name"],
        "last heard": _last_heard(peer),
        "has my notes": "unknown" if lacks is None else f"lacks {counted(lacks, 'change')}" if lacks else "yes",
        "behind": " / ".join(map(str, peer["behind_by_card"])),
        "ahead": peer["ahead"],
        "clock": peer["clock"],
    }


def _last_heard(peer: PeerStatus) -> str:
    when = short_time(peer["last_heard"])
    if when is None:
        return "unknown"
    age = f" ({counted(peer['silent_days'], 'day')} ago)" if peer["silent_days"] else ""
    return when + age


@click.command()
@click.argument("source", required=False)
@click.option("--repair", is_flag=True, help="Mend what is found, with changes from SOURCE or the spools last used.")
@json_option
def verify(source: str | None, repair: bool, as_json: bool) -> None:
    """Check the key file, every page and change, and the index. SOURCE is a spool or tcp://HOST:PORT."""
    completed = complete_partial_copy(store_path()) if repair else []
    with opened() as memory:
        verdict = memory.verify(repair, source=source)
    verdict["repaired"][:0] = completed
    if as_json:
        output.show_json(verdict)
    else:
        repaired = [f"Repaired: {problem}" for problem in verdict["repaired"]]
        problems = [f"Problem: {problem}" for problem in verdict["problems"]] or ["All is sound."]
        output.show("\n".join(repaired + problems))
    if not verdict["ok"]:
        say("A sync brings back any change that a spool or peer has." if repair else "Run `verify --repair`.")
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("folder")
def backup(folder: str) -> None:
    """Copy the store, keys included, to a new FOLDER, even while it is in use."""
    with opened() as memory:
        memory.backup(folder)
    say(f"Backed up. To restore, use {folder} as the store.")


@click.command()
@click.option("--max-age-days", type=click.IntRange(0), help="Keep this many days.")
@click.option("--max-count", type=click.IntRange(0), help="Keep this many.")
@click.option("--max-bytes", type=click.IntRange(0), help="Keep this many bytes of changes.")
@click.option("--include-notes", is_flag=True, help="Count and erase ordinary notes too, unless they are pinned.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@click.option(
    "--trust-clock", is_flag=True, help="Act although a long silence or a peer's clock casts doubt on this one."
)
@yes_option
@json_option
def retain(yes: bool, as_json: bool, **options: Any) -> None:
    """Free disk space on every node, by dropping the oldest months of episodes for good."""
    with opened() as memory:
        if not options["dry_run"]:
            confirm(lambda: _retention_question(memory.retain(**options | {"dry_run": True})), yes)
        report = memory.retain(**options)
    left = f"{report['count_left']:,} are left, in {counted(report['bytes_left'], 'byte')}"
    verb = "Would remove" if report["dry_run"] else "Removed"
    output.report(report, as_json, f"{verb} {_what_goes(report)}; {left}.")


def _retention_question(plan: Retained) -> str | None:
    return f"Remove {_what_goes(plan)} from every node, for good?" if plan["episodes"] or plan["notes"] else None


def _what_goes(report: Retained) -> str:
    of_months = f" of {', '.join(report['months'])}" if report["months"] else ""
    return f"{counted(report['episodes'], 'episode')}{of_months} and {counted(len(report['notes']), 'note')}"


@click.command()
@click.option("--encoder", help="hologram, minilm, hf:OWNER/MODEL, or a folder with an ONNX sentence model.")
@click.option("--codec", type=click.Choice(list(CODECS)), help="How the encoder's vectors are kept.")
@click.option("--redundancy/--no-redundancy", default=None, help="Keep three copies of each index file.")
def reindex(encoder: str | None, codec: str | None, redundancy: bool | None) -> None:
    """Build the search index again, and encode the notes that lack a vector. The store remembers the options."""
    with opened(encoder=encoder, codec=codec, redundancy=redundancy) as memory:
        memory.reindex()
    say("Reindexed.")
