"""Setting a site up, and the calendar by which it lives."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx

from mnemule import Memory
from mnemule.node.server.keys import KeyFile
from mnemule.sim.bench.measuring import batches
from mnemule.sim.bench.soak.device import Setup
from mnemule.sim.bench.soak.ledger import Ledger, Month
from mnemule.sim.bench.soak.logbook import Logbook
from mnemule.sim.bench.soak.remote import Holdings, Remote
from mnemule.sim.bench.soak.site import USER, Site

WEEK_DAYS = 7
MONTH_DAYS = 30
# The stick, the peer and the backups are in memory, so that only the card's pages can be marked dirty.
OFF_THE_CARD = "/dev/shm"


class Plan(NamedTuple):
    """The command's options."""

    days: int
    rate: int
    notes: int
    copy_of: str | None
    encoder: str
    numba: bool
    idle: float
    folder: str | None


class MonthEnd(NamedTuple):
    day: int
    notes: int
    store_bytes: int
    held: Holdings
    month: Month


def live(plan: Plan) -> Iterator[MonthEnd]:
    """Lives through the days, and yields how things stand at the end of each month."""
    with ExitStack() as stack:
        store = Path(stack.enter_context(TemporaryDirectory(dir=plan.folder)), "store")
        elsewhere = Path(stack.enter_context(TemporaryDirectory(dir=OFF_THE_CARD)))
        carried, plugged = elsewhere / "pocket" / "FIELD", elsewhere / "sticks" / "FIELD"
        carried.mkdir(parents=True)
        plugged.parent.mkdir()
        fleet_key = _make_store(store, plan)
        device = stack.enter_context(Remote(Setup(store, f"{plugged.parent}/*", elsewhere / "device.log", plan.numba)))
        ledger = Ledger(device)
        site = Site(device, stack.enter_context(_client(device, store)), ledger, plan.rate)
        peer = Memory(elsewhere / "peer", name="delta", key=fleet_key, encoder="hologram", clock=lambda: site.now_s)
        stack.enter_context(peer)
        for day in range(1, plan.days + 1):
            # A few days that are left over join the last month. Its last day is the one on which nobody works.
            ends_a_month = day == plan.days or (day % MONTH_DAYS == 0 and plan.days - day >= WEEK_DAYS)
            if not ends_a_month:
                site.work_a_day()
            if day % WEEK_DAYS == 1:
                site.mend_a_fault()
                site.take_a_stick(peer, carried, plugged)
            if ends_a_month:
                site.erase_a_note()
                site.back_up(elsewhere / "backup")
                site.look_things_over()
                site.idle_a_day(plan.idle)
                yield MonthEnd(day, site.count_notes(), _size_bytes(store), device.holdings(), ledger.close_month())


def _make_store(store: Path, plan: Plan) -> str:
    """Makes the store with the notes of the years before, and returns its fleet's key."""
    if plan.copy_of:
        shutil.copytree(plan.copy_of, store)
    logbook = Logbook(seed=0)
    with Memory(store, name="ridge", encoder=plan.encoder) as memory:
        for batch in batches(logbook.note() for _ in range(plan.notes)):
            memory.add(batch, user_id=USER)
        memory.users()  # A store that has been in use has its catalogue and its vectors.
        memory._node.log.palace.await_vectors()
        return memory.fleet_key()


def _client(device: Remote, store: Path) -> httpx.Client:
    headers = {"X-API-Key": KeyFile(store).create("soak of a year", "admin"), "Accept": "application/json"}
    return httpx.Client(base_url=device.address(), headers=headers, timeout=None, trust_env=False)


def _size_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
