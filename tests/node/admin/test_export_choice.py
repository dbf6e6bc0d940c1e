import csv
import json

import pytest
from helpers import add, texts

from mnemule import UsageError


@pytest.fixture
def memory(node):
    memory = node("a")
    add(memory, "Old.", timestamp="2026-01-31T23:00:00Z", metadata={"zone": "north"})
    add(memory, "New.", timestamp="2026-02-01", run_id="r")
    memory.add("Hers.", user_id="ines", timestamp="2026-02-02", metadata={"zone": "north"})
    memory.erase(add(memory, "Gone."))
    return memory


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"user_id": "u"}, {"Old.", "New."}),
        ({"run_id": "r"}, {"New."}),
        ({"filters": {"zone": "north"}}, {"Old.", "Hers."}),
        ({"filters": {"user_id": "ines"}}, {"Hers."}),
        ({"until": "2026-01-31"}, {"Old."}),
        ({"user_id": "u", "since": "2026-02-01"}, {"New."}),
        ({"user_id": "nobody"}, set()),
    ],
)
def test_an_export_holds_only_what_was_chosen(memory, tmp_path, choice, expected):
    for path in (tmp_path / f"out.{form}" for form in ("csv", "md", "jsonl")):
        assert memory.export(path, **choice) == len(expected)
        content = path.read_text("utf-8")
        assert {text for text in ("Old.", "New.", "Hers.", "erasure") if text in content} == expected


@pytest.mark.parametrize("choice", [{"since": "soon"}, {"user_id": " "}, {"filters": {"a": {"near": 1}}}])
def test_a_bad_choice_writes_no_file(memory, tmp_path, choice):
    with pytest.raises(UsageError):
        memory.export(tmp_path / "out.csv", **choice)
    assert not (tmp_path / "out.csv").exists()


def test_the_node_is_a_column_and_neither_it_nor_a_site_becomes_metadata(memory, node, tmp_path):
    memory.export(tmp_path / "out.csv", run_id="r")
    assert [row["node"] for row in csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())] == ["a"]
    other = node("b", site="delta")
    other.import_from(tmp_path / "out.csv")
    assert [note["metadata"] for note in other.get_all(user_id="u")["results"]] == [None]


def test_a_page_takes_the_site_of_its_first_import_and_is_then_known(node, tmp_path):
    (tmp_path / "a.md").write_text("Oil it.")
    memory = node("a", site="delta")
    memory.import_from(tmp_path / "a.md", "u")
    again = memory.import_from(tmp_path / "a.md", "u")
    assert (again["known"], again.get("corrected")) == (1, None)
    assert texts(memory) == ["Oil it."]
    assert memory.get_all(user_id="u")["results"][0]["metadata"]["site"] == "delta"


def test_a_replaced_note_stays_replaced(node, tmp_path):
    memory, other = node("a"), node("b")
    old = add(memory, "The gate code is on the board.")
    new = add(memory, "The gate has a key now.", replaces=old)
    memory.export(tmp_path / "out.jsonl")
    assert not any("version" in json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines())
    other.import_from(tmp_path / "out.jsonl")
    assert other.get(old)["replaced_by"] == new
