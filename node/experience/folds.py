"""Folding exact duplicates, such as one note that two nodes each wrote, into the latest of them.

Nodes that see different copies each keep their latest, so the latest of all is deleted by none.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from blake3 import blake3

from mnemule.crdt.hlc import DAY_MS
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import ID_BYTES, Kind
from mnemule.crdt.sight import Sight
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.results.experience import Change
from mnemule.trace.write.screened import wordless
from mnemule.trace.write.writer import Writer


def fold_duplicates(node: Node, user_id: str | None) -> Iterator[Change]:
    copies: defaultdict[bytes, list[bytes]] = defaultdict(list)
    with node.store.read() as views:
        for note in views.notes_by_id() if user_id is None else views.newest_notes(user_id, None, None):
            if likeness := _likeness(node.sight(), note):
                copies[likeness].append(note.id)
    for likeness, note_ids in sorted(copies.items()):
        if len(note_ids) > 1 and (change := node.write(partial(_fold, node, likeness, note_ids))):
            yield change


def _likeness(sight: Sight, note: Note) -> bytes | None:
    """Returns a hash that exact duplicates share, or None for a note whose repeats mean something, as a turn's do."""
    origin = note.origin
    derives = len(note.add.claims.notes) > (note.add.claims.kind == Kind.IMPORT)
    if origin.run_id or origin.role or origin.topics or derives or not sight.admits(note):
        return None
    if any(len(writes) > 1 for writes in note.versions.values()):
        return None
    values = json.dumps([origin, {register: note.value(register) for register in note.versions}], sort_keys=True)
    return blake3(note.add.claims.fleet + values.encode()).digest(ID_BYTES)


def _fold(node: Node, likeness: bytes, note_ids: list[bytes], writer: Writer) -> Change | None:
    notes = [
        note for note in map(writer.views.sound_note, note_ids) if note and _likeness(node.sight(), note) == likeness
    ]
    if not notes:
        return None
    *older, kept = sorted(notes, key=lambda note: note.writes[0].rank)
    knowledge = Knowledge(node, writer.views)
    folded = [note for note in older if _adds_no_fact(knowledge, note, kept)]
    if not folded:
        return None
    # Someone may be deleting this copy on another node, trusting that the others stay. So it stands in for them.
    writes = (write for note in folded for write in writer.views.whole(note).writes)
    folded_writes = tuple(write.op.id for write in writes if write.op.claims.kind != Kind.DELETE)
    repeat = writer.edit(kept, Kind.REPEAT, wordless(folds=folded_writes))
    for note in folded:
        writer.edit(note, Kind.DELETE, wordless(folds=(repeat.id,)))
    sources = [id_text(note.id) for note in folded]
    return Change(id=id_text(kept.id), event="FOLD", kind="note", memory=kept.text, sources=sources)


def _adds_no_fact(knowledge: Knowledge, note: Note, kept: Note) -> bool:
    """Whether folding the note loses no fact. An earlier statement of a fact may say since when it has held."""
    beliefs = {belief.id for _, belief in knowledge.of_note(note)}
    same = beliefs <= {belief.id for _, belief in knowledge.of_note(kept)}
    return same and (not beliefs or abs(kept.said_ms - note.said_ms) < DAY_MS)
