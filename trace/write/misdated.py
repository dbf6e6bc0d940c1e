"""Episodes that a slow clock put into an old month, and that retention would drop although they are fresh.

A node can't tell a clock that was mended from time that has passed. So it goes by what it can know: which months its
clock stood in while a peer's was far ahead, which months' ops arrived long after they were dated, and which of its
episodes the node that dropped a month had never seen.
"""

from mnemule.crdt import erasure, hlc, months
from mnemule.crdt.chains import Branch
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Chain, Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import Run
from mnemule.trace.db.tables import Tables
from mnemule.trace.log.local import Local
from mnemule.trace.log.op_log import Log
from mnemule.trace.write.writer import Writer

_FILLED_AT = "first filled at"
# Two records of the months that a slow clock may have named, each with the latest time that it may really have been.
OWN_CLOCK = "months of a slow own clock"
OTHER_CLOCKS = "months of other slow clocks"
DOUBTED_MAX_MONTHS = 48
# A stick takes time. What is older than this when it arrives may have been dated by a slow clock.
TRANSIT_MAX_MS = 35 * hlc.DAY_MS


def doubted_months(local: Local) -> dict[int, int]:
    """Returns, for each month that any slow clock may have named, the latest time that it may really have been."""
    return dict(sorted([*local.value(OWN_CLOCK, ()), *local.value(OTHER_CLOCKS, ())]))


def note_disagreement(tables: Tables, record: str, slower_ms: int, faster_ms: int) -> None:
    """Records that two clocks read these times at one moment, if the slower would have named too early a month."""
    if not hlc.is_plausible(slower_ms) or not hlc.is_plausible(faster_ms) or faster_ms < slower_ms + hlc.DAY_MS:
        return
    month = months.month_at(slower_ms)
    doubted = dict(tables.meta(record, ()))
    if month < months.month_at(faster_ms):
        # By whole days, so that a peer whose clock stays fast costs no write at each sync.
        doubted[month] = max(doubted.get(month, 0), faster_ms - faster_ms % hlc.DAY_MS)
        tables.set_meta(record, sorted(doubted.items())[-DOUBTED_MAX_MONTHS:])


def note_late_arrivals(log: Log, runs: list[Run], wall_ms: int) -> None:
    """Doubts the months of the new ops in these runs that seem long past. Call it before they are taken in."""
    # On its first day, a node takes in the fleet's whole history.
    if not log.end:
        log.tables.set_meta(_FILLED_AT, wall_ms)
    first = log.sound_op(0)
    first_written_ms = hlc.milliseconds(first.claims.stamp) if first else 0
    if abs(wall_ms - log.tables.meta(_FILLED_AT, first_written_ms)) < hlc.DAY_MS:
        return
    for run in runs:
        held = max((branch.last for branch in log.chains.of(run.ops[0].chain)), default=0)
        times = (hlc.milliseconds(op.claims.stamp) for op in run.ops if op.seq > held)
        for day in {ms - ms % hlc.DAY_MS for ms in times if ms < wall_ms - TRANSIT_MAX_MS}:
            note_disagreement(log.tables, OTHER_CLOCKS, day, wall_ms)


def keep_fresh_episodes(writer: Writer, drops: list[Op]) -> None:
    """Before these drops take effect, copies out of their months those of our own episodes that may be fresh."""
    log = writer.views.log
    going = {stream for drop in drops for stream in months.dropped_by(drop)}
    own_nodes = list(writer.views.local.own_names())
    for drop in (drop for drop in drops if log.may_write(drop.claims.fleet)):
        chains = [Chain(node, stream) for stream in months.dropped_by(drop) for node in own_nodes]
        for branch in [branch for chain in chains for branch in log.chains.of(chain)]:
            _keep_from(writer, branch, drop, going)


def _keep_from(writer: Writer, branch: Branch, drop: Op, going: set[int]) -> None:
    views, log = writer.views, writer.views.log
    month = branch.chain.stream % months.MONTHS_MAX
    dropped_ms = hlc.milliseconds(drop.claims.stamp)
    heads = erasure.heads_held_by(drop)
    whole = OpSet([Stretch(branch.number, branch.first, branch.last)])
    unseen = OpSet() if heads is None else whole - log.chains.held_by(heads, branch.chain.node)
    true_ms = dict(log.tables.meta(OWN_CLOCK, ())).get(month)
    for position in log.positions(branch.number):
        note = views.note_of(position)
        if note is None or not note.live or not _goes_with(writer, note, going):
            continue
        if month == writer.month():
            writer.keep(note)  # Our clock is still behind, and can't say where the episode belongs.
        elif OpSet([log.place_of(position)]) <= unseen:
            writer.move(note, max(months.month_at(dropped_ms), month + 1), going)
        elif true_ms is not None and true_ms <= dropped_ms and note.add.claims.kind == Kind.ADD:
            true_month = months.month_at(true_ms)
            if months.stream_of(note.add.claims.fleet, true_month) not in going | log.chains.dropped:
                writer.move(note, true_month, going)
    writer.finish()


def _goes_with(writer: Writer, note: Note, going: set[int]) -> bool:
    return all(op.chain.stream in going for _, op in writer.views.creations(note.id, note.circle) if not op.void)
