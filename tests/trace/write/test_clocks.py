"""Wrong clocks misdate nothing at other nodes, and cost no fresh episode."""

import pytest
from helpers import Clock, add, converge, hits, texts

from mnemule import RefusedError

CRACK = "The dam wall is cracked."


def observe(memory, text):
    memory.record_event("observation", text, user_id="u")


@pytest.mark.parametrize("fast_day", ["2026-03-02", "2026-03-31", "2027-03-01"])
def test_a_peers_fast_clock_neither_expires_nor_misdates_notes(node, stick, fast_day):
    right, fast = node("right", clock=Clock("2026-03-01")), node("fast", clock=Clock(fast_day))
    add(right, "Boil all water.", expiration_date="2026-03-01")
    add(fast, "Pump 3 is in bay 2.")
    converge(stick, fast, right)
    assert hits(right, "boil water") == ["Boil all water."]
    assert [fact["value"] for fact in right.facts(user_id="u", relation="located_in")] == ["bay 2"]
    assert right.get(add(right, "Pump 3 is in bay 7."))["created_at"][:10] == "2026-03-01"
    converge(stick, right, fast)
    for memory in (right, fast):
        assert [fact["value"] for fact in memory.facts(user_id="u", relation="located_in")] == ["bay 7"]
    assert hits(right, "Where is pump 3?")[0] == "Pump 3 is in bay 7."


@pytest.fixture
def sites(node, stick):
    """Two nodes that agreed in January. It is September now, and the second's clock has stood still."""
    true, slow = Clock("2026-01-10"), Clock("2026-01-10")
    a, b = node("a", clock=true), node("b", clock=slow)
    observe(a, "Ice in the sump.")
    converge(stick, a, b)
    true.set("2026-09-10")
    return a, b, true, slow


def test_an_episode_that_the_dropper_never_saw_is_kept_for_one_more_period(sites, stick):
    a, b, true, slow = sites
    observe(b, CRACK)
    a.retain(max_age_days=180)
    slow.set("2026-09-10")
    converge(stick, a, b)
    assert texts(a) == texts(b) == hits(a, "dam") == [CRACK]
    for clock in (true, slow):
        clock.set("2027-06-01")
    assert a.retain(max_age_days=180)["months"] == ["2026-09"]
    converge(stick, a, b)
    assert texts(a) == texts(b) == []


@pytest.mark.parametrize("dropper", ["a", "b"])
@pytest.mark.parametrize("link", ["stick", "live"])
def test_an_episode_that_had_arrived_outlives_the_mending_too(sites, stick, dropper, link):
    a, b, _, slow = sites
    add(a, "A note from September.")
    observe(b, CRACK)
    for memory in (a, b, a):
        memory.sync(stick if link == "stick" else {a: b, b: a}[memory])
    slow.set("2026-09-11")
    add(b, "The clock is mended.")
    converge(stick, b, a)
    {"a": a, "b": b}[dropper].retain(max_age_days=180)
    converge(stick, a, b, a)
    assert CRACK in texts(a)


def test_a_clock_that_a_peer_has_just_contradicted_removes_nothing(sites, stick):
    """Here it is the first clock that has leapt."""
    a, b, *_ = sites
    add(a, "It seems to be September here.")
    a.sync(stick)
    converge(stick, b, a)
    for bounds in ({"max_age_days": 180}, {"max_count": 0}):
        with pytest.raises(RefusedError, match="that of b has just read about 2026-01-10"):
            a.retain(**bounds)
    assert a.retain(max_age_days=180, trust_clock=True)["episodes"] == 1


def test_a_stick_that_took_weeks_only_delays_retention(node, stick):
    clock = Clock("2026-01-10")
    a, b = node("a", clock=clock), node("b", clock=clock)
    observe(b, "Ice in the sump.")
    clock.set("2026-02-20")
    b.sync(stick)
    clock.set("2026-03-10")
    a.sync(stick)
    assert a.retain(max_age_days=30)["months"] == []
    clock.set("2026-03-25")
    assert a.retain(max_age_days=30)["months"] == ["2026-01"]


def test_one_slow_clock_among_several_does_not_stop_retention(sites, node, stick):
    a, b, true, _ = sites
    others = [b, node("c", clock=true), node("d", clock=true)]
    for memory in others[1:]:
        add(memory, f"From {memory.status()['name']}.")
    converge(stick, *others, a)
    assert a.retain(max_age_days=180)["episodes"] == 1


def test_what_arrives_long_after_its_date_is_kept_for_a_whole_period(sites, stick):
    a, b, true, slow = sites
    observe(b, CRACK)
    add(b, "The spillway is blocked.")
    slow.set("2026-09-10")
    converge(stick, b, a)
    a.retain(max_age_days=180, include_notes=True)
    assert {CRACK, "The spillway is blocked."} <= set(texts(a))
    true.set("2027-04-01")
    a.retain(max_age_days=180, include_notes=True)
    assert texts(a) == []


def test_a_new_node_takes_the_fleets_history_for_as_old_as_it_is(sites, node):
    a, _, true, _ = sites
    new = node("new", clock=true)
    new.sync(a)
    assert new.retain(max_age_days=180)["months"] == ["2026-01"]


def test_a_fast_clock_that_is_mended_dates_and_expires_rightly_at_once(node):
    clock = Clock("2026-03-31")
    a = node("a", clock=clock)
    add(a, "Boil all water.", expiration_date="2026-03-15")
    clock.set("2026-03-01")
    assert (a.get(add(a, "A fresh note."))["created_at"][:10], hits(a, "boil")) == ("2026-03-01", ["Boil all water."])
