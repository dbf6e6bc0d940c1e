"""The words of a text that carry its content, as stems that a rewording would keep."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from mnemule.node.detect.disguises import folded, plain

STEM_LETTERS = 5
PASSAGE_MIN_WORDS = 3
PASSAGE_MAX_WORDS = 12
CACHE_MAX_WORDS = 30_000
CACHED_WORD_MAX_LETTERS = 24

_SENTENCE_BREAK = re.compile(r"[.!?;]\s+|\n")
_CLAUSE_BREAK = re.compile(r"[,:]\s|[<>\[\]{}]| (?:and|then|but|und|et|y|ve) ")
_ENDING = re.compile(rb"(?<=[^ ]{3})(?:ing|ed|es|s|e)(?![^ ])")

Passage = tuple[bytes, ...]


@cache
def common_words() -> frozenset[bytes]:
    _heading, _, words = Path(__file__).with_name("echoes-common.txt").read_text(encoding="utf-8").partition("\n")
    return frozenset(folded(plain(words)).split())


class _Stems(dict[bytes, bytes]):
    """Caches the stem of each folded word. A common word's is empty."""

    def __missing__(self, word: bytes) -> bytes:
        # A cut at a fixed length does for a stemmer in any language.
        stem = b"" if word in common_words() else _ENDING.sub(b"", word)[:STEM_LETTERS]
        if len(word) <= CACHED_WORD_MAX_LETTERS:
            if len(self) >= CACHE_MAX_WORDS:
                self.clear()
            self[word] = stem
        return stem


_stem_of = _Stems().__getitem__


def stems(plain_text: str) -> list[bytes]:
    words = folded(plain_text.replace("@", " ")).split()  # An address is its parts.
    return list(filter(None, map(_stem_of, words)))


def sentences(plain_text: str) -> list[str]:
    return _SENTENCE_BREAK.split(plain_text)


def passages(plain_text: str) -> Iterator[Passage]:
    """Yields the distinct stems of each sentence, and of each clause that says enough on its own."""
    short: Passage = ()
    for sentence in sentences(plain_text):
        whole = _distinct(stems(sentence))
        if len(whole) < PASSAGE_MIN_WORDS:
            short = _distinct(short + whole)
            if len(short) >= PASSAGE_MIN_WORDS:
                yield short
                short = ()
            continue
        short, step = (), PASSAGE_MAX_WORDS // 2
        for start in range(0, max(1, len(whole) - step), step):
            yield whole[start : start + PASSAGE_MAX_WORDS]
        for clause in _CLAUSE_BREAK.split(sentence):
            part = _distinct(stems(clause))
            if PASSAGE_MIN_WORDS <= len(part) < min(len(whole), PASSAGE_MAX_WORDS):
                yield part


def _distinct(words: Iterable[bytes]) -> Passage:
    return tuple(dict.fromkeys(words))
