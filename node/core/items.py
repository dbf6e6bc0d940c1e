"""Notes in the shapes that callers get."""

import hashlib
from typing import Any

from mnemule.crdt.assertions import Assertion
from mnemule.crdt.edits import DEFAULT_ROLE, EXPIRY, METADATA_PREFIX, TEXT, read_edit
from mnemule.crdt.notes import Note, Write
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.sight import Sight
from mnemule.node.base.times import created_at, iso, stamp_iso
from mnemule.node.core.replacements import replacement_of
from mnemule.node.core.versions import version_of
from mnemule.node.results import Conflict, Event, Item, OpRecord
from mnemule.trace.log.op_log import Log
from mnemule.trace.views.note_views import Views

WITHHELD = "(quarantined)"
_KIND_NAMES = {kind.value: kind.name for kind in Kind}
_FIELD_NAMES = {TEXT: "memory", EXPIRY: "expiration_date"}


def id_text(op_id: bytes) -> str:
    digits = op_id.hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def node_name(log: Log, node: bytes) -> str:
    author = log.author(node)
    return author.name if author else node.hex()


def item(log: Log, note: Note) -> Item:
    source, written = note.versions[TEXT][0]
    origin, text = note.origin, written.registers[TEXT]
    created = created_at(note)
    updates = note.writes[1:] and [write for write in note.writes if write.op.claims.kind == Kind.UPDATE]
    node = source.chain.node
    shown: Item = {
        "id": id_text(note.id),
        "memory": text,
        "hash": hashlib.md5(text.encode(), usedforsecurity=False).hexdigest(),
        "metadata": (len(note.versions) > 1 and note.metadata) or None,
        "created_at": created,
        "updated_at": stamp_iso(updates[-1].op.claims.stamp) if updates else created,
        "role": origin.role or DEFAULT_ROLE,
        # A Note is made only of ops that matched their hashes as they were read.
        "provenance": {"node": node_name(log, node), "node_id": node.hex(), "op": source.hash.hex(), "verified": True},
        "version": version_of(note),
    }
    if written.api_key is not None:
        shown["provenance"]["api_key"] = written.api_key
    if origin.user_id is not None:
        shown["user_id"] = origin.user_id
    if origin.agent_id is not None:
        shown["agent_id"] = origin.agent_id
    if origin.run_id is not None:
        shown["run_id"] = origin.run_id
    if origin.actor_id is not None:
        shown["actor_id"] = origin.actor_id
    if origin.project is not None:
        shown["project"] = origin.project
    if log.seating:
        shown["circle"] = log.seating.name_of(note.circle)
    if note.sandboxed:
        shown["sandboxed"] = True
    if note.expiry:
        shown["expiration_date"] = note.expiry
    return shown


def item_in_sight(views: Views, note: Note, sight: Sight) -> Item:
    """Returns a note's item, which names the note that replaces it if this reader sees one."""
    shown = item(views.log, note)
    if newer := replacement_of(views, note, sight):
        shown["replaced_by"] = id_text(newer.id)
    return shown


def text_of(note: Note, write: Write) -> str:
    """Returns the text of one write. A poisoned text stays hidden even after an update has mended its note."""
    return WITHHELD if TEXT in write.edit.flags and note.is_flagged(write.op.id) else str(write.edit.registers[TEXT])


def history(log: Log, note: Note) -> list[Event]:
    note = Views(log).whole(note)
    events = []
    # For each write, the last write of the text that its author knew of, with its place in the history.
    texts: dict[bytes, tuple[int, str]] = {}
    for place, write in enumerate(note.writes):
        before = max((texts[seen] for seen in (note.add.id, *write.edit.saw) if seen in texts), default=None)
        texts[write.op.id] = (place, text_of(note, write)) if TEXT in write.edit.registers or not before else before
        if write.op.claims.kind != Kind.REPEAT or _restores(write, note.writes[place - 1]):
            events.append(_event(log, note, write, before[1] if before else None, texts[write.op.id][1]))
    return events


def _restores(repeat: Write, previous: Write) -> bool:
    """Whether a repeat was written on a note that its author knew to be deleted."""
    is_after_a_delete = previous.op.claims.kind == Kind.DELETE and previous.op.id in repeat.edit.saw
    return is_after_a_delete and not repeat.edit.folds


def _event(log: Log, note: Note, write: Write, old: str | None, new: str) -> Event:
    created = created_at(note)
    kind = Kind.ADD if write.op.creates else Kind(write.op.claims.kind)
    event = Event(
        id=id_text(write.op.id),
        memory_id=id_text(note.id),
        old_memory=old,
        new_memory=None if kind == Kind.DELETE else new,
        event="RESTORE" if kind == Kind.REPEAT else kind.name,
        created_at=created,
        updated_at=created if kind == Kind.ADD else stamp_iso(write.op.claims.stamp),
        is_deleted=kind == Kind.DELETE,
        actor_id=note.origin.actor_id,
        role=note.origin.role or DEFAULT_ROLE,
        node=node_name(log, write.op.chain.node),
    )
    if write.edit.api_key is not None:
        event["api_key"] = write.edit.api_key
    return event


def assertion(fact: Assertion) -> dict[str, Any]:
    """Returns a fact as its op states it, whatever other notes have said since."""
    return {
        "subject": fact.subject,
        "relation": fact.relation,
        "value": fact.value,
        "negated": fact.negated,
        "single": fact.single,
        "tense": fact.tense.name.lower(),
        "valid_from": None if fact.from_ms is None else iso(fact.from_ms),
        "valid_to": None if fact.to_ms is None else iso(fact.to_ms),
        "confidence": fact.percent / 100,
        "source": fact.source.name.lower(),
        "span": [fact.start, fact.end],
    }


def op_record(views: Views, op: Op, sight: Sight) -> OpRecord:
    edit = read_edit(op)
    text = edit.registers.get(TEXT) if edit else None
    withheld = text is not None and not _is_in_sight(views, op, sight)
    notes = op.claims.notes if op.is_pill else [op.note]
    return OpRecord(
        id=id_text(op.id),
        kind=_KIND_NAMES.get(op.claims.kind, f"UNKNOWN_{op.claims.kind}"),
        at=stamp_iso(op.claims.stamp),
        node=node_name(views.log, op.chain.node),
        node_id=op.chain.node.hex(),
        stream=op.chain.stream,
        seq=op.seq,
        hash=op.hash.hex(),
        previous=op.previous.hex(),
        body_hash=op.body_hash.hex(),
        note_id=next(map(id_text, filter(None, notes)), None),
        text=None if withheld else text,
        erased=op.body is None,
        withheld=withheld,
    )


def _is_in_sight(views: Views, op: Op, sight: Sight) -> bool:
    note = views.sound_note(op.note or b"")
    return note is not None and note.is_written_by(op) and sight.allows(note) and not note.is_flagged(op.id)


def field_name(register: str) -> str:
    return _FIELD_NAMES.get(register) or f"metadata.{register.removeprefix(METADATA_PREFIX)}"


def conflicts(note: Note) -> list[Conflict]:
    return [
        Conflict(id=id_text(note.id), field=field_name(register), winner=note.value(register), losers=losers)
        for register in sorted(note.versions, key=field_name)
        if note.live and (losers := note.losers(register))
    ]
