"""Stores that were copied over one another, or only in part."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest
from helpers import MNEMULE, add, cli, contents, holds, texts
from trace_support import generation, pages_with, zero

from mnemule import DamagedError, Memory, StorageError
from mnemule.node.base.home import Host
from mnemule.spool.files import LocalFiles

SECRET = "Patient Quillfeather has a rash."


def copy_over(source, target):
    shutil.copytree(source, target, dirs_exist_ok=True)


class PowerCut(BaseException):
    pass


class FailingFiles(LocalFiles):
    """Loses power before its nth rename."""

    def __init__(self, renames):
        self.renames = renames

    def rename(self, old, new):
        self.renames -= 1
        if self.renames < 0:
            raise PowerCut
        super().rename(old, new)


@pytest.fixture
def erased_since_the_copy(node, tmp_path):
    """`old` is the store before an erasure and a new note, and has an index; `a` is the store after them."""
    with node("a") as a:
        secret = add(a, SECRET)
        a.add([f"Reading {n}" for n in range(1100)], user_id="sensor", infer=False)
    copy_over(tmp_path / "a", tmp_path / "old")
    with node("a") as a:
        a.erase(secret)
        add(a, "The generator was serviced.")


@pytest.mark.usefixtures("erased_since_the_copy")
@pytest.mark.parametrize(("source", "target"), [("a", "old"), ("old", "a")])
def test_the_newer_state_wins_whichever_was_copied_over_the_other(node, tmp_path, source, target):
    copy_over(tmp_path / source, tmp_path / target)
    with pytest.raises(StorageError, match="mixed with another copy"):
        Memory(tmp_path / target, read_only=True)
    mixed = node(target)
    assert (texts(mixed), mixed.verify()["ok"]) == (["The generator was serviced."], True)
    assert not holds(tmp_path / target, "Quillfeather")


@pytest.mark.usefixtures("erased_since_the_copy")
def test_a_newer_backup_wins_although_its_generation_is_lower(node, tmp_path):
    copy_over(tmp_path / "a", tmp_path / "mirror")
    with node("a") as a:
        a.erase(user_id="u")
        add(a, "The newest note.")
        a.backup(tmp_path / "backup")
    copy_over(tmp_path / "backup", tmp_path / "mirror")
    assert texts(node("mirror")) == ["The newest note."]
    assert not holds(tmp_path / "mirror", "generator")


@pytest.mark.usefixtures("erased_since_the_copy")
def test_a_copy_over_a_store_in_use_loses_the_notes_of_neither(node, stick, tmp_path):
    in_use = node("old")
    shutil.copytree(generation(tmp_path / "a"), tmp_path / "old" / generation(tmp_path / "a").name)
    add(in_use, "Written meanwhile.")
    in_use.sync(stick)
    assert texts(in_use) == ["The generator was serviced.", "Written meanwhile."]


def test_an_older_copy_does_not_undo_a_reset_but_a_backup_does(node, tmp_path):
    with node("a") as a:
        add(a, SECRET)
        a.backup(tmp_path / "backup")
    copy_over(tmp_path / "a", tmp_path / "old")
    with node("a") as a:
        a.reset()
    copy_over(tmp_path / "a", tmp_path / "old")
    copy_over(tmp_path / "backup", tmp_path / "a")
    assert (texts(node("old")), texts(node("a"))) == ([], [SECRET])


@pytest.mark.parametrize("renames", [0, 1])
def test_a_power_cut_in_one_processs_switch_loses_no_later_write_of_another(node, stick, tmp_path, renames):
    other = node("a")
    secret = add(other, SECRET)
    with Memory(tmp_path / "a", host=Host(files=FailingFiles(renames))) as eraser, pytest.raises(PowerCut):
        eraser.erase(secret)
    add(other, "After the cut.")
    later = node("a")
    add(other, "After the next open.")
    later.sync(stick)
    assert texts(later) == texts(other) == ["After the cut.", "After the next open."]
    assert not holds(tmp_path / "a", "Quillfeather")


@pytest.mark.parametrize("renames", range(3))
def test_a_backup_that_was_cut_short_is_refused(node, tmp_path, renames):
    add(node("a"), SECRET)
    with Memory(tmp_path / "a", host=Host(files=FailingFiles(renames))) as a, pytest.raises(PowerCut):
        a.backup(tmp_path / "copy")
    before = contents(tmp_path / "copy")
    with pytest.raises(DamagedError, match="partly copied"):
        Memory(tmp_path / "copy")
    assert "partly copied" in cli("--store", tmp_path / "copy", "init", code=1).stderr
    assert contents(tmp_path / "copy") == before


@pytest.mark.parametrize("renames", range(3))
def test_making_a_store_can_be_cut_short_and_done_again(tmp_path, renames):
    with pytest.raises(PowerCut):
        Memory(tmp_path / "a", host=Host(files=FailingFiles(renames)))
    with Memory(tmp_path / "a") as a:
        assert a.get(add(a, "A note."))


HARMS = {
    "no format": lambda store: (store / "format").unlink(),
    "zeroed format": lambda store: (store / "format").write_bytes(bytes(16)),
    "no trace": lambda store: shutil.rmtree(generation(store)),
    "no data": lambda store: (generation(store) / "data.mdb").unlink(),
    "empty data": lambda store: os.truncate(generation(store) / "data.mdb", 0),
    "half the data": lambda store: os.truncate(generation(store) / "data.mdb", 50_000),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_partial_copy_is_refused_until_it_is_repaired(node, stick, tmp_path, harm):
    notes = sorted(f"Reading {n}" for n in range(500))
    with node("a") as a:
        a.add(notes, user_id="u", infer=False)
        a.sync(stick)
    HARMS[harm](tmp_path / "a")
    with pytest.raises(DamagedError, match="partly copied"):
        Memory(tmp_path / "a")
    assert "Repaired" in cli("--store", tmp_path / "a", "verify", "--repair", stick).stdout
    a = node("a")
    a.sync(stick)
    assert texts(a) == notes


@pytest.mark.usefixtures("erased_since_the_copy")
def test_a_partial_copy_over_an_older_one_does_not_fall_back_on_it(node, tmp_path):
    newer = generation(tmp_path / "a").name
    copy_over(tmp_path / "a", tmp_path / "old")
    os.truncate(tmp_path / "old" / newer / "data.mdb", 50_000)
    with pytest.raises(DamagedError, match="partly copied"):
        Memory(tmp_path / "old")
    assert len(list((tmp_path / "old").glob("trace-*"))) == 2
    subprocess.run([MNEMULE, "--store", tmp_path / "old", "verify", "--repair"], capture_output=True)
    assert len(texts(node("old"), "sensor")) == 1100


def test_a_damaged_generation_beside_the_newest_gives_up_its_notes_before_it_goes(node, tmp_path):
    node("a").close()
    copy_over(tmp_path / "a", tmp_path / "twin")
    with node("a") as a:
        a.erase(add(a, SECRET))
    notes = [f"Reading {n}." for n in range(300)]
    with node("twin") as twin:
        twin.add(notes, user_id="u", infer=False)
    zero(tmp_path / "twin", [0, *pages_with(tmp_path / "twin", "Reading 150.")])
    left = (generation(tmp_path / "twin") / "data.mdb").read_bytes()
    copy_over(tmp_path / "twin", tmp_path / "a")
    assert texts(node("a")) == sorted(note for note in notes if note.encode() in left) != sorted(notes)


def test_an_erasure_reaches_the_conflict_copies_in_a_store(node, tmp_path):
    with node("a") as a:
        secret = add(a, SECRET)
        a.add([f"Reading {n}" for n in range(1100)], user_id="sensor", infer=False)
    shutil.copytree(generation(tmp_path / "a"), tmp_path / "a" / "trace-1 (conflicted copy)")
    for segment in list((tmp_path / "a" / "index").glob("*.seg")):
        shutil.copy(segment, segment.with_stem(segment.stem + " (1)"))
    assert node("a").erase(secret)["rewrite_pending"] is False
    assert not holds(tmp_path / "a", "Quillfeath")


def test_a_store_can_be_moved_while_it_is_open(node, tmp_path):
    add(node("a"), "A note.")
    (tmp_path / "a").rename(tmp_path / "b")
    assert texts(node("b")) == ["A note."]


def test_litter_in_a_store_blocks_nothing(node, stick, tmp_path):
    a = node("a")
    secret = add(a, SECRET)
    a.branch("trial").close()
    for folder in [tmp_path / "a", *filter(os.path.isdir, (tmp_path / "a").rglob("*"))]:
        for name in (".DS_Store", "._trace-1", "trace-1.txt", "Thumbs.db"):
            (folder / name).write_bytes(b"icon positions")
    assert a.erase(secret)["rewrite_pending"] is False
    assert (a.sync(stick)["skipped"], holds(tmp_path / "a", "Quillfeather")) == ([], False)


class WindowsFiles(LocalFiles):
    """Renames no folder that this process has a file mapped in."""

    def rename(self, old, new):
        if f"{old}/data.mdb" in Path("/proc/self/maps").read_text():
            raise PermissionError(errno.EACCES, "The file is in use")
        super().rename(old, new)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the process's maps")
def test_where_an_open_folder_cannot_be_renamed_an_erasure_waits_for_its_other_users(stick, tmp_path):
    with Memory(tmp_path / "a", host=Host(files=WindowsFiles())) as a:
        assert a.erase(add(a, SECRET)) == {"erased": 1, "rewrite_pending": False, "state": "erased", "id": ANY}
        with Memory(tmp_path / "a") as idle:
            assert a.erase(add(a, SECRET)) == {"erased": 1, "rewrite_pending": True, "state": "erased", "id": ANY}
            add(idle, "Written by the other.")
        a.sync(stick)
        assert (texts(a), holds(tmp_path / "a", "Quillfeather")) == (["Written by the other."], False)
