import itertools

import pytest
from core_support import Pen
from hypothesis import given
from hypothesis import strategies as st

from mnemule.crdt import hlc, merkle
from mnemule.crdt.edits import TEXT, Edit
from mnemule.crdt.hlc import Clock
from mnemule.crdt.notes import merge
from mnemule.crdt.ops import Claims, Kind, unpack_claims
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.runs import RUN_MAX_OPS, coalesce

NOW_MS = 1_800_000_000_000
YEAR_2100_MS = 4_102_444_800_000


def stamp(ms):
    return ms << hlc.COUNTER_BITS


@given(st.lists(st.integers(NOW_MS - hlc.DAY_MS, NOW_MS + hlc.DAY_MS), min_size=1))
def test_stamps_rise_however_a_plausible_clock_wavers(walls):
    stamps = [clock.last for clock in itertools.accumulate(walls, Clock.tick, initial=Clock())]
    assert stamps == sorted(set(stamps))


@pytest.mark.parametrize("wall_ms", [0, NOW_MS - 60_000])
def test_a_clock_that_is_unset_or_drifting_goes_by_what_it_has_heard(wall_ms):
    assert hlc.milliseconds(Clock().witness(stamp(NOW_MS), wall_ms).tick(wall_ms).last) == NOW_MS


@pytest.mark.parametrize("lead_ms", [3_600_000, 30 * hlc.DAY_MS])
def test_a_peers_fast_clock_does_not_pull_a_sound_one_along(lead_ms):
    clock = Clock().tick(NOW_MS).witness(stamp(NOW_MS + lead_ms), NOW_MS).tick(NOW_MS + 1).tick(NOW_MS + 2)
    assert (hlc.milliseconds(clock.last), hlc.milliseconds(clock.anchor)) == (NOW_MS + 2, NOW_MS + lead_ms)


@pytest.mark.parametrize("wall_ms", [0, NOW_MS])
def test_the_far_future_is_not_adopted(wall_ms):
    assert hlc.milliseconds(Clock().witness(stamp(YEAR_2100_MS), wall_ms).tick(wall_ms).last) == wall_ms


@pytest.mark.parametrize(("wall_ms", "expected_ms"), [(NOW_MS + 5, NOW_MS + 5), (0, NOW_MS)])
def test_a_boot_in_2100_leaves_no_mark(wall_ms, expected_ms):
    assert hlc.milliseconds(Clock().tick(NOW_MS).tick(YEAR_2100_MS).tick(wall_ms).last) == expected_ms


stretches = st.lists(st.builds(Stretch, st.integers(1, 3), st.integers(1, 20), st.integers(1, 20)), max_size=6)


def members(ops):
    return {(branch, seq) for branch, first, last in ops for seq in range(first, last + 1)}


@given(stretches, stretches)
def test_op_sets_behave_as_sets(left, right):
    a, b, plain_a, plain_b = OpSet(left), OpSet(right), members(left), members(right)
    assert (members(a | b), members(a - b), members(a & b)) == (plain_a | plain_b, plain_a - plain_b, plain_a & plain_b)
    assert (len(a), a <= b, a == b) == (len(plain_a), plain_a <= plain_b, plain_a == plain_b)


@given(st.binary(max_size=80))
def test_any_bytes_read_as_claims(packed):
    claims = unpack_claims(packed)
    assert packed.startswith(claims.pack()) or claims == Claims(0, 0, bytes(8))


def test_a_body_can_go_and_the_hash_stays():
    op = Pen("a").add("secret")
    assert (op.bare().hash, op.bare().body) == (op.hash, None)
    assert merge([op.bare()]) is None


def test_short_runs_are_joined_up_to_the_limit():
    pen = Pen("a")
    joined = list(coalesce([pen.run(pen.add(str(n))) for n in range(RUN_MAX_OPS + 5)]))
    assert [len(run.ops) for run in joined] == [RUN_MAX_OPS, 5]
    assert all(run.author.has_signed(run.ops[-1], run.signature) for run in joined)


@st.composite
def histories(draw):
    """Three nodes with any clocks edit one note and now and then hear from each other. Gives each op's causes."""
    pens = [Pen(name) for name in "abc"]
    add = pens[0].add("first")
    known, causes = [{add} for _ in pens], {add: set()}
    for step in range(draw(st.integers(0, 14))):
        who = draw(st.integers(0, 2))
        known[who] |= known[draw(st.integers(0, 2))]
        note, kind = merge(known[who]), draw(st.sampled_from([Kind.UPDATE, Kind.UPDATE, Kind.REPEAT, Kind.DELETE]))
        if note.live:
            registers = {draw(st.sampled_from([TEXT, "m.site"])): f"value {step}"} if kind == Kind.UPDATE else {}
            saw = note.seen_by_next(note.versions if kind == Kind.DELETE else registers)
            op = pens[who].write(kind, Edit(registers, saw), draw(st.integers(0, 3)), (add.id,))
            causes[op] = set(known[who])
            known[who].add(op)
    return causes


def state(ops):
    note = merge(ops)
    return note and (note.live, note.text, note.metadata, note.losers(TEXT), [write.op.id for write in note.writes])


@given(histories(), st.data())
def test_a_note_depends_only_on_the_set_of_its_ops(causes, data):
    some = data.draw(st.lists(st.sampled_from(list(causes))))
    assert state(data.draw(st.permutations(some + some))) == state(sorted(set(some)))


@given(histories())
def test_causality_decides_and_stamps_only_break_ties(causes):
    note = merge(causes)
    last_words = [op for op in causes if not any(op in before for before in causes.values())]
    assert note.live == any(op.claims.kind != Kind.DELETE for op in last_words)
    texts = {write.op: write.edit.registers[TEXT] for write in note.writes if TEXT in write.edit.registers}
    standing = [op for op in texts if not any(op in causes[other] for other in texts)]
    deletes = [op for op in causes if op.claims.kind == Kind.DELETE]
    spared = [op for op in standing if not any(op in causes[delete] for delete in deletes)] or standing
    assert sorted([note.text, *note.losers(TEXT)]) == sorted(texts[op] for op in spared)
    order = [write.op for write in note.writes]
    assert all(causes[op] <= set(order[:place]) for place, op in enumerate(order))


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 9])
def test_every_leaf_has_a_path_to_the_root_and_no_other_does(count):
    leaves = [bytes([n]) * 32 for n in range(count)]
    root = merkle.root_and_path(reversed(leaves))[0]
    for leaf in leaves:
        path = merkle.root_and_path(leaves, leaf)[1]
        assert merkle.root_from(leaf, path) == root != merkle.root_from(b"x" * 32, path)
