"""Facts under wrong clocks, edits, late arrivals and erasure, and at the ends of the calendar."""

import pytest
from core_support import all_runs, store_of
from helpers import YEAR_2100, add, cli, converge, hits, holds, texts

from mnemule.trace.views.note_views import Views

NOW = 1_800_000_000.0  # 2027-01-15
DAY = 86_400


def say(memory, sentence, **options):
    return memory.assert_fact(*sentence.split("|"), user_id="u", **options)


def values(memory, relation=None, **options):
    return [f["value"] for f in memory.facts(user_id="u", relation=relation, **options) if not f["negated"]]


def windows(memory):
    facts = [f for f in memory.facts(user_id="u", history=True) if not f["negated"] and f["relation"] != "event"]
    return [(f["value"], *(time and time[:10] for time in (f["valid_from"], f["valid_to"]))) for f in facts]


def conflicts(memory):
    return [(conflict["winner"], conflict["losers"]) for conflict in memory.conflicts()]


def test_retracting_a_value_dated_2100_revives_nothing_older(node, stick):
    future, sane = node("future", clock=lambda: YEAR_2100), node("sane")
    say(sane, "Ines|lives_in|Ghent")
    converge(stick, sane, future)
    oslo = say(future, "Ines|lives_in|Oslo")
    say(future, "Marta|manages|Dario")
    converge(stick, future, sane)
    sane.retract_fact(oslo["id"])
    sane.retract_fact(sane.facts(user_id="u", subject="Dario")[0]["id"])
    assert values(sane) == ["Dario"]


@pytest.mark.parametrize(
    ("first", "then", "current"),
    [("I live in Oslo", "I used to live in Oslo", []), ("I used to live in Oslo", "I live in Oslo", ["Oslo"])],
)
def test_the_past_tense_corrects_and_is_corrected_across_a_wrong_clock(node, stick, first, then, current):
    future, sane = node("future", clock=lambda: YEAR_2100), node("sane")
    add(future, first)
    converge(stick, future, sane)
    add(sane, then)
    assert values(sane) == current


def test_a_clock_that_was_never_set_leaves_dated_history_intact(node):
    a = node("a", clock=lambda: 0.0)
    say(a, "Ines|lives_in|Ghent", valid_from="2019-01-01")
    say(a, "Ines|lives_in|Porto", valid_from="2021-01-01")
    say(a, "Ines|lives_in|Oslo")
    assert (values(a), values(a, as_of="2020-01-01"), values(a, as_of="2018-01-01")) == (["Oslo"], ["Ghent"], [])


def test_saying_that_a_retired_value_is_over_repeats_it(node):
    a = node("a")
    for text, day in (
        ("I work at Larkfield", "2021"),
        ("I work at Bexmoor", "2023"),
        ("I used to work at Larkfield", "2025"),
    ):
        add(a, text, timestamp=f"{day}-01-01")
    assert windows(a) == [("Larkfield", "2021-01-01", "2023-01-01"), ("Bexmoor", "2023-01-01", None)]


@pytest.mark.parametrize(("retracted", "left"), [("tea", "green tea"), ("green tea", "tea")])
def test_a_retraction_ends_only_its_own_fact_even_if_two_nodes_make_it(node, stick, retracted, left):
    a, b = node("a"), node("b")
    facts = {value: say(a, f"Ines|likes|{value}") for value in ("tea", "green tea")}
    converge(stick, a, b)
    for memory in (a, b):
        memory.retract_fact(facts[retracted]["id"])
    converge(stick, a, b)
    assert (values(a), conflicts(a)) == ([left], [])


@pytest.mark.parametrize("on_a_branch", [False, True])
def test_a_retraction_is_erased_with_the_note_whose_words_it_repeats(node, stick, tmp_path, on_a_branch):
    a = node("a")
    with a.branch("try") if on_a_branch else node("a") as writer:
        fact = say(writer, "Quillfeather|allergic_to|penicillin")
        writer.retract_fact(fact["id"])
    note = a.merge("try")["ids"][fact["note_id"]] if on_a_branch else fact["note_id"]
    a.sync(stick)
    assert a.erase(note)["erased"] == 2
    a.sync(stick)
    assert (texts(a), hits(a, "penicillin"), holds(tmp_path, "penicillin"), a.verify()["ok"]) == ([], [], False, True)


