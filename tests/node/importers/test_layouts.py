import json

import pytest
from importing_support import counts, json_lines, notes, said, saved, skipped_lines

from mnemule import UsageError
from mnemule.node.importers.dates import read_time
from mnemule.node.notes.imports import import_records
from mnemule.node.notes.records import Record, derived_id

FAULTS = (
    "Unit,Reported,Closed,Site,Fault,Comments\n"
    "Pump 3,2026-02-02,2026-02-05,ridge,No water at the tap,\n"
    "Pump 4,2026-03-09,,delta,Handle snapped,see photo\n"
)
LEAK = "The tap leaks."


def read(node, tmp_path, content, name="a.csv", **options):
    memory = node("a")
    report = memory.import_from(saved(tmp_path / name, content), "u", **options)
    return notes(memory), report


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Service date", "18/07/2023"),
        ("date_of_birth,visit_dt", "1961-02-03,2023-07-18"),
        ("Next service due,Done on", "2024-01-18,18 Jul 2023"),
        ("Last updated,Logged", "2023-09-01,2023-07-18"),
        ("start,end,_submission_time", "2023-07-18T08:28:09.120+03:00,2023-07-19T08:30:00+03:00,2023-07-25T10:00:00"),
        ("SubmissionDate,visit-visit_date", "2023-07-25T10:00:00Z,2023-07-18"),
        ("Horodateur", "18 juillet 2023 à 10h30"),
        ("Datum", "18.07.23"),
        ("日付", "2023年7月18日"),
        ("created,when", "yes,2023-07-18"),
        ("Year,Month,Day", "2023,7,18"),
        ("col7", "2023-07-18"),
        ("Entry date", "45125"),
        ("sent_ts", "1689668889"),
        ("Timestamp", "2023/07/18 8:28:09 AM GMT+2"),
    ],
)
def test_a_row_is_dated_by_the_column_that_says_when_it_was_made(node, tmp_path, header, row):
    (note,), report = read(node, tmp_path, f"{header},comment\n{row},{LEAK}\n")
    assert (note["memory"], note["created_at"][:10], report["undated"]) == (LEAK, "2023-07-18", 0)


@pytest.mark.parametrize(
    ("header", "row"),
    [("DOB", "1961-02-03"), ("cost", "45125"), ("run_time", "45125"), ("phone", "1689668889"), ("firmware", "1.2.24")],
)
def test_what_does_not_date_a_row_leaves_it_undated(node, tmp_path, header, row):
    assert read(node, tmp_path, f"{header},comment\n{row},{LEAK}\n")[1]["undated"] == 1


def test_a_found_date_takes_its_time_and_a_row_without_one_is_kept(node, tmp_path):
    table = "Visit date,Visit time,End time,note\n18/07/2023,2:30 PM,15:00,One.\n19/07/2023,,,Two.\nunknown,,,Three.\n"
    found, report = read(node, tmp_path, table)
    assert [note["created_at"][:16] for note in found[:2]] == ["2023-07-18T14:30", "2023-07-19T00:00"]
    assert (found[2]["metadata"], report["undated"]) == ({"visit_date": "unknown"}, 1)


def test_any_column_of_dates_may_show_their_order(node, tmp_path):
    (note,), _ = read(node, tmp_path, f"Opened,Closed,note\n01/02/2024,25/02/2024,{LEAK}\n")
    assert (note["created_at"][:10], note["metadata"]["closed"]) == ("2024-02-01", "2024-02-25")
    with pytest.raises(UsageError, match="ambiguous"):
        read(node, tmp_path, f"Opened,note\n01/02/2024,{LEAK}\n")


@pytest.mark.parametrize(
    "written",
    [
        "15 de marzo de 2024, 10:30",
        "Freitag, 15. März 2024 um 10:30 Uhr",
        "15 марта 2024 г., 10:30",
        "2024. 3. 15. 오전 10:30",
        "2024/3/15 上午10:30",
        "١٥\u200f/٣\u200f/٢٠٢٤، ١٠:٣٠ ص",
        "15/3/24, 10:30 a. m.",
        "15.3.2024 klo 10.30.00",
        "10:30, 15/03/2024",
        "Fri Mar 15 10:30:00 2024",
        "Fri Mar 15 11:30:00 +0100 2024",
        "Fri Mar 15 2024 11:30:00 GMT+0100 (Central European Standard Time)",
        "March 15, 2024 11:30 AM (GMT+1)",
        "2024/03/15 5:30:00 AM EST",
        "15/03/2024, 10:30 in the morning",
        "15/03/2024, 10:30 at night +12:00",
        "15MAR2024 10:30",
    ],
)
def test_one_instant_in_many_locales(written):
    assert read_time(written).timestamp() == 1710498600


