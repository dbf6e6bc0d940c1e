"""768-bit holograms: texts that share letter trigrams get codes that share bits.

A letter is a random code. A trigram binds three letters by XOR, each permuted by its place, to a role: said in the
text, or part of the speaker's name. A passage is the majority vote of all its terms' trigrams. It is all integer
arithmetic on BLAKE3 output, so every machine makes the same code.
"""

import functools
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Rows
from mnemule.palace.kernels.hamming import majority

SPEAKER_MARK = "@"  # Starts the terms of a speaker's name. Analysis leaves it in no other term.
TERM_MAX_LETTERS = 24
FEW_MAX_GROUPS = 2  # So few are quicker to encode one by one.
# Encoding takes 768 bytes for each distinct term and trigram, so groups with very many are encoded in parts.
PART_MAX_TERMS = 16_384
PART_MAX_TRIGRAMS = 32_768
BLOCK_MAX_GROUPS = 256  # Keeps the running sums in the processor's cache.


def encode(vocabulary: Sequence[str], members: Rows, sizes: Rows) -> Codes:
    """Returns a code for each group of terms. `members` indexes `vocabulary`, group after group, of these sizes."""
    if 0 < len(sizes) <= FEW_MAX_GROUPS:
        terms = map(vocabulary.__getitem__, members.tolist())
        return np.array([encode_terms(list(islice(terms, size))) for size in sizes.tolist()])
    if len(vocabulary) > PART_MAX_TERMS and len(sizes) > 1:
        half = len(sizes) // 2
        parts = zip(np.split(members, [sizes[:half].sum()]), np.split(sizes, [half]), strict=True)
        return np.concatenate([_encode_part(vocabulary, *part) for part in parts])
    ones, lengths = _ones_of_terms(vocabulary)
    trigrams = np.bincount(np.arange(len(sizes)).repeat(sizes), lengths[members], len(sizes)).astype(np.intp)
    codes = np.empty((len(sizes), CODE_BYTES), np.uint8)
    for block, sums in _sums(ones, members, sizes, trigrams):
        # A bit is set if over half of the trigrams have it, or just half and the tiebreak has it too.
        counts = trigrams[block, None].astype(sums.dtype)
        sums += _tiebreak().astype(sums.dtype) & ~counts
        codes[block] = np.packbits(sums > counts >> 1, axis=1)
    return codes


def encode_terms(terms: Sequence[str]) -> Codes:
    """Returns the code of a few terms, as `encode` gives it. For so few, integers are quicker than arrays."""
    trigrams: list[bytes] = []
    for term in terms:
        mark = SPEAKER_MARK if term.startswith(SPEAKER_MARK) else ""
        letters = f" {term.removeprefix(SPEAKER_MARK)[:TERM_MAX_LETTERS]} "
        trigrams += [_trigram(letters[start : start + 3] + mark) for start in range(len(letters) - 2)]
    return majority(np.frombuffer(b"".join(trigrams), np.uint8).reshape(-1, CODE_BYTES), _tiebreak())


def _encode_part(vocabulary: Sequence[str], members: Rows, sizes: Rows) -> Codes:
    used, renumbered = np.unique(members, return_inverse=True)
    return encode([vocabulary[member] for member in used.tolist()], renumbered, sizes)


