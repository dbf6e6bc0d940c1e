"""The plugins that are installed. Looking for them imports none."""

from collections import defaultdict
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple

from mnemule.crdt.errors import UsageError

KINDS = ("packs", "encoders", "importers")


class Installed(NamedTuple):
    name: str
    package: str
    version: str
    points: dict[str, EntryPoint]  # By kind.


def installed() -> list[Installed]:
    found: defaultdict[tuple[str, str, str], dict[str, EntryPoint]] = defaultdict(dict)
    points = entry_points()
    for kind in KINDS:
        for point in points.select(group=f"mnemule.{kind}"):
            if point.dist:
                found[point.name, point.dist.name, point.dist.version][kind] = point
    return [Installed(*key, found[key]) for key in sorted(found)]


def named(name: object) -> Installed:
    if not isinstance(name, str):
        raise UsageError(f"a plugin's name is text, not {type(name).__name__}")
    matches = [plugin for plugin in installed() if plugin.name == name]
    if not matches:
        raise UsageError(f"no plugin called {name!r:.80} is installed; see `mnemule plugin list`")
    if len(matches) > 1:
        packages = " and ".join(plugin.package for plugin in matches)
        raise UsageError(f"{packages} each have a plugin called {name!r}; uninstall one")
    return matches[0]
