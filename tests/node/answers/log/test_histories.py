"""How a thing's entries add up to outages and a state."""

import pytest

FAILURES = "How many times did pump 3 fail?"
STATE = "Is pump 3 working?"


@pytest.mark.parametrize(
    ("entries", "failures", "state"),
    [
        ("01-01 Pump 3 failed\n01-02 Pump 3 is down", "1", "No"),
        ("01-01 Pump 3 failed\n03-01 Pump 3 is down", "2", "No"),
        ("01-01 Pump 3 failed\n03-01 Pump 3 down, waiting for parts", "1", "No"),
        ("01-01 Pump 3 failed\n01-03 Pump 3 tripped again", "2", "No"),
        ("01-01 Pump 3 tripped, reset, running", "1", "Yes"),
        ("01-01 Pump 3 failed\n01-03 Pump 3 repaired, the rod had snapped", "1", "Yes"),
        ("01-01 Pump 3 failed\n01-03 Pump 3 fixed but tripped again", "2", "No"),
        ("01-01 Pump 3 failed\n01-02 Pump 3 serviced, bolts tightened", "1", "No"),
        ("01-01 Pump 3 belt snapped\n01-02 Pump 3 gauge replaced", "1", "No"),
        ("01-01 Pump 3 belt snapped\n01-02 Pump 3 belt replaced", "1", "Yes"),
        ("01-01 Pump 3 failed\n01-02 Pump 3 humming again", "1", "Yes"),
        ("01-01 Pump 3 ok\n02-01 Pump 3 pegged it\n02-05 Pump 3 back in service", "1", "Yes"),
        ("01-01 Pump 3 ok\n02-01 Pump 3 reported dead but found running", "0", "Yes"),
        ("01-01 Pump 3 down\n01-02 Pump 3: false alarm", "0", "Yes"),
        ("01-01 Pump 3 ok\n02-01 Pump 4 down, using pump 3", "0", "Yes"),
        ("01-01 Pump 4 ok, pump 3 down", "1", "No"),
        ("01-05 Pump 3 repaired\n01-06 Late entry: pump 3 failed on 2 January", "1", "Yes"),
    ],
)
def test_outages(log, entries, failures, state):
    log.write(entries)
    assert (log.answer(FAILURES), log.answer(STATE).partition(",")[0]) == (failures, state)


def test_repairs_with_no_faults_give_no_count(log):
    assert log.write("01-01 REPAIR PUMP 3\n03-01 REPAIR PUMP 3").answer(FAILURES) is None


def test_a_later_entry_that_cannot_be_read_is_a_doubt(log):
    found = log.write("01-01 Pump 3 ok\n02-01 Pump 3 is not itself").ask(STATE)
    assert (found["answer"], found["notes"][0]["memory"]) == (None, "Pump 3 is not itself")
    assert log.write("03-01 Pump 3 ok").answer(FAILURES) is None


def test_a_correction_is_a_doubt(log):
    log.write("01-01 Pump 3 failed\n01-02 Correction: that was pump 13, and not pump 3")
    assert (log.answer(FAILURES), log.answer(STATE)) == (None, None)


def test_an_illness_is_counted_by_its_bouts(log):
    log.write(
        """
        01-01 Cow 74 mastitis, clots in the back quarter
        01-03 Cow 74 mastitis no better
        01-09 Cow 74 recovered
        03-01 Cow 74 lame
        03-09 Cow 74 recovered
        06-01 Cow 74 udder infection, clots in the front quarter
        """
    )
    assert log.answer("How many cases of mastitis has cow 74 had?") == "2"


def test_the_model_sorts_what_the_vocabulary_lacks(log_with_a_model):
    log = log_with_a_model.write("01-01 Pump 3 ok\n02-01 Took a picture of pump 3")
    assert log.answer(STATE).startswith("Yes")
    assert log.write("03-01 Pump 3 shuts itself off after a minute").answer(STATE) == "No, down since 2026-03-01"
