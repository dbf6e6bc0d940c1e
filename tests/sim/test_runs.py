"""The simulator on the product as it is, and the command in front of it."""

import ast
import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from helpers import cli

from mnemule.node.memory.memory import Memory
from mnemule.sim.fleet import chart, model
from mnemule.sim.fleet.command import sim
from mnemule.sim.fleet.scenario import Route, Scenario, Theme
from mnemule.sim.fleet.simulation import simulate
from mnemule.sim.fleet.world import Sample

SCENARIOS = [
    *(Scenario(seed) for seed in range(40)),
    *(Scenario(seed, steps=80, theme=theme) for seed, theme in enumerate(4 * list(Theme), 50)),
    *(Scenario(seed, nodes=2, steps=150) for seed in range(100, 104)),
    # Enough chains for receipts to go as differences.
    *(Scenario(seed, nodes=8, steps=120, heal_by=route) for seed, route in enumerate(Route, 200)),
    Scenario(300, nodes=100, steps=200, heal_by=Route.MESH),
]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: f"seed {scenario.seed}")
def test_the_fleet_keeps_every_promise(scenario):
    outcome = simulate(scenario)
    assert outcome.failure is None, outcome.verdict
    assert (outcome.samples[-1].spread, outcome.samples[-1].states) == (1, 1)


def test_a_seed_gives_the_same_bytes_in_another_process():
    arguments = ("sim", "--seeds", 4, "--json", "--events")
    first, second = (cli(*arguments, env=os.environ | {"PYTHONHASHSEED": seed}).stdout for seed in "12")
    assert first == second
    assert len({run["fingerprint"] for run in json.loads(first)}) == 4


def test_the_model_imports_nothing_of_the_products():
    tree = ast.parse(Path(model.__file__).read_text("utf-8"))
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports
    assert not [line for line in imports if "mnemule" in line or line.startswith("from .")]


def test_the_command_draws_convergence_and_leaves_no_store(tmp_path):
    shown = cli("--store", tmp_path / "store", "sim", "--seed", 3).stdout
    assert all(part in shown for part in ("100% │", "faults", "Seed 3 passed"))
    assert not (tmp_path / "store").exists()


def test_a_failure_prints_the_command_that_replays_it(monkeypatch):
    monkeypatch.setattr(Memory, "verify", lambda self, repair=False: {"ok": False, "problems": ["planted"]})
    sweep = CliRunner().invoke(sim, ["--seeds", "2", "--heal-by", "hub", "--theme", "guards"])
    assert sweep.exit_code == 1
    failure, replay = sweep.output.splitlines()[:2]
    again = CliRunner().invoke(sim, replay.partition("mnemule sim ")[2].split())
    assert again.exit_code == 1
    assert failure in again.output


def test_a_crash_in_the_product_names_its_seed(monkeypatch):
    monkeypatch.setattr(Memory, "verify", lambda self, repair=False: 1 / 0)
    with pytest.raises(ZeroDivisionError) as crash:
        simulate(Scenario(7))
    assert "mnemule sim --seed 7 " in crash.value.__notes__[0]


@pytest.mark.parametrize("option", [["--nodes", "1"], ["--steps", "0"], ["--seeds", "0"], ["--heal-by", "pigeon"]])
def test_the_command_refuses_a_senseless_scenario(option):
    assert CliRunner().invoke(sim, option).exit_code == 2


def test_a_long_run_is_drawn_within_the_width_and_ends_on_its_last_step():
    samples = [Sample(step, step / 999, 12 if step < 999 else 1) for step in range(1000)]
    _, top, *_, states, axis = lines = chart.draw(samples, faulty_steps=500, width=60)
    assert max(map(len, lines)) == 60
    assert top.endswith("█")
    assert states.endswith("++1")
    assert axis.index("faults") < axis.index("healing")
