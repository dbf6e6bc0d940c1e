"""The store under threads, processes, kills, full disks and damage."""

import multiprocessing
import os
import resource
import secrets
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import ANY

import pytest
from core_support import damage
from helpers import add, converge, hits, holds, texts

from mnemule import DamagedError, DiskFullError, Memory, StorageError, UsageError
from mnemule.trace.db import environment

WRITER = """
import sys
from mnemule import Memory
from mnemule.trace.db import environment
environment.MAP_START_BYTES = 1 << 18
folder, label, count, padding = sys.argv[1:]
with Memory(folder) as memory:
    for n in range(int(count)):
        added = memory.add(f"{label} {n} " + "x" * int(padding), user_id="u", infer=False)
        print(added["results"][0]["id"], flush=True)
"""


def writer(folder, label, count, padding=0):
    command = [sys.executable, "-c", WRITER, folder, label, str(count), str(padding)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder.parent)


@contextmanager
def no_room_beyond(size):
    """Makes the system refuse to grow any file past this size, as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_store_remembers_itself_and_keeps_its_secrets_private(node, tmp_path):
    a = node("a")
    note, key, status = add(a, "kept"), a.fleet_key(), a.status()
    a.close()
    a.close()
    with pytest.raises(UsageError, match="closed"):
        a.get(note)
    a = node("a")
    assert (a.get(note)["memory"], a.fleet_key(), a.status()["node_id"]) == ("kept", key, status["node_id"])
    for name in (".", "keys", "trace-1/data.mdb"):
        assert (tmp_path / "a" / name).stat().st_mode & 0o077 == 0


def test_two_opens_in_one_process_see_each_other(node):
    first, second = node("a"), node("a", durability="normal")
    add(first, "from the first")
    assert hits(second, "first") == ["from the first"]
    first.close()
    add(second, "from the second")
    assert len(texts(second)) == 2


def test_the_default_store_is_in_mnemule_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MNEMULE_HOME", str(tmp_path / "home"))
    with Memory() as memory:
        assert memory.status()["path"] == str(tmp_path / "home")


def test_threads_write_and_read_while_the_map_grows(node, monkeypatch):
    monkeypatch.setattr(environment, "MAP_START_BYTES", 1 << 18)
    a = node("a", durability="normal")

    def work(thread):
        for n in range(25):
            note = add(a, f"thread{thread} note{n} " + "x" * 20_000, infer=False)
            assert a.search(f"thread{thread} note{n}", user_id="u", limit=1)["results"][0]["id"] == note

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (len(texts(a)), a.verify()["ok"]) == (100, True)


def test_processes_create_share_and_outgrow_one_store(tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "MAP_START_BYTES", 1 << 18)
    writers = [writer(tmp_path / "a", label, 30, 30_000) for label in ("p", "q")]
    with Memory(tmp_path / "a") as memory:
        ids = [line.strip() for process in writers for line in process.communicate()[0].splitlines()]
        assert (len(ids), all(map(memory.get, ids)), memory.verify()["ok"]) == (60, True, True)


def test_acknowledged_writes_survive_a_kill(node, tmp_path):
    a, acknowledged = node("a"), []
    for run in range(3):
        with writer(tmp_path / "a", f"run{run}", 10**9) as process:
            acknowledged += [process.stdout.readline().strip() for _ in range(10 + 7 * run)]
            process.kill()
    assert all(map(a.get, acknowledged))
    assert a.verify()["ok"]


def test_erasing_rewrites_the_store_under_another_process(node, tmp_path):
    a = node("a")
    doomed = [add(a, f"Quillfeather {n}") for n in range(5)]
    with writer(tmp_path / "a", "busy", 300) as process:
        ids = []
        for note in doomed:
            ids.append(process.stdout.readline().strip())
            a.erase(note)
        ids += process.stdout.read().split()
    assert (process.returncode, len(ids), all(map(a.get, ids))) == (0, 300, True)
    assert not holds(tmp_path / "a", "Quillfeather")
    assert len(list((tmp_path / "a").glob("trace-*"))) == 1


def add_in_child(folder):
    with Memory(folder) as memory:
        add(memory, "from the child")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_open_the_store(node, tmp_path):
    a = node("a")
    child = multiprocessing.get_context("fork").Process(target=add_in_child, args=[tmp_path / "a"])
    child.start()
    child.join()
    add(a, "from the parent")
    assert texts(a) == ["from the child", "from the parent"]


def test_a_full_disk_refuses_the_write_and_leaves_the_store_whole(node):
    a = node("a")
    add(a, "before")
    with no_room_beyond(300_000), pytest.raises(DiskFullError, match="full"):
        a.add([secrets.token_hex(50_000) for _ in range(10)], user_id="u")
    add(a, "after")
    assert (texts(a), a.verify()["ok"]) == (["after", "before"], True)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_without_room_to_rewrite_erased_text_is_hidden_at_once_and_removed_later(small_disk, stick):
    with Memory(small_disk / "a") as a:
        secret = add(a, "Quillfeather")
        add(a, secrets.token_hex(400_000))
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 200_000))
        assert a.erase(secret) == {"erased": 1, "rewrite_pending": True, "state": "erased", "id": ANY}
        assert (a.get(secret), hits(a, "Quillfeather"), a.status()["rewrite_pending"]) == (None, [], True)
        with pytest.raises(DiskFullError):
            add(a, secrets.token_hex(400_000))
        (small_disk / "filler").unlink()
        a.sync(stick)
        assert (a.status()["rewrite_pending"], holds(small_disk, "Quillfeather"), len(texts(a))) == (False, False, 1)


def test_a_full_or_read_only_stick_is_still_read(node, small_disk):
    a, b, c = node("a"), node("b"), node("c")
    add(a, "on the stick")
    a.sync(small_disk)
    add(b, secrets.token_hex(2_000_000))
    (small_disk / "filler").write_bytes(bytes(2_000_000))
    with pytest.raises(DiskFullError, match="make room"):
        b.sync(small_disk)
    assert "on the stick" in texts(b)
    assert not list(small_disk.glob(".*"))
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    report = c.sync(small_disk)
    assert (texts(c), "read-only" in report["skipped"][0]["reason"]) == (["on the stick"], True)


def test_a_newer_format_is_refused(node, tmp_path):
    node("a").close()
    (tmp_path / "a" / "format").write_text("mnemule store 3\n")
    with pytest.raises(StorageError, match=r"format 3.*upgrade"):
        node("a")


def test_a_file_in_the_way_and_a_lost_key_are_named(node, tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(StorageError, match="file"):
        Memory(tmp_path / "file")
    node("a").close()
    (tmp_path / "a" / "keys").unlink()
    with pytest.raises(DamagedError, match="keys is missing"):
        add(Memory(tmp_path / "a"), "x")


@pytest.mark.parametrize("share", [0, 0.1, 0.5])
def test_a_cut_file_is_an_error_and_no_crash(node, tmp_path, share):
    a = node("a")
    a.add([f"note {n}" for n in range(2000)], user_id="u")
    a.close()
    path = tmp_path / "a" / "trace-1" / "data.mdb"
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(DamagedError, match="damaged"):
        node("a").export(tmp_path / "export")


@pytest.fixture
def damaged(node, stick, tmp_path):
    a, b = node("a"), node("b")
    ids = [add(a, text) for text in ("The valve is shut.", "Impellers: blue crate.", "The gate sticks.")]
    converge(stick, a, b)
    a.close()
    damage(tmp_path / "a", "Impellers: blue")
    return node("a"), b, ids[1]


def test_a_damaged_op_is_reported_and_never_served(damaged):
    a, _, note = damaged
    assert (hits(a, "blue crate"), texts(a)) == ([], ["The gate sticks.", "The valve is shut."])
    with pytest.raises(DamagedError, match="verify --repair"):
        a.get(note)
    assert a.verify() == {"ok": False, "problems": ["change 2 of a is damaged"], "repaired": []}


def test_an_export_saves_what_is_sound_and_says_what_it_left_out(damaged, tmp_path):
    with pytest.raises(DamagedError, match=r"wrote .* left out"):
        damaged[0].export(tmp_path / "export")
    assert (tmp_path / "export").read_text().count('"type":"note"') == 2


def test_repair_takes_it_back_from_the_spool_last_used(damaged):
    a, b, _ = damaged
    assert a.verify(repair=True) == {"ok": True, "problems": [], "repaired": ["change 2 of a is damaged"]}
    assert (hits(a, "blue crate"), a.digest()) == (["Impellers: blue crate."], b.digest())


@pytest.mark.parametrize("way", ["mesh", "addressed"])
def test_without_a_spool_the_next_peer_mends_it(damaged, stick, tmp_path, way):
    a, b, _ = damaged
    shutil.rmtree(stick)
    assert (a.verify(repair=True)["ok"], a.status()["damaged_ops"]) == (False, 1)
    if way == "mesh":
        a.sync(b)
    else:
        for memory, peer in ((a, "b"), (b, "a"), (a, "b")):
            memory.sync(inbox=tmp_path / f"from-{peer}", outbox=tmp_path / f"from-{'ab'.replace(peer, '')}", peer=peer)
    assert (a.verify()["ok"], hits(a, "blue crate")) == (True, ["Impellers: blue crate."])


def test_a_deleted_note_stays_away_when_its_delete_is_damaged(node, tmp_path):
    a = node("a")
    note = add(a, "old")
    a.update(note, "newer text")
    a.close()
    damage(tmp_path / "a", "newer text")
    assert texts(node("a")) == []


def test_deleting_the_index_loses_nothing_and_opening_rebuilds_nothing(node, tmp_path):
    a = node("a")
    a.add([f"reading {n}" for n in range(3000)], user_id="u", infer=False)
    a.close()
    files = {path: path.stat().st_ino for path in (tmp_path / "a" / "index").iterdir()}
    assert hits(node("a"), "reading 1234")[0] == "reading 1234"
    assert {path: path.stat().st_ino for path in (tmp_path / "a" / "index").iterdir()} == files
    shutil.rmtree(tmp_path / "a" / "index")
    assert hits(node("a"), "reading 2345")[0] == "reading 2345"


def test_a_backup_takes_the_packs_and_the_model_along(node, tmp_path):
    a = node("a")
    for name in ("packs/site.toml", "model-1f/onnx/model.onnx"):
        (tmp_path / "a" / name).parent.mkdir(parents=True)
        (tmp_path / "a" / name).write_text(name)
    a.backup(tmp_path / "copy")
    assert (tmp_path / "copy" / "packs/site.toml").read_text() == "packs/site.toml"
    assert (tmp_path / "copy" / "model-1f/onnx/model.onnx").read_text() == "model-1f/onnx/model.onnx"


def test_a_backup_of_a_busy_store_is_a_store_of_the_same_fleet(node, stick, tmp_path):
    a = node("a")
    with writer(tmp_path / "a", "busy", 200) as process:
        before = [process.stdout.readline().strip() for _ in range(20)]
        a.backup(tmp_path / "copy")
        process.stdout.read()
    restored = node("copy")
    assert all(map(restored.get, before))
    assert restored.verify()["ok"]
    add(restored, "after the restore")
    converge(stick, a, restored)
    assert len(texts(a)) == 201
    with pytest.raises(UsageError, match="new or empty"):
        a.backup(tmp_path / "copy")


@pytest.mark.parametrize(("content", "mode"), [("applications", 0o700), ("holiday photos", 0o755)])
def test_a_new_store_makes_a_folder_private_only_if_nothing_else_is_in_it(tmp_path, content, mode):
    (tmp_path / "a" / content).mkdir(parents=True)
    (tmp_path / "a").chmod(0o755)
    Memory(tmp_path / "a").close()
    assert (tmp_path / "a").stat().st_mode & 0o777 == mode
