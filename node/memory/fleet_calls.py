"""The calls of `Memory` that sync a node and look after it."""

from collections.abc import Sequence
from functools import partial

from mnemule.node import admin, fleet, notes
from mnemule.node.base.home import PathLike
from mnemule.node.core.index_settings import await_vectors
from mnemule.node.core.node import Node
from mnemule.node.results import Erased, Retained, Status, Verdict
from mnemule.transport.reports import SyncReport


class FleetCalls:
    """Sync and upkeep."""

    _node: Node

    def erase(
        self,
        memory_id: str | Sequence[str] | None = None,
        *,
        user_id: str | None = None,
        dry_run: bool = False,
        if_version: str | None = None,
    ) -> Erased:
        """Removes the text of notes for good: from this node now, and from each other node and spool as it syncs.

        Args:
            memory_id: The id of a note, or a list of ids.
            user_id: Instead of ids: all of this user's notes, also those that are still on their way here.
            dry_run: Only counts.
            if_version: With the id of one note, as for `update`.
        Returns: How many notes went from this node, whether the store's file has yet to be rewritten without them, and
            the erasure's `id`. Its `state` is "erased", or "requested" if a managed fleet's admin has to approve it.
        Raises: NotFoundError if any id is unknown, and then nothing is erased; UsageError for a user within a project;
            RefusedError on a device that only reads.

        >>> result = memory.erase(note_id)
        >>> result["erased"], result["state"]
        (1, 'erased')
        """
        return notes.erasure.erase(self._node, memory_id, user_id, dry_run, if_version)

    def retain(
        self,
        *,
        max_age_days: int | None = None,
        max_count: int | None = None,
        max_bytes: int | None = None,
        include_notes: bool = False,
        dry_run: bool = False,
        trust_clock: bool = False,
    ) -> Retained:
        """Frees space on every node, for good, by dropping the oldest months of episodes. The present month stays.

        Args:
            max_age_days, max_count, max_bytes: The oldest go until all the bounds that are given hold.
            include_notes: Ordinary notes that are not pinned count too, and are erased.
            dry_run: Only reports.
            trust_clock: Acts although a long silence or a peer's clock casts doubt on this node's.
        Returns: What went, and how much is left.
        Raises: UsageError without a bound, or within a project; RefusedError if the clock is in doubt, or in a managed
            fleet unless this device is an admin.

        >>> memory.retain(max_count=0, include_notes=True, dry_run=True)["notes"] == [note_id]
        True
        """
        bounds = admin.retention.Bounds(max_age_days, max_count, max_bytes)
        return admin.retention.retain(self._node, bounds, include_notes, dry_run, trust_clock)

    def reset(self) -> None:
        """Empties this node alone. It stays in its fleet, and its next sync fills it again.

        Raises: UsageError within a project or a circle.

        >>> memory.reset()
        >>> memory.users()
        []
        """
        admin.reset.reset(self._node)

    def sync(
        self,
        folder: "PathLike | FleetCalls | None" = None,
        *,
        inbox: PathLike | None = None,
        outbox: PathLike | None = None,
        peer: str | None = None,
        accept_old_key: bool = False,
        fresh: bool = False,
    ) -> SyncReport:
        """Exchanges changes once with a spool, which is a folder that nodes share, or with a live node.

        Args:
            folder: A spool, "tcp://HOST:PORT", or another open `Memory`.
            inbox, outbox: Instead of `folder`: one folder to read, and another to write.
            peer: The name of the one node that reads the outbox. Only what it has not acknowledged is kept there.
            accept_old_key: Also takes in what was sealed with a retired fleet key.
            fresh: Starts a spool although its folder has gone, is not mounted, or holds only another key's files.
        Returns: How many changes were `received` and `sent`, and the files that were `skipped`.
        Raises: PeerError if the peer can't be reached or this node's key is retired; StorageError for a missing spool.

        >>> _ = memory.sync("stick")
        >>> with Memory("delta", key=memory.fleet_key()) as delta:
        ...     delta.sync("stick")["received"]
        1
        """
        if isinstance(folder, FleetCalls):
            return fleet.exchanges.with_node(self._node, folder._node)
        return fleet.exchanges.sync(self._node, folder, inbox, outbox, peer, accept_old_key, fresh)

    def fleet_key(self) -> str:
        """Returns the fleet key, as one line. Whoever has it can read and write the fleet's memory.

        Raises: RefusedError in a managed fleet, which has none.

        >>> Memory("delta", key=memory.fleet_key()).close()
        """
        fleet.keys.require_open(self._node, fleet.keys.HOW_TO_JOIN)
        return self._node.home.keyring().current.text()

    def export_key(self, path: PathLike) -> None:
        """Writes the fleet key to a file.

        Args:
            path: A new file, or one that holds a key of this fleet.
        Raises: RefusedError for any other file, in a sync folder, on a sync stick or in a managed fleet.

        >>> memory.export_key("fleet.key")
        >>> Path("fleet.key").read_text().strip() == memory.fleet_key()
        True
        """
        fleet.keys.require_open(self._node, fleet.keys.HOW_TO_JOIN)
        admin.export.export_key(self._node, path)

    def join(self, key: str, *, leave_fleet: bool = False) -> None:
        """Takes the fleet's new key, or moves this node with its notes into another fleet.

        Args:
            key: The fleet key.
            leave_fleet: Confirms the move of a node that has peers, which hands their notes to the other fleet too.
        Raises: UsageError if the key is malformed or retired, the move is not confirmed, or the fleet is managed.

        >>> with Memory("delta") as delta:
        ...     delta.join(memory.fleet_key())
        ...     delta.sync(memory)["received"]
        1
        """
        fleet.keys.join(self._node, key, leave_fleet)

    def rotate_key(self) -> str:
        """Retires the fleet key and returns a new one, which you carry to the other nodes for them to `join`.

        Raises: RefusedError in a managed fleet, where `revoke` shuts a device out.

        >>> memory.fleet_key() != memory.rotate_key()
        True
        """
        return fleet.keys.rotate(self._node)

    def digest(self) -> str:
        """Returns a hash that is equal on nodes that hold the same changes. Under `in_circle` it is that circle's.

        Raises: StorageError if the store can't be used.

        >>> memory.digest() == memory.status()["digest"]
        True
        """
        with self._node.store.read() as views:
            return views.digest()

    def backup(self, path: PathLike) -> None:
        """Copies the store, with its keys, while it is in use. Open the copy to restore it.

        Args:
            path: A new or empty folder outside the store.
        Raises: UsageError for any other folder; RefusedError in a sync folder or on a sync stick.

        >>> memory.backup("copy")
        >>> with Memory("copy") as restored:
        ...     restored.get(note_id)["memory"]
        'I live in Ghent.'
        """
        admin.backups.backup(self._node, path)

    def verify(self, repair: bool = False, *, source: PathLike | None = None) -> Verdict:
        """Checks the keys, changes, signatures and index, and returns the problems that it finds.

        Args:
            repair: Mends them. Damaged changes come back from `source`, the spools last used, or a later sync.
            source: A spool or "tcp://HOST:PORT".
        Raises: UsageError for a `source` without `repair`.

        >>> memory.verify()
        {'ok': True, 'problems': [], 'repaired': []}
        """
        return admin.repair.verify(self._node, repair, source)

    def reindex(self, *, pending_only: bool = False) -> None:
        """Builds the search index afresh, and waits until every note is encoded.

        Args:
            pending_only: Keeps the index, and only encodes the notes that lack a vector.
        Raises: StorageError if the store can't be used.

        >>> memory.reindex()
        """
        if not pending_only:
            self._node.log.reindex()
        await_vectors(self._node.log.palace, partial(self._node.device.progress, "Encoding"))

    def status(self) -> Status:
        """Returns this node's name, counts and sizes, how far each peer is behind, and `warnings` that need a person.

        Raises: StorageError if the store can't be used.

        >>> memory.status()["notes"]
        1
        """
        return admin.status.status(self._node)
