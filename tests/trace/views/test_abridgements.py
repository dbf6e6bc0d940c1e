"""A much-edited note is read from a few of its ops, and is just what all of them would give."""

import random

import pytest
from core_support import all_runs, store_of
from helpers import Clock, add, holds
from work_support import ops_read

from mnemule.crdt.edits import TEXT
from mnemule.crdt.lineage import first_said
from mnemule.node.core import items, lookup
from mnemule.trace.db.tables import Table
from mnemule.trace.views import abridgements, shortcuts


def outward(views, note):
    """Returns all that readers and writers take from a note."""
    return {
        "item": items.item(views.log, note),
        "live": (note.live, note.is_folded, note.quarantine, note.trials),
        "versions": note.versions,
        "frontier": note.frontier if note.writes[1:] else None,
        "next": note.seen_by_next(note.versions),
        "first said": first_said(note, note.versions[TEXT][0]),
        "stating": note.stating,
    }


def is_abridged_faithfully(memory, note_id):
    with store_of(memory).read() as views:
        note = views.note(lookup.note_id(note_id))
        assert outward(views, note) == outward(views, views.whole(note))
        return note.omitted is not None


def edited(memory, count):
    note_id = add(memory, "Pump 3 is in bay 2. Status: 0", metadata={"kept": "from the start"})
    for number in range(count):
        memory.update(note_id, f"Pump 3 is in bay 2. Status: {number + 1}", metadata={"step": number})
    return note_id


def change(memory, note_id, rng):
    if memory.get(note_id) is None:
        return memory.restore(note_id)
    action = rng.choice(["text", "text", "text", "key", "keys", "delete", "trial", "repeat"])
    if action == "delete":
        return memory.delete(note_id)
    if action == "trial":
        return store_of(memory).write(lambda w: w.trial(w.views.note(lookup.note_id(note_id)), rng.random() < 0.5))
    if action == "repeat":
        return add(memory, memory.get(note_id)["memory"], metadata=memory.get(note_id)["metadata"])
    if action == "text":
        return memory.update(
            note_id, f"Pump 3 is in bay {rng.choice('2222222223')}. Fan 1 is in bay {rng.choice('45')}."
        )
    return memory.update(note_id, metadata={key: rng.random() for key in rng.sample("abcd", len(action) - 2)})


@pytest.mark.parametrize("seed", range(2))
def test_edits_on_several_nodes_give_the_same_note_in_any_order_of_arrival(node, monkeypatch, seed):
    monkeypatch.setattr(shortcuts, "ABRIDGED_MIN_OPS", 4)
    monkeypatch.setattr(shortcuts, "LATER_MAX_OPS", 2 + seed)
    rng = random.Random(seed)
    clocks = {"a": Clock("2026-01-01"), "b": Clock("1970-01-02"), "c": Clock("2100-01-01")}
    nodes = [node(name, clock=clock, durability="normal") for name, clock in clocks.items()]
    note_id = add(nodes[0], "Pump 3 is in bay 2.")
    for memory in nodes[1:]:
        memory.sync(nodes[0])
    abridged = 0
    for _ in range(25):
        memory = rng.choice(nodes)
        if rng.random() < 0.5:
            store_of(memory).accept(all_runs(rng.choice(nodes)))
            abridged += is_abridged_faithfully(memory, note_id)
        for _ in range(rng.randrange(4)):
            change(memory, note_id, rng)
            abridged += is_abridged_faithfully(memory, note_id)
    assert abridged > 25

    runs, late = [run for memory in nodes for run in all_runs(memory)], node("late", durability="normal")
    for run in rng.sample(runs, len(runs)):
        store_of(late).accept([run])
        if late.history(note_id):
            is_abridged_faithfully(late, note_id)


def test_calls_on_a_much_edited_note_read_no_more_ops_as_it_ages(node):
    def cost(name, count):
        memory = node(name, durability="normal")
        note_id = edited(memory, count)
        memory.search("status", user_id="u")
        cursor = memory.changes()["cursor"]
        with ops_read() as read:
            memory.update(note_id, "Pump 3 is in bay 2. Status: done")
            assert memory.get(note_id)["metadata"] == {"kept": "from the start", "step": count - 1}
            assert memory.search("status", user_id="u")["results"][0]["id"] == note_id
            assert len(memory.facts(user_id="u")) == 2
            assert [entry["event"] for entry in memory.changes(cursor)["changes"]] == ["UPDATE"]
            assert add(memory, memory.get(note_id)["memory"], metadata=memory.get(note_id)["metadata"]) == note_id
        return len(read)

    assert cost("old", 184) < cost("young", 56) + 64


def test_history_blame_and_the_log_still_have_every_edit(node):
    memory = node("a", durability="normal")
    note_id = add(memory, "one\ntwo 0")
    memory.update(note_id, "first\ntwo 0")
    for number in range(40):
        memory.update(note_id, f"first\ntwo {number + 1}")
    assert is_abridged_faithfully(memory, note_id)
    assert len(memory.history(note_id)) == 42
    log = memory.log(limit=100)
    assert [entry["text"] for entry in log[-2:]] == ["first\ntwo 0", "one\ntwo 0"]
    assert memory.blame(note_id)[0]["op"] == log[-2]["hash"]


def test_an_abridgement_that_is_missing_or_damaged_is_done_without_and_made_again(node):
    memory = node("a", durability="normal")
    note_id = edited(memory, 30)
    before, key = memory.get(note_id), abridgements._key(lookup.note_id(note_id))

    def lose_a_row(writer):
        tables = writer.views.log.tables
        tables.delete(Table.SCOPES, key, list(tables.members(Table.SCOPES, key))[3])

    for harm in (lose_a_row, lambda writer: writer.views.log.tables.delete(Table.SCOPES, key)):
        store_of(memory).write(harm)
        assert not is_abridged_faithfully(memory, note_id)
        assert memory.get(note_id)["memory"] == before["memory"]
        memory.update(note_id, metadata={"step": 0})
        assert is_abridged_faithfully(memory, note_id)


def test_erasing_a_note_takes_its_abridgement(node, tmp_path):
    memory = node("a", durability="normal")
    note_id = edited(memory, 30)
    memory.erase(note_id)
    assert memory.get(note_id) is None
    assert not holds(tmp_path / "a", "Status")
    with store_of(memory).read() as views:
        assert abridgements.find(views.log, lookup.note_id(note_id)) is None
    assert memory.verify()["ok"]
