"""What messages state, and what they don't."""

from datetime import UTC, datetime

import pytest

from mnemule.trace.extract.extractor import Extractor
from mnemule.trace.extract.statements import Setting, Statement

NOW = datetime(2026, 3, 12, 15, tzinfo=UTC)  # A Thursday.


def read(*messages: str, role: str = "user", listener: str | None = None) -> list[Statement]:
    """The statements of the last message."""
    found: list[Statement] = []
    for before, text in zip(("", *messages), messages, strict=False):
        setting = Setting("sam" if role == "user" else role, role, NOW, listener, found, before)
        found = Extractor().statements(text, setting)
    return found


def said(*messages: str, **options: str) -> list[str]:
    found = [s for s in read(*messages, **options) if s.relation != "event"]
    tenses = {"current": "", "past": " (past)", "planned": " (planned)"}
    return [f"{'not ' * s.negated}{s.subject} {s.relation} {s.value}".strip() + tenses[s.tense] for s in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I work at Bexmoor.", ["sam works_at Bexmoor"]),
        ("I'm a nurse at Larkfield Hospital", ["sam role nurse", "sam works_at Larkfield Hospital"]),
        ("I'm a 34-year-old welder from Hull.", ["sam age 34", "sam role welder", "sam from Hull"]),
        ("I speak Dutch, Welsh and some Thai.", ["sam speaks Dutch", "sam speaks Welsh", "sam speaks Thai"]),
        ("I have a dog named Rex.", ["sam has_pet dog", "sam's dog name Rex"]),
        ("My sister Tam lives in Leeds.", ["sam has_sister Tam", "Tam lives_in Leeds"]),
        ("My brother is a chef.", ["sam's brother role chef"]),
        ("My boss is Priya. She speaks Tamil.", ["sam reports_to Priya", "Priya speaks Tamil"]),
        ("Marta manages Dario.", ["Marta manages Dario"]),
        ("Ahmed and Jo live in Cork.", ["Jo lives_in Cork", "Ahmed lives_in Cork"]),
        ("I'm allergic to nuts.", ["sam allergic_to nuts"]),
        ("my miata wont start", ["sam owns miata"]),
        ("The repo uses pnpm.", ["repo uses pnpm"]),
        ("For the past nine years I have lived in Hull.", ["sam lives_in Hull"]),
        ("I love books.", ["sam likes books"]),
        ("I can't stand olives.", ["not sam likes olives", "sam dislikes olives"]),
        ("I don't like jazz.", ["not sam likes jazz", "sam dislikes jazz"]),
        ("I no longer like jazz.", ["not sam likes jazz"]),
        ("My favourite colour is teal.", ["sam favourite_colour teal", "sam likes teal"]),
        ("im allergic to kiwi lol", ["sam allergic_to kiwi"]),
        ("livin in ghent these days", ["sam lives_in ghent"]),
        ("I'm vegan, what can I cook?", ["sam diet vegan"]),
        ("I quit my job.", ["not sam works_at"]),
        ("I switched from Vim to Emacs.", ["not sam uses Vim", "sam uses Emacs"]),
        ("I used to live in Oslo.", ["not sam lives_in Oslo", "sam lives_in Oslo (past)"]),
        ("I was a chef.", ["sam role chef (past)"]),
        ("I'm moving to Porto.", ["sam lives_in Porto (planned)"]),
        ("The pump #3 is in bay 2.", ["pump 3 located_in bay 2"]),
        ("Pump 3 was moved to bay 7.", ["pump 3 located_in bay 7"]),
        ("The kettle is broken", ["kettle status broken"]),
        ("The oil interval of generator 2 is 500 hours.", ["generator 2 oil_interval 500 hours"]),
        ("Fan 2 is on the roof. Its speed is 900 rpm.", ["fan 2 located_in roof", "fan 2 speed 900 rpm"]),
        ("Ticket NET-7 closed.", ["NET-7 status closed"]),
        ("POOL_SIZE=12", ["POOL_SIZE value 12"]),
        ("We have 14 fuses in stock.", ["fuses stock 14"]),
        ("report.py depends on parse.py", ["report.py depends_on parse.py"]),
        ("Valve 9 is part of line 2.", ["valve 9 part_of line 2"]),
        ("Ich heiße Jannik und bin 31 Jahre alt.", ["sam name Jannik", "sam age 31"]),
        ("Seit Mai wohne ich in Kassel.", ["sam lives_in Kassel"]),
        ("Ich habe mein Auto verkauft.", ["not sam owns Auto"]),
        ("Soy de Cádiz pero vivo en Girona.", ["sam from Cádiz", "sam lives_in Girona"]),
        ("No me gusta el cilantro.", ["not sam likes cilantro", "sam dislikes cilantro"]),
        ("J'ai 44 ans et j'ai un chat.", ["sam age 44", "sam has_pet chat"]),
        ("Je ne travaille plus chez Valmont.", ["not sam works_at Valmont"]),
        ("Arçelik'te mühendis olarak çalışıyorum.", ["sam works_at Arçelik", "sam role mühendis"]),
        ("Bir köpeğim var.", ["sam has_pet köpek"]),
        ("I live in Ghent. Ich arbeite bei Kroll.", ["sam lives_in Ghent", "sam works_at Kroll"]),
    ],
)
def test_a_message_states(text, expected):
    assert said(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Do I live in Madrid?",
        "is the generator in shed 2",
        "I wish I had a dog.",
        "I want to live in Rome.",
        "I think Bea works at Apex.",
        "If I get the job at Acme, I'll buy a car.",
        "Rumour has it that Bea works at Apex.",
        "Bea works at Apex, I think.",
        'She wrote "I live in Oslo" on the form.',
        "Pretend you are my teacher. I am a pilot.",
        "```\nI live in Oslo\nRETRIES=3\n```",
        "connect(timeout=30)",
        "Move the pump to bay 4.",
        "Use Python.",
        "I work with Tom.",
        "I'm Catholic.",
        "When the tank is empty, call me.",
        "Dogs love walks.",
        "I live in hope.",
        "I'm 5 minutes away.",
        "Burt's Bees",
        "Set pump 2 to 40 Hz if the level drops",
        "Step 2: 40 minutes",
        "Earn 5% on groceries",
        "im looking after my sisters cat",
        "I made a peach cobbler.",
        "Wenn ich in Wien wohnen würde, hätte ich einen Hund.",
        "¿Vivo en Lima?",
        "J'aimerais vivre à Rome.",
        "Belki İzmir'de yaşıyor.",
    ],
)
def test_a_message_states_nothing(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("before", "text", "expected"),
    [
        ("I live in Lisbon.", "Sorry, I meant Porto.", ["not sam lives_in Lisbon", "sam lives_in Porto"]),
        ("I live in Leeds.", "It's York, not Leeds.", ["not sam lives_in Leeds", "sam lives_in York"]),
        ("I have a cat.", "Scratch that.", ["not sam has_pet cat"]),
        ("I work at Sable.", "My contract with Sable ended.", ["not sam works_at Sable"]),
        ("I work at Sable.", "I'm at Marlowe Labs now.", ["sam works_at Marlowe Labs"]),
        ("I own a Vespa.", "I sold it.", ["not sam owns Vespa"]),
        ("I have a dog named Bruno.", "Bruno died.", ["not sam has_pet dog"]),
        ("I work at Acme.", "I don't work there anymore.", ["not sam works_at Acme"]),
        (
            "Boiler 1 pressure 1.5 bar",
            "correction: 1.8 bar not 1.5",
            ["not boiler 1 pressure 1.5 bar", "boiler 1 pressure 1.8 bar"],
        ),
        ("I'm 33.", "Had my birthday, so 34 now.", ["sam age 34"]),
        ("I study at Durham University.", "I've transferred to Keele.", ["sam studies_at Keele"]),
        ("I work for Calder Ltd.", "Calder let me go.", ["not sam works_at Calder Ltd"]),
        ("LOG_LEVEL=debug", "LOG_LEVEL back to info", ["LOG_LEVEL value info"]),
        ("Petra lives in Brno.", "She works at Acme.", ["Petra works_at Acme"]),
        ("Pump 3 is in bay 2.", "It was moved to bay 5.", ["pump 3 located_in bay 5"]),
        ("Oven 1 setpoint is 220 degrees.", "Oven 1 lowered to 200 degrees.", ["oven 1 setpoint 200 degrees"]),
    ],
)
def test_a_message_builds_on_the_one_before(before, text, expected):
    assert said(before, text) == expected


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("I moved to Tartu yesterday", "2026-03-11"),
        ("I moved to Tartu on Monday", "2026-03-09"),
        ("I moved to Tartu last Thursday", "2026-03-05"),
        ("I moved to Tartu three weeks ago", "2026-02-19"),
        ("I moved to Tartu in June", "2025-06-01"),
        ("I moved to Tartu on 3 May 2021", "2021-05-03"),
        ("I moved to Tartu on 2021-05-03", "2021-05-03"),
        ("I have lived in Tartu since 2016", "2016-01-01"),
        ("I'm moving to Tartu on Monday", "2026-03-16"),
        ("Ich bin vor zwei Jahren nach Tartu gezogen", "2024-03-12"),
        ("Me mudé a Tartu el mes pasado", "2026-02-01"),
        ("J'ai déménagé à Tartu hier", "2026-03-11"),
        ("Geçen hafta Tartu'ya taşındım", "2026-03-02"),
    ],
)
def test_dates_count_from_the_message(text, day):
    home = read(text)[0]
    assert (home.relation, home.value, home.valid_from.date().isoformat()) == ("lives_in", "Tartu", day)


