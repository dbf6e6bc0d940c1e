"""The plugins of one open store. A plugin's code is imported only if it is enabled, and only when it is needed."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mnemule.crdt.errors import MnemuleError, UsageError
from mnemule.node.plugins.choices import ChoicesFile

if TYPE_CHECKING:
    from mnemule.node.plugins.installed import Installed

logger = logging.getLogger("mnemule")


class PluginError(UsageError):
    """A plugin can't be loaded, or has failed."""


@contextmanager
def blamed_on(plugin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # It is another package's code, which may raise anything.
        cause = error if isinstance(error, MnemuleError) else repr(error)
        raise PluginError(f"plugin {plugin} failed: {cause}") from error


class Plugins:
    def __init__(self, folder: Path, enabled: Sequence[str] | None, on_denial: Callable[[str], None]) -> None:
        """`enabled` stands in for the store's own list, until this is closed."""
        if enabled is not None and not isinstance(enabled, list | tuple):
            raise UsageError(f"plugins must be a list of names, not {type(enabled).__name__}")
        self._choices = ChoicesFile(folder)
        self._on_denial = on_denial
        self._given = None if enabled is None else {plugin.name: plugin for plugin in map(_named, enabled)}

    def packs(self) -> list[Path]:
        paths: list[Path] = []
        for name, packs in self.of_kind("packs").items():
            with blamed_on(name):
                given = packs()
                paths += [Path(given)] if isinstance(given, str | Path) else map(Path, given)
        return paths

    def encoder(self, name: str) -> Callable[[list[str]], Any]:
        """Loads that plugin's encoder."""
        if not (make := self.of_kind("encoders").get(name)):
            raise PluginError(f"no enabled plugin called {name!r:.80} has an encoder; see `mnemule plugin list`")
        with blamed_on(name):
            function: Callable[[list[str]], Any] = make()
            if not callable(function):
                raise UsageError(f"its encoder must be a function, not {type(function).__name__}")
        return function

    def of_kind(self, kind: str) -> dict[str, Callable[..., Any]]:
        """Returns the enabled entry points of one kind by name, each with its gate as its first argument."""
        return {plugin.name: partial(self._call, plugin, kind) for plugin in self._enabled() if kind in plugin.points}

    def _call(self, plugin: "Installed", kind: str, *arguments: object) -> Any:
        from mnemule.node.plugins.gate import Gate

        return plugin.points[kind].load()(Gate(plugin.name, plugin.package, self._choices, self._on_denial), *arguments)

    def _enabled(self) -> list["Installed"]:
        if self._given is not None:
            return list(self._given.values())
        wanted = {(name, choice.package) for name, choice in self._choices.read().items() if choice.enabled}
        if not wanted:
            return []
        from mnemule.node.plugins.installed import installed

        found = [plugin for plugin in installed() if (plugin.name, plugin.package) in wanted]
        for name, package in sorted(wanted - {(plugin.name, plugin.package) for plugin in found}):
            logger.warning("Plugin %r is enabled, but its package %r is not installed", name, package)
        return found


def _named(name: object) -> "Installed":
    from mnemule.node.plugins.installed import named  # Slow to load, and most stores have no plugins.

    return named(name)
