"""Browsing, searching and asking."""

import re

from console_support import MARKUP, downloaded, follow, press, search, texts_in
from helpers import add
from playwright.sync_api import expect


def test_search_shows_provenance_and_works_by_keyboard(visit):
    page = visit("notes?user=ops")
    expect(page.get_by_role("heading", name="Notes")).to_be_focused()
    for key in (*["Tab"] * 4, *"rattles", "Enter"):
        page.keyboard.press(key)
    hit = page.get_by_role("list", name="Results").locator(".note").first
    expect(hit).to_contain_text(re.compile("coupling bolts.*delta"))
    details = hit.get_by_role("button", name="Details")
    details.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("SignatureChecked.*Added on delta"))
    page.keyboard.press("Escape")
    expect(details).to_be_focused()


def test_a_question_is_answered_with_the_notes_that_the_answer_rests_on(visit, memory):
    for day in ("2026-02-03", "2026-06-09"):
        add(memory, "Serviced pump 3.", "asker", timestamp=day)
    page = visit("notes?user=asker")
    answer = page.get_by_role("region", name="Answer")
    search(page, "When was pump 3 last serviced?")
    expect(answer.locator("header .text")).to_have_text("9 Jun 2026")
    expect(answer.locator("time").first).to_have_text("9 Jun 2026")
    page.get_by_text("Dates and filters").click()
    page.get_by_label("To", exact=True).fill("2026-03-31")
    press(page, "Apply")
    expect(answer.locator("time")).to_have_text(["3 Feb 2026"])
    search(page, "Who painted the lighthouse?")
    expect(page.get_by_text("no sure answer")).to_be_visible()
    expect(answer).to_have_count(0)


def test_a_period_goes_by_the_local_day_that_each_note_shows(visit, memory):
    # In Los Angeles, a day runs from 08:00 in UTC. A bare date is kept as 00:00.
    times = {
        "eve": "2026-03-01T07:59",
        "bare first": "2026-03-01",
        "dawn": "2026-03-01T08:00:01",
        "last night": "2026-03-03T07:59",
        "bare next": "2026-03-03",
    }
    for name, time in times.items():
        add(memory, f"Gauge {name}", "dated", timestamp=time)
    page = visit("notes?user=dated&from=2026-03-01&to=2026-03-02&order=oldest")
    within = ["Gauge bare first", "Gauge dawn", "Gauge last night"]
    expect(texts_in(page, "Notes")).to_have_text(within)
    expect(page.locator("time")).to_have_text(["1 Mar 2026", "1 Mar 2026", "2 Mar 2026"])
    search(page, "gauge")
    expect(texts_in(page, "Results")).to_have_text(within)
    press(page.get_by_role("list", name="Results").locator(".note").last, "Details")
    expect(page.locator(".history")).to_contain_text("2 Mar 2026, 23:59")
    press(page, "Close")
    page.get_by_label("From", exact=True).fill("2026-04-01")
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_have_text("The period ends before it starts.")


def test_pages_lead_through_all_notes_and_all_hits(visit, memory):
    readings = [f"Reading {number}" for number in range(65)]
    memory.add(readings, user_id="pager", infer=False)
    page = visit("notes?user=ops")
    page.get_by_label("User").select_option("pager")
    follow(page, "Next")
    expect(page.get_by_text("Page 2")).to_be_visible()
    follow(page, "Next")
    expect(texts_in(page, "Notes")).to_have_text(readings[4::-1])
    search(page, "reading")
    seen = []
    for title in ("1 to 30", "31 to 60", "61 to 65"):
        if seen:
            follow(page, "Next")
        expect(page.get_by_role("heading", name=f"Results {title}")).to_be_visible()
        seen += texts_in(page, "Results").all_inner_texts()
    assert sorted(seen) == sorted(readings)
    expect(page.get_by_role("link", name="Next")).to_have_count(0)


def test_any_user_lists_and_searches_all_that_a_read_key_may_see(visit, memory):
    scopes = [{"user_id": "ana"}, {"agent_id": "scout"}, {"user_id": "ben"}]
    for day, scope in enumerate(scopes, 1):
        memory.add(f"Kumquat {day}", **scope, timestamp=f"2021-05-0{day}")
    page = visit("notes?user=ops&from=2021-05-01&to=2021-05-31", "read")
    page.get_by_label("User").select_option(label="Any user")
    expect(texts_in(page, "Notes")).to_have_text(["Kumquat 3", "Kumquat 2", "Kumquat 1"])
    search(page, "kumquat")
    expect(texts_in(page, "Results")).to_have_count(3)


