"""How a store grows: ten times the notes of one user, and many users with a few notes each. Needs Linux."""

import argparse
import itertools
import multiprocessing
import shutil
import statistics
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from mnemule import Memory
from mnemule.crdt.edits import TEXT, Edit, Origin
from mnemule.node.facts.extraction import with_facts
from mnemule.palace.kernels import twins
from mnemule.sim.bench import corpus
from mnemule.sim.bench.measuring import QUERIES, Report, batches, process_figure, seconds, side_by_side
from mnemule.trace.write.seal import seal

VISIT_NOTES = 10
USER_VISITS = 10  # Users take turns to write, so each one's notes lie all over the log.
COMMIT_USERS = 400
COMPARED_USERS = 25
COMPARED_ROUNDS = 6
SAMPLE_SECONDS = 0.02


class Growth(NamedTuple):
    notes_a_second: float
    search_ms: float
    peak_mb: float


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.scale", description=__doc__)
    parser.add_argument("cases", nargs="+", help="notes come from the first file, and queries from all")
    parser.add_argument("--notes", type=int, default=1_000_000, help="compared with a tenth as many; 0 skips this")
    parser.add_argument("--users", type=int, default=10_000, help="0 skips this")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the users' stores for the next run")
    options = parser.parse_args()
    queries, report = corpus.questions(options.cases, QUERIES), Report()
    if options.notes:
        _one_user(options.cases[0], options.notes, queries, report)
    if options.users:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(options.keep or scratch, f"{options.users}-users")
            _many_users(options.cases[0], options.users, folder, queries, report)
    report.exit()


def _one_user(path: str, count: int, queries: list[str], report: Report) -> None:
    found = []
    for size in (count // 10, count):
        # The notes come from a file, and each size gets a new process, so that the memory is the store's alone.
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            with Path(scratch, "notes").open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{note}\n" for note in corpus.notes(path, size))
            found.append(growth := pool.submit(_grow, Path(scratch), size, queries).result())
        print(f"{size:,} notes: {growth.notes_a_second:,.0f} notes/s, search {growth.search_ms:.2f} ms", flush=True)
    small, large = found
    report.at_most("search, times as slow", large.search_ms / small.search_ms, 5)
    report.at_least("ingest, times as fast", large.notes_a_second / small.notes_a_second, 0.7)
    report.at_most("peak MB of anonymous memory", large.peak_mb, 400)


def _grow(scratch: Path, count: int, queries: list[str]) -> Growth:
    with (
        _anonymous_kib() as samples,
        Memory(scratch / "store", encoder="hologram") as memory,
        (scratch / "notes").open(encoding="utf-8", newline="\n") as lines,
    ):
        notes = (line.removesuffix("\n") for line in lines)
        ingest = sum(seconds(lambda batch: memory.add(batch, user_id="bench"), batch) for batch in batches(notes))
        twins.SEARCHES.compile()  # Or the timing would overlap with the thread that compiles them.
        [search_ms] = side_by_side([lambda query: memory.search(query, user_id="bench", limit=10)], queries)
    return Growth(count / ingest, search_ms, max(samples) * 1024 / 1e6)


@contextmanager
def _anonymous_kib() -> Iterator[set[int]]:
    samples, done = {process_figure("status", "RssAnon")}, threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            samples.add(process_figure("status", "RssAnon"))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def _add_together(memory: Memory, texts_by_user: dict[str, list[str]]) -> None:
    """In one transaction. With one for each call of `add`, filling the store would write tens of gigabytes."""
    node, edits = memory._node, []
    for user, texts in texts_by_user.items():
        stated = with_facts(
            node, [seal(Edit({TEXT: text}, (), Origin(user))) for text in texts], follow_last_note=False
        )
        edits += [each.edit for each in stated]
    fleet = node.fleet()
    node.write(lambda writer: [writer.add(fleet, edit) for edit in edits])


def _fill(path: str, users: int, compared: list[str], folder: Path) -> None:
    """The folder gets its name only when it is whole."""
    notes, partial = corpus.notes(path, users * USER_VISITS * VISIT_NOTES), folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    with ExitStack() as stack:
        stores = {
            name: stack.enter_context(Memory(partial / name, durability="normal", encoder="hologram"))
            for name in ("shared", *compared)
        }
        for visit in range(1, USER_VISITS + 1):
            turns = ((f"user{number}", list(itertools.islice(notes, VISIT_NOTES))) for number in range(users))
            while group := dict(itertools.islice(turns, COMMIT_USERS)):
                _add_together(stores["shared"], group)
                for user in group.keys() & stores.keys():
                    _add_together(stores[user], {user: group[user]})
            print(f"{users:,} users have {visit * VISIT_NOTES} notes each", flush=True)
    partial.rename(folder)


def _many_users(path: str, users: int, folder: Path, queries: list[str], report: Report) -> None:
    compared = [f"user{number}" for number in range(0, users, max(1, users // COMPARED_USERS))]
    if not folder.exists():
        _fill(path, users, compared, folder)
    with ExitStack() as stack:
        shared = stack.enter_context(Memory(folder / "shared", encoder="hologram"))
        alone = {user: stack.enter_context(Memory(folder / user, encoder="hologram")) for user in compared}
        searches: list[Callable[[tuple[str, str]], object]] = [
            lambda asked: shared.search(asked[1], user_id=asked[0], limit=10),
            lambda asked: alone[asked[0]].search(asked[1], user_id=asked[0], limit=10),
        ]
        # Each search is for another user than the one before, so the shared store has nothing of theirs at hand.
        # No query comes twice, so neither side is served from its cache.
        rounds = [
            side_by_side(searches, [(user, query) for query in queries[lap::COMPARED_ROUNDS] for user in compared], 1)
            for lap in range(COMPARED_ROUNDS)
        ]
    together, apart = map(statistics.median, zip(*rounds, strict=True))
    print(f"one user's search: {together:.2f} ms among {users:,} users, {apart:.2f} ms in a store of their own")
    report.at_most("one user's search, times as slow", together / apart, 2)


if __name__ == "__main__":
    main()
