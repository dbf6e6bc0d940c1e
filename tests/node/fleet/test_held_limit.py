"""A revoked device can't fill the members' disks, and its honest notes still arrive."""

import pytest
from helpers import add, holds, texts
from managed_support import carry, changed_client, settle

from mnemule.crdt import statements
from mnemule.transport import allowance


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(allowance, "HELD_MAX_CHANGES", 3)


def trickle(device, stick, count, word="Note"):
    """Writes each note to a file of its own, since runs are taken whole."""
    for number in range(count):
        add(device, f"{word} {number}", infer=False)
        device.sync(stick)


def held(device):
    return sorted(change["memory"] for change in device.held_changes())


def is_warned(report):
    return any("until an admin has accepted" in skipped["reason"] for skipped in report["skipped"])


def test_the_rest_waits_on_the_stick_until_an_admin_accepts(fleet, stick):
    hq, old = fleet.hq, fleet.member("old", north="writer")
    trickle(old, stick, 5)
    hq.revoke("old")
    for _ in range(2):
        assert is_warned(hq.sync(stick))
        assert held(hq) == ["Note 0", "Note 1", "Note 2"]
    assert any("'old'" in warning and "limit" in warning for warning in hq.status()["warnings"])
    hq.accept_changes("old")
    assert not is_warned(hq.sync(stick))
    hq.accept_changes("old")
    assert texts(hq) == [f"Note {number}" for number in range(5)]


def test_the_limit_is_on_bytes_too(fleet, stick, monkeypatch):
    monkeypatch.setattr(allowance, "HELD_MAX_BYTES", 1)
    trickle(fleet.member("old", north="writer"), stick, 2)
    fleet.hq.revoke("old")
    assert is_warned(fleet.hq.sync(stick))
    assert held(fleet.hq) == ["Note 0"]


def test_one_devices_flood_leaves_anothers_allowance_and_members_still_agree(fleet, stick, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    stolen, old = fleet.member("stolen", north="writer"), fleet.member("old", north="writer")
    trickle(stolen, tmp_path / "thief's stick", 5, "Junk")
    ridge.sync(tmp_path / "thief's stick")  # It has yet to hear.
    trickle(old, stick, 2)
    hq.revoke("stolen")
    hq.revoke("old")
    hq.sync(ridge)
    assert len(held(hq)) == 5
    settle(stick, hq, ridge)
    assert len(held(hq)) == 7
    assert held(ridge) == held(hq)


def test_notes_in_force_come_back_from_an_old_stick_however_many_they_are(open_fleet, stick):
    hq = open_fleet.hq
    trickle(hq, stick, 5)
    open_fleet.manage()
    hq.reset()
    assert not is_warned(hq.sync(stick))
    assert len(texts(hq)) == 5


def test_forks_below_a_cutoff_are_no_way_round_the_limit(fleet, stick, monkeypatch):
    monkeypatch.setattr(allowance, "HELD_MAX_CHANGES", 1)
    hq, stolen = fleet.hq, fleet.member("stolen", north="writer")
    twins = [fleet.clone("stolen", f"twin{number}") for number in range(3)]
    add(stolen, "Honest")
    stolen.sync(hq)
    hq.revoke("stolen")
    hq.reset()  # So the cutoff's head is not here.
    for number, twin in enumerate(twins):
        trickle(twin, stick / f"twin{number}", 1, f"Fork {number}")
    assert is_warned(hq.sync(stick))
    assert len(texts(hq)) == 2


def test_the_roster_is_no_way_round_the_limit(fleet, stick):
    hq, stolen = fleet.hq, fleet.member("stolen", north="writer")
    hq.revoke("stolen")
    for _ in range(5):
        with changed_client():
            stolen._node.store.write(lambda writer: writer.state(statements.Accept(())))
        stolen.sync(stick)
    report = hq.sync(stick)
    assert is_warned(report)
    assert report["received"] == 3


def test_made_up_nodes_with_the_old_fleet_key_share_one_allowance(open_fleet, stick):
    key = open_fleet.hq.fleet_key()
    hq = open_fleet.manage().hq
    for number in range(2):
        trickle(open_fleet.open(f"puppet{number}", key=key), stick, 3)
    assert is_warned(hq.sync(stick))
    assert len(held(hq)) == 3


def test_taking_erased_text_out_of_a_file_does_not_vouch_for_the_rest(fleet, stick, tmp_path):
    hq, stolen = fleet.hq, fleet.member("stolen", north="writer")
    erased = add(hq.in_circle("north"), "The gate code is Zephyrine")
    stolen.sync(hq)
    trickle(stolen, tmp_path / "first stick", 3)
    hq.revoke("stolen")
    hq.sync(tmp_path / "first stick")
    stolen._node.store.write(lambda writer: writer.renew_identity())
    add(stolen, "Past the limit")
    stolen.sync(stick)
    hq.erase(erased)
    assert all(map(is_warned, carry(stick, hq, hq)))
    assert not holds(tmp_path / "hq", "Past the limit")
    hq.accept_changes("stolen")
    hq.sync(stick)
    assert held(hq) == ["Past the limit"]
