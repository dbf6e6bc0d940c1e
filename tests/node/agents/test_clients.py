"""`mnemule setup`. Every file here is in a temporary home."""

import json
import platform
import shlex
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from helpers import MNEMULE
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemule.node.agents import clients, jsonc
from mnemule.node.cli.main import cli

UNTIDY = (
    "\ufeff// My servers\r\n{\r\n"
    '\t"inputs": [ 1.50, "é // not a comment", ],\r\n'
    '\t"servers": {\r\n'
    '\t\t"other": {"url": "x"} // keep this one\r\n'
    "\t\t/* and {this}, */\r\n"
    "\t},\r\n}"
)


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "local"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    monkeypatch.setattr(sys, "argv", [MNEMULE])
    return tmp_path


@pytest.fixture
def setup(home):
    def run(*arguments, code=0):
        result = CliRunner().invoke(cli, ["--store", str(home / "my store"), "setup", *map(str, arguments)])
        assert result.exit_code == code, result.output
        return result

    return run


def keeps_every_character(old, new):
    remaining = iter(new)
    return all(character in remaining for character in old)


@pytest.mark.skipif(sys.platform != "linux", reason="the usual places differ by platform")
@pytest.mark.parametrize(
    ("client", "file", "section"),
    [
        ("claude-code", ".claude.json", "mcpServers"),
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("vscode", ".config/Code/User/mcp.json", "servers"),
    ],
)
def test_it_prints_what_it_would_write(setup, home, client, file, section):
    printed = json.loads(setup(client).stdout)
    assert not list(home.iterdir())
    setup(client, "--write")
    assert json.loads((home / file).read_text()) == printed
    server = printed[section]["mnemule"]
    assert (server["command"], server["args"]) == (MNEMULE, ["--store", str(home / "my store"), "mcp"])


def test_a_merge_keeps_comments_line_ends_links_and_mode(setup, home):
    (real := home / "dotfiles.json").write_bytes(UNTIDY.encode())
    real.chmod(0o640)
    (link := home / "mcp.json").symlink_to(real)
    setup("vscode", "--write", "--file", link)
    merged = real.read_bytes().decode()
    assert keeps_every_character(UNTIDY, merged)
    assert '"x"}, // keep this one\r\n\t\t"mnemule": {\r\n\t\t\t"type": "stdio",\r\n' in merged
    assert merged.count("\n") == merged.count("\r\n")
    assert list(jsonc.load(merged)["servers"]) == ["other", "mnemule"]
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert "already set up" in setup("vscode", "--write", "--file", link).stderr


def test_setting_up_again_keeps_what_the_user_added(setup, home):
    file = home / "c.json"
    file.write_text('{"mcpServers":{"mnemule":{"command":"old","env":{"A":"1"},"args":[]}}}')
    setup("claude-desktop", "--write", "--file", file, "--user", "ada", "--tools", "facts", "--read-only")
    server = json.loads(file.read_text())["mcpServers"]["mnemule"]
    assert (server["command"], server["env"]) == (MNEMULE, {"A": "1"})
    assert server["args"][2:] == ["mcp", "--user", "ada", "--tools", "facts", "--read-only"]


