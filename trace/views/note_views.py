"""Ways into the log. Views only point at ops: a note's state is merged from its ops whenever it is read."""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from mnemule.crdt import erasure, folds, hlc, months
from mnemule.crdt.circles import MAIN, Role, circle_of
from mnemule.crdt.edits import Edit, read_edit
from mnemule.crdt.errors import DamagedError
from mnemule.crdt.notes import Note, alone, merge
from mnemule.crdt.ops import CREATING_KINDS, Kind, Op, user_tag
from mnemule.trace.db.tables import Entry, Table
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views.dead_stretches import DeadStretches, Notes
from mnemule.trace.views.entries import (
    ALL,
    ID_PREFIX_BYTES,
    STAMP_BYTES,
    group_key,
    text_prefix,
    topic_key,
)
from mnemule.trace.views.shortcuts import Shortcuts


class Views(Shortcuts):
    def file(self, placed: list[tuple[int, Op]], edits: Sequence[Edit] = ()) -> list[Entry]:
        entries = super().file(placed, edits)
        if placed:
            whole_log = self.in_circle(None)
            notes = Notes(cache(whole_log._begins_no_live_note), whole_log._creations_beside)
            DeadStretches(whole_log.log).take_in(placed, entries, notes)
        return entries

    def _begins_no_live_note(self, position: int) -> bool:
        """Whether that is sure, and stays so until its note has another op."""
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

    def notes_with_text(self, user: bytes, text: str) -> Iterator[Note]:
        """Yields the user's notes that have exactly this text, deleted ones too."""
        return self._with_text(self._tables.members(Table.TEXTS, ALL, text_prefix(user, text)), text)

    def last_notes_with_text(self, user: bytes, text: str, most: int) -> Iterator[Note]:
        """Yields those that the last `most` writes of this text went to, the last first."""
        members = self._tables.members_before(Table.TEXTS, ALL, text_prefix(user, text))
        return self._with_text(itertools.islice(members, most), text)

    def _with_text(self, members: Iterable[bytes], text: str) -> Iterator[Note]:
        given = set()
        for position in map(position_in, members):
            op = self.log.sound_op(position)
            if op is None or (op.note, self._circle(op)) in given:
                continue
            given.add((op.note, self._circle(op)))
            if (note := self.note_of(position, op)) and note.text == text:
                yield note

    def newest_notes(
        self, user_id: str | None, agent_id: str | None, run_id: str | None, project: str | None = None
    ) -> Iterator[Note]:
        """Returns the live notes of a scope, in the same order on every node. An id that is None matches anything."""
        return itertools.chain.from_iterable(self.scope_steps(user_id, agent_id, run_id, project)[1])

    def scope_steps(
        self, user_id: str | None, agent_id: str | None, run_id: str | None, project: str | None
    ) -> tuple[int, Iterator[list[Note]]]:
        """Returns how many ops `newest_notes` goes through, and the notes that it finds at each stamp, even if none."""
        wanted = {"user_id": user_id, "agent_id": agent_id, "run_id": run_id, "project": project}
        given = {field: value for field, value in wanted.items() if value is not None}
        choices = [self._scope_keys(field, value) for field, value in given.items()]
        count, keys = min((sum(self._tables.count(Table.SCOPES, key) for key in keys), keys) for keys in choices)

        def is_in_scope(note: Note) -> bool:
            return all(getattr(note.origin, field) == value for field, value in given.items())

        return count, (list(filter(is_in_scope, notes)) for notes in self._by_stamp(keys))

    def users_ops(self, user_id: str, since_ms: int = 0) -> list[int]:
        """Returns the positions of a user's ops but for pills, from those that are stamped at this time on."""
        start = (max(since_ms, 0) << hlc.COUNTER_BITS).to_bytes(STAMP_BYTES)
        keys = self._scope_keys("user_id", user_id)
        return [position_in(m) for key in keys for m in self._tables.members_from(Table.SCOPES, key, b"", start)]

    def has_served(self, agent_id: str, user_id: str) -> bool:
        """Whether an agent has written any note for a user. It reads no op."""
        agent_key = group_key("agent_id", agent_id)
        return any(self._share_a_member(agent_key, key) for key in self._scope_keys("user_id", user_id))

    def _share_a_member(self, key: bytes, other: bytes) -> bool:
        """Leaps through two sorted scopes in turn, each time to where the other has got."""
        last = bytes(STAMP_BYTES)
        while member := next(self._tables.members_from(Table.SCOPES, key, b"", last), None):
            if member == last:
                return True
            key, other, last = other, key, member
        return False

    def count_users_ops(self, user_id: str) -> int:
        return sum(self._tables.count(Table.SCOPES, key) for key in self._scope_keys("user_id", user_id))

    def newest_in_topic(self, user_id: str | None, topic: str) -> Iterator[Note]:
        """Returns the live notes of a topic, the newest first. A user of None means the notes that have none."""
        return self._newest([topic_key(kind, user_id, topic) for kind in CREATING_KINDS])

    def count_topic(self, user_id: str | None, topic: str) -> int:
        """Returns how many notes were ever written under a topic, but for erased and dropped ones."""
        imports = map(self.note_of, self._group(topic_key(Kind.IMPORT, user_id, topic)))
        imported = {note.id for note in imports if note and note.add.claims.kind == Kind.IMPORT}
        return self._count_group(topic_key(Kind.ADD, user_id, topic)) + len(imported)

    def count_topic_ops(self, user_id: str | None, topic: str) -> int:
        """Returns how many ops have made a note under this topic. It reads none, so two imports of one note are two."""
        return sum(self._count_group(topic_key(kind, user_id, topic)) for kind in CREATING_KINDS)

    def projects(self, user_id: str | None) -> list[str]:
        """Returns the projects that have any note of this user, be it hidden or deleted."""
        key = group_key("projects", user_id or "")
        names = list[str]()
        for last in self._tables.last_members(Table.SCOPES, key, b"", STAMP_BYTES):
            # An op here may be damaged, or an import that lost to one into another project.
            notes = (self.note_of(position_in(m)) for m in self._tables.members(Table.SCOPES, key, last[:STAMP_BYTES]))
            projects = (note.origin.project for note in notes if note and note.origin.project is not None)
            names += itertools.islice(
                (p for p in projects if group_key("project", p)[:STAMP_BYTES] == last[:STAMP_BYTES]), 1
            )
        return sorted(names)

    def flagged(self) -> list[int]:
        """Returns the positions of the ops that carry a quarantine, released or not, oldest first."""
        return self._group(group_key("flagged"))

    def flagged_of(self, user_id: str | None) -> list[int]:
        tags = self.user_tags(user_id)
        return [position for tag in tags for position in self._group(group_key("flagged", tag.hex()))]

    def written_in_sandbox(self) -> list[int]:
        return self._group(group_key("sandboxed"))

    def _group(self, key: bytes) -> list[int]:
        positions = map(position_in, self._tables.members(Table.SCOPES, key))
        return list(filter(self.log.is_in_view, positions) if self.log.circle else positions)

    def _count_group(self, key: bytes) -> int:
        is_one_of_several = self.log.circle and self.log.seating and len(self.log.seating.seats) > 1
        return len(self._group(key)) if is_one_of_several else self._tables.count(Table.SCOPES, key)

    def _newest(self, keys: list[bytes]) -> Iterator[Note]:
        return itertools.chain.from_iterable(self._by_stamp(keys))

    def _by_stamp(self, keys: list[bytes]) -> Iterator[list[Note]]:
        members = heapq.merge(*map(DeadStretches(self.log).members_backwards, keys), reverse=True)
        for _, group in itertools.groupby(members, lambda member: member[:STAMP_BYTES]):
            ops = ((at, self.log.sound_op(at)) for at in map(position_in, group))
            made = ((op, self.note_of(at, op)) for at, op in ops if op and op.creates)
            notes = (note for op, note in made if note and note.add.id == op.id and note.live)
            yield sorted(notes, key=lambda note: note.id)

    def notes_touched_by(self, *kinds: Kind) -> list[Note]:
        """Returns the notes that have an op of any of these kinds, each once and in order of id."""
        notes = {note.id: note for kind in kinds for at in self.of_kind(kind) if (note := self.note_of(at))}
        return [notes[note_id] for note_id in sorted(notes)]

    def _scope_keys(self, field: str, value: str) -> list[bytes]:
        if field == "user_id":
            return [erasure.user_target(fleet, user_tag(fleet, value)) for fleet in self.fleets()]
        return [group_key(field, value)]


def _seen_by(op: Op) -> tuple[bytes, ...]:
    edit = read_edit(op)
    return edit.saw if edit else ()
