import errno

import pytest
from helpers import add
from spool_support import readable_with

from mnemule import StorageError
from mnemule.spool.outbox import Outbox


def test_making_room_after_a_rotation_removes_no_note_that_is_not_resealed(node, stick, monkeypatch):
    def find_no_room(outbox):
        raise OSError(errno.ENOSPC, "No space left on device")

    memory = node("a")
    add(memory, "Impellers are in the blue crate.")
    memory.sync(stick)
    new_key = memory.rotate_key()
    monkeypatch.setattr(Outbox, "fill", find_no_room)
    with pytest.raises(StorageError):
        memory.sync(stick)
    assert "blue crate" in readable_with(new_key, stick)
