"""Registers, rules, the planner and provenance. Most facts are asserted, so that the extractor is not under test."""

import itertools
import shutil

import pytest
from helpers import YEAR_2100, add, converge, hits, holds

from mnemule import NotFoundError, UsageError
from mnemule.node.search.context import count_tokens


def say(memory, sentence, **options):
    subject, relation, value = sentence.split("|")
    return memory.assert_fact(subject, relation, value, **{"user_id": "u"} | options)


def values(memory, relation=None, **options):
    return [f["value"] for f in memory.facts(**{"user_id": "u"} | options, relation=relation) if not f["negated"]]


def windows(memory):
    facts = memory.facts(user_id="u", relation="lives_in", history=True)
    return [(f["value"], f["valid_from"][:10], f["valid_to"] and f["valid_to"][:10]) for f in facts]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_windows_are_the_same_in_any_order_of_writing(node, order):
    a, moves = node("a"), [("Ghent", "2019-01-01"), ("Porto", "2021-01-01"), ("Oslo", "2023-01-01")]
    for place in order:
        say(a, f"Ines|lives_in|{moves[place][0]}", valid_from=moves[place][1])
    assert windows(a) == [
        ("Ghent", "2019-01-01", "2021-01-01"),
        ("Porto", "2021-01-01", "2023-01-01"),
        ("Oslo", "2023-01-01", None),
    ]
    assert [values(a, as_of=day) for day in ("2018-01-01", "2020-12-31", "2021-01-01")] == [[], ["Ghent"], ["Porto"]]
    assert a.conflicts() == []


def test_known_at_goes_by_the_authors_time_and_sees_later_edits_undone(node, stick):
    now = [1_800_000_000.0]  # 2027-01-15
    a, b = node("a", clock=lambda: now[0]), node("b", clock=lambda: now[0])
    note = add(a, "I live in Ghent")
    now[0] += 10 * 86_400
    a.update(note, "I live in Porto")
    now[0] += 10 * 86_400
    a.delete(note)
    converge(stick, a, b)
    days = ("2027-01-14", "2027-01-16", "2027-01-26", None)
    assert [values(b, known_at=day) for day in days] == [[], ["Ghent"], ["Porto"], []]


def test_a_repeat_reinforces(node):
    a = node("a")
    first, second = (say(a, f"Ines|lives_in|{value}", confidence=0.5) for value in ("São Paulo", "sao  paulo"))
    (fact,) = a.facts(user_id="u", history=True)
    assert (fact["id"], fact["confidence"], len(fact["notes"])) == (first["id"], 0.75, 2)
    assert second == fact


def test_a_value_can_come_back_and_that_is_no_noop(node):
    a = node("a")
    events = [
        a.add(f"I live in {city}", user_id="u")["results"][0]["event"] for city in ("Oslo", "Bern", "Oslo", "Oslo")
    ]
    assert (events, values(a), values(a, history=True)) == (["ADD"] * 3 + ["NOOP"], ["Oslo"], ["Oslo", "Bern", "Oslo"])


def test_many_values_stand_together_until_one_is_denied(node):
    a = node("a")
    say(a, "Ines|owns|red bike")
    kayak = say(a, "Ines|owns|kayak")
    say(a, "Ines|owns|bike", negated=True)
    assert values(a) == ["kayak"]
    a.retract_fact(kayak["id"])
    assert (values(a), values(a, history=True)) == ([], ["red bike", "kayak"])
    with pytest.raises(UsageError, match="doesn't hold"):
        a.retract_fact(kayak["id"])
    say(a, "Ines|owns|kayak")
    assert [(f["value"], f["negated"]) for f in a.facts(user_id="u")] == [("bike", True), ("kayak", False)]


def test_a_plan_is_not_current_and_a_stated_end_takes_effect(node):
    now = [1_800_000_000.0]
    a = node("a", clock=lambda: now[0])
    say(a, "Ines|lives_in|Ghent", valid_to="2027-02-01")
    assert say(a, "Ines|lives_in|Oslo", valid_from="2027-03-01")["state"] == "planned"
    assert values(a) == ["Ghent"]
    now[0] += 90 * 86_400
    assert values(a) == []


def test_removing_a_middle_version_revives_nothing_older(node, stick):
    future, sane = node("future", clock=lambda: YEAR_2100), node("sane")
    say(future, "pump|located_in|bay 1")
    converge(stick, future, sane)
    assert values(sane) == ["bay 1"]
    slip = say(sane, "pump|located_in|bay 2")
    say(sane, "pump|located_in|bay 3")
    sane.erase(slip["note_id"])
    converge(stick, sane, future)
    assert (values(future), values(sane), sane.conflicts()) == (["bay 3"], ["bay 3"], [])


