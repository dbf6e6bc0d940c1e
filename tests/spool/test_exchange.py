"""Spools, keys, erasure and status, through the public calls."""

import shutil
from unittest.mock import ANY

import pytest
from core_support import Pen, store_of
from helpers import YEAR_2100, add, contents, converge, hits, holds, size, texts

from mnemule import Memory, StorageError, UsageError
from mnemule.crdt.errors import PeerError
from mnemule.crdt.packing import pack_runs, unpack_runs
from mnemule.transport import envelope
from mnemule.transport.endpoint import open_envelope
from mnemule.transport.keys import FleetKey, Keyring


def largest(folder):
    return max(contents(folder).items(), key=lambda item: len(item[1]))


def text_on(folder, key):
    """What someone with the key can read from a spool."""
    keyring = Keyring(FleetKey.parse(key))
    files = [data for path, data in contents(folder).items() if not path.name.startswith("retired-")]
    return b"".join(envelope.unseal(envelope.read_header(data, keyring), data)[1] for data in files)


def test_one_trip_one_way_and_then_silence(node, stick):
    a, b = node("a"), node("b")
    add(a, "Impellers are in the blue crate.")
    assert a.sync(stick) == {"received": 0, "sent": 1, "skipped": []}
    assert b.sync(stick) == {"received": 1, "sent": 0, "skipped": []}
    assert b.search("impellers", user_id="u")["results"][0]["provenance"]["node"] == "a"
    before = contents(stick)
    converge(stick, a, b)
    assert (contents(stick) == before, holds(stick, "impellers")) == (True, False)


def test_two_open_memories_sync_over_the_mesh(node, tmp_path):
    a, b = node("a"), node("b")
    add(a, "from a")
    b.add(["from b", "and more"], user_id="u")
    assert a.sync(b) == {"received": 2, "sent": 1, "skipped": []}
    assert a.digest() == b.digest()
    with Memory(tmp_path / "stranger") as stranger, pytest.raises(PeerError, match="key"):
        stranger.sync(a)


def test_every_flipped_or_missing_byte_of_an_envelope_is_noticed(node, stick):
    a = node("a")
    add(a, "x")
    a.sync(stick)
    keyring, (_, whole) = Keyring(FleetKey.parse(a.fleet_key())), largest(stick)
    for at in range(len(whole)):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            with pytest.raises(PeerError, match="cut short" if len(data) == at else "damaged"):
                open_envelope(envelope.read_header(data, keyring), data)


def test_a_compression_bomb_is_refused():
    key = FleetKey(bytes(8), bytes(32))
    data = envelope.seal(key, bytes, b"", bytes(envelope.PAYLOAD_MAX_BYTES + 1))
    with pytest.raises(PeerError, match="limit"):
        envelope.unseal(envelope.read_header(data, Keyring(key)), data)


def test_no_member_can_speak_for_another():
    victim, forger = Pen("victim"), Pen("forger")
    op = victim.add("forged")
    for run in (
        victim.run(op)._replace(signature=forger.signer.sign(op)),
        victim.run(op)._replace(author=forger.signer.author),
    ):
        with pytest.raises(PeerError, match="not signed"):
            unpack_runs(pack_runs([run]))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda data: data[: len(data) // 2], "half copied"),
        (lambda data: b"", "half copied"),
        (lambda data: data[:-40] + bytes(40), "damaged"),
        (lambda data: data + b"\n", "damaged"),
    ],
)
def test_a_spoilt_file_is_skipped_left_for_its_writer_and_made_good(node, stick, spoil, reason):
    a, b, c = node("a"), node("b"), node("c")
    a.add([f"{n} {n**40}" for n in range(500)], user_id="u")
    a.sync(stick)
    path, whole = largest(stick)
    path.write_bytes(spoil(whole))
    add(c, "from c")
    c.sync(stick)
    (skipped,) = b.sync(stick)["skipped"]
    assert (skipped["file"], reason in skipped["reason"], texts(b), path.exists()) == (
        str(path),
        True,
        ["from c"],
        True,
    )
    converge(stick, a, b)
    assert (len(texts(b)), path.exists()) == (501, False)


def test_other_files_are_left_alone_and_a_stranger_leaves_nothing(node, stick, tmp_path):
    a = node("a")
    add(a, "x")
    a.sync(stick)
    for name in ("photo.jpg", f"._{largest(stick)[0].name}", f".{largest(stick)[0].name}.Xa3b9k"):
        (stick / name).write_bytes(b"\0\5")
    before = contents(stick)
    with Memory(tmp_path / "stranger") as stranger:
        assert all("key" in skipped["reason"] for skipped in stranger.sync(stick)["skipped"])
    assert (a.sync(stick)["skipped"], contents(stick)) == ([], before)


