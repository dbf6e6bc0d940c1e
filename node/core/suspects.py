"""Which words of a quarantined episode or link can infect later notes.

Most of a traceback is in every other, and a link's situation is in each report of its fault. Were those words
contagious, one poisoned error would put all that follow it in quarantine.
"""

import itertools

from mnemule.crdt.notes import Note
from mnemule.node.core.experience_notes import lesson_of, signature_of
from mnemule.node.detect.injection import injection_in
from mnemule.node.detect.signatures import READ_MAX_CHARS, clipped
from mnemule.node.detect.tracebacks import telling_lines


def suspect_words(note: Note, text: str) -> str:
    """Returns the lines that hold an injection or, if none does, those that are particular to this note."""
    lesson = lesson_of(note) if text == note.text else None
    if not lesson and not (signature_of(note.origin) and note.metadata.get("kind") == "error"):
        return text
    whole = "\n".join((lesson.situation, lesson.action, lesson.outcome or "")) if lesson else text
    lines = clipped(whole, READ_MAX_CHARS).splitlines()
    for passages in (lines, map("\n".join, itertools.pairwise(lines))):
        if guilty := list(filter(injection_in, passages)):
            return "\n".join(guilty)
    return lesson.action if lesson else "\n".join(telling_lines(lines))