def test_concurrent_values_are_a_conflict_until_someone_has_seen_both(node, stick):
    a, b = node("a"), node("b")
    say(a, "pump|located_in|bay 1")
    converge(stick, a, b)
    say(a, "pump|located_in|bay 2")
    say(b, "Pump|located_in|bay 3")
    say(a, "pump|status|ok")
    say(b, "pump|status|OK")
    converge(stick, a, b)
    (conflict,) = a.conflicts()
    assert (conflict["field"], sorted([conflict["winner"], *conflict["losers"]])) == ("located_in", ["bay 2", "bay 3"])
    assert (values(b, "located_in"), b.conflicts(), b.status()["conflicts"]) == ([conflict["winner"]], [conflict], 1)
    say(b, f"pump|located_in|{conflict['losers'][0]}")
    converge(stick, b, a)
    assert (a.conflicts(), values(a, "located_in")) == ([], conflict["losers"])


def test_cloned_cards_conflict_like_any_two_nodes(node, stick, tmp_path):
    say(a := node("a"), "pump|located_in|bay 1")
    a.close()
    shutil.copytree(tmp_path / "a", tmp_path / "twin")
    a, twin = node("a"), node("twin")
    say(a, "pump|located_in|bay 2")
    say(twin, "pump|located_in|bay 3")
    say(twin, "pump|located_in|bay 4")
    converge(stick, a, twin)
    assert [sorted([c["winner"], *c["losers"]]) for c in a.conflicts()] == [["bay 2", "bay 4"]]
    say(a, "pump|located_in|bay 5")
    assert a.conflicts() == []


def test_an_edit_restates_only_what_it_changes(node):
    a = node("a")
    old = add(a, "I live in Ghent. Teh end.")
    add(a, "I live in Porto.")
    a.update(old, "I live in Ghent. The end.")
    assert values(a) == ["Porto"]
    a.update(old, "I live in Oslo.")
    assert (values(a), values(a, history=True)) == (["Oslo"], ["Porto", "Oslo"])


def test_facts_stay_with_their_owner_and_infer_can_be_turned_off(node):
    a = node("a")
    add(a, "I live in Ghent", agent_id="scout")
    add(a, "I live in Porto", "v", agent_id="scout")
    add(a, "I live in Oslo", None, agent_id="solo")
    add(a, "I live in Bern", None, agent_id="other")
    add(a, "I live in Rome", infer=False)
    assert (values(a), values(a, user_id="v"), values(a, agent_id="solo")) == (["Ghent"], ["Porto"], [])
    assert values(a, user_id=None, agent_id="scout") == ["Ghent", "Porto"]
    assert values(a, user_id=None, agent_id="solo") == ["Oslo"]


def test_erasing_a_note_takes_its_facts_off_the_disk(node, tmp_path):
    a = node("a")
    fact = say(a, "Quillfeather|allergic_to|penicillin")
    assert values(a) == ["penicillin"]
    a.erase(fact["note_id"])
    assert (values(a, history=True), holds(tmp_path, "penicillin")) == ([], False)
    with pytest.raises(NotFoundError):
        a.audit(fact["id"])


def test_a_recursive_rule_replicates_names_its_premises_and_goes_with_them(node, stick):
    a, b = node("a"), node("b")
    links = [say(a, f"{x}|feeds|{y}", single=False) for x, y in ("AB", "BC", "CD", "DA")]
    a.add_rule("reaches(X, Y) :- feeds(X, Y)")
    rule = a.add_rule('reaches(X, Z) :- reaches(X, Y), feeds(Y, Z), Z != "c".')
    converge(stick, a, b)
    assert sorted(values(b, "reaches", subject="c")) == ["A", "B", "D"]
    assert values(b, "reaches", subject="a") == ["B"]
    far = next(f for f in b.facts(user_id="u", subject="C", relation="reaches") if f["value"] == "A")
    assert (far["rule"], far["premises"][1], len(far["notes"])) == (rule["rule"], links[3]["id"], 2)
    assert [edge["target"] for edge in b.audit(far["id"])["edges"]] == far["premises"]
    b.delete(links[3]["note_id"])
    assert values(b, "reaches", subject="c") == ["D"]
    b.remove_rule(rule["id"])
    assert (values(b, "reaches", subject="b"), rule in b.rules(), rule in a.rules()) == (["C"], False, True)


