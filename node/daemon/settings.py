"""What the daemon is to do, from flags and a TOML file."""

import difflib
import glob
import os
import re
import shutil
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, ValidationError, convert

from mnemule.crdt.errors import UsageError
from mnemule.node.admin.retention import Bounds
from mnemule.node.base.home import as_path, checked_name
from mnemule.transport.tcp import Address

INTERVAL_DEFAULT_S = 60.0
IDLE_DEFAULT_S = 300.0
INTERVAL_MIN_S = 0.1
INTERVAL_MAX_S = 86_400.0
NO_BOUNDS = Bounds(None, None, None)
_QUOTE_MAX_CHARS = 100
_RETAIN_KEYS = ("retain_days", "retain_count", "retain_bytes")

# What a value must be: as a type for msgspec, and in words for the user.
_Text = Annotated[str, Meta(pattern=r"\A(?!\s*\Z)[^\0]*\Z")]
_TEXT = _Text, "a string that is not blank"
_TEXTS = list[_Text], "a list of strings that are not blank"
_SECONDS = (
    Annotated[float, Meta(ge=INTERVAL_MIN_S, le=INTERVAL_MAX_S)],
    f"a number of seconds from {INTERVAL_MIN_S} to {INTERVAL_MAX_S:.0f}",
)
_SWITCH = bool, "true or false"
# Elsewhere 0 often means "no limit", and here it would remove all that can go.
_BOUND = Annotated[int, Meta(ge=1)], "a whole number above 0 (leave it out for no limit)"
_KEYS = {
    **dict.fromkeys(("spools", "sticks", "connect", "on_safe"), _TEXTS),
    "mailboxes": (list[dict[str, Any]], "tables, each under a line [[mailboxes]]"),
    **dict.fromkeys(("store", "listen"), _TEXT),
    **dict.fromkeys(("interval", "idle"), _SECONDS),
    **dict.fromkeys(("consolidate", "fold"), _SWITCH),
    **dict.fromkeys(_RETAIN_KEYS, _BOUND),
}
_MAILBOX_KEYS = dict.fromkeys(("inbox", "outbox", "peer"), _TEXT)


class Route(NamedTuple):
    """A spool. A plain folder is its own inbox and outbox."""

    inbox: Path
    outbox: Path
    peer: str | None = None

    def __str__(self) -> str:
        return str(self.inbox) if self.inbox == self.outbox else f"{self.inbox} and {self.outbox}"


@dataclass(frozen=True)
class Settings:
    store: Path | None = None
    routes: tuple[Route, ...] = ()
    sticks: tuple[str, ...] = ()  # Glob patterns.
    connect: tuple[Address, ...] = ()
    listen: Address | None = None
    interval_s: float = INTERVAL_DEFAULT_S
    on_safe: tuple[str, ...] = ()
    idle_s: float = IDLE_DEFAULT_S
    consolidate: bool = True
    fold: bool = False
    retain: Bounds = NO_BOUNDS


def from_toml(text: str, path: Path) -> Settings:
    try:
        return extended(Settings(), tomllib.loads(text), path.parent)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}{_line_at_fault(text, error)}") from error
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error


def extended(settings: Settings, given: Mapping[str, Any], base: Path) -> Settings:
    """Returns the settings with `given` added: lists grow, and single values are replaced.

    Relative paths count from `base`.
    """
    _check(given, _KEYS, "")
    routes = [_spool(folder, base) for folder in given.get("spools", [])]
    routes += [_mailbox(table, base) for table in given.get("mailboxes", [])]
    sticks = [_pattern(text, base) for text in given.get("sticks", [])]
    connect = [Address.parse(text) for text in given.get("connect", [])]
    return Settings(
        store=_folder(given["store"], base) if "store" in given else settings.store,
        routes=tuple(dict.fromkeys([*settings.routes, *routes])),
        sticks=tuple(dict.fromkeys([*settings.sticks, *sticks])),
        connect=tuple(dict.fromkeys([*settings.connect, *connect])),
        listen=Address.parse(given["listen"]) if "listen" in given else settings.listen,
        interval_s=given.get("interval", settings.interval_s),
        on_safe=_command(given["on_safe"], base) if "on_safe" in given else settings.on_safe,
        idle_s=given.get("idle", settings.idle_s),
        consolidate=given.get("consolidate", settings.consolidate),
        fold=given.get("fold", settings.fold),
        retain=Bounds._make(given.get(key, old) for key, old in zip(_RETAIN_KEYS, settings.retain, strict=True)),
    )


def is_pattern(text: str) -> bool:
    return glob.escape(text) != text


def _line_at_fault(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Quotes the line that the error names. It is in ASCII, so that a pasted no-break space or curly quote shows."""
    if not (place := re.search(r"\(at line (\d+), column \d+\)$", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    return f": {line.rstrip()[:_QUOTE_MAX_CHARS]!a}"


def _check(table: Mapping[str, Any], known: Mapping[str, tuple[Any, str]], where: str) -> None:
    for key, value in table.items():
        if key not in known:
            raise UsageError(f"unknown key {key!r}{where}; {_hint(key, known)}")
        kind, wanted = known[key]
        try:
            convert(value, kind)
        except ValidationError:
            raise UsageError(f"{key} must be {wanted}, not {value!r}") from None


def _hint(unknown_key: str, known: Collection[str]) -> str:
    if unknown_key in _KEYS:
        return "move it above the first [[mailboxes]]"
    if unknown_key in _MAILBOX_KEYS:
        return "put it under [[mailboxes]]"
    close = difflib.get_close_matches(unknown_key.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"


def _expanded(text: str) -> str:
    if "://" in text:
        raise UsageError(f"{text!r} is not a folder; a TCP peer goes in `connect`")
    return os.path.expanduser(text)  # noqa: PTH111 - Path's raises on a name like ~x


def _folder(text: str, base: Path) -> Path:
    return as_path(base / _expanded(text), "a folder")


def _pattern(text: str, base: Path) -> str:
    return str(Path(glob.escape(str(base)), _expanded(text)))


def _spool(text: str, base: Path) -> Route:
    folder = _folder(text, base)
    if is_pattern(text) and not folder.is_dir():
        raise UsageError(f"the spool {text!r} looks like a pattern, which only a stick can be")
    return Route(folder, folder)


def _mailbox(table: Mapping[str, Any], base: Path) -> Route:
    _check(table, _MAILBOX_KEYS, " in [[mailboxes]]")
    peer = checked_name(table["peer"]) if "peer" in table else None
    if peer and "://" in peer:
        raise UsageError(f"peer is the name of the node that an outbox is for; {peer!r} goes in `connect`")
    if "inbox" not in table or "outbox" not in table:
        raise UsageError("a mailbox needs both an inbox and an outbox")
    return Route(_folder(table["inbox"], base), _folder(table["outbox"], base), peer)


def _command(words: list[str], base: Path) -> tuple[str, ...]:
    if not words:
        return ()
    program = str(base / _expanded(words[0])) if os.sep in words[0] else words[0]
    if not shutil.which(program):
        raise UsageError(f"on_safe: there is no program {program!r} to run")
    return program, *words[1:]
