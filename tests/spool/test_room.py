"""Sticks with no room, on a real file system."""

import errno
import secrets
from contextlib import suppress

import pytest
from helpers import add, contents, size, texts
from spool_support import SECRET, leave_room, mounted, readable_with, warnings

from mnemule import DiskFullError
from mnemule.node.base.home import Host
from mnemule.spool.files import LocalFiles

BLOCK = 4096


@pytest.fixture
def disk(tmp_path):
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=2m", "stick") as point:
        yield point


def try_sync(memory, spool):
    with suppress(DiskFullError):
        memory.sync(spool)


def carried(node, name, spool, key):
    reader = node(name, key=key)
    try_sync(reader, spool)
    return texts(reader)


@pytest.mark.parametrize("padding", range(0, BLOCK, 256))
def test_an_erasure_on_a_full_stick_takes_its_text_and_strands_nothing(node, disk, padding):
    """With some paddings, the pill takes the file into a further block."""
    a = node("a")
    secret = add(a, SECRET)
    add(a, secrets.token_hex(BLOCK + padding))
    a.sync(disk / "spool")
    add(a, "In a later file.")
    a.sync(disk / "spool")
    leave_room(disk, 0)
    a.erase(secret)
    try_sync(a, disk / "spool")
    assert "Quillfeather" not in readable_with(a.fleet_key(), disk)
    assert carried(node, "b", disk / "spool", a.fleet_key()) == texts(a)


def test_new_notes_that_do_not_fit_take_no_room_from_those_on_the_stick(node, disk):
    a = node("a")
    secret = add(a, SECRET)
    kept = secrets.token_hex(5 * BLOCK)
    add(a, kept)
    a.sync(disk / "spool")
    leave_room(disk, 0)
    add(a, secrets.token_hex(3 * BLOCK))
    a.erase(secret)
    with pytest.raises(DiskFullError):
        a.sync(disk / "spool")
    assert "Quillfeather" not in readable_with(a.fleet_key(), disk)
    assert carried(node, "b", disk / "spool", a.fleet_key()) == [kept]


def test_where_the_pills_do_not_fit_the_file_stays_and_is_reported(node, disk):
    a = node("a")
    secret = add(a, SECRET)
    add(a, "The gate sticks.")
    a.sync(disk / "spool")
    leave_room(disk, 0)
    before = contents(disk)
    a.erase(secret)
    fleet, far_away = a._node.fleet(), [secrets.token_bytes(16) for _ in range(1000)]
    a._node.write(lambda writer: writer.erase_notes(fleet, far_away))
    with pytest.raises(DiskFullError):
        a.sync(disk / "spool")
    assert (contents(disk) == before, "still holds erased text" in warnings(a)) == (True, True)
    leave_room(disk, 100 * BLOCK)
    a.sync(disk / "spool")
    assert ("Quillfeather" in readable_with(a.fleet_key(), disk), warnings(a)) == (False, "")


def test_a_file_is_put_back_when_a_quota_refuses_its_successor(node, stick):
    class Quota(LocalFiles):
        allowed = None

        def write(self, path, chunks, mode):
            chunks = list(chunks)
            if self.allowed and path.parent == stick and b"".join(chunks) not in self.allowed:
                raise OSError(errno.EDQUOT, "Disk quota exceeded")
            super().write(path, chunks, mode)

    a = node("a", host=Host(files=(files := Quota())))
    secret = add(a, SECRET)
    add(a, "The gate sticks.")
    a.sync(stick)
    before = contents(stick)
    files.allowed = before.values()
    a.erase(secret)
    with pytest.raises(DiskFullError):
        a.sync(stick)
    assert (contents(stick) == before, "quota" in warnings(a)) == (True, True)


@pytest.mark.parametrize("share_free", [0.75, 0.2, 0])
def test_a_stick_without_room_for_a_second_copy_carries_on_under_a_new_key(node, disk, share_free):
    a = node("a")
    for _ in range(3):
        add(a, secrets.token_hex(10 * BLOCK))
        a.sync(disk / "spool")
    leave_room(disk, int(size(disk) * share_free) // BLOCK * BLOCK)
    old_key = a.fleet_key()
    a.rotate_key()
    if share_free:
        a.sync(disk / "spool")
    else:
        try_sync(a, disk / "spool")
    assert readable_with(old_key, disk) == ""
    assert carried(node, "b", disk / "spool", a.fleet_key()) == texts(a)
