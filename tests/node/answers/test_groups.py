"""Circles and imported columns, as what tells things apart."""

from helpers import add
from managed_support import Fleet


def test_a_circle_stands_in_for_a_site(tmp_path):
    with Fleet(tmp_path).manage().hq as hq:
        add(hq.in_circle("north"), "The vaccine fridge is broken", timestamp="2026-10-01")
        add(hq.in_circle("south"), "The vaccine fridge is working again, as in north", timestamp="2026-10-09")
        assert hq.ask("Is the fridge in north working?", user_id="u")["answer"].startswith("No")
        assert hq.ask("Is the fridge at South working?", user_id="u")["answer"].startswith("Yes")
        assert hq.faults(user_id="u")["failures"] == [{"site": "north", "month": "2026-10", "failures": 1}]


def test_a_column_is_counted_by_the_name_that_it_has_in_the_file(node, tmp_path):
    rows = ["Datum;Meldung;Standort;Asset ID", "13.02.2026;Pumpe 3 ausgefallen;Tal;A1"]
    rows.append("14.03.2026;Öl und Filter gewechselt;Berg;A1")
    (tmp_path / "log.csv").write_text("\n".join(rows), encoding="utf-8")
    a = node("a")
    a.import_from(tmp_path / "log.csv", user_id="u")
    assert a.count(user_id="u", by="Standort") == {"Berg": 1, "Tal": 1}
    assert a.count(user_id="u", by="Asset ID") == {"A1": 2}
    assert [(fault["site"], fault["note"]["memory"]) for fault in a.faults(user_id="u")["open"]] == [
        ("Tal", "Pumpe 3 ausgefallen")
    ]
