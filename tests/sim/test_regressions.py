"""Faults in replication that the simulator, or reading with it in mind, brought to light."""

import shutil

import pytest
from helpers import Clock, add, contents, texts

from mnemule import Memory
from mnemule.node.base.home import Host
from mnemule.spool.files import LocalFiles
from mnemule.trace.db.tables import Table
from mnemule.trace.log.op_log import NUMBER
from mnemule.transport.envelope import HEADER_BYTES


def mirror(source, target):
    """As rsync does, it leaves a file of the right size alone."""
    target.mkdir(parents=True, exist_ok=True)
    for path in target.iterdir():
        if not (source / path.name).exists():
            path.unlink()
    for path in source.iterdir():
        if not (target / path.name).exists() or (target / path.name).stat().st_size != path.stat().st_size:
            shutil.copy(path, target)


def largest(folder):
    return max(folder.iterdir(), key=lambda path: path.stat().st_size)


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


def clone(node, tmp_path, memory, name):
    memory.close()
    shutil.copytree(tmp_path / name, tmp_path / "twin")
    return node(name), node("twin")


def smudged(node, tmp_path, memory, text):
    """The node again, after a letter of this text has changed wherever its card has it."""
    name = memory.status()["name"]
    memory.close()
    (path,) = (tmp_path / name).glob("trace-*/data.mdb")
    path.write_bytes(path.read_bytes().replace(text.encode(), b"#" + text.encode()[1:]))
    return node(name)


class Interrupted(LocalFiles):
    """Lets something else happen just before the next rename."""

    meanwhile = None

    def rename(self, old, new):
        happening, self.meanwhile = self.meanwhile, None
        if happening:
            happening()
        super().rename(old, new)


class Hub:
    """A server with a share for each node, and each node's copy of it."""

    def __init__(self, folder):
        self.folder = folder
        self.server = folder / "hub"

    def visit(self, name, memory):
        """Returns whether the sync changed the node's copy."""
        local = self.folder / f"copy-at-{name}"
        for share in self.server.glob("*"):
            if share.name != name:
                mirror(share, local / share.name)
        before = contents(local)
        memory.sync(inbox=local, outbox=local / name)
        mirror(local / name, self.server / name)
        return contents(local) != before


LONG = " ".join(f"Quillfeather {number**3}" for number in range(100))


def test_a_sync_survives_a_twin_collecting_its_temporary_file(node, stick, tmp_path):
    a, twin = clone(node, tmp_path, node("a"), "a")
    files = Interrupted()
    with Memory(tmp_path / "a", host=Host(files=files)) as slow:
        add(slow, "Written while the twin was at the folder.")
        files.meanwhile = lambda: twin.sync(stick)
        slow.sync(stick)
    twin.sync(stick)
    assert texts(twin) == texts(a) == ["Written while the twin was at the folder."]


@pytest.mark.parametrize("at", [0, HEADER_BYTES + 1, -1], ids=["header", "manifest", "signature"])
def test_erasing_removes_another_nodes_damaged_file_with_the_text(node, stick, at):
    a, b = node("a"), node("b")
    secret = add(a, LONG)
    a.sync(stick)
    b.sync(stick)
    flip(damaged := largest(stick), at)
    b.sync(stick)
    assert damaged.exists()
    b.erase(secret)
    b.sync(stick)
    assert not damaged.exists()


def test_erasing_removes_a_torn_file_that_ends_on_an_unknown_op(node, stick):
    a, b = node("a"), node("b")
    secret = add(a, LONG)
    a.sync(b)
    add(a, "This one never reaches b.")
    a.sync(stick)
    torn = largest(stick)
    torn.write_bytes(torn.read_bytes()[:-40])
    b.erase(secret)
    b.sync(stick)
    assert not torn.exists()


def test_erasing_leaves_a_half_copied_file_that_is_clear_of_it(node, stick):
    a, b = node("a"), node("b")
    add(a, LONG)
    a.sync(stick)
    torn = largest(stick)
    torn.write_bytes(torn.read_bytes()[:-40])
    b.erase(add(b, "Nothing to do with that file."))
    b.sync(stick)
    assert torn.exists()


def test_erasing_a_user_removes_a_temporary_file_with_notes_that_never_arrived(node, stick):
    a, b = node("a"), node("b")
    add(a, LONG, "ines")
    a.sync(stick)
    parcel = largest(stick)
    leftover = parcel.rename(parcel.with_name(f".{parcel.name}.tmp"))
    b.erase(user_id="ines")
    b.sync(stick)
    assert not leftover.exists()


def test_a_note_erased_while_it_was_damaged_is_no_longer_counted(node, tmp_path):
    a, b = node("a"), node("b")
    secret = add(a, "Damaged, then erased.")
    a.sync(b)
    b = smudged(node, tmp_path, b, "Damaged, then")
    assert not b.verify(repair=True)["ok"]
    a.erase(secret)
    a.sync(b)
    assert b.verify()["ok"]
    assert b.status()["notes"] == 0


def test_a_relay_makes_good_a_file_that_rotted_on_the_hub_after_its_writer_left(node, tmp_path):
    hub, nodes = Hub(tmp_path), {name: node(name) for name in ("gone", "relay", "late")}
    add(nodes["gone"], LONG)
    for name in ("gone", "relay"):
        hub.visit(name, nodes[name])
    flip(largest(tmp_path / "hub" / "gone"), -1)
    for name in ("late", "relay", "late"):
        hub.visit(name, nodes[name])
    assert texts(nodes["late"]) == [LONG]


