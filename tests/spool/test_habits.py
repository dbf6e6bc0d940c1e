"""What carriers, cloud drives and other users do to a spool's files and folders."""

import errno
import os
import shutil

import pytest
from helpers import add, contents, converge, texts
from spool_support import NOBODY, SECRET, largest, needs_root, readable_with, reasons, warnings, without_roots_rights

from mnemule import Memory
from mnemule.node.base.home import Host
from mnemule.spool.compaction import TIER_FAN_IN
from mnemule.spool.files import LocalFiles, publish

KEPT = "The gate sticks."
RENAMINGS = [
    "{stem} (2).mne",
    "{stem}.sync-conflict-20260102-030405-AAAAAAA.mne",
    "{stem} (Ines's conflicted copy 2026-01-02).mne",
    "Copy of {stem}.mne",
    "{stem}.mne.conflict1",
    "{upper}.MNE",
    "{stem:.6}~1.MNE",
    "{stem} \udcff.mne",
]


def renamed(path, pattern):
    return path.with_name(pattern.format(stem=path.stem, upper=path.stem.upper()))


def copy_over(source, target):
    shutil.copytree(source, target, dirs_exist_ok=True)


class WriteOnce(LocalFiles):
    """A folder from which no finished file can be removed."""

    def remove(self, path):
        if path.suffix == ".mne":
            raise PermissionError(errno.EPERM, os.strerror(errno.EPERM), str(path))
        super().remove(path)


@pytest.mark.parametrize("pattern", RENAMINGS)
def test_a_renamed_file_is_read_counted_and_purged(node, stick, pattern):
    a, b = node("a"), node("b")
    secret = add(a, SECRET)
    add(a, KEPT)
    a.sync(stick)
    for path in contents(stick):
        path.rename(renamed(path, pattern))
    assert b.sync(stick) == {"received": 2, "sent": 0, "skipped": []}
    b.erase(secret)
    assert b.sync(stick)["skipped"] == []
    assert "Quillfeather" not in readable_with(a.fleet_key(), stick)
    converge(stick, a, late := node("late"))
    assert texts(late) == [KEPT]


def test_a_conflict_copy_goes_and_its_original_stays(node, stick):
    a = node("a")
    add(a, KEPT * 50)
    a.sync(stick)
    before = contents(stick)
    shutil.copy(largest(stick), renamed(largest(stick), RENAMINGS[0]))
    a.sync(stick)
    assert contents(stick) == before


def test_a_carrier_that_renames_every_file_causes_no_churn(node, stick):
    a = node("a")
    for number in range(3 * TIER_FAN_IN):
        add(a, f"Reading {number}.")
        a.sync(stick)
        for path in stick.glob("*.mne"):
            path.rename(renamed(path, "{upper}.MNE"))
    before = contents(stick)
    a.sync(stick)
    assert contents(stick) == before
    assert len(before) <= TIER_FAN_IN + 1


@pytest.mark.parametrize(
    "pattern",
    [
        ".{stem}.mne.Xa3b9k",
        "~syncthing~{stem}.mne.tmp",
        "{stem}.mne.1a2b3c.partial",
        "FSCK0000.REC",
        ".stversions/{stem}~20260102-030405.mne",
        ".Trash-1000/files/{stem}.mne",
    ],
)
def test_another_programs_copy_stays_until_it_holds_erased_text(node, stick, pattern):
    a = node("a")
    secret = add(a, SECRET * 20)
    a.sync(stick)
    copy = stick / pattern.format(stem=largest(stick).stem)
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(largest(stick), copy)
    assert (a.sync(stick)["skipped"], copy.exists()) == ([], True)
    a.erase(secret)
    assert (a.sync(stick)["skipped"], copy.exists()) == ([], False)


def test_litter_is_neither_reported_nor_removed(node, stick):
    a = node("a")
    secret = add(a, SECRET)
    a.sync(stick)
    stem = largest(stick).stem
    names = [".DS_Store", "Thumbs.db", f"._{stem}.mne", f"{stem}.mne.sha256", f"{stem}.jpg", "eeg.mne", "FILE0001.CHK"]
    for name in names:
        (stick / name).write_bytes(b"Someone else's bytes. " * 10)
    (stick / f"{'0' * 32}.mne").mkdir()
    os.mkfifo(stick / f"{'1' * 32}.mne")
    a.erase(secret)
    assert a.sync(stick)["skipped"] == []
    assert all((stick / name).exists() for name in names)


@pytest.mark.parametrize("pattern", [".{stem}.mne.icloud", "{stem}.mne.nextcloud"])
def test_a_placeholder_is_reported_until_its_file_is_fetched(node, stick, pattern):
    a, b = node("a"), node("b")
    add(a, KEPT * 50)
    a.sync(stick)
    path = largest(stick)
    data, stub = path.read_bytes(), renamed(path, pattern)
    path.rename(stub).write_bytes(b"a stub")
    assert "placeholder" in reasons(b.sync(stick))
    assert "placeholder" in warnings(b)
    stub.rename(path).write_bytes(data)
    assert (b.sync(stick)["received"], warnings(b)) == (1, "")


