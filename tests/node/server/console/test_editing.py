"""Adding, editing, deleting, restoring and erasing, and what must not be lost on the way."""

import re

from console_support import POISON, follow, out_of_touch, press, sign_in, texts_in
from helpers import add, holds, texts
from playwright.sync_api import expect

from mnemule import Memory
from mnemule.node.server.keys import KeyFile


def write(page, text, verb="Add"):
    page.get_by_role("dialog").locator("textarea").fill(text)
    press(page.get_by_role("dialog"), verb)


def test_add_edit_and_erase(visit, memory, store):
    add(memory, "Keep the quixotic word.", "editor")
    page = visit("notes?user=editor", name="Amara")
    dialog, notes = page.get_by_role("dialog"), page.locator(".note")
    press(page, "Add note")
    write(page, "The word is zanzibar.")
    expect(notes.first).to_contain_text(re.compile("zanzibar.*by Amara"))
    press(notes.first, "Edit")
    write(page, " ", "Save")
    expect(dialog.get_by_role("alert")).to_have_text("The text is blank.")
    write(page, "Still zanzibar.", "Save")
    press(notes.filter(has_text="Still zanzibar."), "Details")
    expect(dialog).to_contain_text(re.compile("Added by Amara on base.*Edited by Amara on base"))
    press(dialog, "Close")
    press(notes.first, "Delete")
    dialog.get_by_label("Erase its text").check()
    press(dialog, "Delete")
    expect(notes).to_have_count(1)
    assert (texts(memory, "editor"), holds(store, "zanzibar")) == (["Keep the quixotic word."], False)
    assert "zanzibar" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_the_second_of_two_tabs_sees_both_texts(visit, browser, memory, store):
    note = add(memory, "Pump 3 is in bay 2.", "twins")
    first = visit("notes?user=twins", name="Bao")
    with browser.new_page() as second:
        second.goto(first.url)
        sign_in(second, KeyFile(store).create("Chidi", "write"))
        for page in (first, second):
            press(page, "Edit")
            expect(page.get_by_role("dialog")).to_be_visible()
        write(first, "Pump 3 is in bay 7.", "Save")
        expect(first.locator("#toast")).to_have_text("Saved.")
        dialog = second.get_by_role("dialog")
        dialog.get_by_label("Your text").fill("Pump 3 is in bay 9.")
        dialog.get_by_role("button", name="Save").dblclick(delay=150)
        expect(dialog).to_contain_text(re.compile("from Bao on base.*Pump 3 is in bay 7."))
        expect(dialog.get_by_label("Your text")).to_have_value("Pump 3 is in bay 9.")
        assert memory.get(note)["memory"] == "Pump 3 is in bay 7."
        write(second, "Pump 3 is in bay 7 or 9.", "Replace it with mine")
        expect(texts_in(second, "Notes")).to_have_text(["Pump 3 is in bay 7 or 9."])


def test_an_edit_of_a_note_that_has_gone_is_not_lost(visit, memory):
    note = add(memory, "The gate is open.", "orphan")
    page = visit("notes?user=orphan")
    press(page, "Edit")
    expect(page.get_by_role("dialog")).to_be_visible()
    memory.delete(note)
    write(page, "The gate is shut.", "Save")
    expect(page.get_by_role("dialog")).to_contain_text("has been deleted")
    press(page, "Add as a new note")
    expect(texts_in(page, "Notes")).to_have_text(["The gate is shut."])


def test_a_delete_is_refused_if_the_note_has_changed(visit, memory):
    note = add(memory, "The gate is open.", "careful")
    page = visit("notes?user=careful")
    press(page, "Delete")
    memory.update(note, "The gate is shut.")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("The gate is shut.*Not deleted"))
    assert texts(memory, "careful") == ["The gate is shut."]


def test_a_note_is_filed_as_the_dialog_shows_and_a_repeat_or_a_hold_is_told(visit, memory):
    page = visit("notes?user=filer&q=gate&agent=scout&run=r1", "write")
    for text, outcome in (("The gate sticks.", "Added."), ("The gate sticks.", "repeats a note"), (POISON, "but held")):
        press(page, "Add note")
        expect(page.get_by_label("As the agent")).to_have_value("")
        write(page, text)
        expect(page.locator("#toast")).to_contain_text(outcome)
        expect(texts_in(page, "Notes")).to_have_text(["The gate sticks."])
    (note,) = memory.get_all(user_id="filer")["results"]
    assert not {"agent_id", "run_id"} & note.keys()


def test_a_deleted_note_comes_back_by_undo_or_from_the_list(visit, memory):
    add(memory, "The gate sticks.", "undoer")
    page = visit("notes?user=undoer", "write")

    def delete():
        press(page.locator(".note"), "Delete")
        press(page.get_by_role("dialog"), "Delete")
        expect(page.get_by_text("No notes here now")).to_be_visible()

    delete()
    press(page, "Undo")
    delete()
    follow(page, "Deleted")
    expect(page.locator(".note")).to_contain_text(re.compile("The gate sticks.*deleted .* on base"))
    press(page, "Restore")
    expect(page.get_by_text("No deleted notes")).to_be_visible()
    assert texts(memory, "undoer") == ["The gate sticks."]


