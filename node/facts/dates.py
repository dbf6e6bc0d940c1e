"""Settling a statement's date against what is known: a vague date, one that reads two ways, or a slow clock."""

from mnemule.crdt.assertions import Assertion, Tense, fold
from mnemule.crdt.edits import Edit
from mnemule.crdt.hlc import DAY_MS, to_ms
from mnemule.node.base.times import from_ms, parse_ms
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import Knowledge
from mnemule.trace.extract.statements import Statement
from mnemule.trace.facts.registers import Owner
from mnemule.trace.facts.sites import may_be_one_site, site_in
from mnemule.trace.store import Store

BATCH_MAX_EDITS = 256
CLOCKS_AGREE_MAX_MS = 60_000
YEAR_MS = 366 * DAY_MS


def placed(node: Node, edit: Edit, said: Statement, batch: list[Edit]) -> Statement:
    """Returns the statement with the start that fits what its register holds. `batch` is written just before it."""
    if said.tense != "current" or not said.valid_from:
        return said
    origin, site = edit.origin, site_in(edit.registers)
    goes_by_the_clock = said.counted_from_now and origin.said_at is None
    is_beside_others = not said.single and not said.negated and node.device.extractor.is_single(said.relation)
    if not (said.single or said.negated or goes_by_the_clock or is_beside_others):
        return said
    with node.store.read() as views:
        facts = Knowledge(node, views, agent_id=origin.agent_id).of(Owner.of(origin))
        versions = facts.versions_since(said.subject, said.relation, to_ms(said.valid_from))
    at_its_site = (version for version in versions if may_be_one_site(version.site, site))
    contrary = [version for version in at_its_site if _differs(version.says, said)]
    later_ms = [max(v.from_ms, v.recorded_ms) for v in contrary if v.from_ms > to_ms(said.valid_from)]
    if goes_by_the_clock and later_ms and _is_lost_in_skew(said, max(later_ms) - node.store.wall_ms(), node.store):
        return said._replace(valid_from=None, begun_by=None)  # Undated, it comes after all that its node has seen.
    held_ms = [version.from_ms for version in contrary] + _held_in(batch[-BATCH_MAX_EDITS:], said)
    if is_beside_others and any(since_ms > to_ms(said.valid_from) for since_ms in held_ms):
        return said._replace(valid_from=None, begun_by=None)  # Or the value that it joins would retire it.
    if not (said.single or said.negated):
        return said
    return _within_its_period(_in_its_likelier_reading(said, held_ms), held_ms)


def _differs(fact: Assertion, said: Statement) -> bool:
    return fact.tense == Tense.CURRENT and (fold(fact.value), fact.negated) != (fold(said.value), said.negated)


def _held_in(batch: list[Edit], said: Statement) -> list[int]:
    """Returns the times at which the notes of a batch say that something else held."""
    register = fold(said.subject), said.relation
    times = []
    for edit in batch:
        for fact in () if edit.flags else edit.facts:
            if fact.register == register and _differs(fact, said):
                times.append(fact.from_ms or parse_ms(edit.origin.said_at, "its time"))
    return [time for time in times if time is not None]


def _is_lost_in_skew(said: Statement, lead_ms: int, store: Store) -> bool:
    """Whether a "yesterday" can't be trusted to place it, since what it would precede is ahead of this clock.

    How far the clock is behind can't be known, only that it is. "Five years ago" still places a fact.
    """
    assert said.valid_from
    ago_ms = store.now_ms() - to_ms(said.begun_by or said.valid_from)
    return lead_ms > CLOCKS_AGREE_MAX_MS and ago_ms <= (YEAR_MS if lead_ms >= DAY_MS else DAY_MS)


def _in_its_likelier_reading(said: Statement, held_ms: list[int]) -> Statement:
    """Picks between two readings of a date: joining a firm "on 05/03" after leaving one in April means May."""
    start, other = said.valid_from, said.or_from
    if not (start and other and said.begun_by):
        return said
    if any(to_ms(said.begun_by) <= since_ms < to_ms(other) + DAY_MS for since_ms in held_ms):
        return said._replace(valid_from=other, begun_by=other + (said.begun_by - start))
    return said


def _within_its_period(said: Statement, held_ms: list[int]) -> Statement:
    """Moves a vague start, such as "last month", to after the last time in that period when another value held."""
    if not said.valid_from or not said.begun_by:
        return said
    start_ms, end_ms = to_ms(said.valid_from), to_ms(said.begun_by)
    inside = [since_ms for since_ms in held_ms if start_ms <= since_ms < end_ms]
    return said._replace(valid_from=from_ms(max(inside) + 1)) if inside else said
