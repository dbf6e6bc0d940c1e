"""One owner's facts in one snapshot: registers resolved from the ops that state them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from mnemule.crdt import hlc, rivalry
from mnemule.crdt.assertions import LATEST_MS, fact_id, fold
from mnemule.crdt.chains import Head
from mnemule.crdt.edits import Origin
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.registers import Belief, Register, SeenBy, Version
from mnemule.crdt.sight import Sight
from mnemule.trace.facts import overrulings
from mnemule.trace.facts.excerpts import Excerpt, NoExcerptError, Outline, outline_of
from mnemule.trace.facts.fact_index import FactIndex
from mnemule.trace.facts.overrulings import Replacement
from mnemule.trace.facts.register_cache import RegisterCache
from mnemule.trace.facts.sites import site_key, with_sites_inferred
from mnemule.trace.facts.things import Things
from mnemule.trace.facts.versions import position_of, stated_at, versions_of
from mnemule.trace.log.identity import read_identity
from mnemule.trace.log.op_log import WANTED
from mnemule.trace.views.entries import ENTITY_BYTES, entity_hash, relation_hash
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.series import Sort, register_key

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
        if self == NOW and views.naming_if_few(note_id) is None and (note := views.abridged(note_id)):
            return note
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


class _Excerpted(NamedTuple):
    """Part of a long register, as it was resolved for one need."""

    state: Hashable  # It is good until the next op.
    registers: dict[Owner, list[Register]] | None  # None if the need takes the whole register.
    size: int


class _Reading(NamedTuple):
    """One op, read for all the registers that it writes."""

    stated: _Stated  # Without its versions.
    versions: dict[bytes, list[Version]]  # By the key under which they are filed.


# The keys under which one thing's relation is filed: one for each spelling that is in use.
_Keys = tuple[bytes, ...]
# A method of `Excerpt` that takes versions, with its arguments.
_Step = tuple[Any, ...]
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
        self._outlines: dict[_Keys, Outline | None] = {}
        self._paths: dict[bytes, OpSet] = {}
        self._touched: dict[int, set[bytes | None] | None] = {}
        self._readings: dict[int, _Reading | None] = {}
        self._notes: dict[bytes, Note | None] = {}

    @cached_property
    def _epoch(self) -> Hashable:
        upheavals = self.views.log.tables.remembered("upheavals", partial(upheavals_of, self.views))
        return upheavals, self._sight.today, self._horizon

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
        return _joined(self._registers(self._keys(subject, relation)))

    def versions_since(self, subject: str, relation: str, since_ms: int) -> list[Version]:
        """Returns the versions of a register that begin at this time or later."""
        keys = self._keys(subject, relation)
        register = _joined(self._enough_for(keys, (Excerpt.take_between, since_ms, LATEST_MS)))
        return [version for version, _ in register.by_id.values() if version.from_ms >= since_ms]

    def said_later_but_dated_before(self, version: Version, most_ms: int) -> list[Version]:
        """Returns the versions beside this one that were said after it, and begin up to `most_ms` before it."""
        keys = self._keys(version.says.subject, version.says.relation)
        since_ms, until_ms = version.from_ms - most_ms, version.from_ms - 1
        if outline := self._outline(keys):
            # Unless this one is dated ahead, only a version with a date of its own can be both.
            lanes = [lane for lane in outline.lanes if Sort.OWN_DATE in lane.sort or version.said_ms < version.from_ms]
            positions = {row.position for lane in lanes for row in lane.rows_between(since_ms, until_ms)}
            parts = filter(None, (self._stated(position, keys) for position in positions.union(outline.loose)))
            others = [other for part in parts if part.owner == self.owner for other in part.versions]
        else:
            others = [other for other, _ in _joined(self._registers(keys)).by_id.values()]
        return [other for other in others if other.said_ms > version.said_ms and since_ms <= other.from_ms <= until_ms]

    def rivals(self, subject: str, relation: str) -> dict[Belief, list[Belief]]:
        """Returns, for each standing belief that is in conflict, the beliefs that lost to it."""
        keys = self._keys(subject, relation)
        # An excerpt may show a conflict that an unread version has settled, but it hides none.
        suspected = self._rivals_in(keys, self._enough_for(keys, (Excerpt.take_last_words,)))
        if not suspected or self._outline(keys) is None:
            return suspected
        return self._rivals_in(keys, self._enough_for(keys, (Excerpt.take_last_words,), (Excerpt.take_surroundings,)))

    def _rivals_in(self, keys: _Keys, registers: list[Register]) -> dict[Belief, list[Belief]]:
        paths = self._entries[keys].paths if keys in self._entries else self._paths
        found = (rivalry.rivals(register, partial(self._seen_by, paths)) for register in registers)
        return {winner: losers for of_one_site in found for winner, losers in of_one_site.items()}

    def beliefs(self, subject: str | None = None, relation: str | None = None) -> list[Belief]:
        """Returns every belief there has been. `standing` is quicker for those that hold."""
        registers = (register for keys in self._listed(subject, relation) for register in self._registers(keys))
        return [belief for register in registers for belief in register.beliefs]

    def standing(self, subject: str | None, relation: str | None, as_of_ms: int | None) -> list[Belief]:
        """Returns the beliefs that held at a time or, for None, those that nothing has retired."""
        beliefs = self._beliefs_for(subject, relation, (Excerpt.take_holding, as_of_ms))
        if as_of_ms is None:
            return [belief for belief in beliefs if not belief.retired]
        return [belief for belief in beliefs if belief.held_during(as_of_ms, as_of_ms)]

    def turning(self, subject: str | None, relation: str | None, since_ms: int, until_ms: int) -> list[Belief]:
        """Returns the beliefs that begin or end within this time."""
        beliefs = self._beliefs_for(subject, relation, (Excerpt.take_between, since_ms, until_ms))
        return [b for b in beliefs if any(ms is not None and since_ms <= ms <= until_ms for ms in (b.from_ms, b.to_ms))]

    def _beliefs_for(self, subject: str | None, relation: str | None, step: _Step) -> Iterator[Belief]:
        for keys in self._listed(subject, relation):
            for register in self._enough_for(keys, step):
                yield from register.beliefs

    def _listed(self, subject: str | None, relation: str | None) -> list[_Keys]:
        if subject and relation:
            return [self._keys(subject, relation)]
        if subject is None:
            return self._all_keys(relation)
        spellings = self.things.subject_hashes(subject)
        relations = {key[ENTITY_BYTES:] for spelling in spellings for key in self.index.registers(spelling)}
        return [tuple(spelling + each for spelling in spellings) for each in sorted(relations)]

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
        steps = defaultdict[_Keys, list[_Step]](list)
        for position in sorted(positions):
            for fact in stated_at(self.views, position):
                if entity_hash(fact.value) in spellings:
                    steps[self._keys(fact.subject, fact.relation)].append((Excerpt.take_stated, position, None))
        registers = (register for keys in sorted(steps) for register in self._enough_for(keys, *steps[keys]))
        return [belief for each in registers for belief in each.beliefs if entity_hash(belief.says.value) in spellings]

    def of_note(self, note: Note, as_of_ms: int | None = None) -> list[tuple[Version, Belief]]:
        """Returns what a note states, each with its belief. `retired_by` leads on to what holds at `as_of_ms`."""
        found = []
        for write in note.stating:
            for index, fact in enumerate(write.edit.facts):
                version_id = fact_id(write.op.id, index)
                keys = self._keys(fact.subject, fact.relation)
                if self._is_read_whole(keys):
                    registers = self._registers(keys)
                else:
                    position = position_of(self.views, write.op.id)
                    registers = self._enough_for(keys, (Excerpt.take_stated, position, as_of_ms))
                found += [register.by_id[version_id] for register in registers if version_id in register.by_id]
        return found

    def _enough_for(self, keys: _Keys, *steps: _Step) -> list[Register]:
        """Returns a register as the excerpt that these steps take gives it, or else whole."""
        if self._is_read_whole(keys):
            return self._registers(keys)
        key, state = (self._cache_key(keys), steps), (self._epoch, self.views.log.end)
        cached: _Excerpted | None = self._cache.get(key)
        if cached is None or cached.state != state:
            cached = self._excerpted(keys, steps, state)
            self._cache.put(key, cached)
        return self._registers(keys) if cached.registers is None else cached.registers.get(self.owner, [])

    def _is_read_whole(self, keys: _Keys) -> bool:
        """Whether a register is short, or has been resolved in full for this state of the log anyway."""
        if keys not in self._entries and keys not in self._outlines:
            cached = self._cache.get(self._cache_key(keys))
            if cached is not None and cached.end == self.views.log.end and cached.epoch == self._epoch:
                self._entries[keys] = cached
        return keys in self._entries or self._outline(keys) is None

    def _excerpted(self, keys: _Keys, steps: tuple[_Step, ...], state: Hashable) -> _Excerpted:
        parts: dict[int, _Stated] = {}

        def versions_at(position: int) -> list[Version]:
            part = self._stated(position, keys)
            if part is None:
                return []
            if part.replacement and any(version.says.single for version in part.versions):
                raise NoExcerptError  # It may never have held, by the word of a note that lies elsewhere in time.
            parts[position] = part
            return part.versions

        outline, seen_by = self._outline(keys), partial(self._seen_by, self._paths)
        assert outline
        try:
            excerpt = Excerpt(self.views.log, outline, versions_at, seen_by)
            for take, *arguments in steps if outline.lanes else ():
                take(excerpt, *arguments)
            excerpt.check()
        except NoExcerptError:
            return _Excerpted(state, None, 1)
        return _Excerpted(state, _resolved(parts.values(), seen_by), len(parts) + 1)

    def _outline(self, keys: _Keys) -> Outline | None:
        if keys not in self._outlines:
            self._outlines[keys] = outline_of(self.index.series(keys), self._stating_beside)
        return self._outlines[keys]

    def _stating_beside(self, position: int) -> list[int]:
        """Returns the positions of the ops that state the facts of the note which the op here writes."""
        op = self.views.log.sound_op(position)
        note = self._note_of(position, op)[1] if op else None
        return [position_of(self.views, write.op.id) for write in note.stating] if note else [position]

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
        if outline := self._outline(keys):
            positions = outline.positions()  # It leaves out the texts that edits have written over.
        else:
            positions = {position for key in keys for position in self.index.each_position(key)}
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
        is_readable, note = self._note_of(position, op)
        if not is_readable:
            return None
        if note is None or not self._sight.admits(note):
            return _Reading(_Stated(op.note, Owner(), []), {})
        write = next((write for write in note.stating if write.op.id == op.id), None)
        lenders = note.lenders_of(write) if write else ()
        versions = defaultdict(list)
        if write and all(map(self._may_lend, lenders)):
            for version in versions_of(self.views, note, write, position):
                versions[register_key(version.says)].append(version)
        newer = self._replacement_of(note)
        leans_on_others = bool(lenders or note.remarks_of(Kind.REPLACE)) or note.leans_on_folds
        replacement = Replacement(newer.id, newer.said_ms) if newer else None
        return _Reading(_Stated(op.note, Owner.of(note.origin), [], leans_on_others, replacement), versions)

    def _note_of(self, position: int, op: Op) -> tuple[bool, Note | None]:
        """Returns whether the note that an op writes can be read, and that note as it was at the horizon."""
        if op.note in self._notes:
            return True, self._notes[op.note]
        if (now := self.views.note_of(position, op)) is None:
            return False, None
        # A note that is out of sight now states nothing at an earlier horizon either.
        looks_back = self._horizon != NOW and self._sight.allows(now)
        note = self._horizon.note(self.views, now.id) if looks_back else now
        if len(now.writes) > 1:
            self._notes[now.id] = note  # Each of its edits is filed, and merging them is dear.
        return True, note

    def _may_lend(self, note_id: bytes) -> bool:
        """Whether the reader may learn this note's words from a later fact that borrows them."""
        lender = self.views.sound_note(note_id)
        return lender is None or lender.is_folded or self._sight.allows(lender)

    def _seen_by(self, paths: dict[bytes, OpSet], version: Version) -> Iterator[Stretch]:
        log = self.views.log
        for op_id in version.says.saw:
            for position in () if op_id in paths else self.views.each_naming(op_id):
                if log.stored_id(position) == op_id and (op := log.sound_op(position)):
                    paths[op_id] = log.chains.path(Head.of(op))
                    break
            yield from paths.get(op_id, ())


def upheavals_of(views: Views) -> Hashable:
    """Returns a value that changes whenever notes change without an op of their own."""
    # A reset takes a new node id, and fills the same positions with other ops.
    node = read_identity(views.log.tables).node
    damaged = len(views.log.marked(WANTED))
    return node, views.count(Kind.ERASE), views.count_removals(), views.count_turns(), damaged


def _joined(registers: list[Register]) -> Register:
    if len(registers) == 1:
        return registers[0]
    beliefs = [belief for register in registers for belief in register.beliefs]
    return Register(beliefs, {key: pair for register in registers for key, pair in register.by_id.items()})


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
