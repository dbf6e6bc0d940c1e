"""Listing the facts of a scope: those that hold, or all that ever did."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from mnemule.crdt.names import name_key
from mnemule.crdt.registers import Belief
from mnemule.node.facts.knowledge import Knowledge, in_scope, scope_holds
from mnemule.node.results import Fact
from mnemule.palace.source import Scope
from mnemule.trace.facts.derivation import Known
from mnemule.trace.facts.sites import site_key


class Wanted(NamedTuple):
    """Whose facts are asked for, and of which site. A site of None means all."""

    scope: Scope
    site: str | None = None

    def includes(self, site: str | None) -> bool:
        return self.site is None or site_key(site) == site_key(self.site)


def beliefs_of(knowledge: Knowledge, wanted: Wanted, subject: str | None, relation: str | None) -> Iterator[Belief]:
    for owner in knowledge.owners(wanted.scope):
        yield from as_wanted(wanted, knowledge.of(owner).beliefs(subject, relation))


def holding(knowledge: Knowledge, wanted: Wanted, subject: str | None, relation: str | None) -> Iterator[Belief]:
    for owner in knowledge.owners(wanted.scope):
        standing = knowledge.of(owner).standing(subject, relation, knowledge.as_of_ms)
        yield from filter(knowledge.holds, as_wanted(wanted, standing))


def as_wanted(wanted: Wanted, beliefs: Iterable[Belief]) -> Iterator[Belief]:
    """Yields the beliefs that a note of the scope states, without the notes of other agents or runs."""
    scope = wanted.scope
    for belief in beliefs:
        if not wanted.includes(belief.site):
            continue
        if scope.user is not None and scope.agent is None and scope.run is None:
            yield belief  # Its owner is this user, so all its notes are theirs.
        elif versions := [version for version in belief.versions if scope_holds(scope, version.origin[:3])]:
            yield belief if len(versions) == len(belief.versions) else replace(belief, versions=versions)


def shown_if_wanted(knowledge: Knowledge, wanted: Wanted, derived: Iterable[Known]) -> list[Fact]:
    """Returns the derived facts that rest on notes of the scope alone."""
    at_site = (known for known in derived if wanted.includes(known.site))
    in_reach = (known for known in at_site if all(in_scope(ground, wanted.scope) for ground in known.grounds))
    return list(map(knowledge.show_known, in_reach))


def facts(knowledge: Knowledge, wanted: Wanted, subject: str | None, relation: str | None, history: bool) -> list[Fact]:
    if history:
        until_ms = math.inf if knowledge.as_of_ms is None else knowledge.as_of_ms
        every = beliefs_of(knowledge, wanted, subject, relation)
        shown = [knowledge.show(belief) for belief in every if _known_from_ms(belief) <= until_ms]
    else:
        shown = list(map(knowledge.show, holding(knowledge, wanted, subject, relation)))
    for owner in knowledge.owners(wanted.scope):
        shown += shown_if_wanted(knowledge, wanted, knowledge.derived(owner, relation, subject))
    # Within a register they are in order of time already.
    return sorted(shown, key=register_of)


def _known_from_ms(belief: Belief) -> int:
    """Returns a belief's start or, for one that was only said to be over or planned, the earliest time that it has."""
    return next(ms for ms in (belief.from_ms, belief.to_ms, belief.versions[0].said_ms) if ms is not None)


def register_of(fact: Fact) -> tuple[str, ...]:
    return name_key(fact["subject"]), fact["relation"], fact.get("circle", ""), site_key(fact["site"])
