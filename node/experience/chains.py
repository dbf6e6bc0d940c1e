"""The likeliest way out of a situation: a shortest path, where a step costs the negative log of its chance."""

import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

CHAIN_MAX_STEPS = 6
EXPLORED_MAX_STEPS = 200
# Beta(1, 1): before any trial, every rate of success is as likely as any other.
PRIOR_SUCCESSES = PRIOR_FAILURES = 1


def posterior_mean(successes: int, failures: int) -> float:
    """Returns the chance that the next trial works."""
    return (successes + PRIOR_SUCCESSES) / (successes + failures + PRIOR_SUCCESSES + PRIOR_FAILURES)


class Step(NamedTuple):
    """One action in one situation, with every trial of it."""

    id: str
    signature: str  # Of the situation.
    situation: str
    action: str
    outcome: str | None  # What it leads to when it works.
    outcome_signature: str | None
    successes: int
    failures: int
    notes: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()

    @property
    def confidence(self) -> float:
        return posterior_mean(self.successes, self.failures)


class Chain(NamedTuple):
    steps: tuple[Step, ...]
    confidence: float
    complete: bool  # False if it ends in a situation from which no way out is known.


# The steps that were tried in the situation that this one leads to, each with how surely it is that situation.
Onward = Callable[[Step], Sequence[tuple[Step, float]]]


def likeliest_chain(first: Step, onward: Onward) -> Chain:
    """Returns the likeliest chain from a step to an outcome that is no known situation, by Dijkstra's search."""
    arrival = itertools.count()
    queue: list[tuple[float, int, tuple[Step, ...]]] = [(-math.log(first.confidence), next(arrival), (first,))]
    left = {first.signature}
    for _ in range(EXPLORED_MAX_STEPS):
        if not queue:
            break
        cost, _, steps = heapq.heappop(queue)
        if not (following := onward(steps[-1])):
            return Chain(steps, math.exp(-cost), True)
        if len(steps) < CHAIN_MAX_STEPS:
            for step, match in following:
                if step.successes and step.signature not in left:
                    heapq.heappush(queue, (cost - math.log(step.confidence * match), next(arrival), (*steps, step)))
            left.update(step.signature for step, match in following if match == 1)
    return Chain((first,), first.confidence * posterior_mean(0, 0), False)