@pytest.mark.parametrize("timestamp", [None, "2020-01-01"])
def test_mending_a_typo_revives_nothing_and_makes_no_conflict(node, stick, timestamp):
    future, sane = node("future", clock=lambda: YEAR_2100), node("sane")
    old = add(sane if timestamp else future, "I live in Ghent. Teh end.", timestamp=timestamp)
    converge(stick, future, sane)
    add(sane, "I live in Porto.", timestamp=timestamp)
    for text in ("I live in Ghent. The end", "I live in Ghent. The end."):
        future.update(old, text)
    converge(stick, future, sane)
    assert (values(sane), conflicts(sane)) == (["Porto"], [])


def test_an_edit_moves_no_relative_date_and_no_ending(node):
    now = [NOW]
    a = node("a", clock=lambda: now[0])
    notes = [add(a, "I moved to Tartu yesterday. Teh end."), add(a, "I used to work at Bexmoor. Teh end.")]
    now[0] += 30 * DAY
    add(a, "I work at Bexmoor.")
    before = windows(a)
    now[0] += 30 * DAY
    for note in notes:
        a.update(note, a.get(note)["memory"].replace("Teh", "The"))
    assert (windows(a), before[0], values(a, "works_at")) == (before, ("Tartu", "2027-01-14", None), ["Bexmoor"])


def test_a_noop_names_the_note_that_holds_the_current_value(node):
    a = node("a")
    ids = [add(a, f"I live in {city}") for city in ("Oslo", "Bern", "Oslo", "Oslo")]
    assert ids[3] == ids[2]
    for text in ("I used to live in Oslo", "I live in Oslo", "I used to live in Oslo"):
        add(a, text)
    assert values(a) == []


def test_only_a_value_written_over_both_settles_a_conflict(node, stick):
    a, b = node("a", clock=lambda: NOW), node("b", clock=lambda: NOW + 1)
    say(a, "pump|located_in|bay 2")
    say(a, "pump|located_in|the shed", valid_from="2020-01-01")
    say(b, "pump|located_in|bay 3")
    converge(stick, a, b)
    assert conflicts(a) == [("bay 3", ["bay 2"])]
    say(a, "pump|located_in|bay 9", negated=True)
    say(a, "pump|located_in|the yard", valid_from="2030-01-01")
    say(a, "pump|located_in|the van", valid_from="2021-01-01")
    assert conflicts(a) == [("bay 3", ["bay 2"])]
    say(a, "pump|located_in|bay 3")
    assert conflicts(a) == []


def test_a_value_and_its_concurrent_denial_conflict(node, stick):
    a, b = node("a", clock=lambda: NOW), node("b", clock=lambda: NOW + 1)
    say(a, "Ines|allergic_to|nuts")
    say(b, "Ines|allergic_to|nuts", negated=True)
    converge(stick, a, b)
    assert conflicts(a) == [("not nuts", ["nuts"])]
    say(a, "Ines|allergic_to|nuts")
    assert (conflicts(a), values(a)) == ([], ["nuts"])


def test_an_edit_that_arrives_before_its_note_counts_once_the_note_is_here(node):
    a, b, c = map(node, "abc")
    note = add(a, "Somewhere.")
    store_of(b).accept(all_runs(a))
    b.update(note, "I live in Porto")
    store_of(c).accept([run for run in all_runs(b) if run.author.name == "b"])
    assert values(c) == []
    store_of(c).accept(all_runs(a))
    assert values(c) == ["Porto"]


def test_a_register_is_not_read_again_for_writes_that_leave_it_alone(node, monkeypatch):
    a, reads, note_of = node("a"), [], Views.note_of
    notes = [added["id"] for added in a.add([f"Pump 3 is in bay {n}." for n in range(200)], user_id="u")["results"]]
    assert values(a) == ["bay 199"]
    a.delete(add(a, "Unrelated."))
    a.delete(notes[-1])
    a.search("Unrelated", user_id="u")  # The search index reads the deleted notes too.
    monkeypatch.setattr(Views, "note_of", lambda *arguments: reads.append(1) or note_of(*arguments))
    assert values(a) == ["bay 198"]
    assert len(reads) <= 6  # The last few notes.


