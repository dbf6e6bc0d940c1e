"""Finds the indexed terms that an unknown one may stand for: it may be misspelt, or have another ending."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Terms
from mnemule.palace.segments.segment import TERM_BYTES, TERM_DTYPE
from mnemule.palace.text.analysis import terms as terms_of

SWAP_MIN_LETTERS = 4
ONE_EDIT_MIN_LETTERS = 5
CHANGE_MIN_LETTERS = 6  # A shorter word with one letter changed is mostly another word: train, trail.
TWO_EDITS_MIN_LETTERS = 8
ROOT_MIN_LETTERS = 5
ENDING_MAX_LETTERS = 4
NEAR_MAX_TERMS = 64

_OFTEN_DROPPED = "aein"
_NO_TERMS = np.empty(0, TERM_DTYPE)
_LETTER_BITS = np.array([0, *(1 << byte % 64 for byte in range(1, 256))], np.uint64)


class Alike(NamedTuple):
    """The terms with one first letter, and what rules most of them out as near spellings without comparing them."""

    terms: Terms  # Sorted.
    lengths: NDArray[np.int8]  # In bytes.
    letters: NDArray[np.uint64]  # A bit for each byte that the term has, modulo 64.
    near: dict[str, set[str]]  # For recent unknown terms, those that are near. A name is often asked about again.

    @classmethod
    def of(cls, initial: str, vocabularies: Sequence[Terms]) -> "Alike":
        bounds = np.array([initial.encode(), initial.encode() + b"\xff"], TERM_DTYPE)
        terms = np.concatenate([_NO_TERMS, *(terms[slice(*terms.searchsorted(bounds))] for terms in vocabularies)])
        terms.sort(kind="stable")
        letters = np.bitwise_or.reduce(_LETTER_BITS.take(terms.view(np.uint8).reshape(-1, TERM_BYTES).T))
        return cls(terms, np.strings.str_len(terms).astype(np.int8), letters, {})


def near_terms(term: str, with_initial: Callable[[str], list[Alike]]) -> list[str]:
    """Returns the indexed terms that are near in spelling and have the same first letter. Codes have none."""
    if len(term) < ONE_EDIT_MIN_LETTERS or len(term.encode()) > TERM_BYTES or not term.isalpha():
        return []
    found: set[str] = set()
    for alike in with_initial(term[0]):
        near = alike.near.get(term)
        if near is None:
            if len(alike.near) >= NEAR_MAX_TERMS:
                alike.near.clear()
            near = alike.near[term] = _misspellings(term, alike) | _other_endings(term, alike.terms)
        found |= near
    return sorted(found)


def retyped_terms(word: str, with_initial: Callable[[str], list[Alike]]) -> list[str]:
    """Returns the indexed terms of the words that one slip turns into this one.

    A slip can change where the stem ends, as in "beraing" and "battrey", and then the two stems are not near.
    """
    if not SWAP_MIN_LETTERS <= len(word) <= TERM_BYTES or not (word.isascii() and word.isalpha()):
        return []
    wanted = _terms_before_a_slip(word.lower())
    found: set[str] = set()
    for initial in set(word[:2].lower()):
        for alike in with_initial(initial):
            found |= _decoded(wanted[alike.terms.take(alike.terms.searchsorted(wanted), mode="clip") == wanted])
    return sorted(found)


@functools.lru_cache(maxsize=256)
def _terms_before_a_slip(word: str) -> Terms:
    """Returns the terms of the word with two neighbours swapped and, if it is long, a letter less or its end mended."""
    words = [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)]
    if len(word) >= CHANGE_MIN_LETTERS:
        words += [word[:at] + word[at + 1 :] for at in range(1, len(word))]
        ending = range(len(word) - ENDING_MAX_LETTERS, len(word))
        words += [word[:at] + letter + word[at:] for at in ending for letter in {*_OFTEN_DROPPED, word[at]}]
    return np.array(list(set(terms_of(" ".join(words)))), TERM_DTYPE)


def _other_endings(term: str, terms: Terms) -> set[str]:
    """Returns the terms that are this one with an ending more or less, as Turkish sunucuda is to sunucu."""
    root = term[: max(ROOT_MIN_LETTERS, len(term) - ENDING_MAX_LETTERS)].encode()
    words = _decoded(terms[terms.searchsorted(root) : terms.searchsorted(root + b"\xff")])
    related = {word for word in words if term.startswith(word) or word.startswith(term)}
    return {word for word in related if word.isalpha() and len(word) <= len(term) + ENDING_MAX_LETTERS}


def _misspellings(term: str, alike: Alike) -> set[str]:
    encoded, letters = term.encode(), set(term)
    allowed = 1 if len(term) < TWO_EDITS_MIN_LETTERS else 2

    # An edit adds at most one letter that the term lacks, and takes away at most one that it has.
    slack = allowed * len(term[0].encode())
    own = np.uint64(sum({1 << byte % 64 for byte in encoded}))
    differences = np.maximum(np.bitwise_count(alike.letters & ~own), np.bitwise_count(own & ~alike.letters))
    words = _decoded(alike.terms[(differences <= slack) & (np.abs(alike.lengths - len(encoded)) <= slack)])
    if len(term) < CHANGE_MIN_LETTERS:
        words = {word for word in words if len(word) != len(term) or set(word) == letters}
    return {word for word in words if word.isalpha() and _within(term, word, allowed)}


def _decoded(terms: Terms) -> set[str]:
    return {stored.decode(errors="replace") for stored in terms.tolist()}


def _within(one: str, other: str, edits: int) -> bool:
    """Whether two words are within so many edits. An edit adds, drops or changes a letter, or swaps two neighbours."""
    if not edits or abs(len(one) - len(other)) > edits:
        return one == other
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    if not one or not other:
        return True
    return (
        _within(one[1:], other[1:], edits - 1)
        or _within(one[1:], other, edits - 1)
        or _within(one, other[1:], edits - 1)
        or (one[:2] == other[1::-1] and _within(one[2:], other[2:], edits - 1))
    )