def test_a_missing_folder_is_made_but_not_a_missing_parent(node, tmp_path):
    a = node("a")
    a.sync(tmp_path / "new")
    with pytest.raises(StorageError, match=r"media is not there.*mounted"):
        a.sync(tmp_path / "media" / "spool")
    assert ((tmp_path / "new").is_dir(), (tmp_path / "media").exists()) == (True, False)
    (tmp_path / "file").write_text("")
    with pytest.raises(StorageError, match="not a folder"):
        a.sync(tmp_path / "file")


@pytest.mark.parametrize(
    "options", [{}, {"inbox": "x"}, {"folder": "x", "inbox": "y", "outbox": "z"}, {"folder": "s3://x"}, {"folder": ""}]
)
def test_wrong_arguments_to_sync(node, options):
    with pytest.raises(UsageError):
        node("a").sync(**options)


@pytest.fixture
def link(tmp_path):
    """`link(a)` syncs with b through a folder each way, and `link(b)` with a."""

    def sync(memory):
        own = memory.status()["name"]
        peer = "b" if own == "a" else "a"
        return memory.sync(inbox=tmp_path / f"to-{own}", outbox=tmp_path / f"to-{peer}", peer=peer)

    return sync


def test_mail_is_resent_until_acknowledged_and_then_cleared(node, link, tmp_path):
    a, b = node("a"), node("b")
    a.add([f"{n} {n**40}" for n in range(200)], user_id="u")
    link(a)
    shutil.rmtree(tmp_path / "to-b")
    assert (link(a)["sent"], link(a)["sent"], link(b)["received"]) == (200, 0, 200)
    link(a)
    assert len(contents(tmp_path / "to-b")) == 1
    add(a, "One more note.")
    link(a)
    assert size(tmp_path / "to-b") < 1000


def test_mail_that_the_peer_has_purged_is_cleared_too(node, link, tmp_path):
    a, b = node("a"), node("b")
    b.erase(user_id="gone")
    add(a, "Quillfeather", "gone")
    for memory in (a, b, a):
        link(memory)
    assert len(contents(tmp_path / "to-b")) == 1


def test_a_stale_receipt_undoes_nothing(node, link, tmp_path):
    a, b = node("a"), node("b")
    link(b)
    stale = contents(tmp_path / "to-a")
    add(a, "x")
    for memory in (a, b, a):
        link(memory)
    shutil.rmtree(tmp_path / "to-a")
    (tmp_path / "to-a").mkdir()
    for path, data in stale.items():
        path.write_bytes(data)
    assert (link(a)["sent"], a.status()["peers"][0]["behind"]) == (0, 0)


def test_one_twins_receipt_does_not_clear_the_others_mail(node, link, tmp_path):
    a = node("a")
    node("b").close()
    shutil.copytree(tmp_path / "b", tmp_path / "twin")
    b, twin = node("b"), node("twin")
    add(a, "for both")
    for memory in (b, twin, a, b, a, twin):
        link(memory)
    assert (texts(twin), a.status()["peers"][0]["cards"]) == (["for both"], 2)


def test_a_stale_receipt_that_comes_and_goes_is_answered_once(node, link, tmp_path):
    a, b = node("a"), node("b")
    link(b)
    ((path, stale),) = contents(tmp_path / "to-a").items()
    add(a, "x")
    for memory in (a, b, a):
        link(memory)
    outboxes = []
    for _ in range(3):
        for change in (lambda: path.write_bytes(stale), path.unlink):
            change()
            link(a)
            outboxes.append(contents(tmp_path / "to-b"))
    assert outboxes == outboxes[:1] * 6


def test_a_reset_is_local_and_the_node_is_filled_again(node, link):
    a, b = node("a"), node("b")
    add(a, "from a")
    add(b, "from b")
    for memory in (a, b, a, b):
        link(memory)
    before = b.status()["node_id"]
    b.reset()
    assert (texts(b), hits(b, "from"), b.status()["node_id"] != before) == ([], [], True)
    for memory in (b, a, b):
        link(memory)
    assert texts(a) == texts(b) == ["from a", "from b"]


def test_a_restored_card_takes_a_new_id_and_loses_nothing(node, stick, tmp_path):
    a = node("a")
    add(a, "before")
    a.close()
    shutil.copytree(tmp_path / "a", tmp_path / "image")
    a, restored = node("a"), node("image")
    add(a, "lost with the card")
    a.sync(stick)
    add(restored, "after")
    restored.sync(stick)
    assert texts(restored) == ["after", "before", "lost with the card"]
    assert restored.status()["node_id"] != a.status()["node_id"]


