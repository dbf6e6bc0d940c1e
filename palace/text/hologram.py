"""768-bit holograms: texts that share letter trigrams get codes that share bits.

A letter is a random code. A trigram binds three letters by XOR, each permuted by its place, to a role: said in the
text, or part of the speaker's name. A passage is the majority vote of all its terms' trigrams. It is all integer
arithmetic on BLAKE3 output, so every machine makes the same code.
"""

import functools
from collections.abc import Sequence

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from mnemule.palace.kernels import votes
from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes, Rows
from mnemule.palace.kernels.twins import HOLOGRAMS

SPEAKER_MARK = "@"  # Starts the terms of a speaker's name. Analysis leaves it in no other term.
TERM_MAX_LETTERS = 24
FEW_MAX_GROUPS = 2  # So few are quicker to encode one by one.


def encode(vocabulary: Sequence[str], members: Rows, sizes: Rows) -> Codes:
    """Returns a code for each group of terms. `members` indexes `vocabulary`, group after group, of these sizes."""
    if 0 < len(sizes) <= FEW_MAX_GROUPS:
        groups = np.split(members, np.cumsum(sizes)[:-1])
        return np.stack([encode_terms([vocabulary[member] for member in group]) for group in groups])
    HOLOGRAMS.count(len(sizes))
    return votes.bundle(votes.tally(*_trigrams(vocabulary)), members, sizes, _tiebreak())


def encode_terms(terms: Sequence[str]) -> Codes:
    """Returns the code of a few terms, as `encode` gives it. For so few, integers are quicker than arrays."""
    trigrams: list[bytes] = []
    for term in terms:
        mark = SPEAKER_MARK if term.startswith(SPEAKER_MARK) else ""
        letters = f" {term.removeprefix(SPEAKER_MARK)[:TERM_MAX_LETTERS]} "
        trigrams += [_trigram(letters[start : start + 3] + mark) for start in range(len(letters) - 2)]
    bits = np.unpackbits(np.frombuffer(b"".join(trigrams), np.uint8)).reshape(-1, CODE_BITS)
    ones = np.add.reduce(bits, 0, np.uint8 if len(bits) < 256 else np.int16)
    return np.packbits(ones > (len(bits) - _tiebreak()) >> 1)


def _trigrams(terms: Sequence[str]) -> tuple[Codes, Rows]:
    """Returns a bound trigram around each letter of each space-padded term, and how many trigrams each term has."""
    words = [term.removeprefix(SPEAKER_MARK)[:TERM_MAX_LETTERS] for term in terms]
    sizes = np.array([len(word) for word in words], np.intp)
    text = f" {' '.join(words)} "
    alphabet = sorted(set(text))
    points = np.frombuffer(text.encode("utf-32-le"), "<u4")
    letters = np.array([ord(letter) for letter in alphabet], np.uint32).searchsorted(points)
    atoms = np.frombuffer(b"".join(map(_letter, alphabet)), np.uint8).reshape(-1, CODE_BYTES)
    middles = np.flatnonzero(points != ord(" "))
    is_speaker = np.array([term.startswith(SPEAKER_MARK) for term in terms], np.intp)
    trigrams = _roles().take(np.repeat(is_speaker, sizes), axis=0)
    for place in range(3):
        votes.bind(trigrams, votes.permute(atoms, place), letters[middles + (place - 1)])
    return trigrams, sizes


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
