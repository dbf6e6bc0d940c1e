"""Looking into the past costs in proportion to what is returned."""

import sys

from helpers import Clock, add
from work_support import ops_read


def test_one_users_log_diff_and_changes_read_no_other_users_ops(node):
    clock = Clock("2026-01-01")
    memory = node("a", clock=clock, durability="normal")
    kept, erased = add(memory, "kept", "v"), add(memory, "erased", "v")
    memory.add([f"line {number}" for number in range(500)], user_id="u", infer=False)
    clock.set("2026-02-01")
    memory.erase(erased)
    memory.update(kept, "edited")
    with ops_read() as read:
        assert [entry["kind"] for entry in memory.log(user_id="v")] == ["UPDATE", "ADD", "ADD"]
        assert [entry["event"] for entry in memory.changes(user_id="v")["changes"]] == ["ADD", "ERASE"]
        assert [change["change"] for change in memory.diff("2026-01-15", user_id="v")["notes"]] == ["changed"]
    assert len(read) < 50


def test_auditing_a_note_takes_calls_in_proportion_to_its_rival_facts(node):
    def calls(name, count):
        memory, events = node(name, durability="normal"), []
        note_id = add(memory, " ".join(f"Pump 3 is in bay {number}." for number in range(count)))
        sys.setprofile(lambda *_: events.append(1))
        try:
            edges = memory.audit(note_id)["edges"]
        finally:
            sys.setprofile(None)
        assert sum(edge["kind"] == "contradicts" for edge in edges) == count - 1
        return len(events)

    assert calls("many", 200) < 5 * calls("few", 40)


def test_trials_read_no_more_ops_for_being_many(node):
    memory = node("a", durability="normal")

    def cost_after(count):
        for _ in range(count):
            memory.learn("Error: disk full", "clear the cache", success=True, user_id="u")
        with ops_read() as read:
            (advice,) = memory.advise("Error: disk full", user_id="u")
        return advice["successes"], len(read)

    few, many = cost_after(32), cost_after(64)
    assert (few[0], many[0]) == (32, 96)
    assert many[1] <= few[1]
