"""Runs that arrived ahead of their predecessor or of their pill. They are durable, but not yet part of the state."""

import struct
from typing import NamedTuple

from mnemule.crdt.chains import Head
from mnemule.crdt.errors import PeerError
from mnemule.crdt.ops import id_of
from mnemule.crdt.packing import pack_runs, unpack_runs
from mnemule.crdt.runs import Run
from mnemule.trace.db.tables import Table, Tables

# Past either, a run is dropped. Nothing is lost: it still counts as missing, and comes again.
WAITING_MAX_RUNS = 20_000
WAITING_MAX_BYTES = 256 * 1024 * 1024
_KEY = struct.Struct(">16sII16sI16s")
KEY_BYTES = _KEY.size


class Gap(NamedTuple):
    """A waiting run, by the op that it follows and the op that it ends on."""

    follows: Head
    tip: Head

    @classmethod
    def of(cls, run: Run) -> "Gap":
        first = run.ops[0]
        return cls(Head(*first.chain, first.seq - 1, id_of(first.previous)), Head.of(run.ops[-1]))

    @property
    def key(self) -> bytes:
        return _KEY.pack(*self.follows, self.tip.seq, self.tip.id)


class Waiting:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def gaps(self) -> list[Gap]:
        keys = map(_KEY.unpack, self._tables.keys(Table.WAITING))
        return [Gap(Head(*fields[:4]), Head(*fields[:2], *fields[4:])) for fields in keys]

    def run(self, gap: Gap) -> Run | None:
        """Returns the run that waits at this gap, or None if it is not there or is damaged."""
        try:
            return unpack_runs(self._tables.get(Table.WAITING, gap.key) or b"")[0]
        except PeerError:
            return None

    def put(self, run: Run) -> None:
        key = Gap.of(run).key
        packed = pack_runs([run])
        held = self._tables.get(Table.WAITING, key)
        # One that is here is always replaced, since that is how erased text leaves it.
        if held != packed and (held is not None or self._has_room(len(packed))):
            self._tables.put(Table.WAITING, key, packed)

    def _has_room(self, size: int) -> bool:
        runs = self._tables.size(Table.WAITING)
        used = self._tables.bytes_used(Table.WAITING)
        return runs < WAITING_MAX_RUNS and used + size <= WAITING_MAX_BYTES

    def remove(self, gap: Gap) -> None:
        self._tables.delete(Table.WAITING, gap.key)
