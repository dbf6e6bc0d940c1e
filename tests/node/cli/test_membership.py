"""The commands of a managed fleet. The field guide's test runs their everyday use."""

import errno
import json

import pytest
from click.testing import CliRunner
from helpers import holds

from mnemule.node.cli import main, papers


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command of one device in this process, with `tmp_path` as the working folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(device, *args, code=0, **options):
        words = ["--store", tmp_path / device, *args]
        result = CliRunner().invoke(main.cli, list(map(str, words)), catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in args else result.output

    return invoke


@pytest.fixture
def fingerprint(run):
    """Makes hq an admin, with the circles north and south, and ridge a writer of north."""
    for device in ("hq", "ridge"):
        run(device, "init", "--name", device)
    run("hq", "manage", "root.key")
    for circle in ("north", "south"):
        run("hq", "create-circle", circle)
    run("ridge", "request-to-join", "ridge.request")
    run("hq", "admit", "ridge.request", "ridge.welcome", "--writer", "north")
    found = run("hq", "fingerprint", "--json")
    run("ridge", "accept-welcome", "ridge.welcome", "--fingerprint", found)
    return found


def test_the_root_key_is_only_in_its_file(run, tmp_path):
    run("hq", "init")
    said = run("hq", "manage", "root.key")
    key = (tmp_path / "root.key").read_text().strip()
    assert (tmp_path / "root.key").stat().st_mode & 0o077 == 0
    assert key not in said
    assert not holds(tmp_path / "hq", key)
    assert "managed already" in run("hq", "manage", "other.key", code=2)
    assert not (tmp_path / "other.key").exists()


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ("hq/root.key", "the store"),
        ("stick/root.key", "syncing"),
        ("notes.txt", "there already"),
        ("no/key", "mounted"),
    ],
)
def test_the_fleet_stays_open_if_the_root_key_has_no_safe_place(run, tmp_path, place, reason):
    run("hq", "init")
    run("hq", "add", "Pump 3 is in bay 2.")
    run("hq", "sync", "stick")
    (tmp_path / "notes.txt").write_text("Mine.")
    assert reason in run("hq", "manage", place, code=1 if reason == "mounted" else 2)
    assert run("hq", "circles", "--json") == []
    assert (tmp_path / "notes.txt").read_text() == "Mine."


def test_the_fleet_stays_open_if_the_root_key_finds_no_room(run, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run("hq", "init")
    monkeypatch.setattr(papers, "publish", full)
    assert "No space" in run("hq", "manage", "root.key", code=1)
    assert run("hq", "circles", "--json") == []


def test_a_refused_conversion_leaves_no_key_of_no_fleet(run, tmp_path):
    run("hq", "init")
    run("hq", "branch", "plan")
    assert "branches" in run("hq", "manage", "root.key", code=2)
    assert not (tmp_path / "root.key").exists()


def test_a_root_key_given_as_an_argument_is_not_repeated(run, fingerprint, tmp_path):
    key = (tmp_path / "root.key").read_text().strip()
    assert key[-20:] not in run("hq", "make-admin", "ridge", "--root-key", key, code=2)
    assert key[20:40] not in run("hq", "make-admin", "ridge", "--root-key", "-", input=key[:-3], code=2)
    run("hq", "make-admin", "ridge", "--root-key", "-", input=key.upper().encode("utf-16"))
    assert "root key" in run("hq", "revoke", "ridge", code=2)
    run("hq", "revoke", "ridge", "--root-key", "root.key")
    assert run("hq", "members").split() == ["device", "role", "hq", "admin", "ridge", "revoked"]


def test_a_bad_request_admits_nobody(run, fingerprint, tmp_path):
    run("delta", "init", "--name", "delta")
    run("delta", "request-to-join", "delta.request")
    (tmp_path / "torn.request").write_text((tmp_path / "delta.request").read_text()[:200])
    before, welcome = run("hq", "members", "--json"), (tmp_path / "ridge.welcome").read_text()
    for arguments, reason in [
        (["torn.request", "new"], "damaged"),
        (["ridge.welcome", "new"], "it is a welcome"),
        (["ridge.request", "new"], "admitted already"),
        (["delta.request", "ridge.welcome"], "there already"),
        (["delta.request", "new", "--fingerprint", fingerprint], "not from the device"),
        (["delta.request", "new", "--writer", "north", "--reader", "north"], "both"),
    ]:
        assert reason in run("hq", "admit", *arguments, code=2)
    assert "no circle 'west'" in run("hq", "admit", "delta.request", "new", "--reader", "west", code=1)
    assert (run("hq", "members", "--json"), (tmp_path / "ridge.welcome").read_text()) == (before, welcome)
    assert not (tmp_path / "new").exists()
    own = run("delta", "fingerprint", "--device").strip()
    assert own in run("hq", "admit", "delta.request", "new", "--fingerprint", own.upper())


def test_the_circle_option_narrows_reads_and_writes(run, fingerprint):
    run("hq", "--circle", "north", "add", "The well is dry.")
    run("hq", "add", "The well is full.", env={"MNEMULE_CIRCLE": "south"})
    assert [hit["circle"] for hit in run("hq", "--circle", "south", "search", "well", "--json")["results"]] == ["south"]
    assert len(run("hq", "search", "well", "--json")["results"]) == 2
    assert "holds no circle 'south'" in run("ridge", "--circle", "south", "list", code=2)
    assert "admin role" in run("ridge", "grant", "ridge", "south", "writer", code=2)


def test_an_erasure_goes_by_the_start_of_its_id(run, fingerprint, tmp_path):
    notes = [run("ridge", "add", text)[:8] for text in ("Quillfeather has asthma.", "Marrowby has gout.")]
    assert "Would hide 2 notes" in run("ridge", "erase", *notes, "--dry-run")
    kept, gone = (run("ridge", "erase", note, "--json")["id"] for note in notes)
    for device in ("ridge", "hq"):
        run(device, "sync", "stick")
    assert [request["id"] for request in run("hq", "erasure-requests", "--json")] == [kept, gone]
    assert "8 characters" in run("hq", "approve-erasure", gone[:4], code=2)
    assert "still a request" in run("hq", "erasure-certificate", gone[:8], code=2)
    run("hq", "decline-erasure", kept[:6])
    run("hq", "approve-erasure", gone[:8])
    assert "Quillfeather" in run("hq", "list")
    certificate, _ = json.JSONDecoder().raw_decode(run("hq", "erasure-certificate", gone[:8]))
    check = ("nobody", "verify-certificate", "-", "--fingerprint", fingerprint)
    assert "Confirmed: hq. Outstanding: ridge." in run(*check, input=json.dumps(certificate))
    assert "has been changed" in run(*check, input=json.dumps(certificate | {"outstanding": []}), code=1)
    assert "not an erasure certificate" in run(*check, input="[]", code=1)
    assert not (tmp_path / "nobody").exists()


def test_only_the_held_changes_that_were_counted_are_accepted(run, fingerprint):
    run("hq", "grant", "ridge", "north", "reader")
    for text in ("An honest reading.", "Another."):
        run("ridge", "add", text)
    for device in ("ridge", "hq"):
        run(device, "sync", "stick")
    assert "An honest reading." in run("hq", "held-changes")
    assert "2 changes" in run("hq", "accept-changes", "ridge", "--count", 1, code=2)
    assert run("hq", "accept-changes", "ridge", "--json") == 2
    assert "An honest reading." in run("hq", "list")
