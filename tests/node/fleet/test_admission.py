"""Joining a managed fleet, and making an open one managed."""

import pytest
from helpers import add, holds, texts
from managed_support import carry, settle

from mnemule import PeerError, RefusedError, UsageError
from mnemule.node.fleet import admission


def flipped(paper):
    middle = paper.index("\n") + 30
    return paper[:middle] + ("A" if paper[middle] != "A" else "B") + paper[middle + 1 :]


def test_a_bad_request_is_refused_by_name_and_changes_nothing(fleet, monkeypatch):
    hq, ridge, stranger = fleet.hq, fleet.open("ridge"), fleet.open("stranger")
    request = ridge.request_to_join()
    welcome = hq.admit("\ufeffHello,\r\n> " + request.replace("\n", "\r\n> ") + "Regards")
    assert hq.device_fingerprint(request) == ridge.device_fingerprint() != hq.device_fingerprint()
    stranger.manage()
    fresh, before = fleet.open("fresh").request_to_join(), hq.digest()
    for paper, circles, problem in (
        (request, {}, "admitted already"),
        (flipped(fresh), {}, "damaged"),
        (fresh[:200], {}, "cut short"),
        (fresh + fresh, {}, "2 requests"),
        (welcome, {}, "it is a welcome"),
        (b"bytes", {}, "is text"),
        (stranger.request_to_join(), {}, "another managed fleet"),
        (fleet.open("twin", "ridge").request_to_join(), {}, "another name"),
        (fresh, {"east": "writer"}, "no circle 'east'"),
        (fresh, {"north": "admin"}, "make_admin"),
        (fresh, ["north"], "maps names to roles"),
    ):
        with pytest.raises(UsageError, match=problem):
            hq.admit(paper, circles)
    monkeypatch.setattr(admission, "MEMBERS_MAX", 2)
    with pytest.raises(UsageError, match="limit of 2 members"):
        hq.admit(fresh)
    assert hq.digest() == before


def test_a_bad_welcome_is_refused_by_name_and_changes_nothing(fleet, tmp_path):
    hq, ridge, other = fleet.hq, fleet.open("ridge"), fleet.open("other")
    hq.admit(ridge.request_to_join(), {"north": "writer"})
    welcome, fingerprint = hq.admit(ridge.request_to_join()), hq.fingerprint()
    add(other, "Of another fleet")
    for device, paper, given, problem in (
        (ridge, flipped(welcome), fingerprint, "damaged"),
        (ridge, welcome, hq.device_fingerprint(), "not from the fleet"),
        (ridge, welcome, None, "not from the fleet"),
        (other, welcome, fingerprint, "another device"),
        (other, hq.admit(other.request_to_join()), fingerprint, "export them"),
    ):
        with pytest.raises(UsageError, match=problem):
            device.accept_welcome(paper, given)
        assert device.circles() == []
    assert (tmp_path / "other" / "format").read_text() == "mnemule store 1\n"
    ridge.accept_welcome(welcome, fingerprint.upper().replace("-", " "))
    assert ridge.circles() == [{"name": "north", "role": "writer"}]
    assert (tmp_path / "ridge" / "format").read_text() == "mnemule store 2\n"
    with pytest.raises(UsageError, match="already"):
        ridge.accept_welcome(welcome, fingerprint)
    hq.revoke("ridge")
    with pytest.raises(RefusedError, match="revoked"):
        hq.admit(ridge.request_to_join())


def test_a_newcomer_is_told_that_a_member_has_to_reseal_the_stick(fleet, stick):
    add(fleet.hq.in_circle("north"), "From before the newcomer")
    ridge = fleet.member("ridge", north="reader")
    carry(stick, fleet.hq, ridge)
    late = fleet.member("late", north="reader")
    assert late.sync(stick)["skipped"] == []
    assert any("before this device was admitted" in line for line in late.status()["warnings"])
    carry(stick, ridge, late)
    assert (texts(late), late.status()["warnings"]) == (["From before the newcomer"], [])


def test_an_open_fleet_keeps_every_note_on_its_way(open_fleet, stick, tmp_path):
    hq, key = open_fleet.hq, open_fleet.hq.fleet_key()
    ridge, kiosk, gone = (open_fleet.open(name, key=key) for name in ("ridge", "kiosk", "gone"))
    add(hq, "Quillfeather, at headquarters")
    regretted = add(ridge, "Regretted")
    carry(stick, ridge, hq, kiosk)
    add(gone, "On the stick")
    gone.sync(stick)
    add(kiosk, "Marrowby, not sent yet")
    ridge.erase(regretted)
    open_fleet.manage()
    request = ridge.request_to_join()
    add(ridge, "After the request")
    ridge.accept_welcome(hq.admit(request, {"main": "writer"}), hq.fingerprint())
    open_fleet.admit(kiosk, open_fleet.deputy(tmp_path / "other stick"), north="reader")  # It never had the key.
    assert texts(kiosk) == []
    assert not holds(tmp_path / "kiosk", "Quillfeather")
    assert not holds(tmp_path / "kiosk", key)
    settle(stick, kiosk, hq, ridge)
    expected = ["After the request", "Marrowby, not sent yet", "Quillfeather, at headquarters"]
    assert texts(hq) == texts(ridge) == expected
    assert not holds(tmp_path / "kiosk", "Marrowby")
    assert [(each["device"], each["notes"]) for each in hq.erasure_requests()] == [("ridge", 1)]
    assert [(each["device"], each["memory"]) for each in hq.held_changes()] == [("gone", "On the stick")]
    assert hq.accept_changes(gone.status()["node_id"]) == 1
    assert "On the stick" in texts(hq)
    assert [path.name[:8] for path in stick.iterdir() if path.read_bytes()[4] == 1] == ["retired-"]
    with pytest.raises(PeerError, match="has become managed"):
        gone.sync(stick)


def test_a_device_that_never_had_the_fleet_key_brings_no_notes_into_main(fleet, stick, monkeypatch):
    intruder = fleet.open("intruder")
    add(intruder, "Planted")
    monkeypatch.setattr(admission, "_leave_other_fleet", lambda *_: None)
    fleet.admit(intruder, main="reader")
    carry(stick, intruder, fleet.hq)
    assert texts(fleet.hq) == []
