"""How much work a scratch branch holds."""

from contextlib import closing

from mnemule.node.core.node import Node
from mnemule.node.history.branches import branch_folder


def count_unmerged(node: Node, name: str) -> int:
    """Returns the number of changes that are only on this branch, and so go if it is dropped."""
    ours = node.store.chains()
    with closing(node.log.open_branch(branch_folder(node.home, name))) as branch:
        theirs = branch.store.chains()
    return sum(
        last - first + 1 for number, first, last in theirs.everything() if not ours.of(theirs.branches[number].chain)
    )