def test_the_landing_page_stays_with_its_user_through_an_erasure(visit, memory):
    most = max(user["notes"] for user in memory.users())
    memory.add([f"Tally {number}" for number in range(most + 1)], user_id="zealot", infer=False)
    page = visit("")
    dialog = page.get_by_role("dialog")
    press(page.locator(".note").first, "Delete")
    press(dialog, "Delete")
    expect(page.get_by_text(f"{most} notes of zealot")).to_be_visible()
    press(page, "Erase this user…")
    dialog.get_by_label("Type the user's name").fill("zealot")
    press(dialog, "Erase for good")
    expect(page.get_by_text("0 notes of zealot")).to_be_visible()
    expect(page.get_by_label("User")).to_have_value("zealot")


def test_a_user_with_only_deleted_notes_can_be_picked_and_erased(visit, memory, store):
    for text in ("A xylophone.", "A zither."):
        memory.delete(add(memory, text, "ghost"))
    page = visit("notes?user=ops")
    page.get_by_label("User").select_option("ghost")
    expect(page.get_by_text("0 notes of ghost")).to_be_visible()
    follow(page, "Deleted")
    press(page.locator(".note").filter(has_text="zither"), "Erase")
    press(page.get_by_role("dialog"), "Erase")
    expect(texts_in(page, "Deleted")).to_have_text(["A xylophone."])
    press(page, "Erase this user…")
    page.get_by_label("Type the user's name").fill("ghost")
    press(page, "Erase for good")
    expect(page.get_by_text("No deleted notes")).to_be_visible()
    assert not holds(store, "xylophone")


def test_a_slow_delete_shows_that_it_is_busy_and_cannot_be_cancelled(visit, memory):
    add(memory, "The gate sticks.", "patient")
    page, waiting = visit("notes?user=patient"), []
    page.route("**/memories/*if_version*", lambda route: waiting.append(route))
    dialog = page.get_by_role("dialog")
    press(page, "Delete")
    press(dialog, "Delete")
    expect(dialog.get_by_role("status")).to_have_text("Working…")
    for name in ("Cancel", "Close", "Delete"):
        expect(dialog.get_by_role("button", name=name)).to_be_disabled()
    for _ in range(3):
        page.keyboard.press("Escape")
    expect(dialog).to_be_visible()
    waiting[0].continue_()
    expect(page.locator("#toast")).to_contain_text("Deleted.")


def test_a_draft_outlives_escape_and_a_revoked_key_but_not_cancel(visit, memory, store):
    page, keys = visit("notes?user=drafter", name="Dana"), KeyFile(store)
    text = page.get_by_role("dialog").get_by_label("Text")
    press(page, "Add note")
    text.fill("A long thought.")
    page.keyboard.press("Escape")
    expect(page.locator("#toast")).to_contain_text("draft is kept")
    press(page, "Add note")
    expect(text).to_have_value("A long thought.")
    keys.revoke("Dana")
    expect(page.get_by_role("alert")).to_contain_text("Your draft is kept.")
    page.get_by_label("API key").fill("mnk_wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_have_text("That API key is unknown or revoked.")
    sign_in(page, keys.create("Dana", "write"))
    expect(text).to_have_value("A long thought.")
    press(page, "Cancel")
    press(page, "Add note")
    expect(text).to_have_value("")


def test_a_draft_of_an_edit_is_checked_against_the_note_when_it_is_opened_again(visit, memory):
    note = add(memory, "The gate is open.", "returner")
    page = visit("notes?user=returner")
    press(page, "Edit")
    page.get_by_label("Your text").fill("The gate is ajar.")
    memory.update(note, "The gate is shut.")
    page.reload()
    expect(page.locator("dialog blockquote")).to_have_text("The gate is shut.")
    expect(page.get_by_label("Your text")).to_have_value("The gate is ajar.")


def test_errors_show_no_id_and_no_command(visit, memory, store):
    note = add(memory, "The gate sticks.", "puzzled")
    with Memory(store, sandbox=True) as agent:
        add(agent, "The well is dry.", "puzzled", agent_id="scout", metadata={"confidence": 0.2})
    page = visit("notes", user_id="puzzled")
    dialog = page.get_by_role("dialog")
    with out_of_touch(page):
        press(page, "Delete")
        memory.erase(note)
        press(dialog, "Delete")
        expect(dialog.get_by_role("alert")).to_have_text("That is no longer here. It may have been deleted or erased.")
    press(dialog, "Cancel")
    follow(page, "Held")
    press(page, "Promote")
    press(dialog, "Promote")
    expect(dialog.get_by_role("alert")).to_contain_text("This note is not promoted: its confidence of 0.2")
    reworded = page.evaluate(
        "message => import('./console/wording.js').then(({inPlainWords}) => inPlainWords(message))",
        "damaged changes could not be sent; run `mnemule verify --repair`",
    )
    assert reworded == "Damaged changes could not be sent. Ask whoever looks after this node."
