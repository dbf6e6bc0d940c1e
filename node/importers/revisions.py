"""Following one import's pages and tables, to correct and remove the notes of their earlier editions."""

from mnemule.crdt.edits import SourceMark
from mnemule.node.core.node import Node
from mnemule.node.importers.earlier_imports import EarlierImports, Imported
from mnemule.node.importers.editions import Edition
from mnemule.node.notes import corrections, sourced
from mnemule.node.notes.records import Record


class Revisions:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._earlier = EarlierImports(node)
        self._editions: dict[bytes, Edition] = {}  # Of the file that is being read, by their first note.
        self._has_gaps = False
        self._gone: list[tuple[Imported, SourceMark]] = []
        self._pages: dict[bytes, SourceMark] = {}  # For each passage of this import, where it is now.

    def take(self, record: Record) -> Record | None:
        """Returns the record as it is to be imported; or None if it has to wait for the end of its file."""
        mark = record.source
        if mark is None or not (mark.path or mark.slot):
            return record
        if not mark.slot:
            self._pages[record.id] = mark
        if not (held := self._earlier.like(record)):
            return record
        if held[0].note_id not in self._editions:
            self._editions[held[0].note_id] = Edition(self._node, held, mark)
        return self._editions[held[0].note_id].take(record)

    def note_a_gap(self) -> None:
        """Records that part of the file was skipped, so that nothing is deleted for being absent from it."""
        self._has_gaps = True

    def rest_of_file(self) -> list[Record]:
        """Returns the records that were held back, each with the note that it corrects."""
        records = []
        for edition in self._editions.values():
            records += edition.rest()
            if not self._has_gaps:
                self._gone += [(held, edition.mark) for held in edition.gone]
        self._editions, self._has_gaps = {}, False
        return records

    def withdraw(self, dry_run: bool = False) -> int:
        """Deletes the notes whose passages are on no page of this import any more. Returns how many."""
        gone, moved = {}, {}
        for held, mark in self._gone:
            page = self._pages.get(held.record_id, mark)
            if page.path == mark.path:
                gone[held.note_id] = mark
            else:
                moved[held.note_id] = page
        if dry_run:
            with self._node.store.read() as views:
                return sum(not sourced.is_touched(note) for note in map(views.sound_note, gone) if note and note.live)
        return corrections.withdraw(self._node, gone, moved)
