"""Bringing a source's corrections to the notes that were imported from it. None outweighs a person's write."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from mnemule.crdt.assertions import Assertion, Source
from mnemule.crdt.edits import EXPIRY, METADATA_PREFIX, TEXT, Edit, SourceMark
from mnemule.crdt.hlc import to_ms
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.node.core.node import Node
from mnemule.node.core.screen import private, screened_update
from mnemule.node.detect import personal, privacy
from mnemule.node.facts import extraction
from mnemule.node.facts.extraction import Stated
from mnemule.node.facts.loans import write_loan
from mnemule.node.notes.oversize import in_parts, write_parts
from mnemule.node.notes.records import Record
from mnemule.node.notes.sourced import (
    is_deleted_here,
    is_touched,
    is_written_here,
    record_id,
    source_mark,
    source_text,
    source_writes,
)
from mnemule.trace.write.screened import wordless
from mnemule.trace.write.writer import Writer

# It says where a passage was first found, which differs with how the same file is reached.
_FILE = METADATA_PREFIX + "file"
_PLACEHOLDER = re.compile(r"\[redacted \w+\]")


class Correction(NamedTuple):
    note_id: bytes
    stated: Stated
    record_id: bytes  # The id that the new version would have had by itself.


def correction(node: Node, note: Note, record: Record, edit: Edit) -> Correction | Literal["known", "kept"]:
    """Returns what a record changes in its note: "known" if nothing, or "kept" if a person's write prevents it."""
    assert record.source
    if note.add.claims.kind != Kind.IMPORT or not _is_in_reach(node, note, edit):
        return "known"
    held = source_mark(note)
    if held.rewritten and not record.source.rewritten:
        return "known"  # Or it would bring back what the caller's function took out.
    if changes := _changes(note, record, edit):
        edit = private(node, privacy.without_secrets(edit) if record.is_chat else edit)
        changes = _changes(note, record, edit)  # What differed may be only what is redacted.
    is_withdrawn = not note.live and not is_deleted_here(note)
    if not (changes or is_withdrawn) or _is_outdated(note, record.source, changes):
        return "known"
    if is_deleted_here(note) or is_written_here(note, TEXT):
        return "kept" if TEXT in changes else "known"
    changes = {register: value for register, value in changes.items() if not is_written_here(note, register)}
    if not changes and not is_withdrawn:
        return "known"
    if record.id != record_id(note):
        changes.setdefault(TEXT, note.text)  # The write of the text says by which id the record now goes.
    mark = _no_older(record.source, held)
    update = Edit(changes, facts=edit.facts if TEXT in changes else (), flags=edit.flags, source=mark)
    stated = Stated(screened_update(node, note, update))
    if TEXT in changes and record.infer:
        stated = extraction.with_facts_of_update(node, note, stated.edit, record.changed_at or record.created_at)
        stated = extraction.keeping_dates(note, stated, to_ms(record.changed_at) if record.changed_at else None)
    return Correction(note.id, stated, record.id)


def write_correction(writer: Writer, correction: Correction) -> bool:
    """Writes a correction. Returns False if its note has been erased in the meantime."""
    if (note := writer.views.sound_note(correction.note_id)) is None:
        return False
    edit, loan = correction.stated
    first, *others = in_parts(edit)
    # The new version's own id goes in the header, which outlives an erasure: so that version is never imported anew.
    op = writer.edit(note, Kind.UPDATE, first, (correction.record_id,))
    write_parts(writer, note.add, note.origin.user_id, op, others)
    if loan:
        write_loan(writer, note.add, note.origin.user_id, op, loan)
    return True


def withdraw(node: Node, gone: Mapping[bytes, SourceMark], moved: Mapping[bytes, SourceMark]) -> int:
    """Deletes the notes whose passages are gone, and marks those that are on another page. Returns how many went."""

    def write(writer: Writer) -> int:
        count = 0
        for note_id, mark in {**gone, **moved}.items():
            note = writer.views.sound_note(note_id)
            if note and note.live and not is_touched(note):
                kind = Kind.UPDATE if note_id in moved else Kind.DELETE
                writer.edit(note, kind, wordless(source=_no_older(mark, source_mark(note))))
                count += kind == Kind.DELETE
        return count

    return node.write(write) if gone or moved else 0


def _is_in_reach(node: Node, note: Note, edit: Edit) -> bool:
    """Whether the record is for the note's own user, agent and project. What is for a sandbox corrects nothing else."""
    is_for_a_sandbox = edit.sandboxed or node.policy.confines(edit.origin.agent_id)
    project = node.policy.writes_to or edit.origin.project
    is_same_scope = (*note.origin[:2], note.origin.project) == (*edit.origin[:2], project)
    return is_same_scope and (note.sandboxed or not is_for_a_sandbox)


def _changes(note: Note, record: Record, edit: Edit) -> dict[str, Any]:
    """Returns the registers in which the record differs from what its source said last."""
    said = {register: value for write in source_writes(note) for register, value in write.edit.registers.items()}
    said |= {name: writes[0].edit.registers[name] for name, writes in note.versions.items() if writes[0].is_correction}
    # The rest of a chat's message says where it was found, as the title of its conversation does.
    offered = {TEXT: edit.registers[TEXT]} if record.is_chat else {EXPIRY: None, **edit.registers}
    changes = {name: value for name, value in offered.items() if name != _FILE and not _is_same(said.get(name), value)}
    if record.facts and not record.is_exported and _given(edit.facts) != _given(source_text(note).edit.facts):
        changes[TEXT] = edit.registers[TEXT]
    return changes


def _given(facts: tuple[Assertion, ...]) -> list[object]:
    """Returns the facts that a source states outright, such as an edge of a graph and when it ended."""
    return [(fact.gist, fact.single, fact.from_ms, fact.to_ms) for fact in facts if fact.source == Source.IMPORTED]


def _is_same(held: Any, offered: Any) -> bool:
    """Whether two values are equal, where a redacted text equals the one that it was made from."""
    if not isinstance(held, str) or not isinstance(offered, str) or held == offered:
        return bool(held == offered)
    if not _PLACEHOLDER.search(held):
        return False
    return bool(_PLACEHOLDER.fullmatch(held)) or held in (personal.redact(offered), personal.without_secrets(offered))


def _is_outdated(note: Note, mark: SourceMark, changes: Mapping[str, Any]) -> bool:
    """Whether the record is older than what the note has. A file's time counts only against a version seen before."""
    held = source_mark(note)
    if mark.changed_ms and mark.changed_ms != held.changed_ms:
        return mark.changed_ms < held.changed_ms
    writes = source_writes(note)
    is_seen = all(any(_is_same(w.edit.registers.get(name), new) for w in writes) for name, new in changes.items())
    return is_seen and mark.file_ms <= held.file_ms and (bool(changes) or mark.path == held.path)


def _no_older(mark: SourceMark, held: SourceMark) -> SourceMark:
    """Returns the mark with times no earlier than those held, so that a correction outranks what it corrects."""
    return mark._replace(changed_ms=max(mark.changed_ms, held.changed_ms), file_ms=max(mark.file_ms, held.file_ms))
