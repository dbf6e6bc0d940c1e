"""One owner's facts in one snapshot: registers resolved from the ops that state them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from mnemule.crdt import hlc, rivalry
from mnemule.crdt.assertions import fact_id, fold
from mnemule.crdt.chains import Head
from mnemule.crdt.edits import Origin
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.registers import Belief, Register, SeenBy, Version
from mnemule.crdt.sight import Sight
from mnemule.trace.facts import overrulings
from mnemule.trace.facts.fact_index import FactIndex
from mnemule.trace.facts.overrulings import Replacement
from mnemule.trace.facts.register_cache import RegisterCache
from mnemule.trace.facts.sites import site_key, with_sites_inferred
from mnemule.trace.facts.things import Things
from mnemule.trace.facts.versions import stated_at, versions_of
from mnemule.trace.log.identity import read_identity
from mnemule.trace.log.op_log import WANTED
from mnemule.trace.views.entries import ENTITY_BYTES, entity_hash, relation_hash
from mnemule.trace.views.note_views import Views

# A cached register is checked against the ops that came since: at most this many more than it has itself.
CATCH_UP_MAX_OPS = 64
# Each of these diets holds beside any other. Of the rest, such as vegan and vegetarian, one retires the other.
_RESTRICTION = re.compile(r".*[- ]free|low[- ].*|halal|kosher|teetotal|keto|paleo|coeliac|celiac")
_VERDICTS = (Kind.QUARANTINE, Kind.RELEASE, Kind.PROMOTE)


class Owner(NamedTuple):
    """Whose facts: the user's or, for notes without one, the agent's or else the run's. Each project has its own."""

    user_id: str | None = None
    agent_id: str | None = None
    run_id: str | None = None
    project: str | None = None

    @classmethod
    def of(cls, origin: Origin) -> "Owner":
        if origin.user_id:
            return cls(origin.user_id, None, None, origin.project)
        return cls(None, origin.agent_id or None, None if origin.agent_id else origin.run_id, origin.project)

    @property
    def name(self) -> str:
        return self.user_id or self.agent_id or self.run_id or ""


class Horizon(NamedTuple):
    """A point in the past: by the times that authors gave their ops, or by a position in this node's log."""

    known_ms: int | None = None
    end: int | None = None

    def admits(self, position: int, op: Op) -> bool:
        in_time = self.known_ms is None or hlc.milliseconds(op.claims.stamp) <= self.known_ms
        return in_time and (self.end is None or position < self.end)

    def note(self, views: Views, note_id: bytes) -> Note | None:
        """Returns a note as it was at the horizon, but under today's verdicts, so that a quarantine still holds."""
        ops = [(position, op) for position in views.naming(note_id) if (op := views.log.op(position)).note == note_id]
        return views.merged(op for position, op in ops if self.admits(position, op) or op.claims.kind in _VERDICTS)


NOW = Horizon()


class _Stated(NamedTuple):
    """What one op gives to one register."""

    note: bytes
    owner: Owner
    versions: list[Version]
    leans_on_others: bool = False  # Whether an op on another note can change it.
    replacement: Replacement | None = None


class _Cached(NamedTuple):
    epoch: Hashable  # What would change every register at once.
    end: int  # The log's, when it was last checked.
    stated: dict[int, _Stated]  # By position.
    paths: dict[bytes, OpSet]  # By an op's id, that op and its ancestors.
    registers: dict[Owner, list[Register]]  # One for each circle and site. Notes without a user are read together.

    @property
    def size(self) -> int:
        return len(self.stated)


class _Reading(NamedTuple):
    """One op, read for all the registers that it writes."""

    stated: _Stated  # Without its versions.
    versions: dict[bytes, list[Version]]  # By the key under which they are filed.


# The keys under which one thing's relation is filed: one for each spelling that is in use.
_Keys = tuple[bytes, ...]
ReplacementOf = Callable[[Note], Note | None]


