"""One owner's facts in one snapshot: registers resolved from the ops that state them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Set
from functools import cached_property, partial
from typing import Any

from mnemule.crdt import rivalry
from mnemule.crdt.assertions import LATEST_MS, fact_id
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.crdt.registers import Belief, Register, Version
from mnemule.crdt.sight import Sight
from mnemule.trace.facts.excerpts import Excerpt
from mnemule.trace.facts.fact_index import FactIndex
from mnemule.trace.facts.parts import Keys, PartReader, ReplacementOf
from mnemule.trace.facts.register_cache import RegisterCache
from mnemule.trace.facts.resolver import Resolver, Step
from mnemule.trace.facts.standpoints import NOW, Horizon, Owner
from mnemule.trace.facts.things import Things
from mnemule.trace.facts.versions import position_of, stated_at
from mnemule.trace.log.identity import read_identity
from mnemule.trace.log.op_log import WANTED
from mnemule.trace.views.entries import ENTITY_BYTES, entity_hash, relation_hash
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.series_rows import Sort

__all__ = ["NOW", "Facts", "Horizon", "Owner", "upheavals_of"]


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
        # Projects are told apart by owner.
        self._sight = sight if sight.project is None else sight._replace(project=None)
        self._horizon = horizon
        self._replacement_of = replacement_of
        self._keys_by_name: dict[tuple[str, str], Keys] = {}

    @cached_property
    def _epoch(self) -> Hashable:
        return upheavals_of(self.views), self._sight.today, self._horizon

    @cached_property
    def _reader(self) -> PartReader:
        return PartReader(self.views, self._sight, self._horizon, self._replacement_of)

    @cached_property
    def _resolver(self) -> Resolver:
        topic = self.owner.user_id, self._sight._replace(today=None), self.views.log.circle
        return Resolver(self.views.log, self.index, self._reader, self._cache, topic, self._epoch)

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """Results that are kept for this owner and reader until the next op."""
        return self._cache.memo((self.owner, self._sight, self.views.log.circle), (self._epoch, self.views.log.end))

    @cached_property
    def things(self) -> Things:
        # A method would make a cycle, and all that was read would then wait for the cycle collector.
        return Things(self.views, self.index, partial(_is_own, self.owner, self._sight), self.memo)

    def versions_since(self, subject: str, relation: str, since_ms: int) -> list[Version]:
        """Returns the versions of a register that begin at this time or later."""
        keys = self._keys(subject, relation)
        register = _joined(self._enough_for(keys, (Excerpt.take_between, since_ms, LATEST_MS)))
        return [version for version, _ in register.by_id.values() if version.from_ms >= since_ms]

    def said_later_but_dated_before(self, version: Version, most_ms: int) -> list[Version]:
        """Returns the versions beside this one that were said after it, and begin up to `most_ms` before it."""
        keys = self._keys(version.says.subject, version.says.relation)
        since_ms, until_ms = version.from_ms - most_ms, version.from_ms - 1
        if outline := self._resolver.outline(keys):
            # Unless this one is dated ahead, only a version with a date of its own can be both.
            lanes = [lane for lane in outline.lanes if Sort.OWN_DATE in lane.sort or version.said_ms < version.from_ms]
            positions = {row.position for lane in lanes for row in lane.rows_between(since_ms, until_ms)}
            parts = filter(None, (self._reader.part(position, keys) for position in positions.union(outline.loose)))
            others = [other for part in parts if part.owner == self.owner for other in part.versions]
        else:
            others = [other for other, _ in _joined(self._registers(keys)).by_id.values()]
        return [other for other in others if other.said_ms > version.said_ms and since_ms <= other.from_ms <= until_ms]

    def rivals(self, subject: str, relation: str) -> dict[Belief, list[Belief]]:
        """Returns, for each standing belief that is in conflict, the beliefs that lost to it."""
        keys = self._keys(subject, relation)
        # An excerpt may show a conflict that an unread version has settled, but it hides none.
        is_whole = self._resolver.outline(keys) is None
        suspected = self._rivals_in(keys, self._enough_for(keys, (Excerpt.take_last_words,)))
        if is_whole or not suspected:
            return suspected
        return self._rivals_in(keys, self._enough_for(keys, (Excerpt.take_last_words,), (Excerpt.take_surroundings,)))

    def _rivals_in(self, keys: Keys, registers: list[Register]) -> dict[Belief, list[Belief]]:
        seen_by = self._resolver.seen_by(keys)
        found = (rivalry.rivals(register, seen_by) for register in registers)
        return {winner: losers for of_one_site in found for winner, losers in of_one_site.items()}

    def beliefs(self, subject: str | None = None, relation: str | None = None) -> list[Belief]:
        """Returns every belief there has been. `standing` is quicker for those that hold."""
        registers = (register for keys in self._listed(subject, relation) for register in self._registers(keys))
        return [belief for register in registers for belief in register.beliefs]

    def standing(self, subject: str | None, relation: str | None, as_of_ms: int | None) -> list[Belief]:
        """Returns the beliefs that held at a time or, for None, those that nothing has retired."""
        return _standing(self._beliefs_for(subject, relation, (Excerpt.take_holding, as_of_ms)), as_of_ms)

    def turning(self, subject: str | None, relation: str | None, since_ms: int, until_ms: int) -> list[Belief]:
        """Returns the beliefs that begin or end within this time."""
        beliefs = self._beliefs_for(subject, relation, (Excerpt.take_between, since_ms, until_ms))
        return [b for b in beliefs if any(ms is not None and since_ms <= ms <= until_ms for ms in (b.from_ms, b.to_ms))]

    def _beliefs_for(self, subject: str | None, relation: str | None, step: Step) -> Iterator[Belief]:
        for keys in self._listed(subject, relation):
            for register in self._enough_for(keys, step):
                yield from register.beliefs

    def _listed(self, subject: str | None, relation: str | None) -> list[Keys]:
        if subject and relation:
            return [self._keys(subject, relation)]
        if subject is None:
            return self._all_keys(relation)
        spellings = self.things.subject_hashes(subject)
        relations = {key[ENTITY_BYTES:] for spelling in spellings for key in self.index.registers(spelling)}
        return [tuple(spelling + each for spelling in spellings) for each in sorted(relations)]

    def _keys(self, subject: str, relation: str) -> Keys:
        if (subject, relation) not in self._keys_by_name:
            ending = relation_hash(relation)
            self._keys_by_name[subject, relation] = tuple(each + ending for each in self.things.subject_hashes(subject))
        return self._keys_by_name[subject, relation]

    def subjects(self) -> list[str]:
        """Returns each spelling of each of the user's subjects, whether or not the reader may see its notes."""
        return list(dict.fromkeys(subject for subject, _ in self._filed(None)))

    def _all_keys(self, relation: str | None) -> list[Keys]:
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
        giving, written = self._giving(value, None)
        registers = (
            register
            for keys, positions in giving.items()
            for register in self._enough_for(keys, *((Excerpt.take_stated, at, None) for at in positions))
        )
        return [belief for each in registers for belief in each.beliefs if belief.says.value in written]

    def standing_with_value(self, value: str, relations: Set[str] | None, as_of_ms: int | None) -> list[Belief]:
        """Returns those of them that `standing` would, in these relations or in any."""
        giving, written = self._giving(value, relations)
        found = []
        for keys, positions in giving.items():
            # Where values hold beside each other, all that holds is the whole register.
            outline = self._resolver.outline(keys)
            if outline and any(Sort.BESIDE in lane.sort for lane in outline.lanes):
                registers = self._enough_for(keys, *((Excerpt.take_stated, at, None) for at in positions))
            else:
                registers = self._enough_for(keys, (Excerpt.take_holding, as_of_ms))
            beliefs = _standing((belief for register in registers for belief in register.beliefs), as_of_ms)
            found += [belief for belief in beliefs if belief.says.value in written]
        return found

    def relations_of(self, subject: str, among: Set[str]) -> list[str]:
        """Returns those of these relations in which a subject may have facts."""
        registers = (key for spelling in self.things.subject_hashes(subject) for key in self.index.registers(spelling))
        filed = {key[ENTITY_BYTES:] for key in registers}
        return sorted((relation for relation in among if relation_hash(relation) in filed), key=relation_hash)

    def _giving(self, value: str, relations: Set[str] | None) -> tuple[dict[Keys, list[int]], set[str]]:
        """Returns the registers that have been given a value, and each way in which it was written.

        The registers are in order, each with the positions of those ops.
        """
        spellings = self.things.value_hashes(value)
        found, written = defaultdict[Keys, list[int]](list), set[str]()
        for position in sorted({at for spelling in spellings for at in self.index.with_value(spelling, relations)}):
            for fact in stated_at(self.views, position):
                if entity_hash(fact.value) in spellings and (relations is None or fact.relation in relations):
                    found[self._keys(fact.subject, fact.relation)].append(position)
                    written.add(fact.value)
        return dict(sorted(found.items())), written

    def of_note(self, note: Note, as_of_ms: int | None = None) -> list[tuple[Version, Belief]]:
        """Returns what a note states, each with its belief. `retired_by` leads on to what holds at `as_of_ms`."""
        found = []
        for write in note.stating:
            for index, fact in enumerate(write.edit.facts):
                version_id = fact_id(write.op.id, index)
                keys = self._keys(fact.subject, fact.relation)
                if self._resolver.outline(keys) is None:
                    registers = self._registers(keys)
                else:
                    position = position_of(self.views, write.op.id)
                    registers = self._enough_for(keys, (Excerpt.take_stated, position, as_of_ms))
                found += [register.by_id[version_id] for register in registers if version_id in register.by_id]
        return found

    def _enough_for(self, keys: Keys, *steps: Step) -> list[Register]:
        return self._resolver.enough_for(keys, *steps).get(self.owner, [])

    def _registers(self, keys: Keys) -> list[Register]:
        return self._resolver.whole(keys).get(self.owner, [])


def upheavals_of(views: Views) -> Hashable:
    """Returns a value that changes whenever notes change without an op of their own."""
    return views.log.tables.remembered("upheavals", partial(_upheavals, views))


def _upheavals(views: Views) -> Hashable:
    # A reset takes a new node id, and fills the same positions with other ops.
    node = read_identity(views.log.tables).node
    damaged = len(views.log.marked(WANTED))
    return node, views.count(Kind.ERASE), views.count_removals(), views.count_turns(), damaged


def _standing(beliefs: Iterable[Belief], as_of_ms: int | None) -> list[Belief]:
    if as_of_ms is None:
        return [belief for belief in beliefs if not belief.retired]
    return [belief for belief in beliefs if belief.held_during(as_of_ms, as_of_ms)]


def _is_own(owner: Owner, sight: Sight, note: Note) -> bool:
    return Owner.of(note.origin) == owner and sight.admits(note)


def _joined(registers: list[Register]) -> Register:
    if len(registers) == 1:
        return registers[0]
    beliefs = [belief for register in registers for belief in register.beliefs]
    return Register(beliefs, {key: pair for register in registers for key, pair in register.by_id.items()})
