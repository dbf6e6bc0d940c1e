"""What replication needs from a store."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol

from mnemule.crdt.chains import Chains
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import Run


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def node(self) -> bytes: ...


class Replica(Protocol):
    def identity(self) -> Named: ...

    def wall_ms(self) -> int: ...

    def known_ms(self) -> int: ...

    def compare_clocks(self, readings_ms: list[int], live: bool) -> None:
        """Takes note of what peers' clocks read in their receipts."""

    def chains(self) -> Chains: ...

    def bare(self) -> OpSet:
        """Returns the ops whose bodies are erased."""

    def wanted(self) -> OpSet:
        """Returns the ops that are damaged here, or owed."""

    def owed(self) -> OpSet:
        """Returns the wanted ops that are here without their bodies, because of a pill that is not in force."""

    def lost(self) -> OpSet:
        """Returns the wanted ops that have been declared lost. No node owes them to another."""

    def accept(self, runs: list[Run]) -> int:
        """Returns the number of ops that were new."""

    def runs(self, stretch: Stretch, on_damage: Callable[[], None]) -> Iterator[Run]: ...

    def without_erased(self, runs: Iterable[Run]) -> list[Run]:
        """Returns these runs without their erased bodies, and without the runs of dropped streams."""

    def flush(self) -> None:
        """Makes every commit so far durable."""

    def recall(self, name: str, default: Any = None) -> Any: ...

    def revise(self, changes: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]: ...
