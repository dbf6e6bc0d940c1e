"""A fold of duplicates is upkeep: whatever it crosses, the text lives just where it would have without it."""

import itertools

import pytest
from helpers import add, converge, hits, texts

TEXT = "The spare key is in bay 2."


def copies(stick, *nodes):
    ids = [add(memory, TEXT) for memory in nodes]
    converge(stick, *nodes)
    return ids


def assert_gone(*nodes):
    for memory in nodes:
        assert (texts(memory), hits(memory, "spare key"), memory.facts(user_id="u")) == ([], [], [])
        assert memory.verify()["ok"]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("deleted", [1, 2, 3])
def test_the_text_goes_only_if_every_copy_is_deleted(node, stick, order, deleted):
    a, b, c = map(node, "abc")
    ids = copies(stick, a, b, c)
    assert b.consolidate()["folded"] == 2
    assert len(b.facts(user_id="u")) == 1
    for place, memory in zip(order[:deleted], (a, c, a), strict=False):
        memory.delete(ids[place])
    converge(stick, a, b, c)
    if deleted == 3:
        assert_gone(a, b, c)
    else:
        assert texts(a) == texts(b) == hits(c, "spare key") == [TEXT]


def test_two_sites_each_delete_their_own_copy_while_a_hub_folds_them(node, stick, tmp_path):
    a, b, hub = map(node, "abh")
    for name, memory in (("one", a), ("two", b)):
        note = add(memory, TEXT)
        memory.sync(tmp_path / name)
        hub.sync(tmp_path / name)
        memory.delete(note)
    assert hub.consolidate()["folded"] == 1
    hub.sync(stick)
    b.sync(stick)
    assert texts(b) == [TEXT]
    assert len(b.facts(user_id="u")) == 1
    converge(stick, a, b, hub)
    assert_gone(a, b, hub)


def test_a_delete_after_one_fold_is_not_undone_by_another_nodes(node, stick):
    a, b = node("a"), node("b")
    copies(stick, a, b)
    b.consolidate()
    a.delete(a.consolidate()["changes"][0]["id"])
    converge(stick, a, b)
    assert_gone(a, b)


def test_a_fold_of_folds_undoes_no_delete(node, stick):
    a, b, c = map(node, "abc")
    copies(stick, a, b)
    a.consolidate()
    add(c, TEXT)
    converge(stick, a, b, c)
    b.consolidate()
    a.delete_all(user_id="u")
    converge(stick, a, b, c)
    assert_gone(a, b, c)


def test_a_persons_repeat_of_a_folded_copy_outlives_the_deletes(node, stick):
    a, b = node("a"), node("b")
    copies(stick, a, b)
    a.delete_all(user_id="u")
    assert b.add(TEXT, user_id="u")["results"][0]["event"] == "NOOP"
    b.consolidate()
    converge(stick, a, b)
    assert texts(a) == texts(b) == [TEXT]


def test_erasing_one_copy_and_deleting_the_other_leaves_none(node, stick):
    a, b = node("a"), node("b")
    older, kept = copies(stick, a, b)
    assert b.consolidate()["changes"][0]["id"] == kept
    a.erase(older)
    a.delete(kept)
    converge(stick, a, b)
    assert_gone(a, b)


def test_a_fold_on_a_merged_branch_undoes_no_delete(node):
    a = node("a")
    a.add([TEXT, TEXT], user_id="u")
    with a.branch("try") as branch:
        assert branch.consolidate()["folded"] == 1
    a.delete_all(user_id="u")
    a.merge("try")
    assert_gone(a)


def test_a_count_leaves_out_a_note_that_went_with_the_last_of_its_copies(node, stick):
    a, b = node("a"), node("b")
    add(a, "Written first.")
    older, kept = copies(stick, a, b)
    add(b, "Written last.")
    b.consolidate()
    a.delete(kept)
    c = node("c")
    c.sync(a)
    a.sync(b)
    assert b.count(user_id="u") == 3
    c.delete(older)
    b.sync(c)
    assert b.count(user_id="u") == len(texts(b)) == 2
