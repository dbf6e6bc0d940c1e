"""`mnemule serve` with the options of `run`. The console's tests have the sticks on real mounts."""

import errno
import shlex
import subprocess
import sys

import httpx
import pytest
from blake3 import blake3
from daemon_support import listening, until
from helpers import add, cli, texts
from server_support import Site, ok, serving

from mnemule import DiskFullError, StorageError
from mnemule.node.daemon import pulse
from mnemule.node.daemon.board import GONE_MAX_STICKS, Board, Entry, show_progress
from mnemule.node.daemon.causes import cause_of
from mnemule.node.server.keys import KeyFile


def test_one_process_serves_and_syncs_with_a_folder_and_a_peer(node, stick, tmp_path):
    base, ridge, delta = node("base"), node("ridge"), node("delta")
    add(ridge, "From the folder.")
    ridge.sync(stick)
    add(delta, "From the peer.")
    (config := tmp_path / "base.toml").write_text('spools = ["stick"]\ninterval = 3600\n')
    key = KeyFile(tmp_path / "base").create("desk", "write")
    with (
        listening(tmp_path / "delta") as peer,
        serving(tmp_path / "base", "--config", config, "--connect", peer.address) as url,
        httpx.Client(base_url=url, headers={"X-API-Key": key}, timeout=60, trust_env=False) as client,
    ):

        def settled_links():
            links = ok(client.get("/sync"))["links"]
            return [link["phase"] for link in links] == ["synced", "synced"] and links

        until(lambda: len(texts(base)) == len(texts(delta)) == 2)
        before = until(settled_links)
        assert {(link["kind"], link["name"]) for link in before} == {("folder", "stick"), ("peer", "127.0.0.1")}
        ok(client.post("/sync"))
        assert all(new["since"] > old["since"] for old, new in zip(before, until(settled_links), strict=True))
        assert client.post("/sync", json={"folder": str(tmp_path / "loot")}).status_code == 400
        assert client.post("/sync", params={"folder": str(tmp_path / "loot")}).status_code == 400
    assert not (tmp_path / "loot").exists()


def test_a_server_with_no_links_says_so_and_still_tells_of_changes(node, tmp_path):
    client = Site(memory := node("a"), tmp_path / "a").client("write")
    before = ok(client.get("/sync"))
    assert (before["syncs"], before["links"]) == (False, [])
    assert "nothing to sync with" in client.post("/sync").json()["detail"]
    add(memory, "The gate sticks.")
    assert ok(client.get("/sync"))["state"] != before["state"]


def test_a_tied_key_is_not_shown_the_words_of_the_log(node, tmp_path):
    site = Site(node("a"), tmp_path / "a")
    site.app.state.board = board = Board()
    board.add(entry := Entry("stick", "caf\udce9"))
    entry.enter("failed", "other", "can't sync with /media/caf\udce9")
    assert ok(site.client("read").get("/sync"))["links"][0]["detail"] == "can't sync with /media/caf?"
    assert ok(site.client("read", "ada").get("/sync"))["links"][0]["detail"] is None


def test_progress_goes_to_the_link_that_is_syncing_and_old_sticks_leave_the_board():
    board, entries = Board(), [Entry("stick", f"S{number}") for number in range(GONE_MAX_STICKS + 2)]
    with entries[0].syncing():
        show_progress("Sending", 1, 4)
    show_progress("Indexing", 2, 9)
    assert [entry.status["step"] for entry in entries[:2]] == [{"task": "Sending", "done": 1, "total": 4}, None]
    for entry in entries:
        board.add(entry)
        board.mark_gone(entry)
    assert [link["name"] for link in board.links()] == ["S2", "S3", "S4"]


def test_a_full_store_and_a_failing_medium_are_told_from_a_full_stick(stick):
    unreadable = StorageError("can't sync")
    unreadable.__cause__ = OSError(errno.EIO, "Input/output error")
    errors = (DiskFullError(f"{stick} is full."), DiskFullError("there is no room in the store"), unreadable)
    assert [cause_of(error, stick) for error in errors] == ["full", "store_full", "unreadable"]


def test_the_unit_keeps_the_servers_options_and_guards(node, tmp_path):
    node("a")
    (config := tmp_path / "a.toml").write_text('store = "a"\nsticks = ["/media/*/mnemule"]\n')
    unit = cli("--sandbox", "serve", "--port", 8080, "--config", config, "--print-unit").stdout
    (command,) = (line.removeprefix("ExecStart=") for line in unit.splitlines() if line.startswith("ExecStart="))
    arguments = ["--store", tmp_path / "a", "--sandbox", "serve", "--port", 8080, "--config", config]
    assert shlex.split(command)[1:] == list(map(str, arguments))


@pytest.mark.parametrize(("option", "refusal"), [("--idle=5", "nothing to sync with"), ("--stick=/x/*", "no store")])
def test_settings_that_make_no_sense_are_refused_as_by_run(tmp_path, option, refusal):
    assert refusal in cli("--store", tmp_path / "a", "serve", option, code=1 if "store" in refusal else 2).stderr


def test_polling_reads_the_chains_once_for_each_change_by_any_opener(node, tmp_path, monkeypatch):
    client, other = Site(memory := node("a"), tmp_path / "a").client("read"), node("a")
    reads, read = [], pulse._held_and_wanted
    monkeypatch.setattr(pulse, "_held_and_wanted", lambda log: reads.append(log) or read(log))
    store, states = memory._node.store, set()
    for change in (lambda: add(other, "Gone."), lambda: other.erase(user_id="u"), other.reset):
        change()
        reads.clear()
        [state] = {ok(client.get("/sync"))["state"] for _ in range(3)}
        # Released nodes compare this hash with their own.
        parts = store.chains().digest(), list(store.wanted()), memory._node.home.keyring().current.id
        assert (state, len(reads)) == (blake3(repr(parts).encode()).hexdigest(pulse.STATE_BYTES), 1)
        states.add(state)
    assert len(states) == 3


def test_a_server_leaves_the_mcp_sdk_unloaded_until_it_is_called():
    script = "from mnemule.node.server.app import *; create_app(None, None, Settings())"
    script += "; import sys; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True) == "False\n"
