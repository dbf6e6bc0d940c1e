"""Ops that were damaged before they left their node: the rest of their chain travels all the same."""

import shutil
from random import Random

import pytest
from helpers import add, converge, holds, texts
from trace_support import overwrite, smudge

from mnemule import Memory
from mnemule.crdt.ops import Kind

LINES = [f"Line {letter} of the log." for letter in "ABCDEFGH"]


def repaired(node, tmp_path, memory, *damaged):
    """The node `a` again, after these texts were smudged on its card and it has been repaired."""
    memory.close()
    smudge(tmp_path / "a", *damaged)
    memory = node("a")
    memory.verify(repair=True)
    return memory


def assert_settled(stick, tmp_path, expected, *nodes):
    converge(stick, *nodes)
    converge(stick, *nodes)
    files = sorted(stick.iterdir())
    for number, memory in enumerate(nodes):
        assert texts(memory) == sorted(expected)
        assert memory.verify()["problems"] == []
        assert memory.sync(stick) == memory.sync(nodes[number - 1]) | {"sent": 0, "received": 0, "skipped": []}
        assert memory.status()["waiting"] == []
        memory.export(tmp_path / f"export-{number}")
    assert sorted(stick.iterdir()) == files
    assert len({path.read_bytes() for path in tmp_path.glob("export-*")}) == 1


@pytest.mark.parametrize("batch", [True, False], ids=["in one call", "one by one"])
@pytest.mark.parametrize("lost", ["A", "D", "H", "ABC", "BCF", "FGH", "ACEG", "ABCDEFGH"])
def test_all_but_the_damaged_notes_reach_the_fleet(node, stick, tmp_path, lost, batch):
    a, b = node("a"), node("b")
    for messages in [LINES] if batch else LINES:
        a.add(messages, user_id="u", infer=False)
    a = repaired(node, tmp_path, a, *(f"Line {letter}" for letter in lost))
    add(a, "Written afterwards.")
    left = [line for line in LINES if line[5] not in lost]
    assert_settled(stick, tmp_path, [*left, "Written afterwards."], a, b)


def test_a_repair_says_once_what_is_lost(node, tmp_path):
    with node("a") as a:
        a.add(LINES, user_id="u", infer=False)
    smudge(tmp_path / "a", "Line B", "Line C")
    a = node("a")
    assert a.verify(repair=True)["problems"] == ["changes 2 to 3 of a are lost, unless another node has a copy"]
    assert a.verify(repair=True) == {"ok": True, "problems": [], "repaired": []}
    assert [op["kind"] for op in a.log()].count("LOSS") == 1


def test_they_keep_their_ids_and_travel_through_a_relay(node, tmp_path):
    a, b, c = node("a"), node("b"), node("c")
    ids = [add(a, line) for line in LINES]
    a.update(ids[5], "Line F, corrected.")
    a = repaired(node, tmp_path, a, "Line C")
    a.sync(b)
    b.sync(c)
    assert (c.get(ids[2]), c.get(ids[5])["memory"]) == (None, "Line F, corrected.")
    assert (c.get(ids[7])["provenance"]["node"], c.digest()) == ("a", a.digest())


def test_ops_that_were_waiting_for_the_damaged_one_are_taken_in(node, stick, tmp_path):
    a, b = node("a"), node("b")
    for line in LINES:
        add(a, line)
    a.close()
    smudge(tmp_path / "a", "Line B")
    a = node("a")
    assert "verify --repair" in a.sync(stick)["skipped"][0]["reason"]
    b.sync(stick)
    assert texts(b) == LINES[:1]
    a.verify(repair=True)
    assert_settled(stick, tmp_path, [LINES[0], *LINES[2:]], a, b)


@pytest.mark.parametrize("carried", range(2, 9))
def test_what_had_left_on_a_stick_comes_back_after_it_was_given_up(node, stick, tmp_path, carried):
    """Lines C to E are damaged, and the stick that has the first few lines turns up late."""
    a, b, c = node("a"), node("b"), node("c")
    for count, line in enumerate(LINES, 1):
        add(a, line)
        if count == carried:
            a.sync(tmp_path / "first")
    late = shutil.move(tmp_path / "first", tmp_path / "late")
    a = repaired(node, tmp_path, a, "Line C", "Line D", "Line E")
    converge(stick, a, b)
    c.sync(late)
    expected = [line for count, line in enumerate(LINES, 1) if count <= carried or line[5] not in "CDE"]
    assert_settled(stick, tmp_path, expected, c, a, b)


