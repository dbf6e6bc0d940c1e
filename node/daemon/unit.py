"""The systemd unit, filled in for one installation."""

import itertools
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

from mnemule.node.daemon.patterns import widened
from mnemule.node.daemon.settings import Settings, is_pattern
from mnemule.spool.mounts import MOUNT_PLACES, nearest_existing


def unit_for(program: Path, arguments: Sequence[str], store: Path, settings: Settings) -> str:
    """Returns a unit that runs the program on this store with these arguments."""
    folders = [folder for route in settings.routes for folder in (route.inbox, route.outbox)]
    folders += [_fixed_part(pattern) for given in settings.sticks for pattern in widened(given)]
    writable = [str(store), *sorted({f"-{_writable_root(folder)}" for folder in folders})]
    command = [str(program), "--store", str(store), *arguments]
    return Template(files("mnemule.node.daemon").joinpath("mnemule.service").read_text("utf-8")).substitute(
        command=" ".join(_quoted(word).replace("$", "$$") for word in command),
        user=_owner(store),
        writable=" ".join(map(_quoted, writable)),
    )


def _fixed_part(pattern: str) -> Path:
    return Path(*itertools.takewhile(lambda part: not is_pattern(part), Path(pattern).parts))


def _writable_root(folder: Path) -> Path:
    """Returns the folder that the unit may write to. One on a stick would keep that stick mounted."""
    return next((place for place in MOUNT_PLACES if folder.is_relative_to(place)), nearest_existing(folder))


def _owner(store: Path) -> str:
    try:
        return store.owner()
    except KeyError:
        return str(store.stat().st_uid)


def _quoted(word: str) -> str:
    escaped = re.sub(r'[\\"\x00-\x1f]', lambda match: f"\\x{ord(match[0]):02x}", word).replace("%", "%%")
    return escaped if re.fullmatch(r"[\w/.-]+", word) else f'"{escaped}"'
