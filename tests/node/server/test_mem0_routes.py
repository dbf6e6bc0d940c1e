"""The routes answer as Mem0's server does, and the further ones as `Memory` does."""

import pytest
from helpers import add, converge, holds, texts
from server_support import Site, ok

UNKNOWN_ID = "00000000-0000-4000-8000-000000000000"


@pytest.fixture
def memory(node):
    return node("a")


@pytest.fixture
def api(memory, tmp_path):
    return Site(memory, tmp_path / "a").client()


def listed(reply):
    return [note["memory"] for note in ok(reply)["results"]]


def test_a_note_from_first_to_last(api):
    said = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Pump 3 leaks.", "name": "Ada"}]
    (added,) = ok(api.post("/memories", json={"messages": said, "user_id": "u", "metadata": {"site": 1}}))["results"]
    path = f"/memories/{added['id']}"
    assert (added["event"], added["actor_id"]) == ("ADD", "Ada")
    assert ok(api.put(path, json={"text": "Pump 3 drips."})) == {"message": "Memory updated successfully!"}
    assert ok(api.get(path))["metadata"] == {"site": 1}
    for scope in ({"user_id": "u"}, {"filters": {"user_id": "u", "site": {"gte": 1}}}):
        assert listed(api.post("/search", json={"query": "pump", **scope})) == ["Pump 3 drips."]
    assert ok(api.delete(path)) == {"message": "Memory deleted successfully"}
    assert ok(api.get(path)) is None
    assert [event["event"] for event in ok(api.get(f"{path}/history"))] == ["ADD", "UPDATE", "DELETE"]


def test_null_clears_an_expiry_and_leaving_it_out_keeps_it(api, memory):
    path = f"/memories/{add(memory, 'Old news', expiration_date='2001-01-01')}"
    ok(api.put(path, json={"metadata": {"seen": True}}))
    assert listed(api.get("/memories?user_id=u")) == []
    assert listed(api.get("/memories?user_id=u&show_expired=true")) == ["Old news"]
    ok(api.put(path, json={"expiration_date": None}))
    assert listed(api.get("/memories?user_id=u")) == ["Old news"]


def test_listing_by_pages_and_of_everyone(api, memory):
    memory.add([f"note {number}" for number in range(25)], user_id="u", agent_id="bot")
    memory.add("an agent's", agent_id="bot", run_id="r")
    memory.add("a run's", run_id="r")
    assert len(listed(api.get("/memories?user_id=u"))) == 20
    assert listed(api.get("/memories?user_id=u&offset=23&top_k=5")) == ["note 1", "note 0"]
    everything = listed(api.get("/memories?top_k=100"))
    assert len(everything) == len(set(everything)) == 27
    totals = {(entity["type"], entity["id"]): entity["total_memories"] for entity in ok(api.get("/entities"))}
    assert totals == {("agent", "bot"): 26, ("run", "r"): 2, ("user", "u"): 25}


