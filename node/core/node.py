"""The parts of one open node, and the upkeep that holds them together."""

import copy
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from mnemule.crdt.errors import DamagedError, PartialCopyError, StorageError, UsageError
from mnemule.crdt.ops import PILL_STREAM
from mnemule.crdt.runs import Run
from mnemule.crdt.sight import Sight
from mnemule.node.base.home import Home, Host, PathLike, checked_name, store_folder
from mnemule.node.core.audit_trail import record_denial
from mnemule.node.core.contagion import Contagion
from mnemule.node.core.index_settings import IndexChoices, open_palace
from mnemule.node.core.index_source import FreshNotes, TraceSource
from mnemule.node.core.policy import Policy
from mnemule.node.plugins.enabled import Plugins
from mnemule.trace.db.environment import plain_errors
from mnemule.trace.facts.registers import RegisterCache
from mnemule.trace.store import Store
from mnemule.trace.write.effects import REINDEX_DUE
from mnemule.trace.write.writer import Writer
from mnemule.transport.endpoint import Endpoint, Progress
from mnemule.transport.keys import FleetKey

if TYPE_CHECKING:
    from mnemule.trace.extract.extractor import Extractor

T = TypeVar("T")
logger = logging.getLogger("mnemule")

# Set in the store of a scratch branch: a token that names it, and whether it has been merged or dropped.
BRANCH = "branch"
ENDED = "branch ended"
# A store has two generations for about this long while another process rewrites it.
_SWITCH_SECONDS = 1.0


