"""Commands that answer questions, count notes and report faults."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import click

from mnemule.crdt.errors import UsageError
from mnemule.node.base.export_formats import guarded
from mnemule.node.base.wording import counted, excerpt, say, short_id
from mnemule.node.cli import output
from mnemule.node.cli.options import json_option, opened, scope_options, where_option, window_options
from mnemule.node.results import Item

SHOWN_MAX_NOTES = 20

csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print a table for a spreadsheet.")
zone_option = click.option("--time-zone", metavar="ZONE", help="The zone of days and months, such as Africa/Nairobi.")


@click.command()
@click.argument("question")
@scope_options
@where_option
@click.option("--at", "reference_date", metavar="TIME", help="When it is asked, if not now.")
@zone_option
@json_option
def ask(question: str, as_json: bool, **options: Any) -> None:
    """Answer QUESTION from the notes, and cite them. If they don't settle it, show the best evidence."""
    with opened() as memory:
        result = memory.ask(question, **options)
    if as_json:
        return output.show_json(result)
    if result["answer"] is None:
        say("The notes don't settle that.")
    else:
        output.show(result["answer"])
    say(result["how"])
    notes = result["notes"]
    if notes:
        output.show("")
        output.show_rows(None, False, list(map(_note_row, notes[:SHOWN_MAX_NOTES])), "", wrap=("note",))
    return output.say_if_more(len(notes) > SHOWN_MAX_NOTES, "--json shows them")


def _note_row(note: Item) -> dict[str, object]:
    site = (note["metadata"] or {}).get("site") or note["provenance"]["node"]
    return {"id": short_id(note["id"]), "date": note["created_at"][:10], "from": site, "note": excerpt(note["memory"])}


@click.command()
@click.argument("query", required=False)
@scope_options
@where_option
@window_options
@click.option("--by", metavar="KEY", help="Count each month, node, user or value of a metadata key.")
@zone_option
@csv_option
@json_option
def count(query: str | None, as_json: bool, as_csv: bool, **options: Any) -> None:
    """Count the notes, or those that have every word of QUERY."""
    _check_one_format(as_json, as_csv)
    with opened() as memory:
        result = memory.count(query, **options)
    if as_json:
        output.show_json(result)
    elif as_csv and isinstance(result, int):
        _show_csv(["notes"], [[result]])
    elif as_csv:
        _show_csv([options["by"], "notes"], result.items())
    elif isinstance(result, int):
        output.show(result)
    elif result:
        output.show_table([options["by"], "notes"], result.items())
    else:
        say("No notes found.")


@click.command()
@scope_options
@where_option
@window_options
@zone_option
@click.option("--csv", "table", type=click.Choice(["open", "failures"]), help="Print this table for a spreadsheet.")
@json_option
def faults(as_json: bool, table: str | None, **options: Any) -> None:
    """Report what is down, and each site's failures by month. With --until, report what was down then."""
    _check_one_format(as_json, table is not None)
    with opened() as memory:
        report = memory.faults(**options)
    open_rows = [
        {
            "site": fault["site"],
            "thing": fault["thing"],
            "since": fault["since"],
            "id": short_id(fault["note"]["id"]),
            "note": excerpt(fault["note"]["memory"]),
        }
        for fault in report["open"]
    ]
    if as_json:
        output.show_json(report)
    elif table == "open":
        _show_csv(["site", "thing", "since", "id", "note"], (row.values() for row in open_rows))
    elif table == "failures":
        _show_csv(["site", "month", "failures"], (row.values() for row in report["failures"]))
    else:
        output.show_sections({"Open faults": open_rows, "Failures": report["failures"]}, "", wrap=("thing",))
        failures = sum(row["failures"] for row in report["failures"])
        say(f"{counted(len(open_rows), 'open fault')} and {counted(failures, 'failure')}.")


def _check_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise UsageError("give --json or --csv, not both")


def _show_csv(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = io.StringIO()
    cells = ([guarded("" if cell is None else str(cell)) for cell in row] for row in (columns, *rows))
    csv.writer(table, lineterminator="\n").writerows(cells)
    output.show(table.getvalue().removesuffix("\n"))