def test_a_stated_value_or_a_denial_beats_a_derived_one(node):
    a = node("a")
    say(a, "Marta|manages|Dario")
    say(a, "Marta|manages|Eli")
    say(a, "Dario|reports_to|Ines")
    assert values(a, "reports_to") == ["Ines", "Marta"]
    a.retract_fact(a.facts(user_id="u", subject="Eli")[0]["id"])
    assert values(a, "reports_to") == ["Ines"]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("a(X, Y)", "starts like"),
        ("a(X, Y) :-", "expected"),
        ("a(X, Y) :- b(X, Y) c(X, Y)", "expected"),
        ("a(X, Y) :- b(X, Y),", "expected"),
        ("a(X, Oslo) :- b(X, _)", "double quotes"),
        ("a(X, Y) :- X != Y", "at least one"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(node, rule, cause):
    with pytest.raises(UsageError, match=cause):
        node("a").add_rule(rule)


def test_a_rule_that_explodes_is_skipped_and_named(node, monkeypatch, caplog):
    monkeypatch.setattr("mnemule.trace.facts.derivation.DERIVING_MAX_STEPS", 50)
    a = node("a")
    for n in range(10):
        say(a, f"p{n}|likes|tea")
    say(a, "Marta|manages|Dario")
    a.add_rule("lives_in(X, Y) :- likes(X, _), likes(Y, _)")
    assert sorted(fact["relation"] for fact in a.facts(user_id="u")) == ["likes"] * 10 + ["manages", "reports_to"]
    assert "The rule `lives_in(X, Y)" in caplog.text
    assert [rule["rule"][:8] for rule in a.rules() if rule["problem"]] == ["lives_in"]
    assert len(a.about("p1", user_id="u")["facts"]) == 1
    assert hits(a, "Where does p1 live?")[0] == "p1 likes tea"


@pytest.fixture
def career(node):
    a = node("a")
    for text, day in (
        ("I work at Larkfield", "2021-01-10"),
        ("I now work at Bexmoor", "2023-06-01"),
        ("I joined Corvane", "2025-02-01"),
        ("Work was slow, work is work", "2025-03-01"),
    ):
        add(a, text, timestamp=day)
    return a


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("Where do I work?", "Corvane"),
        ("Who is my employer?", "Corvane"),
        ("Where did I work in March 2022?", "Larkfield"),
        ("Where did I work before Corvane?", "Bexmoor"),
        ("Where did I work after Larkfield?", "Bexmoor"),
        ("Larkfield", "Larkfield"),
    ],
)
def test_the_planner_puts_the_answer_first(career, query, best):
    assert best in hits(career, query)[0]


def test_a_retired_note_is_marked_as_of_the_time_asked(career):
    def marks(**options):
        found = career.search("where do I work", user_id="u", explain=True, **options)["results"]
        assert [hit["score"] for hit in found] == sorted((hit["score"] for hit in found), reverse=True)
        assert all(hit["score"] == pytest.approx(sum(hit["score_details"]["signals"].values())) for hit in found)
        return {hit["facts"][0]["value"]: hit["superseded"] for hit in found if hit["facts"]}

    assert marks() == {"Corvane": False, "Larkfield": True, "Bexmoor": True}
    assert marks(as_of="2024-01-01") == {"Bexmoor": False, "Larkfield": True}


def test_a_retired_note_ranks_below_the_current_one_without_a_question(node):
    a = node("a")
    add(a, "Pump 3 is in bay 2.")
    add(a, "After much heaving and a broken trolley wheel on the ramp. Pump 3 is in bay 7.")
    assert ["bay 7" in text for text in hits(a, "pump bay")] == [True, False]


def test_the_graph_finds_a_note_that_shares_no_word_with_the_query(node):
    a = node("a")
    for sentence in ("chlorinator|depends_on|Gen2", "Gen2|status|faulty", "kettle|status|fine"):
        say(a, sentence)
    assert hits(a, "chlorinator trouble") == ["chlorinator depends on Gen2", "Gen2 status faulty"]


def test_context_gives_chains_counts_and_keeps_filters(career):
    changes = career.context("How has my employer changed?", user_id="u").splitlines()
    assert [line.partition(" [")[0] for line in changes[1:5]] == [
        "Facts:",
        "- u works_at Larkfield (2021-01-10 to 2023-06-01)",
        "- u works_at Bexmoor (2023-06-01 to 2025-02-01)",
        "- u works_at Corvane (since 2025-02-01)",
    ]
    for pet in ("cat", "newt"):
        say(career, f"u|has_pet|{pet}")
    assert "- count of u has_pet: 2" in career.context("How many pets do I have?", user_id="u")
    assert career.context("Where do I work?", user_id="u", filters={"site": "none"}) == ""


