"""Listing deleted notes, and bringing them back."""

import pytest
from helpers import add, cli, converge, hits, texts

from mnemule import NotFoundError, UsageError


def test_a_restored_note_has_its_id_date_metadata_and_facts_on_every_node(node, stick):
    a, b = node("a"), node("b")
    note = add(a, "I live in Ghent.", timestamp="2026-03-01", metadata={"checked": True})
    before = a.get(note)
    a.delete(note)
    converge(stick, a, b)
    assert b.facts(user_id="u") == []
    b.restore(note)
    converge(stick, a, b)
    for memory in (a, b):
        assert memory.get(note) == before
        assert hits(memory, "Ghent") == ["I live in Ghent."]
        assert [fact["value"] for fact in memory.facts(user_id="u")] == ["Ghent"]
        assert [event["event"] for event in memory.history(note)] == ["ADD", "DELETE", "RESTORE"]
        assert memory.deleted() == []


def test_two_restores_at_once_make_no_conflict_and_a_later_delete_holds(node, stick):
    a, b = node("a"), node("b")
    note = add(a, "Bay 2.")
    a.update(note, "Bay 7.")
    a.delete(note)
    converge(stick, a, b)
    a.restore(note)
    b.restore(note)
    converge(stick, a, b)
    assert (texts(a), a.conflicts()) == (["Bay 7."], [])
    a.delete(note)
    converge(stick, a, b)
    assert texts(b) == []


def test_the_list_has_the_last_deleted_first_and_nothing_erased_or_held(node):
    a = node("a")
    first, second, erased, held = (add(a, text) for text in ("First.", "Second.", "Erased.", "Planted."))
    other = add(a, "Another user's.", user_id="v")
    a.quarantine(held)
    for note in (second, erased, held, other, first):
        a.delete(note)
    a.erase(erased)
    assert [note["memory"] for note in a.deleted(user_id="u")] == ["First.", "Second."]
    assert [note["memory"] for note in a.deleted()] == ["First.", "Another user's.", "Second."]
    assert a.deleted(limit=2).has_more
    assert a.in_project("winch").deleted() == []


def test_restoring_lifts_no_quarantine(node):
    a = node("a")
    note = add(a, "Planted.")
    a.quarantine(note)
    a.delete(note)
    a.restore(note)
    assert (texts(a), len(a.quarantined())) == ([], 1)


def test_only_a_deleted_note_can_be_restored(node):
    a = node("a")
    note = add(a, "Bay 2.")
    with pytest.raises(UsageError, match="is not deleted"):
        a.restore(note)
    a.erase(note)
    with pytest.raises(NotFoundError):
        a.restore(note)


def test_the_commands(node, tmp_path):
    a = node("a")
    note = add(a, "Bay 2.")
    a.delete(note)
    assert "Bay 2." in cli("--store", tmp_path / "a", "deleted").stdout
    cli("--store", tmp_path / "a", "restore", note[:8])
    assert texts(a) == ["Bay 2."]
