"""Merging real stores is commutative, associative and idempotent, whatever the order in which runs arrive."""

import copy
import itertools
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from core_support import SALT, Pen, all_runs, store_of
from helpers import add, converge, texts
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemule import Memory
from mnemule.crdt.edits import TEXT, Edit, Origin
from mnemule.crdt.ops import PILL_STREAM, Claims, Kind

ACTIONS = ["add", "fact", "update", "delete", "erase", "erase user", "hear"]
steps = st.lists(st.tuples(st.integers(0, 2), st.sampled_from(ACTIONS), st.integers(0, 5)), min_size=1, max_size=12)


def act(nodes, who, action, pick):
    memory = nodes[who]
    notes = sorted(note["id"] for note in memory.get_all(user_id="u")["results"])
    if action == "hear":
        store_of(memory).accept(all_runs(nodes[pick % 3]))
    elif action == "erase user":
        memory.erase(user_id="u")
    elif action == "fact":
        memory.assert_fact("pump", "located_in", f"bay {pick}", user_id="u")
    elif action == "add" or not notes:
        add(memory, f"note {pick}")
    elif action == "update":
        memory.update(notes[pick % len(notes)], f"edit {who} {pick}")
    else:
        getattr(memory, action)(notes[pick % len(notes)])


@settings(max_examples=40, deadline=None)
@given(steps, st.randoms(use_true_random=False))
def test_merging_is_commutative_associative_and_idempotent(steps, random):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        names, key = map(str, itertools.count()), []

        def fresh(**options):
            memory = Memory(Path(folder, next(names)), key=key[0] if key else None, durability="normal", **options)
            key.append(memory.fleet_key())
            return stack.enter_context(memory)

        def join(*nodes):
            joined = fresh()
            for node in nodes:
                store_of(joined).accept(all_runs(node))
            return joined

        def state(memory):
            memory.export(Path(folder, "export"))
            facts = memory.facts(user_id="u", history=True)
            return Path(folder, "export").read_bytes(), facts, memory.conflicts(), memory.status()["waiting"]

        a, b, c = nodes = [fresh(), fresh(clock=lambda: 0.0), fresh(clock=lambda: 4e9)]
        for step in steps:
            act(nodes, *step)
        whole = state(join(join(a, b), c))
        assert state(join(a, b)) == state(join(b, a))
        assert state(join(a, join(b, c))) == whole
        assert state(join(a, a)) == state(a)

        runs, shuffled = [run for node in nodes for run in all_runs(node)], fresh()
        pieces = runs + [run._replace(ops=run.ops[random.randrange(len(run.ops)) :]) for run in runs]
        random.shuffle(pieces)
        for piece in pieces:
            store_of(shuffled).accept([piece])
        assert state(shuffled) == whole
        assert shuffled.verify()["ok"]


def test_ops_ahead_of_their_predecessor_wait_durably(node):
    a, pen = node("a"), Pen("far")
    first, second = pen.run(pen.add("one")), pen.run(pen.add("two"))
    assert store_of(a).accept([second]) == 0
    a.close()
    a = node("a")
    assert (texts(a), a.status()["waiting"]) == ([], [{"node": "far", "first": 2, "last": 2, "waits_for": "change 1"}])
    assert store_of(a).accept([first]) == 2
    assert (texts(a), a.status()["waiting"]) == (["one", "two"], [])


def test_both_branches_of_a_fork_are_kept_and_relayed(node, stick):
    a, b, pen = node("a"), node("b"), Pen("far")
    shared = pen.add("shared")
    twin = copy.copy(pen)
    store_of(a).accept([pen.run(shared, pen.add("left")), twin.run(twin.add("right"), twin.add("right too"))])
    converge(stick, a, b)
    assert texts(b) == ["left", "right", "right too", "shared"]
    assert [head.seq for head in store_of(b).chains().heads()] == [2, 3]


def test_a_bare_op_without_its_pill_counts_as_missing(node):
    a, pen = node("a"), Pen("far")
    run = pen.run(pen.add("keep me"))
    assert store_of(a).accept([run._replace(ops=[run.ops[0].bare()])]) == 0
    assert a.status()["waiting"][0]["waits_for"] == "the erasure that took their text"
    assert store_of(a).accept([run]) == 1
    assert texts(a) == ["keep me"]


def test_a_pill_takes_what_derives_from_its_note_but_nothing_of_another_fleet(node):
    a, pen, pills = node("a"), Pen("far"), Pen("far", PILL_STREAM)
    source, foreign = pen.add("source"), Pen("other", fleet=b"otherfle")
    derived = pen.write(Kind.ADD, Edit({TEXT: "summary"}, origin=Origin("u")), notes=(source.id,))
    spared = foreign.write(Kind.ADD, Edit({TEXT: "spared"}, origin=Origin("u")), notes=(source.id,))
    pill = pills.write(Kind.ERASE, Edit({}), notes=(source.id,))
    store_of(a).accept([pen.run(source, derived), foreign.run(spared), pills.run(pill)])
    assert texts(a) == ["spared"]


@pytest.mark.parametrize(
    ("claims", "body"),
    [
        (Claims(1, 999, b"fleet-id").pack(), SALT + b"from a later release"),
        (Claims(2**64 - 1, Kind.ADD, b"fleet-id").pack(), SALT + b"\xc1"),
        (Claims(1, Kind.ADD, b"fleet-id").pack(), Edit({TEXT: 7}).pack(SALT)),
        (Claims(1, Kind.ADD, b"fleet-id").pack(), Edit({TEXT: "x", "m.a": float("nan")}).pack(SALT)),
        (Claims(1, Kind.ADD, b"fleet-id").pack(), Edit({TEXT: "x"}, origin=Origin("u", said_at="soon")).pack(SALT)),
        (Claims(1, Kind.UPDATE, b"fleet-id").pack(), Edit({TEXT: "names no note"}).pack(SALT)),
        (b"short", b""),
    ],
)
def test_an_op_that_makes_no_sense_here_is_kept_and_forwarded(node, stick, tmp_path, claims, body):
    a, b, pen = node("a"), node("b"), Pen("far")
    store_of(a).accept([pen.run(pen.raw(claims, body), pen.add("after it"))])
    converge(stick, a, b)
    b.export(tmp_path / "export")
    assert (texts(b), b.status()["ops"], b.status()["notes"], b.verify()["ok"]) == (["after it"], 2, 1, True)
