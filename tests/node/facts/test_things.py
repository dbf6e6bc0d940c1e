"""One thing under its many spellings, and each site's own things."""

import pytest
from helpers import add, converge


def places(memory, **options):
    found = memory.facts(user_id="u", relation="located_in", **options)
    return [(fact["site"], fact["value"]) for fact in found]


def put(memory, subject, place, **options):
    return memory.assert_fact(subject, "located_in", place, user_id="u", **options)


@pytest.mark.parametrize("spelling", ["pump #3", "Pump3", "pump no. 3", "P-3", "No. 3 pump", "PUMP-03", "pmp 3"])
def test_a_fact_in_another_spelling_retires_the_old_one(node, spelling):
    a = node("a")
    put(a, "Pump 3", "bay 2", valid_from="2026-01-01")
    put(a, "pump 13", "bay 9")
    put(a, spelling, "bay 7", valid_from="2026-02-01")
    assert places(a) == [(None, "bay 9"), (None, "bay 7")]
    for name in ("pump 3", spelling):
        assert places(a, subject=name) == [(None, "bay 7")]
        dossier = a.about(name, user_id="u")
        assert [fact["value"] for fact in dossier["facts"] + dossier["history"]] == ["bay 7", "bay 2"]
        assert len(dossier["notes"]) == 2
        assert [moment["kind"] for moment in a.timeline(user_id="u", subject=name)] == ["began", "ended", "began"]


def test_a_short_form_stands_alone_while_two_things_fit(node):
    a = node("a")
    put(a, "pump 3", "bay 2")
    put(a, "P-3", "bay 7")
    panel = put(a, "panel 3", "roof")
    assert [value for _, value in places(a)] == ["bay 7", "roof", "bay 2"]
    a.delete(panel["note_id"])
    assert [(fact["subject"], fact["value"]) for fact in a.facts(user_id="u")] == [("pump 3", "bay 7")]


def test_a_note_can_say_that_a_short_form_is_another_thing(node):
    a = node("a")
    add(a, "P-3 is the solar unit, a different machine from Pump 3.")
    put(a, "pump 3", "bay 2")
    put(a, "P-3", "bay 7")
    assert [value for _, value in places(a)] == ["bay 7", "bay 2"]


def test_two_spellings_conflict_only_if_written_apart(node, stick):
    a, b = node("a"), node("b")
    put(a, "pump 3", "bay 2")
    converge(stick, a, b)
    put(b, "P-3", "bay 7")
    converge(stick, a, b)
    assert a.conflicts() == []
    put(a, "pump #3", "bay 8")
    put(b, "pump3", "bay 9")
    converge(stick, a, b)
    assert [{each["winner"], *each["losers"]} for each in a.conflicts()] == [{"bay 8", "bay 9"}]


def test_notes_that_state_no_fact_are_found_under_any_spelling(node):
    a = node("a")
    a.add(["Greased P-3", "Greased pump #3", "Greased pump 13 in bay 3"], user_id="u")
    for name in ("p3", "Pump 3"):
        assert [note["memory"] for note in a.about(name, user_id="u")["notes"]] == ["Greased pump #3", "Greased P-3"]


def test_an_unknown_thing_gives_nothing_but_near_names(node):
    a = node("a")
    a.add(["Pump 3 is in bay 33.", "Greased pump 13", "Vaccine fridge 2 is in room 1."], user_id="u")
    a.delete(add(a, "Pump 34 is in bay 1."))
    dossier = a.about("pump 33", user_id="u")
    assert not any(dossier[part] for part in ("facts", "mentions", "history", "notes"))
    assert dossier["near_names"] == ["pump 3", "pump 13"]
    assert a.about("pump 3", user_id="u")["near_names"] == []


def test_each_site_has_its_own_things_and_a_person_has_one_life(node, stick):
    a, b = node("a", site="Ridge"), node("b", site="delta")
    add(a, "Pump 3 is in bay 2. I live in Ghent.")
    add(b, "Pump 3 is in bay 7.")
    converge(stick, a, b)
    add(b, "I live in Porto.")
    converge(stick, a, b)
    assert places(a) == [("delta", "bay 7"), ("Ridge", "bay 2")]
    assert [(f["site"], f["value"]) for f in a.facts(user_id="u", relation="lives_in")] == [(None, "Porto")]
    assert a.conflicts() == []

    put(b, "pump 3", "bay 4", site="ridge")
    assert places(b, site="RIDGE") == [("ridge", "bay 4")]
    b.retract_fact(b.facts(user_id="u", site="ridge")[0]["id"])
    assert [(f["site"], f["negated"]) for f in b.facts(user_id="u", subject="pump 3")] == [
        ("delta", False),
        ("ridge", True),
    ]


def test_a_note_without_a_site_counts_for_the_only_site_that_it_can_mean(node, stick):
    a, b, c = node("a"), node("b", site="delta"), node("c")
    add(a, "Pump 3 is in bay 1.")
    add(a, "Pump 3 is in bay 2.", metadata={"site": "ridge"})
    assert places(a) == [("ridge", "bay 2")]
    add(b, "Pump 3 is in bay 7.")
    converge(stick, a, b, c)
    add(c, "Pump 3 is in bay 9.")
    assert places(c) == [(None, "bay 9"), ("delta", "bay 7"), ("ridge", "bay 2")]


def test_a_fact_follows_its_note_to_another_site(node):
    a = node("a")
    add(a, "Pump 3 is in bay 2.", metadata={"site": "ridge"})
    misfiled = add(a, "Pump 3 is in bay 7.", metadata={"site": "ridge"})
    assert places(a) == [("ridge", "bay 7")]
    a.update(misfiled, metadata={"site": 12})
    assert places(a) == [("12", "bay 7"), ("ridge", "bay 2")]


def test_rules_join_only_the_facts_of_one_site(node):
    a = node("a")
    a.assert_fact("seal 1", "part_of", "P-3", user_id="u", site="ridge")
    put(a, "pump 3", "bay 2", site="ridge")
    put(a, "pump 3", "bay 7", site="delta")
    (derived,) = a.facts(user_id="u", subject="seal 1", relation="located_in")
    assert (derived["site"], derived["value"]) == ("ridge", "bay 2")
    assert derived in a.about("seal #1", user_id="u")["facts"]
    quotes = [premise["quote"] for premise in a.audit(derived["id"])["premises"]]
    assert quotes == ["seal 1 part of P-3", "pump 3 located in bay 2"]
