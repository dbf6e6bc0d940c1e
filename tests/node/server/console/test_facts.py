"""Conflicts and the timeline."""

import re

import pytest
from console_support import follow, press
from helpers import YEAR_2100, add, converge, texts
from playwright.sync_api import expect

from mnemule import Memory


@pytest.fixture
def dispute(memory, ridge, store):
    """`dispute(user, here, there)` has two nodes do these things at once."""

    def make(here, there):
        converge(store.with_name("stick"), memory, ridge)
        here(memory)
        there(ridge)
        converge(store.with_name("stick"), memory, ridge)

    return make


def places(user, day, *sentences):
    return lambda node: [add(node, sentence, user, timestamp=f"2026-03-0{day}") for sentence in sentences]


def side(page, text):
    return page.locator(".side").filter(has_text=text).get_by_role("button")


def test_a_double_click_settles_one_conflict_by_name_and_it_can_be_undone(visit, memory, dispute):
    dispute(
        places("clicker", 1, "Pump 3 is in bay 2.", "Pump 4 is in bay 5."),
        places("clicker", 2, "Pump 3 is in bay 3.", "Pump 4 is in bay 6."),
    )
    page = visit("conflicts", "write", "clicker")
    card, count = page.locator(".conflict").first, page.locator("#view-conflicts .count")
    left, right = (each.bounding_box() for each in card.locator(".side").all())
    assert left["y"] == right["y"]
    card.get_by_role("button").last.dblclick(delay=300)
    expect(card.get_by_role("status")).to_contain_text(re.compile("Settled: kept “bay [25]” for pump [34]", re.I))
    expect(count).to_have_text("1")
    press(card, "Undo")
    expect(count).to_have_text("2")
    card.get_by_role("button", name="Keep").first.click()
    expect(count).to_have_text("1")
    assert len([conflict for conflict in memory.conflicts() if conflict.get("user_id") == "clicker"]) == 1


def test_a_kept_value_holds_from_its_own_date_and_the_other_is_set_aside_by_name(visit, dispute):
    dispute(places("yards", 1, "The tractor is in yard 2."), places("yards", 2, "The tractor is in yard 3."))
    page = visit("timeline", "write", "yards", name="Esi")
    rows = page.locator(".row")
    expect(rows.locator(".remark")).to_have_text(["in conflict", "in conflict"])
    follow(page, "Settle the conflict")
    side(page, "yard 2").click()
    expect(page.get_by_text("Settled")).to_be_visible()
    follow(page, "Timeline")
    expect(rows.filter(has_text="yard 2")).to_have_text("yard 2since 1 Mar 2026")
    expect(rows.filter(has_text="yard 3")).to_contain_text("set aside by Esi on base")


def test_keep_is_refused_if_a_fact_has_gained_a_rival(visit, memory, store, dispute):
    with Memory(store.with_name("delta")) as delta:
        places("rivals", 3, "The crane is in bay 4.")(delta)
        dispute(places("rivals", 1, "The crane is in bay 2."), places("rivals", 2, "The crane is in bay 3."))
        page = visit("conflicts", user_id="rivals")
        expect(page.locator(".side")).to_have_count(2)
        converge(store.with_name("stick"), delta, memory)
    side(page, "bay 2").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was settled")
    expect(page.locator(".side")).to_have_count(3)


def test_keep_does_not_write_over_a_text_that_nobody_saw(visit, memory, dispute):
    note = add(memory, "Backwash weekly.", "washer")
    dispute(
        lambda node: node.update(note, "Backwash on Monday."), lambda node: node.update(note, "Backwash on Friday.")
    )
    page = visit("conflicts", user_id="washer")
    expect(page.locator(".side mark")).to_have_count(2)
    memory.update(note, "The filter is gone.")
    side(page, "Monday").click()
    expect(page.locator(".conflict blockquote")).to_have_text("The filter is gone.")
    assert texts(memory, "washer") == ["The filter is gone."]


