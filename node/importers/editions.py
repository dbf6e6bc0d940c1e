"""Matching a file with what was imported from it before: which records are the same, corrected, new or gone.

A passage's id comes from its text, so a corrected one looks new. And two files of one name may have nothing to do with
each other, so nothing is corrected or removed unless the file shows itself to be a new edition of the old one.
"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from mnemule.crdt.edits import TEXT, SourceMark
from mnemule.crdt.notes import Note
from mnemule.node.core.node import Node
from mnemule.node.importers.drafts import is_unique_slot
from mnemule.node.importers.earlier_imports import Imported
from mnemule.node.importers.pairs import Wording, pairs
from mnemule.node.importers.passages import is_entry
from mnemule.node.notes import sourced
from mnemule.node.notes.records import Record, derived_id

SAME_FILE_MIN_SHARE = 0.5
# These wait in memory for the end of their file. With more of them, it is no edition of anything.
UNMATCHED_MAX_RECORDS = 50_000


class _Absent(NamedTuple):
    """A note whose record the file doesn't have, at least not unchanged."""

    held: Imported
    note: Note
    wording: Wording


class Edition:
    """One reading of one file, against the notes that may have come from it."""

    def __init__(self, node: Node, held: list[Imported], mark: SourceMark) -> None:
        self.mark = mark
        self.gone: list[Imported] = []  # Once it is matched: the passages that the page no longer has.
        self._node = node
        self._held = held
        # Two nodes can each have made a note of one passage. Every node keeps the same one, and drops the other.
        self._by_record = {each.record_id: each for each in sorted(held, key=lambda each: (each.is_live, each.note_id))}
        self._same: dict[bytes, Imported] = {}  # By note id.
        self._unmatched: list[Record] = []
        self._slots: Counter[str] = Counter()
        self._headings: set[object] = set()
        self._first_day: str | None = None

    def take(self, record: Record) -> Record | None:
        """Returns the record as it is to be imported, unless that depends on the rest of the file."""
        self._survey(record)
        if record.id not in self._by_record and _again(record.id) in self._by_record:
            record = record._replace(id=_again(record.id))
        if each := self._by_record.get(record.id):
            self._same[each.note_id] = each
            # Its file may have new front matter for it, or have it back after a time without.
            is_its_own = each.mark.path == self.mark.path or not each.is_live
            return record._replace(corrects=each.note_id) if is_its_own else record
        if len(self._unmatched) == UNMATCHED_MAX_RECORDS:
            return record
        self._unmatched.append(record)
        return None

    def rest(self) -> list[Record]:
        """Returns the records that waited for the end of the file, each with the note that it corrects, if any."""
        is_unchanged = not self._unmatched and len(self._same) == len(self._held)
        if is_unchanged or len(self._unmatched) == UNMATCHED_MAX_RECORDS:
            return self._unmatched
        absent, known = self._absent_notes(), self._known_ids()
        # A record that is known from another page has moved here, and corrects nothing.
        earlier_versions = {op_id for old in absent for write in old.note.writes for op_id in write.op.claims.notes}
        news = [record for record in self._unmatched if record.id not in known or record.id in earlier_versions]
        matches = self._matches(absent, news)
        paths = self._paths_of_earlier_editions(absent, matches)
        corrects = {new.id: old.note.id for old, new in matches if old.held.mark.path in paths}
        # A file that is older than its notes, and brings nothing new, is an old copy.
        newest_ms = max((each.mark.file_ms for each in self._held if each.mark.path in paths), default=0)
        is_outdated = newest_ms > self.mark.file_ms and len(known) == len(self._unmatched)
        taken = set(corrects.values())
        if not self.mark.slot and not is_outdated:
            left = (old for old in absent if old.held.mark.path in paths and old.note.id not in taken)
            self.gone = [old.held for old in left if old.note.live and not self._is_shed(old)]
        taken.update(note_id for note_id, each in self._same.items() if each.mark.path in paths)
        records = [_placed(record, corrects, taken) for record in self._unmatched]
        return [record._replace(trusts_its_slot=True) for record in records] if self.mark.path in paths else records

    def _survey(self, record: Record) -> None:
        assert record.source
        if record.source.slot:
            self._slots[record.source.slot] += 1
            return
        self._headings.add((record.metadata or {}).get("heading"))
        if day := _day_of(record):
            self._first_day = min(day, self._first_day or day)

    def _absent_notes(self) -> list[_Absent]:
        with self._node.store.read() as views:
            notes = ((each, views.sound_note(each.note_id)) for each in self._held if each.note_id not in self._same)
            return [_Absent(each, note, _wording_of_note(note)) for each, note in notes if note]

    def _known_ids(self) -> set[bytes]:
        with self._node.store.read() as views:
            return {record.id for record in self._unmatched if sourced.is_known(views, record.id)}

    def _matches(self, absent: list[_Absent], news: list[Record]) -> list[tuple[_Absent, Record]]:
        """Pairs absent notes with new records: passages by their words, and rows by their ids."""
        if not self.mark.slot:
            paired = pairs([old.wording for old in absent], list(map(_wording_of_record, news)))
            return [(absent[old], news[new]) for new, old in paired.items()]
        by_slot = defaultdict(list)
        for old in absent:
            by_slot[old.held.mark.slot].append(old)
        matches = []
        for new in news:
            slot = new.source.slot if new.source else ""
            olds = [old for old in by_slot[slot] if old.held.mark.path == self.mark.path] or by_slot[slot]
            # An id that several rows share is that of something else, such as a pump.
            if self._slots[slot] == len(olds) == 1:
                matches.append((olds[0], new))
        return matches

    def _paths_of_earlier_editions(self, absent: list[_Absent], matches: list[tuple[_Absent, Record]]) -> set[str]:
        """Returns the paths of the same-named files of which this one is a new edition."""
        paths = {each.mark.path for each in self._held}
        if is_unique_slot(self.mark.slot):
            return paths
        removed = {old.note.id for old in absent if not old.note.live and not sourced.is_touched(old.note)}
        totals = Counter(each.mark.path for each in self._held if each.note_id not in removed)
        same = Counter(each.mark.path for each in self._same.values())
        alike = Counter(old.held.mark.path for old, new in matches if _is_alike(old, new))
        headings = self._headings - {None}
        under_a_heading = {old.held.mark.path for old in absent if _heading_of(old.note) in headings}
        read_here = {each.mark.path for each in self._held if each.is_from_here}

        def is_earlier(path: str) -> bool:
            enough = max(SAME_FILE_MIN_SHARE * totals[path], 1)
            if path != self.mark.path:
                return same[path] >= enough and not (path in read_here and _is_still_there(Path(path)))
            if path in read_here:
                return bool(same[path] or alike[path]) or path in under_a_heading
            return same[path] + alike[path] >= enough  # Every site may have a /home/pi/notes.md of its own.

        return set(filter(is_earlier, paths))

    def _is_shed(self, old: _Absent) -> bool:
        """Returns whether it is an entry that a log has dropped from its start, and so is as true as it was."""
        day = old.wording.date
        return day is not None and (self._first_day is None or day < self._first_day)


