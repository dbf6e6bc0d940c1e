import errno
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from blake3 import blake3
from palace_support import Log, hits, keys, note, publish, run_python

from mnemule.palace.index import Palace
from mnemule.palace.segments import builder, chain, container, segment_file
from mnemule.palace.segments.segment import scope_hashes
from mnemule.palace.source import Scope
from mnemule.palace.text import hologram


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def palace(folder):
    return Palace(folder, publish)


@pytest.fixture
def log(palace):
    """3,300 notes in three sealed segments."""
    log = Log()
    for _ in range(3):
        palace.catch_up(log.fill(1100).snapshot())
    return log


def full_disk(path, pieces):
    raise OSError(errno.ENOSPC, "No space left on device")


def afresh(folder, source, text="rusty pump"):
    return hits(Palace(folder.with_name("unused"), full_disk), source, text)


def files(folder):
    return sorted(folder.glob("*.seg"))


def content(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_a_small_store_leaves_the_disk_alone_and_reads_each_note_once(palace, folder):
    log = Log()
    for n in range(60):
        key = log.add(f"marker{n}")
        palace.catch_up(log.snapshot())
        assert keys(palace, log, f"marker{n}")[0] == key
    assert log.read == 60
    palace.purge(log.snapshot())
    palace.rebuild(log.snapshot())
    assert (palace.verify(log.snapshot()), palace.stats()["bytes"]) == ([], 0)
    assert not folder.exists()


def test_opening_reads_only_the_tail(log, folder):
    expected = afresh(folder, log.fill(5))
    log.read = 0
    assert hits(Palace(folder, publish), log, "rusty pump") == expected
    assert log.read == 5


def test_segments_merge_in_tiers(palace, log, folder):
    assert (palace.stats()["segments"], palace.stats()["bytes"]) == (3, len(content(folder)))
    palace.catch_up(log.fill(1100).snapshot())
    assert len(files(folder)) == 1
    assert hits(palace, log, "rusty pump") == afresh(folder, log)


def test_a_long_tail_is_sealed_in_bounded_steps(palace, folder, monkeypatch):
    monkeypatch.setattr(chain, "BUILD_MAX_ENTRIES", 100)
    monkeypatch.setattr(chain, "MERGE_MAX_ROWS", 500)
    steps = []
    palace.catch_up(Log().fill(1200).snapshot(), lambda *step: steps.append(step))
    assert steps == [(done, 1200) for done in range(100, 1201, 100)]
    assert [len(segment_file.decode(container.read(path))) for path in files(folder)] == [400, 400, 400]


def test_a_stretch_with_many_terms_is_built_in_parts(log, folder, monkeypatch):
    expected = afresh(folder, log)
    monkeypatch.setattr(hologram, "PART_MAX_TERMS", 32)
    monkeypatch.setattr(hologram, "PART_MAX_TRIGRAMS", 64)
    assert afresh(folder, log) == expected


def test_edits_and_deletions_hold_through_seals_merges_and_purges(folder):
    chance, log, state = random.Random(2), Log(), {}
    palaces = [Palace(folder, publish), Palace(folder, publish)]
    for _ in range(40):
        for _ in range(chance.choice([1, 30, 700])):
            key = chance.randrange(1500)
            state[key] = chance.choice(["oboe", "tuba", None])
            log.put(key, state[key] and note(state[key]))
        palace = chance.choice(palaces)
        chance.choice([palace.catch_up, palace.catch_up, palace.purge])(log.snapshot())
        assert sorted(keys(chance.choice(palaces), log, "oboe")) == sorted(k for k in state if state[k] == "oboe")


DAMAGE = {
    "is cut short": lambda data: b"",
    "is damaged": lambda data: data[: len(data) // 2],
    "is damaged: its checksum": lambda data: data[:5000] + bytes(50_000) + data[55_000:],
    "has format 3": lambda data: data[:8] + b"\3" + data[9:],
    "another text analysis": lambda data: resealed(data.replace(b" snowball ", b" snowfall ")),
}


def resealed(data):
    body = data[: int.from_bytes(data[16:24], "little")]
    sums = b"".join(blake3(body[start : start + 16_384]).digest(8) for start in range(0, len(body), 16_384))
    return body + sums + blake3(sums).digest()


@pytest.mark.parametrize("complaint", DAMAGE)
def test_an_unusable_segment_is_reported_and_replaced_even_while_mapped(palace, log, folder, complaint):
    expected = hits(palace, log, "rusty pump")
    victim = files(folder)[1]
    victim.write_bytes(DAMAGE[complaint](victim.read_bytes()))
    [problem] = Palace(folder, publish).verify(log.snapshot())
    assert complaint in problem
    log.read = 0
    assert hits(palace, log, "rusty pump") == expected
    assert (log.read, palace.verify(log.snapshot())) == (1100, [])


@pytest.mark.parametrize("size", [10, 2000, 3300])
def test_segments_of_another_log_are_never_served(palace, log, folder, size):
    keys(palace, log, "pump")
    other = Log("other")
    for _ in range(size):
        other.add("oboe")
    assert "another log" in Palace(folder, publish).verify(other.snapshot())[0]
    assert (keys(palace, other, "pump"), len(keys(palace, other, "oboe"))) == ([], size)


def test_a_restored_log_that_went_another_way_is_indexed_again(log, folder):
    restored = Log().fill(3000)
    for key in range(400):
        restored.put(9000 + key, note("oboe"))
    assert hits(Palace(folder, publish), restored, "oboe pump") == afresh(folder, restored, "oboe pump")


def test_an_older_snapshot_gets_its_own_answer_and_spares_newer_segments(palace, log, folder):
    older = log.snapshot()
    log.put(0, note("oboe"))
    palace.catch_up(log.fill(1100).snapshot())
    newer = set(files(folder))
    for reader in (palace, Palace(folder, publish)):
        assert hits(reader, older, "oboe pump") == afresh(folder, older, "oboe pump")
    assert newer <= set(files(folder))
    log.read = 0
    assert (keys(Palace(folder, publish), log, "oboe"), log.read) == ([0], 0)
    assert set(files(folder)) == newer


def test_a_deleted_folder_comes_back(palace, log, folder):
    expected = hits(palace, log, "rusty pump")
    shutil.rmtree(folder)
    assert hits(palace, log, "rusty pump") == expected
    assert palace.stats()["segments"] == 1


def test_rebuild_reads_everything_and_close_can_be_repeated(palace, log, folder):
    expected, log.read = hits(palace, log, "rusty pump"), 0
    palace.rebuild(log.snapshot())
    palace.close()
    palace.close()
    assert (hits(palace, log, "rusty pump"), log.read, len(files(folder))) == (expected, 3300, 1)


def test_search_goes_on_from_memory_until_the_disk_has_room(folder):
    writers = [full_disk]
    palace, log = Palace(folder, lambda *file: writers[-1](*file)), Log().fill(1500)
    palace.catch_up(log.snapshot())
    keys(palace, log, "pump")
    wanted, log.read = log.add("oboe"), 0
    assert (keys(palace, log, "oboe"), log.read, files(folder)) == ([wanted], 1, [])
    writers.append(publish)
    palace.catch_up(log.fill(1100).snapshot())
    assert len(files(folder)) == 1


def test_a_folder_that_cannot_be_made_stops_only_purge(palace, folder):
    folder.touch()
    log = Log().fill(1500)
    palace.catch_up(log.snapshot())
    assert hits(palace, log, "rusty pump") == afresh(folder, log)
    with pytest.raises(FileExistsError):
        palace.purge(log.snapshot())


def with_secret(palace, log):
    """Seals a secret, and returns its key and what it leaves in a file."""
    key = log.add("zanzibar", user="spy", speaker="Mata")
    palace.catch_up(log.fill(1100).snapshot())
    palace.catch_up(log.fill(1100).snapshot())
    code = hologram.encode_terms(["zanzibar", "@mata"]).tobytes()
    return key, [b"zanzibar", b"@mata", code, scope_hashes(Scope("spy"))[0].to_bytes(8, "little")]


@pytest.mark.parametrize("replacement", [None, note("harmless")])
def test_purge_leaves_no_trace_and_reads_only_the_tail(palace, log, folder, replacement):
    key, traces = with_secret(palace, log)
    assert all(trace in content(folder) for trace in traces)
    dirty, clean = files(folder)
    shutil.copy(dirty, folder / ".left-by-a-crash.tmp")
    log.put(key, replacement)
    log.read = 0
    palace.purge(log.snapshot())
    assert not any(trace in content(folder) for trace in traces)
    assert (log.read, files(folder)[1:]) == (1, [clean])
    assert hits(palace, log, "rusty pump") == afresh(folder, log)


def test_purge_on_a_full_disk_still_removes_the_traces(palace, log, folder):
    key, traces = with_secret(palace, log)
    log.put(key, None)
    with pytest.raises(OSError, match="No space"):
        Palace(folder, full_disk).purge(log.snapshot())
    assert not any(trace in content(folder) for trace in traces)


def test_a_writer_with_an_older_snapshot_cannot_bring_erased_terms_back(palace, log, folder):
    key, late = log.add("zanzibar"), Palace(folder, publish)
    assert keys(late, log, "zanzibar") == [key]
    before = log.fill(1100).snapshot()
    log.put(key, None)
    palace.purge(log.snapshot())
    late.catch_up(before)
    assert keys(late, before, "zanzibar") == [key]
    assert b"zanzibar" not in content(folder)
    late.catch_up(log.fill(1100).snapshot())
    assert b"zanzibar" not in content(folder)


def test_threads_share_a_palace(palace, folder):
    log = Log()
    snapshots = [log.fill(300).snapshot() for _ in range(16)]

    def work(snapshot):
        palace.catch_up(snapshot)
        return hits(palace, snapshot, "rusty pump")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, snapshots)) == [afresh(folder, snapshot) for snapshot in snapshots]


