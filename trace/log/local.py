"""What a node keeps for itself and never replicates, as the layers above the trace may read it."""

from typing import Any

from mnemule.crdt import hlc
from mnemule.trace.db.tables import Tables
from mnemule.trace.log import identity
from mnemule.trace.log.identity import Identity


class Local:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def identity(self) -> Identity:
        return identity.read_identity(self._tables)

    def own_names(self) -> dict[bytes, str]:
        """Returns the name under each node id that this node has, or has lately had."""
        return {own.node: own.name for own in identity.own_identities(self._tables)}

    def now_ms(self, wall_ms: int) -> int:
        """Returns the time that a note would get if it were written when the wall clock reads this."""
        return hlc.milliseconds(identity.read_clock(self._tables).tick(wall_ms).last)

    def value(self, name: str, default: Any = None) -> Any:
        return self._tables.meta(name, default)

    def set_value(self, name: str, value: object) -> None:
        """Stores a value that msgpack can encode. It works only in a write transaction."""
        self._tables.set_meta(name, value)
