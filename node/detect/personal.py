"""Taking secrets and personal data out of a text, and leaving every other character as it was."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache

from mnemule.node.detect.personal_numbers import numbers
from mnemule.node.detect.personal_secrets import Found, secrets

KINDS = ("api_key", "card", "email", "iban", "password", "phone", "private_key")
NUMBER_MIN_DIGITS = 7
# A placeholder can lay bare a value that was joined to the one it replaces.
PASSES_MAX_COUNT = 8

_LETTER = "A-Za-z0-9À-ÖØ-öø-ɏͰ-ӿ"
_EMAIL = (
    rf"(?<![{_LETTER}_%+-])[{_LETTER}_%+-][{_LETTER}_%+.'-]{{0,63}}+@"
    rf"(?:[{_LETTER}-]{{1,63}}+\.){{1,8}}[A-Za-z]{{2,24}}(?![A-Za-z0-9])"
)
# git@host:path is a remote, and icon@2x.png a file.
_NOT_EMAIL = r"git@.*|.*@\dx\.\w+|.*\.(?:service|socket|timer|png|jpg|svg|js|py)"
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_compiled = cache(re.compile)


def placeholder(kind: str) -> str:
    return f"[redacted {kind}]"


def redact(text: str, secrets_only: bool = False) -> str:
    """Returns a text with a placeholder for each sensitive value. `secrets_only` limits that to keys and passwords."""
    for _ in range(PASSES_MAX_COUNT):
        parts: list[str] = []
        done = 0
        for start, end, kind in _found(text, secrets_only):
            parts += (text[done:start], placeholder(kind))
            done = end
        if not parts:
            break
        text = "".join(parts) + text[done:]
    return text


def without_secrets(text: str) -> str:
    """Returns the text with a placeholder for each token, password and private key.

    Every path on which no person typed the text for keeping goes through this, whatever `pii` is.
    """
    return redact(text, secrets_only=True)


def kinds_in(text: str, secrets_only: bool = False) -> list[str]:
    """Returns those of KINDS that the text holds."""
    return sorted({kind for _, _, kind in _found(text, secrets_only)})


def _found(text: str, secrets_only: bool) -> Iterator[Found]:
    """Yields the sensitive values as places in `text`, in order and without overlaps."""
    shown, gaps = _as_shown(text)
    found = list(secrets(shown))
    if not secrets_only:
        found += _emails(shown)
        encoded = shown.encode(errors="replace")
        if len(encoded) - len(encoded.translate(None, b"0123456789")) >= NUMBER_MIN_DIGITS:
            found += numbers(shown)
    for start, end, kind in _merged(found):
        yield start + bisect_right(gaps, start), end + bisect_right(gaps, end - 1), kind


def _emails(text: str) -> Iterator[Found]:
    if "@" in text:
        for match in _compiled(_EMAIL).finditer(text):
            if not _compiled(_NOT_EMAIL).fullmatch(match[0]):
                yield *match.span(), "email"


def _merged(found: list[Found]) -> list[Found]:
    """Joins values that overlap into one, of the first one's kind."""
    merged: list[Found] = []
    for start, end, kind in sorted(found, key=lambda value: value[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]), merged[-1][2])
        else:
            merged.append((start, end, kind))
    return merged


def _as_shown(text: str) -> tuple[str, list[int]]:
    """Returns the text as a reader takes it, and the place in that of each invisible character that was left out."""
    gaps: list[int] = []

    def shown(match: re.Match[str]) -> str:
        form = _shown_form(match[0])
        if not form:
            gaps.append(match.start() - len(gaps))
        return form

    return text if text.isascii() else _NOT_ASCII.sub(shown, text), gaps


@lru_cache(maxsize=4096)
def _shown_form(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cf", "Mn", "Me"):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "Pd":
        return "-"
    form = unicodedata.normalize("NFKC", character)
    return form if len(form) == 1 and form.isascii() and category != "No" else character
