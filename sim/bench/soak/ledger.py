"""What each month of a soak has cost, by cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum

from mnemule.sim.bench.soak.remote import Remote, Spending


class Cause(StrEnum):
    NOTES = "notes"  # With edits, readings and episodes.
    VECTORS = "vectors"
    READS = "reads"
    STICKS = "sticks"
    ERASURES = "erasures"
    BACKUPS = "backups"
    UPKEEP = "upkeep"  # Consolidation and retention.
    IDLE = "idle"


@dataclass
class Month:
    """The running totals of a month."""

    spent: dict[Cause, Spending] = field(default_factory=lambda: dict.fromkeys(Cause, Spending()))
    adds_s: list[float] = field(default_factory=list)
    searches_s: list[float] = field(default_factory=list)
    anonymous_max_bytes: int = 0  # The most that it held after any one step.
    idle_share: float = 0.0  # Of one core, while nothing happens but the daemon's ticks.
    watched_share: float = 0.0  # The same with a console open.


class Ledger:
    """Books the device's writes and CPU time to their causes. The soak does one thing at a time, so each has one."""

    def __init__(self, device: Remote) -> None:
        self._device = device
        self._booked = device.spent()
        self.month = Month()

    @contextmanager
    def booking(self, cause: Cause) -> Iterator[None]:
        """Books all that has been spent by the block's end, so that nothing falls between two blocks."""
        yield
        before, self._booked = self._booked, self._device.spent()
        self.month.spent[cause] = self.month.spent[cause].plus(before, self._booked)
        self.month.anonymous_max_bytes = max(self.month.anonymous_max_bytes, self._device.anonymous_bytes())

    def close_month(self) -> Month:
        month, self.month = self.month, Month()
        return month
