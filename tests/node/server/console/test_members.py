"""Running a managed fleet: circles, admitting, revoking, held changes and erasure requests."""

import json
import re

import pytest
from console_support import downloaded, follow, press
from helpers import add, holds, texts
from playwright.sync_api import expect
from server_support import serving_in_thread

from mnemule import Memory, verify_certificate


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    store = tmp_path_factory.mktemp("members") / "hq"
    with Memory(store, name="hq") as memory, serving_in_thread(memory, store) as address:
        yield store, address


@pytest.fixture(scope="module")
def hq(server):
    with Memory(server[0]) as memory:
        memory.manage()
        yield memory


@pytest.fixture
def member(hq, tmp_path):
    """A writer of the circle `main`."""
    with Memory(tmp_path / "member", name=f"clinic {len(hq.members())}") as memory:
        memory.accept_welcome(hq.admit(memory.request_to_join(), {"main": "writer"}), hq.fingerprint())
        sync(tmp_path, hq, memory)
        yield memory


def sync(folder, *nodes):
    for memory in (*nodes, *nodes):
        memory.sync(folder / "stick")


def test_a_device_joins_and_is_admitted_with_no_terminal(visit, hq, server, tmp_path):
    store = tmp_path / "north"
    with Memory(store, name="<b>north") as newcomer, serving_in_thread(newcomer, store) as address:
        page = visit("members", server=(store, address))
        press(page, "Join a managed fleet…")
        fingerprint = page.locator("dialog code").inner_text()
        request = downloaded(page, "Save the request").decode()

        visit("members", server=server)
        dialog = page.get_by_role("dialog")
        press(page, "New circle")
        dialog.get_by_label("Name").fill("north")
        press(dialog, "Create")
        expect(page.get_by_role("list", name="Circles")).to_contain_text("north")
        press(page, "Admit")
        dialog.get_by_label("paste").fill(request[:-80])
        press(dialog, "Continue")
        expect(dialog.get_by_role("alert")).to_contain_text("request")
        # As Windows would save it again.
        saved = {"name": "request.txt", "mimeType": "text/plain", "buffer": request.encode("utf-16")}
        dialog.get_by_label("file").set_input_files(saved)
        press(dialog, "Continue")
        expect(dialog.locator("code")).to_have_text(fingerprint)
        dialog.get_by_label("same fingerprint").check()
        dialog.get_by_label("Role in north").select_option("writer")
        press(dialog, "Admit")
        welcome = downloaded(page, "Save the welcome").decode()

        page.goto(f"{address}/#members")
        press(page, "Join a managed fleet…")
        dialog.get_by_label("paste").fill(welcome)
        dialog.get_by_label("fleet's fingerprint").fill(hq.fingerprint())
        press(dialog, "Join")
        own_row = page.get_by_role("listitem").filter(has_text="this device")
        expect(own_row).to_contain_text(re.compile("<b>north.*north: writer"))
        expect(page.get_by_role("button", name=re.compile("Admit|Revoke|Change"))).to_have_count(0)
        page.goto(f"{server[1]}/#notes?user=u")

    press(page, "Add note")
    dialog.get_by_label("Text").fill("For the north.")
    dialog.get_by_label("In the circle").select_option("north")
    press(dialog, "Add")
    expect(page.locator(".note").first).to_contain_text("circle: north")


def test_a_role_is_changed_a_device_revoked_and_its_late_notes_accepted_as_seen(visit, hq, member, server, tmp_path):
    name = member.status()["name"]
    hq.create_circle("archive")
    page = visit("members", server=server)
    dialog, row = page.get_by_role("dialog"), page.get_by_role("list", name="Devices").locator("li", has_text=name)
    press(page, f"Change {name}")
    dialog.get_by_label("Role in archive").select_option("reader")
    press(dialog, "Save")
    expect(row).to_contain_text("archive: reader")
    for stick, text in (("first", "A late note."), ("second", "A thief's note.")):
        add(member, text, "late")
        member.sync(tmp_path / stick)
    press(page, f"Revoke {name}")
    dialog.get_by_label("Type the device's name").fill(name)
    press(dialog, "Revoke")
    expect(row).to_contain_text("revoked")

    hq.sync(tmp_path / "first")
    expect(page.locator("#view-fleet .count")).to_have_text("1")
    press(page, "Review")
    expect(dialog.locator(".text")).to_have_text(["A late note."])
    hq.sync(tmp_path / "second")
    press(dialog, "Accept them all")
    expect(dialog.get_by_role("alert")).to_contain_text("look again")
    assert texts(hq, "late") == []
    press(dialog, "Cancel")
    expect(page.get_by_role("list", name="Held changes")).to_contain_text("2 changes")
    press(page, "Review")
    press(dialog, "Accept them all")
    expect(page.get_by_role("list", name="Held changes")).to_have_count(0)
    assert texts(hq, "late") == ["A late note.", "A thief's note."]


def test_erasure_requests_are_declined_or_approved_with_a_certificate(visit, hq, member, server, tmp_path):
    for user, text in (("kept", "A marimba."), ("gone", "An ocarina.")):
        add(member, text, user)
        sync(tmp_path, member, hq)
        member.erase(user_id=user)
    sync(tmp_path, member, hq)
    page = visit("fleet", server=server)
    follow(page, "Members")
    page.set_viewport_size({"width": 320, "height": 640})
    requests = page.get_by_role("list", name="Erasure requests").locator("li")
    for verb, waiting in (("Decline", 2), ("Approve", 1)):
        expect(requests).to_have_text([re.compile("asks to erase 1 note in main")] * waiting)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        press(requests.first, verb)
        press(page.get_by_role("dialog"), verb)
    press(page, "Certificate")
    assert (texts(hq, "kept"), holds(server[0], "ocarina")) == (["A marimba."], False)
    expect(page.get_by_role("dialog")).to_contain_text(
        re.compile(f"Confirmed byhq.*Not yet by.*{member.status()['name']}")
    )
    assert verify_certificate(json.loads(downloaded(page, "Save it")), hq.fingerprint())
