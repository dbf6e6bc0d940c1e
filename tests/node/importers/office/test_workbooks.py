import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest
from importing_support import counts, notes, said, saved
from openpyxl.comments import Comment

from mnemule import UsageError

SHEET = "xl/worksheets/sheet1.xml"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def rewritten(path, name, change):
    """Changes one part of a saved workbook. If `change` gives None, the part is left out."""
    with zipfile.ZipFile(path) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    parts[name] = change(parts[name])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for each, content in parts.items():
            if content is not None:
                archive.writestr(each, content)


def test_cells_mean_what_they_show(node, tmp_path):
    book = workbook(
        Log=[
            [None, "Ridge clinic"],
            [],
            [None, "Date", "Time", "Asset", "Code", "Full", "Litres", "OK", "Sum", "Description"],
            [None, date(2026, 2, 2), time(9, 30), 7, "007", 0.25, 0.1 + 0.2, True, "#N/A", "No water"],
            [None, None, time(11), None, None, None, None, None, "=1+1", "Handle snapped", "aside"],
        ]
    )
    sheet = book["Log"]
    sheet.merge_cells("B4:B5")
    sheet["D4"].number_format, sheet["F4"].number_format = "000", "0%"
    sheet["J5"].comment = Comment("Ordered a new one", "Ilse")
    book.save(tmp_path / "log.xlsx")
    rewritten(tmp_path / "log.xlsx", SHEET, lambda xml: xml.replace(b'ref="A1:K5"', b'ref="A1:A1"'))
    memory = node("a")
    (skip,) = memory.import_from(tmp_path / "log.xlsx", "u")["skipped"]
    first, second = notes(memory)
    assert (first["memory"], first["created_at"][:16]) == ("No water", "2026-02-02T09:30")
    assert first["metadata"] == {
        "table_title": "Ridge clinic",
        "sheet": "Log",
        "asset": "007",
        "code": "007",
        "full": "25%",
        "litres": 0.3,
        "ok": True,
    }
    assert second["memory"] == "Description: Handle snapped\nComment: Ordered a new one"
    assert (second["created_at"][:16], second["metadata"]["column_10"]) == ("2026-02-02T11:00", "aside")
    assert "no saved result, the first in I5" in skip["reason"]


def test_every_sheet_is_read_or_named(node, tmp_path):
    book = workbook(
        Faults=[["Date", "Note"], [datetime(2026, 2, 2, 9, 30), "No water"], ["soon", "Lost"], ["Total", 1]],
        Readme=[["Fill in one row a fault."], ["Ask Ilse first."]],
        Bare=[[date(2026, 3, 9), "ridge", "The handle snapped off"]],
        Levels=[["Date", "Level"], [date(2026, 3, 9), 4]],
        Lists=[["Site"], ["ridge"]],
        Empty=[],
    )
    book["Lists"].sheet_state = "hidden"
    book.save(tmp_path / "book.xlsx")
    with zipfile.ZipFile(tmp_path / "sent.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "book.xlsx", "no suffix")
    memory = node("a")
    report = memory.import_from(tmp_path / "sent.zip", "u")
    assert said(memory) == ["No water", "Fill in one row a fault.", "Ask Ilse first.", "The handle snapped off"]
    assert notes(memory)[3]["created_at"].startswith("2026-03-09")
    skips = [(skip["line"], skip["reason"].partition(":")[0]) for skip in report["skipped"]]
    assert skips == [(3, "sheet 'Faults'"), (4, "sheet 'Faults'"), (None, "sheet 'Levels'"), (None, "sheet 'Lists'")]
    same = saved(tmp_path / "same.csv", "Date,Note\n2026-02-02 09:30,No water\n")
    assert counts(memory.import_from(same, "u")) == (0, 1, 0)


def test_tables_below_each_other_and_a_form_lose_nothing(node, tmp_path):
    log = [
        ["Date", "Note"],
        [date(2026, 2, 2), "No water"],
        [],
        [None, "Undated", "aside"],
        [date(2026, 2, 3), "Mended"],
    ]
    parts = [[], ["Spare parts"], ["Part", "Qty"], ["Seal", 4]]
    form = [["Site", "Ridge clinic"], ["Gate code", "on the green board"], ["Beds", 12]]
    workbook(Log=log + parts, About=form).save(tmp_path / "book.xlsx")
    memory = node("a")
    assert memory.import_from(tmp_path / "book.xlsx", "u")["skipped"] == []
    assert said(memory) == [
        *("No water", "Undated", "Mended", "Part: Seal; Qty: 4"),
        *("Site; Ridge clinic", "Gate code; on the green board", "Beds; 12"),
    ]


def with_rows(rows):
    return lambda path: rewritten(path, SHEET, lambda xml: xml.replace(b"</sheetData>", rows + b"</sheetData>"))


HARMS = {
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:-200]), "damaged or cut short"),
    "broken late": (with_rows(b"<row"), "damaged"),
    "a sheet missing": (lambda path: rewritten(path, SHEET, lambda _: None), "1 of its sheets"),
    "a password": (lambda path: path.write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600)), "encrypted"),
    "no workbook": (lambda path: path.write_bytes(bytes(range(256))), "damaged, or is no workbook"),
    "too much XML": (lambda path: rewritten(path, SHEET, lambda xml: xml + b" " * 2**26), "expands to more than"),
    "too many rows": (with_rows(b'<row r="4000000000"><c><v>1</v></c></row>'), "1,048,576 rows"),
    "too much memory": (with_rows(b'<row r="9">' + b"<c/>" * 4_000_000 + b"</row>"), "MiB of memory"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_bad_workbook_is_refused_by_name_and_whole(node, tmp_path, harm):
    spoil, message = HARMS[harm]
    workbook(Log=[["Note"], ["No water"]]).save(tmp_path / "log.xlsx")
    spoil(tmp_path / "log.xlsx")
    memory = node("a")
    with pytest.raises(UsageError, match=f"log.xlsx: .*{message}"):
        memory.import_from(tmp_path / "log.xlsx", "u")
    assert said(memory) == []


def test_headers_in_two_rows_of_days_and_under_a_dated_title(node, tmp_path):
    days = [date(2024, 3, day) for day in (1, 2, 3)]
    workbook(
        Below=[["Site", "Chlorine", None], [None, "Free", "Total"], ["North", 0.2, 0.5], ["South", 0.3, 0.6]],
        Above=[[None, "Day", None, "Night"], ["Fridge", "Min", "Max", "Min", "Max"], ["A", 2, 5, 3, 6]],
        Days=[["Task", *days], ["Oil", "ok", "ok", "low"]],
        Titled=[["Daily report"], ["Date:", days[0]], [], ["Time", "Remarks"], [time(8, 30), "Engine started"]],
    ).save(tmp_path / "a.xlsx")
    memory = node("a")
    assert counts(memory.import_from(tmp_path / "a.xlsx", "u")) == (5, 0, 0)
    found = {note["metadata"]["sheet"]: note for note in notes(memory)}
    assert "Site: North; Chlorine Free: 0.2; Chlorine Total: 0.5" in said(memory)
    assert found["Above"]["memory"] == "Fridge: A; Day Min: 2; Day Max: 5; Night Min: 3; Night Max: 6"
    assert found["Days"]["memory"] == "Task: Oil; 2024-03-01: ok; 2024-03-02: ok; 2024-03-03: low"
    assert found["Titled"]["created_at"][:16] == "2024-03-01T08:30"
    assert [sheet for sheet, note in found.items() if "table_title" in note["metadata"]] == ["Titled"]
