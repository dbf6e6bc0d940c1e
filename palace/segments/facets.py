"""Marks by which alike notes are told from the others without reading them: the shape of a text, and its facets.

A facet is a key with its value, such as one pair of metadata. Of the notes with equal marks, one can stand for all.
"""

import base64
import functools
import zlib

from blake3 import blake3

from mnemule.palace.segments.labels import name_words

FACET_MARK = "%"  # No term of a text starts with it.
# The mark, the start of the key, a sign and the hash fill a stored term.
KEY_MAX_LETTERS = 6
HASH_BYTES = 6

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def text_shape(text: str) -> int:
    """Returns 64 bits that are the same for texts which differ only in their digits."""
    masked = text.encode("utf-8", "replace").translate(_ZEROS)
    return zlib.crc32(masked) << 32 | zlib.adler32(masked)


@functools.lru_cache(maxsize=256)
def facet_start(key: str) -> str:
    """Returns how the terms of a key's facets start. Keys that begin with the same letters share it."""
    letters = "".join(name_words(key)).encode("ascii", "ignore").decode()
    return FACET_MARK + letters[:KEY_MAX_LETTERS]


def facet_term(key: str, value: str) -> str:
    """Returns the term of the notes that have just this value under just this key."""
    digest = blake3(f"{key}\0{value}".encode("utf-8", "replace")).digest(HASH_BYTES)
    return f"{facet_start(key)}:{base64.b64encode(digest).decode()}"


@functools.lru_cache(maxsize=1024)
def facet_terms(facets: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(facet_term(key, value) for key, value in facets))
