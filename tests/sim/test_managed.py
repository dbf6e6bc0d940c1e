"""The simulator's managed fleet: on the product as it is, and with one bug planted at a time."""

import ast
import json
import os
from functools import cache
from pathlib import Path

import pytest
from helpers import cli

from mnemule.crdt import roster
from mnemule.crdt.opset import OpSet
from mnemule.sim.fleet.promises import IDLE_IS_STILL
from mnemule.sim.fleet.scenario import Scenario
from mnemule.sim.fleet.simulation import simulate
from mnemule.sim.managed import model, promises
from mnemule.trace.views import op_force
from mnemule.trace.write import departures
from mnemule.transport.member_endpoint import CircleEndpoint

SEARCH_MAX_SEEDS = 100


@cache
def unharmed(seed):
    return simulate(Scenario(seed, managed=True))


@pytest.mark.parametrize("seed", range(9))
def test_the_fleet_keeps_every_promise(seed):
    outcome = unharmed(seed)
    assert outcome.failure is None, outcome.verdict
    assert (outcome.samples[-1].spread, outcome.samples[-1].states) == (1, 1)


def test_a_seed_gives_the_same_events_in_another_process():
    arguments = ("sim", "--managed", "--steps", 15, "--json", "--events")
    first, second = (cli(*arguments, env=os.environ | {"PYTHONHASHSEED": seed}).stdout for seed in "12")
    assert first == second
    assert "--managed" in json.loads(first)[0]["replay"]


@pytest.mark.parametrize("name", ["acts.py", "roster.py", "model.py"])
def test_the_model_imports_nothing_of_the_products(name):
    tree = ast.parse(Path(model.__file__).with_name(name).read_text("utf-8"))
    imports = " ".join(ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom))
    for own in ("acts", "roster"):
        imports = imports.replace(f"mnemule.sim.managed.{own} ", "")
    assert "import" in imports
    assert "mnemule" not in imports


def every_circle_is_sealed_for_every_member(monkeypatch):
    monkeypatch.setattr(roster.Member, "is_in", lambda self, circle: self.is_active)


def a_revoked_device_stays_a_recipient(monkeypatch):
    is_in = roster.Member.is_in

    def is_or_was_in(self, circle):
        return is_in(self, circle) or (self.is_revoked and self.was_ever_in(circle))

    monkeypatch.setattr(roster.Member, "is_in", is_or_was_in)


def changing_authority(monkeypatch, **emptied):
    authority_of = op_force.authority_of
    monkeypatch.setattr(op_force, "authority_of", lambda *given: authority_of(*given)._replace(**emptied))


def only_the_client_checks_its_role(monkeypatch):
    changing_authority(monkeypatch, barred=OpSet())


def a_writers_erasure_destroys(monkeypatch):
    changing_authority(monkeypatch, by_writers=OpSet())


def a_grant_has_no_cutoff(monkeypatch):
    changing_authority(monkeypatch, held=OpSet())


def a_leaver_hands_nothing_over(monkeypatch):
    monkeypatch.setattr(departures, "to_hand_over", lambda views, known: {})


def only_ones_own_files_count_as_present(monkeypatch):
    is_current = CircleEndpoint.is_current

    def is_own(self, header, label):
        return is_current(self, header, label) and header.postmark.sender == self._seal.address

    monkeypatch.setattr(CircleEndpoint, "is_current", is_own)


# The bug, the promise that it breaks, and the seed at which to start looking. The start only saves time.
PLANTED = [
    (every_circle_is_sealed_for_every_member, promises.OPENS_ONLY_ITS_CIRCLES, 3),
    (a_revoked_device_stays_a_recipient, promises.REVOKED_IS_LEFT_OUT, 1),
    (only_the_client_checks_its_role, promises.NO_RIGHT_NO_EFFECT, 5),
    (a_writers_erasure_destroys, promises.ONLY_ADMINS_DESTROY, 8),
    (a_grant_has_no_cutoff, promises.NO_RIGHT_NO_EFFECT, 3),
    (a_leaver_hands_nothing_over, promises.NOTHING_LOST, 3),
    (only_ones_own_files_count_as_present, IDLE_IS_STILL, 2),
]


@pytest.mark.parametrize(("plant", "promise", "start"), PLANTED, ids=[plant.__name__ for plant, _, _ in PLANTED])
def test_the_simulator_catches(plant, promise, start, monkeypatch):
    with monkeypatch.context() as patches:
        plant(patches)
        outcomes = (simulate(Scenario(start + offset, managed=True)) for offset in range(SEARCH_MAX_SEEDS))
        caught = next((outcome for outcome in outcomes if (outcome.failure or "").startswith(promise)), None)
    assert caught
    assert unharmed(caught.scenario.seed).failure is None
