"""An erasure hits its target and only that, whatever was on its way and whatever the clocks say."""

from unittest.mock import ANY

import pytest
from helpers import Clock, add, converge, hits, holds, texts

from mnemule import Memory, NotFoundError

LATE = "She came back with an allergy to Zorbicillin."


@pytest.fixture
def clock():
    return Clock("2026-01-10")


@pytest.fixture
def fleet(node, clock, stick):
    """Three nodes that know of Ines. The first has then erased her, and the others have not heard of that."""
    nodes = [node(name, clock=clock) for name in "abc"]
    add(nodes[0], "Quillfeather, first visit.", "ines")
    converge(stick, *nodes)
    nodes[0].erase(user_id="ines")
    return nodes


def held(memory):
    return [note["memory"] for note in memory.quarantined()]


def test_a_note_written_long_after_the_erasure_is_held_until_a_person_releases_it(fleet, clock, stick, tmp_path):
    a, b, c = fleet
    clock.set("2026-04-10")
    add(b, LATE, "ines", metadata={"ward": "east"})
    converge(stick, a, b, c)
    for memory in fleet:
        (note,) = memory.quarantined()
        assert (note["memory"], note["created_at"][:10], note["metadata"]) == (LATE, "2026-04-10", {"ward": "east"})
        assert "b wrote it" in note["reason"]
        assert (texts(memory, "ines"), hits(memory, "allergy", "ines")) == ([], [])
    c.release(note["id"])
    converge(stick, c, a, b)
    assert hits(a, "allergy", "ines") == texts(b, "ines") == [LATE]
    assert not any(holds(tmp_path / name, "Quillfeather") for name in "abc")


@pytest.mark.parametrize("holder", [0, 2], ids=["at the eraser", "at a relay"])
def test_it_is_held_although_its_writer_never_syncs_again(fleet, clock, holder):
    a, b, _ = fleet
    clock.set("2026-04-10")
    add(b, LATE, "ines")
    b.sync(b._node.home.folder.parent / "one way")
    fleet[holder].sync(b._node.home.folder.parent / "one way")
    fleet[2].sync(a)
    assert held(a) == held(fleet[2]) == [LATE]


def test_its_later_edits_and_deletes_hold_whichever_node_saved_it_first(fleet, clock, stick):
    a, b, c = fleet
    clock.set("2026-04-10")
    edited, deleted = add(b, "Dose is 5 ml.", "ines"), add(b, "Wrong patient.", "ines")
    b.sync(c)
    b.update(edited, "Dose is 2 ml.")
    b.delete(deleted)
    c.sync(a)
    converge(stick, a, b, c)
    assert held(a) == held(b) == held(c) == ["Dose is 2 ml."]
    assert a.conflicts() == []


def test_a_second_early_erasure_does_not_destroy_the_held_copy(fleet, clock, stick):
    a, b, c = fleet
    c.erase(user_id="ines")
    clock.set("2026-04-10")
    add(b, LATE, "ines")
    b.sync(a)
    converge(stick, c, a, b)
    assert held(a) == held(c) == [LATE]


@pytest.mark.parametrize("target", ["user", "held copy", "original"])
def test_a_later_erasure_takes_it_for_good(fleet, clock, stick, tmp_path, target):
    a, b, c = fleet
    clock.set("2026-04-10")
    original = add(b, LATE, "ines")
    b.sync(tmp_path / "old stick")
    c.sync(tmp_path / "old stick")
    a.sync(b)
    if target == "user":
        c.erase(user_id="ines")
    else:
        (c if target == "original" else a).erase(original if target == "original" else a.quarantined()[0]["id"])
    converge(stick, a, b, c)
    a.sync(tmp_path / "old stick")
    assert not any(holds(tmp_path / name, "Zorbicillin") for name in "abc")


@pytest.mark.parametrize("written", ["2026-01-09", "2026-01-10T20:00", "1970-01-02", "2100-01-01"])
def test_a_note_that_is_not_clearly_later_is_erased(node, clock, stick, tmp_path, written):
    a, b = node("a", clock=clock), node("b", clock=Clock(written))
    add(b, LATE, "ines")
    a.erase(user_id="ines")
    converge(stick, a, b)
    assert not any(holds(tmp_path / name, "Zorbicillin") for name in "ab")


def test_an_erasers_slow_clock_saves_nothing_that_it_held(node, stick, tmp_path):
    slow, b = node("slow", clock=Clock("2025-01-10")), node("b", clock=Clock("2026-04-10"))
    add(b, LATE, "ines")
    converge(stick, b, slow)
    slow.erase(user_id="ines")
    converge(stick, slow, b)
    assert not holds(tmp_path / "b", "Zorbicillin")


