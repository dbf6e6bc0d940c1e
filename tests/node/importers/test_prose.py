import os

import pytest
from importing_support import counts, notes, said, saved

from mnemule import UsageError

PAGE = """---
date: 2024-03-15
tags: [pumps, "north"]
---
# Pump 3

It leaks at the
café side.

- Order a seal
  - 40 mm
- Call Ines

```sh
# not a heading

pump --stop
```

---
<!-- a comment -->

# Buy rope
# 1 April 2024
Mended.
"""
LINES = "The café pump leaks.\nOil it\n\nThis line is wrapped by hand, as people do in a narrow editor, and\ngoes on.\n"


def test_markdown_is_cut_into_blocks_under_their_headings(node, tmp_path):
    memory = node("a")
    memory.import_from(saved(tmp_path / "pump.md", PAGE), "u")
    assert [(note["memory"], note["created_at"][:10]) for note in notes(memory)] == [
        ("Pump 3\nIt leaks at the\ncafé side.", "2024-03-15"),
        ("Pump 3\nOrder a seal\n  - 40 mm", "2024-03-15"),
        ("Pump 3\nCall Ines", "2024-03-15"),
        ("Pump 3\n```sh\n# not a heading\n\npump --stop\n```", "2024-03-15"),
        ("Buy rope", "2024-03-15"),
        ("Mended.", "2024-04-01"),
    ]
    assert notes(memory)[0]["metadata"] == {"file": "pump.md", "heading": "Pump 3", "tags": ["pumps", "north"]}


def test_a_line_of_text_is_a_note_unless_it_is_wrapped(node, tmp_path):
    memory, path = node("a"), saved(tmp_path / "notes.txt", LINES)
    os.utime(path, (1710498600, 1710498600))
    memory.import_from(path, "u")
    assert said(memory) == ["The café pump leaks.", "Oil it", LINES.split("\n\n")[1].strip()]
    assert notes(memory)[0]["created_at"] == "2024-03-15T10:30:00+00:00"


@pytest.mark.parametrize(("suffix", "content"), [(".md", PAGE), (".txt", LINES)])
def test_saving_again_adds_nothing_and_growing_only_what_is_new(node, tmp_path, suffix, content):
    memory = node("a")
    total = memory.import_from(saved(tmp_path / f"a{suffix}", content), "u")["added"]
    encoded = [content.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")]
    for form in (*encoded, *(content.replace("\n", end) for end in ("\r\n", "\r", " \n"))):
        assert counts(memory.import_from(saved(tmp_path / f"moved/b{suffix}", form), "u")) == (0, total, 0)
    grown = saved(tmp_path / f"a{suffix}", content + "\nNew.\n\nNew.\n")
    assert counts(memory.import_from(grown, "u")) == (2, total, 0)


def test_a_log_is_dated_by_its_lines(node, tmp_path):
    memory, log = node("a"), "01/02/2024 Oiled.\n\n03/02/2024:\nChecked.\n"
    with pytest.raises(UsageError, match="line 1 is ambiguous"):
        memory.import_from(saved(tmp_path / "log.txt", log), "u")
    memory.import_from(saved(tmp_path / "log.txt", log + "[25/02/2024 10:30] Shut.\n"), "u")
    assert [note["created_at"][5:16] for note in notes(memory)] == ["02-01T00:00", "02-03T00:00", "02-25T10:30"]


def test_a_folder_keeps_equal_lines_apart_and_names_what_it_cannot_read(node, tmp_path):
    for name in ("2024-03-01.md", "2024-03-02.md", "a.txt", "deep/b.txt", ".obsidian/c.md", "report.pdf"):
        saved(tmp_path / "vault" / name, "Checked the pump.\n")
    (tmp_path / "vault/deep/loop").symlink_to(tmp_path / "vault")
    (tmp_path / "vault/gone.md").symlink_to(tmp_path / "nowhere")
    os.mkfifo(tmp_path / "vault/pipe.txt")
    memory = node("a")
    report = memory.import_from(tmp_path / "vault", "u")
    assert (report["added"], [skip["file"] for skip in report["skipped"]]) == (4, ["gone.md", "pipe.txt", "report.pdf"])
    assert notes(memory)[1]["created_at"].startswith("2024-03-02")


def test_front_matter_is_yaml_whose_values_stay_text(node, tmp_path):
    memory = node("a")
    page = '---\nUser_ID: u\nbay: 007\nopen: no\ntags: ["a, b", c]\nabout: >-\n  A\n  b\nempty:\n---\nOil it.'
    memory.import_from(saved(tmp_path / "a.md", page))
    expected = {"file": "a.md", "bay": "007", "open": "no", "tags": ["a, b", "c"], "about": "A b"}
    assert [note["metadata"] for note in notes(memory)] == [expected]


@pytest.mark.parametrize("value", ["[d}", "[*x]", "&x [b]", '"half quoted" words', "{a"])
def test_a_property_that_cannot_be_read_keeps_its_text_and_costs_no_other(node, tmp_path, value):
    memory = node("a")
    memory.import_from(saved(tmp_path / "a.md", f"---\na: b\nc: {value}\nuser_id: ines\n---\nOil it."), "u")
    assert [note["metadata"] for note in notes(memory, "ines")] == [{"file": "a.md", "a": "b", "c": value}]


@pytest.mark.parametrize("value", ["#pump #north", "Bay #3", "Re: oil", "[[Pump 3]]", "{{date}}", "@ines", "*now*"])
def test_a_property_that_is_not_yaml_stays_as_it_was_typed(node, tmp_path, value):
    memory = node("a")
    memory.import_from(saved(tmp_path / "a.md", f"---\none: {value}\nmany:\n  - {value}\n---\nOil it."), "u")
    assert notes(memory)[0]["metadata"] == {"file": "a.md", "one": value, "many": [value]}
