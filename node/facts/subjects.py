"""The people, places and things that a scope has facts about, found without resolving those facts."""

from collections.abc import Iterator
from typing import NamedTuple

from mnemule.crdt.names import name_key
from mnemule.node.facts.knowledge import Knowledge, scope_holds
from mnemule.node.results.pages import Page, first_page
from mnemule.palace.source import Scope
from mnemule.trace.facts.registers import Owner
from mnemule.trace.views.entries import ENTITY_BYTES, entity_hash


class _Filed(NamedTuple):
    """A spelling of a subject in the index, which also lists notes that the reader may not see."""

    owner: Owner
    spelling: bytes
    statements: int


def subjects(knowledge: Knowledge, scope: Scope, limit: int) -> Page[str]:
    """Returns the names that the reader has facts about, with those that are most written about first."""
    return first_page(_names(knowledge, scope), limit)


def _names(knowledge: Knowledge, scope: Scope) -> Iterator[str]:
    filed = [each for owner in knowledge.owners(scope) for each in _filed_for(knowledge, owner)]
    given = set()
    for each in sorted(filed, key=lambda each: each.statements, reverse=True):
        name = _name_in_sight(knowledge, scope, each)
        if name is not None and name_key(name) not in given:
            given.add(name_key(name))
            yield name


def _filed_for(knowledge: Knowledge, owner: Owner) -> Iterator[_Filed]:
    index = knowledge.of(owner).index
    for spelling in dict.fromkeys(register[:ENTITY_BYTES] for register in index.registers()):
        yield _Filed(owner, spelling, sum(1 for _ in index.each_position(spelling)))


def _name_in_sight(knowledge: Knowledge, scope: Scope, filed: _Filed) -> str | None:
    """Returns the subject as a note that the reader sees has it now, or None if there is no such note."""
    facts = knowledge.of(filed.owner)
    for note in filter(None, map(knowledge.seen_note, facts.index.each_position(filed.spelling))):
        if Owner.of(note.origin) != filed.owner or not scope_holds(scope, note.origin[:3]):
            continue
        # A fact that borrows words may have its subject from a note that is hidden.
        own_writes = (write for write in note.stating if not note.lenders_of(write))
        for fact in (fact for write in own_writes for fact in write.edit.facts):
            if entity_hash(fact.subject) == filed.spelling:
                return facts.things.full_name(fact.subject)
    return None
