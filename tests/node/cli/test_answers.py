"""The commands `ask`, `count` and `faults`."""

import json

import pytest
from helpers import add, invoke


@pytest.fixture
def run(node, tmp_path):
    a = node("a")
    add(a, "Pump 3 broke down", user_id="ana", timestamp="2026-02-02", metadata={"site": "=ridge"})
    add(a, "Pump 3 still down, no cable", user_id="bo", timestamp="2026-03-03", metadata={"site": "=ridge"})
    return lambda *args, **options: invoke("--store", tmp_path / "a", *args, "--user", "*", **options)


def test_ask_prints_the_answer_and_then_its_notes(run):
    done = run("ask", "Is pump 3 working?")
    assert done.stdout.splitlines()[0] == "No, down since 2026-02-02"
    assert "no cable" in done.stdout
    assert "Looked for the latest state of pump 3." in done.stderr
    assert json.loads(run("ask", "Is pump 4 working?", "--json").stdout)["answer"] is None


def test_count(run):
    assert run("count", "cable").stdout == "1\n"
    assert run("count", "--by", "user", "--csv").stdout == "user,notes\nana,1\nbo,1\n"


def test_the_report_as_tables_in_which_text_stays_text(run):
    assert "1 open fault and 1 failure." in run("faults").stderr
    assert run("faults", "--csv", "failures").stdout == "site,month,failures\n'=ridge,2026-02,1\n"
    assert run("faults", "--csv", "open").stdout.endswith(',"Pump 3 still down, no cable"\n')
