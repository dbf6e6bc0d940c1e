"""What each month of a soak has cost, and the tables that show it."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from mnemule.sim.bench.soak.remote import Holdings, Remote, Spending

MB = 1_000_000
DAY_S = 86_400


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

    def close_month(self) -> Month:
        month, self.month = self.month, Month()
        return month


def size_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def state_row(day: int, notes: int, store_bytes: int, held: Holdings, month: Month) -> dict[str, str]:
    return {
        "day": str(day),
        "notes": f"{notes:,}",
        "store MB": f"{store_bytes / MB:.1f}",
        "resident MB": f"{held.resident_bytes / MB:.0f}",
        "anonymous MB": f"{held.anonymous_bytes / MB:.0f}",
        "threads": str(held.threads),
        "files": str(held.files),
        "mappings": str(held.mappings),
        "add ms": f"{statistics.median(month.adds_s) * 1e3:.1f}",
        "search ms": f"{statistics.median(month.searches_s) * 1e3:.1f}",
        "idle CPU": f"{month.idle_share:.2%}",
        "with console": f"{month.watched_share:.2%}",
    }


def cause_row(day: int, month: Month, amount_of: Callable[[Spending], float]) -> dict[str, str]:
    amounts = {str(cause): amount_of(spent) for cause, spent in month.spent.items()}
    amounts["in all"] = sum(amounts.values())
    return {"day": str(day)} | {name: f"{amount:.1f}" for name, amount in amounts.items()}


def show(rows: Sequence[Mapping[str, str]], with_heading: bool = True) -> None:
    """Prints rows under their keys. The columns' widths go by the keys alone, so a later row can be added."""
    heading = {key: key for key in rows[0]}
    for row in [heading, *rows] if with_heading else rows:
        print("  ".join(f"{cell:>{max(len(key), 7)}}" for key, cell in row.items()), flush=True)
