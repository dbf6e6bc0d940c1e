"""Adding, updating, deleting and restoring notes. Each of these is one transaction."""

from typing import Literal

from mnemule.crdt.assertions import Assertion, Tense, fold
from mnemule.crdt.edits import DEFAULT_ROLE, EXPIRY, METADATA_PREFIX, TEXT, Edit, Origin, plain_edit
from mnemule.crdt.errors import UsageError
from mnemule.crdt.hlc import DAY_MS
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind, user_tag
from mnemule.crdt.registers import Belief, Version
from mnemule.node.base import arguments
from mnemule.node.base.arguments import NOTE_MAX_BYTES, Said
from mnemule.node.base.collector import collector_paused
from mnemule.node.base.unset import Unset
from mnemule.node.core import circles, lookup
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.replacements import replacement_of
from mnemule.node.core.screen import screened, screened_update
from mnemule.node.core.versions import require_version
from mnemule.node.detect.personal import without_secrets
from mnemule.node.facts import extraction
from mnemule.node.facts.extraction import Stated
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.facts.loans import write_loan
from mnemule.node.notes import conversations
from mnemule.node.notes.batches import write_batch
from mnemule.node.results import Added, Updated
from mnemule.palace.source import Scope
from mnemule.trace.facts.registers import Owner
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.screened import Screened, wordless
from mnemule.trace.write.writer import Writer

# A repeat is sought among so many of the last writes of its text. Thousands of runs may each have said "OK".
REPEAT_MAX_CANDIDATES = 64


def add(
    node: Node,
    messages: object,
    scope: Scope,
    metadata: object,
    timestamp: object,
    expiration_date: object,
    infer: bool,
    replaces: object = None,
) -> list[Added]:
    said = list(map(_without_echoed_secrets, arguments.messages_of(messages)))
    shared = arguments.metadata_registers(metadata)
    backdated = arguments.said_at(shared.pop(METADATA_PREFIX + "created_at", None), "created_at in the metadata")
    given = arguments.said_at(timestamp, "timestamp") or backdated
    if expiration_date is not None:
        shared[EXPIRY] = arguments.expiry(expiration_date)
    arguments.check_batch(said, shared)
    origins = {
        (role, name, at): Origin(*scope, None if role == DEFAULT_ROLE else role, name, at or given)
        for role, name, at in {message[1:] for message in said}
    }
    replaced_ids = _replaced_ids(replaces, len(said))
    node = circles.for_new_notes(circles.for_note(node, replaced_ids[0]) if replaced_ids else node)
    with collector_paused(len(said)):
        edits = screened(node, [plain_edit({**shared, TEXT: each.text}, origins[each[1:]]) for each in said])
        if infer and conversations.is_conversation(messages):
            return _add_turns(node, edits, scope, replaced_ids)
        return _add(node, edits, scope, infer, replaced_ids)


def _add_turns(node: Node, edits: list[Screened], scope: Scope, replaced_ids: list[object]) -> list[Added]:
    """Adds the messages of a conversation that were not sent before, and answers NOOP for the others."""
    stored = conversations.already_stored(node, edits)
    new = [edit for place, edit in enumerate(edits) if place not in stored]
    added = iter(_add(node, new, scope, True, replaced_ids, is_alone=not stored))
    return [
        _added(stored[place].id, edit._replace(sandboxed=stored[place].sandboxed), "NOOP")
        if place in stored
        else next(added)
        for place, edit in enumerate(edits)
    ]


def _replaced_ids(replaces: object, message_count: int) -> list[object]:
    if replaces is None:
        return []
    listed = list(replaces) if isinstance(replaces, list | tuple) else [replaces]
    if listed and message_count != 1:
        raise UsageError(f"replaces takes one new message that is not blank, and {message_count} were given")
    return listed


def _notes_to_replace(node: Node, views: Views, memory_ids: list[object], scope: Scope) -> list[Note]:
    """Returns the notes with these ids. Raises NotFoundError unless each is one that the new note's readers see."""
    notes = {}
    for memory_id in memory_ids:
        note = lookup.find(views, memory_id, node.sight(scope.agent))
        if note is None or not note.live or note.origin.user_id != scope.user:
            raise lookup.not_found(memory_id)
        notes[note.id] = note
    return list(notes.values())


def _without_echoed_secrets(message: Said) -> Said:
    """Redacts the secrets in an assistant's or a tool's message, which no person chose to store."""
    return message if message.role == DEFAULT_ROLE else message._replace(text=without_secrets(message.text))


def _add(
    node: Node, edits: list[Screened], scope: Scope, infer: bool, replaced_ids: list[object], is_alone: bool = True
) -> list[Added]:
    """Writes new notes. Unless `is_alone`, they go on from earlier messages, and even a "Yes." repeats nothing."""
    may_repeat = infer and is_alone and len(edits) == 1 and edits[0].origin.said_at is None
    stating = extraction.with_facts(node, edits) if infer else list(map(Stated, edits))
    edits = [stated.edit for stated in stating]

    def write(writer: Writer) -> list[Added]:
        fleet = node.fleet()
        replaced = _notes_to_replace(node, writer.views, replaced_ids, scope)
        note = may_repeat and _repeated(Knowledge(node, writer.views, agent_id=scope.agent), fleet, stating[0])
        # A caller may learn only from adding a note what it replaces, and then add it again to say so.
        if note and all(old.add.claims.stamp < note.add.claims.stamp for old in replaced):
            # Still an op: the caller was told that the note is there, so it has to outlive a concurrent delete.
            writer.edit(note, Kind.REPEAT)
            _mark_replaced(writer, replaced, note.id)
            return [_added(note.id, edits[0]._replace(sandboxed=note.sandboxed), "NOOP")]
        adds = write_batch(node, writer, fleet, stating)
        if replaced:
            _mark_replaced(writer, replaced, adds[0].id)
        return [_added(op.id, edit, "ADD") for op, edit in zip(adds, edits, strict=True)]

    return node.write(write)