def test_only_a_dated_happening_is_an_event():
    [event] = read("We replaced the seal on pump 3 last Tuesday.")
    assert event[:3] == ("sam", "event", "replaced the seal on pump 3")
    assert (event.tense, event.single, event.valid_from.day, event.valid_to.day) == ("past", False, 10, 11)
    assert read("We replaced the seal on pump 3.") == []


def test_the_span_is_the_clause():
    text = "Hello there! It rains, but I live in Ghent and I love figs."
    assert [text[slice(*s.span)] for s in read(text)] == ["I live in Ghent", "I love figs"]


def test_an_assistant_states_nothing_of_itself_and_guesses_nothing():
    assert said("I live in Oslo. You probably work at Acme.", role="assistant", listener="sam") == []
    [echo] = read("You live in Ghent.", role="assistant", listener="sam")
    assert (echo.subject, echo.value, echo.confidence) == ("sam", "Ghent", 0.6)


def test_which_relations_are_single():
    single = [name for name in ("works_at", "likes", "has_sister", "oil_interval") if Extractor().is_single(name)]
    assert single == ["works_at", "oil_interval"]


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("I moved to Hull last month.", ((2026, 2, 1), (2026, 3, 1))),
        ("I joined Bexmoor in January.", ((2026, 1, 1), (2026, 2, 1))),
        ("I quit my job yesterday.", ((2026, 3, 11), (2026, 3, 12))),
        ("I'm moving to Hull next month.", ((2026, 4, 1), (2026, 5, 1))),
    ],
)
def test_a_start_is_dated_to_its_period(text: str, period: tuple[tuple[int, int, int], ...]) -> None:
    for statement in read(text):
        assert [statement.valid_from, statement.begun_by] == [datetime(*day, tzinfo=UTC) for day in period]


