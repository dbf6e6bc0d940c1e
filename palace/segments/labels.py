"""The terms under which a note is filed besides those of its text: its short metadata values, its node and its pin."""

import functools
import re

from mnemule.palace.source import Document
from mnemule.palace.text.analysis import fold, terms

LABELS_VERSION = 3  # Raise it with any change to these terms or to the scope's fields: older segments are then rebuilt.

# No term of a text starts with one of these marks.
VALUE_MARK = "="
NODE_MARK = "#"
PINNED_TERM = "!pinned"

VALUE_MAX_CHARS = 100
NAME_MAX_WORDS = 4  # A query can name a value of so many words as a whole. A longer one is found word by word.
NOTE_MAX_VALUES = 64
NODE_ID_BYTES = 7  # With the mark, their hex digits fit a stored term.

_WORD = re.compile(r"[^\W_]+")
# The parts of a date would match every small number in a query.
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d|$)")


def label_terms(document: Document) -> tuple[str, ...]:
    """Returns a note's terms that don't come from its text."""
    return _label_terms(document.labels[:NOTE_MAX_VALUES], document.node, document.pinned)


def name_words(text: str) -> list[str]:
    """Returns the words of a text in the form in which whole names are compared."""
    return _WORD.findall(fold(text))


def value_term(words: list[str]) -> str:
    """Returns the term that stands for a whole metadata value. "North Ridge" and "north-ridge" have the same."""
    return VALUE_MARK + "".join(words)


def node_term(node: bytes) -> str:
    return NODE_MARK + node[:NODE_ID_BYTES].hex()


@functools.lru_cache(maxsize=1024)
def _label_terms(values: tuple[str, ...], node: bytes, pinned: bool) -> tuple[str, ...]:
    found = [term for value in values for term in _of_value(value)]
    if node:
        found.append(node_term(node))
    if pinned:
        found.append(PINNED_TERM)
    return tuple(dict.fromkeys(found))


def _of_value(value: str) -> list[str]:
    if len(value) > VALUE_MAX_CHARS or _DATE.match(value):
        return []
    words = name_words(value)
    return [*terms(value), value_term(words)] if 0 < len(words) <= NAME_MAX_WORDS else terms(value)
