"""The shape of a node's chains. A restored or cloned card reuses sequence numbers, so a chain is a tree."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from blake3 import blake3

from mnemule.crdt.ops import PILL_STREAM, Chain, Op, id_of
from mnemule.crdt.opset import OpSet, Stretch

T = TypeVar("T")


class Head(NamedTuple):
    """One op, named so that another node can look it up."""

    node: bytes
    stream: int
    seq: int
    id: bytes

    @classmethod
    def of(cls, op: Op) -> "Head":
        return cls(*op.chain, op.seq, op.id)

    @property
    def chain(self) -> Chain:
        return Chain(self.node, self.stream)


class Branch(NamedTuple):
    """A straight piece of a chain, which ends in a head. How a tree falls into branches differs between nodes."""

    number: int
    chain: Chain
    first: int
    last: int
    tip: bytes
    parent: int  # The branch that holds op `first - 1`; 0 if there is none.

    @property
    def head(self) -> Head:
        return Head(*self.chain, self.last, id_of(self.tip))


class Chains:
    """The ops that a node holds at one moment. `id_at(branch, seq)` looks up an op that is not a head."""

    def __init__(
        self,
        branches: Iterable[Branch],
        id_at: Callable[[int, int], bytes | None],
        dropped: frozenset[int] = frozenset(),
    ) -> None:
        self.dropped = dropped  # Streams whose ops nobody needs.
        self.branches: dict[int, Branch] = {}
        self._numbers: defaultdict[Chain, set[int]] = defaultdict(set)
        self._id_at = id_at
        self._by_head: dict[Head, Branch] = {}  # Filled when a forked chain is first searched.
        for branch in branches:
            self.put(branch)

    def put(self, branch: Branch) -> None:
        self.branches[branch.number] = branch
        self._numbers[branch.chain].add(branch.number)
        self._by_head.clear()

    def of(self, chain: Chain) -> list[Branch]:
        return [self.branches[number] for number in sorted(self._numbers.get(chain, ()))]

    def split(self, group_of: Callable[[Branch], T]) -> dict[T, "Chains"]:
        """Returns these chains in groups. All the branches of a chain have to fall in one."""
        groups = defaultdict[T, list[Branch]](list)
        for branch in self.branches.values():
            groups[group_of(branch)].append(branch)
        return {group: Chains(branches, self._id_at, self.dropped) for group, branches in groups.items()}

    def heads(self) -> list[Head]:
        return sorted(branch.head for branch in self.branches.values())

    def digest(self) -> str:
        """Returns a hash that is equal on two nodes exactly when they hold the same ops."""
        return blake3(b"".join(sorted(branch.tip for branch in self.branches.values()))).hexdigest()

    def everything(self) -> OpSet:
        return OpSet(Stretch(branch.number, branch.first, branch.last) for branch in self.branches.values())

    def find(self, op: Head) -> Branch | None:
        """Returns the branch that holds this op."""
        # Each clone of a card forks its chain, and every receipt then names each of those heads.
        if len(self._numbers.get(op.chain, ())) > 1:
            self._by_head = self._by_head or {branch.head: branch for branch in self.branches.values()}
            if op in self._by_head:
                return self._by_head[op]
        for branch in self.of(op.chain):
            if branch.head == op or (
                branch.first <= op.seq < branch.last and self._id_at(branch.number, op.seq) == op.id
            ):
                return branch
        return None

    def unknown(self, heads: Iterable[Head]) -> list[Head]:
        """Returns the heads that this node neither holds nor has dropped."""
        return [head for head in heads if head.stream not in self.dropped and not self.find(head)]

    def path(self, op: Head, first: int = 1) -> OpSet:
        """Returns this op and its ancestors back to sequence number `first`, or nothing if the op is not held."""
        stretches = []
        branch = self.find(op)
        last = op.seq
        while branch and last >= first:
            stretches.append(Stretch(branch.number, max(branch.first, first), last))
            last = branch.first - 1
            branch = self.branches.get(branch.parent)
        return OpSet(stretches)

    def held_by(self, heads: Iterable[Head], own_node: bytes) -> OpSet:
        """Returns which of our ops a peer with these heads is taken to have.

        An unknown head further along another node's unforked chain is assumed to continue it. If that is wrong, the
        peer finds our head unknown and shorter, and sends its branch; then we have two and stop assuming.
        """
        held = []
        for head in heads:
            ours = self.of(head.chain)
            continues = len(ours) == 1 and head.seq > ours[0].last and head.node != own_node
            held.append(self.path(ours[0].head if continues else head))
        return OpSet.union(held)

    def pills_first(self, ops: OpSet) -> list[Stretch]:
        """Returns these ops in the order for sending.

        Pills lead, since an erased op is taken in only after its pill.
        """
        return sorted(ops, key=lambda stretch: self.branches[stretch.branch].chain.stream != PILL_STREAM)
