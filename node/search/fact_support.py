"""Adds the facts' say to the index's hits: a note that states an answer comes before one that only has the words."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator

from mnemule.node.search.planner import Plan
from mnemule.palace.query.hit import Hit
from mnemule.trace.views.note_views import Views

# Facts are weighed against this many of the palace's best hits. A note further down counts as unmatched.
FUSED_HITS = 50
ANSWER_WEIGHT = 1.0
LIST_WEIGHT = 0.15  # One of many values says less than the only one.
# Facts don't say which of the things that someone likes are food. A model does, so such a list only gets a mention.
UNSORTED_LIST_WEIGHT = 0.02
STEP_SHARE = 0.6
NEARBY_WEIGHT = 0.1
NOTES_MAX_PER_FACT = 3


def with_facts(views: Views, plan: Plan, hits: Iterator[Hit]) -> Iterator[Hit]:
    """Returns the hits and the notes that the plan's facts speak for, best first."""
    if not plan.answers and not plan.nearby:
        return hits
    best = {hit.key: hit for hit in itertools.islice(hits, FUSED_HITS)}
    has_meaning = any("meaning" in hit.names for hit in best.values())
    support = _support(views, plan, UNSORTED_LIST_WEIGHT if has_meaning and plan.asks_for_a_kind else LIST_WEIGHT)
    scale = 1 / (1 + max(support.values(), default=0))
    first = [*best.values(), *(Hit(key, 0.0) for key in support if key not in best)]
    first.sort(key=lambda hit: -min((hit.score + support.get(hit.key, 0.0)) * scale, 1.0))
    fused = (_fuse(hit, support.get(hit.key, 0.0), scale) for hit in first)
    rest = (_fuse(hit, 0.0, scale) for hit in hits if hit.key not in support)
    return heapq.merge(fused, rest, key=lambda hit: -hit.score)


def _support(views: Views, plan: Plan, list_weight: float) -> dict[int, float]:
    """Returns, by note key, how strongly the facts speak for each note."""
    weights = defaultdict[bytes, float](float)
    direct = all(ground.says.single for known in plan.answers for ground in known.grounds)
    weight = ANSWER_WEIGHT if direct else list_weight
    backed = [(ground, weight) for known in plan.answers[-FUSED_HITS:] for ground in known.grounds]
    backed += [(ground, weight * STEP_SHARE) for known in plan.steps for ground in known.grounds]
    backed += [(belief, NEARBY_WEIGHT * rank) for belief, rank in plan.nearby]
    for belief, share in backed:
        for version in belief.versions[-NOTES_MAX_PER_FACT:]:
            weights[version.note] = max(weights[version.note], share)
    return {made[0][0]: share for note, share in sorted(weights.items()) if (made := views.creations(note))}


def _fuse(hit: Hit, support: float, scale: float) -> Hit:
    supported = hit.adding("facts", support) if support else hit
    return supported.scored(min(supported.score * scale, 1.0))
