"""Readers jump over long stretches of edits and deleted notes, and miss no live note by that."""

import random
from unittest import mock

from core_support import all_runs, store_of
from helpers import Clock, add, texts
from work_support import ops_read

from mnemule.trace.views import dead_stretches
from mnemule.trace.views.dead_stretches import DeadStretches


def listed(memory):
    with store_of(memory).read() as views:
        return [[note.id for note in views.newest_notes(*scope)] for scope in (("u", None, None), (None, "x", None))]


def test_no_note_is_missed_that_comes_back_or_arrives_late(node, monkeypatch):
    monkeypatch.setattr(dead_stretches, "STRETCH_MIN_MEMBERS", 2)
    monkeypatch.setattr(dead_stretches, "WIDEN_EVERY_OPS", 1)
    rng, clock = random.Random(1), Clock("2026-01-01")
    nodes, jumps = [node(name, clock=clock, durability="normal") for name in "ab"], 0
    known = {memory: [] for memory in nodes}
    for step in range(150):
        clock.seconds += 1
        memory, action = rng.choice(nodes), rng.choice(["add", "add", "change", "change", "change", "change", "hear"])
        if action == "hear":
            store_of(memory).accept([run for other in nodes for run in all_runs(other)])
            known[memory] = sorted({*known[nodes[0]], *known[nodes[1]]} & {*known[memory], *known[nodes[0]]})
        elif action == "add" or not known[memory]:
            known[memory].append(add(memory, f"note {step}", agent_id="x", infer=False))
        elif memory.get(note_id := rng.choice(known[memory])):
            memory.delete(note_id) if rng.random() < 0.8 else memory.update(note_id, metadata={"step": step})
        elif rng.random() < 0.3 and memory.history(note_id):
            memory.restore(note_id)
        with ops_read() as jumping:
            found = listed(memory)
        with mock.patch.object(DeadStretches, "_kept_until", return_value=None), ops_read() as walking:
            assert found == listed(memory)
        jumps += len(jumping) < len(walking)
    assert jumps > 50


def test_stretches_are_not_trusted_after_a_write_that_did_not_keep_them(node):
    memory = node("a", durability="normal")
    notes = [added["id"] for added in memory.add([f"note {n}" for n in range(80)], user_id="u")["results"]]
    memory.delete_all(user_id="u")
    with mock.patch.object(DeadStretches, "take_in"):  # As the first release writes.
        memory.restore(notes[5])
    assert texts(memory) == ["note 5"]
    add(memory, "another")
    assert texts(memory) == ["another", "note 5"]


def test_a_scratchpad_is_read_in_no_more_ops_for_having_been_rewritten(node):
    memory = node("a", durability="normal")
    for number in range(150):
        memory.update_scratchpad(goal=f"goal {number}", user_id="u", run_id="r")
    with ops_read() as read:
        assert memory.scratchpad(user_id="u", run_id="r")["goal"] == "goal 149"
    assert len(read) < 200  # All of them would take 450.
