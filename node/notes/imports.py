"""Writing notes whose ids come from their source, so that importing twice, or on two nodes, gives one copy."""

import itertools
from collections.abc import Sequence
from typing import Any, Literal

from mnemule.crdt.assertions import FACTS_MAX_PER_OP, Assertion, Source
from mnemule.crdt.circles import MAIN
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
from mnemule.crdt.errors import RefusedError, UsageError
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import ID_BYTES, Kind
from mnemule.crdt.packing import OP_MAX_BYTES
from mnemule.node.base import arguments
from mnemule.node.base.arguments import LABEL_MAX_BYTES, NOTE_MAX_BYTES
from mnemule.node.core import lookup
from mnemule.node.core.node import Node
from mnemule.node.core.screen import private, screened
from mnemule.node.detect import privacy
from mnemule.node.facts import assertions, extraction
from mnemule.node.facts.extraction import Stated
from mnemule.node.facts.loans import Loan, write_loan
from mnemule.node.notes import oversize, sourced
from mnemule.node.notes.corrections import Correction, correction, write_correction
from mnemule.node.notes.records import GivenFact, GivenLoan, Record, derived_id
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.screened import Screened, wordless
from mnemule.trace.write.writer import Writer

Outcome = Literal["added", "quarantined", "known", "kept", "corrected", "corrected and quarantined"]
# Redacting can make a text longer than any that a caller may give.
EXPORTED_MAX_BYTES = OP_MAX_BYTES - 16 * 1024


def check_record(node: Node, record: Record, dry_run: bool = False) -> Record:
    """Returns the record. Raises UsageError if it can't be stored, so that an importer can skip just that one."""
    edit = _edit_of(node, record)
    if node.policy.pii != "block":
        return record
    # The screen would record its refusal in the audit trail, and a dry run writes nothing.
    if dry_run and (kinds := privacy.kinds_in(edit)):
        raise RefusedError(f"it holds personal data or a secret ({', '.join(kinds)}), which pii='block' refuses")
    private(node, edit)
    return record


def for_this_project(node: Node, record: Record) -> Record:
    """Returns the record, under an id of this project's own if another project has taken the one that it came with."""
    project = node.policy.writes_to
    own = record._replace(id=derived_id(record.id.hex(), project), loan=None, replaced_by=None)
    with node.store.read() as views:
        taken = views.sound_note(record.id)
        is_anothers = taken is not None and taken.origin.project not in (None, project)
        return own if is_anothers or sourced.is_known(views, own.id) else record


def for_this_circle(node: Node, record: Record) -> Record:
    """Returns the record under an id of the node's circle's own, so that erasing a note elsewhere spares its copy.

    Its ties follow: they name the copies of the note that replaces it, and of those that it borrowed from.
    """
    with node.store.read() as views:
        loan = record.loan
        if loan:
            loan = loan._replace(lenders=tuple(_id_in_circle(views, lender) for lender in loan.lenders))
        replaced_by = record.replaced_by and _id_in_circle(views, record.replaced_by)
        return record._replace(id=_id_in_circle(views, record.id), loan=loan, replaced_by=replaced_by)


def _id_in_circle(views: Views, note_id: bytes) -> bytes:
    """Returns a copy's id. It stays where the circle knows it, and in `main`, where the open days' imports are."""
    circle = views.log.circle or MAIN
    if views.creations(note_id) or (circle == MAIN and not views.in_circle(None).creations(note_id)):
        return note_id
    return derived_id(note_id.hex(), circle.hex())


def import_records(node: Node, records: Sequence[Record], dry_run: bool = False) -> list[Outcome]:
    """Adds the records that are new, and corrects the notes of the others. It undoes no edit, deletion or erasure."""
    first = {record.corrects or record.id: place for place, record in reversed(list(enumerate(records)))}
    outcomes: list[Outcome] = ["known"] * len(records)
    fresh: list[int] = []
    held: list[tuple[int, Note]] = []
    with node.store.read() as views:
        for place in sorted(first.values()):
            record = records[place]
            if note := record.corrects and views.sound_note(record.corrects):
                held.append((place, note))
            elif record.corrects not in (None, record.id) or sourced.is_known(views, record.id):
                continue
            elif record.slot_tag and record.trusts_its_slot and sourced.is_erased_in_slot(views, record.slot_tag):
                outcomes[place] = "kept"
            else:
                fresh.append(place)
    corrections = {}
    for place, note in held:
        found = correction(node, note, records[place], _edit_of(node, records[place]))
        if isinstance(found, Correction):
            corrections[place] = found
        else:
            outcomes[place] = found
    new_records = [records[place] for place in fresh]
    if dry_run:
        foreseen = {place: _added(edit) for place, edit in zip(fresh, as_stored(node, new_records), strict=True)}
        foreseen |= {place: _corrected(found) for place, found in corrections.items()}
        return [foreseen.get(place, outcome) for place, outcome in enumerate(outcomes)]
    stating = _stated(node, new_records)

    def write(writer: Writer) -> dict[int, Outcome]:
        written: dict[int, Outcome] = {}
        fleet = node.fleet()
        for place, stated in zip(fresh, stating, strict=True):
            if _add(writer, fleet, records[place], stated):
                written[place] = _added(stated.edit)
        for place, found in corrections.items():
            if write_correction(writer, found):
                written[place] = _corrected(found)
        return written

    written = node.write(write) if fresh or corrections else {}
    return [written.get(place, outcome) for place, outcome in enumerate(outcomes)]


