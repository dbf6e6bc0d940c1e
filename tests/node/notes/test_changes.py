import json
from datetime import date, datetime
from uuid import UUID

import pytest
from helpers import add, converge, hits, holds, texts

from mnemule import Memory, NotFoundError, RefusedError, UsageError, ValidationError


def test_each_message_becomes_a_note_in_order(node):
    messages = [
        "plain",
        {"role": "system", "content": "left out"},
        {"role": "user", "content": "  "},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "assistant", "content": [{"type": "text", "text": "parts"}, {"type": "image_url"}], "name": "bot"},
    ]
    added = node("a").add(messages, user_id="u")["results"]
    assert [(row["memory"], row["role"], row["actor_id"]) for row in added] == [
        ("plain", "user", None),
        ("parts", "assistant", "bot"),
    ]
    assert UUID(added[0]["id"]).version == 4


@pytest.mark.parametrize("text", ["nul\0byte", " spaces \r\n", "\x1b[31m", "🐦 שלום", "x" * 1_000_000], ids=range(5))
def test_text_comes_back_verbatim_on_another_node(node, stick, text):
    a, b = node("a"), node("b")
    note = add(a, text)
    converge(stick, a, b)
    assert b.get(note)["memory"] == text


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("2020-01-02T03:04:05+02:00", "2020-01-02T03:04:05+02:00"),
        ("2020-01-02 03:04:05.5z", "2020-01-02T03:04:05.500000+00:00"),
        ("1931-05-06", "1931-05-06T00:00:00+00:00"),
        (date(2020, 1, 2), "2020-01-02T00:00:00+00:00"),
        (datetime(2020, 1, 2, 3), "2020-01-02T03:00:00+00:00"),
        (86_400, "1970-01-02T00:00:00+00:00"),
    ],
)
def test_a_given_time_is_kept(node, given, shown):
    a = node("a")
    assert a.get(add(a, "x", timestamp=given))["created_at"] == shown


def nested(depth):
    return {"k": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        (["fine", "lone \ud800"], {}, "surrogate"),
        (["fine", "x" * 5_000_000], {}, "limit"),
        (["fine", {"content": 7}], {}, "must be text"),
        ("x", {"timestamp": "01/02/2024"}, "ISO 8601"),
        ("x", {"timestamp": float("nan")}, "ISO 8601"),
        ("x", {"metadata": {"n": float("inf")}}, "JSON"),
        ("x", {"metadata": {"n": 2**70}}, "64 bits"),
        ("x", {"metadata": {"n": b"bytes"}}, "bytes"),
        ("x", {"metadata": nested(40)}, "nested"),
        ("x", {"agent_id": " "}, "agent_id is blank"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(node, messages, options, cause):
    a = node("a")
    with pytest.raises(UsageError, match=cause):
        a.add(messages, user_id="u", **options)
    assert a.status()["ops"] == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda a: a.add("x"),
        lambda a: a.search("x"),
        lambda a: a.get_all(filters={"site": "ridge"}),
        lambda a: a.delete_all(),
        lambda a: a.facts(),
    ],
)
def test_a_call_without_a_scope_is_refused(node, call):
    with pytest.raises(ValidationError) as caught:
        call(node("a"))
    assert caught.value.error_code == "VALIDATION_001"


@pytest.mark.parametrize("options", [{"durability": "none"}, {"key": "secret"}, {"name": ""}, {"name": "x" * 65}])
def test_a_bad_option_makes_no_store(tmp_path, options):
    with pytest.raises(UsageError):
        Memory(tmp_path / "a", **options)
    assert not (tmp_path / "a").exists()


def test_only_an_exact_lone_undated_repeat_is_a_noop(node):
    a = node("a")
    first = add(a, "Gate checked.")

    def event(messages="Gate checked.", user_id="u", **options):
        return a.add(messages, user_id=user_id, **options)["results"][0]["event"]

    assert (event(), add(a, "Gate checked.")) == ("NOOP", first)
    others = [event(infer=False), event(timestamp="2020-01-01"), event(["Gate checked."] * 2), event("gate checked.")]
    assert {*others, event(user_id="v"), event(run_id="r"), event(metadata={"k": 1})} == {"ADD"}


def test_a_repeat_outlives_a_concurrent_delete(node, stick):
    a, b = node("a"), node("b")
    note = add(a, "Gate checked.")
    converge(stick, a, b)
    a.delete(note)
    assert b.add("Gate checked.", user_id="u")["results"][0]["event"] == "NOOP"
    converge(stick, a, b)
    assert texts(a) == ["Gate checked."]


def test_history_keeps_every_version_and_who_wrote_it(node, stick):
    a, b = node("a"), node("b", clock=lambda: 0.0)
    note = add(a, "one", metadata={"keep": 1})
    converge(stick, a, b)
    b.update(note, "two", metadata={"more": [1, {"x": None}]})
    assert (b.get(note)["metadata"], b.get(note)["provenance"]["node"]) == ({"keep": 1, "more": [1, {"x": None}]}, "b")
    b.delete(note)
    converge(stick, b, a)
    assert [(row["event"], row["old_memory"], row["new_memory"], row["node"]) for row in a.history(note)] == [
        ("ADD", None, "one", "a"),
        ("UPDATE", "one", "two", "b"),
        ("DELETE", "two", None, "b"),
    ]
    with pytest.raises(NotFoundError, match="not found"):
        a.update(note, "three")


