import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner
from helpers import add, cli, texts

from mnemule.node.cli import main


@pytest.fixture
def run(tmp_path):
    """Runs a command in this process, on the store "a" unless another is given."""

    def invoke(*args, store="a", code=0, **options):
        words = ["--store", tmp_path / store, *args]
        result = CliRunner().invoke(main.cli, list(map(str, words)), catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in args else result.output

    return invoke


def test_the_demo_tells_the_truth():
    story = cli("demo").stdout
    assert "top shelf. (from clinic)" in story
    assert (story.count("? No"), "? Yes" in story) == (3, False)
    assert len({line.split()[2] for line in story.splitlines() if " digest " in line}) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_two_nodes_and_a_stick(run, stick, tmp_path, encoding):
    key = tmp_path / "fleet.key"
    run("init", "--name", "ridge")
    run("key", "export", key)
    assert key.stat().st_mode & 0o077 == 0
    key.write_text(key.read_text(), encoding=encoding, newline="\r\n")
    assert run("init", "--name", "delta", "--join", key, "--json", store="b")["name"] == "delta"
    run("add", "-", input="Réparer la vanne\r\n".encode(encoding))
    assert run("sync", stick) == "Received 0 changes, sent 1.\n"
    assert run("sync", stick, "--json", store="b") == {"received": 1, "sent": 0, "skipped": []}
    assert run("search", "vanne", "--json", store="b")["results"][0]["memory"] == "Réparer la vanne"
    assert "ridge" in run("status", store="b")


def test_a_notes_life(run, tmp_path):
    note = run("add", "Pump 3 is in bay 2.", "--meta", "n=3", "--meta", "v=1.10", "--meta", "zip=007")[:8]
    assert run("show", note, "--json")["metadata"] == {"n": 3, "v": "1.10", "zip": "007"}
    run("update", note, "Pump 3 is in bay 7.")
    assert "bay 7" in run("list", "--where", "n=3")
    assert "No notes" in run("list", "--where", "n=4") + run("list", "--user", "other")
    assert "keywords" in run("search", "pump", "--explain")
    assert "written on" in run("show", note)
    run("delete", note)
    assert [row["event"] for row in run("history", note, "--json")] == ["ADD", "UPDATE", "DELETE"]
    assert run("erase", note, "--json")["erased"] == 1
    assert "No history" in run("history", note)
    run("export", tmp_path / "out.jsonl")
    run("backup", tmp_path / "copy")
    assert run("verify", store="copy") == "All is sound.\n"


def test_facts_rules_and_proofs(run, tmp_path):
    run("add", "Pump 3 is in bay 2.", "--at", "2025-01-01")
    root = run("checkpoint", "start", "--json")["root"]
    fact = run("assert", "pump 3", "located_in", "bay 7")[:8]
    run("rule", "add", "holds(Y, X) :- located_in(X, Y)")
    assert [f["value"] for f in run("facts", "--json")] == ["pump 3", "bay 7"]
    assert "bay 2" in run("facts", "--as-of", "2025-06-01")
    assert "located_in bay 7" in run("context", "where is pump 3?")
    assert "Before, or planned" in run("about", "pump 3")
    assert "ended" in run("timeline")
    assert "checked" in run("audit", fact)
    assert "pump 3 located_in bay 7" in run("diff", "start")
    assert "bay 7" in run("log")
    old = run("facts", "--as-of", "2025-06-01", "--relation", "located_in", "--json")[0]["note_id"]
    assert "bay 2" in run("blame", old)
    (tmp_path / "proof").write_text(run("prove", old, "--checkpoint", "start"))
    assert "bay 2" in run("check-proof", tmp_path / "proof", root, store="none")
    assert "Not proven" in run("check-proof", tmp_path / "proof", run("root").strip(), code=1)
    run("retract", fact)
    run("rule", "remove", run("rule", "list", "--json")[-1]["id"])
    assert [f["negated"] for f in run("facts", "--json")] == [True]


def test_a_branch(run):
    run("init")
    assert "no branch" in run("--branch", "try", "add", "x", code=2)
    assert run("branch", "try", "--json") == ["try"]
    run("--branch", "try", "add", "scratch")
    assert "No notes" in run("list")
    assert "Merged 1 change" in run("merge", "try")
    assert "scratch" in run("list")


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["show", "abcdef12"], 1, "not found"),
        (["sync", "/no/such/mount/spool"], 1, "/no/such/mount is not there"),
        (["join", "/no/such/key"], 1, "can't read"),
        (["export", "/no/such/folder/out"], 1, "can't write"),
        (["add", " "], 2, "blank"),
        (["add", "x", "--at", "soon"], 2, "ISO 8601"),
        (["add", "x", "--meta", "novalue"], 2, "KEY=VALUE"),
        (["search", "x", "--limit", "-1"], 2, "limit"),
        (["erase"], 2, "either"),
        (["sync"], 2, "one folder"),
        (["frobnicate"], 2, "No such command"),
    ],
)
def test_errors_name_their_cause(run, args, code, cause):
    run("init")
    assert cause in run(*args, code=code)


def test_reading_a_missing_store_makes_none(run, tmp_path):
    assert "mnemule init" in run("search", "x", code=1)
    assert not (tmp_path / "a").exists()


def test_notes_are_shown_as_text(run):
    note = run("add", "[bold]pump[/bold] \x1b]0;title\x07 \x9b2J :smile:").strip()
    for shown in (run("list"), run("show", note), run("search", "pump"), run("context", "pump"), run("log")):
        assert r"[bold]pump[/bold] \x1b]0;title\x07 \x9b2J :smile:" in shown


def test_long_work_shows_a_bar_on_a_terminal_only(node, tmp_path):
    node("a").add([f"note {n}" for n in range(300)], user_id="u")
    script = "from mnemule.node.cli import main, output; output.PROGRESS_AFTER_S = 0; main.main()"
    command = [sys.executable, "-c", script, "--store", "a", "verify"]
    ours, theirs = pty.openpty()
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, cwd=tmp_path, env=os.environ | {"TERM": "xterm"}
    )
    assert (done.stdout, b"Verifying" in os.read(ours, 1 << 16)) == (b"All is sound.\n", True)
    os.close(ours)
    os.close(theirs)
    assert subprocess.run(command, capture_output=True, cwd=tmp_path).stderr == b""


@pytest.mark.parametrize(("answer", "code", "left"), [(b"n\n", 1, ["Keep me."]), (b"y\n", 0, [])])
def test_erasing_a_user_asks_a_terminal_first(node, tmp_path, answer, code, left):
    add(memory := node("a"), "Keep me.")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    assert "for good?" in cli("--store", tmp_path / "a", "erase", "--user", "u", stdin=terminal, code=code).stderr
    os.close(keyboard)
    os.close(terminal)
    assert texts(memory) == left
