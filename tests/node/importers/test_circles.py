"""Exports of a managed fleet, taken in again."""

import pytest
from helpers import add
from importing_support import counts, notes, said
from managed_support import Fleet

from mnemule import RefusedError


@pytest.fixture
def fleet(tmp_path):
    made = Fleet(tmp_path).manage()
    yield made
    made.hq.close()


@pytest.mark.parametrize("form", ["jsonl", "csv", "md"])
def test_a_note_goes_to_another_circle_only_if_that_is_named(fleet, tmp_path, form):
    hq, path = fleet.hq, tmp_path / f"all.{form}"
    add(hq.in_circle("north"), "Patient Quillfeather has a cough.")
    add(hq, "The gate sticks.")
    hq.export(path)
    report = hq.import_from(path)
    assert counts(report) == (0, 1, 1)
    assert "--circle" in report["skipped"][0]["reason"]
    assert said(hq.in_circle("main")) == ["The gate sticks."]
    assert counts(hq.in_circle("south").import_from(path)) == (2, 0, 0)
    assert not any(note["metadata"] for note in notes(hq.in_circle("south")))


def test_moved_notes_keep_their_replacements_and_borrowed_facts(fleet, tmp_path):
    north, south = map(fleet.hq.in_circle, ("north", "south"))
    add(north, "The gate code is 2222.", replaces=add(north, "The gate code is 1111."))
    add(north, "My sister is Maria.")
    add(north, "She lives in Leeds.")
    north.export(tmp_path / "moved.jsonl")
    south.import_from(tmp_path / "moved.jsonl")
    moved = {note["memory"]: note for note in notes(south)}
    assert moved["The gate code is 1111."]["replaced_by"] == moved["The gate code is 2222."]["id"]
    assert "Leeds" in [fact["value"] for fact in south.facts(user_id="u")]


def test_an_export_does_not_overwrite_the_root_key(fleet, tmp_path):
    path = tmp_path / "root.key"
    path.write_text(f"{fleet.root_key}\n")
    with pytest.raises(RefusedError, match="root key"):
        fleet.hq.export(path)
    assert path.read_text() == f"{fleet.root_key}\n"
