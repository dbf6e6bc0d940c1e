import os

import pytest
from importing_support import counts, notes, saved

from mnemule.node.importers.dates import read_time
from mnemule.node.notes.imports import import_records
from mnemule.node.notes.records import Record, derived_id

MODIFIED = 1_600_000_000, "2020-09-13"


def day_of_the_leak(node, tmp_path, name, above):
    memory, path = node("a"), saved(tmp_path / name, f"{above}\n\nThe tap leaks.\n")
    os.utime(path, (MODIFIED[0], MODIFIED[0]))
    memory.import_from(path, "u")
    (note,) = (note for note in notes(memory) if "leaks" in note["memory"])
    return note["created_at"][:10]


@pytest.mark.parametrize(
    ("name", "above"),
    [
        ("a.md", "## Meeting of 15 March 2024"),
        ("a.md", "# Week 11 (2024-03-15)\n## Water"),
        ("a.md", "# Minutes\n**Date:** 15 March 2024\n## Water"),
        ("a.md", "# Log\n2024-01-01\n\nBegun.\n## 2024-03-15"),
        ("a.txt", "Datum: 15.03.2024"),
        ("a.txt", "14 de marzo de 2024\nNada.\n15 de marzo de 2024"),
        ("a.txt", "2024年3月15日"),
        ("a.txt", "=== 2024-03-15 ==="),
        ("a.txt", "10:01 AM 3/15/2024"),
        ("a.txt", "Date: Fri, 15 Mar 2024 10:00:00 +0100"),
        ("Notes 15.03.2024.txt", ""),
        ("Minutes March 15, 2024.md", ""),
    ],
)
def test_a_passage_takes_the_date_that_people_wrote_above_it(node, tmp_path, name, above):
    assert day_of_the_leak(node, tmp_path, name, above) == "2024-03-15"


@pytest.mark.parametrize(
    "above",
    [
        "## Due by 2024-03-15",
        "## From 2024-03-01 to 2024-03-15",
        "## Meeting 01/02/2024",
        "## Part AB-2024-03-15",
        "## Pump\n2024-03-15\n\nOiled.\n## Water",
    ],
)
def test_a_date_that_is_not_surely_its_own_is_not_taken(node, tmp_path, above):
    assert day_of_the_leak(node, tmp_path, "a.md", above) == MODIFIED[1]


def test_a_passage_that_was_stored_without_its_headings_date_is_known(node, tmp_path):
    memory, text = node("a"), "Meeting of 15 March 2024\nThe tap leaks."
    import_records(memory._node, [Record(derived_id("u", "passage", text, None, 0), text, "u")])
    assert counts(memory.import_from(saved(tmp_path / "a.md", f"# {text}\n"), "u")) == (0, 1, 0)


@pytest.mark.parametrize(
    "written",
    [
        "Fr, 15.03.2024",
        "ven. 15 mars 2024",
        "Friday the 15th of March 2024",
        "Mar 15 2024",
        "mar. 15, 2024",
        "15/03/2567",
        {"$date": "2024-03-15T10:00:00Z"},
        {"$date": {"$numberLong": "1710500000000"}},
        {"_seconds": 1710500000, "_nanoseconds": 0},
    ],
    ids=str,
)
def test_dates_of_other_locales_and_programs(written):
    assert read_time(written).date().isoformat() == "2024-03-15"
