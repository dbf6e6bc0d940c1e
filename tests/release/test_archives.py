"""What a release wrote opens whole. So does what the script writes today, which keeps the script working."""

import json
import shutil
import tarfile

import pytest
from helpers import add, hits, holds, texts
from keepsake import CURRENT, FAULT, FOLDER, POISON, USER, write_archive

from mnemule import Memory
from mnemule.crdt.ops import Kind


def unpacked(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def todays(tmp_path_factory):
    write_archive(path := tmp_path_factory.mktemp("release") / "today.tar.xz")
    return path


@pytest.fixture(params=[*sorted(path.name for path in FOLDER.iterdir()), "today"])
def release(request, tmp_path):
    archive = request.getfixturevalue("todays") if request.param == "today" else FOLDER / request.param
    return unpacked(archive, tmp_path / "release")


def assert_is_whole(memory, release):
    memory.export(release / "again.jsonl")
    assert (release / "again.jsonl").read_bytes() == (release / "export.jsonl").read_bytes()
    assert hits(memory, "Where is pump 3?", USER)[0] == "Pump 3 was moved to bay 7."
    assert hits(memory.in_project("tides"), "logger", USER) == ["The logger runs on SQLite."]
    assert [fact["value"] for fact in memory.facts(user_id=USER, subject="pump 3", relation="located_in")] == ["bay 7"]
    assert [fact["value"] for fact in memory.facts(user_id=USER, relation="needs")] == ["generator 2"]
    assert [fact["value"] for fact in memory.facts(user_id="tomo")] == ["Lisbon"]
    assert [conflict["field"] for conflict in memory.conflicts()] == ["memory"]
    assert [note["memory"] for note in memory.quarantined()] == [POISON]
    assert [note["memory"] for note in memory.sandboxed()] == ["The culvert may be blocked."]
    assert {"Diesel is in the red drum.", "A heron nests on the mast."} <= set(texts(memory, USER))
    assert [(each["successes"], each["failures"]) for each in memory.advise(FAULT, user_id=USER)] == [(2, 1)]
    assert memory.scratchpad(user_id=USER, run_id="monday")["goal"] == "Service the winch."
    events = {"erasure", "retention", "quarantine", "release", "promotion", "key", "denial"}
    assert {entry["event"] for entry in memory.audit_trail() if entry["signed"]} - {"loss"} == events
    # After a search, which replaces an index that another stemmer or Unicode version made.
    assert memory.verify()["problems"] == []


def test_this_versions_archive_has_every_kind_of_op(tmp_path):
    with Memory(unpacked(CURRENT, tmp_path) / "store") as memory, memory._node.store.read() as views:
        kinds = {op.claims.kind for op in map(views.log.sound_op, range(views.log.end)) if op}
    # test_managed_formats.py has those of a managed fleet.
    assert kinds == {kind for kind in Kind if kind < Kind.ROSTER}


@pytest.mark.parametrize("with_index", [True, False])
def test_the_store_opens_and_takes_more(release, with_index):
    assert holds(release, "Ice in the sump")
    assert not [word for word in ("zebrafinch", "penicillin", "quillwort") if holds(release, word)]
    if not with_index:
        shutil.rmtree(release / "store" / "index")
    with Memory(release / "store") as memory:
        assert_is_whole(memory, release)
        assert [checkpoint["name"] for checkpoint in memory.checkpoints()] == ["release"]
        assert memory.sync(release / "spool") == {"received": 0, "sent": 0, "skipped": []}
        add(memory, "Written by a later version.", USER)
        assert memory.sync(release / "spool")["sent"] == 1


def test_the_key_and_the_spool_start_a_new_node(release, tmp_path):
    with Memory(tmp_path / "new", key=(release / "fleet.key").read_text()) as memory:
        assert memory.sync(release / "spool")["skipped"] == []
        assert_is_whole(memory, release)


def test_the_export_can_be_imported(release, tmp_path):
    def live_notes(path):
        notes = (record for record in map(json.loads, path.read_bytes().splitlines()) if record["type"] == "note")
        kept = ("memory", "user_id", "agent_id", "run_id", "metadata", "project", "sandboxed", "trials")
        return {n["id"]: [*map(n.get, kept), "quarantined" in n] for n in notes if not n["deleted"]}

    with Memory(tmp_path / "new") as memory:
        assert memory.import_from(release / "export.jsonl")["skipped"] == []
        memory.export(tmp_path / "again.jsonl")
    assert live_notes(tmp_path / "again.jsonl") == live_notes(release / "export.jsonl")
