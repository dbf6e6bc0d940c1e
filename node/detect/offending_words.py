"""Which words of a text make it count as an injection, so that a person who judges it can find them.

The filter gives only a verdict, and on many readings of a text. So the words are found by asking it about ever shorter
stretches, which works for every rule and every disguise.
"""

import re
from bisect import bisect_left

from mnemule.node.detect.injection import injection_in

Span = tuple[int, int]

SPANS_MAX_COUNT = 5
# A long text is read in windows that overlap by half, so the time grows no faster than the text.
_WINDOW_MAX_WORDS = 400
_WORD = re.compile(r"\S+")


def offending_words(text: str) -> list[Span]:
    """Returns the start and end of the first few shortest stretches that count as an injection by themselves."""
    words = [word.span() for word in _WORD.finditer(text)]
    spans: list[Span] = []
    first = 0
    while first < len(words) and len(spans) < SPANS_MAX_COUNT:
        window = words[first : first + _WINDOW_MAX_WORDS]
        if injection_in(text[window[0][0] : window[-1][1]]):
            start, end = _shortest(text, window)
            spans.append((window[start][0], window[end][1]))
            first += end + 1
        elif len(window) < _WINDOW_MAX_WORDS:
            break
        else:
            first += _WINDOW_MAX_WORDS // 2
    return spans


def _shortest(text: str, words: list[Span]) -> tuple[int, int]:
    """Returns the numbers of the first and the last word that the verdict on these words needs."""

    def offends(first: int, last: int) -> bool:
        return injection_in(text[words[first][0] : words[last][1]]) is not None

    last = bisect_left(range(len(words) - 1), True, key=lambda place: offends(0, place))
    first = bisect_left(range(1, last + 1), True, key=lambda place: not offends(place, last))
    return first, last
