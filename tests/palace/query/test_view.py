"""What makes search quick must never change a result: the cache, reused views, directories. And the spare copies."""

import random

import pytest
from palace_support import NOW_MS, Log, hits, keys, note, publish, sentence

from mnemule.palace.index import Palace
from mnemule.palace.query import cache, visible_rows
from mnemule.palace.rank import finder
from mnemule.palace.segments import segment
from mnemule.palace.source import DAY_MS, Period
from mnemule.palace.vectors.space import Settings


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def palace(folder):
    return Palace(folder, publish)


def test_the_cache_keeps_64_queries_and_changes_no_result(palace, monkeypatch):
    ranked, rank = [], finder.rank
    monkeypatch.setattr(
        finder, "rank", lambda corpus, asked, *rest: ranked.append(asked.wording.text) or rank(corpus, asked, *rest)
    )
    log = Log().fill(600)
    everything = hits(palace, log, "pump")
    everything[0].signals.clear()
    assert hits(palace, log, "pump", limit=1)[0].signals["keywords"] > 0
    assert (hits(palace, log, "pump", limit=10), ranked) == (everything[:10], ["pump"])
    assert len(everything) > cache.CACHE_MAX_HITS
    assert hits(palace, log, "pump") == everything

    for others, is_kept in ((63, True), (64, False)):
        for n in range(others):
            hits(palace, log, f"valve {n}", limit=1)
        ranked.clear()
        assert (hits(palace, log, "pump", limit=10), not ranked) == (everything[:10], is_kept)
    added = log.add("pump")
    assert keys(palace, log, "pump")[0] == added


def test_the_cache_knows_when_yesterday_was(palace):
    log = Log()
    days = [log.add("oboe", time_ms=NOW_MS + day * DAY_MS) for day in (0, 50)]
    for key, day in zip(days, (0, 50), strict=True):
        yesterday = NOW_MS // DAY_MS + day
        assert keys(palace, log, "oboe yesterday", period=Period(yesterday, yesterday))[0] == key


def test_a_reused_view_ranks_as_a_new_one_does(palace, folder):
    chance, log = random.Random(3), Log()
    for run in range(30):
        log.fill(40, run=f"r{run}")
    for step in range(60):
        text = sentence(step) * chance.choice([1, 1, 40])
        fields = {"run": chance.choice([None, "r1", "r2", "new", f"n{step}"]), "time_ms": NOW_MS - (step > 45)}
        if step in (20, 30):
            log.put(step, None if step == 20 else note(text, **fields))
        else:
            log.add(text, **fields)
        found = hits(palace, log, "rusty pump valve")
        if step % 5 == 0:
            whole = Palace(folder.with_name(f"whole{step}"), publish)
            assert found == hits(whole, log, "rusty pump valve")


@pytest.mark.parametrize("directory_max_rows", [256, 3])
def test_one_of_many_users_gets_what_a_store_of_their_own_gives(palace, folder, monkeypatch, directory_max_rows):
    monkeypatch.setattr(visible_rows, "DIRECTORY_MAX_ROWS", directory_max_rows)
    shared, own = Log(), Log("own")
    for n in range(3500):
        user = f"user{n % (2 * segment.DIRECTORY_MIN_USERS + 1)}"
        text = sentence(n) * (1 + 40 * (n % 50 == 0))
        document = note(text, user=user, run=f"r{n % 3}", order=n, last_day=n % 7, time_ms=n)
        for log in (shared, own) if user == "user3" else (shared,):
            log.put(n % 3400, document)
        if n % 1100 == 0:
            palace.catch_up(shared.snapshot())
    alone = Palace(folder.with_name("own"), publish)
    for limits in ({}, {"run": "r1"}, {"today": 3}, {"until_ms": 2000}):
        for query in ("rusty pump", "antena"):
            assert hits(palace, shared, query, user="user3", **limits) == hits(
                alone, own, query, user="user3", **limits
            )
    assert hits(palace, shared, "pump", user="nobody") == []


def test_a_misspelling_finds_every_one_of_many_equal_notes(palace):
    log = Log()
    wanted = [log.add("Donaudampfschifffahrtsgesellschaft") for _ in range(150)]
    assert sorted(keys(palace, log, "donaudampfschiffahrtsgesellschaft")) == wanted


def flip(path, *places):
    data = bytearray(path.read_bytes())
    for place in places:
        data[place] ^= 0xFF
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "entries_read"),
    [
        (lambda copies: flip(copies[0], 9000), 0),
        (lambda copies: flip(copies[2], 9000), 0),
        (lambda copies: copies[0].unlink(), 0),
        (lambda copies: [flip(copy, n, 9000 + n, -1 - n) for n, copy in enumerate(copies)], 0),
        (
            lambda copies: [
                flip(copies[0], 50),
                flip(copies[1], 60),
                copies[2].write_bytes(copies[2].read_bytes()[:-99]),
            ],
            0,
        ),
        (lambda copies: [flip(copy, 9000) for copy in copies], 1100),
    ],
    ids=["first", "spare", "missing", "all three, in one page", "two and a short one", "the same bit in all"],
)
def test_three_copies_mend_each_other(folder, damage, entries_read):
    def opened():
        return Palace(folder, publish, lambda: Settings(redundancy=True))

    log = Log().fill(1100)
    expected = hits(opened(), log, "rusty pump")
    copies = sorted(folder.glob("*.seg*"))
    sound = copies[0].read_bytes()
    damage(copies)
    assert opened().verify(log.snapshot()) or not copies[0].exists()
    log.read = 0
    assert (hits(opened(), log, "rusty pump"), log.read) == (expected, entries_read)
    assert [copy.read_bytes() for copy in copies] == [sound] * 3


def test_spares_are_purged_too_and_go_when_no_longer_wanted(folder):
    palace, log = Palace(folder, publish, lambda: Settings(redundancy=True)), Log()
    secret = log.add("zanzibar")
    palace.catch_up(log.fill(1100).snapshot())
    log.put(secret, None)
    palace.purge(log.snapshot())
    assert [b"zanzibar" in copy.read_bytes() for copy in folder.glob("*.seg*")] == [False] * 3
    keys(Palace(folder, publish), log, "pump")
    assert len(list(folder.glob("*.seg*"))) == 1
