"""Notes that crossed the erasure of their user or project: written or brought in by a node that had not heard of it.

A pill goes by headers alone, which is too blunt in two cases. It destroys a note that was written long after it, and it
misses a note whose header has another fleet id or, as release 0.1 wrote them, no project. Whichever node sees such a
note puts that right with ordinary ops, so nodes still agree.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import msgpack
from blake3 import blake3

from mnemule.crdt import erasure, hlc, months
from mnemule.crdt.edits import WHOLE, Edit, read_edit
from mnemule.crdt.notes import Note, Write
from mnemule.crdt.ops import Kind, Op, id_of, project_tag, user_tag
from mnemule.crdt.runs import Run
from mnemule.trace.log.identity import own_identities
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.seal import seal
from mnemule.trace.write.writer import Writer, with_own_date

_PROJECT_KEY = msgpack.packb("p")
_Scope = tuple[str | None, str | None]  # A user and a project.


def held_id(note_id: bytes) -> bytes:
    """Returns the id under which a late note is held. Every node picks the same, so their copies are one note."""
    return id_of(blake3(b"mnemule held note" + note_id).digest())


def may_be_missed(views: Views, runs: list[Run]) -> bool:
    """Whether a pill may miss a note once these runs are in. It is quick, and errs towards yes."""
    ops = (op for run in runs for op in run.ops)
    return len(views.fleets()) > 1 or any(op.claims.project if op.is_pill else _may_hide_project(op) for op in ops)


class Crossings:
    """Lives for one transaction that has taken in other nodes' ops."""

    def __init__(self, writer: Writer, wall_ms: int) -> None:
        self._writer = writer
        self._views = writer.views
        self._wall_ms = wall_ms

    def hold_late_notes(self, struck: Iterable[Op]) -> None:
        """Writes again, in quarantine, each note that these ops wrote clearly after the pills that struck them."""
        writes = [Write(op, edit) for op in {op.id: op for op in struck}.values() if (edit := read_edit(op))]
        edits = sorted((write for write in writes if not write.op.creates), key=lambda write: write.rank)
        for write in writes:
            if write.op.creates:
                self._hold(write)
        self._writer.finish()
        for write in edits:
            self._repeat_edit(write)

    def reach_missed_notes(self, fleet: bytes, first_new: int) -> None:
        """Applies the fleet's erasures of users and projects to the notes whose headers they can't match.

        A note is held and not erased unless it was in the fleet by the time of the erasure.
        """
        log = self._views.log
        positions = range(first_new, log.end)
        # A node's record of joining says when it did, so like a pill it bears on the notes that are here already.
        if any((op.is_pill and not op.claims.notes) or op.claims.kind == Kind.RECORD for op in self._ops(positions)):
            positions = range(log.end)
        doomed: defaultdict[bytes, set[bytes]] = defaultdict(set)
        for op in self._ops(positions):
            is_unmatched = op.creates and (op.claims.fleet != fleet or _may_hide_project(op))
            edit = read_edit(op) if is_unmatched else None
            pills = self._missed_pills(fleet, op, edit) if edit else []
            note = self._views.sound_note(op.note or b"") if pills else None
            if note is None or (_was_held(note) and not note.quarantine):
                continue  # A person has released it.
            if any(self._was_in_fleet(op, fleet, pill) for pill in pills):
                doomed[op.claims.fleet].add(note.id)
            elif not _was_held(note):
                deed = "wrote it" if op.claims.fleet == fleet else "brought it into the fleet"
                self._writer.quarantine(note, self._reason(op, deed))
        for other, note_ids in sorted(doomed.items()):
            self._writer.erase_notes(other, sorted(note_ids))
        self._writer.finish()

    def _hold(self, write: Write) -> None:
        op, edit = write
        original = self._original_of(write)
        if original is None or original.note is None or not self._is_late(op, original):
            return
        note_id = held_id(original.note)
        is_dead = self._views.pills_aimed_at(erasure.note_target(op.claims.fleet, note_id))
        if is_dead or edit.origin.is_of_a_rule or self._views.sound_note(note_id):
            return
        flags = {WHOLE: self._reason(original, "wrote it")} | dict(edit.flags)
        copy = with_own_date(edit, op)._replace(saw=(op.id, *edit.saw), flags=flags, source=None)
        is_episode = months.month_of(op.chain.stream) is not None
        self._writer.add(op.claims.fleet, seal(copy), note_id, sources=(original.note,), episodic=is_episode)

    def _repeat_edit(self, write: Write) -> None:
        """Repeats an update or a delete of a late note on its held copy, unless some node has done so."""
        op, edit = write
        if op.claims.kind not in (Kind.UPDATE, Kind.DELETE) or op.note is None:
            return
        is_of_a_copy = len(op.claims.notes) > 1 and op.note == held_id(op.claims.notes[1])
        copy = self._views.sound_note(op.note if is_of_a_copy else held_id(op.note))
        if copy is None or any(op.id in each.edit.saw for each in copy.writes) or not self._is_late(op, op):
            return
        kind = Kind(op.claims.kind)
        if kind == Kind.UPDATE:
            self._writer.keep(copy)
        saw = (*copy.seen_by_next(copy.versions if kind == Kind.DELETE else edit.registers), op.id, *edit.saw)
        self._writer.follow(copy.add, copy.origin.user_id, kind, seal(edit._replace(saw=saw)))
        self._writer.finish()

    def _original_of(self, write: Write) -> Op | None:
        """Returns the op that made the note which this write makes, or is the held copy of.

        A kept episode, and what derives from other notes, may have words from before the erasure.
        """
        op = write.op
        sources = op.claims.notes if op.claims.kind == Kind.ADD else op.claims.notes[1:]
        if not sources:
            return None if write.edit.saw else op
        if len(sources) > 1 or op.note != held_id(sources[0]):
            return None
        return next((made for _, made in self._views.creations(sources[0])), None)

    def _is_late(self, op: Op, original: Op) -> bool:
        """Whether each pill that reaches the op is aimed at a user or a project, and came clearly before `original`."""
        if hlc.milliseconds(original.claims.stamp) > hlc.horizon_ms(self._wall_ms):
            return False  # Its clock was fast, so it may well be the older.
        pills = [self._pills.get(pill) for pill in erasure.pills_reaching(op, self._views.pills_aimed_at)]
        return all(
            pill and erasure.is_clearly_later(original, pill) and not _had(pill, op) and not _had(pill, original)
            for pill in pills
        )

    def _missed_pills(self, fleet: bytes, op: Op, edit: Edit) -> list[Op]:
        """Returns the fleet's pills for this note's user or project, unless their authors had another that matches."""
        user_id, project = edit.origin.user_id, edit.origin.project
        missed = []
        for scope in [(user_id, None)] if project is None else [(user_id, None), (user_id, project)]:
            can_match = scope[1] is None or op.claims.project
            aware = {pill.chain for pill in self._pills_for(op.claims.fleet, scope)} if can_match else set()
            missed += [pill for pill in self._pills_for(fleet, scope) if pill.chain not in aware]
        return missed

    def _pills_for(self, fleet: bytes, scope: _Scope) -> list[Op]:
        user_id, project = scope
        if project is None:
            target = erasure.user_target(fleet, user_tag(fleet, user_id))
        else:
            target = erasure.note_target(fleet, project_tag(fleet, user_id, project))
        return [pill for pill_id in self._views.pills_aimed_at(target) if (pill := self._pills.get(pill_id))]

    def _was_in_fleet(self, op: Op, fleet: bytes, pill: Op) -> bool:
        """Whether it is known that the op's node had written it and had joined, by about the time of the pill."""
        if op.claims.fleet == fleet:
            # Its header can't say whether its writer had seen the pill, so there is no day's grace.
            return op.claims.stamp <= pill.claims.stamp or _had(pill, op)
        authors = self._own_nodes if op.chain.node in self._own_nodes else {op.chain.node}
        joins = [record for record in self._records if record.chain.node in authors and record.claims.fleet == fleet]
        if not joins or not all(hlc.is_plausible(hlc.milliseconds(each.claims.stamp)) for each in (joins[0], pill)):
            return False
        return not erasure.is_clearly_later(joins[0], pill) and not erasure.is_clearly_later(op, pill)

    def _reason(self, op: Op, deed: str) -> str:
        author = self._views.log.author(op.chain.node)
        who = author.name if author else "a node"
        return f"{erasure.CROSSED_AN_ERASURE}: {who} {deed} without having heard that its user or project was erased"

    def _ops(self, positions: Iterable[int]) -> Iterable[Op]:
        return filter(None, map(self._views.log.sound_op, positions))

    @cached_property
    def _pills(self) -> dict[bytes, Op]:
        """The pills for users and projects, by id."""
        return {pill.id: pill for pill in self._ops(self._views.of_kind(Kind.ERASE)) if not pill.claims.notes}

    @cached_property
    def _records(self) -> list[Op]:
        """The entries of the audit trail. A node's first under a fleet id is that of its joining."""
        return list(self._ops(self._views.of_kind(Kind.RECORD)))

    @cached_property
    def _own_nodes(self) -> set[bytes]:
        return {identity.node for identity in own_identities(self._views.log.tables)}


def _may_hide_project(op: Op) -> bool:
    """Whether the op may make a note in a project that its header doesn't name."""
    return op.creates and not op.claims.project and _PROJECT_KEY in (op.body or b"")


def _had(pill: Op, op: Op) -> bool:
    """Whether the eraser held this op, which is then the older whatever the clocks say."""
    return any(head.chain == op.chain and head.seq >= op.seq for head in erasure.heads_held_by(pill) or ())


def _was_held(note: Note) -> bool:
    reasons = (reason for write in (*note.writes, *note.remarks) for reason in write.edit.flags.values())
    return any(reason.startswith(erasure.CROSSED_AN_ERASURE) for reason in reasons)
