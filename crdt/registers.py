"""Bi-temporal registers: all that was said of one subject and relation, as windows of time.

See docs/internals/facts.md.
"""

import bisect
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mnemule.crdt.assertions import ENRICHED_MAX_PERCENT, Assertion, Source, Tense, fold
from mnemule.crdt.circles import MAIN
from mnemule.crdt.edits import Origin
from mnemule.crdt.hlc import PLAUSIBLE_FROM_MS, PLAUSIBLE_UNTIL_MS
from mnemule.crdt.opset import Stretch

Rank = tuple[int, bytes, int]  # An op's stamp and id, and a place in that op.


class Version(NamedTuple):
    """One assertion, with the op and the note that it came in."""

    id: bytes
    says: Assertion
    note: bytes
    origin: Origin
    said_ms: int
    recorded_ms: int
    rank: Rank  # Breaks ties in time.
    place: Stretch
    site: str | None = None  # Only for a fact about a thing.
    circle: bytes = MAIN

    @property
    def from_ms(self) -> int:
        return self.said_ms if self.says.from_ms is None else self.says.from_ms

    @property
    def order(self) -> tuple[int, Rank, bytes]:
        return self.from_ms, self.rank, self.id

    @property
    def follows_what_it_saw(self) -> bool:
        return not self.says.dated and self.says.tense != Tense.PLANNED

    @property
    def is_hearsay(self) -> bool:
        """Whether an assistant said it, of anyone but itself. That may be a guess, so it outweighs nobody's word."""
        if self.origin.role != "assistant" or self.says.source != Source.TEXT:
            return False
        own_name = fold(self.origin.actor_id or "")
        return not own_name or fold(self.says.subject).partition("'s ")[0] != own_name


@dataclass(eq=False)
class Belief:
    """A value and the window in which it held. It equals itself as another reading of its register gives it."""

    versions: list[Version]  # The first stated it; the others repeat it.
    from_ms: int | None
    to_ms: int | None
    retired: bool = False  # Otherwise it holds until `to_ms`, if it has one.
    retired_by: "Belief | None" = None
    set_aside_by: Version | None = None  # The settlement of a conflict, by which this never held.
    retires: list[bytes] = field(default_factory=list)  # The ids of those that it has retired, in order of time.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Belief) and self.id == other.id and len(self.versions) == len(other.versions)

    def __hash__(self) -> int:
        return hash(self.versions[0].id)

    @property
    def id(self) -> bytes:
        return self.versions[0].id

    @property
    def says(self) -> Assertion:
        return self.versions[0].says

    @property
    def site(self) -> str | None:
        return self.versions[0].site

    @property
    def circle(self) -> bytes:
        return self.versions[0].circle

    @property
    def confidence(self) -> float:
        """How sure the belief is. Each note that states it takes its share of the doubt away."""
        by_note = {version.note: version.says for version in self.versions}.values()
        confidence = 1 - math.prod(1 - says.percent / 100 for says in by_note)
        guessed = all(says.source == Source.ENRICHED for says in by_note)
        return min(confidence, ENRICHED_MAX_PERCENT / 100) if guessed else confidence

    @property
    def is_hearsay(self) -> bool:
        return all(version.is_hearsay for version in self.versions)

    def is_current(self, now_ms: int) -> bool:
        """Whether the belief holds at this time. Its start is not compared with the clock, which may be wrong."""
        return not self.retired and self.says.tense == Tense.CURRENT and (self.to_ms is None or now_ms < self.to_ms)

    def held_during(self, since_ms: float, until_ms: float) -> bool:
        if self.from_ms is None or self.says.tense == Tense.PLANNED or self.from_ms > until_ms:
            return False
        return self.to_ms is None or max(since_ms, self.from_ms) < self.to_ms

    def retire(self, at_ms: int, by: "Belief | None" = None) -> None:
        end_ms = at_ms if self.to_ms is None else min(at_ms, self.to_ms)
        self.retired, self.retired_by = True, by
        self.to_ms = end_ms if self.from_ms is None else max(end_ms, self.from_ms)


class Register(NamedTuple):
    beliefs: list[Belief]  # In order of time.
    by_id: dict[bytes, tuple[Version, Belief]]  # Likewise.


# The ops that a version's author had seen. Each stretch starts where its branch does.
SeenBy = Callable[[Version], Iterable[Stretch]]


