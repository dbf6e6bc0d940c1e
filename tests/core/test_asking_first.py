"""On a terminal, a command that removes many notes says how many and asks. A script is not asked."""

import os
import pty
import subprocess

import pytest
from helpers import add, cli, texts

COMMANDS = {
    "delete": (("delete", "--all"), "Delete 3 notes"),
    "delete a run": (("delete", "--all", "--run", "r"), "Delete 2 notes"),
    "scratchpad": (("scratchpad", "r", "--clear"), "the 2 notes"),
    "project": (("project", "delete", "winch"), "Delete 1 note"),
    "branch": (("branch", "trial", "--drop"), "2 changes"),
}


@pytest.fixture
def memory(node):
    memory = node("a")
    add(memory.in_project("winch"), "The brake slips.", "default")
    memory.update_scratchpad(goal="Find the leak", note="Bay 2 is dry.", user_id="default", run_id="r")
    with memory.branch("trial") as branch:
        branch.add(["One.", "Two."], user_id="default")
    return memory


@pytest.fixture
def run(tmp_path):
    def on_a_terminal(*arguments, typed=b"", code=0):
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, typed)
            return cli("--store", tmp_path / "a", *arguments, stdin=terminal, code=code)
        finally:
            os.close(keyboard)
            os.close(terminal)

    return on_a_terminal


def state(memory):
    return memory.digest(), memory.branches()


@pytest.mark.parametrize(("command", "question"), COMMANDS.values(), ids=COMMANDS)
def test_it_says_how_many_and_only_yes_goes_ahead(memory, run, command, question):
    before = state(memory)
    assert question in run(*command, typed=b"\n", code=1).stderr
    assert state(memory) == before
    run(*command, typed=b"y\n")
    assert state(memory) != before


def test_the_flag_skips_the_question(memory, run):
    run("delete", "--all", "--yes")
    assert texts(memory, "default") == []


def test_a_script_is_not_asked(memory, tmp_path):
    cli("--store", tmp_path / "a", "delete", "--all", stdin=subprocess.DEVNULL)
    assert texts(memory, "default") == []


def test_erase_takes_eight_characters_of_an_id(memory, run):
    note = add(memory, "Pump 3 is in bay 2.")
    assert "at least 8" in run("erase", note[:7], "--yes", code=2).stderr
    run("erase", note[:8])
    assert texts(memory) == []


def test_delete_heeds_a_scope_beside_an_id(memory, run):
    note = add(memory, "Pump 3 is in bay 2.")
    run("delete", note, "--user", "other", code=1)
    run("delete", note, "--user", "u")
    assert texts(memory) == []
