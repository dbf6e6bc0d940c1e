"""Three costs of sync: a new node's first, one with nothing new, and one note to a known peer.

SQLite FTS5 ingests the same notes in the same run. It does far less (no decryption, hashes, facts or log), and is
there as a yardstick for the machine. Exits with 1 if a target is missed.
"""

import argparse
import itertools
import multiprocessing
import os
import re
import resource
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from mnemule.node.memory.memory import Memory
from mnemule.sim.bench import corpus

USER = "u"
BATCH_NOTES = 1000
IDLE_SYNCS = 100
NEW_NODE_MIN_NOTES_PER_SECOND = 8000
NEW_NODE_MAX_BYTES = 300_000_000
IDLE_MAX_RATIO = 1.5  # Between a store and one a tenth of its size.
ONE_NOTE_MAX_BYTES = 1000


class Intake(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def main() -> None:
    options = _options()
    try:
        *notes, one_more = corpus.notes(options.chats, options.notes + 1)
    except (OSError, ValueError) as error:
        sys.exit(f"can't read sentences from {options.chats}: {error}")
    print(f"{len(notes):,} notes of {statistics.fmean(map(len, notes)):.0f} characters", flush=True)
    with (
        tempfile.TemporaryDirectory(dir=options.scratch) as scratch,
        Memory(Path(scratch, "a"), name="a", encoder="hologram") as source,
    ):
        root, tenth = Path(scratch), len(notes) // 10
        _add(source, notes[:tenth])
        source.backup(root / "tenth")
        _add(source, notes[tenth:])
        source.sync(root / "stick")
        met = [_new_node(root, source, notes), _idle(root, source, len(notes)), _one_note(root, source, one_more)]
    sys.exit(not all(met))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.sync", description=__doc__)
    parser.add_argument("chats", type=Path, help="a .jsonl or .jsonl.xz file of conversations, for its sentences")
    parser.add_argument("--notes", type=int, default=100_000, help="notes in the fleet (default: %(default)s)")
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to measure (default: the temporary one)")
    options = parser.parse_args()
    if options.notes < 10:
        parser.error("--notes must be 10 or more")
    if options.scratch and not options.scratch.is_dir():
        parser.error(f"{options.scratch} is not a folder")
    return options


def _batches(notes: list[str]) -> Iterator[list[str]]:
    return (notes[start : start + BATCH_NOTES] for start in range(0, len(notes), BATCH_NOTES))


def _add(memory: Memory, notes: list[str]) -> None:
    for batch in _batches(notes):
        memory.add(batch, user_id=USER)


def _verdict(line: str, met: bool) -> bool:
    print(f"{line}: {'met' if met else 'MISSED'}", flush=True)
    return met


def _new_node(root: Path, source: Memory, notes: list[str]) -> bool:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        intake = fresh.submit(_take_in, root, source.fleet_key(), notes[-1], source.digest()).result()
    rate, peer_rate = len(notes) / intake.seconds, len(notes) / _fts5_seconds(root / "fts5.db", notes)
    print(f"SQLite {sqlite3.sqlite_version} FTS5 ingest: {peer_rate:,.0f} notes/s")
    print(f"stick: {sum(path.stat().st_size for path in (root / 'stick').iterdir()) / len(notes):.0f} B/note")
    fast = _verdict(
        f"new node, searchable: {rate:,.0f} notes/s ({len(notes) / intake.cpu_seconds:,.0f} by CPU time), "
        f"{rate / peer_rate:.2f}x FTS5 (target {NEW_NODE_MIN_NOTES_PER_SECOND:,})",
        rate >= NEW_NODE_MIN_NOTES_PER_SECOND,
    )
    small = _verdict(
        f"new node, peak RSS: {intake.peak_bytes / 1e6:.0f} MB (target {NEW_NODE_MAX_BYTES / 1e6:.0f})",
        intake.peak_bytes <= NEW_NODE_MAX_BYTES,
    )
    return fast and small


def _take_in(root: Path, key: str, query: str, digest: str) -> Intake:
    """Runs in a process of its own, on one core where the system can be told so."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    start, cpu_start = time.perf_counter(), time.process_time()
    with Memory(root / "b", name="b", key=key, encoder="hologram") as memory:
        memory.sync(root / "stick")
        found = memory.search(query, user_id=USER, limit=10)["results"]
        intake = Intake(time.perf_counter() - start, time.process_time() - cpu_start, _peak_bytes())
        if not found or memory.digest() != digest:
            sys.exit("the new node lacks notes, or can't find them")
    return intake


def _peak_bytes() -> int:
    # On Linux, getrusage would report the peak of the process that started this one.
    status = Path("/proc/self/status")
    if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+) kB", status.read_text())):
        return int(peak[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _fts5_seconds(path: Path, notes: list[str]) -> float:
    start = time.perf_counter()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "pragma journal_mode=wal; pragma synchronous=full;"
            "create virtual table notes using fts5(text, tokenize=porter)"
        )
        for batch in _batches(notes):
            with database:
                database.executemany("insert into notes values (?)", zip(batch))
    return time.perf_counter() - start


def _idle(root: Path, source: Memory, count: int) -> bool:
    """By the mean, since only some syncs read a large file in full; and by CPU time, since none waits for a write."""
    with Memory(root / "tenth", encoder="hologram") as tenth:
        pairs = ((tenth, root / "small-stick"), (source, root / "stick"))
        # The two take turns, so that a noisy machine slows both alike. The first round has something to write.
        _, *rounds = [list(itertools.starmap(_sync_ms, pairs)) for _ in range(1 + IDLE_SYNCS)]
    small_ms, large_ms = (statistics.fmean(times) for times in zip(*rounds, strict=True))
    return _verdict(
        f"nothing new: {small_ms:.1f} ms of CPU at {count // 10:,} notes, {large_ms:.1f} ms at {count:,}, "
        f"{large_ms / small_ms:.2f}x (target {IDLE_MAX_RATIO})",
        large_ms / small_ms <= IDLE_MAX_RATIO,
    )


def _sync_ms(memory: Memory, stick: Path) -> float:
    start = time.process_time()
    memory.sync(stick)
    return (time.process_time() - start) * 1e3


def _one_note(root: Path, source: Memory, note: str) -> bool:
    there, back = root / "there", root / "back"
    with Memory(root / "b", encoder="hologram") as peer:
        peer.sync(inbox=there, outbox=back, peer="a")
        source.sync(inbox=back, outbox=there, peer="b")
        before = set(there.iterdir())
        source.add(note, user_id=USER)
        source.sync(inbox=back, outbox=there, peer="b")
        moved = sum(path.stat().st_size for path in set(there.iterdir()) - before)
        peer.sync(inbox=there, outbox=back, peer="a")
        if peer.digest() != source.digest():
            sys.exit("the note did not reach the peer")
    return _verdict(
        f"one note of {len(note)} characters to a known peer: {moved} B with its receipt (target {ONE_NOTE_MAX_BYTES})",
        moved < ONE_NOTE_MAX_BYTES,
    )


if __name__ == "__main__":
    main()
