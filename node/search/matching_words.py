"""Where a hit has the words of the query, so that a reader can see why it was found."""

import difflib
import re
import string
from collections.abc import Iterator
from itertools import islice

from mnemule.palace.text.analysis import fold, is_stop_word, terms

Span = tuple[int, int]

SPANS_MAX_COUNT = 100
# Text with no spaces comes as long tokens of many terms, of which only the matching ones are marked.
_WORD_MAX_TERMS = 4
_TYPO_MIN_LETTERS = 5
_TYPO_MIN_LIKENESS = 0.8
_TYPO_MAX_WORDS = 8
_TYPO_REACH_CHARS = 10_000
_MARKS = re.escape(string.punctuation + "“”‘’«»…")
_TOKEN = re.compile(rf"[^\s{_MARKS}](?:\S*[^\s{_MARKS}])?")


def matching_words(query: str, text: str) -> list[Span]:
    """Returns the start and end of each word of the text that has a term of the query, in order.

    If there is none, it returns the words that the query may have misspelt. A hit by meaning alone has neither.
    """
    exact = list(islice(_with_terms(set(terms(query)), text), SPANS_MAX_COUNT))
    return exact or list(islice(_spelt_alike(query, text), SPANS_MAX_COUNT))


def _with_terms(wanted: set[str], text: str) -> Iterator[Span]:
    for token in _TOKEN.finditer(text):
        own_terms = [] if is_stop_word(token[0]) else terms(token[0])
        shared = wanted.intersection(own_terms)
        if not shared:
            continue
        parts = []
        if len(own_terms) > _WORD_MAX_TERMS:
            choice = "|".join(map(re.escape, sorted(shared, key=len, reverse=True)))
            parts = [part.span() for part in re.compile(choice, re.IGNORECASE).finditer(text, *token.span())]
        yield from parts or [token.span()]


def _spelt_alike(query: str, text: str) -> Iterator[Span]:
    long_words = [word for word in _TOKEN.findall(fold(query)) if len(word) >= _TYPO_MIN_LETTERS and word.isalpha()]
    asked = [word for word in long_words if not is_stop_word(word)][:_TYPO_MAX_WORDS]
    for token in _TOKEN.finditer(text, 0, _TYPO_REACH_CHARS):
        if difflib.get_close_matches(fold(token[0]), asked, 1, _TYPO_MIN_LIKENESS):
            yield token.span()
