"""Dated events, plans, and the starts and ends of facts, in order of time."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from mnemule.crdt import hlc
from mnemule.crdt.assertions import EARLIEST_MS, EVENT, LATEST_MS, Tense
from mnemule.crdt.mentions import names_thing
from mnemule.crdt.registers import Belief
from mnemule.node.base.times import iso
from mnemule.node.facts.aliases import aliases
from mnemule.node.facts.keyword_lookup import KeywordLookup
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.facts.listings import Wanted, as_wanted
from mnemule.node.results import Moment

Kind = Literal["event", "began", "ended", "planned", "set_aside"]


class Turn(NamedTuple):
    """An entry of a timeline, before it is shown."""

    at_ms: int
    order: int  # Among entries of the same time.
    kind: Kind
    belief: Belief

    def place(self) -> tuple[int, int, bytes]:
        return self.at_ms, self.order, self.belief.id


def timeline(
    knowledge: Knowledge, wanted: Wanted, subject: str | None, since_ms: int | None, until_ms: int | None
) -> list[Moment]:
    window = window_of(since_ms, until_ms)

    def turning(subject: str | None, relation: str | None) -> Iterator[Belief]:
        for owner in knowledge.owners(wanted.scope):
            yield from as_wanted(wanted, knowledge.of(owner).turning(subject, relation, *window))

    if subject is None:
        beliefs = list(turning(None, None))
    else:
        events = _mentioning(knowledge, wanted, turning(None, EVENT), subject)
        beliefs = list({belief.id: belief for belief in (*turning(subject, None), *events)}.values())
    return [moment_of(knowledge, turn) for turn in sorted(turns_within(knowledge, beliefs, window), key=Turn.place)]


def window_of(since_ms: int | None, until_ms: int | None) -> tuple[int, int]:
    # A zone can carry the calendar's first or last day beyond it.
    earliest = EARLIEST_MS - hlc.DAY_MS if since_ms is None else since_ms
    latest = LATEST_MS + hlc.DAY_MS if until_ms is None else until_ms
    return earliest, latest


def turns_within(knowledge: Knowledge, beliefs: Iterable[Belief], window: tuple[int, int]) -> list[Turn]:
    earliest, latest = window
    return [
        Turn(at_ms, order, kind, belief)
        for belief in beliefs
        for at_ms, order, kind in _turns(knowledge, belief)
        if at_ms is not None and earliest <= at_ms <= latest
    ]


def _turns(knowledge: Knowledge, belief: Belief) -> Iterator[tuple[int | None, int, Kind]]:
    """Yields the times at which a belief shows, each with its order among entries of the same time."""
    says = belief.says
    if says.negated:
        return  # A denial shows as the end of what it denies.
    if belief.set_aside_by:
        yield belief.from_ms, 1, "set_aside"
    elif says.tense == Tense.PLANNED:
        yield belief.from_ms, 1, "planned"
    elif says.relation == EVENT:
        yield belief.from_ms, 1, "event"
    else:
        yield belief.from_ms, 1, "began"
        if not belief.is_current(knowledge.now_ms):
            yield belief.to_ms, 2 if belief.to_ms == belief.from_ms else 0, "ended"


def moment_of(knowledge: Knowledge, turn: Turn) -> Moment:
    at_ms, _, kind, belief = turn
    # A belief that was retired ends by the clock of the one that retired it.
    dating = belief.retired_by if kind == "ended" and belief.retired_by and belief.to_ms != belief.from_ms else belief
    return Moment(
        at=iso(at_ms),
        kind=kind,
        fact=knowledge.show(belief),
        in_conflict=knowledge.is_in_conflict(belief),
        wrong_clock=kind != "planned" and _is_by_a_wrong_clock(dating, at_ms, knowledge.now_ms),
    )


def _is_by_a_wrong_clock(belief: Belief, at_ms: int, now_ms: int) -> bool:
    """Whether a time lies in the future, or came from a clock that was never set. An old date in a text is right."""
    if at_ms > hlc.horizon_ms(now_ms):
        return True
    first = belief.versions[0]
    return at_ms < hlc.PLAUSIBLE_FROM_MS and first.origin.said_at is None and first.said_ms < hlc.PLAUSIBLE_FROM_MS


def _mentioning(knowledge: Knowledge, wanted: Wanted, events: Iterator[Belief], entity: str) -> list[Belief]:
    """Returns the events that mention an entity, as "we replaced the seal on pump 3" does."""
    names = aliases(knowledge, wanted.scope, KeywordLookup(knowledge.corpus(wanted.scope)), entity)
    return [belief for belief in events if any(names_thing(belief.says.value, name) for name in names)]
