"""What the everyday commands show of a managed fleet."""

from helpers import add, cli
from managed_support import Fleet, carry


def test_members_show_one_fleet_their_roles_and_each_notes_circle(tmp_path, stick):
    fleet = Fleet(tmp_path).manage()
    with fleet.hq as hq, fleet.member("clinic", north="reader") as clinic:
        add(hq.in_circle("north"), "The fridge hums.")
        carry(stick, hq, clinic)
        assert clinic.status()["fleet"] == hq.status()["fleet"] == hq.fingerprint()
    shown = cli("--store", tmp_path / "clinic", "status").stdout
    assert "north (reader)" in shown
    assert ", key " not in shown
    assert "north" in cli("--store", tmp_path / "clinic", "list", "--user", "u").stdout
