"""Listing conflicts, and settling one between facts."""

from collections.abc import Callable

from blake3 import blake3

from mnemule.crdt import hlc
from mnemule.crdt.assertions import Assertion, Source, fact_id, fold
from mnemule.crdt.errors import NotFoundError, quoted
from mnemule.crdt.registers import Belief
from mnemule.node.base.times import iso
from mnemule.node.core import circles, items, lookup
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.versions import StaleVersionError, version_of
from mnemule.node.facts import assertions, denials
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.results.facts import Conflict, Side
from mnemule.trace.facts.contested import contested_registers
from mnemule.trace.facts.derivation import Known
from mnemule.trace.facts.registers import Owner
from mnemule.trace.write.writer import Writer

_VERSION_BYTES = 8


def conflicts(knowledge: Knowledge) -> list[Conflict]:
    """Returns the conflicts between versions of notes, and then those between facts."""
    views = knowledge.views
    found = {
        winner.id: _conflict(knowledge, [winner, *losers])
        for owner, subject, relation in contested_registers(views, knowledge.node.log.registers)
        if knowledge.sight.reaches(owner.project)
        for winner, losers in knowledge.of(owner).rivals(subject, relation).items()
        if knowledge.holds(winner)
    }
    of_notes = [
        conflict | {"version": version_of(note)}
        for note in filter(knowledge.sight.allows, knowledge.node.log.catalogue.conflicted(views))
        for conflict in items.conflicts(note)
    ]
    return [*of_notes, *(found[winner] for winner in sorted(found))]


def _conflict(knowledge: Knowledge, rivals: list[Belief]) -> Conflict:
    winner = rivals[0]
    sides = {_wording(belief): _side(knowledge, belief) for belief in rivals}
    value, *losers = sides
    conflict = Conflict(id=id_text(winner.id), field=winner.says.relation, winner=value, losers=losers)
    conflict["version"] = _version(rivals)
    conflict["subject"] = knowledge.subject_of(winner)
    conflict["sides"] = list(sides.values())
    if winner.site is not None:
        conflict["site"] = winner.site
    owner = Owner.of(winner.versions[0].origin)
    if owner.project is not None:
        conflict["project"] = owner.project
    if owner.user_id:
        conflict["user_id"] = owner.user_id
    elif owner.agent_id:
        conflict["agent_id"] = owner.agent_id
    else:
        conflict["run_id"] = owner.name
    return conflict


def _wording(belief: Belief) -> str:
    return f"not {belief.says.value}".strip() if belief.says.negated else belief.says.value


def _side(knowledge: Knowledge, belief: Belief) -> Side:
    last = belief.versions[-1]
    return Side(
        value=_wording(belief),
        fact_id=id_text(belief.id),
        note_id=id_text(last.note),
        node=knowledge.node_of(last),
        at=iso(last.from_ms),
    )


def _version(rivals: list[Belief]) -> str:
    """Returns a token that changes whenever a side of the conflict does. It is the same on every node."""
    version_ids = (version.id for belief in rivals for version in belief.versions)
    return blake3(b"".join(version_ids)).hexdigest(_VERSION_BYTES)


def settle(node: Node, conflict_id: object, value: object, if_version: object) -> bytes:
    """Writes a note that keeps one value of a conflict between facts, and returns the id of the fact in it."""
    with node.store.read() as views:
        knowledge = Knowledge(node, views)
        rivals = _rivals(knowledge, conflict_id, if_version)
        kept = next((belief for belief in rivals if fold(_wording(belief)) == fold(str(value))), None)
        repetition = None
        if kept:
            repetition = denials.repetition(node, views, Known.stated(kept), _keeping(kept, knowledge.now_ms), None)

    def require_the_same_conflict(writer: Writer) -> None:
        _rivals(Knowledge(node, writer.views), conflict_id, _version(rivals))

    if repetition is None:
        return _assert_another(node, rivals[0], value, require_the_same_conflict)

    def write(writer: Writer) -> bytes:
        require_the_same_conflict(writer)
        return fact_id(repetition.write(writer).id, 0)

    return node.write(write)


def _assert_another(node: Node, winner: Belief, value: object, check: Callable[[Writer], None]) -> bytes:
    """States a value that is no side of a conflict, for the conflict's own owner, site and circle."""
    first = winner.versions[0]
    fact = assertions.given(node, first.says.subject, first.says.relation, value, Source.ASSERTED)
    at_its_site = circles.for_note(node, id_text(first.note)).with_policy(site=winner.site)
    return assertions.write(at_its_site, denials.scope_of(first.origin), fact, check)


def _rivals(knowledge: Knowledge, conflict_id: object, if_version: object) -> list[Belief]:
    """Returns the sides of a conflict, the winner first. Raises an error unless it is as the caller saw it."""
    wanted = lookup.note_id(conflict_id)
    notes = filter(None, map(knowledge.views.note_of, knowledge.views.naming(wanted) if wanted else ()))
    beliefs = (belief for note in filter(knowledge.sight.admits, notes) for _, belief in knowledge.of_note(note))
    winner = next((belief for belief in beliefs if belief.id == wanted and knowledge.holds(belief)), None)
    rivals = [winner, *losers] if winner and (losers := knowledge.rivals_of(winner).get(winner)) else []
    if if_version is not None and (not rivals or if_version != _version(rivals)):
        raise StaleVersionError("the conflict has changed or was settled since it was read; list the conflicts again")
    if not rivals:
        raise NotFoundError(f"no conflict between facts has the id {quoted(conflict_id)}; it may have been settled")
    return rivals


def _keeping(belief: Belief, now_ms: int) -> Assertion:
    """Returns the fact that keeps a belief from its own start, or from now if a wrong clock dated that."""
    says, last = belief.says, belief.versions[-1]
    is_believable = hlc.is_plausible(last.recorded_ms) and belief.from_ms is not None and belief.from_ms <= now_ms
    return Assertion(
        *says[:3],
        start=0,
        end=0,
        percent=100,
        single=says.single,
        negated=says.negated,
        source=Source.ASSERTED,
        from_ms=belief.from_ms if is_believable else None,
        to_ms=last.says.to_ms,
    )
