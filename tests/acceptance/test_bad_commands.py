"""Every command, given odd arguments or a store full of terminal escapes, prints harmlessly and has no traceback."""

import json
import re
import shutil

import click
import pytest
from click.testing import CliRunner
from helpers import add
from helpers import cli as run_installed
from odd_values import ESCAPES

from mnemule import Memory
from mnemule.node.cli.main import cli

# These run until they are stopped, dial an address or write to other programs' settings.
LEFT_OUT = {"run", "serve", "mcp", "demo", "sim", "enrich", "setup"}
ODD_WORDS = (f"a{ESCAPES}=\udcff", "9" * 5000, "9" * 30, "nan", "")
OWN_STYLE = re.compile(r"\x1b\[[014]m")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def commands(group=cli, path=()):
    context = click.Context(group)
    for name in sorted(set(group.list_commands(context)) - LEFT_OUT):
        command = group.get_command(context, name)
        yield from commands(command, (*path, name)) if isinstance(command, click.Group) else [((*path, name), command)]


COMMANDS = {" ".join(path): command for path, command in commands()}


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """A store with escapes wherever a peer or a note can put them, and the id of its main note."""
    folder = tmp_path_factory.mktemp("noisy")
    with Memory(folder / "a", name="a") as a, Memory(folder / "b", key=a.fleet_key()) as b:
        b._node.store.rename(ESCAPES)
        said = {"content": f"Pump 3 is in bay 2. {ESCAPES}\r\0", "name": ESCAPES, "role": ESCAPES}
        note = add(b, said, "default", agent_id=ESCAPES, run_id=ESCAPES, metadata={ESCAPES: ESCAPES})
        add(b, ESCAPES, ESCAPES)
        b.assert_fact("pump 3", "depends_on", ESCAPES, user_id="default", valid_from="2024-01-01")
        b.add_rule(f'near(X, "{ESCAPES}") :- located_in(X, Y).')
        a.sync(b)
        for memory in (a, b):
            memory.update(note, f"Pump 3 is in bay {memory is a}. {ESCAPES}", {ESCAPES: f"{memory is a}{ESCAPES}"})
        a.sync(b)
    (folder / "old").mkdir()
    (folder / "old" / f"{ESCAPES}.csv").write_text(f"text,date\n{ESCAPES},{ESCAPES}\nFine,\n")
    return folder, note


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command(noisy, tmp_path, monkeypatch, name):
    shutil.copytree(noisy[0], tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    sound = {"prefix": noisy[1], "since": "2020-01-01", "path": "old"}
    arguments = [each for each in COMMANDS[name].params if isinstance(each, click.Argument)]
    options = [each for each in COMMANDS[name].params if isinstance(each, click.Option) and not each.is_flag]
    words = [sound.get(each.name, "pump 3") for each in arguments]
    lines = [[*words[:at], odd, *words[at + 1 :]] for at in range(len(words)) for odd in ODD_WORDS]
    lines += [[*words, option.opts[0], odd] for option in options for odd in ODD_WORDS]
    faults = {}
    for line in (words, [*words, ESCAPES], [f"--{ESCAPES}"], *lines):
        # With no colour, Click would strip some of the escapes that a terminal gets.
        done = CliRunner().invoke(cli, ["--store", "a", *name.split(), *line], color=True)
        shown = OWN_STYLE.sub("", done.output)
        if not isinstance(done.exception, SystemExit | None) or done.exit_code > 2 or CONTROL.search(shown):
            faults[ascii([word[:20] for word in line])] = ascii((done.exception, shown[-200:]))
    assert not faults, "\n".join(f"{key}: {fault}" for key, fault in faults.items())


def test_escapes_are_shown_spelt_out_and_json_keeps_them(noisy):
    store = ("--store", noisy[0] / "a")
    assert r"\x1b]0;owned\x07\x1b[2J\x9b31m\u202e" in run_installed(*store, "show", noisy[1]).stdout
    shown = run_installed(*store, "show", noisy[1], "--json").stdout
    assert not CONTROL.search(shown)
    assert json.loads(shown)["memory"].endswith(ESCAPES)


def test_a_log_line_is_harmless(tmp_path):
    Memory(store := tmp_path / f"store{ESCAPES}").close()
    (store / "index.json").write_text("{")
    logged = run_installed("--store", store, "status").stderr
    assert "index.json is ignored" in logged
    assert not CONTROL.search(logged)


def test_nul_comes_through_standard_input_and_back(tmp_path):
    run_installed("--store", tmp_path / "a", "add", "-", input="before\0after")
    assert r"before\x00after" in run_installed("--store", tmp_path / "a", "search", "after").stdout
