"""One user's store: ingest, search and size beside SQLite FTS5, the cost of one more note, and a cold start.

Both sides commit durably, 1,000 notes at a time. FTS5 does far less; it keeps the ratios steady from one machine to
another. Needs Linux.
"""

import argparse
import itertools
import os
import re
import sqlite3
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from subprocess import check_output

from mnemule import Memory
from mnemule.palace.text.analysis import terms
from mnemule.sim.bench import corpus
from mnemule.sim.bench.measuring import QUERIES, Report, batches, median_ms, process_figure, seconds, side_by_side

SINGLE_ADDS = 4200  # Enough for four seals and their merge.
COLD_NOTES = 5000
COLD_STARTS = 9

# A child's peak memory starts from its parent's, so the command is started by a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.speed", description=__doc__)
    parser.add_argument("cases", nargs="+", help="notes come from the first file, and queries from all")
    parser.add_argument("--notes", type=int, default=100_000)
    options = parser.parse_args()
    notes = list(corpus.notes(options.cases[0], options.notes + SINGLE_ADDS))
    queries, report = corpus.questions(options.cases, QUERIES), Report()
    with tempfile.TemporaryDirectory() as scratch:
        with Memory(Path(scratch, "large"), encoder="hologram") as memory:
            _beside_fts5(memory, Path(scratch), notes[: options.notes], queries, report)
            _single_adds(memory, notes[options.notes :], queries, report)
        _cold_start(Path(scratch, "small"), notes[:COLD_NOTES], queries, report)
    report.exit()


def _searcher(memory: Memory) -> Callable[[str], object]:
    return lambda query: memory.search(query, user_id="bench", limit=10)


def _beside_fts5(memory: Memory, scratch: Path, notes: list[str], queries: list[str], report: Report) -> None:
    with closing(sqlite3.connect(scratch / "fts5.db")) as database:
        database.executescript(
            "pragma journal_mode = wal; pragma synchronous = full;"
            "create virtual table t using fts5(x, tokenize = porter)"
        )

        def insert(batch: list[str]) -> None:
            with database:
                database.executemany("insert into t values (?)", [(note,) for note in batch])

        # FTS5 is spared the stop words that the palace drops.
        marked = {query: " OR ".join(f'"{word}"' for word in _telling_words(query)) for query in queries}

        def match(query: str) -> object:
            return database.execute(
                "select x from t where t match ? order by rank limit 10", [marked[query]]
            ).fetchall()

        their_ingest = sum(seconds(insert, batch) for batch in batches(notes))
        our_ingest = sum(seconds(lambda batch: memory.add(batch, user_id="bench"), batch) for batch in batches(notes))
        our_ingest += seconds(_searcher(memory), queries[-1])  # Indexing that was put off counts.
        ours, theirs = side_by_side([_searcher(memory), match], queries)

    print(f"FTS5: {len(notes) / their_ingest:,.0f} notes/s, search {theirs:.2f} ms")
    print(f"mnemule: {len(notes) / our_ingest:,.0f} notes/s, search {ours:.2f} ms")
    report.at_least("search, times as fast as FTS5", theirs / ours, 3)
    report.at_least("ingest, times as fast as FTS5", their_ingest / our_ingest, 0.06)
    stored = sum(path.stat().st_blocks * 512 for path in (scratch / "large").rglob("*") if path.is_file())
    report.at_most("bytes a note on disk", stored / len(notes), 700)


def _telling_words(query: str) -> list[str]:
    words = re.findall(r"\w+", query.lower())
    return [word for word in words if len(terms(f"pump {word}")) > 1] or words


def _single_adds(memory: Memory, notes: list[str], queries: list[str], report: Report) -> None:
    search, after_add, before = _searcher(memory), [], process_figure("io", "wchar")
    settled = [median_ms(search, queries)]
    for number, (note, query) in enumerate(zip(notes, itertools.cycle(queries)), 1):
        memory.add(note, user_id="bench")
        after_add.append(seconds(search, query) * 1e3)
        if number % (4 * QUERIES) == 0:
            settled.append(median_ms(search, queries))
    # What was handed to write calls. `write_bytes` counts a whole large folio for each page that is touched.
    written = process_figure("io", "wchar") - before
    print(f"search {statistics.median(settled):.2f} ms, and {statistics.median(after_add):.2f} ms right after an add")
    report.at_most("KB written by one add", written / len(notes) / 1000, 64)
    report.at_most("the next search, times as slow", statistics.median(after_add) / statistics.median(settled), 2)


def _cold_start(folder: Path, notes: list[str], queries: list[str], report: Report) -> None:
    with Memory(folder, encoder="hologram") as memory:
        for batch in batches(notes):
            memory.add(batch, user_id="default")
    command = [
        sys.executable,
        "-c",
        _LAUNCHER,
        os.fspath(Path(sys.executable).with_name("mnemule")),
        "--store",
        str(folder),
    ]
    # An install compiles bytecode. Here a first run does, whatever the environment says.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder.with_name("bytecode"))}
    _, *runs = [check_output([*command, "search", query], env=env).split() for query in queries[: COLD_STARTS + 1]]
    report.at_most(
        f"seconds for `mnemule search` of {len(notes):,} notes", statistics.median(float(r[0]) for r in runs), 0.6
    )
    report.at_most("its peak MB", max(int(run[1]) for run in runs) / 1e6, 90)


if __name__ == "__main__":
    main()
