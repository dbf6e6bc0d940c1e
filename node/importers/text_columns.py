"""Finding the columns of a table that make its notes' text."""

import statistics
from collections.abc import Sequence

from mnemule.node.importers import vocabulary
from mnemule.node.importers.cells import count_words, is_figure, says_nothing
from mnemule.node.importers.date_columns import Columns
from mnemule.node.importers.dates import is_clock
from mnemule.node.importers.shapes import TEXT_NAMES
from mnemule.node.importers.text import ends_a_sentence
from mnemule.node.importers.vocabulary import plain_name, words_of_name

# The first of these that a table has is its main text, whatever it holds.
MAIN_NAMES = (*TEXT_NAMES, "notes", "memories", "observation", "comment", "comments", "description", "entry")
# These say that the column is the whole of the text. A "note" or "comment" may be only an aside to other columns.
WHOLE_TEXT_NAMES = frozenset(TEXT_NAMES) - {"note"}
_PROSE_NAMES = vocabulary.words("columns.prose") | set(MAIN_NAMES)
_LABEL_WORDS = vocabulary.words("columns.labels")
# The mean number of words at which a column counts as prose.
_NAMED_MIN_WORDS = 2
_UNNAMED_MIN_WORDS = 3
_BESIDE_NAMED_MIN_WORDS = 5


def is_prose_name(name: str) -> bool:
    return plain_name(name) in _PROSE_NAMES


def prose_columns(columns: Columns, main: str | None) -> list[str]:
    """Returns the columns in which people wrote sentences, in the table's order."""
    texts = {name: _texts(values) for name, values in columns.items()}
    named = {name for name in columns if name == main or _is_named_prose(name, texts[name])}
    min_words = _BESIDE_NAMED_MIN_WORDS if any(texts[name] for name in named) else _UNNAMED_MIN_WORDS
    return [name for name in columns if name in named or _is_unnamed_prose(name, texts[name], min_words)]


def has_words(columns: Columns) -> bool:
    """Returns whether any column holds more than numbers and times."""
    return any(any(map(count_words, _texts(values))) for values in columns.values())


def _texts(values: Sequence[object]) -> list[str]:
    texts = (value for value in values if isinstance(value, str) and not says_nothing(value))
    return [text for text in texts if not text.startswith(("{", "[{", '["'))]


def _is_named_prose(name: str, texts: list[str]) -> bool:
    """Returns whether the name says prose, as "Fault" and "visit/other_comments" do, and the values agree."""
    is_named = is_prose_name(name) or any(word in _PROSE_NAMES for word in words_of_name(name)[-1:])
    return is_named and bool(texts) and (_mean_words(texts) >= _NAMED_MIN_WORDS or _are_sentences(texts))


def _is_unnamed_prose(name: str, texts: list[str], min_words: int) -> bool:
    is_a_label = len(words_of_name(name)) <= 3 and not _LABEL_WORDS.isdisjoint(words_of_name(name))
    if is_a_label or not texts or all(is_figure(text) or is_clock(text) for text in texts):
        return False
    return _mean_words(texts) >= min_words or (_mean_words(texts) >= _NAMED_MIN_WORDS and _are_sentences(texts))


def _mean_words(texts: list[str]) -> float:
    return statistics.fmean(count_words(text[:1000]) for text in texts)


def _are_sentences(texts: list[str]) -> bool:
    return 2 * sum(ends_a_sentence(text, word_min_chars=3) for text in texts) > len(texts)
