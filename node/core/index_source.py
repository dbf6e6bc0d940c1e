"""The trace as a source of documents for the palace. A note's key is the position where it was created."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mnemule.crdt.circles import circle_of
from mnemule.crdt.edits import DEFAULT_ROLE, EXPIRY, METADATA_PREFIX, PINNED, SITE, TEXT, Edit, Origin, read_edit
from mnemule.crdt.notes import Note, last_day, said_ms
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.sight import has_readers
from mnemule.palace.source import NEUTRAL_IMPORTANCE, TAIL_MAX_BYTES, Document, Indexed, Scope
from mnemule.palace.tail import SEAL_MIN_ENTRIES
from mnemule.trace.log.op_log import Log
from mnemule.trace.views.note_views import Views

FRESH_MAX_CHARS = 8192  # Bounds what is held. Beside the analysis of a longer note, reading it costs nothing.
OP_OVERHEAD_BYTES = 64  # About what an op has beside its text.
LABEL_MIN_NUMBER = 100  # A ticket's number is worth finding. A priority of 3 would only be taken for pump 3.

# The keys of the facets that are no metadata. A note has them only if it departs from the usual.
OFFSET_FACET = "utc offset"
REWRITER_FACET = "rewriter"
UNSETTLED_FACET = "unsettled"  # The note may go with no op of its own. The value is its id, so no other note is alike.

_FINGERPRINT_BYTES = 8
_OWN_FIELDS = slice(Document._fields.index("time_ms"), Document._fields.index("tiebreak") + 1)
_IMPORTANCE = METADATA_PREFIX + "importance"
_FILE = METADATA_PREFIX + "file"  # Of an imported file's path, only the name says what the note is about.
_BOOKKEEPING = frozenset(METADATA_PREFIX + key for key in ("source_id", "page", "cwd"))
_scope = functools.lru_cache(maxsize=16)(Scope._make)


Fresh = Mapping[int, Document | None]  # By their positions in the log.


class _Tail(NamedTuple):
    documents: Fresh
    stop: int
    last_id: bytes  # It hashes the ops before it too.

    def ends(self, log: Log, end: int) -> bool:
        return bool(self.documents) and self.stop == end and log.stored_id(end - 1) == self.last_id


_NO_TAIL = _Tail({}, 0, b"")


class FreshNotes:
    """The notes that this process has just added, as documents. Reading them back would add a fifth to their cost."""

    def __init__(self) -> None:
        self._tail = _NO_TAIL  # Replaced, never changed in place, so that threads need no lock.

    def note(self, log: Log, start: int, adds: Sequence[Op], edits: Sequence[Edit]) -> None:
        """Remembers adds, in the transaction that has just filed them. If that fails, they never match a log.

        The first is at `start`. No op among or after them may change their notes' words.
        """
        if not adds or max(len(edit.registers[TEXT]) for edit in edits) > FRESH_MAX_CHARS:
            return
        positions = [start + op.seq - adds[0].seq for op in adds]
        if log.stored_id(positions[-1]) != adds[-1].id:  # The writer changed to another chain on the way.
            return
        known = self._tail.documents if self._tail.ends(log, start) else {}
        new = dict(zip(positions, _new_documents(adds, edits), strict=True))
        self._tail = _Tail({**known, **new}, log.end, log.stored_id(log.end - 1))

    def take(self, log: Log) -> Fresh:
        """Returns documents among the log's last entries. Once another op follows, they go: it may erase one."""
        tail = self._tail if self._tail.ends(log, log.end) else _NO_TAIL
        surplus = len(tail.documents) - SEAL_MIN_ENTRIES
        kept = dict(itertools.islice(tail.documents.items(), surplus, None)) if surplus > 0 else tail.documents
        self._tail = tail._replace(documents=kept)
        return tail.documents


def _new_documents(adds: Sequence[Op], edits: Sequence[Edit]) -> Iterator[Document | None]:
    """Yields the document of each add. The notes of a batch share all but their texts, times and ids."""
    labelled: tuple[object, ...] = ()
    for op, edit in zip(adds, edits, strict=True):
        registers, origin = edit.registers, edit.origin
        if edit.flags:
            yield None
            continue
        # As values, 1, 1.0 and True are equal. So metadata is alike only if it is the very same objects.
        metadata = len(registers) > 1 and [(name, id(value)) for name, value in registers.items() if name != TEXT]
        if (shared := (origin, edit.sandboxed, metadata)) != labelled:
            labelled = shared
            fields = list(_document(op, op.id, origin, registers, edit.sandboxed))
        fields[0] = registers[TEXT]
        fields[_OWN_FIELDS] = said_ms(op, origin), op.claims.stamp, int.from_bytes(op.id[:8])
        yield tuple.__new__(Document, fields)


