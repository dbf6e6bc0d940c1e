"""Notes as the lines that a hook shows. Claude Code takes no more than 10,000 characters from a hook."""

import re
from collections.abc import Iterable, Set

from mnemule.node.answers.lines import origin_of
from mnemule.node.base.wording import excerpt, harmless, short_id
from mnemule.node.results import Item
from mnemule.node.search.context import as_data
from mnemule.palace.text.analysis import terms

OUTDATED_TITLE = "Probably changed by a note above:"
SKIMMED_MAX_CHARS = 20_000
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)", re.MULTILINE)


def section(title: str, notes: Iterable[Item], line_max_chars: int, asked: Set[str] = frozenset()) -> list[str]:
    """Returns a title and a line for each note, or nothing if there are no notes.

    A long note is shown from the sentence that has most of the `asked` terms.
    """
    lines = [_line(note, line_max_chars, asked) for note in notes]
    return [title, *lines] if lines else []


def mark_of(note: Item) -> str:
    """Returns the start of a note's line, by which it can be found in a transcript."""
    return f"- [{short_id(note['id'])}]"


def is_turn(note: Item) -> bool:
    """Whether a note was stored from a session's transcript, and not chosen for keeping."""
    return (note["metadata"] or {}).get("source") == "claude-code"


def _line(note: Item, max_chars: int, asked: Set[str]) -> str:
    label = (note["metadata"] or {}).get("kind", note["role"])
    start = _best_start(note["memory"], asked) if asked and len(note["memory"]) > max_chars else 0
    text = ("…" if start else "") + note["memory"][start : start + 2 * max_chars]
    shown = as_data(harmless(f"@{origin_of(note)} {label}: {text}"))
    return f"{mark_of(note)} {note['created_at'][:10]} {excerpt(shown, max_chars)}"


def _best_start(text: str, asked: Set[str]) -> int:
    sentences = _SENTENCE.finditer(text[:SKIMMED_MAX_CHARS])
    best = max(sentences, key=lambda sentence: len(asked & set(terms(sentence[0]))), default=None)
    return best.start() if best else 0
