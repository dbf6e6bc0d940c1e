"""A node's trace: the log and its views, as the layers above use them."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from mnemule.crdt import hlc
from mnemule.crdt.chains import Chains
from mnemule.crdt.circles import ROSTER
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import Run
from mnemule.trace.db.database import Database
from mnemule.trace.db.generations import Disk, renamed_copies
from mnemule.trace.db.tables import Table, Tables
from mnemule.trace.log.identity import (
    CLOCK,
    CURRENT,
    FORMER,
    Identity,
    Random,
    own_identities,
    read_clock,
    read_identity,
    renew_identity,
)
from mnemule.trace.log.membership import MEMBERSHIP, SEATING, Membership, Seating, read_membership
from mnemule.trace.log.op_log import BARE, OWED, WANTED, Log
from mnemule.trace.repair.findings import Findings, outline_problem, refile
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.runs import signed_runs
from mnemule.trace.write import misdated
from mnemule.trace.write.arrivals import Arrival
from mnemule.trace.write.effects import REINDEX_DUE, SALVAGED, SCRUB_DUE, without_erased
from mnemule.trace.write.enforcement import enforce, enrol
from mnemule.trace.write.writer import Writer

T = TypeVar("T")

# The clock at the last reset, and the node ids that this store had until then.
_RESET = "reset"
_ABSORB_BATCH_RUNS = 32


@dataclass
class _Lately:
    """What a store shares with its narrowed views."""

    seating: Seating | None = None


class Store:
    @staticmethod
    def create(folder: Path, disk: Disk, random: Random, name: str) -> None:
        Database.create(folder, disk, lambda tables: renew_identity(tables, random, name))

    def __init__(
        self,
        folder: Path,
        disk: Disk,
        clock: Callable[[], float],
        random: Random,
        durable: bool,
        read_only: bool = False,
        fleet: Callable[[], bytes] | None = None,
    ) -> None:
        """Opens a store. `fleet` gives the id of the node's present fleet, whose erasures reach other fleets' notes."""
        self._fleet = fleet
        self._folder = folder
        self._disk = disk
        self._database = Database(folder, disk, durable, read_only)
        self._clock = clock
        self._random = random
        self.circle: bytes | None = None
        self._lately = _Lately()

    def in_circle(self, circle: bytes | None) -> "Store":
        """Returns this store with `read` and `write` narrowed to one circle. It shares all else, and is not closed."""
        view = copy.copy(self)
        view.circle = circle
        return view

    def close(self) -> None:
        self._database.close()

    def wall_ms(self) -> int:
        return hlc.wall_milliseconds(self._clock())

    def now_ms(self) -> int:
        """Returns the time that a note written now would get."""
        with self._database.read() as tables:
            return hlc.milliseconds(read_clock(tables).tick(self.wall_ms()).last)

    @contextmanager
    def read(self) -> Iterator[Views]:
        """Gives one snapshot to read. Call nothing else on the store while it is open."""
        with self._database.read() as tables:
            yield Views(Log(tables, self.circle))

    def write(self, work: Callable[[Writer], T]) -> T:
        """Runs `work` in one transaction, and returns its result. It may run more than once."""

        def run(tables: Tables) -> T:
            views = Views(Log(tables, self.circle))
            self._lately.seating = views.log.seating
            writer = Writer(views, self._random, self.wall_ms())
            result = work(writer)
            writer.finish()
            if views.struck and views.log.seating:  # An approved request may reach notes from long after it.
                Arrival(views, self._random, self.wall_ms()).hold_late_notes()
            return result

        return self._database.write(run)

    def accept(self, runs: list[Run]) -> int:
        """Takes in other nodes' ops, and returns how many were new. It writes ops of its own where they call for it."""

        def take(tables: Tables) -> int:
            arrival = Arrival(Views(Log(tables)), self._random, self.wall_ms())
            received = arrival.take(runs)
            if self._fleet and received:
                arrival.reach_missed_notes(self._fleet, runs)
            return received

        return self._database.write(take)

    def membership(self) -> Membership | None:
        """Returns what makes this store a managed one, or None in an open fleet."""
        with self._database.read() as tables:
            return read_membership(tables)

    def seating(self) -> Seating | None:
        """Returns this device's circles and roles, or None in an open fleet."""
        with self.read() as views:
            self._lately.seating = views.log.seating
            return views.log.seating

    def last_seating(self) -> Seating | None:
        """Returns them as the last `write` or `seating` found them. Unlike those, it may be called in a transaction."""
        return self._lately.seating

    def enrol(self, membership: Membership, roster: list[Run], work: Callable[[Writer], object]) -> None:
        """Makes this store a managed one, takes in these roster ops and runs `work`, all in one transaction."""

        def run(tables: Tables) -> None:
            views = Views(Log(tables))
            enrol(views, membership)
            Arrival(views, self._random, self.wall_ms()).take(roster)
            writer = Writer(views, self._random, self.wall_ms())
            work(writer)
            writer.finish()
            enforce(views)

        self._database.write(run)
        self.flush()

    def compare_clocks(self, readings_ms: list[int], live: bool) -> None:
        """Takes note of what peers' clocks read in their receipts. Only over a `live` link is an early one slow."""
        wall_ms = self.wall_ms()
        ahead = [reading for reading in readings_ms if reading > wall_ms + hlc.DAY_MS]
        behind = [reading for reading in readings_ms if live and reading < wall_ms - hlc.DAY_MS]

        def note(tables: Tables) -> None:
            for reading in ahead:
                misdated.note_disagreement(tables, misdated.OWN_CLOCK, wall_ms, reading)
            for reading in behind:
                misdated.note_disagreement(tables, misdated.OTHER_CLOCKS, reading, wall_ms)

        if ahead or behind:
            self._database.write(note)

    def flush(self) -> None:
        self._database.flush()

    def identity(self) -> Identity:
        with self._database.read() as tables:
            return read_identity(tables)

    def known_ms(self) -> int:
        """Returns the latest believable time that this node has heard of."""
        with self._database.read() as tables:
            return hlc.milliseconds(read_clock(tables).anchor)

    def rename(self, name: str) -> None:
        self._database.write(lambda tables: renew_identity(tables, self._random, name))

    def recall(self, name: str, default: Any = None) -> Any:
        """Returns one of the values that this node keeps for itself and never replicates."""
        with self._database.read() as tables:
            return tables.meta(name, default)

    def revise(self, changes: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
        """Replaces such values (None if there is none) in one transaction. If none changes, nothing is written."""

        def run(tables: Tables) -> dict[str, Any]:
            revised = {name: change(tables.meta(name)) for name, change in changes.items()}
            for name, value in revised.items():
                tables.set_meta(name, value)
            return revised

        return self._database.write(run)

    def chains(self) -> Chains:
        @functools.cache  # A sync looks each file's last op up several times.
        def id_at(branch: int, seq: int) -> bytes | None:
            with self.read() as views:
                return views.log.id_at(branch, seq)

        with self.read() as views:
            return Chains(views.log.chains.branches.values(), id_at, views.log.chains.dropped)

    def chains_by_circle(self) -> dict[bytes | None, Chains]:
        """Returns the ops of each circle that has any. Those of an author whose record is damaged are under None."""
        chains = self.chains()
        with self.read() as views:
            return chains.split(lambda branch: views.log.circle_at(branch.number))

    def dropped(self) -> frozenset[int]:
        with self.read() as views:
            return views.log.dropped()

    def bare(self) -> OpSet:
        with self.read() as views:
            return views.log.marked(BARE)

    def wanted(self) -> OpSet:
        with self.read() as views:
            return views.log.marked(WANTED)

    def owed(self) -> OpSet:
        with self.read() as views:
            return views.log.marked(OWED)

    def lost(self) -> OpSet:
        """Returns the wanted ops that have been declared lost, and that no node may have."""
        with self.read() as views:
            return views.log.marked(WANTED) & views.declared_lost()

    def without_erased(self, runs: Iterable[Run]) -> list[Run]:
        with self.read() as views:
            dropped = views.log.chains.dropped
            return [without_erased(views, run) for run in runs if run.ops[0].chain.stream not in dropped]

    def runs(self, stretch: Stretch, on_damage: Callable[[], None]) -> Iterator[Run]:
        """Yields these ops, and any up to the next signature. Damaged ones are left out, and block no others."""
        return signed_runs(self.read, stretch, on_damage)

    def structure_problem(self) -> str | None:
        """Returns what is wrong with the store, if it is of a kind that only `salvage` can mend."""
        if problem := self._database.structure_problem():
            return problem
        with self.read() as views:
            return outline_problem(views.log)

    def salvage(self, fallback_name: str, membership: Membership | None = None) -> None:
        """Builds the store anew from every op in its file that still matches its hash."""
        from mnemule.trace.repair.salvage import Fallback, salvage  # Few processes ever need it.

        fallback = Fallback(fallback_name, membership)
        self._database.rebuild(lambda damaged, commit: salvage(damaged, commit, self._random, fallback))

    def is_freshly_salvaged(self) -> bool:
        """Whether no repair has ended since the last salvage, which may have lost whole chains without a trace."""
        return bool(self.recall(SALVAGED))

    def note_repaired(self) -> None:
        self._database.write(lambda tables: tables.delete(Table.META, SALVAGED.encode()))

    def mend_places(self) -> None:
        self._database.write(lambda tables: Log(tables).mend_places())

    def note_findings(self, findings: Findings) -> None:
        """Mends the views, and asks for damaged ops back from whoever has them."""

        def run(tables: Tables) -> None:
            views = Views(Log(tables))
            views.log.mark(WANTED, findings.damaged | findings.lost)
            branches = views.log.chains.branches
            own_nodes = views.local.own_names() if views.log.seating else [read_identity(tables).node]
            # If nobody has a copy, whatever followed it on our chain would wait for it at every peer.
            if any(branches[branch].chain.node in own_nodes for branch, _, _ in findings.damaged):
                renew_identity(tables, self._random)
            if findings.views_damaged:
                refile(views, findings.damaged)

        self._database.write(run)

    def has_strays(self) -> bool:
        """Whether the folder has more than one generation, as after a copy of one store over another."""
        return self._database.has_strays()

    def absorb_strays(self, copies: bool = False) -> None:
        """Takes in every op that only another generation has, and removes that generation.

        No number or date says for sure which copy is the newer, but their union loses no note and no erasure.
        """
        # The index may have been mixed in the same way, and hold text that has been erased.
        self._database.write(lambda tables: tables.count_up(REINDEX_DUE))
        self._database.absorb_strays(self._absorb_sound, self._absorb_damaged, copies)

    def scrub_due(self) -> bool:
        return bool(self.recall(SCRUB_DUE)) or self._database.has_scraps() or self.has_strays()

    def scrub(self, purge_index: Callable[[], None]) -> None:
        """Removes erased text from the files. If it is cut short, the next call finishes the job."""
        if self._database.has_scraps():
            self._database.remove_scraps()
        if self.recall(SCRUB_DUE) and renamed_copies(self._folder):
            self.absorb_strays(copies=True)  # They would keep the erased text.
        if due := self.recall(SCRUB_DUE, 0):
            purge_index()
            # Erasures that came after the purge stay due.
            self._database.replace(Table, lambda new: new.set_meta(SCRUB_DUE, max(new.meta(SCRUB_DUE, 0) - due, 0)))

    def reset(self, keep: Iterable[str]) -> None:
        """Empties the store and takes a new node id. The roster stays, and the own values in `keep`."""
        kept = {name.encode() for name in (CURRENT, FORMER, CLOCK, MEMBERSHIP, SEATING, *keep)}
        roster = self.roster_runs() if self.membership() else []

        def start_over(tables: Tables) -> None:
            for key in set(tables.keys(Table.META)) - kept:
                tables.delete(Table.META, key)
            tables.set_meta(_RESET, [read_clock(tables).last, [own.node for own in own_identities(tables)]])
            renew_identity(tables, self._random)
            if roster:
                Arrival(Views(Log(tables)), self._random, self.wall_ms()).take(roster)

        self._database.replace([Table.META], start_over)

    def roster_runs(self) -> list[Run]:
        """Returns the whole roster as it travels."""
        with self.read() as views:
            log = views.log
            stretches = [each for each in log.chains.everything() if log.circle_at(each.branch) == ROSTER]
        return [run for stretch in stretches for run in self.runs(stretch, lambda: None)]

    def copy_to(self, folder: Path, values: Mapping[str, object]) -> None:
        """Copies the store, with these own values. The copy gets a new node id, so that using it forks nothing."""

        def finish(tables: Tables) -> None:
            renew_identity(tables, self._random)
            for name, value in values.items():
                tables.set_meta(name, value)

        self._database.copy_to(folder, finish)

    def _absorb_sound(self, theirs: Tables) -> None:
        if not self._was_reset_since(read_identity(theirs), read_clock(theirs)):
            self._take_what_we_lack(Views(Log(theirs)))

    def _absorb_damaged(self, generation: Path) -> None:
        """Salvages it into a store of its own, inside its own folder, and takes in what that can send."""
        from mnemule.trace.repair.write_off import write_off  # Few processes ever need it.

        with closing(Store(generation, self._disk, self._clock, self._random, durable=False)) as rescued:
            rescued.salvage(self.identity().name, self.membership())
            with rescued.read() as views:
                _, *former = own_identities(views.log.tables)
                clock = read_clock(views.log.tables)
                fleets = views.fleets()
            if not fleets or (former and self._was_reset_since(former[0], clock)):
                return
            chains = {branch.chain for branch in rescued.chains().branches.values()}
            rescued.write(lambda writer: write_off(writer, fleets[0], chains))
            with rescued.read() as views:
                self._take_what_we_lack(views)

    def _was_reset_since(self, identity: Identity, clock: hlc.Clock) -> bool:
        """Whether a generation with this identity and clock is this store as it was before a reset."""
        reset_stamp, reset_nodes = self.recall(_RESET, (0, ()))
        return identity.node in reset_nodes and clock.last <= reset_stamp

    def _take_what_we_lack(self, theirs: Views) -> None:
        chains = theirs.log.chains
        if (membership := read_membership(theirs.log.tables)) and self.membership() is None:
            self._database.write(lambda tables: enrol(Views(Log(tables)), membership))
        # With gaps here, a head that we know says nothing of the ops before it.
        heads = chains.heads() if self.wanted() else self.chains().unknown(chains.heads())
        lacking = OpSet.union(map(chains.path, heads))
        ordered = sorted(chains.pills_first(lacking), key=lambda each: theirs.log.circle_at(each.branch) != ROSTER)
        for stretch in ordered:
            runs = signed_runs(lambda: nullcontext(theirs), stretch, on_damage=lambda: None)
            while batch := list(itertools.islice(runs, _ABSORB_BATCH_RUNS)):
                self.accept(batch)
