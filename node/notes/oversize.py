"""Importing a note whose metadata, gathered over many updates, is too much for one op."""

import msgpack

from mnemule.crdt.edits import METADATA_PREFIX, WHOLE, Edit, SourceMark
from mnemule.crdt.ops import Kind, Op
from mnemule.node.base.arguments import METADATA_MAX_BYTES
from mnemule.trace.write.screened import Screened
from mnemule.trace.write.writer import Writer

PART_MAX_BYTES = 1024 * 1024


def in_parts(edit: Screened) -> list[Screened]:
    """Splits an edit whose metadata is too much for one op. The first part has all that is not metadata."""
    metadata = [name for name in edit.registers if name.startswith(METADATA_PREFIX)]
    sizes = [len(msgpack.packb((name, edit.registers[name]))) for name in metadata]
    if sum(sizes) <= METADATA_MAX_BYTES:
        return [edit]
    groups = [[name for name in edit.registers if not name.startswith(METADATA_PREFIX)]]
    room = 0
    for name, size in zip(metadata, sizes, strict=True):
        if size > room:
            groups.append([])
            room = PART_MAX_BYTES
        groups[-1].append(name)
        room -= size
    parts: list[Screened] = []
    for names in groups:
        registers = {name: edit.registers[name] for name in names}
        flags = {name: edit.flags[name] for name in (*names, WHOLE) if name in edit.flags}
        part = Edit({}, sandboxed=edit.sandboxed, source=edit.source or SourceMark()) if parts else edit
        parts.append(edit.reshaped(part._replace(registers=registers, flags=flags)))
    return parts


def write_parts(writer: Writer, add: Op, user_id: str | None, first: Op, others: list[Screened]) -> None:
    """Writes the rest of what `in_parts` made, after the op with its first part."""
    for part in others:
        writer.follow(add, user_id, Kind.UPDATE, part.reshaped(part._replace(saw=(first.id,))))
