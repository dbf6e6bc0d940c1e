"""Text for people: counts, short ids and excerpts, and messages in which a note can control no terminal."""

import re

# Control characters but tab and line feed, and the marks that reorder text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: object) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text).replace("\r\n", "\n"))


def say(message: object) -> None:
    import click  # The library uses the rest of this module, and has no need of Click.

    click.echo(harmless(message), err=True)


def short_id(memory_id: str) -> str:
    return memory_id[:8]


def short_time(iso: str | None) -> str | None:
    return iso and iso[:16].replace("T", " ")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def excerpt(text: str | None, limit: int = 300) -> str | None:
    line = text and " ".join(text[: 2 * limit].split())
    return f"{line[: limit - 1]}…" if line and text and max(len(line), len(text) // 2) > limit else line
