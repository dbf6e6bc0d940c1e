"""One transaction that takes in other nodes' runs, with the ops of its own that they call for."""

from collections.abc import Callable

from mnemule.crdt import hlc, months
from mnemule.crdt.chains import Head
from mnemule.crdt.circles import MAIN, ROSTER, Role
from mnemule.crdt.force import lies_in
from mnemule.crdt.ops import PILL_STREAM, Kind, Op
from mnemule.crdt.runs import Run
from mnemule.trace.log.identity import Random
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import require_whole_roster, roster_in
from mnemule.trace.write import misdated
from mnemule.trace.write.crossings import Crossings, may_be_missed
from mnemule.trace.write.enforcement import enforce
from mnemule.trace.write.intake import Intake
from mnemule.trace.write.writer import Writer


class Arrival:
    def __init__(self, views: Views, random: Random, wall_ms: int) -> None:
        self._views = views
        self._log = views.log
        self._random = random
        self._wall_ms = wall_ms
        self._first_new = views.log.end

    def take(self, runs: list[Run]) -> int:
        """Returns how many ops were new."""
        runs = self._admissible(runs)
        latest_ms = max((hlc.milliseconds(run.ops[-1].claims.stamp) for run in runs), default=0)
        misdated.note_disagreement(self._log.tables, misdated.OWN_CLOCK, self._wall_ms, latest_ms)
        misdated.note_late_arrivals(self._log, runs, self._wall_ms)
        if drops := self._drops_among(runs):
            misdated.keep_fresh_episodes(self._writer(), drops)
        received = new = self._place(runs)
        # A declaration of loss that comes into force makes room for the runs that wait behind it.
        while self._log.seating and new and enforce(self._views):
            new = self._place([])
            received += new
        self.hold_late_notes()
        return received

    def hold_late_notes(self) -> None:
        """Saves the notes that this transaction's pills struck although they were written clearly later."""
        struck = self._views.struck
        if self._log.seating:
            struck = list(filter(self._may_repeat, struck))
        Crossings(self._writer(), self._wall_ms).hold_late_notes(struck)

    def reach_missed_notes(self, fleet: Callable[[], bytes], runs: list[Run]) -> None:
        """Erases or holds the notes whose headers an erasure can't match. In a managed fleet an admin does that."""
        views, seating = self._views, self._log.seating
        if not views.count(Kind.ERASE) or (seating and not seating.is_admin):
            return
        with self._log.narrowed(MAIN if seating else None):
            if may_be_missed(views, runs):
                own_fleet = seating.seats[MAIN].fleet if seating else fleet()
                Crossings(self._writer(), self._wall_ms).reach_missed_notes(own_fleet, self._first_new)

    def _admissible(self, runs: list[Run]) -> list[Run]:
        if self._log.seating is None:
            return [run for run in runs if run.author.badge is None]
        if any(run.author.circle != ROSTER for run in runs):
            require_whole_roster(self._views)
        return [run for run in runs if lies_in(run, run.author.circle)]

    def _drops_among(self, runs: list[Run]) -> list[Op]:
        """Returns the drops that will take effect."""
        dropping = [run for run in runs if run.ops[0].chain.stream == PILL_STREAM]
        if dropping and self._log.seating:
            roster, _ = roster_in(self._views)
            permits = ((run, roster.permit_of(run.author)) for run in dropping)
            dropping = [run for run, permit in permits if permit and permit.role == Role.ADMIN]
        return [op for run in dropping for op in run.ops if months.dropped_by(op)]

    def _place(self, runs: list[Run]) -> int:
        return Intake(self._views, self._random, self._wall_ms).accept(runs)

    def _may_repeat(self, op: Op) -> bool:
        """Whether this device may write the op's words again: the op is in force, and the device a writer there."""
        log = self._log
        branch = log.chains.find(Head.of(op))
        return branch is not None and not log.is_void(branch.number, op.seq) and log.may_write(op.claims.fleet)

    def _writer(self) -> Writer:
        return Writer(self._views, self._random, self._wall_ms)
