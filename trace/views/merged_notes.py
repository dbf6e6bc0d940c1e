"""Notes by their ids and positions. Views only point at ops, so a note is merged from its ops whenever it is read."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from mnemule.crdt import folds, months
from mnemule.crdt.circles import MAIN, Role, circle_of
from mnemule.crdt.edits import Edit, read_edit
from mnemule.crdt.errors import DamagedError
from mnemule.crdt.notes import Note, alone, merge
from mnemule.crdt.ops import CREATING_KINDS, Kind, Op
from mnemule.trace.db.tables import Entry, Table
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views.dead_stretches import DeadStretches, NoteLookups
from mnemule.trace.views.entries import ALL, ID_PREFIX_BYTES
from mnemule.trace.views.shortcuts import Shortcuts


class MergedNotes(Shortcuts):
    def file(self, placed: list[tuple[int, Op]], edits: Sequence[Edit] = ()) -> list[Entry]:
        entries = super().file(placed, edits)
        if placed:
            whole_log = self.in_circle(None)
            notes = NoteLookups(cache(whole_log._begins_no_live_note), whole_log._creations_beside)
            DeadStretches(whole_log.log).take_in(placed, entries, notes)
        return entries

    def _begins_no_live_note(self, position: int) -> bool:
        """Whether the op here surely adds no live note, and will not until its note has another op."""
        op = self.log.sound_op(position)
        if op is None or not op.creates or op.body is None:
            return op is not None
        note = self.note_of(position, op)
        return note is not None and not note.live and not note.leans_on_folds

    def _creations_beside(self, op: Op) -> list[tuple[int, Op]]:
        return self._creations_anywhere(op.note) if op.note else []

    def count_notes(self) -> int:
        """Returns how many notes are live or deleted, but not erased."""
        total = sum(len(list(self.of_kind(kind))) if self.log.circle else self.count(kind) for kind in CREATING_KINDS)
        if not self.count(Kind.IMPORT):
            return total
        # Several nodes may have imported one note.
        for prefix, positions in self._by_id():
            ops = map(self.log.sound_op, positions) if len(positions) > 1 else ()
            standing = (op for op in ops if op and op.creates and op.body and not op.void)
            made = [(self._circle(op), op.note) for op in standing if (op.note or b"").startswith(prefix)]
            total -= len(made) - len(set(made))
        return total

    def creations(self, note_id: bytes, circle: bytes | None = None) -> list[tuple[int, Op]]:
        """Returns a note's add and imports, erased or not, with their positions. The first is its key for life."""
        made = self._creations_anywhere(note_id)
        if not made or self.log.seating is None:
            return made
        circle = circle or self.log.circle or self._home_of([op for _, op in made])
        return [(position, op) for position, op in made if self._circle(op) == circle]

    def has_had(self, note_id: bytes) -> bool:
        """Whether a note has or had this id. An op that is not in force takes no id, unless an erasure reaches it."""
        return any(not op.void or self.has_pill(op) for _, op in self.creations(note_id))

    def circles_with(self, note_id: bytes) -> set[bytes]:
        """Returns the circles being read in which a note has this id. Imports can put one id in several."""
        made = (op for _, op in self._creations_anywhere(note_id))
        return {self._circle(op) for op in made if op.body is not None and not op.void}

    def _creations_anywhere(self, note_id: bytes) -> list[tuple[int, Op]]:
        ops = ((position, self.log.sound_op(position)) for position in self.possible_creations(note_id))
        return [(position, op) for position, op in ops if op and op.creates and op.note == note_id]

    def _circle(self, op: Op) -> bytes:
        return circle_of(op.claims.fleet) if self.log.seating else MAIN

    def _home_of(self, ops: list[Op]) -> bytes:
        """Returns the circle that an id stands for if none is named: that of its add, or else of a sound import."""
        made = (op for op in ops if op.creates)
        ranks = ((op.void or op.body is None, op.claims.kind != Kind.ADD, self._circle(op)) for op in made)
        return min(ranks, default=(False, False, MAIN))[-1]

    def derived_from(self, note_id: bytes) -> list[Note]:
        ops = ((position, self.log.sound_op(position)) for position in self.naming(note_id))
        made = (
            self.note_of(at, op)
            for at, op in ops
            if op and op.creates and note_id in op.claims.notes and op.note != note_id
        )
        circles = {self._circle(op) for _, op in self.creations(note_id)} if self.log.seating else None
        return list({note.id: note for note in made if note and (circles is None or note.circle in circles)}.values())

    def is_fleeting(self, note: Note) -> bool:
        """Whether it goes when its month is dropped."""
        return months.month_of(note.add.chain.stream) is not None and all(
            months.month_of(op.chain.stream) is not None
            for _, op in self.creations(note.id, note.circle)
            if not op.void
        )

    def keyed_note(self, position: int, op: Op) -> tuple[int, Note | None] | None:
        """Returns the key of the note that the op here writes, and that note unless it is erased or damaged."""
        if (note_id := op.note) is None:
            return None
        if op.creates and self.naming_if_few(note_id) == [position]:
            return position, self._by_right(alone(op))
        creations = self.creations(note_id, self._circle(op))
        return (creations[0][0], self.note_of(position, op)) if creations else None

    def note(self, note_id: bytes) -> Note | None:
        """Raises DamagedError if any of its ops is damaged, since that may be the one that deleted it."""
        positions = self.naming_if_few(note_id)
        if positions is None and (note := self.abridged(note_id)):
            return note
        return self._merged(op for op in map(self.log.op, positions or self.naming(note_id)) if op.note == note_id)

    def whole(self, note: Note) -> Note:
        """Returns the note with every one of its writes and trials. Raises DamagedError if one is damaged."""
        if note.omitted is None:
            return note
        ops = (op for op in map(self.log.op, self.naming(note.id)) if op.note == note.id)
        return self._merged(ops, self._circle(note.add)) or note

    def sound_note(self, note_id: bytes) -> Note | None:
        try:
            return self.note(note_id)
        except DamagedError:
            return None

    def note_of(self, position: int, op: Op | None = None) -> Note | None:
        """Returns the note that the op here writes; None if it is damaged."""
        try:
            op = op or self.log.op(position)
            if (note_id := op.note) is None:
                return None
            positions = self.naming_if_few(note_id)
            if positions == [position]:
                return alone(op) if self.log.seating is None else self._by_right(alone(op))
            if positions is None and (note := self.abridged(note_id)):
                return note
            ops = (op if at == position else self.log.op(at) for at in positions or self.naming(note_id))
            return self._merged((other for other in ops if other.note == note_id), self._circle(op))
        except DamagedError:
            return None

    def merged(self, ops: Iterable[Op], circle: bytes | None = None) -> Note | None:
        """Returns the note that these ops on one id write in a circle. Those of other circles have no say in it."""
        if self.log.seating is None:
            return merge(ops)
        ops = list(ops)
        circle = circle or self._home_of(ops)
        # The copy that keeps an episode beyond its month is an edit of it, and so is held with it.
        void = {op.id for op in ops if op.void and op.creates}
        standing = (op for op in ops if not void or not op.creates or void.isdisjoint(_seen_by(op)))
        return self._by_right(merge(op for op in standing if self._circle(op) == circle))

    def _merged(self, ops: Iterable[Op], circle: bytes | None = None) -> Note | None:
        """Whether a note outlives a delete that crossed a fold depends on the copies that were folded into it."""
        note = self.merged(ops, circle)
        return note and folds.settled(note, partial(self._note_with_op, self._circle(note.add)))

    def _by_right(self, note: Note | None) -> Note | None:
        """Returns a rule as admins alone have written it, and any other note as it is."""
        if note is None or not note.origin.is_of_a_rule or self.log.seating is None:
            return note
        authors = ((write.op, self.log.author(write.op.chain.node)) for write in (*note.writes, *note.remarks))
        return merge(op for op, author in authors if author and (not author.badge or author.badge.role == Role.ADMIN))

    def _note_with_op(self, circle: bytes, op_id: bytes) -> tuple[bool, Note | None]:
        """Returns whether the op with this id has been erased, and its note by that note's own ops alone."""
        named = filter(None, map(self.log.sound_op, self.naming(op_id)))
        op = next((op for op in named if op.id == op_id and self._circle(op) == circle), None)
        if op is None or op.note is None:
            return False, None
        ops = filter(None, map(self.log.sound_op, self.naming(op.note)))
        return op.body is None, self.merged((other for other in ops if other.note == op.note), circle)

    def notes_by_id(self) -> Iterator[Note]:
        """Yields every note in order of id, deleted ones too. If any is damaged, it then raises DamagedError."""
        damaged = 0
        for prefix, positions in self._by_id():
            ops = list(filter(None, map(self.log.sound_op, positions)))
            if len(ops) < len(positions):
                damaged += 1
                continue
            made = {(op.note, self._circle(op)) for op in ops if op.creates and op.note and op.note.startswith(prefix)}
            for note_id, circle in sorted(made):
                if note := self._merged((op for op in ops if op.note == note_id), circle):
                    yield note
        if damaged:
            raise DamagedError("damaged notes were left out; run `mnemule verify --repair`")

    def _by_id(self) -> Iterator[tuple[bytes, list[int]]]:
        members = self._tables.members(Table.NOTES, ALL)
        for prefix, group in itertools.groupby(members, lambda member: member[:ID_PREFIX_BYTES]):
            yield prefix, list(map(position_in, group))


def _seen_by(op: Op) -> tuple[bytes, ...]:
    edit = read_edit(op)
    return edit.saw if edit else ()
