"""What taking a run into the log does, whoever wrote it: it is filed in the views, and its pills take effect."""

from collections.abc import Sequence

from mnemule.crdt import months
from mnemule.crdt.chains import Branch
from mnemule.crdt.edits import Edit
from mnemule.crdt.ops import PILL_STREAM, Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import Run
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import BARE, NUMBER, OWED, VOID
from mnemule.trace.log.waiting_runs import Waiting
from mnemule.trace.views.note_views import Views

# Counts the erasures whose text may still lie in freed pages or in the index.
SCRUB_DUE = "scrub due"
# Counts the repairs and drops that the index has yet to hear of.
REINDEX_DUE = "reindex due"
# Set by a salvage, until the repair that follows it has ended.
SALVAGED = "salvaged"
# The requests that await an answer, how far the log has been searched for what they hide, and what that is.
HIDDEN = "hidden"


def without_erased(views: Views, run: Run) -> Run:
    ops = []
    for op in run.ops:
        if op.body is not None and views.is_erased(op):
            views.struck.append(op)
            op = op.bare()
        ops.append(op)
    return run._replace(ops=ops)


def apply(views: Views, run: Run, after: Branch | None, edits: Sequence[Edit] = ()) -> None:
    """Appends a run to the log and files it. Its writer may give the edit that each op was made from."""
    log = views.log
    branch, start = log.append(run, after)
    ops = run.ops
    if log.seating and branch.chain.stream == PILL_STREAM:  # They are void until `enforce` has judged them.
        log.mark(VOID, log.marked(VOID) | OpSet([Stretch(branch.number, ops[0].seq, ops[-1].seq)]))
        ops = [op._replace(void=True) for op in ops]
    views.file(list(enumerate(ops, start)), edits)
    if bare := [(Stretch(branch.number, op.seq, op.seq), op) for op in ops if op.body is None]:
        log.mark(BARE, log.marked(BARE) | OpSet(place for place, _ in bare))
        if log.seating:
            log.mark(OWED, log.marked(OWED) | OpSet(place for place, op in bare if not views.is_erased(op)))
    if branch.chain.stream == PILL_STREAM:
        carry_out(views, ops)


def carry_out(views: Views, ops: list[Op]) -> None:
    """Carries out the erasures and drops among these ops, which have been filed already."""
    swallow(views, [op for op in ops if op.is_pill and not op.void])
    _drop(views, {stream for op in ops for stream in months.dropped_by(op)})


def _drop(views: Views, streams: set[int]) -> None:
    if not streams:
        return
    log, waiting = views.log, views.waiting
    gaps = [gap for gap in waiting.gaps() if gap.tip.stream in streams]
    for gap in gaps:
        waiting.remove(gap)
    if freed := log.remove([branch for branch in log.chains.branches.values() if branch.chain.stream in streams]):
        views.unfile(freed)
        log.tables.count_up(REINDEX_DUE)
    if freed or gaps:
        log.tables.count_up(SCRUB_DUE)


def swallow(views: Views, pills: list[Op]) -> None:
    """Takes the bodies out of every op that these pills reach, waiting ones included."""
    if not pills:
        return
    log, erased, found = views.log, [], False
    earliest_stamp = min(pill.claims.stamp for pill in pills)
    for position in sorted({position for pill in pills for position in views.in_range_of(pill.claims)}):
        op = log.sound_op(position)
        if op is None:
            log.blank(position)  # Its header can't be trusted, and its text can't be served anyway.
            for kind in Kind:  # Or its note would be counted for good.
                log.tables.delete(Table.KINDS, bytes([kind]), NUMBER.pack(position))
            found = True
        elif op.body is not None and views.is_erased(op):
            erased.append(place := log.place_of(position))
            if op.claims.stamp > earliest_stamp:
                views.struck.append(op)
            views.unfile_body(position, op)
            log.overwrite(position, op.bare(), place.branch)
    if erased:
        log.mark(BARE, log.marked(BARE) | OpSet(erased))
    waiting = Waiting(log.tables)
    for gap in waiting.gaps():
        if (run := waiting.run(gap)) and (stripped := without_erased(views, run)) != run:
            waiting.put(stripped)
            found = True
    if erased or found:
        log.tables.count_up(SCRUB_DUE)
