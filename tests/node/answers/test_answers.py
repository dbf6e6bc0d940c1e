"""Each kind of question, through `Memory.ask`."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mnemule.node.answers.language.vocabulary import vocabulary_of

PUMPS = """
    01-10 @ridge Pump 3 serviced, seals greased
    02-02 @ridge pump 3 broke down, no water
    02-05 @ridge Pump 3 repaired and back in service
    03-09 @ridge Ana changed the oil filter on pump no. 3
    03-20 @ridge P-3 fuel filter renewed, oil level ok
    04-18 @ridge Routine maintenance done on pump #3
    05-01 @delta Pump 3 serviced
    06-20 @ridge Pump 13 serviced
    07-07 @ridge PUMP 3 NOT WORKING, cable cut
    07-08 @ridge Pump 3 still down, waiting for cable
    07-11 @ridge pump 3 fixed, running again
    08-01 @ridge Pump 3 service postponed
    09-09 @delta Pump 3 tripped
    10-01 @ridge Pump 3 checked, running. Truck broke down on the way back
"""


def test_last_and_first(log):
    log.write(PUMPS)
    assert log.ask("When was pump 3 at Ridge last serviced?") | {"notes": None} == {
        "answer": "2026-04-18",
        "kind": "last",
        "notes": None,
        "how": "Looked for the last service of pump 3 at Ridge.",
    }
    assert log.answer("Date of the first service of Ridge's pump 3") == "2026-01-10"
    assert log.answer("When did pump 3 at ridge last break down?") == "2026-07-07"
    assert log.answer("When was pump 3 at Ridge last repaired?") == "2026-07-11"
    assert log.answer("When was the oil filter on pump 3 last changed?") == "2026-03-09"
    assert log.answer("Who last replaced the oil filter on pump 3?").startswith("Ana changed")
    assert log.answer("How long was pump 3 at Ridge down?") == "4 days, from 2026-07-07 to 2026-07-11"
    assert log.answer("Did pump 3 at Ridge fail in August?") == "No, the last time was 2026-07-07"


def test_the_present_state(log):
    log.write(PUMPS)
    assert log.answer("Is pump 3 at Ridge working?") == "Yes, working since 2026-07-11"
    assert log.answer("Is pump 3 at Ridge broken?") == "No, working since 2026-07-11"
    assert log.answer("Is pump 3 down at Ridge?") == "No, working since 2026-07-11"
    assert log.answer("Can villagers draw water from pump 3 at Delta?") == "No, down since 2026-09-09"
    assert log.answer("What's the status of pump 3 at Delta?") == "Down since 2026-09-09: Pump 3 tripped"
    assert log.answer("Was pump 3 at Ridge working on 9 July?") == "No, down since 2026-07-07"
    assert log.answer("Is pump 3 at Ridge working?", reference_date="2026-02-03") == "No, down since 2026-02-02"


def test_counts(log):
    log.write(PUMPS)
    found = log.ask("How many times did pump 3 at Ridge fail in 2026?")
    assert (found["answer"], [note["created_at"][:10] for note in found["notes"]]) == (
        "2",
        ["2026-07-07", "2026-02-02"],
    )
    assert log.answer("How often has pump 3 at Ridge broken down since August?") == "0"
    assert log.answer("How many services has pump 3 at Ridge had?") == "2"
    assert log.answer("How many notes mention a filter?") == "2"
    assert log.answer("How many failures were there in Q3?") == "2"


def test_each_site_gets_its_own_answer(log):
    log.write(PUMPS)
    assert log.answer("When was pump 3 last serviced?") == "delta: 2026-05-01; ridge: 2026-04-18"
    assert log.answer("How often did pump 3 fail?") == "delta: 1; ridge: 2"


def test_lists(log):
    log.write(PUMPS)
    assert log.answer("What is broken now?") == "pump 3 at delta, since 2026-09-09"
    assert log.answer("Is anything down at Ridge?") == "Nothing"
    assert log.answer("How many pumps are broken?") == "1"
    assert log.answer("Which pumps were serviced in June?") == "pump 13 at ridge, on 2026-06-20"
    assert log.cited("What happened in February?") == [
        "Pump 3 repaired and back in service",
        "pump 3 broke down, no water",
    ]


@pytest.mark.parametrize(
    "question",
    [
        "When was pump 31 last serviced?",
        "Is pump 13 working?",
        "Is pump 13 at Delta working?",
        "is pump 3 at summit working",
        "Is pump 3 at Ridge insured?",
        "Is the alarm of pump 3 at Ridge working?",
        "When was the air filter on pump 3 last changed?",
        "When was pump 3 at Ridge last painted?",
        "How many times did pump 13 fail?",
        "How many times did pump 3 fail after the storm?",
        "Which pump failed most often?",
        "When was pump 3 at Ridge not serviced?",
        "When is pump 3 at Delta next due for service?",
        "How many notes mention a filter or a cable?",
        "How many notes mention it?",
        "When was pump 3 at Ridge last serviced" + " ," * 600 + " before May?",
        "?",
    ],
)
def test_what_the_log_does_not_settle_gets_no_answer(log, question):
    assert log.write(PUMPS).answer(question) is None


def test_with_no_answer_the_best_evidence_is_still_given(log):
    found = log.write(PUMPS).ask("When did pump 13 last fail?")
    assert [note["memory"] for note in found["notes"]] == ["Pump 13 serviced"]
    assert found["how"] == "Looked for the last failure of pump 13. No note says so."


def test_work_orders_in_capitals(log):
    log.write(
        """
        01-05 L/H BUCKET CYL LEAKING
        01-09 REPL L/H BUCKET CYL
        02-20 SWAP BUCKET
        03-01 FIT BUCKET TOOTH
        04-07 CHANGEOUT R/H BUCKET CYLINDER
        05-12 ALT BELT WORN. REPLACED.
        06-01 REPLACE BUCKET TEETH
        """,
        metadata={"Asset": "A"},
    )
    log.write("07-01 C/O ALTERNATOR\n07-02 turbocharger noisy\n08-02 OIL LEAK AT TURBO", metadata={"Asset": "B"})
    assert log.answer("When was the left bucket cylinder on excavator A last replaced?") == "2026-01-09"
    assert log.answer("When was the bucket last changed?") == "2026-02-20"
    assert log.answer("When was the alternator belt last replaced?") == "2026-05-12"
    assert log.answer("When was the alternator on machine A replaced?") is None
    assert log.answer("How many work orders mention the turbo?") == "2"
    assert log.answer("How many jobs were there on excavator B in July?") == "2"
    assert log.answer("How many times was a bucket tooth replaced?") == "2"
    assert log.answer("How many bucket teeth were replaced?") is None


def test_a_machine_whose_name_is_also_a_word_of_the_vocabulary(log):
    log.write("01-07 Press 4 will not return\n01-12 Press 4 fixed\n02-01 Comp 1 at 6.8 bar\n02-02 RPLC FRT BRK PADS")
    assert log.answer("How many breakdowns has press 4 had?") == "1"
    assert log.answer("What is the pressure of compressor 1?") == "6.8 bar on 2026-02-01"
    assert log.answer("When were the front brake pads last replaced?") == "2026-02-02"


def test_a_diary_is_asked_in_its_own_words(log):
    log.write(
        """
        01-03 Went swimming at the lido
        02-08 Watered the fern
        02-14 Swam before work
        03-20 Meant to go swimming but the pool was shut
        08-02 Rang Gran yesterday
        10-01 I weigh 81 kg
        10-20 78.5 kg this morning
        10-21 Bought 2 kg flour
        11-02 Didn't water the fern
        """
    )
    assert log.answer("How many times have I been swimming this year?") == "2"
    assert log.answer("When did I last water the fern?") == "2026-02-08"
    assert log.answer("When did I last call Gran?") == "2026-08-01"
    assert log.answer("What do I weigh?") == "78.5 kg on 2026-10-20"
    assert log.answer("When did I last go skiing?") is None


def test_a_chat_is_not_counted_like_a_log(log):
    turns = ["We went camping at the lake!", "That camping trip was the best."]
    log.memory.add([{"role": "user", "name": "Mel", "content": turn} for turn in turns], user_id="u", run_id="r")
    found = log.memory.ask("How many times has Mel gone camping?", user_id="u")
    assert (found["answer"], len(found["notes"])) == (None, 2)


@pytest.mark.parametrize(
    ("entries", "question", "answer"),
    [
        (
            "01-10 Pumpe 3 gewartet\n03-05 Wartung Pumpe 3 verschoben",
            "Wann wurde Pumpe 3 zuletzt gewartet?",
            "2026-01-10",
        ),
        (
            "02-02 La bomba 3 no funciona\n02-05 Bomba 3 reparada\n07-05 Bomba 3 se averió",
            "¿Cuántas veces falló la bomba 3 desde junio?",
            "1",
        ),
        (
            "02-02 La pompe 3 est en panne\n02-05 Pompe 3 réparée",
            "La pompe 3 fonctionne-t-elle ?",
            "Yes, working since 2026-02-05",
        ),
    ],
)
def test_other_languages(log, entries, question, answer):
    assert log.write(entries).answer(question) == answer


def test_days_are_those_of_the_time_zone(log):
    log.write("06-30T22:30:00Z Pump 3 serviced\n03-01 Pump 4 serviced")
    assert log.answer("When was pump 3 serviced?", time_zone="Africa/Nairobi") == "2026-07-01"
    assert log.answer("When was pump 4 serviced?", time_zone="America/Lima") == "2026-03-01"


WORDS = st.sampled_from(
    [
        *sorted(vocabulary_of("en").own_words)[::3],
        *["pump 3", "P-3", "No. 2", "#4", "Ridge", "M/E", "3", "4.2C", "1,2,3", "138/88", "2026", "9999", "0001-01-01"],
        *["Q4", "29 February", "last year", "since", "between", "and", "May", "'s", "İ", "泵", "½", *",.?:()-/=\n"],
        *["how many times", "when was", "is", "what is", "last", "broken", "serviced", "replaced", "temp"] * 20,
    ]
)
PHRASES = st.lists(WORDS, min_size=1, max_size=9).map(" ".join).filter(str.strip)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(PHRASES, PHRASES, st.sampled_from(["0001-01-01", "2026-06-01T10:00:00+14:00", "9999-12-31"]))
def test_any_entry_and_question_give_an_answer_that_cites_notes_or_none(log, entry, question, time):
    log.memory.add(f"pump 3 {entry}", user_id="u", timestamp=time, infer=False)
    for asked in (question, f"{question} pump 3"):
        found = log.ask(asked, reference_date=time)
        assert found["answer"] in (None, "0", "Nothing") or found["notes"]
