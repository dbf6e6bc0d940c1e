"""The live notes as Markdown, for reading, and as CSV, for spreadsheets. Neither can carry anything that runs."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mnemule.crdt.notes import Note
from mnemule.node.admin.export_choice import Choice, Tally
from mnemule.node.base.export_formats import CSV_CIRCLE_COLUMN, CSV_COLUMNS, CSV_NODE_COLUMN, MARKDOWN_MARK, guarded
from mnemule.node.core import items
from mnemule.node.core.node import Node


def chosen_items(node: Node, choice: Choice, written: Tally) -> Iterator[dict[str, Any]]:
    """Yields the visible notes of one snapshot, by user and then by date. Only the order is held in memory."""
    with node.store.read() as views:
        visible = filter(node.sight(choice.agent_id).admits, views.notes_by_id())
        order = sorted(_place(note) for note in visible if choice.takes(views.log, note))
        for done, (*_, note_id) in enumerate(order, 1):
            if note := views.note(note_id):
                written.notes += 1
                yield dict(items.item(views.log, note))
            node.device.progress("Exporting", done, len(order))


def _place(note: Note) -> tuple[str, int, int, bytes]:
    return note.origin.user_id or "", note.said_ms, note.add.claims.stamp, note.id


def json_line(value: object, compact: bool = False) -> str:
    """Returns JSON that is one line, whatever a reader takes for a line's end."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":") if compact else None)
    return text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def csv_lines(notes: Iterable[dict[str, Any]], has_circles: bool) -> Iterator[bytes]:
    columns = [*CSV_COLUMNS, CSV_NODE_COLUMN]
    if has_circles:
        columns.append(CSV_CIRCLE_COLUMN)
    # Without the mark, Excel reads UTF-8 as the local code page.
    yield codecs.BOM_UTF8 + ",".join(columns).encode() + b"\r\n"
    for item in notes:
        item["metadata"] = item["metadata"] and json_line(item["metadata"])
        item[CSV_NODE_COLUMN] = item["provenance"]["node"]
        yield _csv_row(item.get(column) or "" for column in columns)


def _csv_row(cells: Iterable[str]) -> bytes:
    row = io.StringIO()
    csv.writer(row, quoting=csv.QUOTE_ALL).writerow(map(guarded, cells))
    return row.getvalue().encode()


def markdown_lines(notes: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    yield f"{MARKDOWN_MARK}\n# Notes\n".encode()
    section = None
    for item in notes:
        if section != (owner := _code(item["user_id"]) if "user_id" in item else "No user"):
            section = owner
            yield f"\n## {owner}\n".encode()
        yield _markdown_note(item).encode()


def _markdown_note(item: dict[str, Any]) -> str:
    labels = ("id", "agent_id", "run_id", "role", "actor_id", "expiration_date", "project", "circle")
    about = [f"{label.removesuffix('_id')} {_code(item[label])}" for label in labels if item.get(label)]
    if item["metadata"]:
        about.append(f"metadata {_code(json_line(item['metadata']))}")
    fence = _backticks(item["memory"], 3)
    return f"\n### {item['created_at']}\n\n{fence}text\n{item['memory']}\n{fence}\n\n{', '.join(about)}\n"


def _code(text: str) -> str:
    """Returns a label as inline code. One that has a line break, or would pass for JSON, is written as JSON."""
    line = json_line(text) if text.splitlines() != [text] or text.startswith('"') else text
    ticks = _backticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def _backticks(text: str, least: int) -> str:
    """Returns more backticks than any run in the text, which therefore can't end its own block."""
    return "`" * max(least, max(map(len, re.findall("`+", text)), default=0) + 1)