def _ones_of_terms(terms: Sequence[str]) -> tuple[NDArray[np.uint8], Rows]:
    """Returns for each term how many of its trigrams have each bit set, and how many trigrams it has."""
    trigrams, members, lengths = _trigrams(terms)
    if len(trigrams) > PART_MAX_TRIGRAMS and len(terms) > 1:
        halves = terms[: len(terms) // 2], terms[len(terms) // 2 :]
        return np.concatenate([_ones_of_terms(half)[0] for half in halves]), lengths
    ones = np.empty((len(terms), CODE_BITS), np.uint8)
    for block, sums in _sums(np.unpackbits(trigrams, axis=1), members, lengths, lengths):
        ones[block] = sums
    return ones, lengths


def _trigrams(terms: Sequence[str]) -> tuple[Codes, Rows, Rows]:
    """Returns the codes of the distinct trigrams, which of them each term has in turn, and how many each term has.

    There is a trigram around each letter of a term, which is padded with spaces.
    """
    words = [term.removeprefix(SPEAKER_MARK)[:TERM_MAX_LETTERS] for term in terms]
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    text = f" {' '.join(words)} "
    alphabet = sorted(set(text))
    points = np.frombuffer(text.encode("utf-32-le"), "<u4")
    letters = np.array([ord(letter) for letter in alphabet], np.uint32).searchsorted(points)
    middles = np.flatnonzero(points != ord(" "))
    is_speaker = np.array([term[0] == SPEAKER_MARK for term in terms], np.intp)

    shape = (2, len(alphabet), len(alphabet), len(alphabet))
    parts = (is_speaker.repeat(lengths), letters[middles - 1], letters[middles], letters[middles + 1])
    distinct, members = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
    roles, *places = np.unravel_index(distinct, shape)

    atoms = np.frombuffer(b"".join(map(_letter, alphabet)), np.uint8).reshape(-1, CODE_BYTES)
    codes = _roles().take(roles, axis=0)
    for place, chosen in enumerate(places):
        permuted = np.concatenate([atoms[:, CODE_BYTES - place :], atoms[:, : CODE_BYTES - place]], axis=1)
        codes ^= permuted.take(chosen, axis=0)
    return codes, members, lengths


def _sums(table: NDArray[np.uint8], members: Rows, sizes: Rows, bounds: Rows) -> Iterator[tuple[Rows, NDArray[Any]]]:
    """Yields blocks of groups, with the sum of the rows of `table` that each has. No sum is above its group's bound."""
    starts = sizes.cumsum() - sizes
    order = np.argsort(-sizes, kind="stable")
    for first in range(0, len(order), BLOCK_MAX_GROUPS):
        block = order[first : first + BLOCK_MAX_GROUPS]
        # Bytes are added several times as fast as anything wider. The caller may add one more.
        sums = np.zeros((len(block), CODE_BITS), np.min_scalar_type(bounds[block].max() + 1))
        # The largest come first, so the groups that have an n-th member are a prefix of their block.
        counts = np.searchsorted(-sizes[block], -np.arange(sizes[block[0]])).tolist()
        chosen = members.take(starts[block] + np.arange(len(counts))[:, None], mode="clip")
        for rows, count in zip(chosen, counts, strict=True):
            sums[:count] += table.take(rows[:count], axis=0)
        yield block, sums


@functools.lru_cache(maxsize=4096)
def _trigram(letters: str) -> bytes:
    """Returns the code of three letters, which the speaker's mark follows if they are from a speaker's name."""
    one, two, three = map(_permutations, letters[:3])
    return (_role_number(len(letters) > 3) ^ one[0] ^ two[1] ^ three[2]).to_bytes(CODE_BYTES)


def _atom(name: str) -> Codes:
    return np.frombuffer(blake3(f"mnemule hologram {name}".encode()).digest(CODE_BYTES), np.uint8)


@functools.lru_cache(maxsize=4096)
def _letter(letter: str) -> bytes:
    return _atom(f"letter {ord(letter)}").tobytes()


@functools.lru_cache(maxsize=4096)
def _permutations(letter: str) -> list[int]:
    """Returns a letter's code at each of the three places of a trigram."""
    atom = _letter(letter)
    return [int.from_bytes(atom[CODE_BYTES - place :] + atom[: CODE_BYTES - place]) for place in range(3)]


@functools.cache
def _roles() -> Codes:
    return np.stack([_atom("role text"), _atom("role speaker")])


@functools.cache
def _role_number(is_speaker: bool) -> int:
    return int.from_bytes(_roles()[int(is_speaker)].data)


@functools.cache
def _tiebreak() -> NDArray[np.int16]:
    """Returns the random bits that settle even votes. Always choosing zero would make all short texts look alike."""
    return np.unpackbits(_atom("tiebreak")).astype(np.int16)
