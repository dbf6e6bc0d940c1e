"""One user's store: ingest, search and size beside SQLite FTS5 and tantivy, and the cost of one more note.

All commit durably, 1,000 notes at a time. The peers do far less; they keep the ratios steady from one machine to
another. Needs Linux.
"""

import argparse
import itertools
import re
import sqlite3
import statistics
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import tantivy  # type: ignore[import-not-found, unused-ignore]

from mnemule import Memory
from mnemule.palace.kernels import twins
from mnemule.palace.text.analysis import terms
from mnemule.sim.bench import corpus
from mnemule.sim.bench.measuring import QUERIES, Report, batches, median_ms, process_figure, seconds, side_by_side

SINGLE_ADDS = 4200  # Enough for four seals and their merge.


class _Side(NamedTuple):
    add: Callable[[list[str]], object]
    search: Callable[[str], object]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.speed", description=__doc__)
    parser.add_argument("cases", nargs="+", help="notes come from the first file, and queries from all")
    parser.add_argument("--notes", type=int, default=100_000)
    options = parser.parse_args()
    notes = list(corpus.notes(options.cases[0], options.notes + SINGLE_ADDS))
    queries, report = corpus.questions(options.cases, QUERIES), Report()
    with tempfile.TemporaryDirectory() as scratch, Memory(Path(scratch, "mnemule"), encoder="hologram") as memory:
        _beside_peers(memory, Path(scratch), notes[: options.notes], queries, report)
        _single_adds(memory, notes[options.notes :], queries, report)
    report.exit()


def _searcher(memory: Memory) -> Callable[[str], object]:
    return lambda query: memory.search(query, user_id="bench", limit=10)


def _beside_peers(memory: Memory, scratch: Path, notes: list[str], queries: list[str], report: Report) -> None:
    words = {query: _telling_words(query) for query in queries}  # The peers are spared the stop words that we drop.
    for name in ("FTS5", "tantivy"):
        (scratch / name).mkdir()
    with closing(sqlite3.connect(scratch / "FTS5" / "notes.db")) as database:
        sides = {
            "FTS5": _fts5(database, words),
            "tantivy": _tantivy(scratch / "tantivy", words),
            "mnemule": _Side(lambda batch: memory.add(batch, user_id="bench"), _searcher(memory)),
        }
        rates = {name: _ingest_rate(side, notes, queries[-1]) for name, side in sides.items()}
        twins.SEARCHES.compile()
        waits = dict(zip(sides, side_by_side([side.search for side in sides.values()], queries), strict=True))
    sizes = {name: _bytes_in(scratch / name) / len(notes) for name in sides}
    for name in sides:
        print(f"{name}: {rates[name]:,.0f} notes/s, search {waits[name]:.2f} ms, {sizes[name]:.0f} B a note")
    report.at_most("search, times as slow as tantivy", waits["mnemule"] / waits["tantivy"], 4)
    report.at_least("ingest, times as fast as FTS5", rates["mnemule"] / rates["FTS5"], 0.12)
    report.at_most("bytes a note on disk", sizes["mnemule"], 700)


def _fts5(database: sqlite3.Connection, words: dict[str, list[str]]) -> _Side:
    database.executescript(
        "pragma journal_mode = wal; pragma synchronous = full; create virtual table t using fts5(x, tokenize = porter)"
    )

    def add(batch: list[str]) -> None:
        with database:
            database.executemany("insert into t values (?)", [(note,) for note in batch])

    def search(query: str) -> object:
        any_word = " OR ".join(f'"{word}"' for word in words[query])
        return database.execute("select x from t where t match ? order by rank limit 10", [any_word]).fetchall()

    return _Side(add, search)


def _tantivy(folder: Path, words: dict[str, list[str]]) -> _Side:
    schema = tantivy.SchemaBuilder().add_text_field("text", stored=True, tokenizer_name="en_stem").build()
    index = tantivy.Index(schema, path=str(folder))
    writer = index.writer(num_threads=1)

    def add(batch: list[str]) -> None:
        for note in batch:
            writer.add_document(tantivy.Document(text=note))
        writer.commit()
        index.reload()

    def search(query: str) -> object:
        searcher = index.searcher()
        found = searcher.search(index.parse_query(" ".join(words[query]), ["text"]), 10, count=False)
        return [searcher.doc(address)["text"] for _, address in found.hits]

    return _Side(add, search)


def _ingest_rate(side: _Side, notes: list[str], query: str) -> float:
    """Returns the notes that a side takes in a second. Indexing that it puts off until the first search counts."""
    return len(notes) / (sum(seconds(side.add, batch) for batch in batches(notes)) + seconds(side.search, query))


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*") if path.is_file())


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


if __name__ == "__main__":
    main()
