import asyncio
import json
import re
import threading

import pytest
from helpers import ROOT, add, texts

from mnemule import AsyncMemory, ValidationError

# Recorded from mem0ai 2.2.1 on invented notes.
CALLS = json.loads((ROOT / "tests/data/mem0-calls.json").read_text("utf-8"))["calls"]
# What Mem0 refuses or ignores and we accept, the quirks of its backend, and a cut on its mock scores.
DIFFERENT = {18, 25, 27, 32, 33, 34, 38, 39, 40}


def assert_covers(got, want, ids):
    if isinstance(want, dict):
        for key in want.keys() - {"score"}:
            assert_covers(got[key], want[key], ids)
    elif isinstance(want, list):
        for pair in zip(got, want, strict=True):
            assert_covers(*pair, ids)
    elif isinstance(want, str) and re.fullmatch(r"<id\d+>", want):
        assert ids.setdefault(want, got) == got
    elif want not in ("<timestamp>", "<history-id>"):
        assert got == want


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def replay(call_method):
    ids = {}
    for call in (call for call in CALLS if call["n"] not in DIFFERENT):
        args = [ids.get(arg, arg) if isinstance(arg, str) else arg for arg in call["args"]]
        if "raises" in call:
            with pytest.raises(ValidationError if "error_code" in call else ValueError) as caught:
                call_method(call["method"], *args, **call["kwargs"])
            assert "error_code" not in call or caught.value.error_code == call["error_code"]
            continue
        got, want = call_method(call["method"], *args, **call["kwargs"]), call["returns"]
        if call["method"] == "search":  # Mem0's also returns the notes that have nothing to do with the query.
            want = {"results": [item for item in want["results"] if words(item["memory"]) & words(args[0])]}
        elif call["method"] == "get_all":  # Mem0's has no order.
            got["results"].sort(key=lambda item: item["id"])
            want = {"results": sorted(want["results"], key=lambda item: ids[item["id"]])}
        assert_covers(got, want, ids)


def test_recorded_calls(node):
    memory = node("a")
    replay(lambda name, *args, **kwargs: getattr(memory, name)(*args, **kwargs))


def test_recorded_calls_awaited(tmp_path):
    memory = AsyncMemory(tmp_path / "a")

    def call(name, *args, **kwargs):
        result = getattr(memory, name)(*args, **kwargs)
        return result if name == "close" else asyncio.run(result)

    replay(call)


def test_the_calls_of_1x(node):
    memory = node("a")
    memory.add([f"Pump {n} is oiled." for n in range(30)], user_id=7, metadata={"site": "ridge"}, infer=False)
    assert len(memory.get_all(user_id="7")["results"]) == 30
    assert len(memory.get_all(filters={"user_id": "7"})["results"]) == 20
    (hit,) = memory.search("pump", user_id="7", limit=1, filters={"site": "ridge"}, rerank=True)["results"]
    memory.update(memory_id=hit["id"], data="Sold.")
    assert memory.get(memory_id=hit["id"])["memory"] == "Sold."
    with pytest.raises(ValidationError) as caught:
        memory.search("pump")
    assert caught.value.error_code == "VALIDATION_001"


def test_expiry_hides_a_note_until_it_is_cleared(node):
    memory = node("a")
    permit = add(memory, "The permit is valid.", expiration_date="2001-01-01")
    assert memory.search("permit", user_id="u")["results"] == texts(memory) == []
    assert memory.get(permit)["expiration_date"] == "2001-01-01"
    memory.update(permit, expiration_date=None)
    assert texts(memory) == ["The permit is valid."]


def test_what_is_not_a_message_is_skipped_unless_it_is_all_there_is(node, caplog):
    memory, call = node("a"), {"type": "function_call", "name": "stop"}
    image = {"role": "user", "content": {"type": "image_url", "image_url": {"url": "a.png"}}}
    memory.add([call, image, {"role": "user", "content": "Stop it."}], user_id="u")
    assert texts(memory) == ["Stop it."]
    assert "message 1" in caplog.text
    with pytest.raises(ValidationError, match="content"):
        memory.add([call], user_id="u")


def test_async_calls_run_together_and_off_the_loop(tmp_path):
    threads = set()

    def clock():
        threads.add(threading.current_thread())
        return 1_800_000_000.0

    async def work():
        async with await AsyncMemory.from_config({"path": tmp_path / "a"}) as a:
            async with AsyncMemory(tmp_path / "b", key=await a.fleet_key(), clock=clock) as b:
                threads.clear()
                await asyncio.gather(*(b.add(f"Pump {n}.", user_id="u", metadata={"n": n}, llm=None) for n in range(8)))
                assert threading.current_thread() not in threads
                await a.sync(b)
            return await a.search("pump", filters={"user_id": "u"}, metadata_filters={"n": 3})

    assert [hit["memory"] for hit in asyncio.run(work())["results"]] == ["Pump 3."]
