"""What a reader can't see has no say in their search, and what they can see is found."""

import zlib
from datetime import UTC, datetime

import numpy as np
import pytest

from mnemule import Memory
from mnemule.crdt.edits import TEXT, Edit, Origin
from mnemule.node.core.items import id_text
from mnemule.palace import index
from mnemule.trace.write.seal import seal

QUERIES = ("zeppelin", "pump valve", "compressor")


def scored(memory, query, **scope):
    return [(hit["memory"], hit["score"]) for hit in memory.search(query, user_id="u", **scope)["results"]]


def texts(memory, query, **scope):
    return [text for text, _ in scored(memory, query, **scope)]


@pytest.mark.parametrize("count", [30, index.SEAL_MIN_ENTRIES])
@pytest.mark.parametrize("wall", ["sandbox", "project"])
def test_notes_behind_a_wall_steer_no_search(tmp_path, wall, count):
    with Memory(tmp_path, sandbox=wall == "sandbox") as memory:
        reader, writer = (memory, memory) if wall == "sandbox" else map(memory.in_project, "xy")
        agent = {"agent_id": "x"} if wall == "sandbox" else {}
        reader.add("Lunch was soup.", user_id="u", run_id="r")
        reader.add(["The pump is loud.", "The valve is loud.", "The compresor is loud."], user_id="u")
        before = [scored(reader, query) for query in QUERIES]
        writer.add("The zeppelin landed.", user_id="u", run_id="r", **agent)
        writer.add(["A compressor.", *(f"pump {number}" for number in range(count))], user_id="u", **agent)
        assert [scored(reader, query) for query in QUERIES] == before
        assert texts(writer, "zeppelin", **agent) == ["The zeppelin landed."]


def test_a_promoted_note_is_found(tmp_path):
    with Memory(tmp_path, sandbox=True) as memory:
        [note] = memory.add("The zeppelin landed.", user_id="u", agent_id="x")["results"]
        assert texts(memory, "zeppelin") == []
        memory.promote(note["id"])
        assert texts(memory, "zeppelin") == ["The zeppelin landed."]


def test_a_reader_outside_any_project_is_answered_by_the_facts_of_each(tmp_path):
    with Memory(tmp_path) as memory:
        memory.in_project("x").add("I work at Acme.", user_id="u")
        memory.in_project("y").add("I work at Bexmoor.", user_id="u")
        assert sorted(texts(memory, "Who is my employer?")) == ["I work at Acme.", "I work at Bexmoor."]
        assert texts(memory.in_project("x"), "Who is my employer?") == ["I work at Acme."]


def january():
    return datetime(2026, 1, 10, tzinfo=UTC).timestamp()


def june():
    return datetime(2026, 6, 10, tzinfo=UTC).timestamp()


def episode(memory, text):
    node, edit = memory._node, Edit({TEXT: text}, origin=Origin("u"))
    return id_text(node.write(lambda writer: writer.add(node.fleet(), seal(edit), episodic=True)).id)


def fill_with_a_kept_and_a_fleeting_episode(memory):
    memory.add("first", user_id="u")
    memory.update(episode(memory, "car"), metadata={"pinned": True})
    episode(memory, "compressor")
    memory.add(["compresor", *(f"note {number}" for number in range(40))], user_id="u")


def test_another_opener_follows_a_dropped_month(tmp_path):
    with Memory(tmp_path, clock=january) as memory:
        fill_with_a_kept_and_a_fleeting_episode(memory)
        assert texts(memory, "car") == ["car"]
        with Memory(tmp_path, clock=june) as other:
            assert other.retain(max_age_days=30)["months"]
            expected = scored(other, "compressor")
        assert texts(memory, "car") == ["car"]
        assert scored(memory, "compressor") == expected != []


def test_a_kept_episode_gets_its_vector_back_after_its_month_is_dropped(tmp_path):
    def encode(notes):
        seeds = (zlib.crc32(text.replace("vehicle", "car").encode()) for text in notes)
        return [np.random.default_rng(seed).normal(size=64) for seed in seeds]

    with Memory(tmp_path, clock=january) as memory:
        fill_with_a_kept_and_a_fleeting_episode(memory)
    with Memory(tmp_path, clock=january, encoder=encode) as memory:
        memory.reindex()
    with Memory(tmp_path, clock=june, encoder=encode) as memory:
        assert memory.retain(max_age_days=30)["months"]
    with Memory(tmp_path, clock=june, encoder=encode) as memory:
        memory.reindex(pending_only=True)
        assert (texts(memory, "vehicle")[:1], memory.status()["index"]["pending"]) == (["car"], 0)
