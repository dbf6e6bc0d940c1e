"""What docs/internals/threats.md admits that an attacker can do, and the remedies that it gives."""

from helpers import add, contents, texts

from mnemule import Memory


def test_a_stick_shows_no_note_user_or_node(node, stick):
    add(memory := node("harrowgate"), "Pump 3 is in bay 2.", "ines-vale")
    memory.sync(stick)
    found = b"".join(path.name.encode() + content for path, content in contents(stick).items())
    assert found
    assert not [word for word in (b"harrowgate", b"Pump 3", b"ines-vale") if word in found]


def test_a_thiefs_erasure_reaches_the_fleet_only_through_a_node_that_had_the_old_key(node, stick):
    hub, late, stolen = node("hub"), node("late"), node("stolen")
    add(hub, "Pump 3 is in bay 2.")
    hub.sync(stolen)
    new_key = hub.rotate_key()
    stolen.erase(user_id="u")
    stolen.sync(stick)
    hub.sync(stick, accept_old_key=True)
    assert texts(hub) == ["Pump 3 is in bay 2."]
    late.sync(stolen)
    assert [entry["node"] for entry in late.audit_trail(event="erasure")] == ["stolen"]
    late.join(new_key)
    hub.sync(late)
    assert texts(hub) == []


def test_a_backup_outlives_an_erasure_in_a_new_fleet(node, tmp_path):
    add(a := node("a"), "Pump 3 is in bay 2.")
    a.backup(tmp_path / "backup")
    a.erase(user_id="u")
    (backup := node("backup")).export(tmp_path / "notes.jsonl")
    with Memory(tmp_path / "new") as new:
        new.import_from(tmp_path / "notes.jsonl")
        assert texts(new) == ["Pump 3 is in bay 2."]
    backup.sync(a)
    assert texts(backup) == []