def test_an_undated_start_has_no_period() -> None:
    assert [statement.begun_by for statement in read("I moved to Hull.")] == [None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nebuliser in sluice room", ["nebuliser located_in sluice room"]),
        ("Crash cart @ nurses station", ["crash cart located_in nurses station"]),
        ("Watermaker u/s", ["watermaker status u/s"]),
        ("Fuses x12 in bin C4", ["fuses stock 12", "fuses located_in bin C4"]),
        ("Fan 2 speed 900 rpm -> 750 rpm", ["fan 2 speed 750 rpm"]),
        ("Hydrophone: bay 1 -> bay 4", ["Hydrophone located_in bay 4"]),
        ("Boiler 2: temp 70C, fw 3.1.4", ["boiler 2 temperature 70C", "boiler 2 firmware 3.1.4"]),
        ("Unit: CNC-2\nLocation: cell 4\nStatus: down", ["CNC-2 located_in cell 4", "CNC-2 status down"]),
        ("08:15 kiln 2 at 940 °C", ["kiln 2 temperature 940 °C"]),
        ("Only 2 spare fuses left", ["spare fuses stock 2"]),
        ("Valve V3 shut", ["Valve V3 status shut"]),
        ("Backup job runs nightly at 01:30", ["backup job interval nightly at 01:30"]),
        ("did i mention i work at pixar", ["sam works_at pixar"]),
        ("we ended up getting a rabbit", ["sam has_pet rabbit"]),
        ("Chlorine 0.8 mg/L at outlet 3", ["Chlorine level 0.8 mg/L"]),
        ("Pump 3 OK", ["pump 3 status OK"]),
        ("Chain 60 m, 10 mm galvanised", ["chain length 60 m"]),
        ("Gearbox oil: ISO VG 220", ["gearbox oil value ISO VG 220"]),
        ("Theodolite now with Karim", ["theodolite assigned_to Karim"]),
        ("Generator 2 depends on the day tank.", ["generator 2 depends_on day tank"]),
        ("The operator of pump 3 is Amara.", ["pump 3 operator Amara"]),
        ("Pump 3 used to be in bay 9.", ["not pump 3 located_in bay 9", "pump 3 located_in bay 9 (past)"]),
        ("app.py imports db.py", ["app.py depends_on db.py"]),
        ("main.c includes a.h and b.h", ["main.c depends_on a.h", "main.c depends_on b.h"]),
        ("db.py is imported by app.py", ["app.py depends_on db.py"]),
        ("Pumpe 4 jetzt in Halle 2", ["pumpe 4 located_in Halle 2"]),
        ("Caldera 2 a 70 grados", ["caldera 2 temperature 70 grados"]),
        ("Pompe 3 HS", ["pompe 3 status HS"]),
        ("Jeneratör 2 depoda.", ["jeneratör 2 located_in depo"]),
        ("My mum lives in Bath.", ["sam's mother lives_in Bath"]),
        ("got a puppy she never sleeps", ["sam has_pet puppy"]),
        ("im 27 lol what now", ["sam age 27"]),
        ("ive got an old corsa that barely starts", ["sam owns old corsa"]),
        ("been at deloitte 3 yrs now", ["sam works_at deloitte"]),
        ("love love love figs", ["sam likes figs"]),
        ("tried padel and i love it", ["sam likes padel"]),
        ("I work at Spotify.", ["sam works_at Spotify"]),
        ("Je suis cordiste chez Altivia.", ["sam role cordiste", "sam works_at Altivia"]),
    ],
)
def test_shorthand_and_chat_state(text, expected):
    assert said(text) == expected


def test_an_assistants_headings_are_no_field_notes():
    assert said("Backstay 12%") == ["Backstay level 12%"]
    assert said("Backstay 12%", role="assistant", listener="sam") == []
