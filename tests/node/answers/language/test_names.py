"""The numbered things that an entry names."""

import pytest

from mnemule.node.answers.language.texts import read_text


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        ("Pump #03 and P-13 checked", ["pump 3", "p 13"]),
        ("Pump 3 PM overdue", ["pump 3"]),
        ("No.2 generator lube oil changed", ["generator 2"]),
        ("No. 2 fuel oil pump seal leaking", ["pump 2"]),
        ("REPLACE #2 CYL", ["cyl 2"]),
        ("Chief says No.1 purifier is noisy", ["purifier 1"]),
        ("No.1 A/E on load, DG2 stopped", ["engine 1", "generator 2"]),
        ("pumps 1, 2 and 4 serviced", ["pumps 1", "pumps 2", "pumps 4"]),
        ("Excavator B and pump three are down", ["excavator b", "pump 3"]),
        ("Crossing 7 battery 26.8 V", ["crossing 7"]),
        ("cow 213 SCC 83", ["cow 213"]),
        ("Fridge temp 4, error 41", []),
        ("GAVE THE PUMP A SERVICE", []),
    ],
)
def test_names(entry, names):
    assert [f"{name.kind} {name.number}" for name in read_text(entry).names] == names