@pytest.mark.parametrize("way", ["folder", "hub", "addressed"])
def test_a_server_that_never_deletes_stops_growing_and_its_erased_text_is_reported(node, tmp_path, way):
    nodes, server = {"a": node("a"), "b": node("b")}, tmp_path / "server"
    server.mkdir()

    def rounds(count):
        for name, other in count * [("a", "b"), ("b", "a")]:
            local = tmp_path / f"at-{name}"
            copy_over(server, local)
            if way == "addressed":
                nodes[name].sync(inbox=local / other, outbox=local / name, peer=other)
            else:
                nodes[name].sync(inbox=local, outbox=local / name if way == "hub" else local)
            copy_over(local, server)

    secret = add(nodes["a"], SECRET)
    for number in range(2 * TIER_FAN_IN):
        add(nodes["a"], f"Reading {number}.")
        rounds(1)
    assert warnings(nodes["a"]) == ""
    nodes["a"].erase(secret)
    rounds(3)
    settled = contents(server)
    rounds(3)
    assert contents(server) == settled
    assert all("erased text, and came back" in warnings(memory) for memory in nodes.values())
    for folder in (server, tmp_path / "at-a", tmp_path / "at-b"):
        for path in contents(folder):
            path.unlink()
    rounds(2)
    assert (warnings(nodes["a"]), len(texts(nodes["b"]))) == ("", 2 * TIER_FAN_IN)


def test_files_that_cannot_be_removed_block_nothing_and_are_not_written_again(node, stick):
    a = node("a", host=Host(files=WriteOnce()))
    secret = add(a, SECRET)
    for number in range(2 * TIER_FAN_IN):
        add(a, f"Reading {number}.")
        a.sync(stick)
    a.erase(secret)
    assert "still holds erased text" in reasons(a.sync(stick))
    a.sync(stick)
    settled = contents(stick)
    for _ in range(3):
        a.sync(stick)
    assert contents(stick) == settled
    assert "still holds erased text" in warnings(a)
    (b := node("b")).sync(stick)
    assert len(texts(b)) == 2 * TIER_FAN_IN
    assert "Quillfeather" not in readable_with(a.fleet_key(), stick)
    a.sync(stick)
    assert warnings(a) == ""


def test_a_linked_share_is_read_and_a_broken_link_is_reported(node, stick, tmp_path):
    a, b = node("a"), node("b")
    add(a, KEPT)
    a.sync(tmp_path / "elsewhere")
    for name, target in {"a": tmp_path / "elsewhere", "up": stick, "me": stick / "b", "loop": stick / "loop"}.items():
        (stick / name).symlink_to(target)
    (stick / "gone").symlink_to(tmp_path / "unplugged")
    report = b.sync(inbox=stick, outbox=stick / "b")
    assert [entry["file"] for entry in sorted(report["skipped"], key=str)] == [str(stick / "gone"), str(stick / "loop")]
    assert (texts(b), report["sent"]) == ([KEPT], 0)


@needs_root
def test_an_unreadable_folder_is_reported_and_stops_nothing(node, stick, tmp_path):
    a, b = node("a"), node("b")
    add(a, KEPT)
    a.sync(inbox=stick, outbox=stick / "a")
    for name in ("private", "lost+found"):
        (stick / name).mkdir(mode=0o700)
        os.chown(stick / name, NOBODY, NOBODY)
    done = without_roots_rights("--store", tmp_path / "b", "sync", "--inbox", stick, "--outbox", stick / "b")
    assert (done.returncode, done.stderr.count("Skipped"), texts(b)) == (0, 1, [KEPT])
    assert "private: unreadable" in warnings(b)


@needs_root
def test_a_read_only_stick_is_read_and_its_erased_text_is_reported(node, stick, tmp_path):
    a, b = node("a"), node("b")
    add(a, SECRET, "ines")
    add(a, KEPT)
    a.sync(stick)
    b.erase(user_id="ines")
    os.chown(stick, NOBODY, NOBODY)
    assert "read-only" in without_roots_rights("--store", tmp_path / "b", "sync", stick).stderr
    assert (texts(b), "read-only" in warnings(b)) == ([KEPT], True)
    stick.rename(tmp_path / "pocket")
    assert ("read-only" in warnings(b), "still holds erased text" in warnings(b)) == (False, True)


@needs_root
def test_what_root_makes_goes_to_the_owner_of_the_folder(node, stick):
    os.chown(stick, NOBODY, NOBODY)
    add(a := node("a"), KEPT)
    a.sync(stick / "spool")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in stick.rglob("*")} == {(NOBODY, NOBODY)}


def test_a_file_is_flushed_before_and_after_its_rename(tmp_path):
    flushed = []

    class Watched(LocalFiles):
        def flush(self, path):
            flushed.append((path.name, path.read_bytes()))

    publish(Watched(), tmp_path / "file", [b"whole"])
    assert flushed == [(".file.tmp", b"whole"), ("file", b"whole")]


@pytest.mark.parametrize("first", ["top", "below"])
def test_sites_that_use_a_sticks_top_and_a_folder_on_it_meet(node, stick, tmp_path, first):
    places = {"top": stick, "below": stick / "mnemule"}
    here, there = places.pop(first), *places.values()
    a, b = node("a"), node("b")
    with Memory(tmp_path / "stranger") as stranger:
        add(stranger, "Another fleet's.")
        stranger.sync(stick / "theirs")
    secret = add(a, SECRET)
    a.sync(here)
    add(b, KEPT)
    assert b.sync(there) == {"received": 1, "sent": 2, "skipped": []}
    assert a.sync(here)["received"] == 1
    a.erase(secret)
    a.sync(here)
    assert "Quillfeather" not in readable_with(a.fleet_key(), stick)
    for memory, place in 2 * [(b, there), (a, here)]:
        memory.sync(place)
    settled = contents(stick)
    for memory, place in [(b, there), (a, here)]:
        assert (memory.sync(place)["skipped"], texts(memory), contents(stick)) == ([], [KEPT], settled)


def test_a_share_that_was_copied_one_folder_too_deep_is_read(node, stick):
    a, b = node("a"), node("b")
    add(a, KEPT)
    (stick / "a").mkdir()
    a.sync(stick / "a" / "a")
    b.sync(inbox=stick, outbox=stick / "b")
    assert texts(b) == [KEPT]