def _added(edit: Screened) -> Outcome:
    return "quarantined" if edit.flags else "added"


def _corrected(found: Correction) -> Outcome:
    return "corrected and quarantined" if found.stated.edit.flags else "corrected"


def _add(writer: Writer, fleet: bytes, record: Record, stated: Stated) -> bool:
    """Writes a record's note. Returns False if it has been imported in the meantime, or was erased before it came."""
    if lookup.is_taken(writer.views, fleet, record.id):
        return False
    user_id = stated.edit.origin.user_id
    first, *others = oversize.in_parts(stated.edit)
    op = writer.add(fleet, first, record.id, (record.slot_tag,) if record.slot_tag else (), record.episodic)
    oversize.write_parts(writer, op, user_id, op, others)
    if stated.loan:
        write_loan(writer, op, user_id, op, stated.loan)
    if record.replaced_by and record.replaced_by != record.id:
        writer.follow(op, user_id, Kind.REPLACE, wordless(), sources=(record.replaced_by,))
    return True


def as_stored(node: Node, records: Sequence[Record]) -> list[Screened]:
    """Returns the records as the screen passes them. An exported note has its site already, or never had one."""
    passed: list[Screened] = []
    for is_exported, group in itertools.groupby(records, lambda record: record.is_exported):
        pairs = ((record, _edit_of(node, record)) for record in group)
        edits = [privacy.without_secrets(edit) if record.is_chat else edit for record, edit in pairs]
        passed += screened(node.with_policy(site=None) if is_exported else node, edits)
    return passed


def _stated(node: Node, records: list[Record]) -> list[Stated]:
    """Returns the records as they are to be written: screened, and with their facts."""
    stating = list[Stated]()

    def conversation(pair: tuple[Record, Screened]) -> object:
        record, edit = pair
        return record.infer, edit.origin[:3], record.project, record.is_in_order or record.id

    for _, group in itertools.groupby(zip(records, as_stored(node, records), strict=True), conversation):
        said, plain = zip(*group, strict=True)
        if said[0].loan:
            stating.append(_with_its_loan(node, said[0].loan, plain[0]))
        elif said[0].infer:
            read = extraction.with_facts(node, plain, follow_last_note=False)
            stating += [Stated(edit, loan and loan.by_id([each.id for each in said])) for edit, loan in read]
        else:
            stating += map(Stated, plain)
    return stating


def _with_its_loan(node: Node, loan: GivenLoan, edit: Screened) -> Stated:
    """Takes an exported note's borrowed facts out of its edit, where they were put last so as to be screened."""
    given, borrowed = edit.facts[: -len(loan.facts)], edit.facts[-len(loan.facts) :]
    (stated,) = extraction.with_facts(node, [edit.reshaped(edit._replace(facts=given))], follow_last_note=False)
    return Stated(stated.edit, Loan(edit.reshaped(Edit({}, facts=borrowed)), loan.lenders))


def _edit_of(node: Node, record: Record) -> Edit:
    assert len(record.id) == ID_BYTES
    registers = _exported_metadata(record) if record.is_exported else arguments.metadata_registers(record.metadata)
    max_bytes = EXPORTED_MAX_BYTES if record.is_exported else NOTE_MAX_BYTES
    registers[TEXT] = arguments.filled_text(record.text, "the text", max_bytes)
    if record.expiration_date is not None:
        registers[EXPIRY] = arguments.expiry(record.expiration_date)
    origin = _origin_of(record)
    given = (_assertion(node, fact) for fact in record.facts[:FACTS_MAX_PER_OP])
    facts = tuple(fact._replace(end=len(record.text), dated=fact.dated or origin.said_at is not None) for fact in given)
    facts += record.loan.facts if record.loan else ()
    if not all(type(count) is int and 0 <= count < TRIALS_MAX for count in record.trials):
        raise UsageError("its counts of trials are out of range")
    # A file may put a note in quarantine. It can never keep one out, since the screen judges it again.
    reason = record.quarantined and arguments.checked_text(record.quarantined, "the reason", LABEL_MAX_BYTES)
    flags = {WHOLE: reason} if reason else NO_FLAGS
    return Edit(registers, (), origin, facts, flags, record.sandboxed, record.trials, source=record.source)


def _assertion(node: Node, fact: GivenFact) -> Assertion:
    """Returns a given fact, checked. A relation that no pack knows may have many values, as a graph's edges do."""
    assertion = assertions.given(node, source=Source.IMPORTED, **fact._asdict())
    is_unknown = fact.single is None and not node.device.extractor.is_declared(assertion.relation)
    return assertion._replace(single=False) if is_unknown else assertion


def _exported_metadata(record: Record) -> dict[str, Any]:
    """Returns an exported note's metadata. The size limit applies to each key, since it may have had many writes."""
    registers: dict[str, Any] = {}
    for key, value in (record.metadata or {}).items():
        registers |= arguments.metadata_registers({key: value}, EXPORTED_MAX_BYTES)
    return registers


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
