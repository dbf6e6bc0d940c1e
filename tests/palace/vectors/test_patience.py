"""How long searches wait for vectors, and what they do meanwhile."""

from types import SimpleNamespace

import pytest
from helpers import hits
from palace_support import sentence

from mnemule.palace.vectors import backlog, patience, rush
from mnemule.palace.vectors.patience import RESERVE_SECONDS, Patience

SEARCH_WAIT_SECONDS = 1.0


@pytest.fixture(autouse=True)
def usual_wait(monkeypatch):
    monkeypatch.setattr(patience, "SEARCH_WAIT_SECONDS", SEARCH_WAIT_SECONDS)


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=1000.0)
    monkeypatch.setattr(patience, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return now


def test_searches_in_a_row_use_up_the_reserve_and_it_comes_back(clock):
    reserve, waited = Patience(), 0
    while allowed := reserve.allowance():
        reserve.spend(allowed, in_vain=False)
        waited += allowed
    assert waited == RESERVE_SECONDS
    clock.seconds += 60
    assert reserve.allowance() == SEARCH_WAIT_SECONDS


def test_after_a_wait_in_vain_the_next_search_does_not_wait(clock):
    reserve = Patience()
    reserve.spend(SEARCH_WAIT_SECONDS, in_vain=True)
    clock.seconds += 10
    assert reserve.allowance() == 0


@pytest.mark.usefixtures("minilm")
def test_with_a_long_backlog_a_search_encodes_the_likeliest_notes_itself(node, monkeypatch):
    monkeypatch.setattr(backlog.Backlog, "wake", lambda self: 0)
    ticks = iter(range(10**6))
    monkeypatch.setattr(rush, "time", SimpleNamespace(monotonic=lambda: next(ticks) * SEARCH_WAIT_SECONDS / 12))
    a = node("a", encoder="minilm")
    oldest = ["The river bank has eroded.", "My bank froze the savings account.", "My car would not start."]
    a.add([*oldest, *map(sentence, range(300)), "The truck has a flat tyre."], user_id="u", infer=False)
    assert hits(a, "bank money")[0] == oldest[1]
    assert hits(a, "vehicle")[0] == "The truck has a flat tyre."
    assert oldest[2] not in hits(a, "vehicle")
    assert a.status()["index"]["pending"] == 304
