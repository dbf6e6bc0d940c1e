"""What the daemon is to do, from flags and a TOML file. See docs/daemon.md."""

import difflib
import glob
import os
import re
import shutil
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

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
_UPKEEP_KEYS = ("idle", "consolidate", "fold", *_RETAIN_KEYS)
_KEYS = ("spools", "sticks", "connect", "mailboxes", "store", "listen", "interval", "on_safe", *_UPKEEP_KEYS)
_MAILBOX_KEYS = ("inbox", "outbox", "peer")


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
    """Lists grow, and single values are replaced. Relative paths count from `base`."""
    _check_keys(given, _KEYS, "")
    routes = [_spool(folder, base) for folder in _texts(given, "spools")]
    routes += [_mailbox(table, base) for table in _tables(given, "mailboxes")]
    sticks = [_pattern(text, base) for text in _texts(given, "sticks")]
    connect = [Address.parse(text) for text in _texts(given, "connect")]
    return Settings(
        store=_folder(_text(given, "store"), base) if "store" in given else settings.store,
        routes=tuple(dict.fromkeys([*settings.routes, *routes])),
        sticks=tuple(dict.fromkeys([*settings.sticks, *sticks])),
        connect=tuple(dict.fromkeys([*settings.connect, *connect])),
        listen=Address.parse(_text(given, "listen")) if "listen" in given else settings.listen,
        interval_s=_seconds(given.get("interval", settings.interval_s), "interval"),
        on_safe=_command(_texts(given, "on_safe"), base) if "on_safe" in given else settings.on_safe,
        idle_s=_seconds(given.get("idle", settings.idle_s), "idle"),
        consolidate=_switch(given.get("consolidate", settings.consolidate), "consolidate"),
        fold=_switch(given.get("fold", settings.fold), "fold"),
        retain=Bounds._make(
            _bound(given.get(key, old), key) for key, old in zip(_RETAIN_KEYS, settings.retain, strict=True)
        ),
    )


def is_pattern(text: str) -> bool:
    return glob.escape(text) != text


def _line_at_fault(text: str, error: tomllib.TOMLDecodeError) -> str:
    """In ASCII, so that a pasted no-break space or curly quote shows."""
    if not (place := re.search(r"\(at line (\d+), column \d+\)$", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    return f": {line.rstrip()[:_QUOTE_MAX_CHARS]!a}"


def _check_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    for key in table:
        if key in known:
            continue
        if key in _KEYS:
            hint = "move it above the first [[mailboxes]]"
        elif key in _MAILBOX_KEYS:
            hint = "put it under [[mailboxes]]"
        elif close := difflib.get_close_matches(key.lower(), known, n=1):
            hint = f"did you mean {close[0]!r}?"
        else:
            hint = f"the keys are {', '.join(known)}"
        raise UsageError(f"unknown key {key!r}{where}; {hint}")


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _text(table: Mapping[str, Any], key: str) -> str:
    if not _is_text(table[key]):
        raise UsageError(f"{key} must be a string that is not blank, not {table[key]!r}")
    return str(table[key])


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    values = table.get(key, [])
    if not isinstance(values, list) or not all(map(_is_text, values)):
        raise UsageError(f"{key} must be a list of strings that are not blank, not {values!r}")
    return values


def _tables(table: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    values = table.get(key, [])
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise UsageError(f"{key} must be tables, each under a line [[{key}]]")
    return values


def _seconds(value: object, key: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not INTERVAL_MIN_S <= value <= INTERVAL_MAX_S:
        raise UsageError(
            f"{key} must be a number of seconds from {INTERVAL_MIN_S} to {INTERVAL_MAX_S:.0f}, not {value!r}"
        )
    return float(value)


def _switch(value: object, key: str) -> bool:
    if not isinstance(value, bool):
        raise UsageError(f"{key} must be true or false, not {value!r}")
    return value


def _bound(value: object, key: str) -> int | None:
    """Elsewhere 0 often means "no limit", and here it would remove all that can go."""
    if value is not None and (type(value) is not int or value < 1):
        raise UsageError(f"{key} must be a whole number above 0, not {value!r}; leave it out for no limit")
    return value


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
    _check_keys(table, _MAILBOX_KEYS, " in [[mailboxes]]")
    peer = checked_name(_text(table, "peer")) if "peer" in table else None
    if peer and "://" in peer:
        raise UsageError(f"peer is the name of the node that an outbox is for; {peer!r} goes in `connect`")
    if "inbox" not in table or "outbox" not in table:
        raise UsageError("a mailbox needs both an inbox and an outbox")
    return Route(_folder(_text(table, "inbox"), base), _folder(_text(table, "outbox"), base), peer)


def _command(words: list[str], base: Path) -> tuple[str, ...]:
    if not words:
        return ()
    program = str(base / _expanded(words[0])) if os.sep in words[0] else words[0]
    if not shutil.which(program):
        raise UsageError(f"on_safe: there is no program {program!r} to run")
    return program, *words[1:]
