"""Erasing a note reaches the words that later facts took from it, and leaves the later notes."""

import pytest
from helpers import add, converge, hits, holds, texts

from mnemule.node.facts.loans import LENDERS_MAX_NOTES

DOCTOR = "My doctor is Quillfeather."


def facts(memory, **options):
    return sorted(
        (f["subject"], f["relation"], f["value"]) for f in memory.facts(user_id="u", **options) if not f["negated"]
    )


@pytest.mark.parametrize("together", [False, True], ids=["one by one", "in one call"])
@pytest.mark.parametrize(
    ("first", "later"),
    [
        (DOCTOR, ["She lives in Leeds."]),
        (DOCTOR, ["She lives in Leeds.", "She speaks Tamil.", "Her brother is a chef."]),
        (DOCTOR, ["She lives in Leeds.", "Sorry, I meant York."]),
        (DOCTOR, ["Scratch that."]),
        ("I live in Quillfeather.", ["Sorry, I meant Porto."]),
        ("I work at Quillfeather.", ["I don't work there anymore."]),
        ("I work for Quillfeather Calder Ltd.", ["Calder let me go."]),
        ("The Quillfeather fridge is in lab 2.", ["It was moved to lab 5."]),
        ("Mi hermana se llama Quillfeather.", ["Vive en Lima."]),
    ],
)
def test_an_erased_name_leaves_every_file_and_the_later_notes_stay(node, stick, tmp_path, first, later, together):
    a, b = node("a"), node("b")
    if together:
        named = a.add([first, *later], user_id="u")["results"][0]["id"]
    else:
        named, *_ = (add(a, text) for text in (first, *later))
    borrowing = [f for f in a.facts(user_id="u", history=True) if f["note_id"] != named]
    assert "Quillfeather" in str(borrowing)
    converge(stick, a, b)
    assert b.erase(named)["erased"] == 1
    converge(stick, b, a)
    assert texts(a) == texts(b) == sorted(later)
    assert not holds(tmp_path, "Quillfeather")
    assert a.verify()["ok"]
    assert hits(a, later[0])[0] == later[0]


def test_a_name_that_is_only_the_start_of_a_later_word_is_borrowed_too(node):
    a = node("a")
    named = add(a, "My sister is Tam.")
    add(a, "She speaks Tamil.")
    a.erase(named)
    assert facts(a, history=True) == []


def test_the_later_notes_own_facts_stay(node):
    a = node("a")
    erased = [add(a, DOCTOR)]
    add(a, "She lives in Leeds. I work at Acme.")
    erased.append(add(a, "I live in Lisbon."))
    add(a, "Sorry, I meant Porto.")
    erased.append(add(a, "My mum is a chef."))
    add(a, "My mum lives in Bath.")
    for note in erased:
        a.erase(note)
    assert facts(a) == [("u", "lives_in", "Porto"), ("u", "works_at", "Acme"), ("u's mother", "lives_in", "Bath")]


def test_erasing_a_note_in_between_leaves_a_name_that_it_only_passed_on(node):
    a = node("a")
    _, between, _ = (add(a, text) for text in (DOCTOR, "She lives in Leeds.", "She speaks Tamil."))
    a.erase(between)
    assert facts(a) == [("Quillfeather", "speaks", "Tamil"), ("u", "has_doctor", "Quillfeather")]


def test_the_order_of_a_messages_statements_holds_across_its_loan(node):
    a = node("a")
    add(a, DOCTOR)
    add(a, "She lives in Leeds. Actually Quillfeather lives in York.")
    add(a, "Pump 3 is in bay 2.")
    a.add(["It was moved to bay 5.", "Pump 3 is in bay 9.", "I like tea.", "Sorry, I meant green tea."], user_id="u")
    assert [value for *_, value in facts(a)] == ["York", "bay 9", "Quillfeather", "green tea"]


def test_an_erasure_reaches_a_loan_that_is_still_on_its_way(node, stick, tmp_path):
    a, b = node("a"), node("b")
    named = add(a, DOCTOR)
    converge(stick, a, b)
    add(b, "She lives in Leeds.")
    assert ("Quillfeather", "lives_in", "Leeds") in facts(b)
    a.erase(named)
    converge(stick, a, b)
    assert (texts(a), holds(tmp_path, "Quillfeather")) == (["She lives in Leeds."], False)


def test_an_edit_a_retraction_and_a_merged_branch_keep_the_name_erasable(node, tmp_path):
    a = node("a")
    named = add(a, DOCTOR)
    later = add(a, "She lives in Leeds.")
    a.update(later, "She lives in York.")
    with a.branch("try") as branch:
        add(branch, "She speaks Tamil.")
    a.merge("try")
    assert ("Quillfeather", "speaks", "Tamil") in facts(a)
    a.retract_fact(a.facts(user_id="u", relation="lives_in")[0]["id"])
    a.erase(named)
    assert (texts(a), holds(tmp_path, "Quillfeather")) == (["She lives in York.", "She speaks Tamil."], False)


def test_an_edit_after_the_erasure_finds_nobody_else_to_mean(node):
    a = node("a")
    _, named, later = (add(a, text) for text in ("My sister is Tam.", DOCTOR, "She lives in Leeds."))
    a.erase(named)
    a.update(later, "She lives in York.")
    assert facts(a) == [("u", "has_sister", "Tam")]


def test_mending_a_typo_beside_a_borrowed_fact_revives_nothing(node):
    a = node("a")
    _, later, _ = (add(a, text) for text in (DOCTOR, "She lives in Leeds. Teh end.", "Quillfeather moved to York."))
    a.update(later, "She lives in Leeds. The end.")
    assert facts(a, relation="lives_in") == [("Quillfeather", "lives_in", "York")]


def test_a_quarantined_note_lends_no_name(node):
    a = node("a")
    named = add(a, DOCTOR)
    add(a, "She lives in Leeds.")
    assert len(facts(a)) == 2
    a.quarantine(named)
    assert facts(a) == []
    a.release(named)
    assert len(facts(a)) == 2


def test_a_log_in_which_each_entry_borrows_from_the_last_names_only_a_few_lenders(node):
    memory = node("a")
    entries = [f"Reading {n}: the level in tank {n} was {n * 7} litres" for n in range(60)]
    memory.add(entries[:40], user_id="u")
    for entry in entries[40:]:
        memory.add(entry, user_id="u")
    with memory._node.store.read() as views:
        named = [len(views.log.op(position).claims.notes) for position in range(views.log.end)]
    assert max(named) <= 1 + LENDERS_MAX_NOTES
    assert len(memory.facts(user_id="u", relation="level", history=True)) == 60
