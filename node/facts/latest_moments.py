"""The end of a scope's whole timeline, found without holding all of its facts at once."""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mnemule.crdt.registers import Belief
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.facts.listings import Wanted, as_wanted
from mnemule.node.facts.timelines import Turn, moment_of, turns_within, window_of
from mnemule.node.results import Moment

# So many subjects share what is read. Fewer would read a note that names several of them more often.
SUBJECTS_AT_ONCE = 8


class LatestMoments(NamedTuple):
    moments: list[Moment]
    left_out: int


def latest_moments(
    new_knowledge: Callable[[], Knowledge], wanted: Wanted, since_ms: int | None, until_ms: int | None, limit: int
) -> LatestMoments:
    """Returns the last entries of the timeline of every subject. `new_knowledge` gives readers of one snapshot."""
    window = window_of(since_ms, until_ms)
    latest: list[Turn] = []
    count = 0
    for knowledge, beliefs in _in_portions(new_knowledge, wanted, window):
        turns = turns_within(knowledge, beliefs, window)
        count += len(turns)
        latest = heapq.nlargest(limit, [*latest, *turns], key=Turn.place)
    knowledge = new_knowledge()
    return LatestMoments([moment_of(knowledge, turn) for turn in reversed(latest)], count - len(latest))


def _in_portions(
    new_knowledge: Callable[[], Knowledge], wanted: Wanted, window: tuple[int, int]
) -> Iterator[tuple[Knowledge, list[Belief]]]:
    """Yields the beliefs that turn within a time, a few subjects at once. A reader keeps all that it has read."""
    for owner in new_knowledge().owners(wanted.scope):
        facts = new_knowledge().of(owner)
        # Several spellings may be one thing's.
        subjects = list({facts.things.subject_hashes(subject): subject for subject in facts.subjects()}.values())
        for start in range(0, len(subjects), SUBJECTS_AT_ONCE):
            knowledge = new_knowledge()
            portion = subjects[start : start + SUBJECTS_AT_ONCE]
            beliefs = (belief for subject in portion for belief in knowledge.of(owner).turning(subject, None, *window))
            yield knowledge, list(as_wanted(wanted, beliefs))
