"""What a store has already taken from pages and from rows with ids, and where each came from."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from mnemule.crdt.edits import METADATA_PREFIX, Edit, SourceMark, read_edit
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.node.core.node import Node
from mnemule.node.importers.drafts import is_unique_slot, slot_of
from mnemule.node.importers.prose import MARKDOWN_SUFFIXES, TEXT_SUFFIXES
from mnemule.node.notes import sourced
from mnemule.node.notes.records import Record

Scope = tuple[str | None, str | None, str | None]  # User, agent and project.


class Imported(NamedTuple):
    """A note that an earlier import made."""

    note_id: bytes
    record_id: bytes  # Of the version that its source had last.
    mark: SourceMark
    is_live: bool
    is_from_here: bool  # Whether this node was the last to read its source.


class EarlierImports:
    """The notes of earlier imports. They are read from the store once, when a file first needs them."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def like(self, record: Record) -> list[Imported]:
        """Returns the notes of which a record may be a new version: by its id if unique, else by its file's name."""
        assert record.source
        scope = record.user_id, record.agent_id, self._node.policy.writes_to or record.project
        return self._by_place.get((scope, _place(record.source)), [])

    @cached_property
    def _by_place(self) -> dict[tuple[Scope, tuple[str, str]], list[Imported]]:
        found = defaultdict(list)
        for note, held in self._held():
            found[(*note.origin[:2], note.origin.project), _place(held.mark)].append(held)
        return dict(found)

    def _held(self) -> Iterator[tuple[Note, Imported]]:
        with self._node.store.read() as views:
            own = views.local.identity().node
            for position in views.of_kind(Kind.IMPORT):
                op = views.log.sound_op(position)
                edit = read_edit(op) if op else None
                first = edit and (edit.source or _unmarked(edit))
                note = views.note_of(position, op) if first and (first.path or first.slot) else None
                if op and first and note and note.add.id == op.id:
                    last = sourced.source_writes(note)[-1]
                    mark, is_from_here = last.edit.source or first, last.op.chain.node == own
                    yield note, Imported(note.id, sourced.record_id(note), mark, note.live, is_from_here)


def _place(mark: SourceMark) -> tuple[str, str]:
    if is_unique_slot(mark.slot):
        return "id", mark.slot
    return "table" if mark.slot else "page", PurePosixPath(mark.path).name


def _unmarked(edit: Edit) -> SourceMark | None:
    """Returns a mark, from its metadata, for an import that has none: a page's name or a row's id."""
    file, source_id = (edit.registers.get(METADATA_PREFIX + key) for key in ("file", "source_id"))
    if source_id is not None:
        said_at = edit.origin.said_at
        slot = slot_of(source_id, datetime.fromisoformat(said_at) if said_at else None)
        return SourceMark(slot=slot) if is_unique_slot(slot) else None
    is_of_a_page = isinstance(file, str) and file.lower().endswith((*MARKDOWN_SUFFIXES, *TEXT_SUFFIXES))
    if not is_of_a_page or edit.registers.get(METADATA_PREFIX + "source") == "claude":
        return None
    # Two files may have had this name. Their passages were dated by their files' times, which keeps them apart.
    return SourceMark(path=f"{edit.origin.said_at}/{file}")
