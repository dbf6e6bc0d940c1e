"""Sticks on real mounted file systems, and where the stick goes next."""

import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from console_support import follow, press
from daemon_support import bulky_text
from helpers import add, texts
from playwright.sync_api import expect
from spool_support import leave_room, mounted


@pytest.fixture
def medium(ridge, tmp_path):
    """A stick's file system, with a spool of the fleet on it."""
    with mounted(tmp_path / "medium", "-t", "tmpfs", "-o", "size=8m", "stick") as disk:
        ridge.sync(disk / "mnemule")
        yield disk


@pytest.fixture
def plugged_in(medium, store):
    return lambda label: mounted(store.parent / "media" / label, "--bind", medium)


def card(page, label):
    return page.locator(".link-card").filter(has_text=f"Stick {label}")


def test_a_stick_is_shown_syncing_and_then_safe_to_pull(visit, memory, ridge, medium, plugged_in):
    add(ridge, "From the ridge.", "courier")
    ridge.sync(medium / "mnemule")
    add(memory, "From the base.", "courier")
    page = visit("sync", "write", "courier")
    expect(page.get_by_text("No stick is plugged in")).to_be_visible()
    with ExitStack() as slot:
        # The sync waits for this lock, as it would for a slow stick.
        with memory._node.home.lock("sync"):
            slot.enter_context(plugged_in("FIELD"))
            expect(card(page, "FIELD")).to_contain_text("don't pull it")
            expect(card(page, "FIELD").get_by_role("progressbar")).to_be_visible()
        expect(card(page, "FIELD")).to_contain_text(re.compile("Safe to pull.*Received [1-9]"))
        expect(page.locator("#view-sync")).to_contain_text("safe")
        with memory._node.home.lock("sync"), page.expect_request(lambda request: request.method == "POST") as asked:
            press(page, "Sync now")
            expect(card(page, "FIELD")).to_contain_text("don't pull it")
        assert (asked.value.url.rpartition("/")[2], asked.value.post_data) == ("sync", None)
        expect(card(page, "FIELD")).to_contain_text("Safe to pull")
    expect(card(page, "FIELD")).to_contain_text("Synced, and taken out")
    ridge.sync(medium / "mnemule")
    assert texts(memory, "courier") == texts(ridge, "courier") == ["From the base.", "From the ridge."]


def test_a_full_stick_is_named_and_sync_now_tries_again(visit, memory, medium, plugged_in):
    add(memory, bulky_text(100_000), "bulk", infer=False)
    leave_room(medium, 0)
    page = visit("sync")
    with plugged_in("SMALL"):
        expect(card(page, "SMALL")).to_contain_text("The stick is full")
        expect(page.locator("#view-sync")).to_contain_text("failed")
        (medium / "ballast").unlink()
        press(page, "Sync now")
        expect(card(page, "SMALL")).to_contain_text("Safe to pull")


def test_a_read_only_stick_is_named(visit, memory, medium, plugged_in):
    add(memory, "It can't leave.", "courier 2")
    subprocess.run(["mount", "-o", "remount,ro", medium], check=True)
    page = visit("sync")
    with plugged_in("LOCKED"):
        expect(card(page, "LOCKED")).to_contain_text("The stick is read-only")


def test_a_stick_that_is_pulled_mid_way_is_named_until_it_has_been_back(visit, memory, store, plugged_in):
    add(memory, "It has to wait.", "courier 3")
    page = visit("sync")
    with memory._node.home.lock("sync"), plugged_in("HASTY"):
        expect(card(page, "HASTY")).to_contain_text("don't pull it")
    expect(card(page, "HASTY")).to_contain_text("Pulled before the sync had finished")
    assert list((store.parent / "media" / "HASTY").iterdir()) == []
    expect(page.get_by_text("No stick is plugged in")).to_be_visible()
    with plugged_in("HASTY"):
        expect(card(page, "HASTY")).to_contain_text("Safe to pull")


def test_a_strangers_stick_is_shown_and_left_alone(visit, store):
    page = visit("sync")
    with mounted(store.parent / "media" / "PHOTOS") as disk:
        expect(card(page, "PHOTOS")).to_contain_text("Not one of this fleet's sticks")
        assert list(disk.iterdir()) == []
    expect(card(page, "PHOTOS")).to_have_count(0)


@pytest.mark.parametrize("folder", ["photos", "mnemule"])
def test_an_admin_makes_a_new_stick_one_of_the_fleets(visit, memory, ridge, medium, plugged_in, folder):
    add(memory, "For the new stick.", folder)
    shutil.rmtree(medium / "mnemule")
    (medium / folder).mkdir()
    (medium / folder / "cat.jpg").write_text("A cat.")
    page = visit("sync")
    with plugged_in("NEW") as disk:
        press(card(page, "NEW").filter(has_text="Not one of"), "Use it for this fleet…")
        press(page, "Use it")
        expect(card(page, "NEW").filter(has_text="Safe to pull")).to_be_visible()
        ridge.sync(disk / "mnemule")
        assert (texts(ridge, folder), (disk / folder / "cat.jpg").read_text()) == (["For the new stick."], "A cat.")


def test_progress_is_drawn_and_nothing_is_called_safe_while_the_node_is_out_of_reach(visit):
    page = visit("sync")
    step = {"task": "Sending", "done": 1, "total": 4}
    link = {"kind": "stick", "name": "BIG", "phase": "syncing", "is_present": True, "step": step}
    page.route("**/sync?", lambda route: route.fulfill(json=route.fetch().json() | {"links": [link]}))
    expect(card(page, "BIG")).to_contain_text("Sending, 25%")
    page.route("**/sync?", lambda route: route.abort())
    expect(page.get_by_text("not known if a stick is safe to pull")).to_be_visible()
    expect(card(page, "BIG")).to_have_count(0)


def test_a_silent_site_is_dated_by_its_own_last_sync_and_gets_the_stick(visit):
    page = visit("sync")
    expect(page.get_by_role("heading", name="Take the stick to ferry next")).to_be_visible()
    follow(page, "Fleet")
    expect(page.locator(".peer").first).to_contain_text(re.compile("ferryLast synced 70 days ago.*Silent for 70 days"))
    expect(page.locator(".warning").first).to_contain_text("ferry has been silent for 70 days")
    expect(page.locator("main")).not_to_contain_text(re.compile("mnemule |`"))
