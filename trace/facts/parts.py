"""Reading what each op gives to a register, as one reader sees it in one snapshot."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from mnemule.crdt.chains import Head
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.registers import Version
from mnemule.crdt.sight import Sight
from mnemule.trace.facts.overrulings import Replacement
from mnemule.trace.facts.standpoints import NOW, Horizon, Owner
from mnemule.trace.facts.versions import position_of, versions_of
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.series_rows import register_key

# The keys under which one thing's relation is filed: one for each spelling that is in use.
Keys = tuple[bytes, ...]
ReplacementOf = Callable[[Note], Note | None]


class Part(NamedTuple):
    """What one op gives to one register."""

    note: bytes
    owner: Owner
    versions: list[Version]
    leans_on_others: bool = False  # Whether an op on another note can change it.
    replacement: Replacement | None = None


class _Reading(NamedTuple):
    """One op, read for all the registers that it writes."""

    part: Part  # Without its versions.
    versions: dict[bytes, list[Version]]  # By the key under which they are filed.


class PartReader:
    """A note that is out of sight states nothing, and so retires nothing."""

    def __init__(self, views: Views, sight: Sight, horizon: Horizon, replacement_of: ReplacementOf) -> None:
        self._views = views
        self._sight = sight
        self._horizon = horizon
        self._replacement_of = replacement_of
        self._readings: dict[int, _Reading] = {}
        self._notes: dict[bytes, Note | None] = {}
        self._touched: dict[int, set[bytes | None] | None] = {}

    def part(self, position: int, keys: Keys) -> Part | None:
        """Returns what an op gives to a register, or None if its note can't be read."""
        reading = self._readings.get(position) or self._read(position)
        if reading is None:
            return None
        if len(reading.versions) > 1:
            self._readings[position] = reading  # Or a note with many facts would be read once for each.
        versions = [version for key in keys for version in reading.versions.get(key, ())]
        return reading.part._replace(versions=versions)

    def unchanged(self, parts: Mapping[int, Part], since: int) -> dict[int, Part]:
        """Returns, by position, those of the parts whose notes no op has written from this position of the log on."""
        if since not in self._touched:
            ops = list(map(self._views.log.sound_op, range(since, self._views.log.end)))
            self._touched[since] = None if None in ops else {op.note for op in ops if op}
        touched = self._touched[since]
        if touched is None:
            return {}
        return {at: part for at, part in parts.items() if part.note not in touched and not part.leans_on_others}

    def stating_beside(self, position: int) -> list[int]:
        """Returns the positions of the ops that state the facts of the note which the op here writes."""
        op = self._views.log.sound_op(position)
        note = self._note_of(position, op)[1] if op else None
        return [position_of(self._views, write.op.id) for write in note.stating] if note else [position]

    def seen_by(self, paths: dict[bytes, OpSet], version: Version) -> Iterator[Stretch]:
        """Yields the ops that a version's author had seen. `paths` keeps, by an op's id, that op and its ancestors."""
        log = self._views.log
        for op_id in version.says.saw:
            for position in () if op_id in paths else self._views.each_naming(op_id):
                if log.stored_id(position) == op_id and (op := log.sound_op(position)):
                    paths[op_id] = log.chains.path(Head.of(op))
                    break
            yield from paths.get(op_id, ())

    def _read(self, position: int) -> _Reading | None:
        if (op := self._views.log.sound_op(position)) is None or op.note is None:
            return None
        is_readable, note = self._note_of(position, op)
        if not is_readable:
            return None
        if note is None or not self._sight.admits(note):
            return _Reading(Part(op.note, Owner(), []), {})
        write = next((write for write in note.stating if write.op.id == op.id), None)
        lenders = note.lenders_of(write) if write else ()
        versions = defaultdict(list)
        if write and all(map(self._may_lend, lenders)):
            for version in versions_of(self._views, note, write, position):
                versions[register_key(version.says)].append(version)
        newer = self._replacement_of(note)
        leans_on_others = bool(lenders or note.remarks_of(Kind.REPLACE)) or note.leans_on_folds
        replacement = Replacement(newer.id, newer.said_ms) if newer else None
        return _Reading(Part(op.note, Owner.of(note.origin), [], leans_on_others, replacement), versions)

    def _note_of(self, position: int, op: Op) -> tuple[bool, Note | None]:
        """Returns whether the note that an op writes can be read, and that note as it was at the horizon."""
        if op.note in self._notes:
            return True, self._notes[op.note]
        if (now := self._views.note_of(position, op)) is None:
            return False, None
        # A note that is out of sight now states nothing at an earlier horizon either.
        looks_back = self._horizon != NOW and self._sight.allows(now)
        note = self._horizon.note(self._views, now.id) if looks_back else now
        if len(now.writes) > 1:
            self._notes[now.id] = note  # Each of its edits is filed, and merging them is dear.
        return True, note

    def _may_lend(self, note_id: bytes) -> bool:
        """Whether the reader may learn this note's words from a later fact that borrows them."""
        lender = self._views.sound_note(note_id)
        return lender is None or lender.is_folded or self._sight.allows(lender)
