"""Requests for erasure, and the certificates of those that were carried out."""

import copy
import json

import pytest
from helpers import add, hits, holds, texts
from managed_support import carry, readable_by, settle

from mnemule import NotFoundError, UsageError, verify_certificate
from mnemule.node.fleet.certificates import certificate_problem


def test_a_request_hides_everywhere_until_it_is_declined(fleet, stick, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    note = add(ridge, "I live in Quillfeather.")
    hq.sync(stick)
    carry(stick, ridge, hq)
    assert hits(hq, "Quillfeather")
    assert ridge.erase(user_id="u", dry_run=True) == {
        "erased": 1,
        "rewrite_pending": False,
        "state": "requested",
        "id": None,
    }
    request = ridge.erase(user_id="u")["id"]
    add(hq.in_circle("north"), "On its way")
    carry(stick, ridge, hq, ridge)
    for memory in (hq, ridge):
        memory.export(tmp_path / "export.jsonl")
        shown = memory.history(note), memory.log(), memory.facts(user_id="u"), hits(memory, "Quillfeather")
        assert "Quillfeather" not in repr(shown) + (tmp_path / "export.jsonl").read_text()
        assert texts(memory) == []
    assert hq.erasure_requests() == [{"id": request, "device": "ridge", "circle": "north", "notes": 2}]
    with pytest.raises(UsageError, match="still a request"):
        hq.erasure_certificate(request)
    hq.decline_erasure(request)
    with pytest.raises(NotFoundError):
        hq.decline_erasure(request)
    carry(stick, hq, ridge)
    for memory in (hq, ridge):
        assert hits(memory, "Quillfeather") == ["I live in Quillfeather."]
        assert len(texts(memory)) == len(memory.facts(user_id="u")) + 1 == 2
        assert memory.verify()["ok"]


def test_approval_beats_a_decline_and_spares_what_came_after_the_request(fleet, stick, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    deputy = fleet.deputy(stick)
    add(ridge, "Patient Quillfeather")
    request = ridge.erase(user_id="u")["id"]
    add(ridge, "A fresh start")
    carry(stick, ridge, hq, deputy)
    hq.approve_erasure(request)
    deputy.decline_erasure(request)
    settle(stick, deputy, ridge, hq)
    for name, memory in (("hq", hq), ("deputy", deputy), ("ridge", ridge)):
        assert texts(memory) == ["A fresh start"]
        assert not holds(tmp_path / name, "Quillfeather")
    assert b"Quillfeather" not in readable_by(hq, stick)
    with pytest.raises(UsageError, match="carried out already"):
        deputy.approve_erasure(request)


def test_approval_holds_a_note_that_was_written_long_after_the_request(fleet, stick):
    ridge = fleet.member("ridge", north="writer")
    now = ridge._node.device.clock()
    later = fleet.open("hq", clock=lambda: now + 5 * 86_400)
    request = ridge.erase(user_id="u")["id"]
    add(later.in_circle("north"), "A new admission")
    carry(stick, ridge, later)
    later.approve_erasure(request)
    assert [note["memory"] for note in later.quarantined()] == ["A new admission"]


def test_a_certificate_covers_every_circle_and_holds_only_as_it_was_signed(fleet, stick):
    hq, both = fleet.hq, fleet.member("both", north="writer", south="reader")
    fleet.member("away", south="reader")
    fleet.member("stolen", north="reader")
    fleet.member("outside")
    hq.revoke("stolen")
    for circle in ("north", "south"):
        add(hq.in_circle(circle), "Patient Quillfeather")
    carry(stick, hq, both)
    erased = hq.erase(user_id="u")
    assert (erased["erased"], erased["state"]) == (2, "erased")
    carry(stick, hq, both, hq)
    certificate, fingerprint = hq.erasure_certificate(erased["id"]), hq.fingerprint()
    assert [certificate[key] for key in ("confirmed", "outstanding", "former")] == [
        ["both", "hq"],
        ["away", "stolen"],
        ["stolen"],
    ]
    assert verify_certificate(json.dumps(certificate, indent=2), fingerprint)
    assert "another fleet" in certificate_problem(certificate, hq.device_fingerprint())
    for key in certificate:
        assert not verify_certificate({**certificate, key: []}, fingerprint), key
    forged = copy.deepcopy(certificate)
    forged["confirmations"][0]["device"] = "away"
    assert "has been changed" in certificate_problem(forged, fingerprint)
    for nonsense in (None, "", "[" * 100_000, [], {}, 7):
        assert not verify_certificate(nonsense, fingerprint)


def test_a_device_confirms_only_once_its_rewrite_is_done(fleet, stick, monkeypatch):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    note = add(ridge, "Patient Quillfeather")
    carry(stick, ridge, hq)
    erasure = hq.erase(note)["id"]
    with monkeypatch.context() as patched:
        patched.setattr(ridge._node.log, "_scrub", lambda: None)
        carry(stick, hq, ridge, hq)
    assert hq.erasure_certificate(erasure)["outstanding"] == ["ridge"]
    carry(stick, ridge, hq)
    assert hq.erasure_certificate(erasure)["outstanding"] == []


def test_a_request_for_a_user_warns_of_the_notes_that_it_cannot_reach(fleet, stick, caplog):
    ridge = fleet.member("ridge", north="writer", south="reader")
    add(ridge, "One of ours")
    add(fleet.hq.in_circle("south"), "One of theirs")
    carry(stick, fleet.hq, ridge)
    assert ridge.erase(user_id="u")["erased"] == 1
    assert "'u' also has 1 note in 'south', which this device only reads" in caplog.text


def test_a_writer_is_told_that_erasing_a_project_is_a_request(fleet, stick):
    ridge = fleet.member("ridge", north="writer")
    add(ridge.in_project("winch"), "The brake slips.")
    gone = ridge.delete_project("winch", user_id="u", erase=True)
    assert (gone["deleted"], gone["state"]) == (1, "requested")
    carry(stick, ridge, fleet.hq)
    fleet.hq.approve_erasure(gone["id"])
    assert not fleet.hq.erasure_requests()


def test_an_admin_is_told_of_the_hidden_notes_that_an_erasure_takes(fleet, stick):
    ridge = fleet.member("ridge", north="writer")
    ridge.erase(add(ridge, "Hidden by a request"))
    carry(stick, ridge, fleet.hq)
    add(ridge, "Held")
    fleet.hq.revoke("ridge")
    carry(stick, ridge, fleet.hq)
    add(fleet.hq, "In force")
    assert [fleet.hq.erase(user_id="u", dry_run=each)["erased"] for each in (True, False, False)] == [3, 3, 0]
