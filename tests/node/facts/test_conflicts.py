"""Settling conflicts between facts, and replacing notes."""

import pytest
from helpers import YEAR_2100, Clock, add, converge

from mnemule import NotFoundError, StaleVersionError
from mnemule.trace.facts import contested


def history(memory):
    found = memory.facts(user_id="u", history=True)
    return [(f["value"], f["state"], f["valid_from"][:10], f["valid_to"] and f["valid_to"][:10]) for f in found]


@pytest.fixture(params=["by the clock", "by a timestamp"])
def apart(request, node, stick):
    """Two nodes, after one put the tractor in yard 2 on 1 March and the other in yard 3 on 2 March."""
    clock = Clock("2026-01-01")
    a, b = node("a", clock=clock), node("b", clock=clock)

    def say(memory, day, text):
        clock.set(day)
        add(memory, text, timestamp=day if request.param == "by a timestamp" else None)

    say(a, "2026-01-01", "Tractor 1 is in yard 1.")
    converge(stick, a, b)
    say(a, "2026-03-01", "Tractor 1 is in yard 2.")
    say(b, "2026-03-02", "Tractor 1 is in yard 3.")
    clock.set("2026-06-01")
    converge(stick, a, b)
    return a, b


def test_the_kept_value_holds_from_its_own_start_and_the_other_is_set_aside(apart, stick):
    a, b = apart
    (conflict,) = a.conflicts()
    assert [(side["value"], side["node"]) for side in conflict["sides"]] == [("yard 3", "b"), ("yard 2", "a")]
    assert [m["in_conflict"] for m in a.timeline(user_id="u") if m["kind"] == "began"] == [False, True, True]
    before = history(a)

    settled = a.settle_fact(conflict["id"], "yard 2", if_version=conflict["version"])
    converge(stick, a, b)
    assert settled["fact"]["id"] == conflict["sides"][1]["fact_id"]
    assert b.conflicts() == []
    assert history(b) == [
        ("yard 1", "retired", "2026-01-01", "2026-03-01"),
        ("yard 2", "current", "2026-03-01", None),
        ("yard 3", "retired", "2026-03-02", "2026-03-02"),
    ]
    assert [fact["value"] for fact in b.facts(user_id="u", as_of="2026-04-01")] == ["yard 2"]
    last = b.timeline(user_id="u")[-1]
    assert (last["kind"], last["fact"]["set_aside"]["node"]) == ("set_aside", "a")

    b.delete(last["fact"]["set_aside"]["note_id"])
    assert (history(b), b.conflicts()) == (before, [conflict])


@pytest.mark.parametrize(("value", "since"), [("yard 3", "2026-03-02"), ("yard 9", "2026-06-01")])
def test_keeping_the_later_value_or_a_new_one_leaves_the_past_alone(apart, value, since):
    a, _ = apart
    a.settle_fact(a.conflicts()[0]["id"], value)
    assert a.conflicts() == []
    assert history(a)[1] == ("yard 2", "retired", "2026-03-01", "2026-03-02")
    assert history(a)[-1] == (value, "current", since, None)


def test_a_conflict_that_has_changed_is_not_settled(apart, node, stick):
    a, b = apart
    (seen,) = a.conflicts()
    c = node("c", clock=Clock("2026-03-01T12:00"))
    add(c, "Tractor 1 is in yard 4.")
    converge(stick, a, b, c)
    with pytest.raises(StaleVersionError):
        a.settle_fact(seen["id"], "yard 2", if_version=seen["version"])

    (seen,) = a.conflicts()
    a.settle_fact(seen["id"], "yard 2", if_version=seen["version"])
    with pytest.raises(StaleVersionError):
        a.settle_fact(seen["id"], "yard 3", if_version=seen["version"])
    with pytest.raises(NotFoundError):
        a.settle_fact(seen["id"], "yard 3")
    assert [fact["value"] for fact in a.facts(user_id="u", history=True) if "set_aside" in fact] == ["yard 4", "yard 3"]


def test_two_nodes_that_settle_differently_are_in_conflict_again(apart, stick):
    a, b = apart
    a.settle_fact(a.conflicts()[0]["id"], "yard 2")
    b.settle_fact(b.conflicts()[0]["id"], "yard 3")
    converge(stick, a, b)
    (conflict,) = a.conflicts()
    assert {conflict["winner"], *conflict["losers"]} == {"yard 2", "yard 3"}
    assert history(a) == history(b)
    a.settle_fact(conflict["id"], "yard 2")
    assert (a.conflicts(), history(a)[1]) == ([], ("yard 2", "current", "2026-03-01", None))


def test_the_timeline_marks_a_wrong_clock_but_not_an_old_date(node, stick):
    a, b = node("a"), node("b", clock=lambda: YEAR_2100)
    add(a, "I have lived in Ghent since 2009.")
    add(b, "Pump 3 is in bay 7.")
    converge(stick, a, b)
    assert [(m["at"][:4], m["wrong_clock"]) for m in a.timeline(user_id="u")] == [("2009", False), ("2100", True)]


def test_the_facts_of_a_replaced_note_end_unless_another_note_states_them(node, stick):
    a, b = node("a"), node("b")
    old = add(a, "I like jazz. I speak Dutch. I play chess.", timestamp="2026-01-01")
    add(a, "I speak Dutch.", timestamp="2026-02-01")
    new = add(a, "I play chess, and that is all.", timestamp="2026-03-01", replaces=old)
    converge(stick, a, b)
    assert history(b) == [
        ("jazz", "retired", "2026-01-01", "2026-03-01"),
        ("chess", "current", "2026-01-01", None),
        ("Dutch", "current", "2026-01-01", None),
    ]
    b.delete(new)
    assert history(b)[0] == ("jazz", "current", "2026-01-01", None)


def test_a_replacement_holds_though_it_is_dated_before_what_it_replaces(node):
    a = node("a")
    old = add(a, "I live in Ghent.", timestamp="2026-01-01")
    add(a, "I have lived in Porto since 2021.", timestamp="2026-03-01", replaces=old)
    assert [fact["value"] for fact in a.facts(user_id="u")] == ["Porto"]


def test_a_settlement_holds_after_an_export_and_an_import(apart, node, tmp_path):
    a, _ = apart
    a.settle_fact(a.conflicts()[0]["id"], "yard 2")
    a.export(tmp_path / "notes.jsonl")
    other = node("other")
    other.import_from(tmp_path / "notes.jsonl")
    assert [fact["value"] for fact in other.facts(user_id="u")] == ["yard 2"]


@pytest.mark.parametrize("read_max_ops", [2, 48])
def test_one_register_may_be_in_conflict_in_each_of_a_users_projects(node, monkeypatch, read_max_ops):
    monkeypatch.setattr(contested, "READ_MAX_OPS", read_max_ops)
    a, b = node("a"), node("b")
    for name, yard in (("a", 1), ("b", 2)):
        for project in ("north", None, "south"):
            add(node(name, project=project), f"Tractor 1 is in yard {yard}.")
    a.sync(b)
    assert {conflict.get("project") for conflict in a.conflicts()} == {"north", None, "south"}
    assert [conflict["project"] for conflict in node("b", project="north").conflicts()] == ["north"]