def test_every_column_of_prose_is_in_the_text(node, tmp_path):
    first, second = read(node, tmp_path, FAULTS)[0]
    assert (first["memory"], second["memory"]) == ("No water at the tap", "Fault: Handle snapped\nComments: see photo")
    assert second["metadata"] == {
        "unit": "Pump 4",
        "reported": "2026-03-09",
        "site": "delta",
        "fault": "Handle snapped",
    }


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("Datum;Ort;Was\n15.03.2024;Halle 2;Der Hahn tropft wieder\n", "Der Hahn tropft wieder"),
        ("日付,場所,作業\n2024/3/15,北,ポンプの部品を交換した\n", "ポンプの部品を交換した"),
        ("Item,Qty,Shelf\nOil filter,4,B\n", "Item: Oil filter; Qty: 4; Shelf: B"),
        (f"text,action taken\n{LEAK},Told the caretaker about it\n", LEAK),
        (f"Site:,Ridge\nPrinted,2024-03-15\n\nWho,Where,What\nIlse,yard,{LEAK}\n", LEAK),
        (f",site,visit/other_comments\n0,ridge,{LEAK}\n", LEAK),
        (f"Name,Address,Notes\nIlse,12 Mill Lane by the old north bridge,{LEAK}\n", LEAK),
    ],
)
def test_the_text_is_found_by_its_values(node, tmp_path, table, text):
    assert [note["memory"] for note in read(node, tmp_path, table)[0]] == [text]


def test_a_cell_too_long_for_metadata_can_still_be_found(node, tmp_path):
    long = "The caretaker says that " + "it has been so for very many weeks and " * 3 + "blames the quillwort."
    read(node, tmp_path, f"text,aside\n{LEAK},{long}\nOil it.,\n")
    assert node("a").search("quillwort", user_id="u")["results"][0]["memory"] == f"{LEAK}\naside: {long}"


def test_a_table_without_a_header_loses_no_row_in_silence(node, tmp_path):
    with pytest.raises(UsageError, match="no header"):
        read(node, tmp_path, f"2024-03-15,ridge,{LEAK}\n,delta,Oil it\n2024-03-16,mill,Shut.\n")


def test_marks_for_no_value_are_neither_notes_nor_metadata(node, tmp_path):
    table = f"date,user,country,level,allergy,comment\nNA,null,NA,#N/A,None,{LEAK}\n"
    table += "".join(f"2024-03-15,u,KE,1,,{mark}\n" for mark in ("N/A", "NULL", "nan", "-", "#VALUE!", "None"))
    (note,), report = read(node, tmp_path, table)
    assert note["metadata"] == {"country": "NA", "allergy": "None"}
    assert (skipped_lines(report), report["undated"]) == ([3, 4, 5, 6, 7, 8], 1)


@pytest.mark.parametrize(
    "labels",
    [
        'Start Date,Progress,What is wrong?\n"{""ImportId"":""a""}","{""ImportId"":""b""}","{""ImportId"":""c""}"\n',
        "#date+start,#indicator +num,#description\n",
        ",Response,Open-Ended Response\n",
        "When did you come?,,Describe it\n",
        "Fecha,Avance,Comentario\n",
        "(UTC),[%],\n",
        "---,---,---\n",
    ],
)
def test_rows_of_labels_are_named_and_left_out(node, tmp_path, labels):
    (note,), report = read(node, tmp_path, f"StartDate,Progress,Q2\n{labels}2023-07-18,100,{LEAK}\n")
    assert (note["memory"], len(report["skipped"])) == (LEAK, labels.count("\n"))


def test_a_first_row_with_an_odd_value_is_no_row_of_labels(node, tmp_path):
    found, _ = read(node, tmp_path, f"Seen,level,comment\nunknown,low,{LEAK}\n2023-07-18,3,Oil it.\n")
    assert len(found) == 2


@pytest.mark.parametrize("cells", [("1,250.5", "4,100"), ("1.250,5", "4.100"), ("1250,5", "4 100")])
def test_a_columns_decimal_mark_settles_its_thousands(node, tmp_path, cells):
    found, _ = read(node, tmp_path, "note\thours\n" + "".join(f"{LEAK}\t{cell}\n" for cell in cells))
    assert [note["metadata"]["hours"] for note in found] == [1250.5, 4100]


def test_a_rewrite_reaches_the_cells_that_are_both_text_and_metadata(node, tmp_path):
    found, _ = read(node, tmp_path, FAULTS, rewrite=lambda text: text.replace("snapped", "[hidden]"))
    assert "snapped" not in json.dumps(found)


def test_tags_become_a_list_and_packed_cells_are_dropped(node, tmp_path):
    (note,), _ = read(node, tmp_path, f'note,Tags,signature\n{LEAK},"#taps, urgent","data:image/png;base64,iVBORw0K"\n')
    assert note["metadata"] == {"tags": ["taps", "urgent"]}


