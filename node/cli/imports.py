"""`mnemule import`."""

from typing import Any

import click

from mnemule.node.base.arguments import DEFAULT_USER
from mnemule.node.base.wording import counted, say
from mnemule.node.cli import output
from mnemule.node.cli.options import json_option, opened
from mnemule.node.results.imports import ImportReport

SHOWN_MAX_SKIPS = 20


@click.command("import")
@click.argument("path", type=click.Path(exists=True))
@click.option("--user", "user_id", help=f"Whose notes, for records that name no user.  [default: {DEFAULT_USER}]")
@click.option("--agent", "agent_id", help="The agent, for records that name none.")
@click.option("--encoding", metavar="NAME", help="Such as cp1252 or shift_jis. Default: detect it.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read a date like 01/02/2024.")
@click.option("--text-column", metavar="NAME", help="The column or JSON field that holds the text.")
@json_option
def import_command(path: str, as_json: bool, **options: Any) -> None:
    """Bring in notes from a file, folder or zip archive.

    PATH may hold a Mem0 or Chroma store, Zep or Graphiti edges, a ChatGPT or Claude export, Claude Code transcripts,
    the MCP memory server's file, Markdown, text, CSV, JSON Lines or a mnemule export. Importing it again adds what is
    new and brings the source's corrections, but undoes no edit, deletion or erasure.
    """
    with opened(create=True) as memory:
        report = memory.import_from(path, default_user=DEFAULT_USER, **options)
    if as_json:
        output.show_json(report)
    else:
        _narrate(report)
    if report["skipped"] and not (report["added"] or report["known"] or report.get("corrected")):
        raise click.exceptions.Exit(1)


def _narrate(report: ImportReport) -> None:
    for file, encoding in report.get("encodings", {}).items():
        say(f"Read {file} as {encoding}.")
    skipped = report["skipped"]
    for skip in skipped[:SHOWN_MAX_SKIPS]:
        line = f", line {skip['line']}" if skip["line"] else ""
        say(f"Skipped {skip['file']}{line}: {skip['reason']}")
    if len(skipped) > SHOWN_MAX_SKIPS:
        say(f"... and {len(skipped) - SHOWN_MAX_SKIPS:,} more, which --json lists.")
    say(f"Added {counted(report['added'], 'note')}; {report['known']:,} known already, {len(skipped):,} skipped.")
    if corrected := report.get("corrected"):
        say(f"Corrected {counted(corrected, 'note')} that changed at the source.")
    if removed := report.get("removed"):
        say(f"Deleted {counted(removed, 'note')} that the source no longer has.")
    if kept := report.get("kept"):
        say(f"Left {counted(kept, 'note')} as edited, deleted or erased here, though the source has changed.")
    if report["quarantined"]:
        taken = "added or corrected" if corrected else "added"
        say(f"Quarantined {report['quarantined']:,} of those {taken}; see `mnemule quarantine list`.")
    if report["blocked"]:
        say(f"Blocked {report['blocked']:,} of those skipped, for personal data or secrets.")