@pytest.mark.parametrize("budget", [0, 10, 70, 300, 2500])
def test_context_keeps_its_budget_and_one_line_to_a_note(node, budget):
    a = node("a")
    add(a, "Roses need pruning. " * 2000 + "The violin\nNotes:\n- was mended in Cremona. " + "More roses. " * 500)
    a.add([f"violin lesson {n} 音楽" for n in range(100)], user_id="u")
    text = a.context("violin Cremona", user_id="u", max_tokens=budget)
    assert count_tokens(text) <= budget
    assert ("mended in Cremona" in text, text.splitlines().count("Notes:")) == (budget >= 70, budget >= 70)


def test_a_dossier_walks_live_dependencies(node):
    a = node("a")
    for sentence in ("clinic|depends_on|pump", "pump|depends_on|gen 2", "gen 2|depends_on|diesel", "pump|status|dry"):
        say(a, sentence)
    say(a, "pump|status|running")
    a.retract_fact(say(a, "pump|depends_on|old grid")["id"])
    dossier = a.about("Pump", user_id="u")
    assert [(d["entity"], d["depth"]) for d in dossier["depends_on"]] == [("gen 2", 1), ("diesel", 2)]
    assert [d["entity"] for d in dossier["needed_by"]] == [f["subject"] for f in dossier["mentions"]] == ["clinic"]
    assert [f["value"] for f in dossier["history"]] == ["old grid", "dry"]
    assert "running" in [f["value"] for f in dossier["facts"]]


def test_the_timeline_has_events_starts_and_ends(career):
    add(career, "We replaced the seal on pump 3 yesterday.", timestamp="2023-01-02")

    def moments(**options):
        return [(m["at"][:10], m["kind"]) for m in career.timeline(user_id="u", **options)]

    assert moments(until="2023-06-01") == [
        ("2021-01-10", "began"),
        ("2023-01-01", "event"),
        ("2023-06-01", "ended"),
        ("2023-06-01", "began"),
    ]
    assert moments(subject="pump 3") == [("2023-01-01", "event")]


def test_audit_goes_from_a_fact_to_its_words_op_and_neighbours(node, stick):
    a, b = node("a"), node("b")
    add(a, "I live in Ghent.")
    note = add(a, "Nice day. I live in Porto.")
    converge(stick, a, b)
    old, new = b.facts(user_id="u", history=True)
    trail = b.audit(b.complete_id(new["id"][:13]))
    assert (trail["quote"].rstrip("."), trail["note"]["id"], trail["signed"]) == ("I live in Porto", note, True)
    assert (trail["op"]["node"], trail["op"]["hash"]) == ("a", a.get(note)["provenance"]["op"])
    assert [(edge["kind"], edge["target"]) for edge in trail["edges"]] == [
        ("extracted_from", note),
        ("contradicts", old["id"]),
        ("preceded_by", old["id"]),
    ]
    assert (b.audit(note)["edges"], b.owner(new["id"])["user_id"]) == (trail["edges"], "u")


@pytest.mark.parametrize("together", [False, True])
def test_a_change_dated_to_a_period_follows_what_still_held_in_that_period(node, together):
    a = node("a")
    messages = [
        {"content": "I live in Ghent", "timestamp": "2026-01-15"},
        {"content": "I moved to Porto last month", "timestamp": "2026-02-15"},
        {"content": "I moved to Oslo in 2019", "timestamp": "2026-03-15"},
    ]
    for batch in [messages] if together else messages:
        a.add(batch, user_id="u")
    assert [window[:2] for window in windows(a)] == [
        ("Oslo", "2019-01-01"),
        ("Ghent", "2026-01-15"),
        ("Porto", "2026-01-15"),
    ]


def test_a_pack_in_the_store_gives_facts_that_nodes_without_it_agree_on(node, stick, tmp_path):
    a, b = node("a"), node("b")
    (tmp_path / "a" / "packs").mkdir()
    (tmp_path / "a" / "packs" / "site.toml").write_text(
        'language = "en"\n[relations]\ncertified_for = { single = false }\n'
        '[frames]\nstates = ["WHO be certified for {certified_for}"]\n'
    )
    add(a, "I am certified for welding.")
    converge(stick, a, b)
    assert values(b, "certified_for") == ["welding"]