def test_an_op_that_a_peer_has_is_given_up_only_by_a_second_repair(node, stick, tmp_path):
    a, gone, b = node("a"), node("gone"), node("b")
    add(a, LINES[0])
    a.sync(gone)
    add(a, LINES[1])
    a = repaired(node, tmp_path, a, "Line A")
    assert a.verify()["problems"] == ["change 1 of a is damaged"]
    a.verify(repair=True)
    assert_settled(stick, tmp_path, LINES[1:2], a, b)


def test_the_last_copy_of_a_dead_nodes_chain_is_not_stranded(node, stick, tmp_path):
    a, dead, b = node("a"), node("dead"), node("b")
    for line in LINES:
        add(dead, line)
        a.sync(dead)
    a = repaired(node, tmp_path, a, "Line D")
    a.verify(repair=True)
    assert_settled(stick, tmp_path, LINES[:3] + LINES[4:], a, b)


def test_a_note_whose_pill_is_lost_stays_erased_and_strands_nothing(node, stick, tmp_path):
    a, b = node("a"), node("b")
    secret = add(a, "Quillfeather has a rash.")
    a.sync(b)
    add(a, LINES[0])
    a.erase(secret)
    add(a, LINES[1])
    with a._node.store.read() as views:
        pill = views.log.op(next(views.of_kind(Kind.ERASE)))
    a.close()
    overwrite(tmp_path / "a", pill.body, bytes(len(pill.body)))
    a = node("a")
    a.verify(repair=True)
    assert_settled(stick, tmp_path, LINES[:2], a, b)
    assert not holds(tmp_path / "b", "Quillfeather")


def test_a_clones_ops_beside_the_gap_are_kept(node, stick, tmp_path):
    a, b = node("a"), node("b")
    add(a, LINES[0])
    a.close()
    shutil.copytree(tmp_path / "a", tmp_path / "twin")
    a, twin = node("a"), node("twin")
    for line in LINES[1:5]:
        add(a, line)
    own = [f"The twin's note {n}." for n in range(5)]
    twin.add(own, user_id="u", infer=False)
    a = repaired(node, tmp_path, a, "Line B", "Line C")
    assert_settled(stick, tmp_path, [LINES[0], *LINES[3:5], *own], a, b, twin)


@pytest.mark.parametrize("seed", range(12))
def test_a_fleet_agrees_whatever_was_damaged_and_whenever(node, stick, tmp_path, seed):
    """A note is missing in the end only if it was damaged on every card that had it."""
    chance = Random(seed)
    fleet = {name: node(name, durability="normal") for name in "abc"}
    written, damaged = set(), set()
    for step in range(40):
        name, other = chance.sample("abc", 2)
        action = chance.choice(["add"] * 4 + ["sync", "stick", "damage"])
        if action == "add":
            batch = [f"Note {step}.{n} of {name}." for n in range(chance.choice((1, 1, 4)))]
            fleet[name].add(batch, user_id="u", infer=False)
            written.update(batch)
        elif action == "damage" and (own := [text for text in texts(fleet[name]) if text.endswith(f"{name}.")]):
            chosen = chance.sample(own, min(len(own), 3))
            damaged.update(chosen)
            fleet[name].close()
            smudge(tmp_path / name, *chosen)
            fleet[name] = Memory(tmp_path / name, durability="normal")
            fleet[name].verify(repair=True)
        else:
            fleet[name].sync(stick if action == "stick" else fleet[other])
    survivors = {text for memory in fleet.values() for text in texts(memory)}
    converge(stick, *fleet.values(), *fleet.values())
    assert written - damaged <= survivors <= set(texts(fleet["a"]))
    assert_settled(stick, tmp_path, texts(fleet["a"]), *fleet.values())
    for memory in fleet.values():
        memory.close()
