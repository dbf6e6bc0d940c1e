"""Reading from the log which notes its ops have changed, and making a sheet of them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import msgpack
import numpy as np
from blake3 import blake3

from mnemule.crdt.notes import Note
from mnemule.crdt.ops import NOTE_KINDS, Kind, Op
from mnemule.node.core.catalogue.entries import Entry, entry_of
from mnemule.node.core.catalogue.sheets import Sheet
from mnemule.palace.segments.segment import Span
from mnemule.trace.log.op_log import OWED, WANTED
from mnemule.trace.views.entries import ID_PREFIX_BYTES
from mnemule.trace.views.note_views import Views

# Reading an op takes about as long as passing over this many members of a table.
_MEMBERS_PER_OP = 100
_ID_AND_POSITION = np.dtype([("id", ">u8"), ("position", ">u4")])


def epoch_of(views: Views) -> bytes:
    """Returns a token that changes when ops leave the log, or lose or regain their bodies with no new op to tell."""

    def work_out() -> bytes:
        state = views.count_removals(), list(views.log.marked(WANTED)), list(views.log.marked(OWED))
        return blake3(msgpack.packb(state)).digest(8)

    return views.log.tables.remembered("epoch of the catalogue", work_out)


def every_position(views: Views, start: int) -> Sequence[int]:
    return range(start, views.log.end)


def eventful_positions(views: Views, start: int) -> Sequence[int]:
    """Returns, from `start` on, at least the pills and the ops of every note that is more than one plain add."""
    if (views.log.end - start) * _MEMBERS_PER_OP < views.log.end:
        return every_position(views, start)
    found = {*_sharing_an_id(views, start), *views.flagged(), *views.written_in_sandbox(), *views.of_kind(Kind.ERASE)}
    return sorted(position for position in found if position >= start)


def _sharing_an_id(views: Views, start: int) -> Iterator[int]:
    """Yields the positions from `start` on of the ops that have or name an id which another op has or names too."""
    members = np.fromiter(views.ids_with_positions(), f"S{_ID_AND_POSITION.itemsize}")
    ids, positions = (members.view(_ID_AND_POSITION)[name] for name in ("id", "position"))
    firsts = np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1]]))
    stops = np.append(firsts[1:], len(ids))
    is_shared = stops - firsts > 1
    for first, stop in zip(firsts[is_shared].tolist(), stops[is_shared].tolist(), strict=True):
        if positions[stop - 1] >= start:
            op = views.log.sound_op(int(positions[stop - 1]))
            # The notes of a project all name its tag, which says nothing of their histories.
            if not op or op.claims.project[:ID_PREFIX_BYTES] != int(ids[first]).to_bytes(ID_PREFIX_BYTES):
                yield from positions[first:stop].tolist()


def is_eventful(entry: Entry, note: Note) -> bool:
    return bool(len(note.writes) > 1 or note.remarks or note.flags or note.sandboxed or entry.row.repeats)


class Draft:
    """A sheet in the making. It reads each note once, as that stands in the snapshot."""

    def __init__(self, views: Views, only_eventful: bool) -> None:
        self._views = views
        self._only_eventful = only_eventful
        self._seen: set[tuple[bytes, bytes]] = set()
        self._entries: dict[int, Entry] = {}
        self._gone: set[int] = set()
        self._unsettled: list[int] = []

    def read(self, positions: Iterable[int]) -> None:
        """Takes in the notes that the ops at these positions write or erase."""
        views = self._views
        for position in positions:
            op = views.log.sound_op(position)
            if op and op.is_pill:
                for reached in views.in_range_of(op.claims):
                    self._take(reached, views.log.sound_op(reached))
            else:
                self._take(position, op)

    def read_turns(self, span: Span) -> None:
        """Takes in the notes whose ops came into force or out of it within the span."""
        self.read(itertools.chain.from_iterable(self._views.turned(span.start, span.stop).values()))

    def sheet(self, span: Span) -> Sheet:
        gone = sorted(key for key in self._gone - self._entries.keys() if key < span.start)
        # An edit may arrive before its add. The note then belongs to the sheet that has the add.
        entries = [entry for key, entry in self._entries.items() if key < span.stop]
        return Sheet.of(span, epoch_of(self._views), entries, gone, self._unsettled)

    def _take(self, position: int, op: Op | None) -> None:
        log = self._views.log
        if op is None:
            self._gone.add(position)
            if log.has_record(position) and not log.is_blank(position):
                self._unsettled.append(position)
        elif op.claims.kind in NOTE_KINDS and op.note and (op.note, op.claims.fleet) not in self._seen:
            self._seen.add((op.note, op.claims.fleet))
            if keyed := self._views.keyed_note(position, op):
                self._take_note(position, op, *keyed)

    def _take_note(self, position: int, op: Op, key: int, note: Note | None) -> None:
        views = self._views
        self._gone.add(key)
        if note is None:
            if op.body is not None and not all(map(views.log.sound_op, views.naming(op.note or b""))):
                self._unsettled.append(position)
            return
        entry = entry_of(views, key, note)
        if not self._only_eventful or is_eventful(entry, note):
            self._entries[key] = entry
        if note.leans_on_folds:
            self._unsettled.append(position)
