import copy
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from importing_support import chatgpt_conversation, counts, json_lines, notes, said, saved, skipped_lines

from mnemule import UsageError
from mnemule.node.importers.json_stream import entries

RECORDS = [
    {"text": "The café pump leaks.", "user_id": "u", "created_at": "2024-03-15T10:30:00Z", "site": "ridge"},
    {"content": "Oil it.", "metadata": {"user_id": "u", "n": 3}},
]
CLEAN = json_lines(*RECORDS)


def test_every_way_to_save_json_gives_the_same_notes(node, tmp_path):
    memory = node("a")
    memory.import_from(saved(tmp_path / "clean.jsonl", CLEAN))
    assert [note["metadata"] for note in notes(memory)] == [{"site": "ridge"}, {"n": 3}]
    forms = [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n \n", ",\n", "")),
        f"// exported\n```json\n{CLEAN}```",
        CLEAN.replace("T10:30:00Z", " 11:30:00+0100").replace("user_id", "userId", 1),
        CLEAN.replace('"n": 3', '"n": 3.0, "missing": NaN'),
        json.dumps(RECORDS),
        json.dumps({"version": 1, "notes": RECORDS}, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ]
    for content in forms:
        for name in ("saved.jsonl", "saved.txt"):
            assert counts(memory.import_from(saved(tmp_path / name, content))) == (0, 2, 0), content


def test_bad_lines_are_named_and_the_rest_goes_in(node, tmp_path):
    lines = [
        "not JSON",
        '{"text": "One."}',
        '{"text":',
        '{"text": "Two."}',
        '{"text": 7}',
        '{"text": "x", "n": 1e999}',
        '{"text": "\\ud800"}',
        '{"text": "x", "date": "soon"}',
        '{"text": "x", "deep": ' + "[" * 5000,
        '["a list"',
        '{"text": "Three."}',
        '{"text": "cut',
    ]
    memory = node("a")
    report = memory.import_from(saved(tmp_path / "notes.jsonl", "\n".join(lines)), "u")
    assert said(memory) == ["One.", "Two.", "Three."]
    assert skipped_lines(report) == [1, 3, 5, 6, 7, 8, 9, 10, 12]


def test_a_broken_element_of_a_list_costs_only_itself(node, tmp_path):
    content = json.dumps([{"text": text, "tags": [{"a": 1}]} for text in ("One.", "Two.", "Three.")], indent=2)
    report = node("a").import_from(saved(tmp_path / "a.json", content.replace('"Two."', "Two.")), "u")
    assert (report["added"], skipped_lines(report)) == (2, [10])


@pytest.mark.parametrize("cut", [1, 5])
def test_a_list_that_is_cut_short_says_so(node, tmp_path, cut):
    report = node("a").import_from(saved(tmp_path / "a.json", json.dumps(RECORDS)[:-cut]))
    assert report["added"] >= 1
    assert len(report["skipped"]) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"entities": []},
        {"items": [{"a": 1}]},
        {"type": "idea", "sessionId": "s"},
        {"uuid": "1", "name": "a", "labels": []},
        {"time": 35},
    ],
)
def test_a_note_is_not_lost_for_resembling_another_format(node, tmp_path, fields):
    assert counts(node("a").import_from(saved(tmp_path / "a.jsonl", json_lines(fields | {"body": "One."})), "u")) == (
        1,
        0,
        0,
    )


def test_no_depth_of_nesting_ends_the_import(node, tmp_path):
    lines = [
        f'{{"text": "x", "{key}": {"[" * depth}{"]" * depth}}}' for depth in range(800, 1000) for key in ("a", "date")
    ]
    assert counts(node("a").import_from(saved(tmp_path / "a.jsonl", "\n".join(lines)), "u")) == (0, 0, len(lines))


def test_an_outer_object_lends_its_user(node, tmp_path):
    memory = node("a")
    memory.import_from(saved(tmp_path / "a.json", '{"user_id": "ines", "memories": [{"memory": "Tea."}]}'), "u")
    assert said(memory, "ines") == ["Tea."]


@pytest.mark.parametrize("name", ["a.json", "a.txt", "a.md", "a.csv"])
@pytest.mark.parametrize("content", ['{"name": "app", "description": "A tool"}', '[{"x": 1}]', '["a", "b"]'])
def test_unknown_json_is_never_taken_for_text(node, tmp_path, name, content):
    with pytest.raises(UsageError, match="unknown format"):
        node("a").import_from(saved(tmp_path / name, content), "u")


class Trickle(io.StringIO):
    """Ends each read at an awkward place."""

    def read(self, size):
        return super().read(min(size, 70_001))


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.text(), st.lists, max_leaves=5
)


@settings(max_examples=25, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=4), st.integers(139_900, 140_010), st.sampled_from([None, 1]))
def test_a_record_reads_alike_wherever_the_window_ends(values, padding, indent):
    records = [{"pad": "x" * padding, "values": values}, {"values": values}]
    assert [entry.value for entry in entries(Trickle(json.dumps(records, indent=indent)))] == records


SAMPLES = [
    chatgpt_conversation("c", ("user", ["Hello."], {"metadata": {}})),
    {"uuid": "c", "chat_messages": [{"sender": "human", "text": "Hi.", "content": [{"type": "text", "text": "Hi."}]}]},
    {"prompt_template": "Be brief.", "docs": [{"content": "A.", "filename": "a"}]},
    {"type": "user", "sessionId": "s", "timestamp": "2024-01-01", "message": {"id": "m", "content": "Hi."}},
    {"type": "entity", "name": "A", "entityType": "b", "observations": ["C"]},
    {"fact": "A b c.", "name": "B", "source_node_name": "A", "target_node_uuid": "c", "valid_at": "2024-01-01"},
    {"ids": ["a"], "documents": ["A."], "metadatas": [{"user_id": "u", "date": "2024-01-01"}]},
    {"id": "1", "memory": "A.", "hash": "h", "role": "user", "metadata": {"a": 1}, "expiration_date": "2030-01-01"},
    {"type": "note", "provenance": {}, "id": "1", "memory": "A.", "facts": [{"subject": "a", "relation": "b"}]},
    {"text": "A.", "user": "u", "role": "user", "date": "2024-01-01", "time": "10:00", "author": "A", "metadata": {}},
]


def mangled(value):
    """Each way to put a value of another type in one place."""
    yield from (None, True, -1e300, "", "?", [[]], {"?": {}})
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for part in mangled(value[key]):
            changed = copy.copy(value)
            changed[key] = part
            yield changed


@pytest.mark.parametrize("sample", SAMPLES)
def test_no_shape_of_a_record_ends_the_import(node, tmp_path, sample):
    report = node("a").import_from(saved(tmp_path / "a.jsonl", json_lines(sample, *mangled(sample))), "u")
    assert report["added"]
    assert all(skipped_lines(report))
