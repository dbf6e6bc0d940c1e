"""A store on a full disk, or in little memory."""

import os
import random
import subprocess
import sys
from unittest.mock import ANY

import pytest
from helpers import MNEMULE, add, hits, holds, texts
from trace_support import small_disk, zero

from mnemule import DiskFullError, Memory
from mnemule.palace.index import Palace
from mnemule.palace.segments import builder

COMMANDS = {
    "erase": ["erase", "--user", "patient"],
    "backup": ["backup", "{disk}/backup"],
    "branch": ["branch", "trial"],
    "reindex": ["reindex"],
    "repair": ["verify", "--repair"],
    "sync": ["sync", "{disk}/../stick"],
}


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as mounted:
        yield mounted


def fill(memory, count, padding=""):
    memory.add([f"note {n}{padding}" for n in range(count)], user_id="u", infer=False)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_ends_with_an_error_or_does_its_job(disk, stick, command):
    with Memory(disk.path / "a") as a:
        fill(a, 1100)
        add(a, "Quillfeather has a rash.", "patient")
    words = [word.format(disk=disk.path) for word in COMMANDS[command]]
    for room in (0, 4096, 100_000):
        disk.leave(room)
        done = subprocess.run([MNEMULE, "--store", disk.path / "a", *words], capture_output=True, text=True)
        assert done.returncode == 0 or (done.returncode == 1 and "is full" in done.stderr), done.stderr
    disk.make_room()
    subprocess.run([MNEMULE, "--store", disk.path / "a", *words], capture_output=True, check=True)
    with Memory(disk.path / "a") as a:
        a.sync(stick)
        assert (len(texts(a)), a.verify()["ok"]) == (1100, True)
        assert holds(disk.path, "Quillfeather") == (command != "erase")


def test_a_reset_or_a_salvage_without_room_changes_nothing(disk):
    with Memory(disk.path / "a") as a:
        fill(a, 900)
        disk.leave(0)
        with pytest.raises(DiskFullError):
            a.reset()
    zero(disk.path / "a", [0, 1])
    with Memory(disk.path / "a") as a:
        disk.leave(100_000)
        with pytest.raises(DiskFullError):
            a.verify(repair=True)
        disk.make_room()
        assert (a.verify(repair=True)["ok"], len(texts(a))) == (True, 900)


def test_a_failed_commit_leaves_nothing_for_a_salvage_to_prefer(disk):
    with Memory(disk.path / "a") as a:
        fill(a, 50)
        disk.leave(60_000)
        with pytest.raises(DiskFullError):
            a.add([f"refused {n} " + "x" * 300 for n in range(400)], user_id="u", infer=False)
        disk.make_room()
        a.add([f"later {n}" for n in range(5)], user_id="u", infer=False)
        before = texts(a)
    zero(disk.path / "a", [0, 1])
    with Memory(disk.path / "a") as a:
        a.verify(repair=True)
        assert set(texts(a)) >= set(before)
        assert a.verify()["ok"]


def test_retention_frees_the_disk_beside_an_idle_process_which_then_goes_on(disk):
    with Memory(disk.path / "a") as a:
        fill(a, 400, " " + "x" * 5000)
    script = "import mnemule; m = mnemule.Memory('a'); print(flush=True); input(); print(m.status()['notes'])"
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=disk.path) as idle:
        idle.stdout.readline()
        before = disk.free()
        with Memory(disk.path / "a") as a:
            assert not a.retain(max_count=100, include_notes=True)["rewrite_pending"]
        assert disk.free() - before > 300 * 5000
        assert idle.communicate("\n")[0] == "100\n"


@pytest.mark.parametrize("error", [MemoryError(), DiskFullError("no room")])
def test_a_write_that_was_committed_is_not_reported_as_failed(node, monkeypatch, caplog, error):
    def fail(*_):
        raise error

    a = node("a")
    with monkeypatch.context() as patch:
        patch.setattr(Palace, "catch_up", fail)
        patch.setattr(Palace, "purge", fail)
        add(a, "The gate sticks.")
        assert a.erase(add(a, "Quillfeather")) == {"erased": 1, "rewrite_pending": True, "state": "erased", "id": ANY}
    assert (hits(a, "gate"), "search index" in caplog.text) == (["The gate sticks."], True)


def test_small_edits_of_long_notes_are_indexed_in_bounded_pieces(node, monkeypatch):
    monkeypatch.setattr(builder, "BUILD_MAX_CHARS", 20_000)
    sizes, indexed = [], builder._indexed

    def measured(keys, documents):
        sizes.append(sum(len(document.text) for document in documents))
        return indexed(keys, documents)

    monkeypatch.setattr(builder, "_indexed", measured)
    a = node("a")
    manuals = [f"manual{n} " + "valve " * 1000 for n in range(20)]
    for added in a.add(manuals, user_id="u", infer=False)["results"]:
        a.update(added["id"], metadata={"read": True})
    assert [hits(a, f"manual{n}")[0] for n in range(20)] == manuals
    assert 0 < max(sizes) <= 20_000


def test_30_mb_of_documents_are_added_and_found_within_400_mb(tmp_path):
    draw = random.Random(1)
    words = ["".join(draw.choices("abcdefghijklmnoprstu", k=draw.randint(3, 8))) for _ in range(20_000)]
    documents = [f"manual{n} " + " ".join(draw.choices(words, k=8000)) for n in range(600)]
    (tmp_path / "documents").write_text("\n".join(documents))
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))\n"
        "from mnemule import Memory\n"
        "memory = Memory('a'); memory.add(open('documents').read().splitlines(), user_id='u', infer=False)\n"
        "best = memory.search('manual599', user_id='u')['results'][0]['memory']\n"
        "print(best[:9], memory.status()['index']['bytes'] > 0)"
    )
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path, env=env)
    assert (done.stdout, done.stderr) == ("manual599 True\n", "")
