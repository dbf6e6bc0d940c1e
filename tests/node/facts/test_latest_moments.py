from functools import partial

import pytest

from mnemule.node.base.times import parse_ms
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.facts.latest_moments import latest_moments
from mnemule.node.facts.listings import Wanted
from mnemule.palace.source import Scope
from mnemule.sim.bench.soak.logbook import Logbook


@pytest.mark.parametrize(("since", "until"), [(None, None), ("2020-01-03", "2020-01-06")])
def test_it_is_the_end_of_the_whole_timeline(node, since, until):
    memory, logbook = node("a"), Logbook(seed=0)
    for day in range(1, 9):
        notes = [logbook.note() for _ in range(8)] + [f"Pump #3 is in bay {day}.", "PUMP 3 failed."]
        memory.in_project("north" if day % 3 else None).add(notes, user_id="u", timestamp=f"2020-01-0{day}")
    whole = memory.timeline(user_id="u", since=since, until=until)
    window = parse_ms(since, "since"), parse_ms(until, "until", end_of_day=True)
    with memory._node.store.read() as views:
        for limit in (1, 10, 10_000):
            found = latest_moments(partial(Knowledge, memory._node, views), Wanted(Scope("u")), *window, limit)
            assert found == (whole[-limit:], len(whole[:-limit]))
    assert len(whole) > 10