@pytest.mark.parametrize("writer_returns", [True, False])
def test_a_hub_falls_idle_with_a_damaged_file_from_before_its_writer_joined(node, tmp_path, writer_returns):
    """A reader that has erased something removes its copy of the file, and the carrier brings that back."""
    hub, reader, lone = Hub(tmp_path), node("reader"), node("lone", key=None)
    add(lone, LONG)
    hub.visit("lone", lone)
    flip(damaged := largest(hub.server / "lone"), 0)
    lone.join(reader.fleet_key())
    hub.visit("lone", lone)
    reader.erase(add(reader, "Erased."))
    visitors = {"reader": reader, "lone": lone} if writer_returns else {"reader": reader}
    for _ in range(3):
        for name, memory in visitors.items():
            hub.visit(name, memory)
    assert [hub.visit(name, memory) for name, memory in visitors.items()] == [False] * len(visitors)
    assert texts(reader) == [LONG]
    is_reported = any("may hold erased text" in warning for warning in reader.status()["warnings"])
    assert damaged.exists() == is_reported == (not writer_returns)


def test_a_twin_cloned_while_mail_was_due_gets_that_mail(node, tmp_path):
    a, b = node("a"), node("b")

    def sync(memory, card, peer):
        (tmp_path / card).mkdir(exist_ok=True)
        memory.sync(inbox=tmp_path / card / "in", outbox=tmp_path / card / "out", peer=peer)

    def swap(memory, card):
        mirror(tmp_path / "at-b" / "out", tmp_path / card / "in")
        sync(memory, card, "b")
        mirror(tmp_path / card / "out", tmp_path / "at-b" / "in")
        sync(b, "at-b", "a")

    add(b, LONG)
    sync(b, "at-b", "a")
    mirror(tmp_path / "at-b" / "out", tmp_path / "at-a" / "in")
    largest(tmp_path / "at-a" / "in").unlink()
    sync(a, "at-a", "b")
    a, twin = clone(node, tmp_path, a, "a")
    shutil.copytree(tmp_path / "at-a", tmp_path / "at-twin")
    swap(a, "at-a")
    for _ in range(3):
        swap(twin, "at-twin")
    assert texts(twin) == [LONG]


def test_repair_mends_a_damaged_signature_that_no_other_node_has_kept(node, stick):
    a, b = node("a"), node("b")
    for number in range(3):
        add(a, f"Reading {number}.")
    a.sync(stick)  # One run, with only the last of the three signatures.
    second = NUMBER.pack(1) + NUMBER.pack(2)
    a._node.store.write(lambda writer: writer.views.log.tables.put(Table.SIGNATURES, second, bytes(64)))
    assert not a.verify()["ok"]
    assert a.verify(repair=True)["ok"]
    a.sync(b)
    assert len(texts(b)) == 3


def test_a_node_with_an_op_beyond_repair_stops_writing_when_idle(node, stick):
    a = node("a")
    a.add(["First.", "Second.", "Third."], user_id="u")
    a._node.store.write(lambda writer: writer.views.log.tables.put(Table.LOG, NUMBER.pack(1), b"rot"))
    a.sync(stick)
    assert a.sync(stick)["sent"] == 0


def test_a_run_with_an_erased_op_is_sent_whole_when_the_erasure_is_lost(node, stick):
    a, b, c = node("a"), node("b"), node("c")
    add(a, LONG)
    a.sync(b)
    secret = add(a, "Erased by a, whose erasure is then lost.")
    a.sync(b)
    a.sync(stick)  # One run of both notes, while b can send the second alone.
    a.erase(secret)
    a.sync(stick)
    for path in set(stick.iterdir()) - {largest(stick)}:
        path.unlink()
    b.sync(stick)
    c.sync(stick)
    assert texts(c) == texts(b)


def test_a_flipped_length_in_an_erased_op_is_found(node):
    a = node("a")
    a.erase(add(a, "Erased."))

    def flip_length(writer):
        log = writer.views.log
        record = bytearray(log.tables.get(Table.LOG, NUMBER.pack(0)))
        record[record.index(log.op(0).packed_claims) - 1] ^= 1
        log.tables.put(Table.LOG, NUMBER.pack(0), bytes(record))

    a._node.store.write(flip_length)
    assert not a.verify()["ok"]


def test_writes_after_an_op_beyond_repair_still_travel(node, tmp_path):
    a, b = node("a"), node("b")
    add(a, "The only copy.")
    a = smudged(node, tmp_path, a, "The only copy")
    assert not a.verify(repair=True)["ok"]
    add(a, "Written after the repair failed.")
    a.sync(b)
    assert texts(b) == ["Written after the repair failed."]


def test_an_episode_that_comes_just_after_its_drop_stays_dropped(node, tmp_path):
    """Both are in one sync, and so in one transaction."""
    clock, hub = Clock("2026-05-28"), tmp_path / "hub"
    a, b, late = (node(name, clock=clock) for name in ("a", "b", "late"))
    a.record_event("heartbeat", "An old beat.", user_id="u")
    a.sync(inbox=hub, outbox=hub / "a")
    b.sync(a)
    clock.set("2026-08-06")
    b.retain(max_age_days=0, trust_clock=True)
    b.sync(tmp_path / "b's share")
    (tmp_path / "b's share").rename(hub / "b")
    late.sync(inbox=hub, outbox=hub / "late")
    assert (texts(late), late.digest()) == ([], b.digest())
