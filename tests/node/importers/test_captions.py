import pytest
from importing_support import counts, notes, said, saved, skipped_lines


def times(memory):
    return {note["memory"]: note["created_at"][:16] for note in notes(memory)}


def test_titles_go_with_every_row_and_a_remark_below_is_a_note(node, tmp_path):
    memory = node("a")
    table = "sep=;\nMV Kestrel;;\nEngineer:;Ola;\nDate;Unit;Remarks\n2024-03-15;Pump;Seal changed\nSigned by Ola;;\n"
    memory.import_from(saved(tmp_path / "a.csv", table), "u")
    assert sorted(said(memory)) == ["Seal changed", "Signed by Ola"]
    assert {note["metadata"]["table_title"] for note in notes(memory)} == {"MV Kestrel\nEngineer: Ola"}


def test_a_long_introduction_is_a_note_of_its_own(node, tmp_path):
    memory, introduction = node("a"), " ".join(["Fill this in after each round."] * 20)
    memory.import_from(saved(tmp_path / "a.csv", f"{introduction}\nunit,note\nPump,Seal changed\n"), "u")
    assert sorted(said(memory)) == [introduction, "Seal changed"]


def test_rows_that_give_only_a_day_date_the_entries_below(node, tmp_path):
    memory = node("a")
    table = "Time,Entry\n01/03/2024,\n08:30,Engine started\n,Tank filled\n15/03/2024,\n09:00,Oil changed\n"
    assert counts(memory.import_from(saved(tmp_path / "a.csv", table), "u")) == (3, 0, 0)
    assert times(memory) == {
        "Engine started": "2024-03-01T08:30",
        "Tank filled": "2024-03-01T00:00",
        "Oil changed": "2024-03-15T09:00",
    }


def test_the_same_entry_under_another_days_title_is_another_note(node, tmp_path):
    memory = node("a")
    for day in (5, 6):
        memory.import_from(saved(tmp_path / f"{day}.csv", f"Log of {day} May 2024\nTime,Entry\n08:30,All well\n"), "u")
    assert sorted(note["created_at"][:16] for note in notes(memory)) == ["2024-05-05T08:30", "2024-05-06T08:30"]


@pytest.mark.parametrize(
    "table",
    [
        "Printed 2024-03-05\nUnit,Entry\nPump,All well\n",
        "Due 2024-03-05\nUnit,Entry\nPump,All well\n",
        "When,Entry\n2024-03-04,Oil changed\n2024-03-05,\n,All well\n",
    ],
)
def test_a_date_that_is_not_the_rows_own_leaves_it_undated(node, tmp_path, table):
    assert node("a").import_from(saved(tmp_path / "a.csv", table), "u")["undated"] == 1


def test_a_reading_with_no_remark_is_kept_but_not_a_sum_or_an_unused_row(node, tmp_path):
    memory = node("a")
    table = "No,Fridge,Max,Remarks\n1,A,5,Door left open\n2,B,9,\n3,,0,\nSubtotal north,2,14,\nGesamtsumme,2,14,\n"
    report = memory.import_from(saved(tmp_path / "a.csv", table), "u")
    assert (sorted(said(memory)), skipped_lines(report)) == (["Door left open", "No: 2; Fridge: B; Max: 9"], [4, 5, 6])