def resolve(versions: Iterable[Version], seen_by: SeenBy) -> Register:
    """Returns the beliefs that these versions of one register amount to, in whatever order they are given."""
    ordered = sorted(versions, key=lambda version: version.order)
    # The usual case needs no look at causality: one branch, written in the order of time.
    if all(a.place.branch == b.place.branch and a.place <= b.place for a, b in itertools.pairwise(ordered)):
        timed: Iterable[tuple[Version, int]] = ((version, version.from_ms) for version in ordered)
    else:
        ordered = _ties_by_cause(_with_unset_clocks_set(ordered, seen_by), seen_by)
        timed = _causes_first(ordered, seen_by, lambda version: version.follows_what_it_saw)
    timeline = _Timeline()
    by_id = {version.id: (version, timeline.add(version, at_ms)) for version, at_ms in timed}
    return Register(timeline.beliefs, by_id)


def ends(new: Assertion, old: Assertion) -> bool:
    """Whether the two can't both hold."""
    if new.negated or old.negated:
        return new.negated != old.negated and overlap(fold(new.value), fold(old.value))
    return new.single and fold(new.value) != fold(old.value)


def overlap(one: str, other: str) -> bool:
    """Whether one value is whole words of the other, so that "the bike" can end "red bike". Empty ends all."""
    return not one or not other or f" {one} " in f" {other} " or f" {other} " in f" {one} "


def _by_branch(versions: list[Version]) -> defaultdict[int, list[Version]]:
    branches = defaultdict(list)
    for version in sorted(versions, key=lambda version: version.place):
        branches[version.place.branch].append(version)
    return branches


def _with_unset_clocks_set(versions: list[Version], seen_by: SeenBy) -> list[Version]:
    """Returns the versions, with each that an unset clock dated moved to the latest believable time that it saw."""
    unset = {v.id: v for v in versions if v.follows_what_it_saw and v.from_ms < PLAUSIBLE_FROM_MS}
    if not unset:
        return versions
    branches = _by_branch([v for v in versions if v.from_ms < PLAUSIBLE_UNTIL_MS and v.says.tense != Tense.PLANNED])
    latest = {number: list(itertools.accumulate((v.from_ms for v in held), max)) for number, held in branches.items()}
    for version in unset.values():
        counts = ((b, bisect.bisect(branches[b], last, key=lambda v: v.place.last)) for b, _, last in seen_by(version))
        times = [version.said_ms, *(latest[branch][count - 1] for branch, count in counts if count)]
        unset[version.id] = version._replace(said_ms=max(times))
    return sorted((unset.get(version.id, version) for version in versions), key=lambda version: version.order)


def _ties_by_cause(ordered: list[Version], seen_by: SeenBy) -> list[Version]:
    """Returns the versions with those of one date in the order of their causes.

    Of two versions with one date, the one that saw the other is the later, whichever has the later stamp.
    """
    result: list[Version] = []
    for _, group in itertools.groupby(ordered, lambda version: version.from_ms):
        tied = list(group)
        result += [version for version, _ in _causes_first(tied, seen_by, _is_said_anew)] if tied[1:] else tied
    return result


def _is_said_anew(version: Version) -> bool:
    """Whether the version is a fresh statement. What a model has read in an old note keeps that note's place."""
    return version.says.source != Source.ENRICHED


def _causes_first(
    ordered: list[Version], seen_by: SeenBy, follows: Callable[[Version], bool]
) -> Iterator[tuple[Version, int]]:
    """Yields the versions in order, each with the time when it takes effect.

    One that `follows` comes after what it saw, whatever clocks said.
    """
    waiting = {branch: deque(versions) for branch, versions in _by_branch(ordered).items()}
    placed: set[bytes] = set()

    def awaited(version: Version) -> Iterator[Version]:
        for branch, _, last in seen_by(version) if follows(version) else ():
            queue = waiting.get(branch, deque())
            while queue and queue[0].id in placed:
                queue.popleft()
            yield from (v for v in itertools.takewhile(lambda v: v.place.last <= last, queue) if v.id not in placed)  # noqa: B023 - used at once

    for next_in_time in ordered:
        stack = [next_in_time]
        while stack:
            if stack[-1].id in placed:
                stack.pop()
            elif causes := sorted(awaited(stack[-1]), key=lambda version: version.order, reverse=True):
                stack += causes
            else:
                placed.add(stack[-1].id)
                yield stack.pop(), next_in_time.from_ms


