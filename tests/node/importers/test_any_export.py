"""Whatever `export` writes, `import` takes."""

import tempfile
from datetime import datetime
from pathlib import Path

import pytest
from helpers import add, holds, texts
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemule import Memory
from mnemule.node.base.arguments import NOTE_MAX_BYTES
from mnemule.node.importers import json_stream

FORMS = ["jsonl", "csv", "md"]
KEPT = ("id", "memory", "metadata", "created_at", "role", "user_id", "agent_id", "run_id", "actor_id", "project")
AWKWARD = ["\r", "\n", "\r\n", "\0", "\x1b", "\x85", "\u2028", "\ufeff", "`", "```", '"', "'", ",", ";", "=", "\t", " "]
AWKWARD += ["\\", "## ", "### ", "```text\n", "é", "😀", "a", "id", "memory", "{", "#", "//", "007", "|", ", id `"]

awkward = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=8).map("".join)
filled = awkward.filter(str.strip)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(-1e300, 1e300) | awkward,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(awkward, inner, max_size=2),
    max_leaves=3,
)
times = ["0001-01-02T00:00:00+14:00", "1970-01-01", "2026-03-01T10:00:00.000001-03:30", "9999-12-30T23:59:59+00:00"]
messages = st.fixed_dictionaries(
    {"content": filled, "role": st.sampled_from(["user", "tool"]) | filled},
    optional={"name": filled, "timestamp": st.sampled_from(times)},
)
calls = st.fixed_dictionaries(
    {"messages": messages, "run_id": filled},
    optional={
        "user_id": filled,
        "agent_id": filled,
        "metadata": st.dictionaries(awkward | st.sampled_from(["results", "hash", "project"]), values, max_size=3),
        "expiration_date": st.sampled_from(["2001-01-01", "9999-12-31"]),
    },
)


def shown(memory, note_id):
    note = memory.get(note_id)
    if note:  # One moment has two spellings when its microseconds are zero.
        note["created_at"] = datetime.fromisoformat(note["created_at"]).isoformat()
    return note and {field: note.get(field) for field in (*KEPT, "expiration_date")}


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=30)
@given(st.lists(calls, max_size=4))
def test_any_note_comes_back_as_it_was(form, added):
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory(Path(folder, "a"), durability="normal") as a,
        Memory(Path(folder, "b"), durability="normal") as b,
    ):
        ids = [a.add(**call, infer=False)["results"][0]["id"] for call in added]
        a.export(path := Path(folder, f"all.{form}"))
        assert b.import_from(path)["skipped"] == []
        assert [shown(b, note_id) for note_id in ids] == [shown(a, note_id) for note_id in ids]


@pytest.mark.parametrize("form", FORMS)
def test_the_largest_text_with_more_metadata_than_an_op_holds(node, tmp_path, form):
    a, b = node("a", durability="normal"), node("b", durability="normal")
    note = add(a, '";=' + "x" * (NOTE_MAX_BYTES - 3), infer=False)
    for number in range(36):
        a.update(note, metadata={f"key {number}": "y" * 250_000})
    a.export(path := tmp_path / f"all.{form}")
    assert b.import_from(path)["skipped"] == []
    assert shown(b, note) == shown(a, note)
    before = b.digest()
    assert (b.import_from(path)["known"], b.digest()) == (1, before)


def test_a_history_may_be_longer_than_any_record(node, tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "RECORD_MAX_CHARS", 300_000)
    a, b = node("a"), node("b")
    ids = [add(a, f"Note {number}", metadata={"history": [1]}) for number in range(3)]
    for number in range(12):
        a.update(ids[1], f'Version {number} "' + "x" * 100_000)
    a.export(tmp_path / "all.jsonl")
    assert b.import_from(tmp_path / "all.jsonl")["skipped"] == []
    assert [shown(b, note) for note in ids] == [shown(a, note) for note in ids]


@pytest.mark.parametrize("form", FORMS)
def test_a_borrowed_name_comes_back_and_can_still_be_erased(node, tmp_path, form):
    a, b = node("a"), node("b")
    said = ["My doctor is Quillfeather.", "She lives in Leeds.", "I have a cat.", "I like tea.", "Scratch that."]
    named, *_ = [add(a, text) for text in said]
    a.export(path := tmp_path / f"all.{form}")
    b.import_from(path)
    for memory in (a, b):
        assert [f["value"] for f in memory.facts(user_id="u") if not f["negated"]] == ["Leeds", "Quillfeather", "cat"]
    b.erase(named)
    assert (texts(b), holds(tmp_path / "b", "Quillfeather")) == (sorted(said[1:]), False)


def test_a_markdown_export_that_was_resaved_or_cut_short_gives_what_is_there(node, tmp_path):
    a, b = node("a"), node("b")
    a.add(["One\nand a half.", "Two."], user_id="u")
    a.export(path := tmp_path / "all.md")
    path.write_bytes(path.read_bytes().partition(b"Two")[0].replace(b"\n", b"\r\n"))
    assert [skip["reason"] for skip in b.import_from(path)["skipped"]] == ["the file is cut short"]
    assert texts(b) == ["One\nand a half."]
