import pytest
from importing_support import counts, saved, skipped_lines

STOCK = "Item,Qty,Price\nFilter,4,$1.10\nSeal,10,$2.25\n"


@pytest.mark.parametrize(
    ("table", "totals"),
    [
        (STOCK + "Total stock,14,\n", [4]),
        (STOCK + "Stock total:,,$3.35\n", [4]),
        (STOCK + "Total north,14,\nBelt,1,\nHose,2,\nTotal south,3,\nTOTAL ALL SITES,17,\n", [4, 7, 8]),
        ("Teil;Wert\nFilter;1.200,50\nDichtung;-0,25\nSumme Lager;1.200,25\n", [4]),
        ("Item,Qty,Unit\nFilter,4,pcs\nSeal,10,pcs\nTotal stock,14,pcs\n", [4]),
        ("Qty,Item\n4.0E+00,Filter\n10,Seal\n14,Total stock\n", [4]),
        (STOCK + "Total station,1,$900.00\n", []),
        ("Test,Value\nFree chlorine,0.2\nCombined chlorine,0.3\nTotal chlorine,0.5\n", []),
        ("Test,Value\nTurbidity,0.5\nTotal chlorine,0.5\n", []),
        ("Fault,Hours,Date\nLeak,1,2024-03-01\nJam,2,2024-03-02\nTotal failure,3,2024-03-03\n", []),
    ],
)
def test_a_labelled_total_is_left_out_only_if_it_adds_up(node, tmp_path, table, totals):
    report = node("a").import_from(saved(tmp_path / "a.csv", table), "u")
    assert skipped_lines(report) == totals
    assert counts(report)[0] == table.count("\n") - 1 - len(totals)
