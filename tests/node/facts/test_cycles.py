"""A server that has Numba loaded seldom makes a full collection, so what a read leaves in a cycle piles up."""

import gc

import pytest

from mnemule.trace.facts.registers import Facts

READS = {
    "search": lambda memory: memory.search("where is pump 3", user_id="u"),
    "ask": lambda memory: memory.ask("Where is pump 3?", user_id="u"),
    "context": lambda memory: memory.context("pump 3", user_id="u"),
    "about": lambda memory: memory.about("pump 3", user_id="u"),
    "timeline": lambda memory: memory.timeline(user_id="u"),
    "facts": lambda memory: memory.facts(user_id="u"),
}


def count_readers():
    return sum(type(each) is Facts for each in gc.get_objects())


@pytest.mark.parametrize("read", READS)
def test_the_facts_that_a_call_has_read_are_freed_when_it_returns(node, read):
    memory = node("a")
    memory.add(["Pump 3 is in bay 1.", "Pump 3 is in bay 2.", "Pump 3 depends on tank 1."], user_id="u")
    gc.disable()
    try:
        before = count_readers()
        assert READS[read](memory)
        assert count_readers() == before
    finally:
        gc.enable()
