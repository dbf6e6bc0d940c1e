"""Opening a settled conflict between edits of a note again."""

from collections.abc import Sequence

from mnemule.crdt.edits import TEXT, Edit
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.node.core import circles, lookup
from mnemule.node.core.items import field_name
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened_update
from mnemule.node.core.versions import require_version
from mnemule.node.facts import extraction
from mnemule.node.facts.extraction import Stated
from mnemule.node.facts.loans import write_loan
from mnemule.trace.write.writer import Writer


def reopen(node: Node, memory_id: str, field: str, values: Sequence[object], if_version: str | None) -> None:
    """Puts earlier values of a note's field in conflict, with the first of them in use.

    Each is written in an op that has not seen the others, which is all that a conflict is, so every node shows it.
    """
    node = circles.for_note(node, memory_id)
    with node.store.read() as views:
        before = views.whole(lookup.live(views, memory_id, node.sight()))
    register = _register_of(before, field)
    _require_rivals(before, register, values)
    # The latest of the writes wins.
    sides = [_side(node, before, register, value) for value in reversed(values)]

    def write(writer: Writer) -> None:
        note = lookup.live(writer.views, memory_id, node.sight())
        require_version(note, if_version)
        for side in sides:
            edit, loan = extraction.keeping_dates(note, side)
            op = writer.edit(note, Kind.UPDATE, edit)
            if loan:
                write_loan(writer, note.add, note.origin.user_id, op, loan)

    node.write(write)


def _register_of(note: Note, field: str) -> str:
    for register in note.versions:
        if field_name(register) == field:
            return register
    raise UsageError(f"the note has no field {quoted(field)}")


def _require_rivals(note: Note, register: str, values: Sequence[object]) -> None:
    """Raises UsageError unless these are several values that the register has had, and none of them is repeated."""
    if len(values) < 2 or any(value in values[:place] for place, value in enumerate(values)):
        raise UsageError("a conflict takes two or more values that differ")
    had = [write.edit.registers[register] for write in note.writes if register in write.edit.registers]
    for value in values:
        if value not in had:
            raise UsageError(f"the note has never had the value {quoted(value)} there")


def _side(node: Node, note: Note, register: str, value: object) -> Stated:
    edit = screened_update(node, note, Edit({register: value}))
    if register == TEXT and not extraction.was_left_unread(node, note):
        return extraction.with_facts_of_update(node, note, edit)
    return Stated(edit)
