"""Text as it is really written: chat, field notes, Mem0's memories, and words that only look like facts."""

from datetime import UTC, datetime

import pytest

from mnemule.trace.extract.extractor import Extractor
from mnemule.trace.extract.statements import Setting

NOW = datetime(2026, 3, 12, 15, tzinfo=UTC)


def held(*messages, role="user"):
    """What the last message says to hold."""
    found = []
    for before, text in zip(("", *messages), messages, strict=False):
        setting = Setting(
            "sam" if role == "user" else role, role, NOW, "sam" if role != "user" else None, found, before
        )
        found = Extractor().statements(text, setting)
    current = (said for said in found if said.tense == "current" and not said.negated)
    return [f"{said.subject} {said.relation} {said.value}" for said in current]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lives in Berlin and works at Zalando", ["sam lives_in Berlin", "sam works_at Zalando"]),
        ("User is a welder", ["sam role welder"]),
        ("The user's wife is named Clara", ["sam partner Clara"]),
        ("Is allergic to peanuts", ["sam allergic_to peanuts"]),
        ("Does not like horror movies", ["sam dislikes horror movies"]),
        ("I do not like jazz.", ["sam dislikes jazz"]),
        ("I have a severe peanut allergy.", ["sam allergic_to peanut"]),
        ("I like Ursula K. Le Guin.", ["sam likes Ursula K. Le Guin"]),
        ("I love J. R. R. Tolkien.", ["sam likes J. R. R. Tolkien"]),
        ("I live in Cebu City.", ["sam lives_in Cebu City"]),
        ("I work at Hollis & Webb.", ["sam works_at Hollis & Webb"]),
        ("I don't like anchovies or olives.", ["sam dislikes anchovies", "sam dislikes olives"]),
        ("I'm vegetarian and gluten-free.", ["sam diet vegetarian", "sam diet gluten-free"]),
        ("i wrok at halvorsen", ["sam works_at halvorsen"]),
        ("my gf aiko says hi", ["sam partner aiko"]),
        ("oh also no peanuts, im allergic", ["sam allergic_to peanuts"]),
        ("celery. i just hate it", ["sam dislikes celery"]),
        ("im 16 is this ok for me to lift", ["sam age 16"]),
        ("teacher, live in Tucson, two dogs", ["sam lives_in Tucson", "sam role teacher", "sam has_pet dogs"]),
        ("I've legally changed my name to Rowan.", ["sam name Rowan"]),
        ("Yusuf, who joined us late, is from Izmir.", ["Yusuf from Izmir"]),
        ("Leeds is where I live.", ["sam lives_in Leeds"]),
        ("I dreamt that I won. I own a castle. In real life I'm a clerk.", ["sam role clerk"]),
        ("weight 78.5 kg this morning", ["sam weight 78.5 kg"]),
        ("Pump no. 4 is in the east shed", ["pump 4 located_in east shed"]),
        ("Scraper no 2 failed /Petra", ["scraper 2 status failed"]),
        ("No. 2 generator oil pressure 40 psi", ["generator 2 oil_pressure 40 psi"]),
        ("lube oil press Generator 1 4.0bar", ["generator 1 lube_oil_pressure 4.0bar"]),
        ("thermometer in fridge #1 shows 6.4 degrees", ["fridge 1 temperature 6.4 degrees"]),
        ("Gen 2 load 80 kW, coolant 82C", ["gen 2 load 80 kW", "gen 2 coolant_temperature 82C"]),
        ("Winch 2 not working", ["winch 2 status not working"]),
        ("belts (3) on shelf 2", ["belts located_in shelf 2"]),
        ("Boiler 1 pressure climbing, 3 bar", ["boiler 1 pressure 3 bar"]),
        ("Trailer 1 is at Gate C. Pump 2 is broken.", ["trailer 1 located_in Gate C", "pump 2 status broken"]),
    ],
)
def test_what_holds(text, expected):
    assert held(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "In the play I'm a detective from Chicago.",
        "I have a dog in Minecraft.",
        "Two truths and a lie: I own a boat, I speak Korean.",
        "Once the visa comes through, we live in Toronto.",
        "I own a yacht. I wish!",
        "My friend assumes I love karaoke.",
        "My aunt maintains I love karaoke.",
        "I'm driving a rented Tesla.",
        "I bought a guitar for my nephew.",
        "I have a frog in my throat.",
        "I have zero cats.",
        "I'm at Google this afternoon.",
        "I work out at PureGym.",
        "We're renting a cottage in Cornwall for a week.",
        "Ten years ago I was 25 and living in Prague.",
        "Jo is an amazing cook.",
        "our golden, Maple, turned 3 today",
        "routine on generator 4 completed",
        "Queue at pump 1",
        "cow 331 lying in the passage",
    ],
)
def test_what_only_looks_like_a_fact(text):
    assert held(text) == []


@pytest.mark.parametrize("before", ["Pump 3 is in bay 2.", "My sister Tam lives in Leeds."])
def test_a_memory_without_a_subject_is_not_about_the_note_before(before):
    assert held(before, "Lives in Berlin") == ["sam lives_in Berlin"]


def test_an_assistant_tells_of_the_user_and_its_compliments_state_nothing():
    assert held("User lives in Berlin", role="assistant") == ["sam lives_in Berlin"]
    assert held("You are a great teacher!", role="assistant") == []


def test_a_swap_keeps_the_relation():
    assert held("I live in Bergen.", "We've swapped Bergen for Stavanger.") == ["sam lives_in Stavanger"]
