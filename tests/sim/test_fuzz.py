"""A few seeded cases for each fuzzing target."""

import pytest

from mnemule.crdt.ops import Kind
from mnemule.sim.fuzz import managed, nodes
from mnemule.sim.fuzz.targets import TARGETS

COUNTS = {"fleet": 5, "labels": 8, "op": 60, "importer": 80, "roster": 5, "answers": 5}


@pytest.mark.parametrize("name", TARGETS)
def test_a_target(name):
    for case in TARGETS[name].cases(seed=1, count=COUNTS.get(name, 200)):
        try:
            TARGETS[name].check(case)
        except Exception as error:
            error.add_note(f"The input: {case!r}")
            raise


def test_the_buggy_peer_has_every_kind_of_op_to_copy():
    of_open_fleets = {op.claims.kind for run in nodes.history().runs for op in run.ops}
    assert of_open_fleets | {Kind.ROSTER, *managed.ANSWER_KINDS} == set(Kind)
