"""Taking in other nodes' runs: in any order, any number of times."""

from collections.abc import Iterable

from mnemule.crdt.chains import Branch, Head
from mnemule.crdt.ops import PILL_STREAM, Op, id_of
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import RUN_MAX_OPS, Author, Run
from mnemule.trace.db.tables import Table
from mnemule.trace.log.identity import Random, read_clock, read_identity, renew_identity, write_clock
from mnemule.trace.log.op_log import BARE, NUMBER, OWED, VOID, WANTED
from mnemule.trace.log.waiting_runs import Gap, Waiting
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.effects import HIDDEN, REINDEX_DUE, apply, carry_out, without_erased


class Intake:
    def __init__(self, views: Views, random: Random, wall_ms: int) -> None:
        self._views = views
        self._log = views.log
        self._tables = views.log.tables
        self._waiting = Waiting(self._tables)
        self._random = random
        self._wall_ms = wall_ms
        self._mended = 0
        self._blanks = 0

    def accept(self, runs: Iterable[Run]) -> int:
        """Returns the number of ops that were new or mended."""
        start = self._log.end
        for run in runs:
            run = without_erased(self._views, run)
            if not self._place(run):
                self._hold(run)
        while self._release_waiting():
            pass
        return self._log.end - start - self._blanks + self._mended

    def _hold(self, run: Run) -> None:
        # Of two copies of a run, the one that lacks no body is worth more.
        if self._is_complete(run.ops) or self._waiting.run(Gap.of(run)) is None:
            self._waiting.put(run)

    def _release_waiting(self) -> bool:
        released = False
        gaps = self._waiting.gaps()
        lost = {loss.last for loss in self._views.losses()} if gaps else set()
        for gap in gaps:
            chains = self._log.chains
            if gap.follows.seq == 0 or gap.follows in lost or chains.find(gap.follows) or chains.find(gap.tip):
                run = self._waiting.run(gap)
                if run is None or self._place(run):
                    self._waiting.remove(gap)
                    released = True
        return released

    def _place(self, run: Run) -> bool:
        """Puts a run into the log, and returns False if it has to wait instead."""
        if run.ops[0].chain.stream in self._log.chains.dropped:
            return True
        held, branch = self._held_part(run)
        if held and (wanted := self._log.marked(WANTED) | self._log.marked(OWED)):
            self._mend(run, held, wanted)
        new = run.ops[held:]
        if not new:
            return True
        if self._is_own(run.author):
            # We didn't write these, so this card was restored or cloned. Under a new id we fork no further.
            renew_identity(self._tables, self._random)
        if not self._is_complete(new):
            return False
        if branch is None and new[0].seq > 1:
            branch = self._bridge_loss(new[0])
            if branch is None:
                return False
        elif self._fill_loss(run._replace(ops=new), branch):
            return True
        elif self._may_be_damaged_here(new[0]):
            return False
        apply(self._views, run._replace(ops=new), branch)
        clock = read_clock(self._tables)
        for op in new:
            clock = clock.witness(op.claims.stamp, self._wall_ms)
        write_clock(self._tables, clock)
        return True

    def _is_own(self, author: Author) -> bool:
        """Whether this node would extend that author's chains."""
        node, seating = read_identity(self._tables).node, self._log.seating
        if author.badge is None or seating is None:
            return author.node == node
        return author.public_key == seating.key and node.startswith(author.badge.nonce)

    def _held_part(self, run: Run) -> tuple[int, Branch | None]:
        """Returns how many of the run's first ops we hold, and the branch of the op that the rest follow."""
        chains, first = self._log.chains, run.ops[0]
        reach = max((branch.last for branch in chains.of(first.chain)), default=0)
        for count in range(min(len(run.ops), reach - first.seq + 1), 0, -1):
            if branch := chains.find(Head.of(run.ops[count - 1])):
                return count, branch
        return 0, chains.find(Gap.of(run).follows)

    def _is_complete(self, ops: list[Op]) -> bool:
        """Whether each op has its body or a pill that explains why not. Otherwise any relay could erase a note."""
        return all(op.body is not None or self._views.has_pill(op) for op in ops)

    def _may_be_damaged_here(self, op: Op) -> bool:
        """Whether this seeming fork could be an op that we hold and can no longer recognise."""
        unrecognisable = OpSet(
            Stretch(branch.number, op.seq, op.seq)
            for branch in self._log.chains.of(op.chain)
            if branch.first <= op.seq < branch.last and self._log.id_at(branch.number, op.seq) is None
        )
        return bool(unrecognisable and unrecognisable - self._views.declared_lost())

    def _bridge_loss(self, op: Op) -> Branch | None:
        """If the ops before this one were declared lost, leaves a gap for them and returns the branch that has it."""
        chains = self._log.chains
        for loss in self._views.losses():
            base = chains.find(loss.after)
            if loss.last != Head(*op.chain, op.seq - 1, id_of(op.previous)) or (loss.after.seq and base is None):
                continue
            first = loss.after.seq + 1
            # The first of the lost ops may have left their node in time. No hash can prove that they are those.
            for branch in chains.of(op.chain):
                if first <= branch.last < loss.last.seq and chains.path(loss.after) <= chains.path(branch.head):
                    base, first = branch, branch.last + 1
            self._blanks += op.seq - first
            return self._log.append_gap(base, first, op)
        return None

    def _fill_loss(self, run: Run, after: Branch | None) -> bool:
        """Puts a run into a gap that was declared lost, if it follows the op before the gap and ends inside it."""
        log = self._log
        first, last = run.ops[0].seq, run.ops[-1].seq
        after_number = after.number if after else 0
        for branch in log.chains.of(run.ops[0].chain):
            follows = branch.number == after_number or (branch.parent, branch.first) == (after_number, first)
            if not follows or last >= branch.last or any(log.id_at(branch.number, op.seq) for op in run.ops):
                continue
            if OpSet([Stretch(branch.number, first, last)]) <= self._views.declared_lost():
                self._restore(run, [(branch.number, op) for op in run.ops])
                return True
        return False

    def _mend(self, run: Run, held: int, wanted: OpSet) -> None:
        chains, first = self._log.chains, run.ops[0].seq
        owed = self._log.marked(OWED) - self._log.marked(WANTED)
        needed = [
            (branch, op)
            for branch, low, high in chains.path(Head.of(run.ops[held - 1]), first) & wanted
            for op in run.ops[low - first : high - first + 1]
            if op.body is not None or (self._is_complete([op]) and not owed.has(branch, op.seq))
        ]
        # Beside a gap, an op may have been taken for a fork. It must not be in the log twice.
        self._restore(run, [(branch, op) for branch, op in needed if self._branch_of(op) in (None, branch)])
        # A gap hides how many signatures were lost around it, so we keep those that come while any op is wanted.
        if held == len(run.ops) and (last_branch := self._branch_of(run.ops[-1])):
            self._log.vouch(run, last_branch)

    def _branch_of(self, op: Op) -> int | None:
        branch = self._log.chains.find(Head.of(op))
        return branch.number if branch else None

    def _restore(self, run: Run, needed: list[tuple[int, Op]]) -> None:
        """Writes ops of this run over their damaged or blank records, each on its branch."""
        log, mended = self._log, []
        for branch, op in needed:
            position = log.position(branch, op.seq)
            if position is not None:
                op = self._as_judged(op, branch)
                log.overwrite(position, op, branch)
                self._views.file([(position, op)])
                mended.append((Stretch(branch, op.seq, op.seq), op))
                self._mend_signature(run, op, branch)
        if mended:
            log.mark(WANTED, log.marked(WANTED) - OpSet(place for place, _ in mended))
            bare = OpSet(place for place, op in mended if op.body is None)
            log.mark(BARE, (log.marked(BARE) - OpSet(place for place, _ in mended)) | bare)
            if log.seating:
                owed = OpSet(place for place, op in mended if op.body is None and not self._views.is_erased(op))
                log.mark(OWED, (log.marked(OWED) - OpSet(place for place, _ in mended)) | owed)
                self._tables.delete(Table.META, HIDDEN.encode())
            carry_out(self._views, [op for _, op in mended])
            self._tables.count_up(REINDEX_DUE)
            self._mended += len(mended)

    def _as_judged(self, op: Op, branch: int) -> Op:
        """Returns an op that is being mended as the log will read it. A pill that was missing has yet to be judged."""
        log = self._log
        position = log.position(branch, op.seq)
        if log.seating and op.chain.stream == PILL_STREAM and position is not None and log.is_blank(position):
            log.mark(VOID, log.marked(VOID) | OpSet([Stretch(branch, op.seq, op.seq)]))
        return op._replace(void=True) if log.is_void(branch, op.seq) else op

    def _mend_signature(self, run: Run, op: Op, branch: int) -> None:
        """Relays join runs, so a damaged signature may exist nowhere else. The next one can stand in for it."""
        log = self._log
        if op.id == run.ops[-1].id:
            log.vouch(run, branch)
            return
        signatures = dict(log.signatures(branch, max(op.seq - RUN_MAX_OPS, 0)))
        if op.seq not in signatures or run.author.has_signed(op, signatures[op.seq]):
            return
        before = max((seq for seq in signatures if seq < op.seq), default=log.chains.branches[branch].first - 1)
        after = min((seq for seq in signatures if seq > op.seq), default=run.ops[-1].seq)
        if after - before <= RUN_MAX_OPS:
            self._tables.delete(Table.SIGNATURES, NUMBER.pack(branch) + NUMBER.pack(op.seq))
