"""The work of a call depends on what it returns, and not on the size of the store or of the fleet."""

import cProfile
import json
import pstats

import pytest
from core_support import episode
from helpers import Clock, add

from mnemule import Memory
from mnemule.node.notes.census import census

NOTES = 1500


def opened(folder, **options):
    return Memory(folder, encoder="hologram", durability="normal", **options)


def count_calls(call):
    """Returns how many functions a call calls, once it has been made before."""
    call()
    profile = cProfile.Profile()
    profile.runcall(call)
    return pstats.Stats(profile).total_calls


def filled(folder, count):
    """Two users wrote in turn, and one was erased. Most of the other's notes have expired or been deleted."""
    rows = [
        {"text": f"line {n}", "user_id": "uv"[n % 2], "agent_id": "old" if n > 40 else "new", "metadata": {"n": n}}
        for n in range(count)
    ]
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with opened(folder / "a") as memory:
        memory.import_from(folder / "in.jsonl")
        memory.delete_all(user_id="u", agent_id="old")
        memory.add([f"Expired {n}" for n in range(count // 4)], user_id="u", expiration_date="2020-01-01", infer=False)
        memory.erase(user_id="v")
        memory.sync(folder / "stick")
    return folder


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    return [filled(tmp_path_factory.mktemp("store"), count) for count in (NOTES // 3, NOTES)]


CALLS = {
    "a listing": lambda memory: memory.get_all(user_id="u", limit=10),
    "a filter that matches nothing": lambda memory: memory.get_all(user_id="u", filters={"site": "nowhere"}),
    "a range that matches little": lambda memory: memory.get_all(user_id="u", filters={"n": {"lt": 9}}),
    "a negation": lambda memory: memory.get_all(user_id="u", filters={"NOT": [{"n": {"gte": 0}}]}),
    "a listing of everyone": lambda memory: memory.get_all(filters={"user_id": "*"}, limit=10),
    "a listing by date": lambda memory: memory.get_all(user_id="u", order="oldest", limit=10, show_expired=True),
    "a later page": lambda memory: memory.get_all(user_id="u", order="newest", limit=10, offset=100, show_expired=True),
    "deleted notes": lambda memory: memory.deleted(limit=10, offset=100),
    "held notes": lambda memory: memory.quarantined(),
    "status": lambda memory: memory.status(),
    "users": lambda memory: memory.users(),
    "the census": lambda memory: census(memory._node),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_from_cold_does_no_more_in_a_larger_store(stores, name):
    def from_cold(folder):
        with opened(folder / "a") as memory:
            memory._node.store.identity()
            profile = cProfile.Profile()
            profile.runcall(CALLS[name], memory)
        return pstats.Stats(profile).total_calls

    small, large = ([from_cold(folder), from_cold(folder)][-1] for folder in stores)
    assert large < 1.3 * small


def test_an_idle_sync_does_no_more_after_a_larger_erasure(stores):
    def idle_sync(folder):
        with opened(folder / "a") as memory:
            return count_calls(lambda: memory.sync(folder / "stick"))

    small, large = map(idle_sync, stores)
    assert large < 1.1 * small


def test_status_does_little_for_each_pair_of_nodes(node):
    a, counts = node("a", durability="normal"), []
    for number in range(24):
        other = node(f"n{number}", durability="normal")
        add(other, "Hello", infer=False)
        other.sync(a)
        if number in (7, 23):
            counts.append(count_calls(lambda: (a._node.store.revise({"count": lambda n: (n or 0) + 1}), a.status())))
    assert counts[1] < 3 * counts[0]


def test_retention_looks_only_at_new_episodes_and_still_sees_an_erasure(node, tmp_path):
    clock = Clock("2026-03-01")
    a, counts = node("a", clock=clock, durability="normal"), []

    def look(memory):
        return memory.retain(max_age_days=90, dry_run=True)

    for count in (10, 90):
        for number in range(count):
            episode(a, f"Episode {count} {number}", user_id="uv"[number % 2])
        counts.append(count_calls(lambda: look(a)))
    assert counts[1] < 1.1 * counts[0]
    for change in (lambda: episode(a, "One more"), lambda: node("a", clock=clock).erase(user_id="v")):
        before = look(a)
        change()
        assert before != look(a) == look(node("a", clock=clock))
