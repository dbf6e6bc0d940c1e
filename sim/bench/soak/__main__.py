"""A simulated year of one process with the daemon, the server and the model: its memory, and its writes to the card.

It needs Linux. The memory is measured and not capped: the kernel's record of the peak resident size is held to the
limit. That includes mapped files, so it is stricter than a cgroup, which would only take those pages back.
"""

import argparse
import statistics
from collections.abc import Callable, Sequence

from mnemule.sim.bench.measuring import Report
from mnemule.sim.bench.soak.ledger import Cause
from mnemule.sim.bench.soak.remote import Spending
from mnemule.sim.bench.soak.site import DAY_S
from mnemule.sim.bench.soak.year import MonthEnd, Plan, live

MB = 1_000_000
GROWTH_MAX_MB = 10
# The pools of threads and the chains of index files grow and shrink by a few. A leak would add one a week or more.
HANDLES_GROWTH_MAX_COUNT = 20
COLUMN_MIN_CHARS = 7
_TABLES: dict[str, Callable[[Spending], float]] = {
    "MB written (wchar), to the stick and the backup's disk too": lambda spent: spent.written_bytes / MB,
    "MB of the card's pages marked dirty (write_bytes)": lambda spent: spent.dirtied_bytes / MB,
    "CPU seconds, without the ticks that were leapt over": lambda spent: spent.cpu_s,
}


def main() -> None:
    plan, limit_mb = _options()
    ends: list[MonthEnd] = []
    for end in live(plan):
        _show([_state_row(end)], with_heading=not ends)
        ends.append(end)
    for title, amount_of in _TABLES.items():
        print(f"\n{title}")
        rows = [_cause_row(str(end.day), [end], amount_of) for end in ends]
        _show([*rows, _cause_row("all", ends, amount_of)])
    idle_s = DAY_S * statistics.median(end.month.idle_share for end in ends)
    watched_s = DAY_S * statistics.median(end.month.watched_share for end in ends)
    print(f"\nA day's ticks take {idle_s:.0f} CPU seconds, or {watched_s:.0f} with a console open.")
    _judge(ends, limit_mb).exit()


def _options() -> tuple[Plan, float]:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.soak", description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--rate", type=int, default=20, help="notes a day, beside readings, edits and the peer's")
    parser.add_argument("--notes", type=int, default=0, help="that the store starts with, such as 100000")
    parser.add_argument("--copy-of", metavar="STORE", help="start with a copy of this closed store")
    parser.add_argument("--encoder", default="minilm")
    parser.add_argument("--numba", action="store_true", help="compile every kernel at the start, needed or not")
    parser.add_argument("--idle", type=float, default=4, help="real seconds a month in which idling is measured")
    parser.add_argument("--limit", type=float, default=400, help="MB of resident memory")
    parser.add_argument("--folder", help="on the disk that stands for the card; default: the temporary folder")
    options = vars(parser.parse_args())
    limit_mb = options.pop("limit")
    plan = Plan(**options)
    if plan.days < 2 or plan.rate < 2 or plan.idle <= 0:
        parser.error("--days and --rate must be 2 or more, and --idle above 0")
    return plan, limit_mb


def _state_row(end: MonthEnd) -> dict[str, str]:
    return {
        "day": str(end.day),
        "notes": f"{end.notes:,}",
        "store MB": f"{end.store_bytes / MB:.1f}",
        "resident MB": f"{end.held.resident_bytes / MB:.0f}",
        "anonymous MB": f"{end.held.anonymous_bytes / MB:.0f}",
        "at most": f"{end.month.anonymous_max_bytes / MB:.0f}",
        "threads": str(end.held.threads),
        "files": str(end.held.files),
        "mappings": str(end.held.mappings),
        "add ms": f"{statistics.median(end.month.adds_s) * 1e3:.1f}",
        "search ms": f"{statistics.median(end.month.searches_s) * 1e3:.1f}",
        "idle CPU": f"{end.month.idle_share:.2%}",
    }


def _cause_row(title: str, ends: Sequence[MonthEnd], amount_of: Callable[[Spending], float]) -> dict[str, str]:
    amounts = {str(cause): sum(amount_of(end.month.spent[cause]) for end in ends) for cause in Cause}
    amounts["total"] = sum(amounts.values())
    return {"day": title} | {name: f"{amount:.1f}" for name, amount in amounts.items()}


def _show(rows: Sequence[dict[str, str]], with_heading: bool = True) -> None:
    """Prints rows under their keys. The columns' widths go by the keys alone, so a later row can be added."""
    heading = {key: key for key in rows[0]}
    for row in [heading, *rows] if with_heading else rows:
        print("  ".join(cell.rjust(max(len(key), COLUMN_MIN_CHARS)) for key, cell in row.items()), flush=True)


def _judge(ends: Sequence[MonthEnd], limit_mb: float) -> Report:
    report = Report()
    report.at_most("bytes written while idle", sum(end.month.spent[Cause.IDLE].written_bytes for end in ends), 0)
    report.at_most("peak resident MB", ends[-1].held.peak_bytes / MB, limit_mb)
    if len(ends) > 1:
        middle, last = ends[(len(ends) - 1) // 2].held, ends[-1].held
        growth_mb = (last.anonymous_bytes - middle.anonymous_bytes) / MB
        report.at_most("anonymous MB gained in the second half", growth_mb, GROWTH_MAX_MB)
        report.at_most("threads gained in it", last.threads - middle.threads, HANDLES_GROWTH_MAX_COUNT)
        report.at_most("open files gained in it", last.files - middle.files, HANDLES_GROWTH_MAX_COUNT)
    return report


if __name__ == "__main__":
    main()