WRITER = """
    import os, signal, sys
    from pathlib import Path
    from palace_support import Log, keys, publish
    from mnemule.palace.index import Palace

    def publish_or_die(path, pieces):
        if sys.argv[2] == "during" and len(log.entries) > 4000:
            path.with_name(".half.tmp").write_bytes(pieces[0])
            os.kill(os.getpid(), signal.SIGKILL)
        publish(path, pieces)
        if sys.argv[2] == "after" and len(log.entries) > 4000:
            os.kill(os.getpid(), signal.SIGKILL)

    palace, log = Palace(Path(sys.argv[1]), publish_or_die), Log()
    for _ in range(4):
        palace.catch_up(log.fill(1100).snapshot())
        print(keys(palace, log, "rusty pump", limit=5))
    assert "numba" not in sys.modules
"""


def test_processes_share_a_folder(palace, folder):
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: run_python(WRITER, folder, "never"), range(3)))
    log = Log()
    expected = "".join(f"{[hit.key for hit in afresh(folder, log.fill(1100))[:5]]}\n" for _ in range(4))
    assert [(run.stdout, run.stderr) for run in runs] == [(expected, "")] * 3
    assert palace.verify(log.snapshot()) == []


@pytest.mark.parametrize("moment", ["during", "after"])
def test_a_writer_killed_in_a_merge_is_cleaned_up_after(palace, folder, moment):
    assert run_python(WRITER, folder, moment).returncode == -signal.SIGKILL
    log = Log().fill(4400)
    assert hits(palace, log, "rusty pump") == afresh(folder, log)
    assert [path for path in folder.iterdir() if path.name != "lock"] == files(folder)[:1]


def test_golden_bytes(monkeypatch):
    """If this fails, raise FORMAT_VERSION or ANALYSIS_VERSION, and update docs/internals/format-index.md."""
    monkeypatch.setattr(segment_file, "_ANALYSIS", "golden")
    log = Log()
    log.add("Did I fix pump NV-7 yesterday?", run="r", speaker="Ann", last_day=739_000)
    log.put(5, None)
    data = b"".join(segment_file.encode(builder.build(log.snapshot(), 0, 2)))
    assert data[:32] == b"MNEMIDX\n\x02\x00\x00\x00\x3d\x01\x00\x00\x80\x06\x00\x00\x00\x00\x00\x00\x83\xa8analys"
    assert (len(data), data[-32:].hex()) == (1704, "1386e678a92cfbdf761ede5b1d035273e73b6354f50967978cff61aa8c669501")
