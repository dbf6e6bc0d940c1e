"""One owner's facts in one snapshot: registers resolved from the ops that state them."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from cachetools import LRUCache

from mnemule.crdt import hlc, rivalry
from mnemule.crdt.assertions import fact_id, fold
from mnemule.crdt.chains import Head
from mnemule.crdt.edits import Origin
from mnemule.crdt.notes import Note, merge
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.registers import Belief, Register, Version, resolve
from mnemule.crdt.sight import Sight
from mnemule.trace.facts.fact_index import FactIndex, register_key
from mnemule.trace.facts.versions import stated_at, versions_of
from mnemule.trace.log.identity import read_identity
from mnemule.trace.log.op_log import WANTED
from mnemule.trace.views.entries import relation_hash
from mnemule.trace.views.note_views import Views

CACHE_MAX_VERSIONS = 20_000
# A cached register is checked against the ops that came since: at most this many more than it has itself.
CATCH_UP_MAX_OPS = 64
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
        return merge(op for position, op in ops if self.admits(position, op) or op.claims.kind in _VERDICTS)


NOW = Horizon()


class _Stated(NamedTuple):
    """What one op gives to one register."""

    note: bytes
    owner: Owner
    versions: list[Version]
    leans_on_others: bool = False  # Whether an op on another note can change it.


class _Cached(NamedTuple):
    epoch: Hashable  # What would change every register at once.
    end: int  # The log's, when it was last checked.
    stated: dict[int, _Stated]  # By position.
    paths: dict[bytes, OpSet]  # By an op's id, that op and its ancestors.
    registers: dict[Owner, Register]  # Notes without a user are indexed together, so they are read together.


class RegisterCache:
    """Keeps resolved registers between snapshots. An entry is used only while the ops under it are the same."""

    def __init__(self) -> None:
        # A register that is longer than the whole cache counts as filling it, so that it is still kept.
        self._entries = LRUCache[Hashable, _Cached](
            CACHE_MAX_VERSIONS, getsizeof=lambda entry: min(len(entry.stated), CACHE_MAX_VERSIONS)
        )
        self._lock = threading.Lock()
        self.listing: tuple[Hashable, list[bytes]] = (None, [])  # All the keys of one user in one snapshot.

    def get(self, key: Hashable) -> _Cached | None:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: Hashable, entry: _Cached) -> None:
        with self._lock:
            self._entries[key] = entry

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.listing = (None, [])


class Facts:
    """Reads one owner's facts in one snapshot. A note that is out of sight states nothing, and so retires nothing."""

    def __init__(self, views: Views, owner: Owner, cache: RegisterCache, sight: Sight, horizon: Horizon) -> None:
        self.views = views
        self.owner = owner
        self.index = FactIndex(views, owner.user_id)
        self._cache = cache
        self._sight = sight._replace(project=None)  # Projects are told apart by owner.
        self._horizon = horizon
        self._entries: dict[bytes, _Cached] = {}
        self._touched: dict[int, set[bytes | None] | None] = {}

    @cached_property
    def _epoch(self) -> Hashable:
        # A reset takes a new node id, and fills the same positions with other ops.
        views = self.views
        node = read_identity(views.log.tables).node
        damaged = len(views.log.marked(WANTED))
        return node, self._sight.today, self._horizon, views.count(Kind.ERASE), views.count(Kind.DROP), damaged

    def register(self, subject: str, relation: str) -> Register:
        return self._register(register_key(subject, relation))

    def rivals(self, subject: str, relation: str) -> dict[Belief, list[Belief]]:
        """Returns, for each standing belief that is in conflict, the beliefs that lost to it."""
        key = register_key(subject, relation)
        return rivalry.rivals(self._register(key), partial(self._seen_by, self._entry(key).paths))

    def beliefs(self, subject: str | None = None, relation: str | None = None) -> list[Belief]:
        if subject and relation:
            keys = [register_key(subject, relation)]
        elif subject is not None:
            keys = self.index.registers(subject, relation)
        else:
            ending = relation_hash(relation) if relation else b""
            keys = [key for key in self._all_keys() if key.endswith(ending)]
        return [belief for key in keys for belief in self._register(key).beliefs]

    def _all_keys(self) -> list[bytes]:
        """Returns the keys of all the user's registers. They are cached, since a rule asks for several relations."""
        state = (self.owner.user_id, self._epoch, self.views.log.end)
        known, keys = self._cache.listing
        if known != state:
            keys = self.index.registers()
            self._cache.listing = state, keys
        return keys

    def with_value(self, value: str) -> list[Belief]:
        stated = (fact for at in self.index.with_value(value) for fact in stated_at(self.views, at))
        keys = {register_key(fact.subject, fact.relation) for fact in stated if fold(fact.value) == fold(value)}
        return [b for key in sorted(keys) for b in self._register(key).beliefs if fold(b.says.value) == fold(value)]

    def of_note(self, note: Note) -> list[tuple[Version, Belief]]:
        """Returns what a note states, each with the belief that it is part of."""
        found = []
        for write in note.stating:
            for index, fact in enumerate(write.edit.facts):
                if pair := self.register(fact.subject, fact.relation).by_id.get(fact_id(write.op.id, index)):
                    found.append(pair)
        return found

    def _register(self, key: bytes) -> Register:
        return self._entry(key).registers.get(self.owner) or Register([], {})

    def _cache_key(self, key: bytes) -> Hashable:
        return self.owner.user_id, self._sight._replace(today=None), key

    def _entry(self, key: bytes) -> _Cached:
        if key not in self._entries:
            cached = self._cache.get(self._cache_key(key))
            if cached is None or cached.epoch != self._epoch:
                cached = _Cached(self._epoch, -1, {}, {}, {})
            self._entries[key] = cached if cached.end == self.views.log.end else self._refreshed(key, cached)
        return self._entries[key]

    def _refreshed(self, key: bytes, cached: _Cached) -> _Cached:
        positions = self.index.positions(key)
        notes = dict[bytes, Note | None]()
        unchanged = self._unchanged(cached)
        stated = {at: found for at in positions if (found := unchanged.get(at) or self._stated(at, key, notes))}
        entry = cached._replace(end=self.views.log.end, stated=stated)
        if stated != cached.stated:
            by_owner = defaultdict[Owner, list[Version]](list)
            seen_by = partial(self._seen_by, entry.paths)
            for part in stated.values():
                by_owner[part.owner] += part.versions
            registers = {owner: resolve(versions, seen_by) for owner, versions in by_owner.items()}
            entry = entry._replace(registers=registers)
        # A note that is damaged, or still lacks its add, may be mended at any time.
        if stated and len(stated) == len(positions):
            self._cache.put(self._cache_key(key), entry)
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

    def _stated(self, position: int, key: bytes, notes: dict[bytes, Note | None]) -> _Stated | None:
        """Returns what an op gives to a register, or None if its note can't be read. `notes` caches merged notes."""
        if (op := self.views.log.sound_op(position)) is None or op.note is None:
            return None
        if op.note not in notes:
            if (whole := self.views.note_of(position, op)) is None:
                return None
            # A note that is out of sight now states nothing at an earlier horizon either.
            looks_back = self._horizon != NOW and self._sight.allows(whole)
            notes[op.note] = self._horizon.note(self.views, op.note) if looks_back else whole
        note = notes[op.note]
        if note is None or not self._sight.admits(note):
            return _Stated(op.note, Owner(), [])
        write = next((write for write in note.stating if write.op.id == op.id), None)
        lenders = note.lenders_of(write) if write else ()
        versions = versions_of(self.views, note, write, position) if write and all(map(self._may_lend, lenders)) else []
        own = [version for version in versions if register_key(*version.says[:2]) == key]
        return _Stated(op.note, Owner.of(note.origin), own, bool(lenders) or note.leans_on_folds)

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
