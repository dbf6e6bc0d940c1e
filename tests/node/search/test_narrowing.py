"""A search whose filter admits few notes finds what it would find by reading every hit."""

import pytest

from mnemule.node.search import narrowing
from mnemule.trace.log.op_log import Log


@pytest.fixture
def log(node):
    memory = node("a", durability="normal", encoder="hologram")
    for start in range(0, 900, 30):
        entries = [
            f"Entry {n}: valve {n % 97} was {'checked' if n % 3 else 'greased'}" for n in range(start, start + 30)
        ]
        memory.add(entries, user_id="u", infer=False, metadata={"batch": start // 30})
    return memory


def test_the_hits_and_their_scores_are_the_same(log, monkeypatch):
    searches = [
        {"query": query, "filters": {"batch": batch}, "order": order, "user_id": "u", "limit": 40}
        for query in ("valve 3 checked", "greasd")
        for batch, order in ((7, None), ({"gt": 27}, "oldest"))
    ]
    narrowed = [log.search(**search) for search in searches]
    monkeypatch.setattr(narrowing, "UNNARROWED_HITS", 10**9)
    assert narrowed == [log.search(**search) for search in searches]
    assert len(narrowed[0]["results"]) == 30


def test_most_hits_are_never_read(log, monkeypatch):
    log.users()
    log.search("valve", user_id="u")
    read, op = [], Log.op
    monkeypatch.setattr(Log, "op", lambda self, position: read.append(position) or op(self, position))
    assert log.search("valve checked", user_id="u", filters={"batch": "none"})["results"] == []
    assert len(set(read)) <= narrowing.UNNARROWED_HITS + 10
