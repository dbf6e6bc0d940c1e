"""Canonical signatures: equal for one fault wherever and whenever it occurs, and different for two."""

import re
import unicodedata

from blake3 import blake3

from mnemule.node.detect.tracebacks import telling_lines
from mnemule.node.detect.variable_parts import scrub, scrub_lightly

ERROR = "error"
SIGNATURE_BYTES = 8
# Of longer output, the start and the end are read.
READ_MAX_CHARS = 32_000
LINE_MAX_CHARS = 1000
GIST_MAX_LINES = 16
SCRUBBED_MAX_CHARS = 2000

_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*[A-Za-z]|\]8;[^\x07\x1b]*(?:\x07|\x1b\\))")
# Compilers quote by the locale.
_QUOTES = str.maketrans("‘’`“”", "'''\"\"")
# What journalctl, Docker and CI put before each line.
_LOG_MARGIN = re.compile(r"(?:[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \S+ [\w.@-]+(?:\[\d+\])?:|\d{4}-[\d-]+T[\d:.]+Z) ")


def signature(kind: str, text: str) -> str:
    """Returns a short hash that is equal for two texts of this kind that differ only in passing details."""
    if kind == ERROR:
        return signature_of_gist(gist(text))
    return digest(kind, scrub_lightly(text[:SCRUBBED_MAX_CHARS]), text[SCRUBBED_MAX_CHARS:])


def gist(text: str) -> list[str]:
    """Returns the lines that say what a fault is, without what changes from one time to the next."""
    # A Mac spells the accents in file names in another way.
    read = unicodedata.normalize("NFC", clipped(text, READ_MAX_CHARS))
    lines = [_plain(line) for line in _COLOUR.sub("", read).splitlines()]
    telling = list(dict.fromkeys(telling_lines(lines)))
    if len(telling) > GIST_MAX_LINES:
        del telling[GIST_MAX_LINES // 2 : -GIST_MAX_LINES // 2]
    return list(dict.fromkeys(scrub(line.translate(_QUOTES)).removeprefix("# ") for line in telling))


def signature_of_gist(lines: list[str]) -> str:
    """Returns the signature of a fault's lines. Their order doesn't count, since a parallel build has none."""
    return digest(ERROR, *sorted(map(_as_phrase, lines)))


def action_key(action: str) -> str:
    return digest(_as_phrase(scrub_lightly(action[:SCRUBBED_MAX_CHARS])), action[SCRUBBED_MAX_CHARS:])


def digest(*parts: str) -> str:
    return blake3("\0".join(parts).encode()).hexdigest(SIGNATURE_BYTES)


def clipped(text: str, max_chars: int) -> str:
    """Returns a text that is too long as its start and its end, cut between lines where it has any."""
    if len(text) <= max_chars:
        return text
    head, tail = text[: max_chars // 2], text[-max_chars // 2 :]
    return "\n".join((head.rpartition("\n")[0] or head, "…", tail.partition("\n")[2] or tail))


def _plain(line: str) -> str:
    margin = _LOG_MARGIN.match(line)
    return line[margin.end() if margin else 0 :][:LINE_MAX_CHARS].rstrip()


def _as_phrase(line: str) -> str:
    """Drops a line's opening capital and closing full stop. Elsewhere case matters: `-r` is not `-R`."""
    return line[:1].lower() + line[1:].removesuffix(".")
