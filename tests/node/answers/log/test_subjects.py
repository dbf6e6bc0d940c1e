"""Which entries are about the thing and the place that a question names."""

import pytest
from helpers import add, converge

SERVICED = "When was pump 3 last serviced?"


@pytest.mark.parametrize(
    "spelling", ["Pump #3", "pump3", "PUMP-03", "pump no. 3", "No. 3 pump", "P-3", "handpump 3", "pmup 3", "pump three"]
)
def test_a_thing_under_its_spellings(log, spelling):
    assert log.write(f"01-01 Pump 3 serviced\n02-01 {spelling} serviced").answer(SERVICED) == "2026-02-01"


@pytest.mark.parametrize(
    "entries",
    [
        "02-01 Pump 13 serviced",
        "02-01 Emergency pump 3 serviced",
        "02-01 Serviced pump 4, next to pump 3",
        "02-01 Pump 3 ok, pump 4 serviced",
        "02-01 P-3 serviced\n01-02 Panel 3 cleaned\n01-03 Panel 3 painted",
        "02-01 P-3 serviced\n01-02 P-3 is the solar unit, a different machine from pump 3",
        "02-01 P-3 serviced\n01-02 Don't mix up P-1 and pump 1",
    ],
)
def test_another_thing_is_not_taken_for_it(log, entries):
    assert log.write(f"01-01 Pump 3 serviced\n{entries}").answer(SERVICED) == "2026-01-01"


def test_two_kinds_with_one_number(log):
    log.write("01-01 Fuel pump 3 serviced\n02-01 Bilge pump 3 serviced\n03-01 Bilge pump 3 ok")
    assert log.answer("When was fuel pump 3 last serviced?") == "2026-01-01"


def test_a_tag_is_the_only_thing_with_its_number(log):
    log.write("01-01 Cow 31 hoof trim\n01-02 Cow 31 calved\n02-01 Tag 31 feet trimmed")
    assert log.answer("When did cow 31 last have a hoof trim?") == "2026-02-01"


def test_the_log_defines_its_own_words(log):
    log.write(
        """
        01-01 TA means serviced. Bessie is also called tractor 2.
        02-01 Tractor 2 serviced
        03-01 Bessie TA done
        """
    )
    assert log.answer("When was tractor 2 last serviced?") == "2026-03-01"


def test_a_thing_that_only_the_metadata_names(log):
    log.write("01-01 Serviced", metadata={"tags": ["Pump 3"]}).write("02-01 Serviced", metadata={"equipment": "pump 4"})
    assert (log.answer(SERVICED), log.answer("When was pump 4 last serviced?")) == ("2026-01-01", "2026-02-01")


def test_a_site_of_several_words_and_a_note_about_another_site(log):
    log.write("01-01 Pump 3 failed", metadata={"site": "North Ridge"})
    log.write("01-02 @delta Pump 3 repaired with a part from North Ridge")
    assert log.answer("Is pump 3 at the North Ridge clinic working?").startswith("No")
    log.write("01-03 @hq Pump 3 at North Ridge is working again")
    assert log.answer("Is pump 3 at the North Ridge clinic working?").startswith("Yes")


def test_a_node_stands_in_for_a_site(node, stick):
    ridge, delta = node("ridge"), node("delta")
    add(ridge, "The fridge is broken.", timestamp="2026-10-01")
    add(delta, "The fridge is working.", timestamp="2026-10-09")
    converge(stick, ridge, delta)
    answers = [delta.ask(f"Is the fridge at {site} working?", user_id="u")["answer"] for site in ("Ridge", "Delta")]
    assert answers == ["No, down since 2026-10-01", "Yes, working since 2026-10-09"]


def test_notes_from_before_a_node_had_its_site_count_for_it(log):
    log.write("01-01 Pump 3 failed\n01-09 @ridge Pump 3 repaired\n03-01 @ridge Pump 3 failed")
    assert [log.answer(f"How often did pump 3{where} fail?") for where in ("", " at Ridge")] == ["2", "2"]