def _is_the_same_spell(past: Assertion, belief: Belief) -> bool:
    """Whether a past value tells of this belief's period: it has no start, and no end that the dates rule out."""
    if past.negated or past.from_ms is not None:
        return False
    if past.to_ms is None or belief.retired:
        return past.to_ms in (None, belief.to_ms)
    return not belief.says.dated or belief.versions[0].from_ms <= past.to_ms


class _Timeline:
    def __init__(self) -> None:
        self.beliefs: list[Belief] = []
        self._open: dict[bool, dict[str, Belief]] = {False: {}, True: {}}  # By whether negated, then by value.
        self._last: dict[str, Belief] = {}  # By value, the latest that affirmed it, retired or not.

    def add(self, version: Version, at_ms: int) -> Belief:
        says, value = version.says, fold(version.says.value)
        if says.tense == Tense.PLANNED:
            return self._new(version, says.from_ms)
        if version.is_hearsay and (contrary := self._contrary_to(says, value, at_ms)):
            overruled = self._new(version, version.from_ms if says.dated else at_ms)
            overruled.retire(overruled.from_ms or at_ms, contrary)
            return overruled
        if says.tense == Tense.PAST:
            return self._add_past(version, value, at_ms)
        belief = self._open[says.negated].get(value)
        if belief and (belief.to_ms is None or at_ms < belief.to_ms):
            belief.versions.append(version)
            if says.to_ms is not None and (belief.is_hearsay or not version.is_hearsay):
                belief.to_ms = says.to_ms
            if belief.from_ms is not None and not says.dated:
                belief.from_ms = min(belief.from_ms, at_ms)
            if says.negated:  # It has ended all that it was aimed at.
                return belief
            says = says._replace(single=says.single and not says.restates)
        else:
            belief = self._open[says.negated][value] = self._new(version, version.from_ms if says.dated else at_ms)
        if not says.negated:
            self._last[value] = belief
        elif (last := self._last.get(value)) and last.retired and last.versions[-1].place == version.place:
            # "I used to like tea" is a past value and its denial, and the first has done the ending.
            last.retired_by = last.retired_by or belief
            return belief
        for negated, old in self._ended_by(says, value):
            self._open[negated].pop(old).retire(at_ms, belief)
        return belief

    def _contrary_to(self, hearsay: Assertion, value: str, at_ms: int) -> Belief | None:
        """Returns what a person has said, and still holds, that this hearsay would end."""
        if hearsay.tense == Tense.PAST:
            ended = [(False, value)] if value in self._open[False] else []
        else:
            is_repeat = value in self._open[hearsay.negated]
            ended = [] if is_repeat and hearsay.restates else self._ended_by(hearsay, value)
        beliefs = (self._open[negated][old] for negated, old in ended)
        holding = (belief for belief in beliefs if belief.to_ms is None or at_ms < belief.to_ms)
        return next((belief for belief in holding if not belief.is_hearsay), None)

    def _ended_by(self, says: Assertion, value: str) -> list[tuple[bool, str]]:
        if says.negated and value in self._open[False]:
            return [(False, value)]  # Where both hold, "not tea" leaves "green tea" alone.
        ended = [(not says.negated, old) for old in self._open[not says.negated] if overlap(value, old)]
        if says.single and not says.negated:
            ended += [(False, old) for old in self._open[False] if old != value]
        return ended

    def _add_past(self, version: Version, value: str, at_ms: int) -> Belief:
        """Records a value that is said to be over. That ends it if it held, and leaves every other value alone."""
        says = version.says
        if (belief := self._last.get(value)) and _is_the_same_spell(says, belief):
            belief.versions.append(version)
            self._open[False].pop(value, None)
        else:
            belief = self._new(version, says.from_ms)
            at_ms = at_ms if says.from_ms is None else version.said_ms
            if not says.negated:
                self._last.setdefault(value, belief)
        if not belief.retired:
            belief.retire(at_ms if says.to_ms is None else says.to_ms)
        return belief

    def _new(self, version: Version, from_ms: int | None) -> Belief:
        self.beliefs.append(Belief([version], from_ms, version.says.to_ms))
        return self.beliefs[-1]
