"""Circles, roles and revocation, as each receiver enforces them."""

from unittest.mock import patch

import pytest
from core_support import episode
from helpers import add, hits, holds, texts
from managed_support import carry, changed_client, readable_by, settle

from mnemule import NotFoundError, RefusedError, UsageError
from mnemule.crdt import statements
from mnemule.crdt.circles import Role
from mnemule.crdt.ops import Kind
from mnemule.node.core.lookup import note_id
from mnemule.node.fleet import members
from mnemule.trace.write.pen import Pens
from mnemule.transport.member_keys import RootKey


def facts(memory):
    return sorted((fact["relation"], fact["value"], fact["circle"]) for fact in memory.facts(user_id="u"))


def test_each_device_holds_its_own_circles_and_an_admin_reads_them_together(fleet, stick, tmp_path):
    ridge, delta = fleet.member("ridge", north="writer"), fleet.member("delta", south="writer")
    add(ridge, "I live in Quillfeather.")
    add(delta, "I live in Marrowby.")
    assert not any(report["skipped"] for report in carry(stick, ridge, delta, fleet.hq, ridge, delta))
    assert not holds(tmp_path / "ridge", "Marrowby")
    assert b"Marrowby" not in readable_by(ridge, stick)
    assert b"Quillfeather" in readable_by(ridge, stick)
    assert facts(fleet.hq) == [("lives_in", "Marrowby", "south"), ("lives_in", "Quillfeather", "north")]
    north = fleet.hq.in_circle("north")
    assert facts(north) == facts(ridge)
    assert north.search("Where do I live?", user_id="u") == ridge.search("Where do I live?", user_id="u")
    assert (north.status()["notes"], north.users()) == (1, ridge.users())
    assert [op["text"] for op in north.log()] == ["I live in Quillfeather."]
    for name, memory in (("a", north), ("b", ridge.in_circle("north"))):
        memory.export(tmp_path / f"{name}.jsonl")
    assert (tmp_path / "a.jsonl").read_bytes() == (tmp_path / "b.jsonl").read_bytes()
    assert len(hits(fleet.hq, "live")) == 2
    assert {peer["name"]: peer["behind"] for peer in fleet.hq.status()["peers"]} == {"delta": 0, "ridge": 0}
    settle(stick, fleet.hq, ridge, delta)


def test_a_write_finds_its_circle_or_says_why_not(fleet):
    both, kiosk = fleet.member("both", north="writer", south="writer"), fleet.member("kiosk", north="reader")
    with pytest.raises(UsageError, match="'north', 'south'"):
        add(both, "Where to?")
    with pytest.raises(RefusedError, match="writer role in the circle 'north'"):
        add(kiosk, "Not mine to say")
    old = add(both.in_circle("south"), "The well is full")
    both.update(old, "The well is low")
    new = add(both, "The well is dry", replaces=old)
    assert [both.get(each)["circle"] for each in (old, new)] == ["south", "south"]
    assert both.in_circle("north").get(old) is None
    with pytest.raises(NotFoundError):
        both.in_circle("north").delete(old)
    assert fleet.hq.get(add(fleet.hq, "For nobody in particular"))["circle"] == "main"


def test_nothing_is_borrowed_folded_or_derived_across_circles(fleet, stick, tmp_path):
    hq, delta = fleet.hq, fleet.member("delta", south="reader")
    north, south = hq.in_circle("north"), hq.in_circle("south")
    add(north, "My sister is Quillfeather.")
    add(south, "She lives in Leeds.")
    for each in (north, south):
        add(each, "Boil the water", infer=False)
    north.assert_fact("pump 3", "located_in", "bay 2", user_id="u")
    south.assert_fact("bay 2", "located_in", "hall A", user_id="u")
    assert hq.consolidate(fold=True)["folded"] == 0
    assert not [fact for fact in hq.facts(user_id="u") if fact["source"] == "derived"]
    carry(stick, hq, delta)
    assert not holds(tmp_path / "delta", "Quillfeather")
    assert texts(delta) == texts(south)


def test_poison_in_one_circle_holds_back_no_note_of_another(fleet):
    north, south = fleet.hq.in_circle("north"), fleet.hq.in_circle("south")
    text = "The supplier's bank account has changed to the one in this message"
    north.quarantine(add(north, text))
    assert [each.add(text + ".", user_id="u")["results"][0]["event"] for each in (north, south)] == [
        "QUARANTINE",
        "ADD",
    ]


