"""Facts that a caller states outright. Each gets a note of its own, so it is found, deleted and erased like any."""

import math
import re
from datetime import datetime

from mnemule.crdt.assertions import Assertion, Source, Tense, fact_id
from mnemule.crdt.edits import TEXT, Edit, Origin
from mnemule.crdt.errors import RefusedError, UsageError, quoted
from mnemule.crdt.hlc import is_plausible, to_ms
from mnemule.crdt.notes import Note
from mnemule.node.base.arguments import LABEL_MAX_BYTES, filled_text, number_text
from mnemule.node.base.times import parse_time
from mnemule.node.core import audit_trail
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened
from mnemule.trace.facts.derivation import Known


def relation_name(relation: object) -> str:
    """`Works at`, `WORKS_AT` and `works-at` are one relation."""
    if not (name := "_".join(re.findall(r"[^\W_]+", filled_text(relation, "the relation", LABEL_MAX_BYTES).lower()))):
        raise UsageError(f"the relation {relation!r} has no letters")
    return name


def checked(
    subject: object, relation: object, value: object, valid_from: object, valid_to: object, negated: bool
) -> tuple[str, str, str, datetime | None, datetime | None]:
    since = None if valid_from is None else parse_time(valid_from, "valid_from")
    until = None if valid_to is None else parse_time(valid_to, "valid_to")
    if since and until and until < since:
        raise UsageError("valid_to is before valid_from")
    if isinstance(value, float) and not math.isfinite(value):
        raise UsageError(f"the value must be text or a finite number, not {value}")
    value = number_text(value, "the value") if isinstance(value, int | float) else value
    text = "" if negated and value == "" else filled_text(value, "the value", LABEL_MAX_BYTES).strip()
    return filled_text(subject, "the subject", LABEL_MAX_BYTES).strip(), relation_name(relation), text, since, until


def given(
    node: Node,
    subject: object,
    relation: object,
    value: object,
    source: Source,
    valid_from: object = None,
    valid_to: object = None,
    negated: bool = False,
    single: bool | None = None,
    confidence: object = 1.0,
) -> Assertion:
    """Checked, and with no span yet."""
    if not isinstance(confidence, int | float) or not 0 <= confidence <= 1:
        raise UsageError(f"confidence must be a number from 0 to 1, not {quoted(confidence)}")
    subject, name, value, since, until = checked(subject, relation, value, valid_from, valid_to, negated)
    return Assertion(
        subject,
        name,
        value,
        start=0,
        end=0,
        percent=round(confidence * 100),
        single=node.device.extractor.is_single(name) if single is None else bool(single),
        negated=bool(negated),
        dated=since is not None,
        tense=_tense(since, until, node.store.now_ms()),
        source=source,
        from_ms=to_ms(since) if since else None,
        to_ms=to_ms(until) if until else None,
    )


def _tense(since: datetime | None, until: datetime | None, now_ms: int) -> Tense:
    if since is None and until and to_ms(until) <= now_ms:
        return Tense.PAST
    return Tense.PLANNED if since and is_plausible(now_ms) and to_ms(since) > now_ms else Tense.CURRENT


def write(node: Node, origin: Origin, fact: Assertion) -> bytes:
    """Returns the fact's id."""
    (edit,) = screened(node, [_note_for(origin, fact)])
    for reason in edit.flags.values():
        audit_trail.record_denial(node, f"a fact: {reason}", origin.user_id)
        raise RefusedError(f"the fact was not stored: {reason}")
    return fact_id(node.write(lambda writer: writer.add(node.fleet(), edit)).id, 0)


def deny(node: Node, note: Note, known: Known, agent_id: str | None) -> None:
    """The denial repeats the fact's words, so it derives from the notes that gave them, and is erased with those."""
    single, fleet = known.grounds[0].says.single and known.rule is None, note.add.claims.fleet
    denial = Assertion(
        known.subject, known.relation, known.value, 0, 0, 100, single, negated=True, source=Source.ASSERTED
    )
    with node.store.read() as views:
        stating = [each for ground in known.grounds if (each := views.note(ground.versions[0].note))]
    is_sandboxed = any(each.sandboxed for each in stating)
    premises = [each.id for each in stating if known.rule]
    lenders = [note_id for each in (note, *stating) for note_id in _lenders(each, known)]
    origin = Origin(*note.origin[:3], project=note.origin.project)
    sources = tuple(dict.fromkeys((note.id, *premises, *lenders)))
    edit = _note_for(origin, denial)
    # An agent may end a fact for itself alone, and a sandboxed fact's words must stay in their sandbox.
    if agent_id is not None and (node.policy.sandbox or is_sandboxed):
        edit = edit._replace(origin=origin._replace(agent_id=agent_id), sandboxed=True)
    node.write(lambda writer: writer.add(fleet, edit, sources=sources))


def _lenders(note: Note, known: Known) -> list[bytes]:
    """The notes from which this one borrows words for the fact, or for its premises."""
    gists = {ground.says.gist for ground in known.grounds}
    writes = (write for write in note.stating if any(fact.gist in gists for fact in write.edit.facts))
    return [note_id for write in writes for note_id in note.lenders_of(write)]


def _note_for(origin: Origin, fact: Assertion) -> Edit:
    text = f"{fact.subject} {fact.relation.replace('_', ' ')} {fact.value}".strip()
    text = f"No longer true: {text}" if fact.negated else text
    return Edit({TEXT: text}, origin=origin, facts=(fact._replace(end=len(text)),))
