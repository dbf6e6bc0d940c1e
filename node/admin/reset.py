"""Empties a node, which stays in its fleet."""

from mnemule.crdt.errors import UsageError
from mnemule.node.core.node import Node
from mnemule.node.core.open_log import BRANCH, ENDED
from mnemule.node.fleet import exchanges


def reset(node: Node) -> None:
    if node.policy.project is not None:
        raise UsageError("a reset empties every project: do it outside any, or delete this project")
    if node.store.circle is not None:
        raise UsageError("a reset empties every circle: do it outside any")
    with node.home.lock("sync"), node.home.lock("scrub"):
        node.device.host.files.remove_tree(node.home.branches)
        # The trail of receipts goes on, so that peers believe the next one: that we now have nothing.
        node.store.reset(keep=[*exchanges.kept_through_reset(node), BRANCH, ENDED])
        node.log.reindex()
