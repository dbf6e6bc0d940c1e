"""Listing facts: current, past, in conflict, about one entity, or in order of time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from mnemule.crdt.assertions import EVENT, Tense, fold
from mnemule.crdt.ops import Kind
from mnemule.crdt.registers import Belief
from mnemule.node.base.times import iso
from mnemule.node.core import items
from mnemule.node.core.items import id_text
from mnemule.node.facts.knowledge import Knowledge, in_scope, scope_holds
from mnemule.node.results import Conflict, Dependency, Dossier, Fact, Item, Moment
from mnemule.palace.source import Scope
from mnemule.trace.facts.fact_index import shared_registers
from mnemule.trace.facts.registers import Owner
from mnemule.trace.facts.versions import stated_at

DEPENDENCY_RELATIONS = ("depends_on", "uses", "part_of", "reports_to")


def _beliefs(knowledge: Knowledge, scope: Scope, subject: str | None, relation: str | None) -> Iterator[Belief]:
    for owner in knowledge.owners(scope):
        yield from _as_said_in(scope, knowledge.of(owner).beliefs(subject, relation))


def _as_said_in(scope: Scope, beliefs: list[Belief]) -> Iterator[Belief]:
    """Yields the beliefs that a note of the scope states, without the notes of other agents or runs."""
    for belief in beliefs:
        if versions := [version for version in belief.versions if scope_holds(scope, version.origin[:3])]:
            yield belief if len(versions) == len(belief.versions) else replace(belief, versions=versions)


def _derived(knowledge: Knowledge, scope: Scope, subject: str | None, relation: str | None) -> list[Fact]:
    found = (known for owner in knowledge.owners(scope) for known in knowledge.derived(owner, relation, subject))
    return [knowledge.show_known(known) for known in found if all(in_scope(ground, scope) for ground in known.grounds)]


def facts(knowledge: Knowledge, scope: Scope, subject: str | None, relation: str | None, history: bool) -> list[Fact]:
    until_ms = math.inf if knowledge.as_of_ms is None else knowledge.as_of_ms
    shown = [
        knowledge.show(belief)
        for belief in _beliefs(knowledge, scope, subject, relation)
        if (_known_from_ms(belief) <= until_ms if history else knowledge.holds(belief))
    ]
    # Within a register they are in order of time already.
    return sorted(shown + _derived(knowledge, scope, subject, relation), key=_register_of)


def _known_from_ms(belief: Belief) -> int:
    """Returns a belief's start or, for one that was only said to be over or planned, the earliest time that it has."""
    return next(ms for ms in (belief.from_ms, belief.to_ms, belief.versions[0].said_ms) if ms is not None)


def _register_of(fact: Fact) -> tuple[str, str]:
    return fold(fact["subject"]), fact["relation"]


def timeline(
    knowledge: Knowledge, scope: Scope, subject: str | None, since_ms: int | None, until_ms: int | None
) -> list[Moment]:
    moments = []
    for belief in _beliefs(knowledge, scope, None, None) if subject is None else _involving(knowledge, scope, subject):
        says = belief.says
        if says.negated:
            continue  # A denial shows as the end of what it denies.
        start = Moment(at="", kind="began", fact=knowledge.show(belief))
        if says.tense == Tense.PLANNED or says.relation == EVENT:
            start["kind"] = "planned" if says.tense == Tense.PLANNED else "event"
        dated = [(belief.from_ms, 1, start)]
        if start["kind"] == "began" and belief.to_ms is not None and not belief.is_current(knowledge.now_ms):
            dated.append((belief.to_ms, 2 if belief.to_ms == belief.from_ms else 0, {**start, "kind": "ended"}))
        moments += [(at_ms, order, moment) for at_ms, order, moment in dated if at_ms is not None]
    window = (-math.inf if since_ms is None else since_ms, math.inf if until_ms is None else until_ms)
    moments.sort(key=lambda entry: (*entry[:2], entry[2]["fact"]["id"]))
    return [{**moment, "at": iso(at_ms)} for at_ms, _, moment in moments if window[0] <= at_ms <= window[1]]


