"""How episodes and causal links are kept as notes.

An episode's topic holds its signature. A link's text holds situation, action and outcome, and its topics lead to it.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mnemule.crdt.edits import METADATA_PREFIX, TEXT, Edit, Origin
from mnemule.crdt.notes import Note
from mnemule.node.base.arguments import NOTE_MAX_BYTES, filled_text
from mnemule.node.detect import personal
from mnemule.node.detect.signatures import ERROR, gist, signature
from mnemule.palace.text.analysis import fold, terms
from mnemule.trace.write.screened import Screened

EVENT_TOPIC = "event:"
EVERY_LINK = "link"
SITUATION, OUTCOME, WORD = "when:", "then:", "word:"
WORDS_MAX_COUNT = 24
WORD_MAX_CHARS = 24

# A field's further lines are indented, so none can pose as another field.
_FIELD = r"(.*(?:\n  .*)*)"
_LINK = re.compile(rf"Situation: {_FIELD}\nAction that (worked|failed): {_FIELD}(?:\nOutcome: {_FIELD})?")
# Search has no use for these, but "the link is up" is not "the link is down".
_STATE = re.compile(r"\b(?:(up|down|off|out|over|under)|no|not|never|cannot|[a-z]+n't)\b")


class Lesson(NamedTuple):
    situation: str
    action: str
    outcome: str | None
    success: bool  # Of its first trial. The later ones are ops on its note.
    signature: str
    outcome_signature: str | None

    @classmethod
    def signed(cls, situation: str, action: str, outcome: str | None, success: bool) -> "Lesson":
        return cls(
            situation, action, outcome, success, signature(ERROR, situation), outcome and signature(ERROR, outcome)
        )

    def text(self) -> str:
        fields = (
            ("Situation", self.situation),
            (f"Action that {'worked' if self.success else 'failed'}", self.action),
            ("Outcome", self.outcome),
        )
        return "\n".join(f"{label}: " + text.replace("\n", "\n  ") for label, text in fields if text)

    def edit(self, origin: Origin) -> Edit:
        return Edit({TEXT: self.text(), METADATA_PREFIX + "kind": EVERY_LINK}, origin=origin)


def signature_of(origin: Origin) -> str | None:
    """Returns an episode's signature, which is in its first topic, or None for any other note."""
    return next(iter(labelled(origin.topics[:1], EVENT_TOPIC)), None)


def without_secrets(text: object, what: str) -> str:
    """Returns a tool's output with its secrets redacted, since nobody reads it before it goes to every node."""
    return personal.without_secrets(filled_text(text, what, NOTE_MAX_BYTES))


def with_topics(screened: Screened, lesson: Lesson) -> Screened:
    """Files a link under its signatures and words. The words come from the screened text, so none is a secret."""
    kept = _LINK.fullmatch(screened.registers[TEXT])
    words = (WORD + word for word in words_of(_unindented(kept[1]) if kept else ""))
    outcome = [OUTCOME + lesson.outcome_signature] if lesson.outcome_signature else []
    topics = (EVERY_LINK, SITUATION + lesson.signature, *outcome, *words)
    return screened.reshaped(screened._replace(origin=screened.origin._replace(topics=topics)))


def lesson_of(note: Note) -> Lesson | None:
    """Returns what a link says, or None for another sort of note and for a link that was edited out of shape."""
    signatures = labelled(note.origin.topics, SITUATION)
    if not signatures or not (fields := _LINK.fullmatch(note.text)):
        return None
    situation, verdict, action, outcome = map(_unindented, fields.groups(""))
    leads_to = next(iter(labelled(note.origin.topics, OUTCOME)), None) if outcome else None
    return Lesson(situation, action, outcome or None, verdict == "worked", signatures[0], leads_to)


def labelled(topics: Iterable[str], label: str) -> list[str]:
    return [topic.removeprefix(label) for topic in topics if topic.startswith(label)]


def words_of(situation: str, most: int = WORDS_MAX_COUNT) -> list[str]:
    # The last lines of a gist are the nearest to what went wrong.
    text = " ".join(reversed(gist(situation)))
    states = [state or "not" for state in _STATE.findall(fold(text))]
    return list(dict.fromkeys(word[:WORD_MAX_CHARS] for word in (*states, *terms(text))))[:most]


def _unindented(field: str) -> str:
    return field.replace("\n  ", "\n")
