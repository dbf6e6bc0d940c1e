"""Ways into the log: one snapshot's notes by their text, scope, topic and kind."""

import heapq
import itertools
from collections.abc import Iterable, Iterator

from mnemule.crdt import erasure, hlc
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import CREATING_KINDS, Kind, user_tag
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views.dead_stretches import DeadStretches
from mnemule.trace.views.entries import (
    ALL,
    STAMP_BYTES,
    group_key,
    text_prefix,
    topic_key,
)
from mnemule.trace.views.merged_notes import MergedNotes


class Views(MergedNotes):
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