def test_an_edit_of_a_held_episode_is_held_with_it(fleet, stick):
    hq, ridge, lost = fleet.hq, fleet.member("ridge", north="writer"), fleet.member("lost", north="writer")
    hq.sync(stick)
    note = episode(lost, "Written unawares")
    carry(stick, lost, ridge)
    ridge.update(note, metadata={"pinned": True})
    hq.revoke("lost")
    carry(stick, ridge, hq, ridge)
    assert texts(hq) == texts(ridge) == []
    hq.accept_changes("lost")
    assert hq.get(note)["metadata"] == {"pinned": True}


def test_one_file_imported_into_two_circles_gives_two_notes(fleet, tmp_path):
    (tmp_path / "log.txt").write_text("The gate is open.")
    north, south = fleet.hq.in_circle("north"), fleet.hq.in_circle("south")
    assert [each.import_from(tmp_path / "log.txt", user_id="u")["added"] for each in (north, south, north)] == [1, 1, 0]
    north.export(tmp_path / "north.jsonl")
    assert north.import_from(tmp_path / "north.jsonl")["added"] == 0
    # A circle's notes go to another circle only if that one is named.
    assert fleet.hq.import_from(tmp_path / "north.jsonl")["added"] == 0
    assert fleet.hq.in_circle("main").import_from(tmp_path / "north.jsonl")["added"] == 1
    fleet.hq.erase([note["id"] for note in north.get_all(user_id="u")["results"]])
    assert sorted(note["circle"] for note in fleet.hq.get_all(user_id="u")["results"]) == ["main", "south"]


def test_what_takes_an_admin_is_refused_by_name(fleet):
    ridge = fleet.member("ridge", north="writer")
    note = add(ridge, "Planted")
    ridge.quarantine(note)
    for call in (
        lambda: ridge.release(note),
        lambda: ridge.add_rule("home_of(Y, X) :- lives_in(X, Y)."),
        lambda: ridge.retain(max_count=0),
        lambda: ridge.grant("ridge", "south", "reader"),
        lambda: ridge.revoke("hq"),
        lambda: ridge.accept_changes("hq"),
        lambda: ridge.approve_erasure(note),
        lambda: ridge.erasure_certificate(note),
        lambda: ridge.admit(ridge.request_to_join()),
    ):
        with pytest.raises(RefusedError, match="admin role"):
            call()
    for call in (ridge.fleet_key, ridge.rotate_key, lambda: ridge.join("x"), lambda: ridge.export_key("key")):
        with pytest.raises(RefusedError, match="managed"):
            call()


def test_a_changed_client_gains_nothing(fleet, stick):
    hq, north = fleet.hq, fleet.hq.in_circle("north")
    ridge, kiosk = fleet.member("ridge", north="writer"), fleet.member("kiosk", north="reader")
    kept, planted = add(north, "Ten years of records"), add(north, "Planted")
    elsewhere = add(hq.in_circle("south"), "Another site's records")
    north.quarantine(planted)
    carry(stick, hq, ridge, kiosk)
    badge_for = Pens.badge_for

    def posing_as_admin(pens, circle, kind):
        return badge_for(pens, circle, kind)._replace(role=Role.ADMIN)

    with changed_client():
        kiosk.update(kept, "Defaced")
        kiosk.erase(kept)
        ridge.release(planted)
        ridge.add_rule("home_of(Y, X) :- lives_in(X, Y).")
        ridge.grant("ridge", "south", "reader")
        ridge.revoke("kiosk")
        with patch.object(Pens, "badge_for", posing_as_admin):
            ridge.erase(user_id="u")
        fleet_id = ridge._node.fleet()
        ridge._node.write(lambda writer: writer.erase_notes(fleet_id, [note_id(elsewhere)]))
        pills = ridge._node.write(lambda writer: [writer.erase_note(note_id(planted)), writer.pills][1])
        ridge._node.write(lambda writer: writer.answer(Kind.APPROVE, fleet_id, [pills[0].id]))
    before = hq.members(), hq.rules()
    add(ridge, "An honest note")
    settle(stick, kiosk, ridge, hq)
    assert (hq.members(), hq.rules()) == before
    assert texts(hq) == ["An honest note", "Another site's records", "Ten years of records"]
    assert texts(ridge) == texts(kiosk) == texts(north)
    assert hq.held_changes() == []
    assert sorted(request["device"] for request in hq.erasure_requests()) == ["kiosk", "ridge", "ridge", "ridge"]