def _mark_replaced(writer: Writer, replaced: list[Note], new_id: bytes) -> None:
    for old in replaced:
        writer.follow(old.add, old.origin.user_id, Kind.REPLACE, wordless(), sources=(new_id,))


def _repeated(knowledge: Knowledge, fleet: bytes, stated: Stated) -> Note | None:
    """Returns the stored note that a new one would only repeat, if there is one."""
    edit = stated.edit
    user = user_tag(fleet, edit.origin.user_id)
    for note in knowledge.views.last_notes_with_text(user, edit.registers[TEXT], REPEAT_MAX_CANDIDATES):
        same = note.live and note.origin._replace(said_at=None) == edit.origin and note.holds(edit.registers)
        # A repeat of poison is that note again, so that a loop can't flood the quarantine.
        same = same and bool(note.quarantine) == bool(edit.flags) and note.sandboxed <= edit.sandboxed
        # To say a replaced note again is to go back to it.
        same = same and replacement_of(knowledge.views, note, knowledge.sight) is None
        if same:  # If what the last such note says no longer stands, neither does an earlier one's word.
            return note if edit.flags or all(_stands(knowledge, note, fact) for fact in stated.facts) else None
    return None


def _stands(knowledge: Knowledge, note: Note, fact: Assertion) -> bool:
    """Whether the note says this, and saying it again would not bring it back, date it anew or settle a conflict."""
    return any(
        version.says.gist == fact.gist
        and (not fact.dated or abs(version.from_ms - (fact.from_ms or 0)) < DAY_MS)
        and _is_settled(knowledge, version, belief)
        for version, belief in knowledge.of_note(note)
    )


def _is_settled(knowledge: Knowledge, version: Version, belief: Belief) -> bool:
    facts = knowledge.of(Owner.of(version.origin))
    says = version.says
    if says.tense == Tense.CURRENT:
        return knowledge.holds(belief) and belief not in facts.rivals(says.subject, says.relation)
    # "I used to live in Ghent" is news again after a move back there.
    held = (other for other in knowledge.holding(facts.owner, says.subject, says.relation) if not other.says.negated)
    return says.tense == Tense.PLANNED or not any(fold(other.says.value) == fold(says.value) for other in held)


def _added(note_id: bytes, edit: Edit, event: Literal["ADD", "NOOP"]) -> Added:
    text = edit.registers[TEXT]
    role, actor_id = edit.origin.role or DEFAULT_ROLE, edit.origin.actor_id
    added: Added = {"id": id_text(note_id), "memory": text, "event": event, "actor_id": actor_id, "role": role}
    if edit.flags:
        added["event"], added["reason"] = "QUARANTINE", next(iter(edit.flags.values()))
    if edit.sandboxed:
        added["sandboxed"] = True
    return added


def update(
    node: Node, memory_id: object, text: object, metadata: object, expiration_date: object, if_version: object = None
) -> Updated:
    if text is None and metadata is None and expiration_date is Unset.UNSET:
        raise UsageError("nothing to update: give text, metadata or expiration_date")
    registers = arguments.metadata_registers(metadata)
    if text is not None:
        registers[TEXT] = arguments.filled_text(text, "the text", NOTE_MAX_BYTES)
    if expiration_date is not Unset.UNSET:
        registers[EXPIRY] = arguments.expiry(expiration_date)
    node = circles.for_note(node, memory_id)
    with node.store.read() as views:
        before = lookup.live(views, memory_id, node.sight())
    edit = screened_update(node, before, Edit(registers))
    is_read = text is not None and not extraction.was_left_unread(node, before)
    stated = extraction.with_facts_of_update(node, before, edit) if is_read else Stated(edit)

    def write(writer: Writer) -> str | None:
        note = lookup.live(writer.views, memory_id, node.sight())
        require_version(note, if_version)
        dated, loan = extraction.keeping_dates(note, stated)
        op = writer.edit(note, Kind.UPDATE, dated)
        if loan:
            write_loan(writer, note.add, note.origin.user_id, op, loan)
        writer.finish()
        flag = lookup.live(writer.views, memory_id, node.sight()).quarantine if edit.flags or note.flags else None
        return flag and flag.reason

    if reason := node.write(write):
        return Updated(message="Memory updated, and quarantined.", event="QUARANTINE", reason=reason)
    return Updated(message="Memory updated successfully!")


def delete(node: Node, memory_id: object, if_version: object = None) -> None:
    def write(writer: Writer) -> None:
        note = lookup.live(writer.views, memory_id, node.sight())
        require_version(note, if_version)
        writer.edit(note, Kind.DELETE)

    node.write(write)


def restore(node: Node, memory_id: object, if_version: object = None) -> None:
    """Brings a deleted note back. A repeat does that on nodes of any version, and writes over no one's edit."""
    sight = node.sight()

    def write(writer: Writer) -> None:
        note = lookup.in_reach(writer.views, memory_id, sight)
        if note.live:
            raise UsageError(f"note {id_text(note.id)[:8]} is not deleted")
        if not sight.sees_deleted:
            raise lookup.not_found(memory_id)
        require_version(note, if_version)
        writer.edit(note, Kind.REPEAT)

    node.write(write)


def delete_all(node: Node, scope: Scope) -> None:
    def write(writer: Writer) -> None:
        # By id first: writing moves the cursors, and whole notes would not fit in memory.
        for note_id in [note.id for note in writer.views.newest_notes(*scope, node.policy.project)]:
            if note := writer.views.note(note_id):
                writer.edit(note, Kind.DELETE)

    node.write(write)
