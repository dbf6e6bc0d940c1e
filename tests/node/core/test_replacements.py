"""Notes that are added to replace others."""

import pytest
from helpers import add, cli, converge, texts

from mnemule import NotFoundError, UsageError


def replaced_by(memory, note):
    return memory.get(note).get("replaced_by")


def test_a_replacement_replicates_and_keeps_the_old_note(node, stick):
    a, b = node("a"), node("b")
    old = add(a, "We deploy to Heroku.")
    new = add(a, "Hosting is on Fly.io.", replaces=old)
    converge(stick, a, b)
    assert {note["id"]: note.get("replaced_by") for note in b.get_all(user_id="u")["results"]} == {old: new, new: None}
    assert b.verify()["problems"] == []


@pytest.mark.parametrize("undo", ["delete", "erase", "quarantine"])
def test_a_replacement_that_goes_replaces_nothing(node, undo):
    a = node("a")
    old = add(a, "We deploy to Heroku.")
    getattr(a, undo)(add(a, "Hosting is on Fly.io.", replaces=old))
    assert replaced_by(a, old) is None


def test_deleting_the_middle_of_a_chain_leaves_the_first_replaced(node):
    a = node("a")
    first = add(a, "Heroku.")
    second = add(a, "Fly.io.", replaces=first)
    third = add(a, "Our own rack.", replaces=second)
    a.delete(second)
    assert replaced_by(a, first) == third


def test_a_note_in_a_sandbox_replaces_only_for_its_agent(node):
    a = node("a", sandbox=True)
    old = add(a, "We deploy to Heroku.")
    new = add(a, "Hosting is on Fly.io.", agent_id="scout", replaces=old)
    assert (replaced_by(a, old), a.get(old, agent_id="scout")["replaced_by"]) == (None, new)


def test_replacing_brings_back_no_note_that_was_deleted_elsewhere(node, stick):
    a, b = node("a"), node("b")
    old = add(a, "We deploy to Heroku.")
    converge(stick, a, b)
    b.delete(old)
    add(a, "Hosting is on Fly.io.", replaces=old)
    converge(stick, a, b)
    assert texts(a) == ["Hosting is on Fly.io."]


def test_a_replacement_on_a_branch_is_merged(node):
    a = node("a")
    old = add(a, "We deploy to Heroku.")
    with a.branch("move") as branch:
        new = add(branch, "Hosting is on Fly.io.", replaces=old)
    assert a.merge("move")["ids"][new] == replaced_by(a, old)


def test_nothing_is_stored_if_the_old_note_is_not_the_users(node):
    a = node("a")
    theirs = add(a, "We deploy to Heroku.", user_id="v")
    for replaces in (theirs, "0" * 32):
        with pytest.raises(NotFoundError):
            add(a, "Hosting is on Fly.io.", replaces=replaces)
    with pytest.raises(UsageError, match="one new message"):
        a.add(["One.", "Two."], user_id="v", replaces=theirs)
    assert (texts(a), texts(a, "v")) == ([], ["We deploy to Heroku."])


def test_the_command_replaces_several(node, tmp_path):
    a = node("a")
    olds = [add(a, "Standup is at nine."), add(a, "Standup is in the annex.")]
    options = [part for old in olds for part in ("--replaces", old[:8])]
    new = cli("--store", tmp_path / "a", "add", "No more standups.", "--user", "u", *options).stdout.strip()
    assert [replaced_by(a, old) for old in olds] == [new, new]
