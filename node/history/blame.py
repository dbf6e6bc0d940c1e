"""Which op wrote each line and each field of a note."""

from difflib import SequenceMatcher
from typing import Any

from mnemule.crdt.edits import TEXT
from mnemule.crdt.lineage import lineage
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Op
from mnemule.node.base.times import stamp_iso
from mnemule.node.core import items
from mnemule.node.results import Blame
from mnemule.trace.log.op_log import Log
from mnemule.trace.views.note_views import Views


def blame(log: Log, note: Note) -> list[Blame]:
    def row(register: str, line: int | None, value: Any, op: Op) -> Blame:
        node = items.node_name(log, op.chain.node)
        at = stamp_iso(op.claims.stamp)
        return Blame(field=items.field_name(register), line=line, value=value, op=op.hash.hex(), node=node, at=at)

    lines = zip(note.text.splitlines(), _line_authors(Views(log).whole(note)), strict=True)
    others = sorted(note.versions.keys() - {TEXT}, key=items.field_name)
    return [row(TEXT, number, line, op) for number, (line, op) in enumerate(lines, 1)] + [
        row(register, None, note.value(register), note.versions[register][0].op) for register in others
    ]


def _line_authors(note: Note) -> list[Op]:
    lines: list[str] = []
    authors: list[Op] = []
    for write in lineage(note):
        old_lines, old_authors = lines, authors
        lines = write.edit.registers[TEXT].splitlines()
        authors = [write.op] * len(lines)
        for old, new, size in SequenceMatcher(None, old_lines, lines).get_matching_blocks():
            authors[new : new + size] = old_authors[old : old + size]
    return authors