def _placed(record: Record, corrects: dict[bytes, bytes], taken: set[bytes]) -> Record:
    if record.id in corrects:
        return record._replace(corrects=corrects[record.id])
    # The page may have an old passage again, beside the one that replaced it and took over its note.
    return record._replace(id=_again(record.id)) if record.id in taken else record


def _is_still_there(path: Path) -> bool:
    """Whether a file, or the archive that held it, is where it was. One that may not be looked at counts as there."""
    try:
        return path.is_absolute() and any(each.is_file() for each in (path, *path.parents))
    except OSError:
        return True


def _again(record_id: bytes) -> bytes:
    return derived_id("again", record_id.hex())


def _is_alike(old: _Absent, new: Record) -> bool:
    """Returns whether a match shows that two files are one. A row number alone doesn't: any table has a row 1."""
    return not old.held.mark.slot.isdecimal() or bool(pairs([old.wording], [_wording_of_record(new)]))


def _heading_of(note: Note) -> str:
    return str(note.metadata.get("heading") or "")


def _day_of(record: Record) -> str | None:
    if record.created_at and is_entry(record.text, (record.metadata or {}).get("heading")):
        return record.created_at.isoformat()
    return None


def _wording_of_note(note: Note) -> Wording:
    text, heading = sourced.source_text(note).edit.registers[TEXT], _heading_of(note)
    return Wording.of(text, heading, note.origin.said_at if is_entry(text, heading) else None)


def _wording_of_record(record: Record) -> Wording:
    return Wording.of(record.text, (record.metadata or {}).get("heading"), _day_of(record))
