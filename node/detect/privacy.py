"""Applying `pii` to all that an edit would write. Scope ids are left alone, since reads have to name them."""

from collections.abc import Callable
from typing import Any

from mnemule.crdt.assertions import Assertion
from mnemule.crdt.edits import EXPIRY, METADATA_PREFIX, TEXT, Edit
from mnemule.node.detect import personal

Rewrite = Callable[[str], str]

# No card number is shorter. Shorter numbers are readings and counts.
_CARD_MIN = 10**12


def redacted(edit: Edit) -> Edit:
    return _rewritten(_without_stated_secrets(edit), personal.redact)


def without_secrets(edit: Edit) -> Edit:
    return _rewritten(_without_stated_secrets(edit), personal.without_secrets)


def remark(text: str, pii: str) -> str:
    """Redacts a remark for the audit trail, where nothing may be refused and no secret belongs."""
    return personal.without_secrets(text) if pii == "keep" else personal.redact(text)


def kinds_in(edit: Edit) -> list[str]:
    kinds: set[str] = set()

    def look(text: str) -> str:
        kinds.update(personal.kinds_in(text))
        return text

    _rewritten(edit, look)
    for fact in edit.facts:
        look(_as_sentence(fact))
    return sorted(kinds)


def _without_stated_secrets(edit: Edit) -> Edit:
    """Redacts the value of a fact such as (router, password, X), which only its relation shows to be a secret."""
    text = edit.registers.get(TEXT)
    facts = []
    for fact in edit.facts:
        kind = _secret_kind(fact)
        if kind and text is not None:
            text = text.replace(fact.value, personal.placeholder(kind))
        facts.append(fact._replace(value=personal.placeholder(kind)) if kind else fact)
    registers = edit.registers if text is None else {**edit.registers, TEXT: text}
    return edit._replace(registers=registers, facts=tuple(facts))


def _as_sentence(fact: Assertion) -> str:
    """Returns the fact with its label just before its value, where the detector looks for one."""
    label = fact.subject if fact.relation in ("is", "value") else fact.relation.removesuffix("_is")
    return f'{label}: "{fact.value}"' if " " not in fact.value else f"{label}: {fact.value}"


def _secret_kind(fact: Assertion) -> str | None:
    """Returns the kind of secret that a fact's value is only because of its label, if any."""
    if not fact.value or personal.kinds_in(fact.value, secrets_only=True):
        return None
    return next(iter(personal.kinds_in(_as_sentence(fact), secrets_only=True)), None)


def _rewritten(edit: Edit, rewrite: Rewrite) -> Edit:
    origin = edit.origin
    registers = {key: value for key, value in edit.registers.items() if key in (TEXT, EXPIRY)}
    metadata = {key.removeprefix(METADATA_PREFIX): v for key, v in edit.registers.items() if key not in registers}
    registers |= {METADATA_PREFIX + key: value for key, value in _in_value(metadata, rewrite).items()}
    if TEXT in registers:
        registers[TEXT] = rewrite(registers[TEXT])

    def in_fact(fact: Assertion) -> Assertion:
        subject = fact.subject if fact.subject in origin[:3] else rewrite(fact.subject)
        relation = rewrite(fact.relation.replace("_", " ")).replace(" ", "_")
        end = len(registers.get(TEXT, "")) or fact.end
        return fact._replace(subject=subject, relation=relation, value=rewrite(fact.value), end=end)

    role, actor_id = (label and rewrite(label) for label in (origin.role, origin.actor_id))
    labels = origin._replace(role=role, actor_id=actor_id)
    return edit._replace(registers=registers, origin=labels, facts=tuple(map(in_fact, edit.facts)))


def _under_key(key: str, item: Any, rewrite: Rewrite) -> Any:
    """Rewrites a value of the metadata, to which its key is a label, as in {"password": "swordfish"}."""
    if not isinstance(item, str):
        return _in_value(item, rewrite)
    label = f'{key}: "'
    labelled = rewrite(f'{label}{item}"')
    if labelled.startswith(label) and labelled.endswith('"'):
        return rewrite(labelled[len(label) : -1])
    return rewrite(item)


def _in_value(value: Any, rewrite: Rewrite) -> Any:
    if isinstance(value, dict):
        rewritten: dict[str, Any] = {}
        for place, (key, item) in enumerate(value.items(), 1):
            # Two addresses as keys would become one.
            is_taken = (new := rewrite(key)) != key and (new in rewritten or new in value)
            rewritten[f"{new} {place}" if is_taken else new] = _under_key(key, item, rewrite)
        return rewritten
    if isinstance(value, list):
        return [_in_value(item, rewrite) for item in value]
    if isinstance(value, int) and value >= _CARD_MIN:
        return value if (text := rewrite(str(value))) == str(value) else text
    return rewrite(value) if isinstance(value, str) else value
