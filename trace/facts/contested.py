"""Finding the registers that more than one branch has written. Only those can hold a conflict."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from mnemule.crdt.assertions import EVENT
from mnemule.crdt.names import name_key
from mnemule.crdt.ops import NO_USER, NOTE_STREAM
from mnemule.trace.db.tables import Table
from mnemule.trace.facts.fact_index import GROUP_BYTES, FactIndex, keys_by_subject, subject_at
from mnemule.trace.facts.register_cache import RegisterCache
from mnemule.trace.facts.registers import Owner, upheavals_of
from mnemule.trace.facts.versions import stated_at
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views.entries import ENTITY_BYTES, REGISTER_BYTES, WRITER_BYTES, relation_hash
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.series_rows import register_key

# After more ops than this, it is about as quick to look through the registers again.
CATCH_UP_MAX_OPS = 256
# A longer register is not read to find its projects, but tried in each of them.
READ_MAX_OPS = 48

Named = tuple[Owner, str, str]  # A register, by its owner, subject and relation.


class _Written(NamedTuple):
    """Who has written one spelling of a register."""

    key: bytes
    writers: set[bytes]
    last_positions: dict[bytes | int, int]


def contested_registers(views: Views, cache: RegisterCache) -> frozenset[Named]:
    """Returns the registers, of any owner, that more than one branch may have written.

    A register never stops being one of them, so only the ops since the last call are looked at.
    """
    log = views.log
    chains = (branch.chain for branch in log.chains.branches.values())
    branches = Counter(chain.node[:WRITER_BYTES] for chain in chains if chain.stream == NOTE_STREAM)
    if branches.total() < 2:
        return frozenset()
    memo = cache.memo(("contested", log.circle), (upheavals_of(views), branches.total()))
    end, known = memo.get("found", (None, frozenset()))
    if end is not None and 0 <= log.end - end <= CATCH_UP_MAX_OPS:
        written = _written_from(views, end) - known
        found = known.union(each for each in written if _has_several_writers(views, *each))
    else:
        found = frozenset(_with_their_owners(views, _contested_positions(views, branches)))
    memo["found"] = log.end, found
    return frozenset(found)


def _with_their_owners(views: Views, positions: Iterable[int]) -> Iterator[Named]:
    """Yields the registers that these ops write. A user's projects are filed as one, so it yields that of each."""
    projects_of = functools.cache(views.projects)

    @functools.cache
    def owners_of(user_id: str, key: bytes) -> set[Owner]:
        filed = list(itertools.islice(FactIndex(views, user_id).each_position(key), READ_MAX_OPS + 1))
        if len(filed) > READ_MAX_OPS:
            return {Owner(user_id, project=project) for project in (None, *projects_of(user_id))}
        return {Owner.of(note.origin) for note in map(views.note_of, filed) if note}

    for position in positions:
        if note := views.note_of(position):
            user_id = note.origin.user_id
            for fact in stated_at(views, position):
                others = owners_of(user_id, register_key(fact)) if user_id and projects_of(user_id) else set()
                yield from ((owner, *fact.register) for owner in {Owner.of(note.origin), *others})


def _has_several_writers(views: Views, owner: Owner, subject: str, relation: str) -> bool:
    return FactIndex(views, owner.user_id).has_several_writers(subject, relation)


def _written_from(views: Views, start: int) -> set[Named]:
    """Returns the registers that the notes state which an op has touched from this position on."""
    notes = filter(None, map(views.note_of, range(start, views.log.end)))
    stated = ((note, fact) for note in notes for write in note.stating for fact in write.edit.facts)
    return {(Owner.of(note.origin), *fact.register) for note, fact in stated if fact.relation != EVENT}


def _contested_positions(views: Views, branches: Counter[bytes]) -> Iterator[int]:
    """Yields a position in each such register. `branches` has the number of each writer's."""

    def is_contested(registers: Iterable[_Written]) -> bool:
        writers = {writer for register in registers for writer in register.writers}
        return sum(branches[writer] for writer in writers) > 1

    for of_one_relation in filter(is_contested, _by_user_and_relation(views)):
        # Two nodes may have written of one thing in two spellings, which only the ops can tell.
        alike = defaultdict(list)
        for register in of_one_relation:
            alike[_likeness(views, register)].append(register)
        for registers in filter(is_contested, alike.values()):
            yield from (position for register in registers for position in register.last_positions.values())


def _by_user_and_relation(views: Views) -> list[list[_Written]]:
    # After a join, one user has two tags.
    joined = len(views.fleets()) > 1
    events = relation_hash(EVENT)
    found = defaultdict[tuple[bytes, bytes], dict[bytes, _Written]](dict)
    for user, member in _last_writes(views):
        key, relation = member[:REGISTER_BYTES], member[ENTITY_BYTES:REGISTER_BYTES]
        if relation != events:
            register = found[b"" if joined else user, relation].setdefault(key, _Written(key, set(), {}))
            register.writers.add(member[REGISTER_BYTES:GROUP_BYTES])
            position = position_in(member)
            register.last_positions[position if user.endswith(NO_USER) else user + member[:GROUP_BYTES]] = position
    return [list(registers.values()) for registers in found.values()]


def _last_writes(views: Views) -> Iterator[tuple[bytes, bytes]]:
    """Yields each user's key with each writer's last entry in each register."""
    tables = views.log.tables
    for key in keys_by_subject(views):
        # Notes without a user share one tag, so each of theirs may be another owner's.
        if key.endswith(NO_USER):
            members: Iterable[bytes] = tables.members(Table.FACTS, key)
        else:
            members = tables.last_members(Table.FACTS, key, b"", GROUP_BYTES)
        yield from ((key, member) for member in members)


def _likeness(views: Views, register: _Written) -> Hashable:
    """Returns what all the names of a thing have in common: its first letter and its numbers, if it has any."""
    subject = subject_at(views, next(iter(register.last_positions.values())), register.key)
    if subject is None:
        return register.key
    key = name_key(subject)
    numbers = re.findall(r"\d+", key)
    return (key[0], *numbers) if numbers else key