class Node:
    def __init__(
        self,
        path: PathLike | None,
        name: str | None,
        key: str | None,
        durable: bool,
        clock: Callable[[], float],
        host: Host,
        progress: Progress,
        index: IndexChoices,
        policy: Policy,
        plugins: Sequence[str] | None,
        read_only: bool = False,
    ) -> None:
        name, fleet_key = None if name is None else checked_name(name), None if key is None else FleetKey.parse(key)
        self.clock = clock
        self.host = host
        self.progress = progress
        self.index_choices = index
        self.policy = policy
        self.read_only = read_only
        self.registers = RegisterCache()
        self.fresh = FreshNotes()
        self.contagion = Contagion()
        self._extractor = cache(self._load_extractor)
        self._owns_store = True
        self.home = Home(store_folder(path), host, read_only)
        self.plugin_names = plugins
        self.plugins = Plugins(self.home.folder, plugins, self._record_denial)
        if not self.home.exists():
            self.home.create(name, fleet_key)
        if not read_only:
            self.home.require_keys()
        if fleet_key and fleet_key not in self.home.keyring().keys:
            raise UsageError(f"the store in {self.home.folder} has another fleet key; use `join` to change it")
        self.store = Store(self.home.folder, host.files, clock, host.random, durable, read_only, self.fleet)
        with ExitStack() as undo:
            undo.callback(self.store.close)
            self.palace = open_palace(self.home, host, index, self._snapshot, plugins=self.plugins)
            undo.callback(self.palace.close)
            self._take_up(name)
            undo.pop_all()

    def _take_up(self, name: str | None) -> None:
        """Reads the store for the first time, and gives it this name."""
        try:
            known_name = self.store.identity().name
        except PartialCopyError:
            raise
        except DamagedError:
            return  # The node stays open for `verify`. Every other call raises this error again.
        if self.store.has_strays():
            if self.read_only:
                self._refuse_mixed_copy()
            else:
                self.settle()
        if name and name != known_name:
            self.store.rename(name)

    def _refuse_mixed_copy(self) -> None:
        time.sleep(_SWITCH_SECONDS)
        if self.store.has_strays():
            raise StorageError(
                f"the store in {self.home.folder} is mixed with another copy of it. "
                "Open it once, or a copy of it, without read_only, which merges the two"
            )

    def close(self) -> None:
        if self._owns_store:
            self.palace.close()
            self.store.close()
            self.home.give_back()

    def in_project(self, project: str | None) -> "Node":
        """It shares every part with this one, and is open for as long."""
        narrowed = copy.copy(self)
        narrowed.policy, narrowed._owns_store = self.policy._replace(project=project), False
        return narrowed

    def sight(self, agent_id: str | None = None, today: int | None = None) -> Sight:
        return self.policy.sight(agent_id, today)

    @property
    def extractor(self) -> "Extractor":
        return self._extractor()

    def _load_extractor(self) -> "Extractor":
        from mnemule.trace.extract.extractor import Extractor  # A node that only relays never needs it.

        return Extractor([*self.plugins.packs(), *self.home.packs()])

    def fleet(self) -> bytes:
        return self.home.keyring().current.fleet

    def open_branch(self, folder: Path) -> "Node":
        index = IndexChoices(None, None, None)
        return Node(
            folder, None, None, True, self.clock, self.host, self.progress, index, self.policy, self.plugin_names
        )

    def write(self, work: Callable[[Writer], T]) -> T:
        def unless_ended(writer: Writer) -> T:
            if writer.views.local.value(ENDED):
                raise UsageError("this branch is being merged or dropped, and takes no more writes")
            return work(writer)

        result = self.store.write(unless_ended)
        with _as_upkeep("The search index could not be brought up to date, so searches may be slow"):
            self.update_index()
        return result

    @contextmanager
    def exchanging(self) -> Iterator[Endpoint]:
        """Whatever happens to the exchange, what it took in is indexed and its erasures are carried out."""
        self.home.require_writable()
        if self.store.recall(BRANCH):
            raise UsageError("a branch doesn't sync; merge it first")
        try:
            yield Endpoint(self.store, self.home.keyring(), self.host.random, self.progress)
        except Exception:
            self.settle()
            raise
        self.settle()

    def settle(self) -> None:
        """Does what earlier writes have left to do. They are stored whatever happens here, and it is tried again."""
        if self.store.has_strays():
            with _as_upkeep("The notes of another copy in this store could not be taken in"), self.home.lock("scrub"):
                self.store.absorb_strays()
        with _as_upkeep("The search index could not be brought up to date"):
            if self.store.recall(REINDEX_DUE):
                self.reindex()
            self.update_index()
        with _as_upkeep("Erased text is hidden, but stays on the disk until a sync can rewrite the store"):
            if self.store.scrub_due() or self.home.branches.exists():
                with self.home.lock("scrub"):
                    self._scrub()

    def update_index(self) -> None:
        with self.store.read() as views:
            source = TraceSource(views, self.fresh.take(views.log))
            self.palace.catch_up(source, partial(self.progress, "Indexing"))
        self.home.give_back()

    def reindex(self) -> None:
        self.home.require_writable()
        due = self.store.recall(REINDEX_DUE, 0)
        self.registers.clear()
        with self._snapshot() as source, plain_errors(self.home.index):
            self.palace.rebuild(source, partial(self.progress, "Indexing"))
        self.store.revise({REINDEX_DUE: lambda now: max((now or 0) - due, 0)})

    def _record_denial(self, what: str) -> None:
        if not self.read_only:
            record_denial(self, what)

    @contextmanager
    def _snapshot(self) -> Iterator[TraceSource]:
        with self.store.read() as views:
            yield TraceSource(views)

    def _purge_index(self) -> None:
        self.registers.clear()
        with self._snapshot() as source, plain_errors(self.home.index):
            self.palace.purge(source)

    def _scrub(self) -> None:
        """A branch is a copy inside this store's folder, so erased text has to leave it too."""
        chains, whole = self.store.chains(), self.home.branch_names()
        pills = [each for each in chains.everything() if chains.branches[each.branch].chain.stream == PILL_STREAM]
        for folder in sorted(filter(Path.is_dir, self.home.branches.glob("*"))):
            if folder.name not in whole:
                self.host.files.remove_tree(folder)  # Half made or half removed.
            elif pills:
                self._pass_pills(folder, [run for each in pills for run in self.store.runs(each, lambda: None)])
        self.store.scrub(self._purge_index)

    def _pass_pills(self, folder: Path, pills: list[Run]) -> None:
        with closing(Store(folder, self.host.files, self.clock, self.host.random, durable=True)) as store:
            try:
                store.accept(pills)
            except DamagedError:
                store.salvage(self.store.identity().name)
                store.accept(pills)
        with closing(self.open_branch(folder)) as branch:
            branch.settle()


@contextmanager
def _as_upkeep(consequence: str) -> Iterator[None]:
    """Turns a failure into a warning. A write that has been committed must not be reported as failed."""
    try:
        yield
    except (StorageError, MemoryError) as error:
        logger.warning("%s: %s", consequence, str(error) or "out of memory")
