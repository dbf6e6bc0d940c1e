"""The feed of changes, by which an application keeps a copy of the notes in step with this node's log.

A cursor is a position in the log, with part of the id of the op before it. That tells this log from another, such as
that of a store which has been put back from a backup. It also counts the times that the device has left a circle:
the circle's ops are gone, so no entry could tell a copy to remove their notes.
"""

import itertools
import re
from collections.abc import Iterator

from mnemule.crdt import months
from mnemule.crdt.edits import EXPIRY
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import NOTE_KINDS, Kind, Op, project_tag
from mnemule.crdt.sight import Sight
from mnemule.node.base.times import iso, stamp_iso
from mnemule.node.core import items
from mnemule.node.history.user_positions import for_user
from mnemule.node.results.notes import Feed, FeedEntry, FeedEvent
from mnemule.trace.log.op_log import Log
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_index import DEPARTURES

_CURSOR = re.compile(r"(\d{1,10})-([0-9a-f]{0,16})(?:-(\d{1,10}))?")
_MARK_BYTES = 8
# These add to what is known about a note, and change nothing in its item.
_SILENT_KINDS = (Kind.ENRICH, Kind.TRIAL)


def read(views: Views, cursor: object, user_id: str | None, sight: Sight, limit: int) -> Feed:
    """Returns the changes after the cursor, with each note once. The notes of one erasure may exceed the limit."""
    log = views.log
    start = _position_of(log, cursor)
    reader = _Reader(views, user_id, sight)
    turns = views.turned(start, log.end)
    entries: list[FeedEntry] = []
    for position in for_user(views, user_id, range(start, log.end), turns):
        if len(entries) >= limit:
            return Feed(changes=entries, cursor=_cursor_at(log, position), has_more=True)
        if (op := log.sound_op(position)) and not op.void:
            entries += reader.entries(position, op)
        for turned in filter(log.is_in_view, turns.get(position, ())):
            entries += reader.turned(turned)
    return Feed(changes=entries, cursor=_cursor_at(log, log.end), has_more=False)


def _cursor_at(log: Log, position: int) -> str:
    cursor = f"{position}-{_mark(log, position)}"
    return f"{cursor}-{departures}" if (departures := _count_departures(log)) else cursor


def _count_departures(log: Log) -> int:
    return int(log.tables.meta(DEPARTURES, 0))


def _mark(log: Log, position: int) -> str:
    """Returns the start of the id of the op before this position. It is empty if that op is not here."""
    op = log.sound_op(position - 1) if position else None
    return op.id[:_MARK_BYTES].hex() if op else ""


def _position_of(log: Log, cursor: object) -> int:
    if cursor is None:
        return 0
    parts = _CURSOR.fullmatch(cursor) if isinstance(cursor, str) else None
    if parts is None:
        raise UsageError(f"{quoted(cursor)} is not a cursor that `changes` gave")
    position = int(parts[1])
    # The op may have gone since with its month, or have been missing then.
    marks = {parts[2], _mark(log, position)} - {""}
    if position > log.end or len(marks) > 1:
        raise UsageError(
            "this cursor is from another store, or from before this one was reset or put back from a backup; "
            "empty your copy, and start again with no cursor"
        )
    if int(parts[3] or 0) != _count_departures(log):
        raise UsageError(
            "this device has left a circle since it gave this cursor; empty your copy, and start again with no cursor"
        )
    return position


def _has_always_been_shown(note: Note) -> bool:
    """Whether no op has ever hidden a note. An abridgement keeps a delete, and all that a guard has marked."""
    writes = (*note.writes, *note.remarks)
    is_marked = any(w.op.claims.kind == Kind.DELETE or w.edit.flags or w.edit.sandboxed for w in writes)
    return not is_marked and EXPIRY not in note.versions


