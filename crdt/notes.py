"""The merge rules: a note is a function of the set of ops that write it, whatever their order."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any, NamedTuple

from mnemule.crdt import hlc
from mnemule.crdt.circles import circle_of
from mnemule.crdt.edits import EXPIRY, METADATA_PREFIX, TEXT, Edit, Origin, read_edit
from mnemule.crdt.ops import REMARK_KINDS, Kind, Op

# Besides what it must, an edit names this many recent ops, so that it holds on a node that lacks some between.
RECENT_NAMED_OPS = 8


class Write(NamedTuple):
    op: Op
    edit: Edit

    @property
    def rank(self) -> tuple[int, bytes]:
        """Orders concurrent writes, and nothing else."""
        return self.op.claims.stamp, self.op.id

    @property
    def is_correction(self) -> bool:
        """Whether it is an update or a delete that an importer made on behalf of the note's source."""
        return self.edit.source is not None and not self.op.creates

    @property
    def source_times(self) -> tuple[int, int]:
        """For an import or a correction, when its record and its file last changed. The later version wins."""
        source = self.edit.source
        return (source.changed_ms, source.file_ms) if source else (0, 0)

    def in_register(self, register: str) -> tuple[int, bytes]:
        """Names its write of one register without any text: by the register's place in the op, and the op's id."""
        return list(self.edit.registers).index(register), self.op.id


class Flag(NamedTuple):
    """A guard's verdict on one register of a write, or on the whole note."""

    write: Write  # The op that carries it.
    register: str
    reason: str


class Omitted(NamedTuple):
    """What the ops that an abridgement leaves out have done to those that it keeps. Ops are named by their ids."""

    kept: dict[bytes, int]  # With each one's place in the note's order.
    frontier: set[bytes]
    standing: set[tuple[int, bytes]]  # The kept writes that nothing had written over, as `in_register` names them.
    deleted: set[bytes]  # Those that a delete had seen.
    text_before: dict[bytes, bytes]  # For a text, the nearest kept one that it was made from.
    trials: tuple[int, int]

    def has_written_over(self, write: Write, register: str) -> bool:
        return write.op.id in self.kept and write.in_register(register) not in self.standing


