"""The command line, the manual, the example and the benchmarks."""

import json
import re
import subprocess
import sys

from click.testing import CliRunner
from helpers import ROOT, add, holds, texts

from mnemule.node.cli import main

DOCS = ROOT / "docs"


def python(*words):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, check=True).stdout


def command_line(store):
    def run(*words, code=0, **options):
        done = CliRunner().invoke(main.cli, ["--store", str(store), *words], catch_exceptions=False, **options)
        assert done.exit_code == code, done.output
        return json.loads(done.stdout) if "--json" in words else done.output

    return run


def test_errors_and_fixes_on_the_command_line(tmp_path):
    run = command_line(tmp_path / "a")
    assert "1 time\n" in run("record", "error", "-", input="\x1b[31mno prime\r\n")
    assert "--worked or --failed" in run("learn", "no prime", "kick it", code=2)
    link = run("learn", "no prime", "bleed it\x1b[2J", "--worked", "--json")["id"]
    assert "worked 1 and failed 1 time" in run("feedback", link[:8], "--failed")
    for shown in (run("record", "error", "no prime"), run("advise", "no prime")):
        assert "worked in 1 of 2 tries" in shown
        assert "\x1b" not in shown
    for event in (("error", "jam"), ("action", "oil it"), ("success", "it turns")):
        run("record", *event, "--run", "r")
    assert "Action that worked: oil it" in run("consolidate")
    assert run("advise", "jam", "--json")[0]["action"] == "oil it"
    assert "Nothing has been tried" in run("advise", "fire")


def test_a_scratchpad_on_the_command_line(tmp_path):
    run = command_line(tmp_path / "a")
    run("scratchpad", "r", "--goal", "Find the leak", "--note", "Dry")
    assert run("scratchpad", "r").split() == ["goal", "Find", "the", "leak", "note", "Dry"]
    run("scratchpad", "r", "--clear", "--note", "Wet", code=2)
    assert run("scratchpad", "r", "--clear", "--json") == {"deleted": 2}


def test_projects_on_the_command_line(node, tmp_path, monkeypatch):
    memory, run = node("a"), command_line(tmp_path / "a")
    (tmp_path / "winch").mkdir()
    monkeypatch.chdir(tmp_path / "winch")
    monkeypatch.setenv("HOME", str(tmp_path))
    run("--project", "auto", "add", "The zanzibar brake slips.")
    add(memory, "Outside.", "default")
    assert run("project", "detect") == "~/winch\n"
    assert run("project", "list").splitlines()[1].split()[:2] == ["~/winch", "1"]
    assert run("project", "route", "brake", "--json") == [{"project": "~/winch", "score": 1.0}]
    run("project", "delete", "~/winch", input="n\n", code=1)
    assert len(texts(memory, "default")) == 2
    assert "Erased 1 note" in run("project", "delete", "auto", "--erase", "--yes")
    assert not holds(tmp_path / "a", "zanzibar")


def test_the_example_carries_a_fix():
    lines = python(DOCS / "examples" / "experience.py").splitlines()
    assert 'delta: In this situation, "PRAGMA journal_mode=WAL" worked in 1 of 1 tries (ridge)' in lines[4]
    assert lines[5:] == ["delta: logged", "75% PRAGMA journal_mode=WAL", "33% VACUUM"]


def test_the_manuals_examples_hold(node):
    examples = re.findall(r"^```python\n(.*?)^```", (DOCS / "experience.md").read_text(), re.DOTALL | re.MULTILINE)
    exec("\n".join(examples), {"memory": node("a")})
    assert "assert" in "".join(examples)


def test_opening_a_store_loads_none_of_it():
    loaded = python("-c", "import sys, mnemule; print(*(m for m in sys.modules if '.experience.' in m))").split()
    assert loaded == []


def test_the_context_benchmark_tells_found_from_recent(tmp_path):
    said = ["The spare key is under the blue barrel.", *(f"It rained on day {day}." for day in range(60))]
    turns = [
        {"id": str(n), "session": "s", "role": "user", "speaker": None, "time": "2025-01-01T00:00:00Z", "text": text}
        for n, text in enumerate(said)
    ]
    question = {"text": "Where is the spare key?", "asked": "2025-02-01", "evidence": ["0"], "kind": "plain"}
    (tmp_path / "cases.jsonl").write_text(json.dumps({"name": "a", "turns": turns, "questions": [question]}))
    rows = python("-m", "mnemule.sim.bench.context", tmp_path / "cases.jsonl", "--budgets", 200).splitlines()[2:5]
    assert [(row.split()[0], row.split()[-1]) for row in rows] == [
        ("full", "1.000"),
        ("context", "1.000"),
        ("recent", "0.000"),
    ]