def test_agents_without_a_user_keep_their_conflicts_apart_and_are_read_once(node, stick, monkeypatch):
    a, b, reads, note_of = node("a"), node("b"), [], Views.note_of
    for n in range(20):
        for memory, bay in ((a, n), (b, n // 2 * 2)):
            memory.assert_fact("pump", "located_in", f"bay {bay}", agent_id=f"agent {n}")
    converge(stick, a, b)
    monkeypatch.setattr(Views, "note_of", lambda *arguments: reads.append(1) or note_of(*arguments))
    assert {conflict["agent_id"] for conflict in a.conflicts()} == {f"agent {n}" for n in range(1, 20, 2)}
    assert len(reads) <= 2 * 40


@pytest.mark.parametrize("edge", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"])
def test_the_ends_of_the_calendar(node, edge):
    a = node("a")
    assert say(a, "Ines|lives_in|Ghent", valid_from=edge)["valid_from"][:4] == edge[:4]
    a.add(["I moved to Oslo yesterday.", "I will move to Bern tomorrow.", "Hmm."], user_id="u", timestamp=edge)
    a.enrich(lambda _: [{"subject": "I", "relation": "mood", "value": "unsure", "quote": "Hmm"}], user_id="u")
    assert values(a, "mood") == ["unsure"]
    assert a.timeline(user_id="u")
    a.facts(user_id="u", as_of=edge, known_at=edge, history=True)
    a.diff(edge)


def test_known_at_in_the_future_is_all_that_is_known_now(node):
    a = node("a", clock=lambda: NOW)
    say(a, "Ines|lives_in|Ghent", valid_to="2028-01-01")
    assert values(a, known_at="2030-01-01") == ["Ghent"]


def test_an_earlier_spell_ends_no_later_one_and_repeats_none(node):
    a = node("a")
    say(a, "u|lives_in|Ghent", valid_from="2024-01-01")
    say(a, "u|works_at|Bexmoor", valid_from="2015-01-01")
    add(a, "I lived in Ghent until 2020. I worked at Bexmoor until 2020.")
    assert windows(a) == [
        ("Ghent", "2024-01-01", None),
        ("Ghent", None, "2021-01-01"),
        ("Bexmoor", "2015-01-01", "2021-01-01"),
    ]


def test_used_to_ends_only_its_own_value_and_contradicts_it(node):
    a = node("a")
    tea, _ = (say(a, f"u|likes|{value}") for value in ("tea", "green tea"))
    add(a, "I used to like tea.")
    assert values(a) == ["green tea"]
    assert "contradicts" in [edge["kind"] for edge in a.audit(tea["id"])["edges"]]


def test_an_edit_keeps_whom_a_pronoun_meant(node):
    a = node("a")
    add(a, "My sister is Tam.")
    note = add(a, "She lives in Oslo. Teh end.")
    for text, city in (("She lives in Oslo. The end.", "Oslo"), ("Actually she lives in Bern.", "Bern")):
        a.update(note, text)
        assert [(f["subject"], f["value"]) for f in a.facts(user_id="u", relation="lives_in")] == [("Tam", city)]


@pytest.mark.parametrize("correction", ["Actually, I meant coffee.", "Scratch that. I like coffee."])
def test_an_edit_keeps_what_a_correction_corrected(node, correction):
    a = node("a")
    add(a, "I like tea.")
    add(a, "I like milk.", "v")
    a.update(add(a, f"{correction} Teh end."), f"{correction} The end.")
    assert values(a) == ["coffee"]


def test_an_agents_facts_name_only_its_own_notes(node):
    a = node("a")
    notes = [add(a, "I live in Ghent", agent_id=agent) for agent in ("scout", "clerk")]
    (fact,) = a.facts(user_id="u", agent_id="clerk")
    assert (fact["note_id"], fact["notes"], a.owner(fact["id"])["agent_id"]) == (notes[1], notes[1:], "clerk")
    assert a.facts(user_id="u")[0]["notes"] == notes


def test_the_short_id_that_is_shown_for_a_derived_fact_can_be_used(node, tmp_path):
    a = node("a")
    say(a, "Marta|manages|Dario")
    (derived,) = a.facts(user_id="u", subject="Dario")
    assert a.audit(derived["id"][:8])["fact"] == derived
    cli("--store", tmp_path / "a", "retract", derived["id"][:8])
    assert values(a) == ["Dario"]


def test_a_limit_may_be_any_size(node):
    add(a := node("a"), "Hmm.")
    assert (len(a.log(limit=10**30)), a.enrich(lambda _: [], user_id="u", limit=10**30)["read"]) == (1, 1)
