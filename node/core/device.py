"""The device: what a node has once, however many logs it holds."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mnemule.crdt.errors import UsageError
from mnemule.node.base.home import Home, Host, PathLike, store_folder
from mnemule.node.plugins.enabled import Plugins
from mnemule.transport.keys import FleetKey
from mnemule.transport.reports import Progress

if TYPE_CHECKING:
    from mnemule.trace.extract.extractor import Extractor


class Device:
    """A store's folder and keys, its machine's clock, randomness and files, its plugins, and its fact extractor."""

    def __init__(
        self,
        path: PathLike | None,
        *,
        clock: Callable[[], float],
        host: Host,
        progress: Progress,
        plugin_names: Sequence[str] | None,
        read_only: bool = False,
    ) -> None:
        self.clock = clock
        self.host = host
        self.progress = progress
        self.home = Home(store_folder(path), host, read_only)
        # A plugin's denials go in the audit trail, so the node sets this once it has a store.
        self.on_denial: Callable[[str], None] = lambda what: None
        self.plugin_names = plugin_names
        self.plugins = Plugins(self.home.folder, plugin_names, lambda what: self.on_denial(what))

    def set_up(self, name: str | None, key: FleetKey | None) -> None:
        """Makes the store if there is none. Raises UsageError if there is one that doesn't have this key."""
        home = self.home
        if not home.exists():
            home.create(name, key)
        if not home.read_only:
            home.require_keys()
        # A member has no use for the key of its fleet's open days, and may have dropped it.
        if key and key not in home.fleet_keys() and not home.membership():
            raise UsageError(f"the store in {home.folder} has another fleet key; use `join` to change it")

    def at(self, folder: Path) -> "Device":
        """Returns the same machine with another store's folder, such as that of a scratch branch."""
        other = Device(folder, clock=self.clock, host=self.host, progress=self.progress, plugin_names=self.plugin_names)
        other.on_denial = self.on_denial
        return other

    @cached_property
    def extractor(self) -> "Extractor":
        from mnemule.trace.extract.extractor import Extractor  # A node that only relays never needs it.

        return Extractor([*self.plugins.packs(), *self.home.packs()])
