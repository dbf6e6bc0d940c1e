"""`mnemule import`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from mnemule.node.base.arguments import DEFAULT_USER
from mnemule.node.base.wording import counted, say
from mnemule.node.cli import output
from mnemule.node.cli.options import json_option, opened, policy_options, store_exists
from mnemule.node.memory.memory import Memory
from mnemule.node.results.imports import ImportReport, Previewed, TableReading

SHOWN_MAX_SKIPS = 20
SHOWN_MAX_TABLES = 20
SHOWN_MAX_CHARS = 300


@click.command("import")
@click.argument("path", type=click.Path(exists=True))
@click.option("--user", "user_id", help=f"Whose notes, for records that name no user.  [default: {DEFAULT_USER}]")
@click.option("--agent", "agent_id", help="The agent, for records that name none.")
@click.option("--encoding", metavar="NAME", help="Such as cp1252 or shift_jis. Default: detect it.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read a date like 01/02/2024.")
@click.option("--text-column", metavar="NAME", help="The column or JSON field that holds the text.")
@click.option("--template", metavar="TEXT", help="Make each row's text from its columns, as in '{Unit}: {Fault}'.")
@click.option("--date-column", metavar="NAME", help="The column or JSON field that dates each row.")
@click.option("--user-column", metavar="NAME", help="The column or JSON field that names each row's user.")
@click.option("--dry-run", is_flag=True, help="Show how it would be read, and store nothing.")
@json_option
def import_command(path: str, as_json: bool, **options: Any) -> None:
    """Bring in notes from a file, folder or archive.

    PATH may hold CSV, Excel, Word, PDF, Markdown, text or JSON; an export of WhatsApp, Telegram, Slack or another chat;
    a ChatGPT or Claude export, or Claude Code transcripts; a Mem0, Chroma, Zep or MCP store; or a mnemule export.
    Importing it again adds what is new and brings the source's corrections, but undoes no edit, deletion or erasure.
    """
    with _trial_store() if options["dry_run"] and not store_exists() else opened(create=True) as memory:
        report = memory.import_from(path, default_user=DEFAULT_USER, **options)
    if as_json:
        output.show_json(report)
    else:
        _show_reading(report)
        _narrate(report, options["dry_run"])
    if report["skipped"] and not (report["added"] or report["known"] or report.get("corrected")):
        raise click.exceptions.Exit(1)


@contextmanager
def _trial_store() -> Iterator[Memory]:
    """Gives an empty store that is thrown away, so that a dry run leaves none where there was none."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory(Path(folder, "store"), encoder="hologram", **policy_options()) as memory,
    ):
        yield memory


def _show_reading(report: ImportReport) -> None:
    for table in report.get("tables", [])[:SHOWN_MAX_TABLES]:
        say(_described(table))
    for note in report.get("preview", []):
        _show_note(note)


def _described(table: TableReading) -> str:
    sheet = f", sheet {table['sheet']}" if table["sheet"] else ""
    parts = [f"header on line {table['header_line']}"] if table["header_line"] else []
    parts.append(f"text from {', '.join(filter(None, table['text'])) or 'unnamed columns'}")
    order = f" ({table['date_order']})" if table["date_order"] else ""
    parts.append(
        "no date column" if table["date"] is None else f"date from {table['date'] or 'an unnamed column'}{order}"
    )
    if table["user"]:
        parts.append(f"user from {table['user']}")
    return f"{table['file']}{sheet}: {'; '.join(parts)}."


def _show_note(note: Previewed) -> None:
    line = f", line {note['line']}" if note["line"] else ""
    about = [note["created_at"] or "no date", f"user {note['user_id']}"]
    if note["actor_id"]:
        about.append(f"said by {note['actor_id']}")
    say(f"{note['file']}{line}: {', '.join(about)}")
    say(f"    {_shortened(note['memory'])}")
    if metadata := {name: value for name, value in note["metadata"].items() if name != "file"}:
        say(f"    {_shortened(', '.join(f'{name}={value}' for name, value in metadata.items()))}")


def _shortened(text: str) -> str:
    line = " / ".join(text[: SHOWN_MAX_CHARS + 1].splitlines())
    return line if len(text) <= SHOWN_MAX_CHARS else f"{line}..."


def _narrate(report: ImportReport, is_a_dry_run: bool) -> None:
    def did(past: str, plain: str) -> str:
        return f"Would {plain}" if is_a_dry_run else past

    for file, encoding in report.get("encodings", {}).items():
        say(f"Read {file} as {encoding}.")
    skipped = report["skipped"]
    for skip in skipped[:SHOWN_MAX_SKIPS]:
        line = f", line {skip['line']}" if skip["line"] else ""
        say(f"Skipped {skip['file']}{line}: {skip['reason']}")
    if len(skipped) > SHOWN_MAX_SKIPS:
        say(f"... and {len(skipped) - SHOWN_MAX_SKIPS:,} more, which --json lists.")
    if any(skip["line"] and "it has no text" in skip["reason"] for skip in skipped):
        say("With --template, a row's text can come from its other columns.")
    added = counted(report["added"], "note")
    say(f"{did('Added', 'add')} {added}; {report['known']:,} known already, {len(skipped):,} skipped.")
    if report["undated"] and report["added"]:
        say(f"Found no date for {counted(report['undated'], 'record')}; such notes are dated by the import.")
    if corrected := report.get("corrected"):
        say(f"{did('Corrected', 'correct')} {counted(corrected, 'note')} that changed at the source.")
    if removed := report.get("removed"):
        say(f"{did('Deleted', 'delete')} {counted(removed, 'note')} that the source no longer has.")
    if kept := report.get("kept"):
        left = f"{did('Left', 'leave')} {counted(kept, 'note')}"
        say(f"{left} as edited, deleted or erased here, though the source has changed.")
    if report["quarantined"]:
        taken = "added or corrected" if corrected else "added"
        held = f"{did('Quarantined', 'quarantine')} {report['quarantined']:,} of those {taken}"
        say(f"{held}." if is_a_dry_run else f"{held}; see `mnemule quarantine list`.")
    if report["blocked"]:
        say(f"Blocked {report['blocked']:,} of those skipped, for personal data or secrets.")
