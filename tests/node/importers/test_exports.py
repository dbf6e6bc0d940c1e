import csv
import io
import json

import pytest
from helpers import add
from hypothesis import given
from hypothesis import strategies as st
from importing_support import counts, notes, said, saved
from markdown_it import MarkdownIt

from mnemule import UsageError
from mnemule.node.base.export_formats import guarded, unguarded

AWKWARD = [
    "=1+1",
    " +1",
    "\t@x",
    "'quoted",
    'a;=1+1\n-2\r\n"b", c\r',
    "  spaces\xa0and e\u0301 \0 \u2028 ",
    "````\n# Heading <script>x</script> ![a](b)\n```",
    "Total",
    "x" * 200_000,
]
KEPT = (
    "id",
    "memory",
    "user_id",
    "agent_id",
    "run_id",
    "role",
    "actor_id",
    "created_at",
    "expiration_date",
    "metadata",
)


def filled(memory):
    for text in AWKWARD:
        add(memory, text, "=u", timestamp="2024-03-15T10:30:00+05:30", metadata={"n": 1.0, "=": ["a;=b", None]})
    message = {"role": "assistant", "name": "<b>`-x", "content": "Expired."}
    memory.add(message, user_id="=u", agent_id="@a", run_id="007", expiration_date="2001-01-01", timestamp=0)
    memory.delete(add(memory, "Deleted.", "=u"))
    memory.erase(add(memory, "Erased.", "=u"))
    return memory


def kept(memory):
    return sorted(json.dumps([note.get(field) for field in KEPT]) for note in notes(memory, "=u"))


@pytest.mark.parametrize("name", ["notes.csv", "notes.jsonl"])
def test_an_export_is_read_back_exactly(node, tmp_path, name):
    a, b, total = filled(node("a")), node("b"), len(AWKWARD) + 1
    a.export(tmp_path / name)
    assert counts(b.import_from(tmp_path / name, "other")) == (total, 0, 0)
    assert kept(b) == kept(a)
    assert counts(a.import_from(tmp_path / name)) == (0, total, 0)


def test_facts_that_extraction_would_not_find_come_along(node, tmp_path):
    a, b = node("a"), node("b")
    link = {"type": "relation", "from": "pump_3", "to": "well_2", "relationType": "draws_on"}
    a.import_from(saved(tmp_path / "memory.jsonl", json.dumps(link)), "u")
    add(a, "I live in Oslo.")
    add(a, "I work at Bexmoor.", infer=False)
    a.export(tmp_path / "out.jsonl")
    b.import_from(tmp_path / "out.jsonl")
    assert sorted(fact["value"] for fact in b.facts(user_id="u")) == ["Oslo", "well 2"]


def test_a_newer_export_is_refused(node, tmp_path):
    with pytest.raises(UsageError, match="upgrade"):
        node("a").import_from(saved(tmp_path / "a.jsonl", '{"type": "mnemule-export", "format": 99}'))


def test_a_row_that_was_copied_and_reworded_is_a_new_note(node, tmp_path):
    memory, path = node("a"), tmp_path / "notes.csv"
    add(memory, "One.")
    memory.export(path)
    saved(path, path.read_bytes() + path.read_bytes().splitlines()[1].replace(b"One.", b"Two."))
    assert counts(memory.import_from(path)) == (1, 1, 0)
    assert said(memory) == ["One.", "Two."]


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whatever_the_spreadsheet_splits_on(node, tmp_path, separator):
    filled(node("a")).export(tmp_path / "notes.csv")
    text = (tmp_path / "notes.csv").read_bytes().decode("utf-8-sig").replace("x" * 200_000, "")
    cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@given(st.text("'=-; \t\r\n\"a"))
def test_the_guard_comes_off_exactly(cell):
    assert unguarded(guarded(cell)) == cell


def test_in_markdown_a_note_stays_text(node, tmp_path):
    memory = filled(node("a"))
    memory.export(tmp_path / "notes.md")
    text = (tmp_path / "notes.md").read_text("utf-8")
    page = MarkdownIt().render(text)
    assert page.count("<h3>") == page.count("<pre>") == len(AWKWARD) + 1
    assert not [mark for mark in ("<script", "<img", "<b>", "Deleted.", "Erased.") if mark in page]
