"""Finding the ops that state one user's facts, by subject, value and relation."""

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from mnemule.crdt.assertions import fold
from mnemule.crdt.names import name_key
from mnemule.trace.db.tables import Table
from mnemule.trace.facts.spellings import related_keys, spellings
from mnemule.trace.facts.versions import stated_at
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views.entries import (
    BY_SUBJECT,
    BY_VALUE,
    ENTITY_BYTES,
    REGISTER_BYTES,
    WRITER_BYTES,
    entity_hash,
    relation_hash,
)
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.series import Series

# A member is the hash of a subject or value, the hash of a relation, the start of the author's id, and a position.
GROUP_BYTES = REGISTER_BYTES + WRITER_BYTES
# A thing has about five keys, with its short forms, and each takes some 1.4 KB.
SPELLINGS_MAX_KEYS = 2048


@lru_cache(maxsize=SPELLINGS_MAX_KEYS)
def spelling_hashes(key: str) -> tuple[bytes, ...]:
    """Returns the hashes of the usual spellings of a name."""
    return tuple(map(entity_hash, spellings(key)))


@lru_cache(maxsize=SPELLINGS_MAX_KEYS)
def _name_hashes(name: str) -> frozenset[bytes]:
    return frozenset(map(entity_hash, {fold(name), name_key(name)}))


def stating_positions(views: Views) -> set[int]:
    """Returns the positions of all ops that state a fact, of any user."""
    entries = views.log.tables.items(Table.FACTS, BY_SUBJECT)
    by_subject = itertools.takewhile(lambda entry: entry[0].startswith(BY_SUBJECT), entries)
    return {position_in(member) for _, member in by_subject}


def keys_by_subject(views: Views) -> Iterator[bytes]:
    """Yields, for each user tag that has facts, the key under which they are filed by subject."""
    tables, start = views.log.tables, BY_SUBJECT
    while (entry := next(tables.items(Table.FACTS, start), None)) and entry[0].startswith(BY_SUBJECT):
        yield entry[0]
        start = entry[0] + b"\0"


def users_under(views: Views, key: bytes) -> Iterator[str | None]:
    """Yields the user of each readable note that is filed under one of those keys. They are all the same."""
    notes = (views.note_of(position_in(member)) for member in views.log.tables.members(Table.FACTS, key))
    return (note.origin.user_id for note in notes if note)


def subject_at(views: Views, position: int, register: bytes) -> str | None:
    """Returns the subject that an op gives to a register, or None if the op is damaged."""
    subjects = (fact.subject for fact in stated_at(views, position))
    return next((subject for subject in subjects if register.startswith(entity_hash(subject))), None)


class FactIndex:
    def __init__(self, views: Views, user_id: str | None) -> None:
        self._views = views
        self._tables = views.log.tables
        self._tags = views.user_tags(user_id)
        self._subjects: set[bytes] | None = None  # Known once all the registers have been listed.

    def series(self, registers: Iterable[bytes]) -> list[Series]:
        return [Series(self._views.log, tag, register) for register in registers for tag in self._tags]

    def positions_from(self, registers: Iterable[bytes], start: int) -> list[int]:
        """Returns the positions of the ops that have written these registers from this position of the log on."""
        return [position for series in self.series(registers) for position in series.filed_after(start - 1)]

    def is_empty(self) -> bool:
        return not self._keys_in_use

    def has_subject(self, subject: bytes) -> bool:
        """Whether any fact is filed under this hash."""
        if self._subjects is not None:
            return subject in self._subjects
        return any(self._tables.has((Table.FACTS, BY_SUBJECT + tag, subject)) for tag in self._tags)

    def each_position(self, prefix: bytes) -> Iterator[int]:
        """Yields the positions of the ops that write a register, or any register of a subject."""
        return map(position_in, self._members(BY_SUBJECT, prefix))

    def registers(self, subject: bytes = b"") -> list[bytes]:
        """Returns the keys of one subject's registers, or of all."""
        lasts = (
            self._tables.last_members(Table.FACTS, BY_SUBJECT + tag, subject, REGISTER_BYTES) for tag in self._tags
        )
        keys = sorted({member[:REGISTER_BYTES] for member in itertools.chain(*lasts)})
        if not subject:
            self._subjects = {key[:ENTITY_BYTES] for key in keys}
        return keys

    def subject_of(self, register: bytes) -> str | None:
        """Returns a register's subject as it was written, or None if all its ops are damaged."""
        return next(filter(None, (subject_at(self._views, at, register) for at in self.each_position(register))), None)

    def with_value(self, value: bytes, relations: Iterable[str] | None) -> list[int]:
        """Returns the positions of the ops that give a value in these relations, or in any."""
        members = list(self._members(BY_VALUE, value))
        if members and relations is not None:
            wanted = set(map(relation_hash, relations))
            members = [member for member in members if member[ENTITY_BYTES:REGISTER_BYTES] in wanted]
        return list(map(position_in, members))

    def degree(self, entity: str, limit: int) -> int:
        """Counts how often an entity is a subject or a value, as it is written or in its plain form, up to `limit`."""
        found = 0
        for prefix in _name_hashes(entity):
            for key in self._keys_in_use:
                found += len(self._tables.all_members(Table.FACTS, key, prefix, limit))
        return min(found, limit)

    @cached_property
    def _keys_in_use(self) -> list[bytes]:
        keys = (side + tag for side in (BY_SUBJECT, BY_VALUE) for tag in self._tags)
        return [key for key in keys if self._tables.count(Table.FACTS, key)]

    def last_writes(self, subject: str, relation: str) -> dict[int, bytes]:
        """Returns, by branch, the id of the last op that wrote this register, in any spelling."""
        log = self._views.log
        positions = list[int]()
        for spelling, tag in itertools.product(self._spellings_to_follow(subject), self._tags):
            register = spelling + relation_hash(relation)
            for member in self._tables.last_members(Table.FACTS, BY_SUBJECT + tag, register, GROUP_BYTES):
                branch = log.chains.branches.get(log.place_of(position_in(member)).branch)
                forked = branch is None or len(log.chains.of(branch.chain)) > 1
                group = member[:GROUP_BYTES]
                members = self._tables.members(Table.FACTS, BY_SUBJECT + tag, group) if forked else [member]
                positions += map(position_in, members)
        return {
            log.place_of(at).branch: op_id
            for at in filter(log.is_in_view, sorted(positions))
            if (op_id := log.stored_id(at))
        }

    def has_several_writers(self, subject: str, relation: str) -> bool:
        """Whether more than one branch may have written a register, under any name that could be of the same thing."""
        names = {subject, name_key(subject), *related_keys(name_key(subject))}
        return len({branch for name in names for branch in self.last_writes(name, relation)}) > 1

    def _spellings_to_follow(self, subject: str) -> set[bytes]:
        """Returns the hashes of the names that a new fact comes after. One too many does no harm."""
        key = name_key(subject)
        found = {entity_hash(subject), entity_hash(key)}
        # One node's own writes are in order by themselves, so a lone node is spared the look-ups.
        if self._has_other_authors():
            keys = (key, *related_keys(key))
            found.update(filter(self.has_subject, itertools.chain(*map(spelling_hashes, keys))))
        return found

    def _has_other_authors(self) -> bool:
        own = self._views.local.identity().node
        return any(branch.chain.node != own for branch in self._views.log.chains.branches.values())

    def _members(self, side: bytes, prefix: bytes) -> Iterator[bytes]:
        for tag in self._tags:
            yield from self._tables.members(Table.FACTS, side + tag, prefix)
