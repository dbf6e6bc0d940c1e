"""Dates with no year, and times with no colon."""

import json

import pytest
from importing_support import counts, notes, saved

from mnemule import UsageError


def log(header, *dates, title=""):
    return title + "\n".join([f"{header},Remarks", *(f"{date},Entry {place}" for place, date in enumerate(dates))])


def times(memory):
    return [note["created_at"][:16] for note in notes(memory)]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("log-2023.csv", log("Date", "15 Mar", "2 April")),
        ("2023_03.csv", log("Date", "15-Mar", "02-Apr")),
        ("log.csv", log("Datum", "15.03.", "2.4.", title="Wartung 2023\n")),
        ("log.csv", log("Day", "Wed March 15th", "Apr 2", title="Log of 2023\nPrinted 2024\n")),
        ("export 2024-01-05.csv", log("Date", "15/03/2023", "02/04")),
        ("2023.csv", log("Date", "3/15", "4/2")),
        ("2023.json", json.dumps([{"date": "15 Mar", "note": "One"}, {"date": "2 Apr", "note": "Two"}])),
    ],
)
def test_the_year_comes_from_the_name_a_title_or_another_row(node, tmp_path, name, table):
    memory = node("a")
    memory.import_from(saved(tmp_path / name, table), "u")
    assert times(memory) == ["2023-03-15T00:00", "2023-04-02T00:00"]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("log.csv", log("Date", "15 Mar", "2 Apr")),
        ("export 2024-01-05.csv", log("Date", "15 Mar", "2 Apr")),
        ("2023-2024.csv", log("Date", "15 Mar", "2 Apr")),
        ("2023.csv", log("Date", "30 Dec", "2 Jan")),
        ("2024.csv", log("Date", "03/24", "04/24")),
    ],
)
def test_a_year_is_never_guessed(node, tmp_path, name, table):
    report = node("a").import_from(saved(tmp_path / name, table), "u")
    assert counts(report) == (0, 0, 2)
    assert "has no year" in report["skipped"][0]["reason"]


def test_the_order_of_day_and_month_still_has_to_show(node, tmp_path):
    memory, path = node("a"), saved(tmp_path / "2023.csv", log("Date", "03/04 08:30"))
    with pytest.raises(UsageError, match="ambiguous"):
        memory.import_from(path, "u")
    memory.import_from(path, "u", date_order="mdy")
    assert times(memory) == ["2023-03-04T08:30"]


def test_a_deadline_gets_no_year(node, tmp_path):
    memory = node("a")
    memory.import_from(saved(tmp_path / "2023.csv", log("Date,Due date", "15 Nov,2 Feb")), "u")
    assert notes(memory)[0]["metadata"]["due_date"] == "2 Feb"


@pytest.mark.parametrize(
    "table",
    [
        log("Date,Time", "2023-03-15,0830", "2023-03-15,1405"),
        log("Date,Time", "2023-03-15,830", "2023-03-15,1405"),
        log("Date,Time (UTC)", "2023-03-15,0830Z", "2023-03-15,14:05"),
        log("Date", "15/03/2023 0830", "15 March 2023 1405 hrs"),
        log("Time", "0830", "1405", title="Deck log of 15 March 2023\n"),
    ],
)
def test_a_time_may_have_no_colon(node, tmp_path, table):
    memory = node("a")
    memory.import_from(saved(tmp_path / "log.csv", table), "u")
    assert times(memory) == ["2023-03-15T08:30", "2023-03-15T14:05"]


@pytest.mark.parametrize("numbers", [(120, 130), (1230, 1275), (1230, 45)])
def test_other_numbers_under_time_stay_numbers(node, tmp_path, numbers):
    memory = node("a")
    memory.import_from(saved(tmp_path / "log.csv", log("Date,Time", *(f"2023-03-15,{each}" for each in numbers))), "u")
    assert times(memory) == ["2023-03-15T00:00"] * 2