def test_a_template_and_named_columns_steer_the_reading(node, tmp_path):
    memory, path = node("a"), saved(tmp_path / "a.csv", FAULTS)
    options = {"template": "{unit} {{x}}: {Fault} {Comments}", "date_column": "closed", "user_column": "SITE"}
    assert memory.import_from(path, **options)["undated"] == 1
    (note,) = notes(memory, "ridge")
    assert (note["memory"], note["created_at"][:10]) == ("Pump 3 {x}: No water at the tap", "2026-02-05")
    assert note["metadata"]["unit"] == "Pump 3"
    assert counts(memory.import_from(path, **options)) == (0, 2, 0)


def test_steering_reaches_into_json(node, tmp_path):
    visit = {"who": {"name": "ines"}, "seen": {"on": "2024-03-15"}, "level": 4, "parts": ["seal", "rope"]}
    memory, path = node("a"), saved(tmp_path / "a.json", json.dumps({"visits": [visit]}))
    memory.import_from(path, template="Level {level}, needs {parts}", date_column="seen.on", user_column="who.name")
    assert [(note["memory"], note["created_at"][:10]) for note in notes(memory, "ines")] == [
        ("Level 4, needs seal, rope", "2024-03-15")
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"date_column": "Closd"}, "'Closd' .did you mean Closed"),
        ({"template": "{Unit}: {Falt}"}, "'Falt'"),
        ({"template": "{Unit.__class__}"}, "unknown column"),
        ({"template": "{Unit"}, "in braces"),
        ({"template": "Unit"}, "in braces"),
        ({"template": "{Unit}", "text_column": "Fault"}, "not both"),
        ({"user_column": " "}, "must be a name"),
        ({"dry_run": "no"}, "True or False"),
    ],
)
def test_bad_steering_is_named_and_stores_nothing(node, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        read(node, tmp_path, FAULTS, **options)
    assert said(node("a")) == []


@pytest.mark.parametrize("wrapper", [{"count": 1, "next": None}, {"@odata.context": "x"}])
def test_a_survey_as_json_is_read_like_its_table(node, tmp_path, wrapper):
    answer = {"_id": 7, "visit/remarks": LEAK, "_submission_time": "2023-07-18T08:28:09", "_attachments": [{"id": 1}]}
    content = json.dumps(wrapper | {"results" if "count" in wrapper else "value": [answer]})
    (note,), _ = read(node, tmp_path, content, "a.json")
    assert (note["memory"], note["created_at"][:10]) == (LEAK, "2023-07-18")


@pytest.mark.parametrize(
    "fields",
    [{"type": "note", "ts": 1689668889}, {"id": 1, "timestamp": 1689668889, "author": {"id": 7, "name": "Ilse"}}],
)
def test_a_record_that_only_resembles_a_chats_keeps_its_user_and_fields(node, tmp_path, fields):
    read(node, tmp_path, json_lines(fields | {"user": "ines", "content": LEAK, "level": 4}), "a.jsonl")
    (note,) = notes(node("a"), "ines")
    assert (note["metadata"]["level"], note["created_at"][:10]) == (4, "2023-07-18")


def test_a_text_in_pieces_is_joined(node, tmp_path):
    styled = ["On the ", {"type": "bold", "text": "green"}, " board."]
    blocks = [
        {"type": "text", "text": "One."},
        {"type": "image_url", "image_url": {}},
        {"type": "text", "text": "Two."},
    ]
    found, _ = read(node, tmp_path, json_lines({"text": styled}, {"role": "user", "content": blocks}), "a.jsonl")
    assert [note["memory"] for note in found] == ["On the green board.", "One.\nTwo."]


def test_a_table_that_is_saved_again_or_grows_adds_only_its_new_rows(node, tmp_path):
    read(node, tmp_path, "Service date,Job,comment\n2023-07-18,oil,Done.\n")
    grown = "Service date,Job,comment\n18/07/2023,oil,Done.\n"
    grown += "19/07/2023,took the whole pump apart and cleaned each of its many small parts,NA\n"
    assert counts(read(node, tmp_path, grown)[1]) == (1, 1, 0)


def test_a_row_that_was_imported_without_its_date_stays_known_and_erased(node, tmp_path):
    memory = node("a")
    key = ("row", LEAK, None, None, "user", None, None, {"service_date": "18/07/2023", "level": "NA"})
    import_records(memory._node, [Record(derived_id("u", *key), LEAK, "u")])
    memory.erase(notes(memory)[0]["id"])
    found, report = read(node, tmp_path, f"Service date,level,comment\n18/07/2023,NA,{LEAK}\n")
    assert (found, counts(report)) == ([], (0, 1, 0))