class TraceSource:
    def __init__(self, views: Views, fresh: Fresh = _NO_TAIL.documents) -> None:
        self._views = views.in_circle(None)  # One index serves every circle.
        self._fresh = fresh

    def end(self) -> int:
        return self._views.log.end

    def bytes_from(self, position: int) -> int:
        return self._views.log.tables.remembered(("bytes from", position), lambda: self._count_bytes_from(position))

    def removals(self) -> int:
        return self._views.count_removals()

    def fingerprint(self, position: int) -> bytes:
        log = self._views.log
        op_id = log.tables.remembered(("stored id", position), lambda: log.stored_id(position))
        return op_id[:_FINGERPRINT_BYTES].ljust(_FINGERPRINT_BYTES, b"\0")

    def changes(self, start: int, stop: int) -> Iterator[tuple[int, Document | None]]:
        given: set[int] = set()
        turned = [position for positions in self._views.turned(start, stop).values() for position in positions]
        fresh = {} if turned else self._fresh
        for position in itertools.chain(range(start, stop), turned):
            if position in fresh and position not in given:
                given.add(position)
                yield position, fresh[position]
                continue
            for key, note in self._notes_touched_at(position):
                if key not in given:
                    given.add(key)
                    yield key, _of_note(note) if note and has_readers(note) else None

    def _count_bytes_from(self, start: int) -> int:
        total = 0
        for size in self._sizes_from(start):
            total += size
            if total >= TAIL_MAX_BYTES:
                break
        return total

    def _sizes_from(self, start: int) -> Iterator[int]:
        """Yields the size of each entry, and once that of each note which an entry changes."""
        log, fresh = self._views.log, self._fresh
        changing = [position for positions in self._views.turned(start, log.end).values() for position in positions]
        for position in range(start, log.end):
            if document := fresh.get(position):
                yield _size_of(document.text)
            elif op := log.sound_op(position):
                yield op.size
                if not op.creates:
                    changing.append(position)
        counted: set[int] = set()
        for position in changing:
            for key, note in self._notes_touched_at(position):
                yield _size_of(note.text if note and note.live and key not in counted else "")
                counted.add(key)

    def _notes_touched_at(self, position: int) -> Iterator[tuple[int, Note | None]]:
        views = self._views
        op = views.log.sound_op(position)
        if op and op.is_pill:
            for reached in views.in_range_of(op.claims):
                other = views.log.sound_op(reached)
                if other is None:
                    yield reached, None
                elif other.creates and other.body is None and (keyed := views.keyed_note(reached, other)):
                    yield keyed
        elif op and op.claims.kind == Kind.DROP:
            if position == max(views.of_kind(Kind.DROP), default=None):
                yield from self._kept_episodes()
        elif op and (keyed := views.keyed_note(position, op)):
            yield keyed

    def _kept_episodes(self) -> Iterator[tuple[int, Note | None]]:
        """Yields the episodes that outlived their month. Each loses its key then, and takes that of its copy."""
        views = self._views
        for position in views.of_kind(Kind.IMPORT):
            op = views.log.sound_op(position)
            if op and (edit := read_edit(op)) and edit.saw and (keyed := views.keyed_note(position, op)):
                yield keyed


def _size_of(text: str) -> int:
    return OP_OVERHEAD_BYTES + len(text)


def key_of(views: Views, note: Note) -> int:
    return views.creations(note.id)[0][0]


def indexed(key: int, note: Note) -> Indexed:
    return Indexed(key, note.text, note.said_ms, note.add.claims.stamp, site_of(note))


def site_of(note: Note) -> str | None:
    site = note.value(SITE) if SITE in note.versions else None
    return site.casefold() if isinstance(site, str) else None


def searched_text(note: Note) -> str:
    """Returns all that a note can be found by, a line each: its text, its metadata values and its speaker."""
    return "\n".join([note.text, *_labels_of(_registers(note)), note.origin.actor_id or ""])


def _registers(note: Note) -> dict[str, Any]:
    return {name: note.value(name) for name in note.versions}


def _of_note(note: Note) -> Document:
    document = _document(note.add, note.id, note.origin, _registers(note), note.sandboxed)
    writer = note.versions[TEXT][0].op.chain.node
    if writer != document.node:
        document = document._replace(facets=(*document.facets, (REWRITER_FACET, writer.hex())))
    if note.leans_on_folds:
        document = document._replace(facets=(*document.facets, (UNSETTLED_FACET, note.id.hex())))
    return document


def _facets_of(registers: Mapping[str, Any], said_at: str | None) -> tuple[tuple[str, str], ...]:
    """Returns each pair of a note's metadata, and the offset of its time if that is not in UTC."""
    names = (name for name in registers if name.startswith(METADATA_PREFIX)) if len(registers) > 1 else ()
    found = [(name.removeprefix(METADATA_PREFIX), repr(registers[name])) for name in names]
    if said_at and not said_at.endswith("+00:00"):
        found.append((OFFSET_FACET, str(datetime.fromisoformat(said_at).utcoffset())))
    return tuple(found)


def _labels_of(registers: Mapping[str, Any]) -> tuple[str, ...]:
    """Returns a note's metadata values that are searched as words: texts, lists of texts, and long whole numbers."""
    found = []
    for name in sorted(registers):
        value = registers[name]
        if name == _FILE and isinstance(value, str):
            found.append(PurePosixPath(value).stem)
        elif name.startswith(METADATA_PREFIX) and name not in _BOOKKEEPING:
            found += [str(each) for each in (value if isinstance(value, list) else [value]) if _is_label(each)]
    return tuple(found)


def _is_label(value: object) -> bool:
    return isinstance(value, str) or (type(value) is int and value >= LABEL_MIN_NUMBER)


def _document(add: Op, note_id: bytes, origin: Origin, registers: Mapping[str, Any], sandboxed: bool) -> Document:
    importance = registers.get(_IMPORTANCE)
    return Document(
        registers[TEXT],
        _scope(origin[:3]),
        origin.role or DEFAULT_ROLE,
        origin.actor_id,
        said_ms(add, origin),
        add.claims.stamp,
        int.from_bytes(note_id[:8]),
        last_day(registers.get(EXPIRY)),
        importance if type(importance) is int else NEUTRAL_IMPORTANCE,
        origin.project,
        sandboxed,
        _labels_of(registers) if len(registers) > 1 else (),
        add.chain.node,
        registers.get(PINNED) is True,
        circle_of(add.claims.fleet),
        _facets_of(registers, origin.said_at),
    )
