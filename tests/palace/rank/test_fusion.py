import random

import pytest
from palace_support import NOW_MS, Log, hits, keys, note, publish, sentence

from mnemule.palace.index import Palace
from mnemule.palace.rank import likeness
from mnemule.palace.source import DAY_MS, Period


@pytest.fixture
def palace(tmp_path):
    return Palace(tmp_path / "index", publish)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("明天下午去医院看牙", "医院"),
        ("バルブの交換は来週です。", "交換"),
        ("Ключи от склада у сторожа", "где ключ"),
        ("Depo İstanbul'da", "istanbul"),
        ("Clé du dépôt", "depot"),
        (r"Logs go to C:\srv\dryer\out.log", "srv/dryer"),
        ("Plate says KX-40417", "kx40417"),
        ("Plate says kx40417", "KX 40417"),
        ("Someone left the thermostat in the cellar far too high over the whole of the winter", "termostat"),
        ("Donaudampfschifffahrtsgesellschaft", "donaudampfschiffahrtsgesellschaft"),
        ("To be or not to be", "to be"),
    ],
)
def test_found_first(palace, text, query):
    log = Log().fill(200, run="chat")
    wanted = log.add(text)
    assert keys(palace, log, query)[0] == wanted


@pytest.mark.parametrize("query", ["marimba obsidian tungsten", "", "?!", "the", "qz"])
def test_an_unrelated_query_has_no_hits(palace, query):
    log = Log().fill(500, run="chat")
    log.add("👍")
    assert keys(palace, log, query) == []


def test_an_empty_log_has_no_hits(palace):
    assert keys(palace, Log(), "pump") == []


def test_the_end_of_a_long_note_counts_and_the_note_comes_once(palace):
    log = Log().fill(200)
    short = log.add("a cello")
    long = log.add(" ".join(map(sentence, range(2000))) + " The cello was restrung.")
    assert keys(palace, log, "cello restrung") == [long, short]
    assert keys(palace, log, "pump").count(long) == 1


def test_every_match_comes_once_in_order_with_its_signals(palace):
    log = Log().fill(3000)
    found = hits(palace, log, "pump")
    assert sorted(hit.key for hit in found) == [key for key in range(3000) if "pump" in sentence(key)]
    assert [hit.score for hit in found] == sorted((hit.score for hit in found), reverse=True)
    assert all(0 < hit.score <= 1 and hit.score == pytest.approx(sum(hit.signals.values())) for hit in found)
    assert min(found[0].signals["keywords"], found[0].signals["hologram"]) > 0


def test_scopes_do_not_leak_even_into_scores(palace):
    log = Log()
    mine = [log.add("oboe reed", user="ann"), log.add("oboe case", user="ann", agent="bot", run="r")]
    alone = hits(palace, log, "oboe reed", user="ann")
    others = [log.add("oboe", user=user, run="r") for user in ("an", "ann2", "", None)]
    assert hits(palace, log, "oboe reed", user="ann") == alone
    assert (
        keys(palace, log, "oboe", user=None, agent="bot") == keys(palace, log, "oboe", user="ann", run="r") == mine[1:]
    )
    assert keys(palace, log, "oboe", user="") == [others[2]]
    assert sorted(keys(palace, log, "oboe", user=None)) == mine + others


def test_expired_and_later_notes_are_left_out(palace):
    log = Log()
    expiring, old = log.add("oboe", last_day=10), log.add("oboe", time_ms=-5)
    assert sorted(keys(palace, log, "oboe", today=10)) == sorted(keys(palace, log, "oboe")) == [expiring, old]
    assert keys(palace, log, "oboe", today=11) == keys(palace, log, "oboe", until_ms=-5) == [old]


def test_a_question_brings_up_its_answer_only_within_a_conversation(palace):
    log = Log()
    question = log.add("Which instrument do you play?", run="talk")
    log.add("Nice weather", run="other")
    answer = log.add("The oboe, since school.", run="talk")
    alone = log.add("Which dessert do you like?")
    log.add("Trifle.")
    assert sorted(keys(palace, log, "instrument")) == [question, answer]
    assert keys(palace, log, "dessert") == [alone]


def test_an_exact_stand_alone_match_stays_first(palace):
    log = Log()
    for _ in range(5):
        log.add("Did I mention that our heron nest was empty last week?", run="talk")
    exact = log.add("heron nest")
    assert keys(palace, log, "heron nest")[0] == exact


def test_the_named_speaker_and_date_decide_between_equals(palace):
    log = Log()
    ann = log.add("I tuned the oboe", speaker="Ann Lee", time_ms=NOW_MS - 90 * DAY_MS)
    bob = log.add("I tuned the oboe", speaker="Bob")
    today = NOW_MS // DAY_MS
    assert (
        keys(palace, log, "Ann's oboe")
        == keys(palace, log, "oboe", period=Period(today - 106, today - 76))
        == [ann, bob]
    )
    assert keys(palace, log, "Bob's oboe") == keys(palace, log, "oboe", period=Period(today, today)) == [bob, ann]
    assert keys(palace, log, "Lee") == [ann]


