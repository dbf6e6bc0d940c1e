"""A simulated year of one process with the daemon, the server and the model: its memory, and its writes to the card.

It needs Linux. The memory is measured and not capped: the kernel's record of the peak resident size is held to the
limit. That includes mapped files, so it is stricter than a cgroup, which would only take those pages back.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import httpx

from mnemule import Memory
from mnemule.node.server.keys import KeyFile
from mnemule.sim.bench.measuring import Report, batches
from mnemule.sim.bench.soak.device import Setup
from mnemule.sim.bench.soak.ledger import MB, Cause, Ledger, Month, cause_row, show, size_bytes, state_row
from mnemule.sim.bench.soak.logbook import Logbook
from mnemule.sim.bench.soak.remote import Holdings, Remote, Spending
from mnemule.sim.bench.soak.site import USER, Site

WEEK_DAYS = 7
MONTH_DAYS = 30
GROWTH_MAX_MB = 10
# What is written here is not counted, so the stick, the peer and the backups don't show as wear of the card.
OFF_THE_CARD = "/dev/shm"
_TABLES: dict[str, Callable[[Spending], float]] = {
    "MB written (wchar), to the stick and the backup's disk too": lambda spent: spent.written_bytes / MB,
    "MB of the card's pages marked dirty (write_bytes)": lambda spent: spent.dirtied_bytes / MB,
    "CPU seconds, without the ticks that were leapt over": lambda spent: spent.cpu_s,
}


def main() -> None:
    options = _options()
    months: dict[int, Month] = {}
    held: list[Holdings] = []
    for day, month, holdings, row in _soak(options):
        show([row], with_heading=not months)
        months[day] = month
        held.append(holdings)
    for title, amount_of in _TABLES.items():
        print(f"\n{title}")
        show([cause_row(day, month, amount_of) for day, month in months.items()])
    _judge(list(months.values()), held, options).exit()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.soak", description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--rate", type=int, default=20, help="notes a day, beside readings, edits and the peer's")
    parser.add_argument("--notes", type=int, default=0, help="that the store starts with, such as 100000")
    parser.add_argument("--copy-of", metavar="STORE", help="start with a copy of this closed store")
    parser.add_argument("--encoder", default="minilm")
    parser.add_argument("--numba", action=argparse.BooleanOptionalAction, default=True, help="load it at the start")
    parser.add_argument("--idle", type=float, default=4, help="real seconds a month in which idling is measured")
    parser.add_argument("--limit", type=float, default=400, help="MB of resident memory")
    parser.add_argument("--folder", help="on the disk that stands for the card; default: the temporary folder")
    options = parser.parse_args()
    if min(options.days, options.rate, options.idle) <= 0:
        parser.error("--days, --rate and --idle must be above 0")
    return options


def _soak(options: argparse.Namespace) -> Iterator[tuple[int, Month, Holdings, dict[str, str]]]:
    """Lives through the days, and yields each month's last day, its costs, what the device holds, and its row."""
    with ExitStack() as stack:
        store = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.folder)), "store")
        elsewhere = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=OFF_THE_CARD)))
        carried, plugged = elsewhere / "pocket" / "FIELD", elsewhere / "sticks" / "FIELD"
        carried.mkdir(parents=True)
        plugged.parent.mkdir()
        fleet_key = _make_store(store, options)
        headers = {"X-API-Key": KeyFile(store).create("soak", "admin"), "Accept": "application/json"}
        setup = Setup(store, f"{plugged.parent}/*", elsewhere / "device.log", options.numba)
        device = stack.enter_context(Remote(setup))
        http = stack.enter_context(
            httpx.Client(base_url=device.address(), headers=headers, timeout=None, trust_env=False)
        )
        ledger = Ledger(device)
        site = Site(device, http, ledger, options.rate)
        peer = Memory(elsewhere / "peer", name="delta", key=fleet_key, encoder="hologram", clock=lambda: site.now_s)
        stack.enter_context(peer)
        for day in range(1, options.days + 1):
            is_last = day == options.days
            ends_a_month = is_last or (day % MONTH_DAYS == 0 and options.days - day >= WEEK_DAYS)
            if not ends_a_month or not ledger.month.adds_s:
                site.work_a_day()
            if day % WEEK_DAYS == 1:
                site.mend_a_fault()
                site.take_a_stick(peer, carried, plugged)
            if ends_a_month:
                site.erase_a_note()
                site.back_up(elsewhere / "backup")
                site.look_things_over()
                site.idle_a_day(options.idle)
                month, holdings = ledger.close_month(), device.holdings()
                yield day, month, holdings, state_row(day, site.count_notes(), size_bytes(store), holdings, month)


def _make_store(store: Path, options: argparse.Namespace) -> str:
    """Makes the store with the notes of the years before, and returns its fleet's key."""
    logbook = Logbook(seed=0)
    if options.copy_of:
        shutil.copytree(options.copy_of, store)
    with Memory(store, name="ridge", encoder=options.encoder) as memory:
        for batch in batches(logbook.note() for _ in range(options.notes)):
            memory.add(batch, user_id=USER)
        memory._node.log.palace.await_vectors()
        return memory.fleet_key()


def _judge(months: list[Month], held: list[Holdings], options: argparse.Namespace) -> Report:
    spendings = [spent for month in months for spent in month.spent.values()]
    written_mb = sum(spent.written_bytes for spent in spendings) / MB
    dirtied_mb = sum(spent.dirtied_bytes for spent in spendings) / MB
    print(f"\nIn {options.days} days, {written_mb:,.1f} MB were written and {dirtied_mb:,.1f} MB marked dirty.")
    report = Report()
    report.at_most("bytes written while idle", sum(month.spent[Cause.IDLE].written_bytes for month in months), 0)
    report.at_most("peak resident MB", held[-1].peak_bytes / MB, options.limit)
    if len(held) > 1:
        middle, last = held[(len(held) - 1) // 2], held[-1]
        growth_mb = (last.anonymous_bytes - middle.anonymous_bytes) / MB
        report.at_most("anonymous MB gained in the second half", growth_mb, GROWTH_MAX_MB)
    return report


if __name__ == "__main__":
    main()
