"""Tracing a fact or a note back to its span, op, node and hashes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mnemule.crdt.edits import Origin
from mnemule.crdt.errors import UsageError
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Op
from mnemule.crdt.registers import Belief
from mnemule.node.core import items, lookup
from mnemule.node.core.items import id_text
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.results import Audit, Edge
from mnemule.node.results.facts import Premise
from mnemule.trace.facts.derivation import LOCATOR_BYTES, Known
from mnemule.trace.facts.registers import Owner
from mnemule.trace.repair.findings import is_signed
from mnemule.trace.views.entries import fact_ids

_DERIVED_ID_START = re.compile(r"[0-9a-f]{8,32}")


class Target(NamedTuple):
    """What an id names: a note, or a fact with the note and op that state it (or state its first premise)."""

    note: Note
    op: Op
    known: Known | None = None
    span: tuple[int, int] | None = None


def locate(knowledge: Knowledge, any_id: object) -> Target:
    views = knowledge.views
    wanted = lookup.note_id(any_id)
    if wanted and (note := knowledge.horizon.note(views, wanted)) and knowledge.sight.allows(note):
        return Target(note, note.stating[0].op)
    if target := (wanted and next(_stated(knowledge, wanted), None)) or _derived(knowledge, str(any_id)):
        return target
    raise lookup.not_found(any_id)


def origin_of(knowledge: Knowledge, any_id: object) -> Origin:
    """Returns whose a note or a fact is, even if it is held back, so that a front can check a caller's rights."""
    views = knowledge.views
    wanted = lookup.note_id(any_id)
    for position in views.each_naming(wanted) if wanted else ():
        op = views.log.op(position)
        if wanted in (op.note, *fact_ids(op)) and (note := views.note(op.note or b"")):
            return note.origin
    return locate(knowledge, any_id).note.origin


def locate_fact(knowledge: Knowledge, fact_id: object) -> tuple[Note, Known]:
    target = locate(knowledge, fact_id)
    if target.known is None:
        raise UsageError(f"{fact_id} is a note's id, not a fact's")
    return target.note, target.known


def _stated(knowledge: Knowledge, id_prefix: bytes) -> Iterator[Target]:
    views = knowledge.views
    for position in views.naming(id_prefix):
        op = views.log.op(position)
        states_it = any(found.startswith(id_prefix) for found in fact_ids(op))
        note = knowledge.horizon.note(views, op.note) if states_it and op.note else None
        for version, belief in knowledge.of_note(note) if note and knowledge.sight.allows(note) else ():
            if note and version.id.startswith(id_prefix):
                yield Target(note, op, Known.stated(belief), (version.says.start, version.says.end))


def _derived(knowledge: Knowledge, id_start: str) -> Target | None:
    """Finds a derived fact by its id or the start of that. No index holds such ids, so the rules are run."""
    digits = id_start.strip().lower().replace("-", "")
    if not _DERIVED_ID_START.fullmatch(digits):
        return None
    found = [
        ground._replace(known=known)
        for ground in _stated(knowledge, bytes.fromhex(digits[: 2 * LOCATOR_BYTES]))
        for known in knowledge.derived(Owner.of(ground.note.origin))
        if known.id.hex().startswith(digits) and known.grounds[0].versions[0].note == ground.note.id
    ]
    if len(ids := {target.known.id for target in found if target.known}) > 1:
        raise UsageError(f"{len(ids)} ids start with {id_start!r}; give more of it")
    return found[0] if found else None


def audit(knowledge: Knowledge, any_id: object) -> Audit:
    log = knowledge.views.log
    note, op, known, span = locate(knowledge, any_id)
    if known is None:
        beliefs = dict.fromkeys(belief for _, belief in knowledge.of_note(note))
        edges = [edge for belief in beliefs for edge in _edges(knowledge, belief)]
    elif known.rule:
        edges = [Edge(kind="derived_from", source=id_text(known.id), target=id_text(p)) for p in known.premises]
    else:
        edges = _edges(knowledge, known.grounds[0])
    return Audit(
        id=id_text(known.id if known else note.id),
        fact=knowledge.show_known(known) if known else None,
        quote=note.text[slice(*span or (None,))],
        note=items.item(log, note),
        deleted=not note.live,
        op=items.op_record(knowledge.views, op, knowledge.sight),
        signed=is_signed(log, op),
        edges=list({tuple(edge.values()): edge for edge in edges}.values()),
        premises=[_premise(knowledge, ground) for ground in known.grounds] if known and known.rule else [],
    )


def _premise(knowledge: Knowledge, ground: Belief) -> Premise:
    first = ground.versions[0]
    note = knowledge.horizon.note(knowledge.views, first.note)
    quote = note.text[first.says.start : first.says.end] if note else ""
    return Premise(fact=knowledge.show(ground), quote=quote, note_id=id_text(first.note))


def _edges(knowledge: Knowledge, belief: Belief) -> list[Edge]:
    own = id_text(belief.id)
    losers = knowledge.losers_beside(belief)
    notes = dict.fromkeys(version.note for version in belief.versions)
    edges = [Edge(kind="extracted_from", source=own, target=id_text(note_id)) for note_id in notes]
    retirements = [(belief.id, old) for old in belief.retires]
    if belief.retired_by:
        retirements.append((belief.retired_by.id, belief.id))
    for new, old in retirements:
        edges.append(Edge(kind="contradicts", source=id_text(new), target=id_text(old)))
        if old not in losers:  # Between concurrent values, neither came first.
            edges.append(Edge(kind="preceded_by", source=id_text(new), target=id_text(old)))
    return edges
