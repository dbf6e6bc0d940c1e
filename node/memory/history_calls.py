"""The calls of `Memory` that treat its past as git does, and prove what is in it."""

from mnemule.node.base import arguments
from mnemule.node.base.times import When
from mnemule.node.core import lookup
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.history import audit, blame, branches, points, proofs
from mnemule.node.results import Blame, Checkpoint, Diff, Merged, OpRecord, Proof
from mnemule.node.results.pages import Page
from mnemule.trace.facts.registers import Horizon


class VersionCalls:
    _node: Node

    def log(self, *, user_id: str | None = None, limit: int = 50) -> Page[OpRecord]:
        """The ops, the last to reach this node first."""
        user, count = arguments.scope_id(user_id, "user_id"), arguments.count(limit, "limit")
        with self._node.store.read() as views:
            return points.log(views, user, count, self._node.sight())

    def diff(self, since: When, until: When | None = None, *, user_id: str | None = None) -> Diff:
        """The notes and facts that changed between two points: checkpoints' names or times. `until` defaults to now."""
        node, user = self._node, arguments.scope_id(user_id, "user_id")
        start, stop = points.horizon(node, since), points.horizon(node, until)
        with node.store.read() as views:
            return points.diff(node, views, start, stop, user)

    def blame(self, memory_id: str, *, agent_id: str | None = None) -> list[Blame]:
        """Who wrote each line and each field of a note, and when."""
        with self._node.store.read() as views:
            note = lookup.find(views, memory_id, self._node.sight(arguments.scope_id(agent_id, "agent_id")))
            if note is None or not note.live:
                raise lookup.not_found(memory_id)
            return blame.blame(views.log, note)

    def checkpoint(self, name: str) -> Checkpoint:
        """Names this node's present state, for `diff` and `prove`."""
        return points.checkpoint(self._node, name)

    def checkpoints(self) -> list[Checkpoint]:
        return points.checkpoints(self._node)

    def drop_checkpoint(self, name: str) -> None:
        points.drop_checkpoint(self._node, name)

    def root(self) -> str:
        """The hash to publish, against which proofs are checked. Converged nodes have the same."""
        with self._node.store.read() as views:
            return proofs.root_of(views.log).hex()

    def prove(self, id: str, *, checkpoint: str | None = None, agent_id: str | None = None) -> Proof:
        """Proof that a note or a fact is under the present root, or a checkpoint's. See `mnemule.verify_proof`."""
        end = None if checkpoint is None else points.named(self._node, checkpoint)["ops"]
        agent = arguments.scope_id(agent_id, "agent_id")
        with self._node.store.read() as views:
            knowledge = Knowledge(self._node, views, show_expired=True, horizon=Horizon(end=end), agent_id=agent)
            target = audit.locate(knowledge, id)
            if target.note.is_flagged(target.op.id):  # A proof shows all of an op, also what has been mended since.
                raise lookup.not_found(id)
            return proofs.prove(views.log, target.op, end)

    def branches(self) -> list[str]:
        return self._node.home.branch_names()

    def merge(self, name: str) -> Merged:
        """Replays a branch's changes here as new ops, all or none, and removes it."""
        return branches.merge(self._node, name)

    def drop_branch(self, name: str) -> None:
        branches.drop(self._node, name)
