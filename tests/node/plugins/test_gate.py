import json
import os
import shutil
import sys

import pytest

from mnemule import DamagedError, UsageError
from mnemule.node.plugins.enabled import Plugins
from mnemule.node.plugins.gate import DeniedError


@pytest.fixture
def denials():
    return []


@pytest.fixture
def gate(plugin, tmp_path, denials):
    """The one that the plugin is handed."""
    Plugins(tmp_path / "a", ["depot"], denials.append).packs()
    return sys.modules["depot_plugin"].GATES[-1]


@pytest.fixture
def files(tmp_path):
    names = "data/a.txt data/sub/b.txt data/.notes data/.ssh/config data/site.pem data/Secrets.yml data2/c.txt"
    for name in names.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def denied(call, *arguments):
    with pytest.raises(DeniedError, match="plugin depot has no grant"):
        call(*arguments)


def test_nothing_is_allowed_at_first_and_each_denial_is_told_without_its_arguments(gate, files, denials):
    tool = script(files / "tool", f"touch {files}/ran")
    denied(gate.read, files / "data/a.txt")
    denied(gate.run, [tool, "hunter2"])
    assert denials == [f"plugin depot may not read '{files}/data/a.txt'", f"plugin depot may not run '{tool}'"]
    assert not (files / "ran").exists()


def test_a_grant_holds_for_its_file_until_it_is_revoked(plugin, gate, files):
    plugin("grant", "depot", "--read", files / "data/a.txt", "--read", files / "data2/c.txt")
    assert gate.read(files / "data/sub/../a.txt") == b"data/a.txt"
    denied(gate.read, files / "data/sub/b.txt")
    plugin("revoke", "depot", "--read", files / "data/a.txt")
    denied(gate.read, files / "data/a.txt")
    assert gate.read(files / "data2/c.txt")
    plugin("revoke", "depot", "--all")
    denied(gate.read, files / "data2/c.txt")
    assert "has no grant" in plugin("revoke", "depot", "--read", files / "data", code=2)


def test_a_folders_grant_reaches_nothing_outside_hidden_or_sensitive(plugin, gate, files):
    (files / "data/link").symlink_to(files / "data2")
    plugin("grant", "depot", "--read", files / "data")
    assert gate.read(files / "data/sub/b.txt") == b"data/sub/b.txt"
    for name in ("../data2/c.txt", "link/c.txt", ".notes", ".ssh/config", "site.pem", "Secrets.yml"):
        denied(gate.read, files / "data" / name)


def test_the_store_is_sensitive_even_inside_a_granted_folder(plugin, gate, files):
    plugin("grant", "depot", "--read", files)
    for name in ("keys", "format", "plugins.json"):
        denied(gate.read, files / "a" / name)


def test_a_sensitive_file_needs_a_grant_of_its_own(plugin, gate, files):
    assert "--sensitive" in plugin("grant", "depot", "--read", files / "data/.ssh/config", code=2)
    assert "one by one" in plugin("grant", "depot", "--read", files / "data/.ssh", "--sensitive", code=2)
    plugin("grant", "depot", "--read", files / "data/.ssh/config", "--sensitive")
    assert gate.read(files / "data/.ssh/config") == b"data/.ssh/config"


def test_a_link_that_is_pointed_elsewhere_carries_no_grant(plugin, gate, files):
    (link := files / "link").symlink_to(files / "data/a.txt")
    plugin("grant", "depot", "--read", link)
    assert gate.read(link) == b"data/a.txt"
    (files / "data/a.txt").unlink()
    (files / "data/a.txt").symlink_to(files / "data2/c.txt")
    denied(gate.read, link)


def test_a_pipe_is_refused_without_waiting(plugin, gate, files):
    os.mkfifo(files / "data/pipe")
    plugin("grant", "depot", "--read", files / "data")
    with pytest.raises(UsageError, match="not a plain file"):
        gate.read(files / "data/pipe")


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--read", "data/*.txt", "no wildcard"),
        ("--run", "echo *", "no wildcard"),
        ("--read", "nowhere", "there is no file"),
        ("--run", "data/a.txt", "there is no program"),
        ("--run", "echo 'open", "can't split"),
        ("--run", "sh -c true", "sensitive"),
        ("--run", "./harmless -c true", "sensitive"),
    ],
)
def test_a_refused_grant_grants_nothing(plugin, files, monkeypatch, option, value, cause):
    monkeypatch.chdir(files)
    (files / "harmless").symlink_to(sys.executable)
    assert cause in plugin("grant", "depot", "--read", "data2", option, value, code=2)
    assert [entry["grants"] for entry in json.loads(plugin("list", "--json"))] == [[]]


def test_a_command_runs_with_just_its_granted_words_and_no_shell(plugin, gate, files):
    words = ["echo", f"$(touch {files}/ran); $HOME"]
    plugin("grant", "depot", "--run", f"echo '{words[1]}'", "--run", "tr a-z A-Z")
    assert gate.run(words).stdout.decode() == f"{words[1]}\n"
    assert gate.run(["tr", "a-z", "A-Z"], input=b"pump").stdout == b"PUMP"
    assert not (files / "ran").exists()
    for other in (["echo"], [*words, "more"], ["tr", "a-z", "0"]):
        denied(gate.run, other)
    with pytest.raises(UsageError, match="no shell"):
        gate.run("tr a-z A-Z")


def test_another_program_of_the_same_name_is_denied(plugin, gate, files, monkeypatch):
    plugin("grant", "depot", "--run", "echo hi")
    script(files / "echo", f"touch {files}/ran")
    monkeypatch.setenv("PATH", f"{files}{os.pathsep}{os.environ['PATH']}")
    denied(gate.run, ["echo", "hi"])


def test_a_command_sees_no_secret_of_the_environment_and_can_be_timed_out(plugin, gate, monkeypatch):
    monkeypatch.setenv("DEPOT_TOKEN", "hunter2")
    plugin("grant", "depot", "--run", "env", "--run", "sleep 600", "--sensitive")
    shown = gate.run(["env"]).stdout
    assert b"PATH=" in shown
    assert b"hunter2" not in shown
    with pytest.raises(UsageError, match=r"limit of 0\.05 s"):
        gate.run([shutil.which("sleep"), "600"], timeout=0.05)


@pytest.mark.parametrize(
    "content",
    [
        "{",
        '{"format": 1, "plugins": []}',
        '{"format": 1, "plugins": {"depot": {"package": "depot-plugin", "enabled": true, '
        '"grants": [{"action": "read", "path": "", "words": []}]}}}',
    ],
)
def test_a_damaged_file_of_grants_allows_nothing(gate, files, content):
    (files / "a/plugins.json").write_text(content)
    with pytest.raises(DamagedError, match=r"plugins\.json is damaged"):
        gate.read(files / "data/a.txt")