def test_erased_text_leaves_stores_index_and_spools_and_no_old_stick_returns_it(node, stick, tmp_path):
    a, b, late = node("a"), node("b"), node("late")
    secret = add(a, "Patient Quillfeather lives in Zanzibar.")
    a.add([f"filler {n}" for n in range(3000)], user_id="u")
    converge(stick, a, b)
    b.update(secret, "Patient Quillfeather is well.")
    shutil.copytree(stick, old := tmp_path / "old")
    assert holds(tmp_path / "b" / "index", "quillfeath")
    assert b"Quillfeather" in text_on(stick, a.fleet_key())
    assert a.erase(secret) == {"erased": 1, "rewrite_pending": False, "state": "erased", "id": ANY}
    converge(stick, a, b)
    late.sync(stick)
    b.sync(old)
    assert not holds(tmp_path, "quillfeath")
    assert not holds(tmp_path, "zanzibar")
    assert b"Quillfeather" not in text_on(stick, a.fleet_key()) + text_on(old, a.fleet_key())
    assert all(m.verify()["ok"] and m.history(secret) == [] and len(texts(m)) == 3000 for m in (a, b, late))


def test_a_pill_reaches_ops_that_are_still_waiting(node, tmp_path):
    a = node("a")
    pen = Pen("far", fleet=FleetKey.parse(a.fleet_key()).fleet)
    first, second = pen.run(pen.add("one")), pen.run(pen.add("Quillfeather"))
    store_of(a).accept([second])
    a.erase(user_id="u")
    assert not holds(tmp_path / "a", "Quillfeather")
    assert (store_of(a).accept([first]), texts(a)) == (2, [])


def test_a_joiner_brings_notes_that_the_fleet_can_erase_but_no_erasures(node, stick, tmp_path):
    a = node("a")
    add(a, "the fleet's")
    with Memory(tmp_path / "lone") as lone:
        lone.erase(user_id="u")
        add(lone, "brought along")
        with pytest.raises(UsageError, match="join"):
            Memory(tmp_path / "lone", key=a.fleet_key())
        lone.join(a.fleet_key())
        converge(stick, lone, a)
        assert texts(a) == ["brought along", "the fleet's"]
        a.erase(user_id="u")
        converge(stick, a, lone)
        assert texts(lone) == []


def test_rotation_shuts_out_a_stolen_node(node, stick, tmp_path):
    a, b, stolen = node("a"), node("b"), node("stolen")
    add(a, "before")
    converge(stick, a, b, stolen)
    b.join(a.rotate_key())
    add(a, "afterwards")
    converge(stick, a, b)
    assert b"before" in text_on(stick, a.fleet_key())  # Every file but the notice is under the new key.
    stolen.erase(user_id="u")
    add(stolen, "planted", "v")
    stolen.sync(tmp_path / "bait")
    assert "--accept-old-key" in a.sync(tmp_path / "bait")["skipped"][0]["reason"]
    assert (texts(a), texts(a, "v")) == (["afterwards", "before"], [])
    with pytest.raises(PeerError, match="retired key"):
        stolen.sync(stick)
    assert not holds(tmp_path / "stolen", "afterwards")


def test_a_stragglers_notes_can_be_taken_under_the_old_key_but_not_its_erasures(node, stick):
    a, straggler = node("a"), node("straggler")
    add(a, "kept")
    a.rotate_key()
    straggler.erase(user_id="u")
    add(straggler, "late", "v")
    straggler.sync(stick)
    a.sync(stick, accept_old_key=True)
    assert (texts(a), texts(a, "v")) == (["kept"], ["late"])


def test_a_key_survives_the_ways_people_pass_it_on():
    key = FleetKey(b"fleet-id", bytes(range(32)))
    text = key.text()
    for form in (f"\ufeff{text}\r\n", f'KEY="{text.upper()}"', f"{text[:30]}\n  {text[30:]}", f"{text}\n{text[:-1]}"):
        assert FleetKey.parse(form) == key
    for form in (text[:-3], text.replace("a", "b", 1)):
        with pytest.raises(UsageError, match="checksum"):
            FleetKey.parse(form)


def test_status_says_who_has_my_notes_and_whose_clock_is_wrong(node, stick):
    a, b = node("a"), node("b")
    future, past = node("future", clock=lambda: YEAR_2100), node("past", clock=lambda: 0.0)
    add(a, "one")
    add(future, "from 2100")
    converge(stick, a, b, future, past)
    add(a, "two")
    add(b, "three")
    for memory in (a, b, a):
        memory.sync(stick)
    status = a.status()
    assert [(p["name"], p["behind"], p["lacks_mine"], p["clock"]) for p in status["peers"]] == [
        ("b", 0, 0, "ok"),
        ("future", 2, 1, "ahead"),
        ("past", 2, 1, "unset"),
    ]
    assert status["warnings"][0] == "the clock of future is ahead: it read 2100-01-01T00:00"
    assert "this node's clock is wrong" in past.status()["warnings"][0]
    assert past.get(add(past, "dated by what it heard"))["created_at"][:4] == a.get(add(a, "now"))["created_at"][:4]
