import codecs
import unicodedata

import pytest
from importing_support import counts, notes, said, saved, skipped_lines

from mnemule import UsageError, ValidationError
from mnemule.node.importers.dates import read_time

CLEAN = (
    'text,user_id,created_at,level\n"The café pump, north, leaks.",u,2024-03-15,41.5\n"Oil it.\nSoon.",u,2024-02-01,3\n'
)
SEMICOLONS = CLEAN.replace(",", ";").replace("; north;", ", north,")


def dated(first, second):
    return CLEAN.replace("2024-03-15", first).replace("2024-02-01", second)


FORMS = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "code page": CLEAN.encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons and a decimal comma": "sep=;\n" + SEMICOLONS.replace("41.5", "41,5"),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "spaces": SEMICOLONS.replace(";", "; "),
    "title": "Notes\n\n" + CLEAN,
    "padded details": "Note,exported by Ines,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("41.5\n", "41.5\n\n,,,\n  \n") + ",,,\n",
    "header in words": CLEAN.replace("text,user_id,created_at,level", "Text ,User ID,Created At,LEVEL"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "day first": dated("15/03/2024", "01/02/2024"),
    "month first": dated("3/15/24", "2/1/24"),
    "dots": dated("15.03.2024", "1.2.2024"),
    "month names": dated("15-Mar-24", '"February 1, 2024"'),
    "serial numbers": dated("45366", "45323"),
}


def test_every_way_to_save_a_table_gives_the_same_notes(node, tmp_path):
    memory = node("a")
    memory.import_from(saved(tmp_path / "clean.csv", CLEAN))
    assert [(note["memory"], note["created_at"], note["metadata"]) for note in notes(memory)] == [
        ("The café pump, north, leaks.", "2024-03-15T00:00:00+00:00", {"level": 41.5}),
        ("Oil it.\nSoon.", "2024-02-01T00:00:00+00:00", {"level": 3}),
    ]
    for form, content in FORMS.items():
        for name in ("saved.CSV", "saved.txt", "saved"):
            assert counts(memory.import_from(saved(tmp_path / name, content))) == (0, 2, 0), (form, name)


@pytest.mark.parametrize(
    ("content", "message", "option"),
    [
        (dated("03/04/2024", "01/02/2024"), "'03/04/2024' on line 2 is ambiguous", {"date_order": "mdy"}),
        (dated("15/03/2024", "01/02/2024") + "Late.,u,3/15/2024,1\n", "has both", {"date_order": "dmy"}),
        ("date,level\n2024-03-15,4\n2024-03-16,5\n", "no column holds words", {"template": "Level {level}"}),
    ],
)
def test_what_is_ambiguous_is_named_and_an_option_settles_it(node, tmp_path, content, message, option):
    memory, path = node("a"), saved(tmp_path / "notes.csv", content)
    with pytest.raises(UsageError, match=message):
        memory.import_from(path, "u")
    assert said(memory) == []
    assert memory.import_from(path, "u", **option)["added"] == 2


def test_bad_rows_are_named_by_line_and_the_rest_goes_in(node, tmp_path):
    rows = [
        b"text,user,date",
        b'"Two\nlines.",u,',
        b"An unquoted, comma,u,2024-01-01",
        b"Bad date.,u,31/31/2024",
        b'"Never closed,u,',
        b"Swallowed.,u,",
        b'"Quoted.",u,',
        b",u,2024-01-01",
        b"Nobody's.,,",
        b"Bad \xff byte.,u,",
        b"x" * 5_000_000 + b",u,",
        b"Total,,",
        b"Cut short",
    ]
    memory = node("a")
    report = memory.import_from(saved(tmp_path / "notes.csv", b"\n".join(rows)), encoding="utf-8")
    assert said(memory) == ["Two\nlines.", "Swallowed.", "Quoted."]
    assert skipped_lines(report) == [4, 5, 6, 9, 10, 11, 12, 13, 14]
    assert "limit" in report["skipped"][6]["reason"]


def test_equal_rows_stay_distinct_while_the_file_grows_and_moves(node, tmp_path):
    memory = node("a")
    assert counts(memory.import_from(saved(tmp_path / "a.csv", "note\nOpen, at last.\nOpen, at last.\n"), "u")) == (
        2,
        0,
        0,
    )
    grown = saved(tmp_path / "moved/b.csv", "note\r\nShut.\r\n" + "Open, at last.\r\n" * 3)
    assert counts(memory.import_from(grown, "u")) == (2, 2, 0)
    assert counts(memory.import_from(grown, "other")) == (4, 0, 0)
    with pytest.raises(ValidationError, match="user_id"):
        memory.import_from(grown)


def test_row_numbers_of_two_files_are_not_taken_for_one_id(node, tmp_path):
    memory = node("a")
    for text in ("One.", "Another."):
        assert memory.import_from(saved(tmp_path / "a.csv", f"id,text\n1,{text}\n"), "u")["added"] == 1


def test_other_columns_become_metadata_with_nothing_lost(node, tmp_path):
    content = (
        'text,date,time,role,code,version,count,sum,ok\nA.,2024-03-15,2:30 PM,fitter,007,1.10,"1,200","1.234,5",TRUE\n'
    )
    memory = node("a")
    memory.import_from(saved(tmp_path / "a.csv", content), "u")
    (note,) = notes(memory)
    assert note["created_at"] == "2024-03-15T14:30:00+00:00"
    assert note["metadata"] == {
        "role": "fitter",
        "code": "007",
        "version": "1.10",
        "count": "1,200",
        "sum": 1234.5,
        "ok": True,
    }


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-15T10:30:00Z",
        "2024-03-15 16:00:00+0530",
        "2024/3/15 10:30 UTC",
        "Fri, 15 Mar 2024 11:30:00 +0100",
        "March 15th, 2024 at 10:30 am",
        "20240315T103000Z",
        "20240315103000",
        1710498600,
        "1710498600000",
        45366.4375,
    ],
)
def test_spellings_of_one_instant(written):
    assert read_time(written).timestamp() == 1710498600


@pytest.mark.parametrize("written", ["01/02/2024", "2024", "2024-02-30", "2024-03-15 10:30 CST", "soon", True, 1e400])
def test_what_is_not_plainly_a_date_is_refused(written):
    with pytest.raises(UsageError, match="date"):
        read_time(written)
