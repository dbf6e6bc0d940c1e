"""The calls of `Memory` that sync a node and look after it."""

from collections.abc import Sequence
from functools import partial

from mnemule.node.admin import backups, export, retention, status
from mnemule.node.admin import repair as admin_repair
from mnemule.node.admin.reset import reset
from mnemule.node.base.home import PathLike
from mnemule.node.core.index_settings import await_vectors
from mnemule.node.core.node import Node
from mnemule.node.fleet import exchanges, keys
from mnemule.node.notes import erasure
from mnemule.node.results import (
    Erased,
    Retained,
    Status,
    Verdict,
)
from mnemule.transport.endpoint import SyncReport


class FleetCalls:
    _node: Node

    def erase(
        self, memory_id: str | Sequence[str] | None = None, *, user_id: str | None = None, dry_run: bool = False
    ) -> Erased:
        """Removes the text of a note, of a list of notes or of all a user's notes for good.

        It goes from this node now, and from each other node and spool as it syncs. If any id is unknown, nothing is
        erased. With `dry_run` it only counts the notes that would go.
        """
        return erasure.erase(self._node, memory_id, user_id, dry_run)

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
        """Drops the oldest months of episodes from the whole fleet, and if asked erases the oldest notes as well."""
        bounds = retention.Bounds(max_age_days, max_count, max_bytes)
        return retention.retain(self._node, bounds, include_notes, dry_run, trust_clock)

    def reset(self) -> None:
        """Empties this node alone. It stays in its fleet, and its next sync fills it again."""
        reset(self._node)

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
        """One exchange with a folder, an inbox and an outbox, `tcp://HOST:PORT`, or another open `Memory`.

        `fresh` starts a spool again where one has gone, or where a mount is expected.
        """
        if isinstance(folder, FleetCalls):
            return exchanges.with_node(self._node, folder._node)
        return exchanges.sync(self._node, folder, inbox, outbox, peer, accept_old_key, fresh)

    def fleet_key(self) -> str:
        """Whoever has this line can read and write the fleet's memory."""
        return self._node.home.keyring().current.text()

    def export_key(self, path: PathLike) -> None:
        """Writes the fleet key to a file. It refuses a sync folder, and replaces only a key of this fleet."""
        export.export_key(self._node, path)

    def join(self, key: str, *, leave_fleet: bool = False) -> None:
        """Takes the fleet's new key, or moves this node with its notes into that key's fleet.

        A node that has peers moves only with `leave_fleet`, since it hands their notes to the other fleet too.
        """
        keys.join(self._node, key, leave_fleet)

    def rotate_key(self) -> str:
        """Returns a new fleet key, which has to reach the other nodes by hand."""
        return keys.rotate(self._node)

    def digest(self) -> str:
        return self._node.store.chains().digest()

    def export(self, path: PathLike, format: str | None = None) -> None:
        """The replicated state as JSON Lines, equal bytes on converged nodes; or live notes, to a .md or .csv file."""
        export.export(self._node, path, format)

    def backup(self, path: PathLike) -> None:
        """Copies the store, keys included, to a new folder while it is in use. Open that folder to restore it."""
        backups.backup(self._node, path)

    def verify(self, repair: bool = False, *, source: PathLike | None = None) -> Verdict:
        """`repair` takes damaged ops back from `source`, from the spools last used, or else at a later sync."""
        return admin_repair.verify(self._node, repair, source)

    def reindex(self, *, pending_only: bool = False) -> None:
        """Builds the index afresh and waits for its vectors. `pending_only` just encodes the notes that lack one."""
        if not pending_only:
            self._node.log.reindex()
        await_vectors(self._node.log.palace, partial(self._node.device.progress, "Encoding"))

    def status(self) -> Status:
        return status.status(self._node)
