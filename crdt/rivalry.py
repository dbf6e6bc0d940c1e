"""Conflicts between facts: values that were retired only by authors who didn't know of them."""

import math
from collections import defaultdict
from collections.abc import Iterator

from mnemule.crdt.assertions import Tense, fold
from mnemule.crdt.opset import Stretch
from mnemule.crdt.registers import Belief, Register, SeenBy, Version, ends, overlap


def rivals(register: Register, seen_by: SeenBy) -> dict[Belief, list[Belief]]:
    """Returns, for each standing belief, the concurrent beliefs that lost to it, in order of time."""
    if len({version.place.branch for version, _ in register.by_id.values()}) < 2:
        return {}
    standing = [belief for belief in register.beliefs if not belief.retired and belief.says.tense == Tense.CURRENT]
    found: defaultdict[Belief, list[Belief]] = defaultdict(list)
    for loser in reversed(dict.fromkeys(_unanswered(register, seen_by))):
        if winner := next((belief for belief in reversed(standing) if ends(belief.says, loser.says)), None):
            found[winner].append(loser)
    return dict(found)


def _unanswered(register: Register, seen_by: SeenBy) -> Iterator[Belief]:
    """Returns the retired beliefs with a version that nothing later has knowingly replaced, the latest first."""
    # A later value of a single-valued relation answers any value. Anything later answers the value that it is about.
    replacing = _Later()
    about = defaultdict[str, _Later](_Later)
    # Beside a person's word, an assistant's neither makes a conflict nor settles one.
    pairs = [pair for pair in register.by_id.values() if not pair[0].is_hearsay] or list(register.by_id.values())
    for version, belief in reversed(pairs):
        says = version.says
        value = fold(version.says.value)
        seen = list(seen_by(version))
        if says.tense == Tense.PLANNED:
            continue
        if says.tense == Tense.CURRENT and belief.retired:
            answered = (not says.negated and replacing.knows(version, seen)) or (
                value in about and about[value].knows(version, seen)
            )
            if not answered and not any(overlap(value, v) and later.knows(version, seen) for v, later in about.items()):
                yield belief
        if says.tense == Tense.CURRENT and says.single and not says.negated:
            replacing.add(version, seen)
        about[value].add(version, seen)


class _Later:
    """Some versions, reduced to where they are and how far they saw on each branch."""

    def __init__(self) -> None:
        self._first: dict[int, int] = {}
        self._saw: dict[int, int] = {}

    def add(self, version: Version, seen: list[Stretch]) -> None:
        branch, seq, _ = version.place
        self._first[branch] = min(seq, self._first.get(branch, seq))
        for branch, _, last in (*seen, version.place):
            self._saw[branch] = max(last, self._saw.get(branch, 0))

    def knows(self, version: Version, seen: list[Stretch]) -> bool:
        """Whether one of them saw this version; or it saw one of them, and so was backdated on purpose."""
        branch, seq, _ = version.place
        return seq <= self._saw.get(branch, 0) or any(self._first.get(b, math.inf) <= last for b, _, last in seen)
