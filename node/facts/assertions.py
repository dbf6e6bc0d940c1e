"""Facts that a caller states outright. Each gets a note of its own, so it is found, deleted and erased like any."""

import math
import re
from collections.abc import Callable
from datetime import datetime

from mnemule.crdt.assertions import Assertion, Source, Tense, fact_id
from mnemule.crdt.edits import SITE, TEXT, Edit, Origin
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.hlc import is_plausible, to_ms
from mnemule.node.base.arguments import LABEL_MAX_BYTES, filled_text, number_text
from mnemule.node.base.times import parse_time
from mnemule.node.core.node import Node
from mnemule.node.core.screen import refuse, screened
from mnemule.trace.write.writer import Writer


def relation_name(relation: object) -> str:
    """Returns a relation's standard name, so that `Works at`, `WORKS_AT` and `works-at` are one."""
    words = re.findall(r"[^\W_]+", filled_text(relation, "the relation", LABEL_MAX_BYTES).lower())
    if not words:
        raise UsageError(f"the relation {relation!r} has no letters")
    return "_".join(words)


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
    """Returns a caller's fact, checked and with no span yet."""
    if not isinstance(confidence, int | float) or not 0 <= confidence <= 1:
        raise UsageError(f"confidence must be a number from 0 to 1, not {quoted(confidence)}")
    since = None if valid_from is None else parse_time(valid_from, "valid_from")
    until = None if valid_to is None else parse_time(valid_to, "valid_to")
    if since and until and until < since:
        raise UsageError("valid_to is before valid_from")
    if isinstance(value, float) and not math.isfinite(value):
        raise UsageError(f"the value must be text or a finite number, not {value}")
    value = number_text(value, "the value") if isinstance(value, int | float) else value
    text = "" if negated and value == "" else filled_text(value, "the value", LABEL_MAX_BYTES).strip()
    name = relation_name(relation)
    return Assertion(
        filled_text(subject, "the subject", LABEL_MAX_BYTES).strip(),
        name,
        text,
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


def write(node: Node, origin: Origin, fact: Assertion, check: Callable[[Writer], None] | None = None) -> bytes:
    """Stores a fact in a note of its own, and returns the fact's id. `check` runs first, in the same transaction."""
    (edit,) = screened(node, [note_for(origin, fact)])
    for reason in edit.flags.values():
        refuse(node, "fact", reason, origin.user_id)

    def add(writer: Writer) -> bytes:
        if check:
            check(writer)
        return fact_id(writer.add(node.fleet(), edit).id, 0)

    return node.write(add)


def note_for(origin: Origin, fact: Assertion, site: str | None = None) -> Edit:
    text = f"{fact.subject} {fact.relation.replace('_', ' ')} {fact.value}".strip()
    text = f"No longer true: {text}" if fact.negated else text
    registers = {TEXT: text} if site is None else {TEXT: text, SITE: site}
    return Edit(registers, origin=origin, facts=(fact._replace(end=len(text)),))
