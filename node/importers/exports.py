"""mnemule's own exports, as JSON Lines and as Markdown. Its CSV is read like any table of memories."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mnemule.crdt.assertions import Assertion, Tense
from mnemule.crdt.errors import UsageError
from mnemule.crdt.hlc import to_ms
from mnemule.crdt.packing import OP_MAX_BYTES
from mnemule.node.base.arguments import LABEL_MAX_BYTES, checked_text
from mnemule.node.base.export_formats import EXPORT_FORMAT
from mnemule.node.importers import memories
from mnemule.node.importers.dates import read_time
from mnemule.node.importers.drafts import Draft, Found, Skip, UnreadableError, guarded, kept_id
from mnemule.node.importers.shapes import Fields, as_object, list_at, needed_text, text_at
from mnemule.node.importers.text import Document
from mnemule.node.notes.records import GivenFact, GivenLoan

LENDERS_MAX_PER_NOTE = 1000
_FENCE = re.compile(r"(`{3,})text(\r?\n)")
_CODE = r"(?P<ticks>`+)(?P<code>.*?)(?<!`)(?P=ticks)(?!`)"
_LABEL = re.compile(rf"(?P<label>\w+) {_CODE}(?:, |$)")
_USER = re.compile(f"## {_CODE}")
_FIELDS = {"agent": "agent_id", "run": "run_id", "actor": "actor_id"}


def is_export(fields: Fields) -> bool:
    return fields.get("type") == "mnemule-export" or (fields.get("type") == "note" and "provenance" in fields)


def json_line(fields: Fields) -> Iterator[Draft]:
    """Yields the note of one line of an export. Deleted notes, erasures and other kinds of line yield nothing."""
    if fields.get("type") == "mnemule-export" and fields.get("format") not in range(1, EXPORT_FORMAT + 1):
        raise UnreadableError(f"it has export format {fields.get('format')!r:.20}, unknown here; upgrade mnemule")
    if (needed_text(fields, "type") != "note" and "memory" not in fields) or fields.get("deleted"):
        return
    draft = memories.own_item(fields)
    facts = list(map(as_object, list_at(fields, "facts")))
    given = [_given(fact) for fact in facts if fact.get("source") != "text"]
    # A note from whose text nothing was drawn may have been added with infer=False.
    infer = len(given) < len(facts)
    # The lines are in order of id, so what a pronoun meant is taken from the file and not from the line before.
    loan = _loan([fact for fact in facts if fact.get("borrowed_from")])
    yield draft._replace(record=draft.record._replace(facts=given, infer=infer, loan=loan, is_in_order=False))


def _given(fact: Fields) -> GivenFact:
    single = fact.get("single")
    return GivenFact(
        needed_text(fact, "subject"),
        needed_text(fact, "relation"),
        text_at(fact, "value") or "",
        read_time(fact.get("valid_from")),
        read_time(fact.get("valid_to")),
        bool(fact.get("negated")),
        single if isinstance(single, bool) else None,
    )


def _loan(facts: list[Fields]) -> GivenLoan | None:
    lenders = tuple(dict.fromkeys(kept_id(note_id) for fact in facts for note_id in list_at(fact, "borrowed_from")))
    if not all(lenders) or len(lenders) > LENDERS_MAX_PER_NOTE:
        raise UsageError("`borrowed_from` is not a short list of ids")
    return GivenLoan(tuple(map(_borrowed, facts)), lenders) if facts else None


def _borrowed(fact: Fields) -> Assertion:
    given, span, confidence = _given(fact), list_at(fact, "span"), fact.get("confidence")
    tense = Tense.__members__.get(str(fact.get("tense")).upper())
    if tense is None or list(map(type, span)) != [int, int] or not isinstance(confidence, int | float):
        raise UsageError("a borrowed fact lacks its tense, span or confidence")
    if not 0 <= confidence <= 1 or not 0 <= span[0] <= span[1] <= OP_MAX_BYTES:
        raise UsageError("a borrowed fact's span or confidence is out of range")
    subject, relation, value = (checked_text(part, "a fact", LABEL_MAX_BYTES) for part in given[:3])
    since, until = (to_ms(time) if time else None for time in (given.valid_from, given.valid_to))
    stated = Assertion(subject, relation, value, span[0], span[1], round(confidence * 100), bool(given.single))
    return stated._replace(negated=given.negated, dated=True, tense=tense, from_ms=since, to_ms=until)


def markdown(document: Document) -> Iterator[Found]:
    """Yields the notes of a Markdown export: each a heading with its date, a code block and a line of labels."""
    user_id, created_at = None, None
    with document.open(newline="\n") as file:
        lines = enumerate(file, 1)
        for number, line in lines:
            if line.startswith("## "):
                user_id = _label(user["code"]) if (user := _USER.fullmatch(line.rstrip())) else None
            elif line.startswith("### "):
                created_at = line.removeprefix("### ").strip()
            elif fence := _FENCE.fullmatch(line):
                text = _block(lines, fence[1], fence[2])
                labels = next((line.strip() for _, line in lines if line.strip()), "")
                if text is None:
                    yield Skip("the file is cut short", number)
                else:
                    fields = {"memory": text, "user_id": user_id, "created_at": created_at}
                    yield from guarded(_markdown_note(fields, labels), number)
            elif line.strip() and not line.startswith(("<!--", "# ")):
                yield Skip("it is not part of a note", number)


def _block(lines: Iterator[tuple[int, str]], ticks: str, line_end: str) -> str | None:
    """Returns the text up to the closing fence, or None if there is none. Line ends may have been changed."""
    taken: list[str] = []
    for _, line in lines:
        if line.rstrip("\r\n") == ticks:
            return "".join(taken).replace(line_end, "\n").removesuffix("\n")
        taken.append(line)
    return None


def _markdown_note(fields: dict[str, Any], labels: str) -> Iterator[Draft]:
    for found in _LABEL.finditer(labels):
        fields[_FIELDS.get(found["label"], found["label"])] = _label(found["code"])
    try:
        fields["metadata"] = json.loads(fields.get("metadata", "{}"))
    except (ValueError, RecursionError):
        raise UsageError("its metadata is not valid JSON") from None
    yield memories.own_item(fields)


def _label(code: str) -> str:
    """Returns a label's value. One with a backtick was padded with spaces, and one with a line break is JSON."""
    code = code[1:-1] if "`" in code else code
    try:
        return str(json.loads(code)) if code.startswith('"') else code
    except ValueError:
        return code
