"""A managed store as replication sees it: the roster, and a replica for each circle."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from mnemule.crdt.chains import Chains
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.roster import Member, Roster
from mnemule.crdt.runs import Run
from mnemule.trace.log.op_log import OWED, WANTED
from mnemule.trace.store import Store
from mnemule.trace.views.op_force import roster_in
from mnemule.trace.write.departures import to_hand_over


def value_name(circle: bytes, name: str) -> str:
    """Returns the name under which the store keeps one of its own values for this circle."""
    return f"{circle.hex()} {name}"


class _Snapshot(NamedTuple):
    version: tuple[int, int, list[Stretch]]
    roster: Roster
    is_whole: bool


class _Named(NamedTuple):
    name: str
    node: bytes


class Holdings:
    """Lives for one exchange. It keeps the roster until `refresh`, and the chains until the log changes."""

    def __init__(self, store: Store) -> None:
        self.store = store.in_circle(None)
        self._chains: dict[bytes | None, Chains] | None = None
        self._snapshot = self._read(None)

    def roster(self) -> Roster:
        return self._snapshot.roster

    def is_roster_whole(self) -> bool:
        return self._snapshot.is_whole

    def circles(self) -> list[bytes]:
        with self.store.read() as views:
            return sorted(views.circles())

    def replica(self, circle: bytes) -> "CircleReplica":
        return CircleReplica(self, circle)

    def to_hand_over(self) -> dict[bytes, OpSet]:
        roster = self.roster()
        with self.store.read() as views:
            return to_hand_over(views, roster)

    def chains(self, circle: bytes) -> Chains:
        self.refresh()
        if self._chains is None:
            self._chains = self.store.chains_by_circle()
        return self._chains.get(circle) or Chains((), lambda *_: None, self.store.dropped())

    def refresh(self) -> None:
        self._snapshot = self._read(self._snapshot)

    def _read(self, known: _Snapshot | None) -> _Snapshot:
        with self.store.read() as views:
            version = views.log.end, views.count_removals(), list(views.log.marked(WANTED))
            if known and known.version == version:
                return known
            self._chains = None
            return _Snapshot(version, *roster_in(views))


class CircleReplica:
    """One circle of a store. It has receipts and peers of its own, since each circle has its own members."""

    def __init__(self, holdings: Holdings, circle: bytes) -> None:
        self._holdings = holdings
        self._store = holdings.store
        self._circle = circle
        self._identity = self._read_identity()

    def identity(self) -> _Named:
        return self._identity

    def members(self) -> list[Member]:
        return self._holdings.roster().audience(self._circle)

    def wall_ms(self) -> int:
        return self._store.wall_ms()

    def known_ms(self) -> int:
        return self._store.known_ms()

    def compare_clocks(self, readings_ms: list[int], live: bool) -> None:
        self._store.compare_clocks(readings_ms, live)

    def chains(self) -> Chains:
        return self._holdings.chains(self._circle)

    def bare(self) -> OpSet:
        return self._here(self._store.bare())

    def wanted(self) -> OpSet:
        """Returns the damaged ops, and those whose bodies only a void pill took."""
        with self._store.read() as views:
            wanted = views.log.marked(WANTED) | views.log.marked(OWED)
        return self._here(wanted)

    def owed(self) -> OpSet:
        return self._here(self._store.owed())

    def lost(self) -> OpSet:
        return self._here(self._store.lost())

    def accept(self, runs: list[Run]) -> int:
        received = self._store.accept(runs)
        self._holdings.refresh()
        self._identity = self._read_identity()  # It is new if they showed that this card was restored or cloned.
        return received

    def runs(self, stretch: Stretch, on_damage: Callable[[], None]) -> Iterator[Run]:
        return self._store.runs(stretch, on_damage)

    def without_erased(self, runs: Iterable[Run]) -> list[Run]:
        return self._store.without_erased(runs)

    def flush(self) -> None:
        self._store.flush()

    def recall(self, name: str, default: Any = None) -> Any:
        return self._store.recall(value_name(self._circle, name), default)

    def revise(self, changes: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
        revised = self._store.revise({value_name(self._circle, name): change for name, change in changes.items()})
        return {name: revised[value_name(self._circle, name)] for name in changes}

    def _here(self, ops: OpSet) -> OpSet:
        return ops & self.chains().everything() if ops else ops

    def _read_identity(self) -> _Named:
        members = self._holdings.roster().members
        with self._store.read() as views:
            own, seating = views.in_circle(self._circle).local.identity(), views.log.seating
        member = members.get(seating.key) if seating else None
        return _Named(member.name if member else own.name, own.node)