class Note(NamedTuple):
    """A note as its ops write it. With `omitted`, it lacks old writes and trials: `Views.whole` gives those too."""

    writes: list[Write]  # Causes before effects; the add is first.
    versions: dict[str, list[Write]]  # For each register, the writes that nothing has written over; winner first.
    frontier: list[Write]  # The writes that no other has seen.
    remarks: list[Write]  # Enrichments, verdicts and trials.
    flags: list[Flag]  # Those that nobody has released.
    sandboxed: bool
    lapsed: bool = False  # It was deleted, and the writes that the delete never saw are only upkeep.
    omitted: Omitted | None = None

    @property
    def add(self) -> Op:
        return self.writes[0].op

    @property
    def id(self) -> bytes:
        return self.writes[0].op.note or b""

    @property
    def origin(self) -> Origin:
        return self.writes[0].edit.origin

    @property
    def circle(self) -> bytes:
        return circle_of(self.add.claims.fleet)

    @property
    def live(self) -> bool:
        """Whether the note is not deleted. Any person's write that no delete has seen keeps it."""
        if self.frontier[0].op.creates:
            return True
        return not self.lapsed and any(write.op.claims.kind != Kind.DELETE for write in self.frontier)

    @property
    def is_plain(self) -> bool:
        """Whether it was only ever added, never expires and is held by no guard, as most notes are."""
        return len(self.writes) == 1 and not self.flags and not self.sandboxed and EXPIRY not in self.versions

    @property
    def leans_on_folds(self) -> bool:
        """Whether a fold has crossed a delete of it. Only the folded copies can tell whether it then lives."""
        if len(self.writes) == 1:
            return False
        kinds = {write.op.claims.kind for write in self.writes[1:] if write.edit.folds}
        return Kind.REPEAT in kinds and any(write.op.claims.kind == Kind.DELETE for write in self.writes)

    @property
    def is_folded(self) -> bool:
        """Whether it was deleted only because another note says the same."""
        return not self.live and all(w.edit.folds for w in self.writes if w.op.claims.kind == Kind.DELETE)

    @property
    def text(self) -> str:
        text: str = self.versions[TEXT][0].edit.registers[TEXT]
        return text

    @property
    def stating(self) -> list[Write]:
        """The writes whose facts count: the one that holds the text, and the readings of that text."""
        text = self.versions[TEXT][0]
        if not self.remarks:
            return [text]
        return [text, *self.readings_of(text)]

    def readings_of(self, text: Write) -> list[Write]:
        """Returns the ops that add facts to one of its texts: those that a model found, and those that borrow words."""
        return [reading for reading in self.remarks_of(Kind.ENRICH) if text.op.id in reading.edit.saw]

    def lenders_of(self, write: Write) -> tuple[bytes, ...]:
        """Returns the other notes whose words are in the facts of this write. Erasing any of them erases the write."""
        own = {self.id, *self.add.claims.notes}
        named = write.op.claims.notes if write.op.claims.kind == Kind.ENRICH else ()
        return tuple(note_id for note_id in named if note_id not in own)

    @property
    def quarantine(self) -> Flag | None:
        """Why it is quarantined. A flagged value that has been written over hides only itself."""
        standing = (
            flag
            for flag in self.flags
            if flag.register not in flag.write.edit.registers or flag.write in self.versions[flag.register]
        )
        return next(standing, None)

    @property
    def trials(self) -> tuple[int, int]:
        """Successes and failures. Each is an op, so none counts twice."""
        trials = [write.edit.trials for write in (self.writes[0], *self.remarks)]
        if self.omitted:
            trials.append(self.omitted.trials)
        successes, failures = zip(*trials, strict=True)
        return sum(successes), sum(failures)

    def remarks_of(self, kind: Kind) -> list[Write]:
        return [remark for remark in self.remarks if remark.op.claims.kind == kind]

    def is_written_by(self, op: Op) -> bool:
        """Whether an op that holds a text is one of its writes, omitted or not."""
        if self.omitted and op.claims.kind == Kind.UPDATE:
            return op.note == self.id and circle_of(op.claims.fleet) == self.circle and not op.void
        return any(write.op.id == op.id for write in self.writes)

    def is_flagged(self, op_id: bytes) -> bool:
        return any(flag.write.op.id == op_id for flag in self.flags)

    def named_by(self, kind: Kind) -> set[bytes]:
        """Returns the ops that its releases, or its promotions, cover.

        The copy of an episode's add shares in that add's.
        """
        named = {seen for remark in self.remarks_of(kind) for seen in remark.edit.saw}
        return named | {self.add.id} if named.intersection(self.writes[0].edit.saw) else named

    @property
    def said_ms(self) -> int:
        return said_ms(self.add, self.origin)

    @property
    def last_day(self) -> int | None:
        return last_day(self.value(EXPIRY)) if EXPIRY in self.versions else None

    @property
    def expiry(self) -> str | None:
        return self.value(EXPIRY) if EXPIRY in self.versions else None

    @property
    def metadata(self) -> dict[str, Any]:
        keys = sorted(key for key in self.versions if key.startswith(METADATA_PREFIX))
        return {key.removeprefix(METADATA_PREFIX): self.value(key) for key in keys}

    def value(self, register: str) -> Any:
        return self.versions[register][0].edit.registers[register]

    def holds(self, registers: Mapping[str, Any]) -> bool:
        """Whether it has just these values."""
        return _canonical({register: self.value(register) for register in self.versions}) == _canonical(registers)

    def losers(self, register: str) -> list[Any]:
        """Returns the other values that were written concurrently with the winner."""
        values = (write.edit.registers[register] for write in self.versions[register])
        return list({_canonical(value): value for value in values}.values())[1:]

    def standing(self, register: str) -> list[Write]:
        """Returns the writes of a register that nothing has written over, also those that a delete has seen."""
        return _standing(self.writes, register, self.omitted)

    def seen_by_next(self, registers: Iterable[str]) -> tuple[bytes, ...]:
        """Returns the ops that an edit of these registers has to name. The add goes without saying."""
        named = [*self.frontier, *self.writes[-RECENT_NAMED_OPS:]]
        for register in registers:
            named += self.standing(register)
        return tuple(sorted({write.op.id for write in named} - {self.add.id}))


def said_ms(add: Op, origin: Origin) -> int:
    said_at = origin.said_at
    return hlc.to_ms(datetime.fromisoformat(said_at)) if said_at else hlc.milliseconds(add.claims.stamp)


def last_day(expiry: str | None) -> int | None:
    return date.fromisoformat(expiry).toordinal() if expiry else None


def alone(op: Op) -> Note | None:
    """Returns the note that has this op and no other, as most notes do. It is a quicker `merge([op])`."""
    edit = read_edit(op)
    if edit is None or not op.creates:
        return None
    writes = [Write(op, edit)]
    flags = _flags(writes) if edit.flags else []
    return Note(writes, dict.fromkeys(edit.registers, writes), writes, [], flags, edit.sandboxed)