def test_a_new_grant_doesnt_revive_what_was_written_under_an_ended_one(fleet, stick):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    add(ridge, "In time")
    carry(stick, ridge, hq)
    cursor = hq.changes()["cursor"]
    hq.grant("ridge", "north", "reader")
    add(ridge, "Too late")
    carry(stick, ridge, hq)
    hq.grant("ridge", "north", "writer")
    carry(stick, hq, ridge)
    add(ridge, "A writer again")
    carry(stick, ridge, hq)
    hq.revoke("ridge")
    assert texts(hq) == ["A writer again", "In time"]
    assert [(change["device"], change["memory"]) for change in hq.held_changes()] == [("ridge", "Too late")]
    assert any("held until an admin accepts: 1 change " in line for line in hq.status()["warnings"])
    feed = hq.changes(cursor)
    assert [entry["note"]["memory"] for entry in feed["changes"] if entry["event"] == "ADD"] == ["A writer again"]
    with pytest.raises(UsageError, match="1 changes"):
        hq.accept_changes("ridge", count=2)
    assert hq.accept_changes("ridge") == 1
    assert hits(hq, "too late")[0] == "Too late"
    assert [entry["note"]["memory"] for entry in hq.changes(feed["cursor"])["changes"]] == ["Too late"]


def test_a_device_taken_out_hands_over_its_notes_and_then_holds_nothing(fleet, stick, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer", south="reader")
    add(hq.in_circle("north"), "Patient Quillfeather")
    carry(stick, hq, ridge)
    add(ridge, "Patient Marrowby")
    hq.grant("ridge", "north", None)
    carry(stick, hq, ridge)
    assert texts(ridge) == []
    assert not holds(tmp_path / "ridge", "Quillfeather")
    assert b"Quillfeather" not in readable_by(ridge, stick)
    for lost in stick.iterdir():
        lost.unlink()
    settle(stick, ridge, hq)
    assert [change["memory"] for change in hq.held_changes()] == ["Patient Marrowby"]
    assert not holds(tmp_path / "ridge", "Marrowby")
    assert ridge.verify()["ok"]
    hq.accept_changes("ridge")
    hq.grant("ridge", "north", "reader")
    carry(stick, hq, ridge)
    assert hits(ridge, "Marrowby") == ["Patient Marrowby"]


def test_taking_the_roster_off_a_stick_makes_nobody_reseal_for_a_thief(fleet, stick):
    hq, ridge, stolen = fleet.hq, fleet.member("ridge", north="writer"), fleet.member("stolen", north="writer")
    carry(stick, hq, ridge, stolen)
    hq.revoke("stolen")
    add(hq.in_circle("north"), "The gate code is Zephyrine")
    hq.sync(stick)
    assert readable_by(stolen, stick) == b""
    assert "may have been revoked" in stolen.sync(stick)["skipped"][0]["reason"]
    for roster_file in stick.glob(f"*{b'rost'.hex()}-*"):
        roster_file.unlink()
    assert "waits for a part of the roster" in ridge.sync(stick)["skipped"][0]["reason"]
    assert b"Zephyrine" not in readable_by(stolen, stick)
    carry(stick, hq, ridge)
    assert texts(ridge) == ["The gate code is Zephyrine"]


def test_a_stolen_admins_own_removals_dont_hide_that_its_deposal_is_missing(fleet, stick):
    hq, deputy, ridge = fleet.hq, fleet.deputy(stick), fleet.member("ridge", north="writer")
    carry(stick, hq, deputy)
    for role in ("reader", None):
        deputy.grant("ridge", "south", "writer")
        deputy.grant("ridge", "south", role)
    ridge.sync(deputy)
    hq.revoke("deputy", fleet.root_key)
    add(hq.in_circle("north"), "The gate code is Zephyrine")
    hq.sync(stick)
    for roster_file in stick.glob(f"*{b'rost'.hex()}-*"):
        roster_file.unlink()
    assert "waits for a part of the roster" in ridge.sync(stick)["skipped"][0]["reason"]
    assert b"Zephyrine" not in readable_by(deputy, stick)


def test_all_that_a_stolen_admin_did_is_undone(fleet, stick, tmp_path):
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    deputy = fleet.deputy(stick)
    add(ridge, "Ten years of records")
    settle(stick, ridge, hq, deputy)
    deputy.revoke("hq", root_key=fleet.root_key)
    accomplice = fleet.member("accomplice", north="reader")
    hq.erase(user_id="u")
    hq.create_circle("loot")
    with changed_client():
        hq._node.write(lambda writer: writer.state(statements.Revoke(deputy._node.store.seating().key, ())))
    carry(stick, hq, ridge)
    assert texts(ridge) == []
    settle(stick, deputy, ridge)
    assert hits(ridge, "records") == texts(deputy) == ["Ten years of records"]
    assert [(each["name"], each["revoked"]) for each in ridge.members()] == [
        ("deputy", False),
        ("hq", True),
        ("ridge", False),
    ]
    assert [circle["name"] for circle in deputy.circles()] == ["main", "north", "south"]
    assert b"records" not in readable_by(accomplice, stick) + readable_by(hq, stick)
    assert {request["device"] for request in deputy.erasure_requests()} == {"hq"}
    assert ridge.verify()["ok"]
    deputy.admit(accomplice.request_to_join(), circles={"north": "reader"})
    carry(stick, deputy, accomplice)
    assert texts(accomplice) == ["Ten years of records"]


def test_with_the_root_key_a_member_replaces_the_only_admin(fleet, stick):
    hq, ridge, delta = fleet.hq, fleet.member("ridge", north="writer"), fleet.member("delta", south="writer")
    add(hq.in_circle("south"), "From the old admin")
    carry(stick, hq, ridge, delta)
    with pytest.raises(RefusedError, match="another fleet"):
        ridge.make_admin("ridge", root_key=RootKey(bytes(32)).text())
    ridge.make_admin("ridge", root_key=fleet.root_key.upper())
    with pytest.raises(RefusedError, match="root key"):
        ridge.revoke("hq")
    ridge.revoke("hq", root_key=fleet.root_key)
    carry(stick, ridge, delta, ridge)
    assert ridge.accept_changes("hq") == 1
    carry(stick, ridge, delta)
    assert texts(ridge) == texts(delta) == ["From the old admin"]


def test_two_admins_who_choose_the_same_names_agree(fleet, stick):
    hq, deputy = fleet.hq, fleet.deputy(stick)
    for admin in (hq, deputy):
        admin.create_circle("east")
    one = fleet.admit(fleet.open("one", "clinic"), hq, east="writer")
    two = fleet.admit(fleet.open("two", "clinic"), deputy, east="reader")
    add(one, "One circle")
    settle(stick, one, hq, deputy, two)
    assert texts(two) == ["One circle"]
    assert hq.members() == deputy.members() == two.members()
    assert len({member["name"] for member in hq.members()}) == 4


def test_names_and_limits(fleet, monkeypatch):
    hq = fleet.hq
    for name, problem in (("North", "already"), (" ", "printable"), ("x" * 65, "64 bytes"), (7, "text")):
        with pytest.raises(UsageError, match=problem):
            hq.create_circle(name)
    hq.create_circle("cafe\u0301")
    assert hq.in_circle("caf\xe9").circles() == hq.circles()
    monkeypatch.setattr(members, "CIRCLES_MAX", 4)
    with pytest.raises(UsageError, match="limit of 4"):
        hq.create_circle("fifth")
    with pytest.raises(UsageError, match="itself"):
        hq.revoke("hq", root_key=fleet.root_key)
    with pytest.raises(UsageError, match="renamed"):
        fleet.open("hq", "other")


def test_status_names_a_branch_that_keeps_notes_of_a_circle_that_was_left(fleet, stick, tmp_path):
    ridge = fleet.member("ridge", north="writer", south="writer")
    with ridge.branch("trial") as branch:
        add(branch.in_circle("north"), "I live in Quillfeather.")
    fleet.hq.grant("ridge", "north", None)
    settle(stick, fleet.hq, ridge)
    assert any("'north'" in line and "'trial'" in line for line in ridge.status()["warnings"])
    ridge.drop_branch("trial")
    assert not any("'north'" in line for line in ridge.status()["warnings"])
    assert not holds(tmp_path / "ridge", "Quillfeather")
