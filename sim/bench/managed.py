"""Four costs of a managed fleet, each beside an open fleet with the same notes. Exits with 1 if a target is missed.

Times are CPU times, and the two sides of a comparison take turns, so that a busy machine slows them alike.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mnemule.node.memory.memory import Memory
from mnemule.palace.kernels import twins
from mnemule.sim.bench import corpus
from mnemule.sim.bench.measuring import QUERIES, Report, batches, process_figure

USER = "u"
ENCODER = "hologram"  # A model would spend the same time in both fleets, and hide the difference between them.
INTAKE_ROUNDS = 2
SEARCH_ROUNDS = 3
IDLE_SYNCS = 50
THIN_LINK_MEMBERS = 10

INTAKE_MIN_RATIO = 0.8
INTAKE_MAX_MEGABYTES = 300
SEARCH_MAX_RATIO = 2
IDLE_MAX_RATIO = 3
ONE_NOTE_MAX_BYTES = 1199


class Intake(NamedTuple):
    cpu_seconds: float
    peak_bytes: int


class Stores:
    """Opens the stores of a run in one folder, and closes them with the stack."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self._stack = stack

    def open(self, name: str, key: str | None = None) -> Memory:
        return self._stack.enter_context(Memory(self.folder / name, name=name, key=key, encoder=ENCODER))

    def member(self, name: str, admin: Memory, circle: str) -> Memory:
        device = self.open(name)
        welcome = admin.admit(device.request_to_join(), circles={circle: "writer"})
        device.accept_welcome(welcome, fingerprint=admin.fingerprint())
        return device