class Facts:
    """Reads one owner's facts in one snapshot. A note that is out of sight states nothing, and so retires nothing.

    A subject may be given in any of its spellings. Each site's facts about a thing are resolved by themselves.
    """

    def __init__(
        self,
        views: Views,
        owner: Owner,
        cache: RegisterCache,
        sight: Sight,
        horizon: Horizon,
        replacement_of: ReplacementOf,
    ) -> None:
        self.views = views
        self.owner = owner
        self.index = FactIndex(views, owner.user_id)
        self._cache = cache
        self._sight = sight._replace(project=None)  # Projects are told apart by owner.
        self._horizon = horizon
        self._replacement_of = replacement_of
        self._entries: dict[_Keys, _Cached] = {}
        self._touched: dict[int, set[bytes | None] | None] = {}
        self._readings: dict[int, _Reading | None] = {}
        self._notes: dict[bytes, Note | None] = {}

    @cached_property
    def _epoch(self) -> Hashable:
        # A reset takes a new node id, and fills the same positions with other ops.
        views = self.views
        node = read_identity(views.log.tables).node
        damaged = len(views.log.marked(WANTED))
        upheavals = views.count(Kind.ERASE), views.count_removals(), views.count_turns(), damaged
        return node, self._sight.today, self._horizon, upheavals

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """Results that are kept for this owner and reader until the next op."""
        return self._cache.memo((self.owner, self._sight, self.views.log.circle), (self._epoch, self.views.log.end))

    @cached_property
    def things(self) -> Things:
        return Things(self.views, self.index, self._is_own, self.memo)

    def _is_own(self, note: Note) -> bool:
        return Owner.of(note.origin) == self.owner and self._sight.admits(note)

    def register(self, subject: str, relation: str) -> Register:
        """Returns all that was said of a subject and relation. The beliefs of each site are in order of time."""
        registers = self._registers(self._keys(subject, relation))
        if len(registers) == 1:
            return registers[0]
        beliefs = [belief for register in registers for belief in register.beliefs]
        return Register(beliefs, {key: pair for register in registers for key, pair in register.by_id.items()})

    def rivals(self, subject: str, relation: str) -> dict[Belief, list[Belief]]:
        """Returns, for each standing belief that is in conflict, the beliefs that lost to it."""
        keys = self._keys(subject, relation)
        seen_by = partial(self._seen_by, self._entry(keys).paths)
        found = (rivalry.rivals(register, seen_by) for register in self._registers(keys))
        return {winner: losers for of_one_site in found for winner, losers in of_one_site.items()}

    def beliefs(self, subject: str | None = None, relation: str | None = None) -> list[Belief]:
        if subject and relation:
            listed = [self._keys(subject, relation)]
        elif subject is not None:
            spellings = self.things.subject_hashes(subject)
            relations = {key[ENTITY_BYTES:] for spelling in spellings for key in self.index.registers(spelling)}
            listed = [tuple(spelling + each for spelling in spellings) for each in sorted(relations)]
        else:
            listed = self._all_keys(relation)
        return [belief for keys in listed for register in self._registers(keys) for belief in register.beliefs]

    def _keys(self, subject: str, relation: str) -> _Keys:
        return tuple(spelling + relation_hash(relation) for spelling in self.things.subject_hashes(subject))

    def subjects(self) -> list[str]:
        """Returns each spelling of each of the user's subjects, whether or not the reader may see its notes."""
        return list(dict.fromkeys(subject for subject, _ in self._filed(None)))

    def _all_keys(self, relation: str | None) -> list[_Keys]:
        """Returns the keys of all the user's registers, or of those with one relation."""
        found = (
            tuple(spelling + relation_key for spelling in self.things.subject_hashes(subject))
            for subject, relation_key in self._filed(relation)
        )
        return list(dict.fromkeys(found))

    def _filed(self, relation: str | None) -> Iterator[tuple[str, bytes]]:
        """Yields the subject of each register as it was written, with the hash of its relation."""
        if "registers" not in self.memo:
            self.memo["registers"] = self.index.registers()
        ending = relation_hash(relation) if relation else b""
        subjects = self._cache.memo(("subjects", self.views.log.circle), self.views.count(Kind.ERASE))
        for key in self.memo["registers"]:
            spelling = key[:ENTITY_BYTES]
            if key.endswith(ending) and (subject := subjects.get(spelling) or self.index.subject_of(key)):
                subjects[spelling] = subject
                yield subject, key[ENTITY_BYTES:]

    def with_value(self, value: str) -> list[Belief]:
        """Returns the beliefs whose value is this, in any of its spellings."""
        spellings = self.things.value_hashes(value)
        positions = {position for spelling in spellings for position in self.index.with_value(spelling)}
        stated = (fact for position in positions for fact in stated_at(self.views, position))
        listed = {self._keys(fact.subject, fact.relation) for fact in stated if entity_hash(fact.value) in spellings}
        beliefs = (belief for keys in sorted(listed) for each in self._registers(keys) for belief in each.beliefs)
        return [belief for belief in beliefs if entity_hash(belief.says.value) in spellings]

    def of_note(self, note: Note) -> list[tuple[Version, Belief]]:
        """Returns what a note states, each with the belief that it is part of."""
        found = []
        for write in note.stating:
            for index, fact in enumerate(write.edit.facts):
                version_id = fact_id(write.op.id, index)
                registers = self._registers(self._keys(fact.subject, fact.relation))
                found += [register.by_id[version_id] for register in registers if version_id in register.by_id]
        return found

    def _registers(self, keys: _Keys) -> list[Register]:
        return self._entry(keys).registers.get(self.owner, [])

    def _cache_key(self, keys: _Keys) -> Hashable:
        return self.owner.user_id, self._sight._replace(today=None), self.views.log.circle, keys

    def _entry(self, keys: _Keys) -> _Cached:
        if keys not in self._entries:
            cached = self._cache.get(self._cache_key(keys))
            if cached is None or cached.epoch != self._epoch:
                cached = _Cached(self._epoch, -1, {}, {}, {})
            self._entries[keys] = cached if cached.end == self.views.log.end else self._refreshed(keys, cached)
        return self._entries[keys]

    def _refreshed(self, keys: _Keys, cached: _Cached) -> _Cached:
        positions = dict.fromkeys(position for key in keys for position in self.index.each_position(key))
        unchanged = self._unchanged(cached)
        stated = {at: found for at in positions if (found := unchanged.get(at) or self._stated(at, keys))}
        entry = cached._replace(end=self.views.log.end, stated=stated)
        if stated != cached.stated:
            entry = entry._replace(registers=_resolved(stated.values(), partial(self._seen_by, entry.paths)))
        # A note that is damaged, or still lacks its add, may be mended at any time.
        if stated and len(stated) == len(positions):
            self._cache.put(self._cache_key(keys), entry)
        return entry

    def _unchanged(self, cached: _Cached) -> dict[int, _Stated]:
        """Returns the parts of a cached register whose notes no op has written since."""
        log = self.views.log
        if not cached.stated or not 0 <= log.end - cached.end <= len(cached.stated) + CATCH_UP_MAX_OPS:
            return {}
        if cached.end not in self._touched:
            ops = list(map(log.sound_op, range(cached.end, log.end)))
            self._touched[cached.end] = None if None in ops else {op.note for op in ops if op}
        touched = self._touched[cached.end]
        if touched is None:
            return {}
        return {at: part for at, part in cached.stated.items() if part.note not in touched and not part.leans_on_others}

    def _stated(self, position: int, keys: _Keys) -> _Stated | None:
        """Returns what an op gives to a register, or None if its note can't be read."""
        reading = self._readings.get(position) or self._read(position)
        if reading is None:
            return None
        if len(reading.versions) > 1:
            self._readings[position] = reading  # Or a note with many facts would be read once for each.
        versions = [version for key in keys for version in reading.versions.get(key, ())]
        return reading.stated._replace(versions=versions)

    def _read(self, position: int) -> _Reading | None:
        if (op := self.views.log.sound_op(position)) is None or op.note is None:
            return None
        if op.note in self._notes:
            note = self._notes[op.note]
        elif (whole := self.views.note_of(position, op)) is None:
            return None
        else:
            # A note that is out of sight now states nothing at an earlier horizon either.
            looks_back = self._horizon != NOW and self._sight.allows(whole)
            note = self._horizon.note(self.views, op.note) if looks_back else whole
            if len(whole.writes) > 1:
                self._notes[op.note] = note  # Each of its edits is filed, and merging them is dear.
        if note is None or not self._sight.admits(note):
            return _Reading(_Stated(op.note, Owner(), []), {})
        write = next((write for write in note.stating if write.op.id == op.id), None)
        lenders = note.lenders_of(write) if write else ()
        versions = defaultdict(list)
        if write and all(map(self._may_lend, lenders)):
            for version in versions_of(self.views, note, write, position):
                versions[entity_hash(version.says.subject) + relation_hash(version.says.relation)].append(version)
        newer = self._replacement_of(note)
        leans_on_others = bool(lenders or note.remarks_of(Kind.REPLACE)) or note.leans_on_folds
        replacement = Replacement(newer.id, newer.said_ms) if newer else None
        return _Reading(_Stated(op.note, Owner.of(note.origin), [], leans_on_others, replacement), versions)

    def _may_lend(self, note_id: bytes) -> bool:
        """Whether the reader may learn this note's words from a later fact that borrows them."""
        lender = self.views.sound_note(note_id)
        return lender is None or lender.is_folded or self._sight.allows(lender)

    def _seen_by(self, paths: dict[bytes, OpSet], version: Version) -> Iterator[Stretch]:
        log = self.views.log
        for op_id in version.says.saw:
            for position in () if op_id in paths else self.views.naming(op_id):
                if log.stored_id(position) == op_id and (op := log.sound_op(position)):
                    paths[op_id] = log.chains.path(Head.of(op))
            yield from paths.get(op_id, ())


def _resolved(parts: Collection[_Stated], seen_by: SeenBy) -> dict[Owner, list[Register]]:
    by_circle = defaultdict[tuple[Owner, bytes], list[Version]](list)
    for part in parts:
        for version in part.versions:
            by_circle[part.owner, version.circle].append(version)
    by_place = defaultdict[tuple[Owner, bytes, str, str], list[Version]](list)
    for (owner, circle), versions in by_circle.items():
        for version in with_sites_inferred(versions):
            by_place[owner, circle, site_key(version.site), _strand(version)].append(version)
    replacements = {part.note: part.replacement for part in parts if part.replacement}
    registers = defaultdict(list)
    for (owner, *_), versions in sorted(by_place.items(), key=lambda entry: entry[0][1:]):
        registers[owner].append(overrulings.resolved(versions, replacements, seen_by))
    return dict(registers)


def _strand(version: Version) -> str:
    """Returns the part of its register in which a version is resolved. Most registers have only one."""
    if version.says.relation != "diet":
        return ""
    value = fold(version.says.value)
    return value.replace(" ", "-") if _RESTRICTION.fullmatch(value) else ""