def test_a_long_note_is_cut_with_a_mark_and_a_hit_shows_its_words(visit, memory):
    filler = "🚰 Nothing to report on this round.\n" * 40
    add(memory, f"{filler}The gaskets were leaking.\n{filler}The end.", "wordy", infer=False)
    page = visit("notes?user=wordy")
    expect(texts_in(page, "Notes")).to_have_text(re.compile("round. …$"))
    search(page, "gasket leak")
    expect(texts_in(page, "Results").locator("mark")).to_have_text(["gaskets", "leaking"])
    expect(texts_in(page, "Results")).to_have_text(re.compile("^… The gaskets"))
    press(page.get_by_role("list", name="Results"), "Show all of it")
    expect(page.locator("dialog blockquote")).to_contain_text("The end.")


def test_an_expired_note_is_marked(visit, memory):
    for text, last_day in (("Old permit.", "2021-01-31"), ("New permit.", "2079-01-31")):
        add(memory, text, "permits", expiration_date=last_day)
    expect(visit("notes?user=permits").locator(".note .badge")).to_have_text(
        ["expires 31 Jan 2079", "expired 31 Jan 2021"]
    )


def test_the_list_the_counts_the_users_and_open_details_follow_the_store(visit, memory):
    note = add(memory, "The tank is half full.", "watcher")
    page = visit("notes?user=watcher")
    add(memory, "The gate is open.", "watcher")
    add(memory, "Hello.", "newcomer")
    expect(page.get_by_text("2 notes of watcher")).to_be_visible()
    expect(page.get_by_role("option", name="newcomer")).to_be_attached()
    press(page.locator(".note").last, "Details")
    expect(page.locator("dialog blockquote")).to_have_text("The tank is half full.")
    memory.update(note, "The tank is empty.")
    expect(page.locator("dialog blockquote")).to_have_text("The tank is empty.")
    press(page, "Close")
    expect(texts_in(page, "Notes").last).to_have_text("The tank is empty.")


def test_a_change_does_not_take_away_what_is_being_typed(visit, memory):
    page = visit("notes?user=typist")
    page.get_by_label("Search notes").fill("half a quest")
    add(memory, "Just in.", "typist")
    expect(page.get_by_text("There are changes.")).to_be_visible()
    expect(page.get_by_label("Search notes")).to_have_value("half a quest")
    press(page, "Show them")
    expect(texts_in(page, "Notes")).to_have_text(["Just in."])


def test_the_notes_of_a_period_can_be_downloaded(visit, memory):
    for day in (1, 2):
        add(memory, f"Ledger {day}", "clerk", timestamp=f"2026-03-0{day}")
    table = downloaded(visit("notes?user=clerk&from=2026-03-02"), "Download as CSV").decode()
    assert ("Ledger 1" in table, "Ledger 2" in table) == (False, True)


def test_markup_is_shown_as_text(visit, memory):
    memory.assert_fact(MARKUP, "likes", MARKUP, user_id=MARKUP)
    add(memory, MARKUP, MARKUP, metadata={MARKUP: MARKUP, "tags": [MARKUP]})
    page = visit("notes", user_id=MARKUP, name=MARKUP)
    expect(texts_in(page, "Notes").first).to_have_text(MARKUP)
    press(page.locator(".note").first, "Details")
    expect(page.locator("dialog blockquote")).to_have_text(MARKUP)
    expect(page.locator("b, img[src=x]")).to_have_count(0)
    press(page, "Close")
    search(page, "bold")
    expect(texts_in(page, "Results").last).to_contain_text(MARKUP)
    follow(page, "Timeline")
    expect(page.locator(".row strong")).to_have_text(MARKUP)
    expect(page.locator("b, img[src=x]")).to_have_count(0)


def test_a_key_is_offered_only_what_it_may_use(visit):
    page = visit("notes", "read", "ops")
    expect(page.locator(".note").first).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Add note|Edit|Delete|Erase|Download"))).to_have_count(0)
    expect(page.get_by_role("link", name=re.compile("Fleet|Held"))).to_have_count(0)
    expect(page.get_by_label("User").get_by_role("option")).to_have_text(["ops"])


def test_no_view_is_wider_than_a_small_phone(visit, memory):
    add(memory, "x" * 500, "ops")
    page = visit("notes?user=ops")
    page.set_viewport_size({"width": 320, "height": 640})
    for view in ("Timeline", "Report", "Conflicts", "Held", "Sync", "Fleet", "Notes"):
        link = page.get_by_role("navigation").get_by_role("link", name=view)
        expect(link).to_be_in_viewport(ratio=1)
        link.click()
        expect(page.get_by_role("heading", level=1)).to_have_text(view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        if view == "Fleet":
            # A name that is squeezed breaks letter by letter, with nothing sticking out.
            assert all(name.bounding_box()["height"] < 30 for name in page.locator(".peer strong").all())
