"""Ways into the log. Views only point at ops: a note's state is merged from its ops whenever it is read."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from mnemule.crdt import erasure, folds, losses, months
from mnemule.crdt.errors import DamagedError
from mnemule.crdt.losses import Loss
from mnemule.crdt.notes import Note, merge
from mnemule.crdt.ops import CREATING_KINDS, FLEET_BYTES, Claims, Kind, Op, user_tag
from mnemule.crdt.opset import OpSet
from mnemule.crdt.sight import Sight
from mnemule.trace.db.tables import VIEWS, Table
from mnemule.trace.log.local import Local
from mnemule.trace.log.op_log import Log, position_in
from mnemule.trace.log.waiting_runs import Waiting
from mnemule.trace.views.entries import (
    ALL,
    FLEETS,
    ID_PREFIX_BYTES,
    STAMP_BYTES,
    body_entries,
    fleet_entry,
    group_key,
    header_entries,
    text_prefix,
    topic_key,
)


class Views:
    def __init__(self, log: Log) -> None:
        self.log = log
        self._tables = log.tables
        # Ops that a pill has taken the body of in this transaction, as they were, if they may be later than it.
        self.struck: list[Op] = []

    @property
    def local(self) -> Local:
        return Local(self._tables)

    @property
    def waiting(self) -> Waiting:
        return Waiting(self._tables)

    def file(self, placed: list[tuple[int, Op]]) -> None:
        entries = [fleet_entry(fleet) for fleet in {op.claims.fleet for _, op in placed}]
        for position, op in placed:
            entries += header_entries(op, position)
            entries += body_entries(op, position)
        self._tables.include(entries)
        self.__dict__.pop("_any_pills", None)

    def unfile_body(self, position: int, op: Op) -> None:
        for entry in body_entries(op, position):
            self._tables.delete(*entry)

    def unfile(self, positions: set[int]) -> None:
        """Removes every entry for these positions. It goes through the views, since some of the ops may be damaged."""
        for table in set(VIEWS) - {Table.PILLS}:
            for key, member in [pair for pair in self._tables.items(table) if position_in(pair[1]) in positions]:
                self._tables.delete(table, key, member)

    def fleets(self) -> list[bytes]:
        """Returns the fleet ids on the ops here. There are several once a node has joined with notes of its own."""
        return [member[:FLEET_BYTES] for member in self._tables.members(Table.PILLS, FLEETS)]

    def user_tags(self, user_id: str | None) -> list[bytes]:
        """Returns the user's tag under each fleet id here, sorted."""
        return sorted({user_tag(fleet, user_id) for fleet in self.fleets()})

    def pills_aimed_at(self, target: bytes) -> tuple[bytes, ...]:
        return tuple(self._tables.members(Table.PILLS, target))

    @cached_property
    def _any_pills(self) -> bool:
        return self.count(Kind.ERASE) > 0

    def is_erased(self, op: Op) -> bool:
        return self._any_pills and erasure.is_erased(op, self.pills_aimed_at)

    def in_range_of(self, pill: Claims) -> list[int]:
        """Returns the positions of the ops that a pill with these claims may reach."""
        if pill.named:
            return sorted({position for note in pill.named for position in self.naming(note)})
        return [position_in(member) for aim in erasure.aims(pill) for member in self._tables.members(Table.SCOPES, aim)]

    def losses(self) -> list[Loss]:
        """Returns every loss that has been declared."""
        ops = filter(None, map(self.log.sound_op, self.naming(losses.MARKER)))
        return [loss for op in ops if (loss := losses.declared_by(op))]

    def declared_lost(self) -> OpSet:
        """Returns the ops of this log that have been declared lost, whether or not they have turned up since."""
        return OpSet.union(self.log.chains.path(loss.last, loss.after.seq + 1) for loss in self.losses())

    def naming(self, id_prefix: bytes) -> list[int]:
        """Returns the positions of the ops that may have, or name, an id that starts like this."""
        return list(map(position_in, self._tables.members(Table.NOTES, ALL, id_prefix[:ID_PREFIX_BYTES])))

    def of_kind(self, kind: Kind) -> Iterator[int]:
        return map(position_in, self._tables.members(Table.KINDS, bytes([kind])))

    def count(self, kind: Kind) -> int:
        return self._tables.count(Table.KINDS, bytes([kind]))

    def count_notes(self) -> int:
        """Returns how many notes are live or deleted, but not erased."""
        total = self.count(Kind.ADD) + self.count(Kind.IMPORT)
        if not self.count(Kind.IMPORT):
            return total
        # Several nodes may have imported one note.
        for prefix, positions in self._by_id():
            ops = map(self.log.sound_op, positions) if len(positions) > 1 else ()
            made = [op.note for op in ops if op and op.creates and op.body and (op.note or b"").startswith(prefix)]
            total -= len(made) - len(set(made))
        return total

    def creations(self, note_id: bytes) -> list[tuple[int, Op]]:
        """Returns a note's add and imports, erased or not, with their positions. The first is its key for life."""
        ops = ((position, self.log.sound_op(position)) for position in self.naming(note_id))
        return [(position, op) for position, op in ops if op and op.creates and op.note == note_id]

    def derived_from(self, note_id: bytes) -> list[Note]:
        ops = ((position, self.log.sound_op(position)) for position in self.naming(note_id))
        made = (
            self.note_of(at, op)
            for at, op in ops
            if op and op.creates and note_id in op.claims.notes and op.note != note_id
        )
        return list({note.id: note for note in made if note}.values())

    def is_fleeting(self, note: Note) -> bool:
        """Whether it goes when its month is dropped."""
        return months.month_of(note.add.chain.stream) is not None and all(
            months.month_of(op.chain.stream) is not None for _, op in self.creations(note.id)
        )

    def keyed_note(self, position: int, op: Op) -> tuple[int, Note | None] | None:
        """Returns the key of the note that the op here writes, and that note unless it is erased or damaged."""
        if (note_id := op.note) is None:
            return None
        if op.creates and self.naming(note_id) == [position]:
            return position, merge([op])
        creations = self.creations(note_id)
        return (creations[0][0], self.note_of(position, op)) if creations else None

    def note(self, note_id: bytes) -> Note | None:
        """Raises DamagedError if any of its ops is damaged, since that may be the one that deleted it."""
        return self._merged(op for op in map(self.log.op, self.naming(note_id)) if op.note == note_id)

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
            if (positions := self.naming(note_id)) == [position]:
                return merge([op])
            ops = (op if at == position else self.log.op(at) for at in positions)
            return self._merged(other for other in ops if other.note == note_id)
        except DamagedError:
            return None

    def _merged(self, ops: Iterable[Op]) -> Note | None:
        """Whether a note outlives a delete that crossed a fold depends on the copies that were folded into it."""
        note = merge(ops)
        return note and folds.settled(note, self._note_with_op)

    def _note_with_op(self, op_id: bytes) -> tuple[bool, Note | None]:
        """Returns whether the op with this id has been erased, and its note by that note's own ops alone."""
        named = filter(None, map(self.log.sound_op, self.naming(op_id)))
        op = next((op for op in named if op.id == op_id), None)
        if op is None or op.note is None:
            return False, None
        ops = filter(None, map(self.log.sound_op, self.naming(op.note)))
        return op.body is None, merge(other for other in ops if other.note == op.note)

    def notes_by_id(self) -> Iterator[Note]:
        """Yields every note in order of id, deleted ones too. If any is damaged, it then raises DamagedError."""
        damaged = 0
        for prefix, positions in self._by_id():
            ops = list(filter(None, map(self.log.sound_op, positions)))
            if len(ops) < len(positions):
                damaged += 1
                continue
            for note_id in sorted({op.note for op in ops if op.creates and op.note and op.note.startswith(prefix)}):
                if note := self._merged(op for op in ops if op.note == note_id):
                    yield note
        if damaged:
            raise DamagedError("damaged notes were left out; run `mnemule verify --repair`")

    def _by_id(self) -> Iterator[tuple[bytes, list[int]]]:
        members = self._tables.members(Table.NOTES, ALL)
        for prefix, group in itertools.groupby(members, lambda member: member[:ID_PREFIX_BYTES]):
            yield prefix, list(map(position_in, group))

    def notes_with_text(self, user: bytes, text: str) -> Iterator[Note]:
        """Yields the user's notes that have exactly this text, deleted ones too."""
        for member in self._tables.members(Table.TEXTS, ALL, text_prefix(user, text)):
            if (note := self.note_of(position_in(member))) and note.text == text:
                yield note

    def newest_notes(
        self, user_id: str | None, agent_id: str | None, run_id: str | None, project: str | None = None
    ) -> Iterator[Note]:
        """Returns the live notes of a scope, in the same order on every node. An id that is None matches anything."""
        wanted = {"user_id": user_id, "agent_id": agent_id, "run_id": run_id, "project": project}
        given = {field: value for field, value in wanted.items() if value is not None}
        choices = [self._scope_keys(field, value) for field, value in given.items()]
        notes = self._newest(min(choices, key=lambda keys: sum(self._tables.count(Table.SCOPES, key) for key in keys)))
        return (note for note in notes if all(getattr(note.origin, field) == value for field, value in given.items()))

    def newest_in_topic(self, user_id: str | None, topic: str) -> Iterator[Note]:
        """Returns the live notes of a topic, the newest first. A user of None means the notes that have none."""
        return self._newest([topic_key(kind, user_id, topic) for kind in CREATING_KINDS])

    def count_topic(self, user_id: str | None, topic: str) -> int:
        """Returns how many notes were ever written under a topic, but for erased and dropped ones."""
        imports = map(self.note_of, self._group(topic_key(Kind.IMPORT, user_id, topic)))
        imported = {note.id for note in imports if note and note.add.claims.kind == Kind.IMPORT}
        return self._tables.count(Table.SCOPES, topic_key(Kind.ADD, user_id, topic)) + len(imported)

    def count_topic_ops(self, user_id: str | None, topic: str) -> int:
        """Returns how many ops have made a note under this topic. It reads none, so two imports of one note are two."""
        return sum(self._tables.count(Table.SCOPES, topic_key(kind, user_id, topic)) for kind in CREATING_KINDS)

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
        return list(map(position_in, self._tables.members(Table.SCOPES, key)))

    def _newest(self, keys: list[bytes]) -> Iterator[Note]:
        members = heapq.merge(*(self._tables.members_backwards(Table.SCOPES, key) for key in keys), reverse=True)
        for _, group in itertools.groupby(members, lambda member: member[:STAMP_BYTES]):
            ops = ((at, self.log.sound_op(at)) for at in map(position_in, group))
            made = ((op, self.note_of(at, op)) for at, op in ops if op and op.creates)
            notes = (note for op, note in made if note and note.add.id == op.id and note.live)
            yield from sorted(notes, key=lambda note: note.id)

    def notes_touched_by(self, *kinds: Kind) -> list[Note]:
        """Returns the notes that have an op of any of these kinds, each once and in order of id."""
        notes = {note.id: note for kind in kinds for at in self.of_kind(kind) if (note := self.note_of(at))}
        return [notes[note_id] for note_id in sorted(notes)]

    def users(self, sight: Sight) -> dict[str, int]:
        """Returns how many notes each user has."""
        counts: Counter[str] = Counter()
        for kind in CREATING_KINDS:
            for position in self.of_kind(kind):
                note = self.note_of(position)
                if note and sight.admits(note) and note.origin.user_id and note.add.id == self.log.stored_id(position):
                    counts[note.origin.user_id] += 1
        return dict(sorted(counts.items()))

    def _scope_keys(self, field: str, value: str) -> list[bytes]:
        if field == "user_id":
            return [erasure.user_target(fleet, user_tag(fleet, value)) for fleet in self.fleets()]
        return [group_key(field, value)]