def test_the_choice_between_two_edits_can_be_undone(visit, memory, dispute):
    note = add(memory, "Oil weekly.", "oiler")
    dispute(lambda node: node.update(note, "Oil on Monday."), lambda node: node.update(note, "Oil on Friday."))
    page, before = visit("conflicts", user_id="oiler"), texts(memory, "oiler")
    page.get_by_role("button", name="Keep").last.click()
    expect(page.get_by_text("Settled")).to_be_visible()
    assert texts(memory, "oiler") != before
    press(page, "Undo")
    expect(page.get_by_text("Undone")).to_be_visible()
    assert texts(memory, "oiler") == before
    assert note in [conflict["id"] for conflict in memory.conflicts()]
    page.get_by_role("button", name="Keep").last.click()
    expect(page.get_by_text("Settled")).to_be_visible()
    assert note not in [conflict["id"] for conflict in memory.conflicts()]


def test_the_timeline_draws_only_the_latest_of_a_sensors_readings(visit, memory):
    for number in range(35):
        memory.assert_fact("tank 1", "level", f"{number} %", user_id="sensor", valid_from=f"{1990 + number}-01-01")
    page = visit("timeline?user=sensor")
    expect(page.locator(".row strong")).to_have_text([f"{number} %" for number in range(4, 35)])
    expect(page.locator(".lane")).to_contain_text("4 earlier values not drawn")


def test_the_timeline_draws_each_value_after_the_last(visit):
    page = visit("timeline?user=ops&entity=pump+3")
    lane = page.locator(".lane").filter(has_text="located in")
    expect(lane.locator("strong")).to_have_text(["bay 2", "workshop", "bay 5", "east well"])
    first, second, third, _ = (bar.bounding_box() for bar in lane.locator(".bar").all())
    assert first["x"] + first["width"] == pytest.approx(second["x"], abs=1)
    assert second["x"] + second["width"] == pytest.approx(third["x"], abs=1)
    lane.get_by_role("button", name="Current").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("Pump 3 is in bay 5.*ridge"))
    press(page, "Close")
    page.locator(".dossier").get_by_role("link", name="generator 2").click()
    expect(page.locator(".dossier")).to_contain_text("north shed")


def test_an_unknown_thing_gets_near_names_and_no_other_things_notes(visit):
    page = visit("timeline?user=ops&entity=pump+33")
    expect(page.get_by_text("Nothing is known about pump 33")).to_be_visible()
    expect(page.locator(".note")).to_have_count(0)
    page.locator(".empty").get_by_role("link", name="pump 3").click()
    expect(page.locator(".dossier")).to_contain_text("bay 5")


def test_a_place_from_a_clock_in_2100_is_marked_and_leaves_the_scale_readable(visit, memory, tmp_path):
    places("clocks", 1, "The winch is in bay 2.")(memory)
    with Memory(tmp_path / "fast", name="fast", key=memory.fleet_key(), clock=lambda: YEAR_2100) as fast:
        converge(tmp_path / "stick", memory, fast)
        add(fast, "The winch is in bay 9.", "clocks")
        converge(tmp_path / "stick", memory, fast)
    page = visit("timeline?user=clocks")
    expect(page.locator(".row").filter(has_text="bay 9")).to_contain_text("dated by a wrong clock")
    bar = page.locator(".row").filter(has_text="bay 2").locator(".bar")
    today = page.locator(".tick.now").bounding_box()["x"]
    assert today - bar.bounding_box()["x"] > page.locator(".scale").bounding_box()["width"] / 2


def test_a_derived_fact_quotes_every_premise(visit, memory):
    memory.add_rule("shelved_in(X, Z) :- packed_in(X, Y), stored_in(Y, Z)")
    memory.assert_fact("seal", "packed_in", "red crate", user_id="logic")
    memory.assert_fact("red crate", "stored_in", "loft", user_id="logic")
    page = visit("timeline?user=logic&entity=seal")
    page.get_by_role("button", name="shelved in").click()
    expect(page.locator("dialog blockquote")).to_have_text([re.compile("seal.*crate"), re.compile("crate.*loft")])
