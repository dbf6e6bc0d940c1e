"""Keys as one line of text, which people copy, print and type again."""

import base64
import math
import zlib

_CHECK_BYTES = 4


def as_line(prefix: str, content: bytes) -> str:
    """Returns the prefix, and then the content and its CRC-32 in lower-case base32."""
    return prefix + base64.b32encode(content + _checksum(content)).decode().rstrip("=").lower()


def has_prefix(prefix: str, text: object) -> bool:
    return prefix in _squeezed(text)


def content_of(prefix: str, size: int, text: object) -> bytes | None:
    """Returns what the first such line in a text holds, or None if it is cut short or mistyped.

    It may be in either case, wrapped or quoted.
    """
    digits = _squeezed(text).partition(prefix)[2][: math.ceil((size + _CHECK_BYTES) * 8 / 5)]
    try:
        raw = base64.b32decode(digits + "=" * (-len(digits) % 8), casefold=True)
    except ValueError:
        return None
    content, check = raw[:-_CHECK_BYTES], raw[-_CHECK_BYTES:]
    return content if len(content) == size and check == _checksum(content) else None


def _squeezed(text: object) -> str:
    return "".join(text.split()).lower() if isinstance(text, str) else ""


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECK_BYTES)
