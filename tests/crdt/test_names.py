import pytest

from mnemule.crdt.mentions import names_thing, things_in, told_apart
from mnemule.crdt.names import full_names, is_short_for, meanings, name_key

SPELLINGS = [
    *("Pump 3", "pump #3", "pump#3", "pump # 3", "pump3", "pump no. 3", "PUMP NO.3", "pump no 3", "pump number 3"),
    *("Pump-3", "pump_03", "Pump Nº 3", "No. 3 pump", "NO.3 PUMP", "#3 pump"),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_things_spellings_have_one_key_and_are_found_in_text(spelling):
    text = f"Greased {spelling}, took 20 minutes"
    assert name_key(spelling) == "pump 3"
    assert [(key, text[start:end]) for key, start, end in things_in(text)] == [("pump 3", spelling)]
    assert names_thing(text, "pump #3")
    assert not any(names_thing(text, other) for other in ("pump 13", "pump 33", "pump 3a", "fan 3"))


@pytest.mark.parametrize(
    ("one", "other"),
    [("pump 3", "pump 13"), ("pump 3", "pump 3a"), ("v1.2", "v12"), ("v1.02", "v1.2"), ("casino 3", "casi 3")],
)
def test_other_things_have_other_keys(one, other):
    assert name_key(one) != name_key(other)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("VAX FRIDGE 2 4.1C", ["fridge 2"]),
        ("fridge 4.1C, temp 5, received 62 vials at 10:30 on March 3", []),
        ("P-3 outlet 2.4bar, DG1 ran 12 hours", ["p 3", "dg 1"]),
        ("NO.2 FUEL PUMP LEAKING", ["fuel pump 2"]),
        ("pump no. 3 leaks and No. 1 cooling fan is noisy", ["pump 3", "cooling fan 1"]),
        ("generator 2 hours 1250", ["generator 2"]),
        ("Pump 3 PM overdue, D/G #2 and A/E 1 at 3 pm", ["pump 3", "d/g 2", "a/e 1"]),
        ("moved bed 4 to ward 2b", ["bed 4", "ward 2b"]),
    ],
)
def test_amounts_and_times_are_not_things(text, keys):
    assert [mention.key for mention in things_in(text)] == keys


def test_a_known_name_is_found_whole():
    assert names_thing("Vaccine fridge #2 is warm", "vaccine fridge 2")
    assert not names_thing("Staff fridge #2 is warm", "vaccine fridge 2")
    assert names_thing("pump three is loud", "Pump 3")
    assert names_thing("Zoë's inverter hums", "the Inverter")
    assert not names_thing("the inverters hum", "invert")


@pytest.mark.parametrize(
    ("short", "full", "fits"),
    [
        ("P-3", "pump 3", True),
        ("gen2", "Generator 2", True),
        ("pmp 3", "pump 3", True),
        ("DG1", "diesel generator 1", True),
        ("generator 1", "emergency generator 1", False),
        ("P-3", "pump 13", False),
        ("pump 3", "pumphouse 3", False),
        ("car 1", "cart 1", False),
        ("port engine 1", "starboard engine 1", False),
    ],
)
def test_short_forms(short, full, fits):
    assert is_short_for(short, full) == fits


def test_a_short_form_is_ambiguous_only_where_two_things_fit():
    assert full_names(["P-3", "pmp3", "Pump #3", "pump 13"])["p 3"] == "pump 3"
    assert full_names(["P-3", "Pump #3", "panel 3"])["p 3"] == "p 3"
    assert meanings("P-3", ["pump 3", "pump 13"]) == ["pump 3"]
    assert meanings("P-3", ["pump 3", "panel 3"]) == ["panel 3", "pump 3"]
    assert meanings("pump 3", ["P-3"]) == ["pump 3"]
    assert meanings("Fridge #2", ["vaccine fridge 2", "fridge 12"]) == ["vaccine fridge 2"]
    assert meanings("pump 33", ["pump 3", "P-3"]) == []


@pytest.mark.parametrize(
    "text",
    [
        "P-3 is the new unit, a different machine from Pump 3.",
        "P3 is not pump #3",
        "P-3 and fan 1 are new, not to be mixed up with fan 2 and pump 3",
        "P-3 and pump 3 are two things",
    ],
)
def test_a_note_can_tell_two_names_apart(text):
    assert told_apart(text) == [("p 3", "pump 3")]
    assert full_names(["P-3", "pump 3"], told_apart(text)) == {"p 3": "p 3", "pump 3": "pump 3"}


def test_two_names_in_one_note_are_not_told_apart_by_that_alone():
    assert told_apart("P-3 is not working. Pump 3 needs a seal.") == []
