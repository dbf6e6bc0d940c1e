"""Which stretches of a managed fleet's chains are in force, going by their authors. See docs/internals/managed.md."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from mnemule.crdt.chains import Branch, Chains, Head
from mnemule.crdt.circles import ROSTER, Role, circle_of
from mnemule.crdt.ops import NOTE_STREAM, PILL_STREAM, Chain, Kind
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.roster import Roster
from mnemule.crdt.runs import Author, Run


class Authority(NamedTuple):
    """A node's ops by their authors' standing. Those in none of these sets have an admin's authority."""

    barred: OpSet  # By a reader, or under a badge that matches no grant. Nobody can put them in force.
    held: OpSet  # Beyond a cutoff, until an admin accepts them.
    by_writers: OpSet  # Held or not. Their pills are requests, and what takes an admin is void.


def whole(branch: Branch) -> Stretch:
    return Stretch(branch.number, branch.first, branch.last)


def lies_in(run: Run, circle: bytes) -> bool:
    """Whether a run keeps to this circle. No node takes in one that doesn't, so an op's claims tell its circle."""
    if run.author.circle != circle or any(circle_of(fleet) != circle for fleet in {op.claims.fleet for op in run.ops}):
        return False
    forms = {(op.chain.stream, op.claims.kind) for op in run.ops}
    if circle == ROSTER:
        return forms <= {(NOTE_STREAM, Kind.ROSTER), (PILL_STREAM, Kind.LOSS)}
    return all(kind != Kind.ROSTER for _, kind in forms)


def authority_of(roster: Roster, chains: Chains, author_of: Callable[[bytes], Author | None]) -> Authority:
    cutoffs = defaultdict[Chain, list[Head]](list)
    for head in roster.cutoffs:
        cutoffs[head.chain].append(head)
    open_days = OpSet.union(map(chains.path, roster.open_heads))
    barred, held, by_writers = list[Stretch](), list[Stretch](), list[Stretch]()
    for branch in chains.branches.values():
        author = author_of(branch.chain.node)
        if author and author.circle == ROSTER:
            continue  # The roster judges its own ops.
        permit = author and roster.permit_of(author)
        is_from_open_days = author is not None and author.badge is None
        if not is_from_open_days and (permit is None or permit.role == Role.READER):
            barred.append(whole(branch))
            continue
        if permit and permit.role == Role.WRITER:
            by_writers.append(whole(branch))
        if permit is None or not permit.is_live:
            beyond = OpSet([whole(branch)]) - _up_to(cutoffs[branch.chain], branch, chains)
            # What a device brings from the open days counts as a writer's, so an erasure there is a request.
            brought = beyond & open_days if is_from_open_days else OpSet()
            by_writers += brought
            held += beyond - brought
    return Authority(OpSet(barred), OpSet(held), OpSet(by_writers))


def _up_to(cutoffs: list[Head], branch: Branch, chains: Chains) -> OpSet:
    """Returns the ops that these heads leave in force.

    Until a head is here, the ops up to its number count, so that honest notes don't blink. Pills wait, since they
    can't be taken back.
    """
    kept: list[Stretch] = []
    for head in cutoffs:
        if chains.find(head):
            kept += chains.path(head)
        elif head.stream != PILL_STREAM:
            kept.append(Stretch(branch.number, branch.first, head.seq))
    return OpSet(kept)
