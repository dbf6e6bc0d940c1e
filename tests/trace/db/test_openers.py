"""Who opens a store: a reader that must change nothing, a forked child, and root."""

import os
import subprocess
import sys

import pytest
from helpers import add, cli, contents, hits, texts
from trace_support import small_disk

from mnemule import Memory, StorageError, UsageError

NOBODY = 65534

CHANGES = {
    "add": lambda a, note, folder: add(a, "Another."),
    "delete": lambda a, note, folder: a.delete(note),
    "erase": lambda a, note, folder: a.erase(note),
    "reset": lambda a, note, folder: a.reset(),
    "sync": lambda a, note, folder: a.sync(folder / "stick"),
    "rotate": lambda a, note, folder: a.rotate_key(),
    "repair": lambda a, note, folder: a.verify(repair=True),
    "reindex": lambda a, note, folder: a.reindex(),
    "checkpoint": lambda a, note, folder: a.checkpoint("now"),
    "branch": lambda a, note, folder: a.branch("trial"),
    "event": lambda a, note, folder: a.record_event("error", "It broke.", user_id="u"),
    "rename": lambda a, note, folder: Memory(folder / "a", read_only=True, name="b"),
    "encoder": lambda a, note, folder: Memory(folder / "a", read_only=True, encoder="minilm"),
}


def letters(batch):
    return [[text.count(letter) + 0.1 for letter in "abcdefghijklmnopqrstuvwxyz"] for text in batch]


@pytest.mark.parametrize("change", CHANGES)
def test_a_read_only_opener_is_refused_every_change(node, tmp_path, change):
    with node("a") as a:
        note = add(a, "Pump 3 is in bay 2.")
    before = contents(tmp_path)
    with Memory(tmp_path / "a", read_only=True) as a, pytest.raises(UsageError, match="read-only"):
        CHANGES[change](a, note, tmp_path)
    assert contents(tmp_path) == before


def test_a_read_only_opener_reads_all_and_writes_no_index(node, tmp_path):
    with node("a", encoder=letters) as a:
        a.add([f"Reading {n}" for n in range(1500)], user_id="u", infer=False)
        add(a, "Pump 3 is in bay 2.")
    for path in (tmp_path / "a" / "index").rglob("*.seg"):
        path.unlink()
    before = contents(tmp_path / "a")
    with Memory(tmp_path / "a", read_only=True, encoder=letters) as a:
        assert (hits(a, "pump")[0], a.verify()["ok"], a.status()["notes"]) == ("Pump 3 is in bay 2.", True, 1501)
        assert "bay 2" in a.context("Where is pump 3?", user_id="u")
        a.export(tmp_path / "export.jsonl")
        a.backup(tmp_path / "copy")
    assert contents(tmp_path / "a") == before
    assert len(texts(node("copy"))) == 1501


def test_a_read_only_opener_follows_a_writer_and_makes_no_store(node, tmp_path):
    with pytest.raises(StorageError, match="no store"):
        Memory(tmp_path / "a", read_only=True)
    assert not (tmp_path / "a").exists()
    node("a").close()
    reader, writer = node("a", read_only=True), node("a")
    writer.erase(add(writer, "Gone."))
    add(writer, "Kept.")
    assert texts(reader) == ["Kept."]


def test_a_card_that_has_turned_read_only_can_be_read_and_backed_up(tmp_path):
    with small_disk(tmp_path / "card") as card:
        cli("--store", card.path / "a", "add", "Pump 3 is in bay 2.")
        subprocess.run(["mount", "-o", "remount,ro", card.path], check=True)
        assert "bay 2" in cli("--store", card.path / "a", "search", "pump").stdout
        assert "read-only" in cli("--store", card.path / "a", "add", "More.", code=1).stderr
        cli("--store", card.path / "a", "backup", tmp_path / "copy")
    assert "bay 2" in cli("--store", tmp_path / "copy", "list").stdout


FORKS = """
import os, signal, threading, warnings
from mnemule import Memory
warnings.simplefilter("ignore")
def letters(batch):
    return [[text.count(letter) + 0.1 for letter in "abcdefghijklmnopqrstuvwxyz"] for text in batch]
memory, stop = Memory("a", encoder=letters, durability="normal"), threading.Event()
def repeat(work):
    while not stop.is_set():
        work()
jobs = [
    lambda: memory.add([f"Pump {os.urandom(2).hex()} is in bay 2." for _ in range(20)], user_id="busy"),
    lambda: memory.search(f"pump {os.urandom(2).hex()}", user_id="busy"),
    lambda: memory.sync("stick"),
]
threads = [threading.Thread(target=repeat, args=[job]) for job in jobs]
for thread in threads:
    thread.start()
codes = []
for n in range(8):
    stop.wait(0.03)
    if not (child := os.fork()):
        signal.alarm(60)
        memory.add(f"child {n}", user_id="u")
        memory.sync("stick")
        found = memory.search("child", user_id="u")["results"]
        memory.close()
        os._exit(0 if found else 1)
    codes.append(os.waitpid(child, 0)[1])
stop.set()
for thread in threads:
    thread.join()
print(codes, len(memory.get_all(user_id="u")["results"]), memory.verify()["ok"])
"""

FORK_WITHIN_A_CALL = """
import os
from mnemule import Memory, StorageError
def fork(task, done, total):
    if not (child := os.fork()):
        try:
            Memory("a")
        except StorageError as error:
            print(error, flush=True)
        os._exit(0)
    os.waitpid(child, 0)
memory = Memory("a", progress=fork)
memory.add("A note.", user_id="u")
memory.export("export.jsonl")
"""


def run(script, folder):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=folder, timeout=200)
    assert done.stderr == ""
    return done.stdout


def test_a_fork_while_other_threads_write_search_and_sync_hangs_nobody(tmp_path):
    assert run(FORKS, tmp_path) == f"{[0] * 8} 8 True\n"


def test_a_child_that_was_forked_within_a_call_gets_an_error(tmp_path):
    assert "forked during a call" in run(FORK_WITHIN_A_CALL, tmp_path)


@pytest.mark.skipif(os.geteuid() != 0, reason="giving files to another user takes root")
@pytest.mark.parametrize(
    "command",
    [["sync", "stick"], ["erase", "--user", "p"], ["key", "rotate"], ["branch", "x"], ["reindex"], ["search", "x"]],
    ids=lambda words: words[0],
)
def test_a_command_under_sudo_leaves_every_file_to_the_owner(node, tmp_path, command):
    with node("a") as a:
        a.add([f"Reading {n}" for n in range(1100)], user_id="p", infer=False)
    for path in [*(tmp_path / "a").rglob("*lock*"), *(tmp_path / "a").rglob("*.seg")]:
        path.unlink()
    (outside := tmp_path / "outside").write_text("root's own")
    for path in (tmp_path / "a", *(tmp_path / "a").rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    (tmp_path / "a" / "link").symlink_to(outside)
    cli("--store", tmp_path / "a", *command, cwd=tmp_path)
    assert [path.name for path in (tmp_path / "a").rglob("*") if path.stat().st_uid != NOBODY] == ["link"]
