"""A long register is read in excerpts, which give just what the whole register would."""

import math
import random
from datetime import UTC, datetime
from unittest import mock

import pytest
from core_support import all_runs, store_of
from helpers import Clock, add
from work_support import ops_read

from mnemule.node.core.items import id_text
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.history import audit
from mnemule.node.search.succession import Succession
from mnemule.trace.db.tables import Table
from mnemule.trace.facts import resolver
from mnemule.trace.facts.register_cache import RegisterCache
from mnemule.trace.log.op_log import position_in
from mnemule.trace.views import series

START = Clock("2026-03-01").seconds
HOUR = 3600


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def reading(level, tank="tank 1"):
    return f"The level of {tank} is {level} litres."


def of_each_note(memory, as_of_ms):
    with store_of(memory).read() as views:
        found = []
        for note in views.newest_notes("u", None, None):
            knowledge = Knowledge(memory._node, views, as_of_ms)
            stated = knowledge.of_note(note)
            heirs = [heir.id for heir in Succession(knowledge, None, lambda _: True).heirs(stated)]
            edges = audit.audit(knowledge, id_text(note.id))["edges"]
            found.append(([knowledge.show(belief) for _, belief in stated], heirs, edges))
        return found


def questions(memory, moment):
    return {
        "now": lambda: memory.facts(user_id="u"),
        "then": lambda: memory.facts(user_id="u", as_of=stamp(moment)),
        "known then": lambda: memory.facts(user_id="u", known_at=stamp(moment)),
        "history": lambda: memory.facts(user_id="u", history=True),
        "timeline": lambda: memory.timeline(user_id="u", since=stamp(moment), until=stamp(moment + 3 * HOUR)),
        "conflicts": memory.conflicts,
        "value": lambda: memory.about("2 litres", user_id="u")["mentions"],
        "notes": lambda: of_each_note(memory, None),
        "notes then": lambda: of_each_note(memory, int(moment * 1000)),
    }


def compare_with_whole_registers(memory, moment):
    """Compares what the caches of earlier reads give, and what excerpts give from cold, with the plain way."""
    for name, ask in questions(memory, moment).items():
        warm = ask()
        with mock.patch.object(memory._node.log, "registers", RegisterCache()):
            with mock.patch.object(resolver, "WHOLE_FROM_SHARE", math.inf):
                excerpted = ask()
            memory._node.log.registers.clear()
            with mock.patch.object(resolver, "outline_of", return_value=None):
                assert warm == excerpted == ask(), name


def act(memory, clock, rng, habits):
    """Writes one thing, of a sort that is picked from `habits`."""
    habit = rng.choice(habits)
    notes = [note["id"] for note in memory.get_all(user_id="u")["results"]]
    text = f"I like {rng.choice(['tea', 'green tea', 'jazz', 'rain', 'maps'])}." if "likes" in habits else None
    text = text or reading(rng.randrange(4), rng.choice(["tank 1"] * 5 + ["Tank-1"]))
    if habit == "dated":
        add(memory, text, timestamp=stamp(clock.seconds))
    elif habit == "backdated":
        add(memory, text, timestamp=stamp(START + rng.randrange(12) * HOUR))
    elif habit == "site":
        add(memory, text, metadata={"site": rng.choice(["north", "south"])})
    elif habit == "hearsay":
        add(memory, [{"role": "assistant", "content": text}])
    elif habit == "denial":
        add(memory, "I don't like tea any more." if "likes" in habits else "The level of tank 1 is not 2 litres.")
    elif habit == "slip":
        clock.seconds += rng.choice([-5, 400_000]) * HOUR
        add(memory, text)
        clock.seconds = START + rng.randrange(24) * HOUR
    elif habit == "delete" and notes:
        memory.delete(rng.choice(notes))
    elif habit == "erase" and notes:
        memory.erase(rng.choice(notes))
    elif habit == "edit" and notes:
        memory.update(rng.choice(notes), text)
    elif habit == "move" and notes:
        memory.update(rng.choice(notes), metadata={"site": "south"})
    elif habit == "replace" and notes:
        add(memory, text, replaces=rng.choice(notes))
    else:
        add(memory, [text, text, reading(9)] if habit == "batch" else text)


PLAIN = ["undated"] * 4
HABITS = [
    [*PLAIN, "batch", "delete", "hearsay"],
    ["dated", "dated", "backdated", "undated", "edit"],
    [*PLAIN, "site", "site", "move"],
    [*PLAIN * 2, "slip", "denial", "replace"],
    [*PLAIN, "likes", "backdated", "delete", "denial", "edit"],
    [*PLAIN, "batch", "backdated", "edit", "erase"],
]


def check_a_random_history(node, monkeypatch, habits, seed):
    monkeypatch.setattr(series, "SERIES_MIN_OPS", 3)
    rng = random.Random(seed)
    clocks = [Clock("2026-03-01") for _ in range(1 + seed % 2)]
    nodes = [node(f"n{place}", clock=clock, durability="normal") for place, clock in enumerate(clocks)]
    for _ in range(20):
        for clock in clocks:
            clock.seconds += rng.choice([0, HOUR])
        place = rng.randrange(len(nodes))
        if rng.random() < 0.4:
            store_of(nodes[place]).accept(all_runs(nodes[place - 1]))
        act(nodes[place], clocks[place], rng, habits)
        nodes[0].facts(user_id="u", history=rng.random() < 0.2)
        nodes[0].conflicts()
    store_of(nodes[0]).accept(all_runs(nodes[-1]))
    compare_with_whole_registers(nodes[0], START + rng.randrange(12) * HOUR)
    assert nodes[0].verify()["ok"]


