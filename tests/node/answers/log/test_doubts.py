"""Entries in words that the vocabulary lacks."""

import pytest

WORKING = "01-10 Press 2 broke down\n01-12 Press 2 repaired\n"


@pytest.mark.parametrize(
    "entry",
    [
        "Press 2 ate its own gripper bar",
        "Press 2 belts shredded",
        "Storm ripped press 2 off its base",
        "Press 2 running hot, switched it off",
        "Press 2 running backwards, isolated it",
        "Press 2 swallowed a spanner. It will be weeks",
    ],
)
def test_an_entry_that_may_tell_of_a_failure_leaves_the_state_and_the_failures_unsure(log, entry):
    log.write(f"{WORKING}03-01 {entry}")
    for question in ("Is press 2 working?", "How often did press 2 fail?", "When did press 2 last fail?"):
        assert (log.answer(question), log.cited(question)[0]) == (None, entry)
    assert log.answer("What is broken?") is None
    assert log.answer("When did press 2 first fail?") == "2026-01-10"


def test_chores_values_and_mentions_in_passing_cast_no_doubt(log):
    harmless = ["Press 2 getting a wash", "Press 2 realigned", "Press 2 tally 4100 sheets", "Cat asleep on press 2"]
    harmless += ["Press 2 logged 310 jobs", "Press 2 PM closed out", "Press 2 must be isolated before cleaning"]
    log.write(WORKING + "\n".join(f"03-0{day} {entry}" for day, entry in enumerate(harmless, 1)))
    assert log.answer("Is press 2 working?") == "Yes, working since 2026-01-12"
    assert log.answer("How often did press 2 fail?") == "1"


@pytest.mark.parametrize("entry", ["Press 2 humming along", "Press 2 fuse changed", "Cracked the press 2 problem now"])
def test_an_entry_that_may_tell_of_a_repair_leaves_the_state_unsure(log, entry):
    log.write(f"01-10 Press 2 broke down\n01-11 Lift 1 broke down\n01-12 {entry}")
    assert log.answer("Is press 2 working?") is None
    assert log.answer("What is broken?") == "lift 1, since 2026-01-11; press 2, perhaps, by an entry of 2026-01-12"
    assert log.answer("How many things are down?") is None


def test_work_that_gets_a_thing_going_shows_the_unread_entry_before_it_to_be_a_failure(log):
    log.write(f"{WORKING}03-01 Press 2 ate its own gripper bar\n03-04 Press 2 gripper replaced, feeding sweetly")
    assert log.answer("How often did press 2 fail?") == "2"
    assert log.answer("When did press 2 last fail?") == "2026-03-01"


def test_a_later_entry_may_be_a_service_or_a_new_part_in_other_words(log):
    log.write(
        "01-10 Saw 1 serviced\n01-11 Saw 1 blade changed\n05-01 Saw 1 had its yearly\n06-01 Saw 1 blade 7 mounted"
    )
    assert log.answer("When was saw 1 last serviced?") is None
    assert log.answer("When was the blade on saw 1 last changed?") is None
    assert log.answer("When was saw 1 first serviced?") == "2026-01-10"


@pytest.mark.parametrize(
    ("entry", "question"),
    [
        ("Tank 2 crashed to 2 C for conditioning", "When did tank 2 last fail?"),
        ("Tank 2 cut-out pressure 7.8 bar", "When did tank 2 last fail?"),
        ("Tank 2 stopped for the holiday shutdown", "When did tank 2 last fail?"),
        ("Boiler pressure down to 5.1 bar", "Is the boiler down?"),
        ("Tank 2 service put back a week", "When was tank 2 last serviced?"),
        ("Patched a hole in tank 2", "When was tank 2 last serviced?"),
        ("Tank 1 serviced and tank 2 half done", "When was tank 2 last serviced?"),
        ("Tank 2 gasket looks tired, replace at some point", "When was the gasket on tank 2 replaced?"),
        ("Tank 2 lid doesn't close properly", "Is tank 2 working?"),
    ],
)
def test_a_known_word_in_another_sense_gives_no_answer(log, entry, question):
    assert log.write(f"01-10 {entry}").answer(question) is None
