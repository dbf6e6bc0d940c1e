"""One open log: a store of ops, its search index and caches, and the upkeep that keeps them in step."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from mnemule.crdt.errors import DamagedError, PartialCopyError, StorageError, UsageError
from mnemule.crdt.ops import PILL_STREAM
from mnemule.crdt.runs import Run
from mnemule.node import core
from mnemule.node.core.catalogue.leftovers import has_leftovers
from mnemule.node.core.device import Device
from mnemule.node.core.index_settings import IndexChoices, open_palace
from mnemule.node.core.index_source import FreshNotes, TraceSource
from mnemule.trace.db.environment import plain_errors
from mnemule.trace.facts.register_cache import RegisterCache
from mnemule.trace.store import Store
from mnemule.trace.write import duties
from mnemule.trace.write.effects import REINDEX_DUE, SCRUB_DUE
from mnemule.trace.write.writer import Writer

if TYPE_CHECKING:
    from mnemule.node.core.catalogue.shelves import Catalogue
    from mnemule.transport.endpoint import Endpoint

T = TypeVar("T")
logger = logging.getLogger("mnemule")

# Set in the store of a scratch branch: a token that names it, and whether it has been merged or dropped.
BRANCH = "branch"
ENDED = "branch ended"
# A store has two generations for about this long while another process rewrites it.
_SWITCH_SECONDS = 1.0


class OpenLog:
    """A store with what is derived from it. It knows nothing of any opener's policy."""

    def __init__(self, device: Device, durable: bool) -> None:
        """Opens the store. Nothing else works until `start` has been called."""
        self._device = device
        self._home = device.home
        self.registers = RegisterCache()
        self.fresh = FreshNotes()
        home, host = device.home, device.host
        self.store = Store(home.folder, host.files, device.clock, host.random, durable, home.read_only, self.fleet)

    def start(self, index: IndexChoices, name: str | None = None) -> None:
        """Opens the index, and gives the store this name. If that fails, the log is closed."""
        self.index_choices = index
        with ExitStack() as undo:
            undo.callback(self.store.close)
            self.palace = open_palace(self._device, index, self._snapshot)
            undo.callback(self.palace.close)
            self._take_up(name)
            undo.pop_all()

    @cached_property
    def catalogue(self) -> "Catalogue":
        from mnemule.node.core.catalogue.shelves import Catalogue  # Adding and searching seldom need it.

        return Catalogue(self._device)

    @cached_property
    def contagion(self) -> "core.contagion.Contagion":
        return core.contagion.Contagion()

    def close(self) -> None:
        self.__dict__.pop("catalogue", None)
        self.palace.close()
        self.store.close()
        self._home.give_back()

    def fleet(self) -> bytes:
        """Returns the fleet id under which an open fleet's new ops are written."""
        return self._home.fleet_keys()[0].fleet

    def open_branch(self, folder: Path) -> "OpenLog":
        """Opens the log of one of this store's scratch branches. The caller closes it."""
        device = self._device.at(folder)
        device.set_up(None, None)
        branch = OpenLog(device, durable=True)
        branch.start(IndexChoices(None, None, None))
        return branch

    def write(self, work: Callable[[Writer], T], view: Store | None = None) -> T:
        """Runs `work` in one transaction on the store or a narrowed view of it, and brings the index up to date."""

        def unless_ended(writer: Writer) -> T:
            if writer.views.local.value(ENDED):
                raise UsageError("this branch is being merged or dropped, and takes no more writes")
            return work(writer)

        result = (view or self.store).write(unless_ended)
        with _as_upkeep("The search index could not be brought up to date, so searches may be slow"):
            self._update_index()
        return result

    @contextmanager
    def exchanging(self) -> Iterator["Endpoint"]:
        """Gives this log's end of a sync. Even if that fails, what came in is indexed and its erasures are done."""
        endpoint = self.endpoint()
        try:
            yield endpoint
        except Exception:
            self.settle()
            raise
        self.settle()

    def endpoint(self) -> "Endpoint":
        """Returns this log's end of a link. Take in notes only under `exchanging`."""
        self._home.require_writable()
        if self.store.recall(BRANCH):
            raise UsageError("a branch doesn't sync; merge it first")
        return core.enrolment.endpoint_of(self.store, self._device)

    def settle(self) -> None:
        """Does what earlier writes have left to do. They are stored whatever happens here, and it is tried again."""
        if self.store.has_strays():
            with _as_upkeep("The notes of another copy in this store could not be taken in"), self._home.lock("scrub"):
                self.store.absorb_strays()
        with _as_upkeep("A circle that this device has left is hidden, but stays on the disk for now"):
            core.enrolment.leave_circles(self.store, self._device)
        with _as_upkeep("The search index could not be brought up to date"):
            if self.store.recall(REINDEX_DUE):
                self.reindex()
            self._update_index()
        with _as_upkeep("Erased text is hidden, but stays on the disk until a sync can rewrite the store"):
            if self.store.scrub_due() or self._home.branches.exists():
                with self._home.lock("scrub"):
                    self._scrub()
        self._purge_leftovers()
        with _as_upkeep("This device has yet to confirm its erasures"):
            if core.enrolment.has_duties(self.store) and not self.store.recall(BRANCH):
                self.write(duties.do_duties)

    def reindex(self) -> None:
        """Builds the search index anew from the store."""
        self._home.require_writable()
        due = self.store.recall(REINDEX_DUE, 0)
        self.registers.clear()
        with self._snapshot() as source, plain_errors(self._home.index):
            self.catalogue.clear()
            self.palace.rebuild(source, partial(self._device.progress, "Indexing"))
        self.store.revise({REINDEX_DUE: lambda now: max((now or 0) - due, 0)})

    def _take_up(self, name: str | None) -> None:
        """Reads the store for the first time, and gives it this name."""
        try:
            known_name = self.store.identity().name
            if not self._home.read_only and self.store.membership() != self._home.membership():
                core.enrolment.match_membership(self.store, self._home)
            seating = self.store.seating()
        except PartialCopyError:
            raise
        except DamagedError:
            return  # The log stays open for `verify`. Every other call raises this error again.
        if self.store.has_strays():
            if self._home.read_only:
                self._refuse_mixed_copy()
            else:
                self.settle()
        if not self._home.read_only:
            self._purge_leftovers()
        if name and seating and name != seating.name:
            raise UsageError(f"this device is the member {seating.name!r} of a managed fleet, and can't be renamed")
        if name and name != known_name:
            self.store.rename(name)

    def _refuse_mixed_copy(self) -> None:
        time.sleep(_SWITCH_SECONDS)
        if self.store.has_strays():
            raise StorageError(
                f"the store in {self._home.folder} is mixed with another copy of it. "
                "Open it once, or a copy of it, without read_only, which merges the two"
            )

    def _update_index(self) -> None:
        with self.store.read() as views:
            source = TraceSource(views, self.fresh.take(views.log))
            self.palace.catch_up(source, partial(self._device.progress, "Indexing"))
        self._home.give_back()

    @contextmanager
    def _snapshot(self) -> Iterator[TraceSource]:
        with self.store.read() as views:
            yield TraceSource(views)

    def _purge_index(self) -> None:
        self.registers.clear()
        with self.store.read() as views, plain_errors(self._home.index):
            self.palace.purge(TraceSource(views))
            self.catalogue.purge(views)

    def _purge_leftovers(self) -> None:
        """Purges the catalogue of an erasure that has passed it by. One whose scrub is still due is left to that."""
        with (
            _as_upkeep("The metadata of erased notes is hidden, but stays in the index folder for now"),
            self.store.read() as views,
            plain_errors(self._home.index),
        ):
            if has_leftovers(self._home.index, views) and not views.log.tables.meta(SCRUB_DUE):
                self.catalogue.purge(views)

    def _scrub(self) -> None:
        """Removes erased text from the store's files, and from those of its branches, which are copies of it."""
        chains = self.store.chains()
        pills = [each for each in chains.everything() if chains.branches[each.branch].chain.stream == PILL_STREAM]
        whole = self._home.branch_names()
        roster = self.store.roster_runs() if whole and self.store.membership() else []
        for folder in sorted(filter(Path.is_dir, self._home.branches.glob("*"))):
            if folder.name not in whole:
                self._device.host.files.remove_tree(folder)  # Half made or half removed.
            elif pills or roster:
                runs = [run for each in pills for run in self.store.runs(each, lambda: None)]
                self._pass_pills(folder, roster + runs)
        self.store.scrub(self._purge_index)

    def _pass_pills(self, folder: Path, pills: list[Run]) -> None:
        host = self._device.host
        with closing(Store(folder, host.files, self._device.clock, host.random, durable=True)) as store:
            try:
                store.accept(pills)
            except DamagedError:
                store.salvage(self.store.identity().name, self.store.membership())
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