def test_hooks_join_those_that_are_there_once(setup, home):
    theirs = {"matcher": "", "hooks": [{"type": "command", "command": "notify-send mnemule hook"}]}
    (home / ".claude").mkdir()
    (file := home / ".claude" / "settings.json").write_text(json.dumps({"hooks": {"Stop": [theirs]}}, indent=2))
    setup("claude-code", "--hooks", "--write")
    setup("claude-code", "--hooks", "--write", "--user", "ada")
    hooks = json.loads(file.read_text())["hooks"]
    counts = {event: len(groups) for event, groups in hooks.items()}
    assert counts == {"Stop": 2, "SessionStart": 1, "UserPromptSubmit": 1, "SessionEnd": 1}
    assert hooks["Stop"][0] == theirs
    command = shlex.split(hooks["Stop"][1]["hooks"][0]["command"])
    assert command == [MNEMULE, "--store", str(home / "my store"), "hook", "--user", "ada"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b'{\n  "a": 1\n  "b": 2}', "expected `,` or `}` at line 3, column 3"),
        (b'{"a": ', "expected a value"),
        (b"{'a': 1}", "expected a name in double quotes"),
        (b"{} {}", "expected the end of the file"),
        (b"{ /* open", "expected a name"),
        (b"[" * 5000, "levels of nesting"),
        (b"[]", "the top level is not an object"),
        (b'{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_it_cannot_understand_is_refused_and_nothing_is_written(setup, home, content, reason):
    (file := home / "settings.json").write_bytes(content)
    message = setup("claude-code", "--hooks", "--write", "--settings", file, code=1).stderr
    assert reason in message
    assert str(file) in message
    assert list(home.iterdir()) == [file]
    assert file.read_bytes() == content


def test_a_remote_server_of_the_same_name_is_left_alone(setup, home):
    (file := home / "c.json").write_text('{"mcpServers": {"mnemule": {"url": "https://pi.test/mcp"}}}')
    assert "reached by URL" in setup("cursor", "--write", "--file", file, code=1).stderr


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\/*,}\né'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"/'), inner, max_size=3),
    max_leaves=8,
)


@settings(deadline=None, database=None, derandomize=True)
@given(st.dictionaries(st.text("abc"), values, max_size=3), values, st.sampled_from([None, 0, 2, "\t"]))
def test_strict_json_stays_strict_and_loses_nothing(document, value, indent):
    text = json.dumps(document, indent=indent, ensure_ascii=False)
    merged = jsonc.put(jsonc.put(text, ("new", "list", 0), value), ("new", "list", 1), 2)
    assert json.loads(merged) == document | {"new": {"list": [value, 2]}}
    assert keeps_every_character(text, merged)


def test_the_global_options_reach_the_server_and_the_hooks(home):
    before = ["--store", str(home / "store"), "--sandbox", "--pii=redact", "--project=winch"]
    for _ in range(2):
        done = CliRunner().invoke(cli, [*before, "setup", "claude-code", "--hooks", "--write", "--agent", "bot"])
        assert done.exit_code == 0, done.output
    server = json.loads((home / ".claude.json").read_text())["mcpServers"]["mnemule"]
    assert server["args"] == [*before, "mcp", "--agent", "bot"]
    (group,) = json.loads((home / ".claude" / "settings.json").read_text())["hooks"]["Stop"]
    assert shlex.split(group["hooks"][0]["command"])[1:] == [*before, "hook"]


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_DATA_HOME stands in for %LOCALAPPDATA%")
def test_the_store_build_of_claude_desktop_has_its_own_folder(home, setup):
    folder = home / "local/Packages/Claude_abc123/LocalCache/Roaming/Claude"
    folder.mkdir(parents=True)
    setup("claude-desktop", "--write")
    assert "mnemule" in json.loads((folder / "claude_desktop_config.json").read_text())["mcpServers"]


def test_on_windows_a_hook_is_written_for_powershell_and_found_again(home, setup, monkeypatch):
    setup("claude-code", "--hooks", "--write")
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    for user in ("ann", "o'neil"):
        setup("claude-code", "--hooks", "--write", "--user", user)
    (group,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    command = f"& '{MNEMULE}' '--store' '{home / 'my store'}' 'hook' '--user' 'o''neil'"
    assert [(hook["shell"], hook["command"]) for hook in group["hooks"]] == [("powershell", command)]


def test_set_ups_at_once_lose_no_edit_and_keep_the_mode(home):
    path = home / "config.json"
    path.write_text("{}")
    path.chmod(0o666)
    changes = [[clients.Change(path, lambda text, name=name: jsonc.put(text, (name,), 1))] for name in "abcdefgh"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(clients.apply, changes))
    assert (sorted(json.loads(path.read_text())), stat.S_IMODE(path.stat().st_mode)) == (list("abcdefgh"), 0o666)
