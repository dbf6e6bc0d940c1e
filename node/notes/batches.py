"""Writing a batch of new notes, each followed by the facts that it borrows."""

from collections.abc import Sequence

from mnemule.crdt.ops import Op
from mnemule.node.core.node import Node
from mnemule.node.facts.extraction import Stated
from mnemule.node.facts.loans import write_loan
from mnemule.trace.write.writer import Writer


def write_batch(node: Node, writer: Writer, fleet: bytes, stating: Sequence[Stated]) -> list[Op]:
    """Writes new notes and their loans, and hands the notes to the index. Returns the op that added each."""
    writer.finish()
    start = writer.views.log.end
    edits = [stated.edit for stated in stating]
    loans = {place: stated.loan for place, stated in enumerate(stating) if stated.loan}
    adds: list[Op] = []
    note_ids: list[bytes] = []
    for place, loan in loans.items():
        adds += writer.add_all(fleet, edits[len(adds) : place + 1])
        note_ids += [op.id for op in adds[len(note_ids) :]]
        write_loan(writer, adds[-1], edits[place].origin.user_id, adds[-1], loan.by_id(note_ids))
    adds += writer.add_all(fleet, edits[len(adds) :])
    writer.finish()
    node.log.fresh.note(writer.views.log, start, adds, edits)
    return adds
