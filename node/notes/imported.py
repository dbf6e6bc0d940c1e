"""Writing notes whose ids come from their source, so that importing twice, or on two nodes, gives one copy."""

import itertools
from collections.abc import Sequence
from typing import Literal

from mnemule.crdt.assertions import FACTS_MAX_PER_OP, Source
from mnemule.crdt.edits import (
    DEFAULT_ROLE,
    EXPIRY,
    NO_FLAGS,
    TEXT,
    TOPICS_MAX_PER_NOTE,
    TRIALS_MAX,
    WHOLE,
    Edit,
    Origin,
)
from mnemule.crdt.erasure import note_target
from mnemule.crdt.errors import UsageError
from mnemule.crdt.ops import ID_BYTES
from mnemule.node.guards.screening import private, screened
from mnemule.node.importing.records import Record
from mnemule.node.knowledge import extracting, stating
from mnemule.node.notes import arguments
from mnemule.node.notes.arguments import LABEL_MAX_BYTES, NOTE_MAX_BYTES
from mnemule.node.parts import Node
from mnemule.trace.writer import Writer

Outcome = Literal["added", "known", "quarantined"]


def check_record(node: Node, record: Record) -> Record:
    """Raises UsageError for one that can't be stored, so that an importer can skip just that one."""
    edit = _edit_of(node, record)
    if node.policy.pii == "block":
        private(node, edit)
    return record


def import_records(node: Node, records: Sequence[Record]) -> list[Outcome]:
    """An id that is known stays as it is, be it edited, deleted or erased."""
    first = {record.id: place for place, record in reversed(list(enumerate(records)))}
    with node.store.read() as views:
        fresh = [records[place] for place in sorted(first.values()) if not views.creations(records[place].id)]
    edits = list[Edit]()
    pairs = zip(fresh, screened(node, [_edit_of(node, record) for record in fresh]), strict=True)
    for (infer, *_), group in itertools.groupby(
        pairs, lambda pair: (pair[0].infer, pair[1].origin[:3], pair[0].project)
    ):
        plain = [edit for _, edit in group]
        edits += [each.edit for each in extracting.with_facts(node, plain, False)] if infer else plain

    def write(writer: Writer) -> dict[bytes, Outcome]:
        fleet, views, written = node.fleet(), writer.views, dict[bytes, Outcome]()
        for record, edit in zip(fresh, edits, strict=True):
            # A pill may have come without the note that it erased.
            if not views.creations(record.id) and not views.pills_aimed_at(note_target(fleet, record.id)):
                writer.add(fleet, edit, record.id, episodic=record.episodic)
                written[record.id] = "quarantined" if edit.flags else "added"
        return written

    written = node.write(write) if fresh else {}
    return [written.get(each.id, "known") if first[each.id] == place else "known" for place, each in enumerate(records)]


def _edit_of(node: Node, record: Record) -> Edit:
    assert len(record.id) == ID_BYTES
    registers = arguments.metadata_registers(record.metadata)
    registers[TEXT] = arguments.filled_text(record.text, "the text", NOTE_MAX_BYTES)
    if record.expiration_date is not None:
        registers[EXPIRY] = arguments.expiry(record.expiration_date)
    origin = _origin_of(record)
    given = (stating.given(node, source=Source.IMPORTED, **f._asdict()) for f in record.facts[:FACTS_MAX_PER_OP])
    facts = tuple(fact._replace(end=len(record.text), dated=fact.dated or origin.said_at is not None) for fact in given)
    if not all(type(count) is int and 0 <= count < TRIALS_MAX for count in record.trials):
        raise UsageError("its counts of trials are out of range")
    # A file can hold a note back, but never vouch for one.
    reason = record.quarantined and arguments.checked_text(record.quarantined, "the reason", LABEL_MAX_BYTES)
    return Edit(registers, (), origin, facts, {WHOLE: reason} if reason else NO_FLAGS, record.sandboxed, record.trials)


def _origin_of(record: Record) -> Origin:
    role = arguments.checked_text(record.role or DEFAULT_ROLE, "the role", LABEL_MAX_BYTES)
    return Origin(
        *arguments.required_scope(record.user_id, record.agent_id, record.run_id),
        None if role == DEFAULT_ROLE else role,
        arguments.checked_text(record.actor_id, "the name", LABEL_MAX_BYTES) if record.actor_id else None,
        arguments.said_at(record.created_at, "the date"),
        arguments.scope_id(record.project, "the project"),
        tuple(arguments.checked_text(t, "a topic", LABEL_MAX_BYTES) for t in record.topics[:TOPICS_MAX_PER_NOTE]),
    )
