"""The words that an edit could put in front of a model."""

from collections.abc import Iterator
from typing import Any

from mnemule.crdt.edits import EXPIRY, METADATA_PREFIX, TEXT, WHOLE, Edit, Origin
from mnemule.crdt.notes import Flag, Note
from mnemule.node.detect.injection import injection_in


def passages(edit: Edit) -> Iterator[tuple[str, str]]:
    """Yields each text of an edit, with the register that a verdict on that text falls on."""
    for register, value in edit.registers.items():
        if register == TEXT:
            yield TEXT, value
        elif register != EXPIRY:
            yield register, "\n".join((register.removeprefix(METADATA_PREFIX), *_strings(value)))
    for fact in edit.facts:
        yield TEXT, "\n".join((fact.subject, fact.relation.replace("_", " "), fact.value))


def labels(origin: Origin) -> str:
    return "\n".join(filter(None, (*origin[:5], origin.project)))


def flagged_words(note: Note, flag: Flag) -> str:
    """Returns the words of a note that a flag was raised on."""
    if flag.register != WHOLE:
        return next((words for register, words in passages(flag.write.edit) if register == flag.register), "")
    # Or poison in a run's id would make a harmless text contagious.
    return labels(note.origin) if injection_in(labels(note.origin)) else note.text


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value if isinstance(value, list) else (part for pair in value.items() for part in pair):
            yield from _strings(part)