def test_concurrent_values_have_one_winner_until_someone_writes_over_both(node, stick):
    a, b = node("a", clock=lambda: 1.8e9), node("b", clock=lambda: 1.8e9 + 1)
    note = add(a, "five")
    converge(stick, a, b)
    a.update(note, "six", metadata={"ok": 1, "same": "x"})
    b.update(note, "four", metadata={"ok": True, "same": "x"})
    converge(stick, a, b)
    assert a.conflicts() == b.conflicts()
    assert {c["field"]: sorted(map(str, [c["winner"], *c["losers"]])) for c in a.conflicts()} == {
        "memory": ["four", "six"],
        "metadata.ok": ["1", "True"],
    }
    a.update(note, "five again")
    assert [c["field"] for c in a.conflicts()] == ["metadata.ok"]


def test_scopes_select_and_delete_all_takes_just_one(node):
    a = node("a")
    add(a, "user only")
    add(a, "agent", agent_id="scout")
    add(a, "run", agent_id="scout", run_id="r")
    add(a, "other", "v", agent_id="scout")

    def listed(**scope):
        return [note["memory"] for note in a.get_all(**scope)["results"]]

    assert listed(user_id="u") == ["run", "agent", "user only"]
    assert listed(agent_id="scout", limit=2) == ["other", "run"]
    assert listed(filters={"user_id": {"in": ["v"]}}) == ["other"]
    a.delete_all(user_id="u", agent_id="scout")
    assert (listed(user_id="u"), listed(agent_id="scout")) == (["user only"], ["other"])
    assert a.users() == [{"user_id": "u", "notes": 1}, {"user_id": "v", "notes": 1}]


def test_an_expired_note_and_its_facts_are_hidden_until_asked_for(node):
    now = [1_800_000_000.0]
    a = node("a", clock=lambda: now[0])
    note = add(a, "Pump 3 is in bay 2.", expiration_date="2027-01-15")
    assert len(hits(a, "pump")) == len(a.facts(user_id="u")) == 1
    now[0] += 86_400
    assert hits(a, "pump") == texts(a) == a.facts(user_id="u") == []
    assert hits(a, "pump", show_expired=True) == [a.get(note)["memory"]]
    a.update(note, expiration_date=None)
    assert len(texts(a)) == 1


def test_search_explains_scores_and_respects_threshold_and_time(node):
    a = node("a")
    add(a, "The diesel pump hums.", timestamp="2025-01-01")
    add(a, "A pump of some other kind stood about.", timestamp="2025-06-01T10:00:00")
    best, other = a.search("diesel pump", user_id="u", explain=True)["results"]
    assert 1 >= best["score"] == pytest.approx(sum(best["score_details"]["signals"].values()))
    assert hits(a, "diesel pump", threshold=(best["score"] + other["score"]) / 2) == [best["memory"]]
    assert [len(hits(a, "pump", as_of=day)) for day in ("2024-12-31", "2025-05-31", "2025-06-01")] == [0, 1, 2]


def test_an_id_can_be_shortened_while_it_is_unambiguous(node):
    a = node("a")
    ids = [row["id"] for row in a.add([str(n) for n in range(40)], user_id="u")["results"]]
    assert a.complete_id(ids[0][:11].upper()) == ids[0]
    with pytest.raises(UsageError, match="ids start with"):
        a.complete_id(max("0123456789abcdef", key=[i[0] for i in ids].count))
    with pytest.raises(NotFoundError):
        a.complete_id("zz")


def test_an_export_has_history_and_erasures_but_no_erased_text(node, tmp_path):
    a = node("a")
    a.delete(add(a, "deleted\u2028text"))
    a.erase(erased := add(a, "Quillfeather"))
    a.export(tmp_path / "out.jsonl")
    header, erasure, note = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert header == {"type": "mnemule-export", "format": 1, "digest": a.digest()}
    assert (note["memory"], note["deleted"], len(note["history"])) == ("deleted\u2028text", True, 2)
    assert (erasure["notes"], holds(tmp_path, "Quillfeather")) == ([erased], False)
    with pytest.raises(UsageError, match="outside the store"):
        a.export(tmp_path / "a" / "format")
    with pytest.raises(RefusedError, match="holds a fleet key"):
        a.export(tmp_path / "a" / "keys")


def test_mem0s_lesser_arguments(node):
    a = node("a")
    note = add(a, "Bleed the pump first.", agent_id="fitter", memory_type="procedural_memory")
    with pytest.warns(UserWarning, match="version"):
        (hit,) = a.search("pump", user_id="u", explain=True, version="v2")["results"]
    assert (hit["id"], hit["metadata"]) == (note, {"memory_type": "procedural_memory"})
    assert hit["score_details"]["final_score"] == hit["score"] > hit["score_details"]["bm25_score"] > 0
