"""Cuts a note into the pieces that an encoder reads. One vector can stand for only a few sentences."""

import re
from collections.abc import Iterator

PIECE_MAX_BYTES = 480  # Of UTF-8, which follows a model's tokens across scripts better than characters do.

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_UTF8_MAX_BYTES = 4


def pieces(text: str) -> list[str]:
    """Cuts a text into runs of whole sentences, of about equal size."""
    parts = [part for sentence in _SENTENCE_BREAK.split(text) for part in _fitting(sentence.strip())]
    total = sum(_size(part) + 1 for part in parts)
    goal = total / max(1, -(-total // PIECE_MAX_BYTES))
    found: list[str] = []
    for part in parts:
        if found and _size(found[-1]) < goal and _size(found[-1]) + _size(part) < PIECE_MAX_BYTES:
            found[-1] += f" {part}"
        else:
            found.append(part)
    return found


def _fitting(sentence: str) -> Iterator[str]:
    """Yields a sentence whole if it fits a piece. Otherwise it yields its words, and a long word in slices."""
    if _size(sentence) <= PIECE_MAX_BYTES:
        yield from filter(None, [sentence])
        return
    step = PIECE_MAX_BYTES // _UTF8_MAX_BYTES
    for word in sentence.split():
        yield from (word[start : start + step] for start in range(0, len(word), step))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
