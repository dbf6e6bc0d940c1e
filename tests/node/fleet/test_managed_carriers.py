"""A managed fleet over each carrier, and through damage, copies and resets."""

import time

import pytest
from core_support import damage, episode
from daemon_support import Running, listening
from helpers import add, hits, holds, size, texts
from managed_support import carry, in_memory, names_in, over_tcp, readable_by, settle

from mnemule import DamagedError, PeerError, UsageError, verify_proof
from mnemule.transport.member_endpoint import CircleEndpoint


@pytest.mark.parametrize("link", [over_tcp, in_memory])
def test_a_live_link_carries_shared_circles_and_shuts_out_the_rest(fleet, link, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer", south="reader")
    late, later = fleet.member("late", north="writer"), fleet.member("later", north="reader")
    add(ridge, "From the ridge")
    add(hq.in_circle("south"), "Patient Marrowby")
    link(late, ridge)  # The listener has not heard of the caller.
    link(ridge, later)  # Nor here the caller of the listener.
    link(ridge, hq)
    link(late, hq)
    assert texts(late) == texts(later) == ["From the ridge"]
    assert texts(ridge) == texts(hq) == ["From the ridge", "Patient Marrowby"]
    add(late, "Written unawares")
    hq.grant("late", "north", None)
    hq.revoke("later")
    for _ in range(3):
        link(late, hq)
    assert [change["memory"] for change in hq.held_changes()] == ["Written unawares"]
    assert not holds(tmp_path / "late", "unawares")
    add(hq.in_circle("north"), "The gate code is Zephyrine")
    with pytest.raises(PeerError, match="may have been revoked"):
        link(later, hq)
    with pytest.raises(PeerError, match="not a member"):
        link(hq, later)
    assert not holds(tmp_path / "later", "Zephyrine")


@pytest.mark.parametrize("link", [over_tcp, in_memory])
def test_a_live_link_tells_a_node_of_the_open_days_and_refuses_a_stranger(open_fleet, link):
    old, stranger = open_fleet.open("old", key=open_fleet.hq.fleet_key()), open_fleet.open("stranger")
    hq = open_fleet.manage().hq
    add(hq, "Since it is managed")
    with pytest.raises(PeerError, match="has become managed"):
        link(old, hq)
    for pair in ((stranger, hq), (hq, stranger)):
        with pytest.raises(PeerError, match="managed"):
            link(*pair)
    assert texts(old) == texts(stranger) == []


def test_a_body_that_a_deposed_admin_took_from_everyone_is_not_sent_back_and_forth(fleet, stick, tmp_path):
    ridge, deputy = fleet.member("ridge", north="writer"), fleet.deputy(stick)
    note = add(ridge, "Gone for good")
    carry(stick, ridge, fleet.hq, deputy)
    late = fleet.clone("deputy", "unaware")
    late.reset()
    late.revoke("hq", root_key=fleet.root_key)
    fleet.hq.erase(note)
    carry(stick, fleet.hq, ridge, late, ridge, late)
    assert all(device._node.store.owed() for device in (ridge, late))
    assert [ridge.sync(late)["sent"] for _ in range(2)][-1] == 0
    for _ in range(3):
        ridge.sync(inbox=tmp_path / "down", outbox=tmp_path / "up", peer="deputy")
        late.sync(inbox=tmp_path / "up", outbox=tmp_path / "down", peer="ridge")
    assert readable_by(late, tmp_path / "up") == b""


def test_daemons_keep_two_members_in_step(fleet, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    add(hq.in_circle("south"), "So that their states never match")
    with listening(tmp_path / "hq") as listener, Running(tmp_path / "ridge", "--connect", listener.address) as caller:
        note = add(ridge, "Patient Quillfeather")
        caller.until(lambda: hq.get(note))
        erasure = hq.erase(note)["id"]
        caller.until(lambda: hq.erasure_certificate(erasure)["outstanding"] == [])
        assert ridge.sync(listener.address)["received"] == 0
        hq.revoke("ridge")
        caller.says("may have been revoked")


def test_an_outbox_is_for_its_peer_alone_and_small(fleet, tmp_path):
    hq, ridge, other = fleet.hq, fleet.member("ridge", north="writer"), fleet.member("other", north="reader")
    up, down = tmp_path / "up", tmp_path / "down"

    def exchange():
        ridge.sync(inbox=down, outbox=up, peer="hq")
        hq.sync(inbox=up, outbox=down, peer="ridge")

    add(hq.in_circle("south"), "Patient Marrowby")
    for number in range(3):
        add(hq.in_circle("north"), f"Note {number}")
        exchange()
    exchange()
    exchange()
    before = set(up.iterdir())
    add(ridge, "Pump 3 in bay 2 was serviced, and its seal replaced.", infer=False)
    ridge.sync(inbox=down, outbox=up, peer="hq")
    assert sum(path.stat().st_size for path in set(up.iterdir()) - before) < 1200
    assert readable_by(other, up) == b""
    for _ in range(3):
        exchange()
    assert texts(ridge) == texts(hq.in_circle("north"))
    assert readable_by(hq, up) == readable_by(hq, down) == b""
    with pytest.raises(UsageError, match="no member"):
        hq.sync(inbox=up, outbox=down, peer="rigde")
    hq.revoke("ridge")
    with pytest.raises(PeerError, match="no longer a member"):
        hq.sync(inbox=up, outbox=down, peer="ridge")
    assert size(down) == 0


def test_a_hub_stores_a_note_once_and_reseals_for_a_newcomer(fleet, tmp_path):
    hub = tmp_path / "hub"
    devices = {"hq": fleet.hq, "ridge": fleet.member("ridge", north="writer")}

    def rounds(count=3):
        for _ in range(count):
            before = names_in(hub)
            for name, device in devices.items():
                assert not device.sync(inbox=hub, outbox=hub / name)["skipped"]
        assert names_in(hub) == before

    add(devices["ridge"], "Patient Quillfeather")
    rounds()
    devices["late"] = fleet.member("late", north="reader")
    rounds()
    assert texts(devices["late"]) == ["Patient Quillfeather"]
    assert readable_by(fleet.hq, hub).count(b"Quillfeather") == 1
    add(devices["ridge"], "Written unawares")
    fleet.hq.grant("ridge", "north", None)
    rounds(5)
    assert not list((hub / "ridge").glob(f"*{fleet.hq.in_circle('north')._node.store.circle[:4].hex()}-*"))
    assert [change["memory"] for change in fleet.hq.held_changes()] == ["Written unawares"]
    fleet.hq.revoke("late")
    late = devices.pop("late")
    rounds()
    assert b"Quillfeather" not in readable_by(late, hub)


@pytest.mark.parametrize("spoil", [lambda data: data[:-9], lambda data: data[:60] + bytes(8) + data[68:]])
def test_spoilt_and_renamed_files_lose_nothing(fleet, stick, spoil):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    add(hq.in_circle("north"), "Boil the water")
    hq.sync(stick)
    for path in stick.iterdir():
        path.write_bytes(spoil(path.read_bytes()))
    assert ridge.sync(stick)["skipped"]
    hq.sync(stick)
    for number, path in enumerate(sorted(stick.iterdir())):
        path.rename(stick / f"copy {number}.mne")
    settle(stick, ridge, hq)
    assert texts(ridge) == ["Boil the water"]


def test_a_root_key_on_the_stick_stops_the_sync(fleet, stick):
    (stick / "root.txt").write_text(fleet.root_key)
    with pytest.raises(UsageError, match="root key"):
        fleet.hq.sync(stick)


def test_clones_backups_resets_and_branches_stay_the_same_device(fleet, stick, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer", south="writer")
    first = add(ridge.in_circle("north"), "Before the copies")
    twin = fleet.clone("ridge", "twin")
    ridge.backup(tmp_path / "backup")
    backup = fleet.open("backup", "ridge")
    for name, device in (("ridge", ridge), ("twin", twin), ("backup", backup)):
        add(device.in_circle("north"), f"On the {name}")
    with ridge.branch("plan") as scratch:
        add(scratch.in_circle("south"), "On a branch")
    ridge.merge("plan")
    settle(stick, ridge, twin, backup, hq)
    twin.reset()
    add(twin.in_circle("north"), "After a reset")
    carry(stick, twin, hq)
    assert len(texts(hq.in_circle("north"))) == 5
    assert texts(twin) == texts(hq)
    assert texts(hq.in_circle("south")) == ["On a branch"]
    proof = hq.prove(first)
    assert verify_proof(proof, proof["root"])["node"] == "ridge"
    hq.revoke("ridge")
    hq.sync(stick)
    assert readable_by(twin, stick) == readable_by(backup, stick) == b""


def test_a_salvage_carries_out_no_request_and_needs_only_the_device_file(fleet, stick, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    add(ridge, "Ten years of records")
    request = ridge.erase(user_id="u")["id"]
    carry(stick, ridge, hq)
    hq._node.store.salvage("hq", hq._node.home.membership())
    assert hq.verify(repair=True)["ok"]
    assert texts(hq) == []
    hq.decline_erasure(request)
    assert hits(hq, "records") == ["Ten years of records"]
    carry(stick, hq, ridge)
    ridge.close()
    (generation,) = (tmp_path / "ridge").glob("trace-*")
    (generation / "data.mdb").write_bytes(bytes(8192))
    (tmp_path / "ridge" / "keys").write_text("rot")
    ridge = fleet.open("ridge")
    assert ridge.verify(repair=True, source=stick)["ok"]
    add(ridge, "After the repair")
    carry(stick, ridge, hq)
    assert texts(hq) == texts(ridge) == ["After the repair", "Ten years of records"]
    hq.close()
    (tmp_path / "hq" / "device").unlink()
    assert fleet.open("hq").sync(stick)["skipped"] == []
    assert (tmp_path / "hq" / "device").exists()


def test_a_damaged_roster_seals_no_note_until_it_is_mended(fleet, stick, tmp_path):
    fleet.hq.create_circle("Oxbowmere")
    ridge, blank = fleet.member("ridge", north="writer"), tmp_path / "blank"
    add(ridge, "For members")
    fleet.hq.sync(stick)
    ridge.close()
    damage(tmp_path / "ridge", "Oxbowmere")
    ridge = fleet.open("ridge")
    blank.mkdir()
    assert not ridge.verify(repair=True, source=blank)["ok"]
    for call in (lambda: ridge.sync(blank), lambda: ridge.erase(user_id="u")):
        with pytest.raises(DamagedError, match="roster"):
            call()
    assert b"For members" not in readable_by(fleet.hq, blank)
    carry(stick, ridge, fleet.hq)
    assert ridge.verify()["ok"]
    assert texts(fleet.hq) == ["For members"]


def test_retention_in_one_circle_spares_the_same_month_of_another(fleet, stick, tmp_path):
    ridge = fleet.member("ridge", north="reader")
    earlier = fleet.open("hq", clock=lambda: time.time() - 100 * 86_400)
    for circle in ("north", "south"):
        episode(earlier.in_circle(circle), f"An episode in the {circle}")
    carry(stick, earlier, ridge)
    assert fleet.hq.in_circle("north").retain(max_count=0, trust_clock=True)["episodes"] == 1
    carry(stick, fleet.hq, ridge)
    assert (texts(fleet.hq), texts(ridge)) == (["An episode in the south"], [])


def test_a_sync_survives_a_revocation_by_another_process(fleet, stick, monkeypatch):
    fleet.member("ridge", north="writer")
    add(fleet.hq.in_circle("north"), "For ridge")
    other, issue = fleet.open("hq"), CircleEndpoint.issue

    def revoking_first(*arguments, **options):
        monkeypatch.setattr(CircleEndpoint, "issue", issue)
        other.revoke("ridge")
        return issue(*arguments, **options)

    monkeypatch.setattr(CircleEndpoint, "issue", revoking_first)
    fleet.hq.sync(stick)
    assert CircleEndpoint.issue is issue
    settle(stick, fleet.hq)


def test_a_device_outside_main_clears_its_open_days_from_its_share_of_a_hub(open_fleet, tmp_path):
    hq, ridge, hub = open_fleet.hq, open_fleet.open("ridge", key=open_fleet.hq.fleet_key()), tmp_path / "hub"
    hub.mkdir()
    add(ridge, "From the open days")
    ridge.sync(inbox=hub, outbox=hub / "ridge")
    old = set((hub / "ridge").glob("*.mne"))
    other = open_fleet.open("other", "ridge")
    add(other, "Of another fleet")
    other.sync(inbox=hub, outbox=hub / "ridge")
    foreign = set((hub / "ridge").glob("*.mne")) - old
    open_fleet.manage().admit(ridge, north="writer")
    ridge.sync(inbox=hub, outbox=hub / "ridge")
    assert {path for path in old | foreign if path.exists()} == foreign != set()
    hq.sync(inbox=hub, outbox=hub / "hq")
    assert texts(hq) == ["From the open days"]
