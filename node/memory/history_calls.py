"""The calls of `Memory` that treat its past as git does, and prove what is in it."""

from mnemule.node import facts, history
from mnemule.node.base import arguments
from mnemule.node.base.times import When
from mnemule.node.core import lookup
from mnemule.node.core.node import Node
from mnemule.node.results import Blame, Checkpoint, Diff, Merged, OpRecord, Proof
from mnemule.node.results.notes import Feed
from mnemule.node.results.pages import Page
from mnemule.trace.facts.registers import Horizon


class HistoryCalls:
    """History, proofs and branches."""

    _node: Node

    def log(self, *, user_id: str | None = None, limit: int = 50) -> Page[OpRecord]:
        """Returns the changes that this node holds, the last to arrive first.

        Args:
            user_id: Only this user's.
            limit: The most to return.
        Raises: UsageError for a negative limit.

        >>> [(change["node"], change["text"]) for change in memory.log()]
        [('ridge', 'I live in Ghent.')]
        """
        user = arguments.scope_id(user_id, "user_id")
        count = arguments.count(limit, "limit")
        with self._node.store.read() as views:
            return history.points.log(views, user, count, self._node.sight())

    def changes(self, cursor: str | None = None, *, user_id: str | None = None, limit: int = 1000) -> Feed:
        """Returns what was added, changed, deleted and erased after a cursor, here or by sync, in order of arrival.

        To keep a copy, store the `note` of each ADD and UPDATE under its `id`, and remove the `id` of each DELETE and
        ERASE. A note that a guard takes out of sight is a DELETE, and one that comes back is an ADD. A DROP says that
        retention has removed the episodes of a `month`. Expiry is no change: a note has its `expiration_date`.

        Args:
            cursor: What the last call returned. It outlives the process, and holds for this node alone. None starts
                at the beginning.
            user_id: Only this user's notes.
            limit: The most changes to return, though one erasure is never split.
        Returns: The `changes`, the `cursor` for the next call, and `has_more` if that call need not wait.
        Raises: UsageError for a cursor of another store, or from before a reset, a return to a backup or the
            loss of a circle.

        >>> cursor = memory.changes()["cursor"]
        >>> _ = memory.update(note_id, "I live in Porto.")
        >>> [(change["event"], change["note"]["memory"]) for change in memory.changes(cursor)["changes"]]
        [('UPDATE', 'I live in Porto.')]
        """
        user = arguments.scope_id(user_id, "user_id")
        count = arguments.count(limit, "limit")
        with self._node.store.read() as views:
            return history.feed.read(views, cursor, user, self._node.sight(), count)

    def diff(self, since: When, until: When | None = None, *, user_id: str | None = None) -> Diff:
        """Returns the notes that were added, changed or deleted between two points, and the facts gained and lost.

        Args:
            since, until: Each a checkpoint's name or a time. `until` defaults to now.
            user_id: Only this user's.
        Raises: UsageError for an unknown checkpoint.

        >>> [note["change"] for note in memory.diff("2020-01-01")["notes"]]
        ['added']
        """
        user = arguments.scope_id(user_id, "user_id")
        start = history.points.horizon(self._node, since)
        stop = history.points.horizon(self._node, until)
        with self._node.store.read() as views:
            return history.points.diff(self._node, views, start, stop, user)

    def blame(self, memory_id: str, *, agent_id: str | None = None) -> list[Blame]:
        """Returns which node wrote each line and each field of a note, and when.

        Args:
            memory_id, agent_id: As for `get`.
        Raises: NotFoundError for an unknown, deleted or hidden note.

        >>> [(entry["line"], entry["node"]) for entry in memory.blame(note_id)]
        [(1, 'ridge')]
        """
        with self._node.store.read() as views:
            note = lookup.find(views, memory_id, self._node.sight(arguments.scope_id(agent_id, "agent_id")))
            if note is None or not note.live:
                raise lookup.not_found(memory_id)
            return history.blame.blame(views.log, note)

    def checkpoint(self, name: str) -> Checkpoint:
        """Names this node's present state, for `diff` and `prove`, and returns the checkpoint. It does not sync.

        Args:
            name: A letter, then up to 62 letters, digits, dots, underscores or hyphens.
        Raises: UsageError if the name is taken.

        >>> memory.checkpoint("march")["root"] == memory.root()
        True
        """
        return history.points.checkpoint(self._node, name)

    def checkpoints(self) -> list[Checkpoint]:
        """Returns this node's checkpoints, oldest first.

        Raises: StorageError if the store can't be used.

        >>> [memory.checkpoint("march")] == memory.checkpoints()
        True
        """
        return history.points.checkpoints(self._node)

    def drop_checkpoint(self, name: str) -> None:
        """Removes a checkpoint. No note changes.

        Args:
            name: Its name.
        Raises: UsageError if there is no such checkpoint.

        >>> memory.drop_checkpoint(memory.checkpoint("march")["name"])
        >>> memory.checkpoints()
        []
        """
        history.points.drop_checkpoint(self._node, name)

    def root(self) -> str:
        """Returns the hash to publish, against which proofs are checked. Nodes that are in sync have the same one.

        Raises: StorageError if the store can't be used.

        >>> len(memory.root())
        64
        """
        with self._node.store.read() as views:
            return history.proofs.root_of(views.log).hex()

    def prove(self, id: str, *, checkpoint: str | None = None, agent_id: str | None = None) -> Proof:
        """Returns a proof that a note or a fact is under a root. It reveals the whole change that wrote it.

        Args:
            id, agent_id: As for `audit`.
            checkpoint: The checkpoint whose root is meant. Default: the present `root()`.
        Raises: NotFoundError for an unknown or hidden id; UsageError for an episode or a note after the checkpoint.

        >>> verify_proof(memory.prove(note_id), memory.root())["memory"]
        'I live in Ghent.'
        """
        end = None if checkpoint is None else history.points.named(self._node, checkpoint)["ops"]
        agent = arguments.scope_id(agent_id, "agent_id")
        with self._node.store.read() as views:
            knowledge = facts.knowledge.Knowledge(
                self._node, views, show_expired=True, horizon=Horizon(end=end), agent_id=agent
            )
            target = history.audit.locate(knowledge, id)
            if target.note.is_flagged(target.op.id):  # A proof shows all of an op, also what has been mended since.
                raise lookup.not_found(id)
            return history.proofs.prove(views.log, target.op, end)

    def branches(self) -> list[str]:
        """Returns the names of this node's branches.

        Raises: StorageError if the store can't be used.

        >>> memory.branch("plan-b").close()
        >>> memory.branches()
        ['plan-b']
        """
        return self._node.home.branch_names()

    def merge(self, name: str) -> Merged:
        """Replays a branch's changes here, all or none, and removes the branch.

        Args:
            name: The branch.
        Returns: Counts of the changes, and `ids`, which maps each note that the branch added to its new id here.
        Raises: UsageError if there is no such branch.

        >>> with memory.branch("plan-b") as scratch:
        ...     _ = scratch.add("Pump 3 is in bay 9.", user_id="ops")
        >>> memory.merge("plan-b")["applied"]
        1
        """
        return history.branches.merge(self._node, name)

    def drop_branch(self, name: str) -> None:
        """Removes a branch with all of its changes.

        Args:
            name: The branch.
        Raises: UsageError if there is no such branch.

        >>> memory.branch("plan-b").close()
        >>> memory.drop_branch("plan-b")
        """
        history.branches.drop(self._node, name)
