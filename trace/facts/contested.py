"""Finding the registers that more than one branch has written. Only those can hold a conflict."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from mnemule.crdt.assertions import EVENT
from mnemule.crdt.names import name_key
from mnemule.crdt.ops import NO_USER, NOTE_STREAM
from mnemule.trace.db.tables import Table
from mnemule.trace.facts.fact_index import GROUP_BYTES, subject_at
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views.entries import BY_SUBJECT, ENTITY_BYTES, REGISTER_BYTES, WRITER_BYTES, relation_hash
from mnemule.trace.views.note_views import Views


class _Written(NamedTuple):
    """Who has written one spelling of a register."""

    key: bytes
    writers: set[bytes]
    last_positions: dict[bytes | int, int]


def contested_positions(views: Views) -> Iterator[int]:
    """Yields a position in each register, of any user, that more than one branch may have written."""
    chains = (branch.chain for branch in views.log.chains.branches.values())
    branches = Counter(chain.node[:WRITER_BYTES] for chain in chains if chain.stream == NOTE_STREAM)
    if branches.total() < 2:
        return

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
    for user, member in views.log.tables.items(Table.FACTS, BY_SUBJECT):
        if not user.startswith(BY_SUBJECT):
            break
        key, relation = member[:REGISTER_BYTES], member[ENTITY_BYTES:REGISTER_BYTES]
        if relation != events:
            register = found[b"" if joined else user, relation].setdefault(key, _Written(key, set(), {}))
            register.writers.add(member[REGISTER_BYTES:GROUP_BYTES])
            position = position_in(member)
            # Notes without a user share one tag, so each of theirs may be another owner's.
            register.last_positions[position if user.endswith(NO_USER) else user + member[:GROUP_BYTES]] = position
    return [list(registers.values()) for registers in found.values()]


def _likeness(views: Views, register: _Written) -> Hashable:
    """Returns what all the names of a thing have in common: its first letter and its numbers, if it has any."""
    subject = subject_at(views, next(iter(register.last_positions.values())), register.key)
    if subject is None:
        return register.key
    key = name_key(subject)
    numbers = re.findall(r"\d+", key)
    return (key[0], *numbers) if numbers else key
