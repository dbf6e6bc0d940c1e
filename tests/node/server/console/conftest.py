import os
import shutil

import pytest
from console_support import PATIENCE_MS, sign_in
from field_notes import build_fleet
from playwright.sync_api import expect, sync_playwright
from server_support import serving

from mnemule import Memory
from mnemule.node.server.keys import KeyFile

EXPECTED_STATUSES = (200, 400, 401, 404, 409)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def browser():
    """It is far west of Greenwich, where a time and its date in UTC most often fall on different days."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH; run .ci/install-browser")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        context = launched.new_context(locale="en-GB", timezone_id="America/Los_Angeles", reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        yield context


@pytest.fixture(scope="package")
def store(browser, tmp_path_factory):
    build_fleet(folder := tmp_path_factory.mktemp("console"))
    return folder / "base"


@pytest.fixture(scope="package")
def url(store):
    with serving(store, "--stick", store.parent / "media/*/mnemule", "--no-consolidate") as address:
        yield address


@pytest.fixture
def memory(store):
    with Memory(store) as opened:
        yield opened


@pytest.fixture
def ridge(store):
    with Memory(store.with_name("ridge")) as opened:
        yield opened


@pytest.fixture(scope="package")
def tab(browser):
    """One tab serves all the tests, as opening one is slow. It comes with a list of what went wrong in it."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: "Failed to load resource" in message.text or problems.append(message.text))
    page.on("response", lambda reply: reply.status in EXPECTED_STATUSES or problems.append(reply.url))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or problems.append(request.url))
    yield page, problems
    page.close()


@pytest.fixture
def visit(tab, store, url):
    """Signs in afresh, with a new key. No view may hit a script error, break its policy or ask anything elsewhere."""
    (page, problems), used = tab, []

    def open_view(place, role="admin", user_id=None, name=None, server=(store, url)):
        keys = KeyFile(server[0])
        used.append((keys, name or f"key {len(keys.read())}"))
        page.set_viewport_size({"width": 1100, "height": 700})
        page.goto(f"{server[1]}/#{place}")
        sign_in(page, keys.create(used[-1][1], role, user_id))
        return page

    problems.clear()
    yield open_view
    page.unroute_all(behavior="ignoreErrors")
    # Revoking the key leads back to the sign-in form, at far less cost than loading the page again.
    for keys, name in used:
        keys.revoke(name)
    if used:
        page.evaluate("sessionStorage.clear(), dispatchEvent(new Event('refresh'))")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert problems == []