def test_erasing_a_project_reaches_its_notes_on_their_way_and_no_others(node, clock, stick, tmp_path):
    a, b = node("a", clock=clock), node("b", clock=clock)
    add(a.in_project("trial"), "The trial starts in May.")
    b.update(add(b.in_project("trial"), "Quillfeather has enrolled."), "Quillfeather has left.")
    add(b.in_project("survey"), "In another project.")
    add(b.in_project("trial"), "Of another user.", "tomo")
    add(b, "In no project.")
    assert a.delete_project("trial", user_id="u", erase=True) == {"deleted": 1}
    clock.set("2026-04-10")
    add(b.in_project("trial"), LATE)
    converge(stick, a, b)
    add(b.in_project("trial"), "A new trial starts.")
    converge(stick, b, a)
    assert texts(a) == texts(b) == ["A new trial starts.", "In another project.", "In no project."]
    assert (texts(a, "tomo"), held(a), holds(tmp_path / "b", "Quillfeather")) == (["Of another user."], [LATE], False)
    assert a.verify()["ok"]


def test_a_project_erased_on_a_branch_takes_no_more_at_the_merge(node):
    a = node("a")
    add(a.in_project("trial"), "The trial starts in May.")
    add(a, "In no project.")
    with a.branch("tidy") as branch:
        branch.delete_project("trial", user_id="u", erase=True)
    a.merge("tidy")
    assert texts(a) == ["In no project."]


@pytest.fixture
def lone(tmp_path, clock):
    with Memory(tmp_path / "lone", name="lone", clock=clock) as memory:
        add(memory, "Quillfeather, seen at the outpost.", "ines")
        add(memory.in_project("trial"), "Zorbicillin was tried.")
        add(memory, "The gate sticks.")
        yield memory


@pytest.mark.parametrize("first", ["eraser", "joiner"])
def test_an_erasure_reaches_a_node_that_has_just_joined(node, lone, clock, stick, tmp_path, first):
    a = node("a", clock=clock)
    add(a.in_project("trial"), "The trial starts in May.")
    lone.join(a.fleet_key())
    clock.set("2026-01-20")
    a.erase(user_id="ines")
    a.delete_project("trial", user_id="u", erase=True)
    order = (a, lone) if first == "eraser" else (lone, a)
    for memory in order:
        memory.sync(stick)
    assert not holds(order[1]._node.home.folder, "Quillfeather")
    converge(stick, *order)
    assert texts(a) == texts(lone) == ["The gate sticks."]
    assert not any(holds(tmp_path / name, word) for name in ("a", "lone") for word in ("Quillfeather", "Zorbicillin"))


def test_an_old_erasure_only_holds_what_a_later_member_brings(node, lone, clock, stick):
    a = node("a", clock=clock)
    a.erase(user_id="ines")
    clock.set("2027-01-10")
    lone.join(a.fleet_key())
    converge(stick, a, lone)
    assert held(a) == ["Quillfeather, seen at the outpost."]
    a.release(a.quarantined()[0]["id"])
    a.erase(user_id="somebody else")
    converge(stick, a, lone)
    assert texts(lone, "ines") == ["Quillfeather, seen at the outpost."]


def test_a_list_is_erased_whole_or_not_at_all_and_a_dry_run_changes_nothing(node, tmp_path):
    a = node("a")
    notes = [add(a, f"Quillfeather, visit {n}") for n in range(3)]
    digest = a.digest()
    assert a.erase([*notes[:2], notes[0]], dry_run=True)["erased"] == 2
    assert a.erase(user_id="u", dry_run=True)["erased"] == 3
    with pytest.raises(NotFoundError, match="00000000"):
        a.erase([notes[0], "00000000-0000-4000-8000-000000000000"])
    assert (a.erase([])["erased"], a.digest(), len(hits(a, "visit"))) == (0, digest, 3)
    assert a.erase(tuple(notes[:2])) == {"erased": 2, "rewrite_pending": False, "state": "erased", "id": ANY}
    assert (texts(a), holds(tmp_path / "a", "visit 1")) == (["Quillfeather, visit 2"], False)


def test_a_file_imported_long_after_the_erasure_is_held_too(fleet, clock, stick, tmp_path):
    a, b, c = fleet
    clock.set("2026-04-10")
    (tmp_path / "visit.md").write_text(LATE)
    b.import_from(tmp_path / "visit.md", user_id="ines")
    converge(stick, a, b, c)
    assert held(a) == held(b) == [LATE]


@pytest.mark.parametrize("first", [0, 1], ids=["the erasure", "the note"])
def test_a_projects_erasure_reaches_notes_whose_headers_name_no_project(node, clock, stick, monkeypatch, first):
    """Release 0.1 wrote such notes."""
    pair = a, b = node("a", clock=clock), node("b", clock=clock)
    add(a.in_project("trial"), "The trial starts in May.")
    with monkeypatch.context() as patch:
        patch.setattr("mnemule.trace.write.writer.project_tag", lambda *_: b"")
        add(b.in_project("trial"), "Quillfeather has enrolled.")
        add(b.in_project("survey"), "In another project.")
        clock.set("2026-02-01")
        add(b.in_project("trial"), LATE)
    clock.set("2026-01-20")
    a.delete_project("trial", user_id="u", erase=True)
    converge(stick, pair[first], pair[1 - first])
    assert (texts(a), held(a)) == (["In another project."], [LATE])