def test_ranking_ignores_arrival_order_keys_segments_and_dead_versions(tmp_path):
    notes = [
        note(sentence(n % 900) * (1 + 30 * (n % 97 == 0)), run=f"r{n % 7}" if n % 3 else None, order=n, time_ms=n // 50)
        for n in range(2500)
    ]
    tidy, messy = Log("tidy"), Log("messy")
    for key, document in enumerate(notes):
        tidy.put(key, document)
    first, second = Palace(tmp_path / "a", publish), Palace(tmp_path / "b", publish)
    chance = random.Random(1)
    for key in range(400):
        messy.put(2**32 - 1 - key * 9, note("pump pump valve", run="r1"))
    for step, key in enumerate(chance.sample(range(2500), 2500)):
        messy.put(2**32 - 1 - key, notes[key])
        if step % 170 == 0:
            keys(second, messy, "pump", limit=1)
    for key in range(278, 400):
        messy.put(2**32 - 1 - key * 9, None)

    for query in ("pump", "rusty valve north", "antena"):
        mirrored = [hit._replace(key=2**32 - 1 - hit.key) for hit in hits(second, messy, query)]
        assert hits(first, tidy, query) == mirrored != []


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("When did I sell the goats?", "I sold the goats yesterday"),
        ("How many goats did I sell?", "I sold the goats, three"),
        ("Where did I sell the goats?", "I sold the goats in Tromso"),
    ],
)
def test_a_turn_with_the_kind_of_answer_asked_for_comes_first(palace, query, answer):
    log, endings = Log(), (" cheaply", " yesterday", ", three", " in Tromso")
    texts = {log.add(f"I sold the goats{end}", run=end): f"I sold the goats{end}" for end in endings}
    assert texts[keys(palace, log, query)[0]] == answer


def test_the_assistant_comes_first_only_when_asked_about(palace):
    log = Log()
    user, assistant = log.add("Oil the hinge"), log.add("Oil the hinge", role="assistant")
    assert keys(palace, log, "Can you tell me about the hinge?") == [user, assistant]
    assert keys(palace, log, "What did you say about the hinge?") == [assistant, user]


@pytest.mark.parametrize(("text", "query"), [("Proje sunucuda", "sunucu"), ("Yeni sunucu", "sunucudaki")])
def test_an_ending_that_no_stemmer_knows_is_overlooked(palace, text, query):
    log = Log().fill(50)
    wanted = log.add(text)
    assert keys(palace, log, query) == [wanted]


def test_importance_reorders_the_hits_and_adds_none(palace):
    log = Log()
    by_level = {level: log.add("the pump is leaking", importance=level) for level in (2, 5, 3, 1, 4)}
    log.add("order more coffee", importance=5)
    found = hits(palace, log, "the pump is leaking")
    assert [hit.key for hit in found] == [by_level[level] for level in (5, 4, 3, 2, 1)]
    assert all(0 < hit.score <= 1 and hit.score == pytest.approx(sum(hit.signals.values())) for hit in found)
    assert found[0].signals["importance"] > found[2].signals["importance"] > found[4].signals["importance"] == 0


def test_importance_does_not_outweigh_a_much_better_match(palace):
    log = Log()
    log.add("the pump needs paint", importance=5)
    exact = log.add("the north pump valve is leaking", importance=2)
    assert keys(palace, log, "north pump valve leaking")[0] == exact


@pytest.mark.parametrize("level", [3, 0, 6, -1, 2**40])
def test_a_neutral_or_impossible_importance_changes_no_score(palace, level):
    log = Log()
    log.add("the pump is leaking", importance=level)
    log.add("the pump is leaking")
    log.add("order more coffee", importance=5)
    first, second = hits(palace, log, "pump")
    assert first[1:] == second[1:]
    assert "importance" not in first.signals


def test_a_large_scope_ranks_a_shortlist_and_still_gives_every_hit(palace, monkeypatch):
    log = Log().fill(1500).fill(40, user="other").fill(700, run="r")
    misspelt = log.add("chlorinn pumpp")
    exact = log.add("chlorinator pump")
    log.put(7, None)
    scanned = keys(palace, log, "chlorinator pump")
    monkeypatch.setattr(likeness, "SCAN_MAX_ROWS", 1000)
    monkeypatch.setattr(likeness, "SHORTLIST_MIN_ROWS", 100)
    monkeypatch.setattr(likeness, "SHORTLIST_ROWS", 100)
    found = hits(palace, log, "pump chlorinator")
    assert sorted(hit.key for hit in found) == sorted(scanned)
    assert [hit.score for hit in found] == sorted((hit.score for hit in found), reverse=True)
    assert (found[0].key, found[0].signals["hologram"]) == (exact, pytest.approx(3 / 10.9))
    assert found[-1].key == misspelt


def test_the_words_of_a_request_count_for_little(palace):
    log = Log()
    request, route, can = map(log.add, ("Can you suggest a film?", "The coast route is long", "The oil can is empty"))
    assert keys(palace, log, "Can you suggest a route?")[0] == route
    assert keys(palace, log, "Can you suggest?")[0] == request
    assert keys(palace, log, "Where is the empty can?")[0] == can
