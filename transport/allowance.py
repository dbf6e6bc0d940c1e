"""The limit on what a member takes from a device that has been revoked. See docs/internals/managed.md.

It applies only to runs that no present member vouches for. What one member has taken in, the others take from it in
full, so that they still come to hold the same. A run that is refused stays where it was, and is offered again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from mnemule.crdt.chains import Chains, Head
from mnemule.crdt.ops import Chain
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.roster import Roster
from mnemule.crdt.runs import Author, Run
from mnemule.transport.replica import Replica

HELD_MAX_CHANGES = 20_000
HELD_MAX_BYTES = 32 * 1024 * 1024
# Anyone can make up a key, so all the authors that were never members share one allowance.
_STRANGERS = b""


@dataclass
class _Usage:
    changes: int = 0
    size: int = 0

    def add(self, run: Run) -> None:
        self.changes += len(run.ops)
        self.size += run.size


class Allowance:
    """Counts, by device, the changes that are here without effect. It lives for one exchange, under one roster."""

    def __init__(self, roster: Roster, replicas: Callable[[], list[Replica]]) -> None:
        self.roster = roster
        self._replicas = replicas
        self._open_nodes = {node: key for key, member in roster.members.items() for node in member.open_nodes}
        # By chain, the highest number that an admin has put in force, and how far runs have been admitted for that.
        self._cutoffs = {head.chain: head.seq for head in sorted(roster.cutoffs, key=lambda head: head.seq)}
        self._reached: dict[Chain, int] = {}

    def admits(self, run: Run, chains: Chains) -> bool:
        """Whether the run may be taken in. If so, it is counted."""
        if self._is_exempt(run.author) or chains.find(Head.of(run.ops[-1])):
            return True
        if self._leads_to_cutoff(run, chains):
            self._reached[run.ops[0].chain] = run.ops[-1].seq
            return True
        usage = self._usage[self._device_of(run.author)]
        if usage.changes >= HELD_MAX_CHANGES or usage.size >= HELD_MAX_BYTES:
            return False
        usage.add(run)
        return True

    def refusal(self, author: Author) -> str:
        """Returns the warning for a run of this author's that was not admitted."""
        member = self.roster.members.get(self._device_of(author))
        who = repr(member.name) if member else "nodes that are no members"
        limit = f"{HELD_MAX_CHANGES:,} changes or {HELD_MAX_BYTES >> 20} MiB"
        return f"the limit of {limit} is held from {who}, so the rest is left until an admin has accepted those"

    def _leads_to_cutoff(self, run: Run, chains: Chains) -> bool:
        """Whether the run has numbers that are in force and not taken yet. No acceptance could make room for those."""
        first = run.ops[0]
        taken = max([self._reached.get(first.chain, 0), *(branch.last for branch in chains.of(first.chain))])
        return taken < first.seq <= self._cutoffs.get(first.chain, 0)

    @cached_property
    def _usage(self) -> defaultdict[bytes, _Usage]:
        usage = defaultdict[bytes, _Usage](_Usage)
        for replica in self._replicas():
            for run in self._held_runs(replica):
                usage[self._device_of(run.author)].add(run)
        return usage

    def _held_runs(self, replica: Replica) -> Iterator[Run]:
        """Yields the runs, cut to fit, that lie beyond every cutoff and whose authors are no present members."""
        chains = replica.chains()
        settled = OpSet.union(map(chains.path, self.roster.cutoffs | self.roster.open_heads))
        # Until a cutoff's head is here, the chain's first branch may be the way to it.
        for head in chains.unknown(self.roster.cutoffs):
            settled |= OpSet(Stretch(branch.number, 1, head.seq) for branch in chains.of(head.chain)[:1])
        for stretch in chains.everything() - settled:
            for run in replica.runs(stretch, lambda: None):
                if self._is_exempt(run.author):
                    break
                yield _within(run, stretch)

    def _is_exempt(self, author: Author) -> bool:
        member = self.roster.members.get(self._device_of(author))
        return member is not None and member.is_active

    def _device_of(self, author: Author) -> bytes:
        key = author.public_key if author.badge else self._open_nodes.get(author.node, _STRANGERS)
        member = self.roster.members.get(key)
        return key if member and member.is_admitted else _STRANGERS


def _within(run: Run, stretch: Stretch) -> Run:
    return run._replace(ops=[op for op in run.ops if stretch.first <= op.seq <= stretch.last])
