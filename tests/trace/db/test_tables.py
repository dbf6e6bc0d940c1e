import itertools

import pytest
from core_support import store_of
from helpers import add, texts
from hypothesis import given
from hypothesis import strategies as st

from mnemule import Memory
from mnemule.trace.db.environment import Environment
from mnemule.trace.db.tables import Table

KEYS = st.sampled_from([b"a", b"b" * 25])
MEMBERS = st.tuples(st.sampled_from(b"\0\1\xff"), st.integers(0, 255)).map(lambda pair: bytes([*pair, 0, 255]))
STEPS = st.one_of(st.lists(st.tuples(KEYS, MEMBERS), max_size=60), st.tuples(KEYS, MEMBERS))


@given(st.lists(STEPS, max_size=12))
def test_a_set_reads_the_same_whether_its_members_have_settled_or_not(tmp_path_factory, steps):
    environment, model = Environment(tmp_path_factory.mktemp("sets") / "trace", create=True), set()
    environment.prepare()
    for step in steps:
        with environment.transaction(write=True) as tables:
            if isinstance(step, list):
                tables.include([(Table.KINDS, *pair) for pair in step])
                model.update(step)
            else:
                tables.delete(Table.KINDS, *step)
                model.discard(step)
        with environment.transaction(write=False) as tables:
            members = sorted(member for key, member in model if key == b"a")
            assert list(tables.items(Table.KINDS)) == sorted(model)
            assert list(tables.members_backwards(Table.KINDS, b"a")) == members[::-1]
            assert tables.count(Table.KINDS, b"a") == len(members)
            assert list(tables.members(Table.KINDS, b"a", b"\xff")) == [m for m in members if m[0] == 255]
            lasts = [max(group) for _, group in itertools.groupby(members, lambda member: member[0])]
            assert tables.last_members(Table.KINDS, b"a", b"", 1) == lasts
    environment.close()


@pytest.mark.parametrize("offset", [0, 1, 27, 30])
def test_a_flipped_bit_among_the_recent_members_is_found_and_mended(node, tmp_path, offset):
    a = node("a")
    a.delete(add(a, "Pump 3 is in bay 2."))
    add(a, "I live in Oslo.")
    with store_of(a).read() as views:
        rows = views.log.tables.get(Table.META, b"recent")
    for start in range(0, len(rows), 46):
        a.backup(copy := tmp_path / f"copy {start}")
        flipped, file = bytearray(rows), copy / "trace-1" / "data.mdb"
        flipped[start + offset] ^= 1
        file.write_bytes(file.read_bytes().replace(rows, flipped))
        with Memory(copy, durability="normal") as memory:
            assert memory.verify(repair=True)["ok"]
            assert (texts(memory), len(memory.facts(user_id="u"))) == (["I live in Oslo."], 1)