@pytest.mark.parametrize("habits", HABITS)
def test_excerpts_give_what_the_whole_register_does(node, monkeypatch, habits):
    check_a_random_history(node, monkeypatch, habits, seed=1)


def log_readings(memory, count, shape):
    numbers = list(range(count))
    if shape == "shuffled":
        random.Random(1).shuffle(numbers)
    if shape == "likes":
        memory.add([f"I like tune{number}." for number in numbers], user_id="u")
    elif shape == "undated":
        memory.add(list(map(reading, numbers)), user_id="u")
    else:
        dated = [
            {"role": "user", "content": reading(n), "timestamp": stamp(START - HOUR * (count - n))} for n in numbers
        ]
        memory.add(dated, user_id="u")


@pytest.mark.parametrize("shape", ["undated", "dated", "shuffled", "likes"])
def test_calls_on_a_long_register_read_no_more_ops_as_it_grows(node, shape):
    def cost(name, count):
        memory = node(name, clock=Clock("2026-03-01"), durability="normal")
        log_readings(memory, count, shape)
        memory.search("anything", user_id="u")
        with ops_read() as read:
            if shape == "likes":
                add(memory, "I like tune7.")
                assert memory.search("tune30", user_id="u", limit=1)["results"][0]["facts"][0]["value"] == "tune30"
                return len(read)
            note_id = add(memory, reading(-1))
            assert [fact["note_id"] for fact in memory.facts(user_id="u")] == [note_id]
            assert memory.audit(note_id)["edges"]
            assert memory.search("What is the level of tank 1?", user_id="u", limit=1)["results"][0]["id"] == note_id
            assert memory.conflicts() == []
            if shape != "undated":
                then = stamp(START - 20 * HOUR)
                assert [fact["value"] for fact in memory.facts(user_id="u", as_of=then)] == [f"{count - 20} litres"]
                assert len(memory.timeline(subject="tank 1", user_id="u", since=then, until=then)) == 2
        return len(read)

    assert cost("old", 360) < cost("young", 120) + 60


def test_an_agents_facts_and_one_things_facts_read_no_more_ops_in_a_larger_store(node):
    def cost(name, count):
        memory, other = node(name, durability="normal"), node(f"other {name}", durability="normal")
        add(other, "Pump 4 is part of line 1. Line 1 is in hall 2.")
        memory.add([f"Pump {number} is in bay {number}." for number in range(5, count)], user_id="u")
        memory.add(list(map(reading, range(count))), agent_id="gauge")
        add(memory, "I live in Ghent.", user_id="v", agent_id="gauge")
        memory.sync(other)
        memory.search("anything", user_id="u")
        memory.conflicts()
        add(memory, "Pump 3 is in bay 1.")
        with ops_read() as read:
            assert [fact["value"] for fact in memory.facts(agent_id="gauge")] == [f"{count - 1} litres", "Ghent"]
            assert "hall 2" in [fact["value"] for fact in memory.facts(user_id="u", subject="pump 4")]
            assert memory.conflicts() == []
        return len(read)

    assert cost("large", 240) <= cost("small", 80)


def test_a_series_that_is_missing_or_behind_is_done_without_and_made_again(node):
    memory = node("a", durability="normal")

    def ops_for_facts(level):
        memory._node.log.registers.clear()
        with ops_read() as read:
            assert [fact["value"] for fact in memory.facts(user_id="u")] == [f"{level} litres"]
        return len(read)

    for level in (100, 200):
        with mock.patch.object(series.Series, "catch_up"):  # As the first release writes.
            memory.add(list(map(reading, range(level - 60, level))), user_id="u")
        assert ops_for_facts(level - 1) > 60
        add(memory, reading(level))
        assert ops_for_facts(level) < 20


def test_verify_finds_and_mends_a_changed_row(node):
    memory = node("a", durability="normal")
    memory.add(list(map(reading, range(60))), user_id="u")

    def change_a_row(writer):
        tables = writer.views.log.tables
        key, row = next(tables.items(Table.FACTS, b"t"))
        tables.delete(Table.FACTS, key, row)
        tables.put(Table.FACTS, key, row[:-1] + b"\xf0")

    store_of(memory).write(change_a_row)
    assert not memory.verify()["ok"]
    memory.verify(repair=True)
    assert memory.verify()["ok"]


@pytest.mark.parametrize("shape", ["undated", "shuffled", "likes"])
def test_an_erasure_takes_only_its_own_rows_out_of_a_series(node, shape):
    memory = node("a", clock=Clock("2026-03-01"), durability="normal")
    log_readings(memory, 120, shape)
    erased, asked = (note["id"] for note in memory.get_all(user_id="u", limit=2, offset=7)["results"])
    with store_of(memory).read() as views:
        position = views.creations(bytes.fromhex(erased.replace("-", "")))[0][0]
    memory.erase(erased)
    with store_of(memory).read() as views:
        assert position not in {position_in(row) for _, row in views.log.tables.items(Table.FACTS)}
    with ops_read() as read:
        assert memory.audit(asked)["edges"]
    assert len(read) < 60
    assert memory.verify()["ok"]


def test_erasing_a_user_leaves_no_series(node):
    memory = node("a", durability="normal")
    memory.add(list(map(reading, range(60))), user_id="u")
    memory.erase(user_id="u")
    with store_of(memory).read() as views:
        assert not list(views.log.tables.items(Table.FACTS))
