"""What a node keeps for itself and never replicates, as the layers above the trace may read it."""

from typing import Any

from mnemule.crdt import hlc
from mnemule.crdt.runs import Author
from mnemule.trace.db.tables import Table, Tables
from mnemule.trace.log import identity
from mnemule.trace.log.identity import Identity
from mnemule.trace.log.membership import read_seating


class Local:
    def __init__(self, tables: Tables, circle: bytes | None = None) -> None:
        self._tables = tables
        self._circle = circle

    def identity(self) -> Identity:
        """Returns who this node is. Within a circle, it has the node id under which it writes there."""
        own = identity.read_identity(self._tables)
        seating = self._circle and read_seating(self._tables)
        return own._replace(node=seating.author(self._circle, own.node).node) if seating and self._circle else own

    def own_names(self) -> dict[bytes, str]:
        """Returns the name under each node id that this node has, or has lately had."""
        names = {own.node: own.name for own in identity.own_identities(self._tables)}
        if seating := read_seating(self._tables):
            authors = self._tables.items(Table.AUTHORS)
            names |= {node: Author.unpack(packed).name for node, packed in authors if packed.startswith(seating.key)}
        return names

    def now_ms(self, wall_ms: int) -> int:
        """Returns the time that a note would get if it were written when the wall clock reads this."""
        return hlc.milliseconds(identity.read_clock(self._tables).tick(wall_ms).last)

    def value(self, name: str, default: Any = None) -> Any:
        return self._tables.meta(name, default)

    def set_value(self, name: str, value: object) -> None:
        """Stores a value that msgpack can encode. It works only in a write transaction."""
        self._tables.set_meta(name, value)