def _involving(knowledge: Knowledge, scope: Scope, entity: str) -> list[Belief]:
    """Returns an entity's beliefs, and the events that mention it, as "we replaced the seal on pump 3" does."""
    events = _beliefs(knowledge, scope, None, EVENT)
    mentioning = (belief for belief in events if f" {fold(entity)} " in f" {fold(belief.says.value)} ")
    return list({belief.id: belief for belief in (*_beliefs(knowledge, scope, entity, None), *mentioning)}.values())


def dossier(knowledge: Knowledge, scope: Scope, entity: str, notes: list[Item]) -> Dossier:
    own = list(_beliefs(knowledge, scope, entity, None))
    derived = _derived(knowledge, scope, None, None)
    current = [knowledge.show(belief) for belief in own if knowledge.holds(belief)]
    current += [fact for fact in derived if fold(fact["subject"]) == fold(entity)]
    mentions = [
        knowledge.show(belief)
        for owner in knowledge.owners(scope)
        for belief in _as_said_in(scope, knowledge.of(owner).with_value(entity))
        if knowledge.holds(belief)
    ]
    mentions += [fact for fact in derived if fold(fact["value"]) == fold(entity)]
    links = [
        knowledge.show(belief)
        for relation in DEPENDENCY_RELATIONS
        for belief in _beliefs(knowledge, scope, None, relation)
        if knowledge.affirms(belief)
    ]
    links += [fact for fact in derived if fact["relation"] in DEPENDENCY_RELATIONS]
    return Dossier(
        entity=entity,
        facts=sorted(current, key=_register_of),
        mentions=sorted(mentions, key=_register_of),
        history=sorted((knowledge.show(belief) for belief in own if not knowledge.holds(belief)), key=_register_of),
        depends_on=_walk(entity, [(link["subject"], link["value"], link) for link in links]),
        needed_by=_walk(entity, [(link["value"], link["subject"], link) for link in links]),
        notes=notes,
    )


def _walk(entity: str, links: list[tuple[str, str, Fact]]) -> list[Dependency]:
    """Returns all that the links lead to from an entity, the nearest first."""
    leading_from = defaultdict(list)
    for start, end, fact in links:
        leading_from[fold(start)].append((end, fact))
    found = []
    frontier = [fold(entity)]
    seen = set(frontier)
    depth = 0
    while frontier:
        steps = sorted((step for start in frontier for step in leading_from[start]), key=lambda step: fold(step[0]))
        frontier = []
        depth += 1
        for end, fact in steps:
            if fold(end) not in seen:
                seen.add(fold(end))
                frontier.append(fold(end))
                found.append(Dependency(entity=end, depth=depth, fact=fact))
    return found


def conflicts(knowledge: Knowledge) -> list[Conflict]:
    """Returns the conflicts between versions of notes, and then those between facts."""
    views = knowledge.views
    registers: set[tuple[Owner, str, str]] = set()
    for position in shared_registers(views):
        if (note := views.note_of(position)) and knowledge.sight.reaches(note.origin.project):
            registers.update((Owner.of(note.origin), *fact.register) for fact in stated_at(views, position))
    found = {
        winner.id: _conflict(owner, [winner, *losers])
        for owner, subject, relation in registers
        for winner, losers in knowledge.of(owner).rivals(subject, relation).items()
        if knowledge.holds(winner)
    }
    updated = filter(knowledge.sight.allows, views.notes_touched_by(Kind.UPDATE))
    of_notes = [conflict for note in updated for conflict in items.conflicts(note)]
    return of_notes + [found[winner] for winner in sorted(found)]


def _conflict(owner: Owner, rivals: list[Belief]) -> Conflict:
    winner, *losers = (f"not {b.says.value}".strip() if b.says.negated else b.says.value for b in rivals)
    says = rivals[0].says
    conflict = Conflict(
        id=id_text(rivals[0].id), field=says.relation, winner=winner, losers=list(dict.fromkeys(losers))
    )
    conflict["subject"] = says.subject
    if owner.project is not None:
        conflict["project"] = owner.project
    if owner.user_id:
        conflict["user_id"] = owner.user_id
    elif owner.agent_id:
        conflict["agent_id"] = owner.agent_id
    else:
        conflict["run_id"] = owner.name
    return conflict
