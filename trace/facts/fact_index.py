"""Finding the ops that state one user's facts, by subject, value and relation."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from mnemule.crdt.assertions import EVENT
from mnemule.crdt.ops import NO_USER, NOTE_STREAM
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views.entries import (
    BY_SUBJECT,
    BY_VALUE,
    ENTITY_BYTES,
    RELATION_BYTES,
    WRITER_BYTES,
    entity_hash,
    relation_hash,
)
from mnemule.trace.views.note_views import Views

# A member is the hash of a subject or value, the hash of a relation, the start of the author's id, and a position.
REGISTER_BYTES = ENTITY_BYTES + RELATION_BYTES
_GROUP_BYTES = REGISTER_BYTES + WRITER_BYTES


def register_key(subject: str, relation: str) -> bytes:
    return entity_hash(subject) + relation_hash(relation)


def stating_positions(views: Views) -> set[int]:
    """Returns the positions of all ops that state a fact, of any user."""
    entries = views.log.tables.items(Table.FACTS, BY_SUBJECT)
    by_subject = itertools.takewhile(lambda entry: entry[0].startswith(BY_SUBJECT), entries)
    return {position_in(member) for _, member in by_subject}


def shared_registers(views: Views) -> Iterator[int]:
    """Yields a position in each register, of any user, that more than one branch may have written."""
    chains = views.log.chains
    branches = Counter(b.chain.node[:WRITER_BYTES] for b in chains.branches.values() if b.chain.stream == NOTE_STREAM)
    if branches.total() < 2:
        return
    # After a join, one user has two tags.
    joined = len(views.fleets()) > 1
    events = relation_hash(EVENT)
    writers = defaultdict(set)
    lasts = defaultdict[bytes, dict[bytes | int, int]](dict)
    for key, member in views.log.tables.items(Table.FACTS, BY_SUBJECT):
        if not key.startswith(BY_SUBJECT):
            break
        if member[ENTITY_BYTES:REGISTER_BYTES] != events:
            register = (b"" if joined else key) + member[:REGISTER_BYTES]
            position = position_in(member)
            writers[register].add(member[REGISTER_BYTES:_GROUP_BYTES])
            # Notes without a user share one tag, so each of theirs may be another owner's.
            lasts[register][position if key.endswith(NO_USER) else key + member[:_GROUP_BYTES]] = position
    for register, nodes in writers.items():
        if sum(branches[node] for node in nodes) > 1:
            yield from lasts[register].values()


class FactIndex:
    def __init__(self, views: Views, user_id: str | None) -> None:
        self._views = views
        self._tables = views.log.tables
        self._tags = views.user_tags(user_id)
        self._keys = [side + tag for side in (BY_SUBJECT, BY_VALUE) for tag in self._tags]

    def is_empty(self) -> bool:
        return not any(self._tables.count(Table.FACTS, BY_SUBJECT + tag) for tag in self._tags)

    def positions(self, register: bytes) -> tuple[int, ...]:
        return tuple(map(position_in, self._members(BY_SUBJECT, register)))

    def registers(self, subject: str | None = None, relation: str | None = None) -> list[bytes]:
        prefix = b"" if subject is None else entity_hash(subject)
        suffix = relation_hash(relation) if relation else b""
        lasts = (self._tables.last_members(Table.FACTS, BY_SUBJECT + tag, prefix, REGISTER_BYTES) for tag in self._tags)
        return sorted({key for member in itertools.chain(*lasts) if (key := member[:REGISTER_BYTES]).endswith(suffix)})

    def with_value(self, value: str) -> list[int]:
        return list(map(position_in, self._members(BY_VALUE, entity_hash(value))))

    def degree(self, entity: str, limit: int) -> int:
        """Counts how often an entity is a subject or a value, up to `limit`."""
        prefix, found = entity_hash(entity), 0
        for key in self._keys:
            found += len(list(itertools.islice(self._tables.members(Table.FACTS, key, prefix), limit - found)))
        return found

    def last_writes(self, subject: str, relation: str) -> dict[int, bytes]:
        """Returns, by branch, the id of the last op that wrote this register."""
        log = self._views.log
        register = register_key(subject, relation)
        positions = list[int]()
        for tag in self._tags:
            for member in self._tables.last_members(Table.FACTS, BY_SUBJECT + tag, register, _GROUP_BYTES):
                branch = log.chains.branches.get(log.place_of(position_in(member)).branch)
                forked = branch is None or len(log.chains.of(branch.chain)) > 1
                group = member[:_GROUP_BYTES]
                members = self._tables.members(Table.FACTS, BY_SUBJECT + tag, group) if forked else [member]
                positions += map(position_in, members)
        return {log.place_of(at).branch: op_id for at in sorted(positions) if (op_id := log.stored_id(at))}

    def _members(self, side: bytes, prefix: bytes) -> Iterator[bytes]:
        for tag in self._tags:
            yield from self._tables.members(Table.FACTS, side + tag, prefix)
