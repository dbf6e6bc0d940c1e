"""The shortcuts through a long log give what reading all of it gives, and read no more as it grows."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from mnemule.node.answers import repeats
from mnemule.node.answers.inquiry import recency
from mnemule.node.answers.log import runs, things
from mnemule.trace.views.note_views import Views

START = datetime(2026, 1, 1, tzinfo=UTC)
NEVER = 10**9
ROUTINE = ["{} pressure {} bar", "{} running normally", "{} ok, flow {} l/min"] * 12 + ["{} serviced"] * 2
RARE = [
    *("{} broke down", "{} failed yesterday", "{} still down", "{} repaired", "{} back in service", "{} leaking"),
    *("New filter fitted to {}", "{} is not itself", "Correction: {} was not touched", "P-3 pressure 4 bar"),
]
QUESTIONS = [
    "When was pump 3 at Ridge last serviced?",
    "When was pump 3 first serviced?",
    "Is pump 3 working?",
    "Was pump 4 at Ridge working on 9 February?",
    "When did pump 3 at Ridge last fail?",
    "When was pump 4 last repaired?",
    "How often did pump 3 fail in February?",
    "How many times was pump 3 at Ridge serviced?",
    "What is the pressure of pump 3?",
    "What was the pressure of pump 4 at Ridge in January?",
    "When was the filter on pump 3 last changed?",
    "When was the pump at Ridge last serviced?",
    "What is broken now?",
]


def write(memory, texts, first_hour=0, site="Ridge"):
    times = (START + timedelta(hours=first_hour + 5 * place) for place in range(len(texts)))
    messages = [{"content": text, "timestamp": time.isoformat()} for text, time in zip(texts, times, strict=True)]
    return memory.add(messages, user_id="u", metadata={"site": site}, infer=False)["results"]


@pytest.fixture
def reads(monkeypatch):
    """Gives a function that returns how many notes a call reads."""
    positions = []
    note_of = Views.note_of
    monkeypatch.setattr(Views, "note_of", lambda views, at, *rest: positions.append(at) or note_of(views, at, *rest))

    def count(call):
        positions.clear()
        call()
        return len(positions)

    return count


@pytest.mark.parametrize("seed", range(2))
def test_answers_are_those_of_reading_every_entry(log, monkeypatch, seed):
    chance = random.Random(seed)
    for hour, (site, length) in enumerate([("Ridge", 450), ("Delta", 120)]):
        forms = (chance.choice(RARE if chance.random() < 0.12 else ROUTINE) for _ in range(length))
        texts = [form.format(chance.choice(["Pump 3", "Pump 3", "Pump 4"]), chance.randint(3, 5)) for form in forms]
        write(log.memory, texts, hour, site)

    def everything():
        found = {question: log.ask(question, reference_date="2026-03-25") for question in QUESTIONS}
        # With no answer, the notes are only the newest that were read.
        answers = {question: each["answer"] and (each["answer"], each["notes"]) for question, each in found.items()}
        return answers | {"faults": log.memory.faults(user_id="u")}

    monkeypatch.setattr(recency, "FIRST_DEPTH_NOTES", 16)
    quick = everything()
    monkeypatch.setattr(runs, "UNSKIMMED_MAX_NOTES", NEVER)
    monkeypatch.setattr(recency, "FIRST_DEPTH_NOTES", NEVER)
    monkeypatch.setattr(things, "SAMPLED_MIN_NOTES", NEVER)
    assert quick == everything()
    assert sum(map(bool, quick.values())) > len(QUESTIONS) / 2


def test_a_sensor_with_ten_times_the_readings_has_hardly_more_of_them_read(node, reads):
    def costs(name, length):
        memory = node(name, durability="normal")
        write(memory, ["Pump 3 broke down", "Pump 3 repaired", "Pump 3 serviced", "Pump 1 serviced"], site="Camp1")
        forms = ["Pump 3 pressure 4.{} bar", "Pump 3 ok, flow 2{} l/min"]
        write(memory, [forms[place % 2].format(place % 9) for place in range(length)], 24, "Camp1")
        questions = ["When was pump 3 last serviced?", "Is pump 3 working?", "What is the pressure of pump 3?"]
        questions += ["How often did pump 3 fail?", "When was pump 1 last serviced?", "Which site has the most faults?"]
        calls = {question: lambda question=question: memory.ask(question, user_id="u") for question in questions}
        calls["count"] = lambda: memory.count("flow", user_id="u", by="site", filters={"site": "Camp1"})
        calls["faults"] = lambda: memory.faults(user_id="u")
        calls["context"] = lambda: memory.context("pressure", user_id="u")
        return {name: reads(call) for name, call in calls.items()}

    short, long = costs("a", 150), costs("b", 1500)
    assert {name: (short[name], cost) for name, cost in long.items() if cost > 2.5 * short[name]} == {}


def test_the_latest_of_a_log_with_no_two_entries_alike_is_found_among_its_newest(log, reads):
    words = [first + second for first in "bcdfghjklmnpqrstvwxz" for second in ("ako", "elu", "imo", "oru", "uvi")]
    write(log.memory, [f"Pump 3 {done} by {word}" for word in words for done in ("serviced", "seen", "met", "shown")])
    assert log.answer("When was pump 3 last serviced?") == "2026-03-24"
    assert reads(lambda: log.ask("When was pump 3 last serviced?")) < 2 * recency.FIRST_DEPTH_NOTES


def test_entries_of_one_shape_may_say_different_things_of_one_thing(log):
    usual, swapped = "Pump 4 serviced. Pump 3 running", "Pump 3 serviced. Pump 4 running"
    write(log.memory, [usual] * 40 + [swapped] + [usual] * 40)
    assert log.cited("When was pump 3 last serviced?") == [swapped]


def test_counts_are_those_of_reading_every_note(node):
    memory, chance = node("a", durability="normal"), random.Random(0)
    places = [
        {"site": "Ridge"},
        {"site": "ridge", "size": 1},
        {"site": ["Ridge", "Delta"], "size": True},
        {"by": "Ridge"},
    ]
    for metadata in [*places, None]:
        offsets = (timezone(timedelta(hours=chance.choice([0, 0, -8, 13]))) for _ in range(30))
        times = ((START + timedelta(days=30, hours=chance.randint(0, 48))).astimezone(each) for each in offsets)
        messages = [{"content": f"reading {chance.random()}", "timestamp": time.isoformat()} for time in times]
        added = memory.add(messages, user_id=chance.choice("uv"), metadata=metadata, infer=False)["results"]
        memory.delete(added[0]["id"])
        memory.update(added[1]["id"], "moved", metadata={"site": "Delta"})

    def month(item, zone=None):
        time = datetime.fromisoformat(item["created_at"])
        return f"{time.astimezone(zone) if zone and not time.isoformat().endswith('T00:00:00+00:00') else time:%Y-%m}"

    for more in [
        {},
        {"site": "Ridge"},
        {"size": True},
        {"NOT": {"metadata.site": "Delta"}},
        {"memory": {"contains": "7"}},
    ]:
        filters = {"user_id": "*", **more}
        items = memory.get_all(filters=filters, limit=1000)["results"]
        sites = [(item["metadata"] or {}).get("site", "(none)") for item in items]
        assert memory.count(filters=filters) == len(items) > 0
        assert memory.count("reading", filters=filters) == sum(item["memory"] != "moved" for item in items)
        assert memory.count(filters=filters, by="user") == Counter(item["user_id"] for item in items)
        assert memory.count(filters=filters, by="site") == Counter(
            each for site in sites for each in (site if isinstance(site, list) else [site])
        )
        assert memory.count(filters=filters, by="month") == Counter(map(month, items))
        zone = "America/Lima"
        in_zone = Counter(month(item, ZoneInfo(zone)) for item in items)
        assert memory.count(filters=filters, by="month", time_zone=zone) == in_zone


def test_a_count_leaves_out_a_sandbox_that_its_opener_may_not_see(node):
    memory = node("a", durability="normal")
    boxed = memory._with_policy(sandbox=True)
    for number, writer in enumerate([memory, boxed, boxed, memory]):
        writer.add(f"reading {number}", agent_id="bot", infer=False)
    assert memory.count(agent_id="bot") == 4
    assert memory._with_policy(sandboxes=frozenset()).count(agent_id="bot") == 2


def test_context_is_that_of_reading_every_hit(log, monkeypatch):
    write(log.memory, [f"Pump 3 pressure 4.{place % 7} bar" for place in range(200)])
    write(log.memory, [f"Pump 3 pressure {place}.5 psi" for place in range(200)], 1, "Delta")
    write(log.memory, ["Pump 3 pressure gauge is behind the shed, on the left of the old tank"], 2)
    quick = [log.memory.context("pump 3 pressure", user_id="u", max_tokens=tokens) for tokens in (500, 2500)]
    monkeypatch.setattr(repeats, "WASTED_MAX_NOTES", NEVER)
    assert quick == [log.memory.context("pump 3 pressure", user_id="u", max_tokens=tokens) for tokens in (500, 2500)]
    assert "behind the shed" in quick[0]
    assert "28 times since 2026-01-02" in quick[0]
