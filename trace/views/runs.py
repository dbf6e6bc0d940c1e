"""Reads stretches of the log as the signed runs in which they travel."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from mnemule.crdt.ops import Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.packing import RUN_MAX_BYTES
from mnemule.crdt.runs import RUN_MAX_OPS, Run, coalesce
from mnemule.trace.log.op_log import Log
from mnemule.trace.views.note_views import Views

Snapshots = Callable[[], AbstractContextManager[Views]]


def signed_runs(read: Snapshots, stretch: Stretch, on_damage: Callable[[], None]) -> Iterator[Run]:
    """Yields these ops, and any up to the next signature. Damaged ones are left out, and block no others."""
    for run in coalesce(_runs_as_signed(read, stretch, on_damage)):
        # One bad signature would get the whole envelope refused.
        if run.author.has_signed(run.ops[-1], run.signature):
            yield run
        else:
            on_damage()


def _runs_as_signed(read: Snapshots, stretch: Stretch, on_damage: Callable[[], None]) -> Iterator[Run]:
    first = stretch.first
    while first <= stretch.last:
        with read() as views:
            log = views.log
            last, signature = next(log.signatures(stretch.branch, first), (stretch.last, b""))
            ops = _ops_up_to(log, Stretch(stretch.branch, first, last)) if signature else []
            author = log.author(ops[0].chain.node) if ops else None
            left_out = Stretch(stretch.branch, first, last - len(ops) if author else last)
            is_damaged = left_out.first <= left_out.last and not OpSet([left_out]) <= views.declared_lost()
            if is_damaged and stretch.branch not in log.chains.branches:
                return  # Its month has been dropped meanwhile.
        if is_damaged:
            on_damage()
        if author:
            yield Run(author, ops, signature)
        first = last + 1


def _ops_up_to(log: Log, stretch: Stretch) -> list[Op]:
    """Returns the longest end of this stretch that is sound and fits one run."""
    ops: list[Op] = []
    size = 0
    for seq in range(stretch.last, stretch.first - 1, -1):
        op = log.sound_op(log.position(stretch.branch, seq))
        if op is None or op.seq != seq or (ops and ops[-1].previous != op.hash):
            break
        size += op.size
        if len(ops) == RUN_MAX_OPS or size > RUN_MAX_BYTES:
            break
        ops.append(op._replace(void=False) if op.void else op)  # Each log judges for itself.
    return ops[::-1]
