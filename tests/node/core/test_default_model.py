"""How the default model comes to a store: from the hub's cache, from a hub, or by stick."""

import contextlib
import hashlib
import http.server
import os
import shutil
import socket
import threading

import pytest
from helpers import add, cli, hits
from huggingface_hub import constants

from mnemule import Memory, UsageError
from mnemule.node.core import default_model, index_settings, model_delivery
from mnemule.node.core.default_model import FOLDER_NAME, REPOSITORY, REVISION

CAR = "My car is a red estate."


@pytest.fixture(autouse=True)
def default_encoder(monkeypatch):
    monkeypatch.delenv(index_settings.NEW_STORES_VARIABLE)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Makes this a machine that has never had the model and can't fetch it, also for the commands that it runs."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def reaching(port):
    """The environment of a command whose model hub is on this port."""
    online = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    return online | {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "NO_PROXY": "127.0.0.1"}


@contextlib.contextmanager
def hub_with(folder):
    """Serves a folder's files as the pinned revision. Gives a command's environment, and the requests so far."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            name = self.path.removeprefix(f"/{REPOSITORY}/resolve/{REVISION}/")
            self.body = (folder / name).read_bytes()
            self.send_response(200)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
            self.send_header("Content-Length", str(len(self.body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield reaching(server.server_port), requests
        server.shutdown()


def lacks_the_model(memory):
    return any("mnemule model fetch" in warning for warning in memory.status()["warnings"])


@pytest.mark.usefixtures("minilm")
def test_a_new_store_finds_by_meaning_and_an_old_one_keeps_its_encoder(node):
    new = node("new")
    node("old", encoder="hologram").close()
    for memory, found in ((new, [CAR]), (node("old"), [])):
        add(memory, CAR)
        assert (hits(memory, "vehicle"), memory.status()["warnings"]) == (found, [])


def test_a_new_store_fetches_the_model_once_and_it_reports_to_nobody(minilm, empty_cache, tmp_path):
    (home := tmp_path / "home").mkdir()
    with hub_with(minilm) as (online, requests):
        plain = {name: value for name, value in online.items() if not name.startswith(("ORT_", "XDG_"))}
        plain["HOME"] = str(home)
        said = cli("--store", tmp_path / "a", "add", CAR, env=plain).stderr
        assert (said.count("\n"), "Fetching the model" in said) == (1, True)
        fetched = list(requests)
        assert "estate" in cli("--store", tmp_path / "a", "search", "vehicle", env=plain).stdout
    assert requests == fetched
    assert all(REVISION in path for path in requests)
    assert list(home.rglob("*")) == []


def test_a_download_with_another_hash_is_not_used(empty_cache, tmp_path):
    for name in default_model.BLAKE3_OF_FILES:
        (tmp_path / "other" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "other" / name).write_text("another model")
    with hub_with(tmp_path / "other") as (online, _):
        assert "doesn't match its hash" in cli("--store", tmp_path / "a", "add", CAR, env=online).stderr
    with Memory(tmp_path / "a") as a:
        assert (hits(a, "car", "default"), lacks_the_model(a)) == ([CAR], True)


def test_a_silent_hub_is_given_up_and_never_asked_again(empty_cache, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        online = reaching(silent.getsockname()[1])
        assert "mnemule model fetch" in cli("--store", tmp_path / "a", "add", CAR, env=online).stderr
        silent.setblocking(False)
        silent.accept()[0].close()
        assert "estate" in cli("--store", tmp_path / "a", "search", "car", env=online).stdout
        cli("--store", tmp_path / "b", "init", "--offline", env=online)
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_a_store_keeps_its_encoder_if_the_model_cannot_be_had(node, empty_cache):
    node("a", encoder="hologram")
    with pytest.raises(UsageError, match="HF_HUB_OFFLINE"):
        node("a", encoder="minilm")
    assert node("a").status()["index"]["encoder"] == "hologram"


def test_the_model_rides_the_stick(minilm, empty_cache, node, stick, tmp_path):
    office, field, keywords = node("office"), node("field"), node("keywords", encoder="hologram")
    shutil.copytree(minilm, tmp_path / "office" / FOLDER_NAME)
    add(office, CAR)
    office.sync(stick)
    cli("--store", tmp_path / "office", "model", "export", stick)
    already_open = node("field")
    assert lacks_the_model(already_open)

    tokenizer = stick / FOLDER_NAME / "tokenizer.json"
    tokenizer.write_bytes(tokenizer.read_bytes()[:-1])
    report = field.sync(stick)
    assert (report["received"], hits(field, "vehicle"), lacks_the_model(field)) == (1, [], True)
    assert "doesn't match its hash" in report["skipped"][0]["reason"]

    model_delivery.export(office._node.home, stick)
    assert (field.sync(stick)["skipped"], keywords.sync(stick)["skipped"]) == ([], [])
    shutil.rmtree(stick)
    assert (hits(already_open, "vehicle"), lacks_the_model(already_open)) == ([CAR], False)
    assert not (tmp_path / "keywords" / FOLDER_NAME).exists()


def test_a_damaged_copy_is_not_run_and_the_next_sync_mends_it(minilm, empty_cache, node, stick, tmp_path):
    node("a").close()
    shutil.copytree(minilm, stick / FOLDER_NAME)
    shutil.copytree(minilm, tmp_path / "a" / FOLDER_NAME)
    (tmp_path / "a" / FOLDER_NAME / "tokenizer.json").write_text("{}")
    a = node("a")
    add(a, CAR)
    assert (hits(a, "car"), hits(a, "vehicle"), lacks_the_model(a)) == ([CAR], [], True)
    a.close()
    a = node("a")  # Like a one-shot command, it has not tried to load the model.
    a.sync(stick)
    assert (hits(a, "vehicle"), lacks_the_model(a)) == ([CAR], False)


def test_a_model_that_is_not_here_is_not_exported(empty_cache, stick, tmp_path):
    assert "mnemule model fetch" in cli("--store", tmp_path / "a", "model", "export", stick, code=1).stderr
    assert list(stick.iterdir()) == []


@pytest.mark.usefixtures("minilm")
def test_the_demo_shows_a_reworded_question_and_a_change_of_mind():
    story = cli("demo").stdout
    assert "unsafe here?\n          -> Patient Quillfeather is allergic" in story
    assert "truck come?\n          -> Bridge is closed" in story
    assert "? Yes" not in story