def test_deleting_a_scope_and_resetting(api, memory):
    for user in "uvw":
        add(memory, "A note", user)
    assert ok(api.delete("/memories?user_id=u")) == {"message": "All relevant memories deleted"}
    ok(api.delete("/entities/user/v"))
    assert [texts(memory, user) for user in "uvw"] == [[], [], ["A note"]]
    assert ok(api.post("/reset")) == {"message": "All memories reset"}
    assert listed(api.get("/memories")) == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/memories", '{"messages": "No scope"}', 400),
        ("POST", "/memories", '{"messages": 3, "user_id": "u"}', 422),
        ("POST", "/memories", '{"messages": "\\ud800", "user_id": "u"}', 400),
        ("POST", "/memories", '{"messages": "x", "user_id": "u", "metadata": {"n": NaN}}', 400),
        ("POST", "/memories", '{"messages": "x", "user_id": "u", "metadata": {"\\ud800": 1}}', 400),
        (
            "POST",
            "/memories",
            '{"messages": "x", "user_id": "u", "metadata": {"n": %s}}' % ("[" * 400 + "]" * 400),
            400,
        ),
        ("POST", "/memories", "[" * 100_000, 400),
        ("POST", "/memories", '{"messages": ', 422),
        ("POST", "/search", '{"query": " ", "user_id": "u"}', 400),
        ("POST", "/search", '{"query": "x", "user_id": "u", "threshold": NaN}', 422),
        ("POST", "/search", '{"query": "x", "filters": {"user_id": "u", "n": {"near": 1}}}', 400),
        ("POST", "/erase", "{}", 400),
        ("GET", "/memories?user_id=u&top_k=1001", None, 422),
        ("GET", "/memories/", None, 404),
        ("GET", "/facts?user_id=u&as_of=soon", None, 400),
        ("DELETE", "/memories", None, 400),
        ("DELETE", "/memories?user_id=u&user_id=v", None, 400),
        ("PUT", f"/memories/{UNKNOWN_ID}", '{"text": "x"}', 404),
        ("DELETE", f"/memories/{UNKNOWN_ID}", None, 404),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_requests(api, method, path, body, status):
    reply = api.request(method, path, content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == status
    assert reply.json()["detail"]
    assert reply.headers["X-Request-ID"]


def test_a_wrong_method_is_told_the_right_ones(api):
    reply = api.patch(f"/memories/{UNKNOWN_ID}")
    assert (reply.status_code, reply.headers["Allow"]) == (405, "DELETE, GET, PUT")


def test_facts_context_and_audit(api, memory):
    for text, timestamp in (("Pump 3 is in bay 2.", "2024-01-01"), ("Pump 3 is in bay 5.", "2024-06-01")):
        ok(api.post("/memories", json={"messages": text, "user_id": "u", "timestamp": timestamp}))
    (fact,) = ok(api.get("/facts?user_id=u&subject=pump 3"))
    assert fact["value"] == "bay 5"
    assert ok(api.get("/facts?user_id=u&as_of=2024-03-01"))[0]["value"] == "bay 2"
    assert ok(api.get("/about?user_id=u&entity=pump 3"))["facts"] == [fact]
    assert ok(api.get("/timeline?user_id=u")) == memory.timeline(user_id="u")
    assert ok(api.get(f"/audit/{fact['id']}"))["note"]["memory"] == "Pump 3 is in bay 5."
    assert "bay 5" in ok(api.post("/context", json={"query": "Where is pump 3?", "user_id": "u"}))["context"]
    stated = ok(api.post("/facts", json={"subject": "Ada", "relation": "likes", "value": "tea", "user_id": "u"}))
    ok(api.delete(f"/facts/{stated['id']}"))
    assert [fact["negated"] for fact in ok(api.get("/facts?user_id=u&subject=Ada"))] == [True]


def test_each_kind_of_conflict_can_be_settled(api, memory, node, stick):
    other, note = node("b"), add(memory, "Grease the winch.")
    converge(stick, memory, other)
    for side, number in ((memory, 1), (other, 2)):
        side.update(note, f"Grease winch {number}.", {"crew": [number]}, f"209{number}-01-01")
        add(side, f"Pump 3 is in bay {number}.")
    converge(stick, memory, other)
    conflicts = ok(api.get("/conflicts"))
    picked = {conflict["field"]: conflict["losers"][0] for conflict in conflicts}
    for conflict in conflicts:
        ok(api.post("/conflicts/resolve", json=conflict | {"value": picked[conflict["field"]]}))
    kept = memory.get(note)
    assert picked == {
        "memory": kept["memory"],
        "metadata.crew": kept["metadata"]["crew"],
        "expiration_date": kept["expiration_date"],
        "located_in": memory.facts(user_id="u", subject="pump 3")[0]["value"],
    }
    assert ok(api.get("/conflicts")) == []
    assert api.post("/conflicts/resolve", json=conflicts[0] | {"value": "late"}).status_code == 404


def test_erasing_leaves_no_text(api, memory, tmp_path):
    note, _ = add(memory, "The word is zanzibar."), add(memory, "Another is quixotic.", "v")
    assert ok(api.post("/erase", json={"memory_id": note}))["erased"] == 1
    assert ok(api.post("/erase", json={"user_id": "v"}))["erased"] == 1
    assert not holds(tmp_path / "a", "zanzibar")
    assert not holds(tmp_path / "a", "quixotic")


def test_metrics_count_by_route_and_name_no_note(api, memory):
    note = add(memory, "A note")
    ok(api.get(f"/memories/{note}"))
    metrics = api.get("/metrics").text
    assert 'mnemule_http_requests_total{method="GET",route="/memories/{memory_id}",status="200"} 1.0' in metrics
    assert "mnemule_notes 1.0" in metrics
    assert note not in metrics


def test_picking_a_denial_denies_again(api, memory, node, stick):
    other = node("b")
    memory.assert_fact("pump 3", "located_in", "bay 2", user_id="u", negated=True)
    other.assert_fact("pump 3", "located_in", "bay 2", user_id="u")
    converge(stick, memory, other)
    (conflict,) = ok(api.get("/conflicts"))
    ok(api.post("/conflicts/resolve", json=conflict | {"value": "not bay 2"}))
    assert ok(api.get("/conflicts")) == []
    assert [fact for fact in memory.facts(user_id="u") if not fact["negated"]] == []