def main() -> None:
    options = _options()
    try:
        *notes, one_more = corpus.notes(options.chats, options.notes + 1)
        queries = corpus.questions([options.chats], QUERIES)
    except (OSError, ValueError) as error:
        sys.exit(f"can't read conversations from {options.chats}: {error}")
    print(f"{len(notes):,} notes of {statistics.fmean(map(len, notes)):.0f} characters", flush=True)
    report = Report()
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch, ExitStack() as stack:
        stores = Stores(Path(scratch), stack)
        open_node = stores.open("open")
        _add(open_node, notes)
        _new_member(stores, open_node, notes, report)
        headquarters, circles = _fleet_of_circles(stores, notes, options.circles)
        _search(headquarters, open_node, queries, report)
        _idle_sync(stores, headquarters, circles, report)
        _one_note(stores, notes[: len(notes) // options.circles], one_more, report)
    report.exit()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.managed", description=__doc__)
    parser.add_argument("chats", type=Path, help="a .jsonl or .jsonl.xz file of conversations and their questions")
    parser.add_argument("--notes", type=int, default=100_000, help="notes in each fleet (default: %(default)s)")
    parser.add_argument("--circles", type=int, default=100, help="circles to share them (default: %(default)s)")
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to measure (default: the temporary one)")
    options = parser.parse_args()
    if not 1 <= options.circles <= options.notes:
        parser.error("--circles must be 1 or more, and no more than --notes")
    if options.scratch and not options.scratch.is_dir():
        parser.error(f"{options.scratch} is not a folder")
    return options


def _add(memory: Memory, notes: Sequence[str]) -> None:
    for batch in batches(notes):
        memory.add(batch, user_id=USER)


def _cpu_ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1e3


def _new_member(stores: Stores, open_node: Memory, notes: list[str], report: Report) -> None:
    """Compares how fast a new device of each fleet makes a full stick searchable."""
    admin = stores.open("admin")
    admin.manage()
    _add(admin, notes)
    open_intakes, managed_intakes = [], []
    for number in range(INTAKE_ROUNDS):
        stores.open(f"node{number}", open_node.fleet_key()).close()
        stores.member(f"member{number}", admin, "main").close()
    open_node.sync(stores.folder / "open-stick")
    admin.sync(stores.folder / "managed-stick")
    for number in range(INTAKE_ROUNDS):
        open_intakes.append(_in_new_process(stores.folder / f"node{number}", "open-stick", notes))
        managed_intakes.append(_in_new_process(stores.folder / f"member{number}", "managed-stick", notes))
    open_rate = len(notes) / statistics.median(intake.cpu_seconds for intake in open_intakes)
    managed_rate = len(notes) / statistics.median(intake.cpu_seconds for intake in managed_intakes)
    open_peak = max(intake.peak_bytes for intake in open_intakes) / 1e6
    managed_peak = max(intake.peak_bytes for intake in managed_intakes) / 1e6
    print(f"a new member takes in {managed_rate:,.0f} notes/s; a new node {open_rate:,.0f}, within {open_peak:.0f} MB")
    report.at_least("a new member's rate, against a new node's", managed_rate / open_rate, INTAKE_MIN_RATIO)
    report.at_most("a new member's peak memory, in MB", managed_peak, INTAKE_MAX_MEGABYTES)


def _in_new_process(store: Path, stick_name: str, notes: list[str]) -> Intake:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_take_in, store, store.with_name(stick_name), notes[-1], len(notes)).result()


def _take_in(store: Path, stick: Path, query: str, count: int) -> Intake:
    start = time.process_time()
    with Memory(store) as memory:
        memory.sync(stick)
        found = memory.search(query, user_id=USER, limit=10)["results"]
        intake = Intake(time.process_time() - start, process_figure("status", "VmHWM") * 1024)
        if not found or memory.status()["notes"] != count:
            sys.exit(f"{store.name} lacks notes, or can't find them")
    return intake


def _fleet_of_circles(stores: Stores, notes: list[str], count: int) -> tuple[Memory, list[str]]:
    headquarters = stores.open("headquarters")
    headquarters.manage()
    circles = [f"circle{number}" for number in range(count)]
    for number, circle in enumerate(circles):
        headquarters.create_circle(circle)
        share = notes[number * len(notes) // count : (number + 1) * len(notes) // count]
        _add(headquarters.in_circle(circle), share)
    return headquarters, circles


def _search(headquarters: Memory, open_node: Memory, queries: list[str], report: Report) -> None:
    def median_ms(memory: Memory) -> float:
        searches = (partial(memory.search, query, user_id=USER, limit=10) for query in queries)
        return statistics.median(map(_cpu_ms, searches))

    twins.SEARCHES.compile()  # Or the compiler's thread would run beside the searches that are timed.
    rounds = [(median_ms(headquarters), median_ms(open_node)) for _ in range(SEARCH_ROUNDS)]
    managed_ms, open_ms = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"a search of all circles takes {managed_ms:.2f} ms; of the open fleet, {open_ms:.2f} ms")
    report.at_most("the time of a search, against the open fleet's", managed_ms / open_ms, SEARCH_MAX_RATIO)


def _idle_sync(stores: Stores, headquarters: Memory, circles: list[str], report: Report) -> None:
    """Compares a site's sync on the fleet's stick, which every site has visited, with that on a stick of its own."""
    shared_stick, own_stick = stores.folder / "shared-stick", stores.folder / "own-stick"
    site, *others = [stores.member(f"site-{circle}", headquarters, circle) for circle in circles]
    headquarters.sync(shared_stick)
    for device in (*others, site, headquarters):
        device.sync(shared_stick)
    for other in others:
        other.close()
    for stick in (shared_stick, own_stick, shared_stick, own_stick):
        site.sync(stick)
    syncs = [partial(site.sync, stick) for stick in (shared_stick, own_stick)]
    rounds = [list(map(_cpu_ms, syncs)) for _ in range(IDLE_SYNCS)]
    # By the mean, since only some syncs read a large file in full.
    shared_ms, own_ms = (statistics.fmean(times) for times in zip(*rounds, strict=True))
    print(f"a sync with nothing new takes {shared_ms:.1f} ms on the fleet's stick, and {own_ms:.1f} ms on the site's")
    report.at_most("the time on the fleet's stick, against the site's own", shared_ms / own_ms, IDLE_MAX_RATIO)


def _one_note(stores: Stores, earlier: list[str], note: str, report: Report) -> None:
    """Counts the bytes for one note on a thin link. The circle has other members, for whom it must cost nothing."""
    admin = stores.open("coast")
    admin.manage()
    sender, receiver, *_ = [stores.member(f"ship{number}", admin, "main") for number in range(THIN_LINK_MEMBERS)]
    for ship in (sender, receiver):
        ship.sync(admin)
    managed_bytes = _bytes_for_note(stores.folder, sender, receiver, earlier, note)
    open_sender = stores.open("boat0")
    open_receiver = stores.open("boat1", open_sender.fleet_key())
    open_bytes = _bytes_for_note(stores.folder, open_sender, open_receiver, earlier, note)
    print(f"a note of {len(note)} characters and its receipt take {managed_bytes} B; in the open fleet, {open_bytes} B")
    report.at_most("bytes for one note to a known peer", managed_bytes, ONE_NOTE_MAX_BYTES)


def _bytes_for_note(folder: Path, sender: Memory, receiver: Memory, earlier: list[str], note: str) -> int:
    sender_name, receiver_name = sender.status()["name"], receiver.status()["name"]
    there, back = folder / f"to-{receiver_name}", folder / f"to-{sender_name}"
    send = partial(sender.sync, inbox=back, outbox=there, peer=receiver_name)
    receive = partial(receiver.sync, inbox=there, outbox=back, peer=sender_name)
    _add(sender, earlier)
    for step in (receive, send, receive, send):
        step()
    before = set(there.rglob("*"))
    note_id = sender.add(note, user_id=USER)["results"][0]["id"]
    send()
    moved = sum(path.stat().st_size for path in set(there.rglob("*")) - before if path.is_file())
    receive()
    if receiver.get(note_id) is None:
        sys.exit(f"the note did not reach {receiver_name}")
    return moved


if __name__ == "__main__":
    main()