def merge(ops: Iterable[Op], omitted: Omitted | None = None) -> Note | None:
    """Returns the note that these ops write; None while its add is missing, and once it is erased.

    With `omitted`, the ops are those that an abridgement keeps and those that came later.
    """
    distinct = list({op.id: op for op in ops if op.body is not None and not op.void}.values())
    if len(distinct) == 1 and omitted is None:
        return alone(distinct[0])
    writes = [Write(op, edit) for op in distinct if (edit := read_edit(op))]
    add = min((write for write in writes if write.op.creates), key=_precedence, default=None)
    if add is None:
        return None
    remarks = sorted((write for write in writes if write.op.claims.kind in REMARK_KINDS), key=lambda write: write.rank)
    edits = [write for write in writes if not write.op.creates and write.op.claims.kind not in REMARK_KINDS]
    kept = omitted.kept if omitted else {}
    earlier = sorted((write for write in edits if write.op.id in kept), key=lambda write: kept[write.op.id])
    edits = earlier + _causal_order([write for write in edits if write.op.id not in kept])
    writes = [add, *edits]
    seen = {seen for write in edits for seen in write.edit.saw}
    deleted = {seen for write in edits if write.op.claims.kind == Kind.DELETE for seen in write.edit.saw}
    if omitted:
        seen |= kept.keys() - omitted.frontier
        deleted |= omitted.deleted
    versions = {}
    for register in {register for write in writes for register in write.edit.registers}:
        standing = _standing(writes, register, omitted)
        # If a note outlives a delete, the values that the deleter never saw come first.
        spared = [write for write in standing if write.op.id not in deleted]
        versions[register] = sorted(spared or standing, key=lambda write: write.rank, reverse=True)
    frontier = [write for write in edits if write.op.id not in seen] or writes
    lapsed = any(write.is_correction for write in edits) and _is_deleted_but_for_corrections(writes)
    return _judged(Note(writes, versions, frontier, remarks, [], False, lapsed, omitted))


def seen_by(seers: list[Write], writes: list[Write]) -> set[bytes]:
    """Returns the ids of the writes that any of `seers` comes after. `writes` are all of their note's, causes first."""
    if not seers:
        return set()
    seen = {writes[0].op.id, *(op_id for seer in seers for op_id in seer.edit.saw)}
    for write in reversed(writes):
        if write.op.id in seen:
            seen.update(write.edit.saw)
    return seen


def _is_deleted_but_for_corrections(writes: list[Write]) -> bool:
    """Whether a person has deleted the note, and only its source's corrections have written to it since."""
    own = [write for write in writes if not write.is_correction]
    deleted = seen_by([write for write in own if write.op.claims.kind == Kind.DELETE], writes)
    return all(write.op.id in deleted for write in own if write.op.claims.kind != Kind.DELETE)


def _judged(note: Note) -> Note:
    """Returns the note with the quarantines and the sandbox that still hold.

    A release or a promotion covers only the ops that it names, so it never vouches for a text that it didn't see.
    """
    released, promoted = note.named_by(Kind.RELEASE), note.named_by(Kind.PROMOTE)
    flags = _flags(write for write in (*note.writes, *note.remarks) if write.op.id not in released)
    return note._replace(flags=flags, sandboxed=any(w.edit.sandboxed and w.op.id not in promoted for w in note.writes))


def _flags(writes: Iterable[Write]) -> list[Flag]:
    return [Flag(write, *flag) for write in writes for flag in write.edit.flags.items()]


def _precedence(write: Write) -> tuple[bool, int, int, bytes, bytes]:
    """Returns the order among the ops that make one note.

    An add comes before its imports, and the newer source first. Then the node, so a file's notes stay together.
    """
    changed_ms, file_ms = write.source_times
    return write.op.claims.kind == Kind.IMPORT, -changed_ms, -file_ms, write.op.chain.node, write.op.id


def _canonical(value: object) -> str:
    """Returns a value as text for comparing, since Python takes 1 and True for the same."""
    return json.dumps(value, sort_keys=True)


def _standing(writes: list[Write], register: str, omitted: Omitted | None) -> list[Write]:
    """Returns what people wrote to a register and nobody wrote over.

    Failing that, it is what the note's source said last, or else the add.
    """
    writers = [write for write in writes if register in write.edit.registers]
    own = [write for write in writers if not write.op.creates and not write.is_correction]
    if own:
        return [w for w in _not_written_over(own) if not (omitted and omitted.has_written_over(w, register))]
    corrections = _not_written_over([write for write in writers if write.is_correction])
    if not corrections:
        return writers
    # Two versions of a source are no conflict, so there is only one winner.
    return [max([*writers[:1], *corrections], key=lambda write: (write.source_times, write in corrections, write.rank))]


def _not_written_over(writers: list[Write]) -> list[Write]:
    written_over = {seen for write in writers for seen in write.edit.saw}
    return [write for write in writers if write.op.id not in written_over]


def _causal_order(edits: list[Write]) -> list[Write]:
    by_id = {write.op.id: write for write in edits}
    awaited = {write.op.id: by_id.keys() & set(write.edit.saw) for write in edits}
    followers = defaultdict(list)
    for op_id, causes in awaited.items():
        for cause in causes:
            followers[cause].append(op_id)
    ready = sorted(write.rank for write in edits if not awaited[write.op.id])
    ordered = []
    while ready:
        _, op_id = heapq.heappop(ready)
        ordered.append(by_id[op_id])
        for follower in followers[op_id]:
            awaited[follower].remove(op_id)
            if not awaited[follower]:
                heapq.heappush(ready, by_id[follower].rank)
    return ordered