class _Reader:
    """Turns the ops of one page into entries."""

    def __init__(self, views: Views, user_id: str | None, sight: Sight) -> None:
        self._views = views
        self._user_id = user_id
        self._user_tags = set(views.user_tags(user_id))
        self._sight = sight
        self._given: set[bytes] = set()

    def entries(self, position: int, op: Op) -> Iterator[FeedEntry]:
        if op.is_pill:
            yield from self._erasures(op)
        for stream in months.dropped_by(op):
            month = iso(months.start_ms(stream % months.MONTHS_MAX))[: len("YYYY-MM")]
            yield {**self._entry("DROP", None, op), "month": month}
        if op.note is None or op.note in self._given or op.claims.kind in _SILENT_KINDS or not self._is_users(op):
            return
        if (note := self._views.note_of(position, op)) and (entry := self._change(position, op, note)):
            self._given.add(note.id)
            yield entry

    def turned(self, position: int) -> Iterator[FeedEntry]:
        """Yields what it meant for its note that an op came into force or out of it, as when an admin accepted it."""
        op = self._views.log.sound_op(position)
        if op and op.is_pill and not op.void:
            yield from self._erasures(op)
        if op is None or op.note is None or op.note in self._given or not self._is_users(op):
            return
        note = self._views.note_of(position, op)
        if note and self._sight.admits(note):
            self._given.add(note.id)
            entry = self._entry("ADD" if op.creates else "UPDATE", note.id, op)
            entry["note"] = items.item_in_sight(self._views, note, self._sight)
            yield entry
        elif op.body is not None and op.claims.kind in NOTE_KINDS and self._may_be_in_project(op):
            self._given.add(op.note)
            yield self._entry("DELETE", op.note, op)

    def _change(self, position: int, op: Op, note: Note) -> FeedEntry | None:
        """Returns the entry for an op. It has the note as it is now, so that no hidden or outdated text is given."""
        was_there = self._was_in_sight(note, position)
        if not self._sight.admits(note):
            return self._entry("DELETE", note.id, op) if was_there else None
        if was_there and op.claims.kind == Kind.REPEAT:
            return None
        entry = self._entry("UPDATE" if was_there else "ADD", note.id, op)
        entry["note"] = items.item_in_sight(self._views, note, self._sight)
        return entry

    def _was_in_sight(self, note: Note, position: int) -> bool:
        if note.omitted and _has_always_been_shown(note) and len(made := self._views.creations(note.id)) == 1:
            return made[0][0] < position and self._sight.admits(note)
        earlier = itertools.takewhile(lambda at: at < position, self._views.each_naming(note.id))
        ops = filter(None, map(self._views.log.sound_op, earlier))
        before = self._views.merged(op for op in ops if op.note == note.id)
        return before is not None and self._sight.admits(before)

    def _erasures(self, pill: Op) -> Iterator[FeedEntry]:
        for op in map(self._views.log.sound_op, self._views.in_range_of(pill.claims)):
            if op is None or op.note is None or not op.creates or op.body is not None or op.note in self._given:
                continue
            if self._is_users(op) and self._may_be_in_project(op) and self._views.sound_note(op.note) is None:
                self._given.add(op.note)
                yield self._entry("ERASE", op.note, pill)

    def _is_users(self, op: Op) -> bool:
        return self._user_id is None or op.claims.user in self._user_tags

    def _may_be_in_project(self, erased: Op) -> bool:
        """Whether an erased note may have been in the reader's project. Its tag says so only if its user is known."""
        project, claims = self._sight.project, erased.claims
        if project is None or self._user_id is None:
            return project is None or bool(claims.project)
        return claims.project == project_tag(claims.fleet, self._user_id, project)

    def _entry(self, event: FeedEvent, note_id: bytes | None, op: Op) -> FeedEntry:
        return FeedEntry(
            event=event,
            id=None if note_id is None else items.id_text(note_id),
            at=stamp_iso(op.claims.stamp),
            node=items.node_name(self._views.log, op.chain.node),
        )
