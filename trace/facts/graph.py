"""Facts as edges between entities, and Personalized PageRank over the part near a query."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from mnemule.crdt.assertions import fold
from mnemule.crdt.registers import Belief

HOPS_MAX = 3
ENTITIES_MAX = 32
RESTART_SHARE = 0.3
ROUNDS = 12


def edges_near(seeds: list[str], edges_of: Callable[[str], Iterable[Belief]]) -> list[Belief]:
    edges: dict[bytes, Belief] = {}
    visited, frontier = set[str](), sorted(set(map(fold, seeds)))
    for _ in range(HOPS_MAX):
        frontier = frontier[: ENTITIES_MAX - len(visited)]
        visited.update(frontier)
        found = [belief for entity in frontier for belief in edges_of(entity)]
        edges.update((belief.id, belief) for belief in found)
        frontier = sorted({end for belief in found for end in ends(belief)} - visited)
    return [edges[edge_id] for edge_id in sorted(edges)]


def edge_ranks(seeds: list[str], edges: list[Belief]) -> list[tuple[Belief, float]]:
    """Returns each edge with its share of a random walk that keeps returning to the seeds. The busiest gets 1."""
    neighbours = defaultdict(list)
    for subject, value in map(ends, edges):
        neighbours[subject].append(value)
        neighbours[value].append(subject)
    starts = sorted(set(map(fold, seeds)) & neighbours.keys())
    rank = dict.fromkeys(starts, 1.0)
    for _ in range(ROUNDS):
        spread = defaultdict(float, dict.fromkeys(starts, RESTART_SHARE))
        for entity, mass in rank.items():
            for neighbour in neighbours[entity]:
                spread[neighbour] += (1 - RESTART_SHARE) * mass / len(neighbours[entity])
        rank = spread
    flows = [sum(rank.get(end, 0.0) / len(neighbours[end]) for end in ends(edge)) for edge in edges]
    most = max(flows, default=0.0)
    return [(edge, flow / most) for edge, flow in zip(edges, flows, strict=True) if flow]


def ends(belief: Belief) -> tuple[str, str]:
    return fold(belief.says.subject), fold(belief.says.value)
