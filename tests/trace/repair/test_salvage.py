"""Bad pages in the store's file: no crash, no wrong answer, and a repair that saves all that can be saved."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import MNEMULE, add, cli, converge, hits, holds, texts
from trace_support import generation, overwrite, pages_of, pages_with, smudge, zero

from mnemule import DamagedError, Memory
from mnemule.sim import damage
from mnemule.trace.db import soundness
from mnemule.trace.db.pages import DATA_FILE

NOTES = sorted(f"Reading {n}: tank {n % 40} held {n * 7 % 1000} litres" for n in range(600))


@pytest.fixture
def store(node, tmp_path):
    """The folder of the closed node `a`, which has never synced."""
    with node("a") as a:
        for start in range(0, len(NOTES), 50):
            a.add(NOTES[start : start + 50], user_id="u", infer=False)
    return tmp_path / "a"


@pytest.fixture(scope="module")
def fixture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixture")
    damage.make_fixture(folder, 400)
    return folder


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("harm", damage.HARMS)
def test_random_damage_ends_in_a_working_store(fixture, tmp_path, harm, seed):
    outcome = damage.trial(fixture, tmp_path / "trial", damage.HARMS[harm], seed)
    assert outcome.failure == ""
    assert outcome.saved_share > 0.5


@pytest.mark.parametrize("pages", [[0], [1], [0, 1]])
def test_without_its_meta_pages_a_store_loses_nothing(node, store, pages):
    with Memory(store) as a:
        a.checkpoint("before")
        root = a.root()
    zero(store, pages)
    with Memory(store, name="a") as a:
        with pytest.raises(DamagedError, match="verify --repair"):
            texts(a)
        assert a.verify()["problems"] == ["the store is damaged: its database has a bad meta page"]
        verdict = a.verify(repair=True)
        assert (verdict["ok"], "600 changes that are left" in verdict["repaired"][0]) == (True, True)
        assert (texts(a), hits(a, "Reading 123")[0][:12], a.status()["name"]) == (NOTES, "Reading 123:", "a")
        assert (a.root(), a.checkpoints()[0]["name"]) == (root, "before")


@pytest.mark.parametrize(
    "table", ["directory", "free list", "meta", "branches", "authors", "signatures", "places", "notes", "scopes"]
)
def test_no_table_but_the_log_holds_a_note(store, stick, table):
    zero(store, pages_of(store, table))
    with Memory(store) as a, Memory(store.parent / "b", key=a.fleet_key()) as b:
        for call in (a.status, lambda: texts(a), lambda: add(a, "One more.")):
            with pytest.raises(DamagedError, match="verify --repair"):
                call()
        assert a.verify(repair=True)["ok"]
        converge(stick, a, b)
        assert texts(a) == texts(b) == NOTES


def test_a_bad_leaf_of_the_log_costs_its_own_notes_and_strands_no_other(node, store, stick):
    zero(store, pages_with(store, "Reading 300:"))
    left = (generation(store) / DATA_FILE).read_bytes()
    with Memory(store) as a:
        assert "lost, unless another node has a copy" in a.verify(repair=True)["problems"][0]
        converge(stick, a, b := node("b"))
        assert texts(a) == texts(b) == [note for note in NOTES if note.encode() in left] != NOTES
        assert (a.verify()["ok"], b.verify()["ok"], a.root()) == (True, True, b.root())


def test_one_sync_brings_back_signatures_whose_loss_the_gaps_had_hidden(store, tmp_path):
    with Memory(store) as a:
        with Memory(tmp_path / "b", key=a.fleet_key()) as b:
            b.sync(a)
        relay = tmp_path / "b"
        zero(relay, [*pages_of(relay, "signatures"), *pages_with(relay, NOTES[120], NOTES[320], NOTES[599])])
        with Memory(relay) as b:
            assert not b.verify(repair=True)["ok"]
            b.sync(a)
            assert (texts(b), b.verify()["problems"]) == (NOTES, [])


def test_long_notes_outlive_the_page_that_has_their_keys(node, tmp_path):
    manuals = sorted(f"Manual {n}. " + "Turn the valve. " * 400 for n in range(40))
    with node("a") as a:
        a.add(manuals, user_id="u", infer=False)
    zero(tmp_path / "a", [min(pages_of(tmp_path / "a", "log"), key=lambda page: _is_overflow(tmp_path / "a", page))])
    with Memory(tmp_path / "a") as a:
        assert a.verify(repair=True)["ok"]
        assert texts(a) == manuals


def _is_overflow(store, page):
    return page in pages_with(store, "Turn the valve")


def test_a_chain_that_is_gone_without_a_trace_comes_back_by_sync(node, stick, tmp_path):
    a, b = node("a"), node("b")
    add(b, "From the other site.")
    converge(stick, b, a)
    elsewhere = shutil.move(stick, tmp_path / "elsewhere")
    add(a, "x" * 5000)
    a.close()
    zero(tmp_path / "a", pages_with(tmp_path / "a", "From the other site", bytes.fromhex(b.status()["node_id"])))
    with Memory(tmp_path / "a") as a:
        a.verify(repair=True)
        assert "From the other site." not in texts(a)
        a.sync(elsewhere)
        assert "From the other site." in texts(a)


def test_a_flipped_bit_in_a_branchs_record_gives_up_no_op(store):
    with Memory(store) as a:
        node_id = bytes.fromhex(a.status()["node_id"])
    overwrite(store, node_id + bytes(4), bytes([node_id[0] ^ 1]) + node_id[1:] + bytes(4))
    with Memory(store) as a:
        assert "branch 1" in a.verify()["problems"][0]
        assert a.verify(repair=True)["ok"]
        assert texts(a) == NOTES


def test_a_salvage_brings_back_no_erased_text_from_an_earlier_page(node, tmp_path, monkeypatch):
    with node("a") as a:
        secret = add(a, "Quillfeather has a rash.")
        add(a, "The gate sticks.")
        monkeypatch.setattr(a._node.log, "settle", lambda: None)  # As if the power failed before the rewrite.
        a.erase(secret)
    assert holds(tmp_path / "a", "Quillfeather")
    zero(tmp_path / "a", [0, 1])
    with Memory(tmp_path / "a") as a:
        assert a.verify(repair=True)["ok"]
        assert (texts(a), holds(tmp_path / "a", "Quillfeather")) == (["The gate sticks."], False)


def test_what_another_process_writes_after_a_salvage_is_kept(node, store):
    still_open = node("a")
    zero(store, pages_of(store, "texts"))
    cli("--store", store, "verify", "--repair")
    add(still_open, "Written by the daemon.")
    assert "Written by the daemon." in cli("--store", store, "search", "daemon", "--user", "u").stdout


def test_a_large_file_is_checked_again_only_after_another_program_changed_it(store, monkeypatch):
    monkeypatch.setattr(soundness, "ALWAYS_CHECKED_MAX_BYTES", 0)
    surveys, survey = [], soundness.Survey
    monkeypatch.setattr(soundness, "Survey", lambda *args, **options: surveys.append(1) or survey(*args, **options))
    for n in range(3):
        with Memory(store) as a:
            add(a, f"Note {n}")
    assert len(surveys) == 1
    zero(store, pages_of(store, "notes"))
    later = (generation(store) / "checked").stat().st_mtime + 1
    os.utime(generation(store) / DATA_FILE, (later, later))
    with Memory(store) as a, pytest.raises(DamagedError, match="bad pages"):
        texts(a)


def test_a_card_that_fails_under_a_running_command_ends_it_with_a_message(store):
    script = (
        "import os, sys; from mnemule import Memory; from mnemule.node.cli import crashes\n"
        "memory = Memory(sys.argv[1]); os.truncate(sys.argv[2], 8192)\n"
        "if sys.argv[3] == 'command': crashes.report_fatal_signals()\n"
        "memory.get_all(user_id='u')"
    )
    whole = (generation(store) / DATA_FILE).read_bytes()
    outcomes = []
    for mode in ("library", "command"):
        (generation(store) / DATA_FILE).write_bytes(whole)
        command = [sys.executable, "-c", script, store, generation(store) / DATA_FILE, mode]
        outcomes.append(subprocess.run(command, capture_output=True, text=True, cwd=store.parent))
    assert [done.returncode for done in outcomes] == [-signal.SIGBUS, 1]
    assert "verify --repair" in outcomes[1].stderr


def test_the_command_itself_catches_the_signal(store):
    command = [MNEMULE, "--store", store, "run", store.parent / "spool"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        daemon.stderr.readline()
        daemon.send_signal(signal.SIGBUS)
        assert "stopped by SIGBUS" in daemon.stderr.read()
    assert daemon.returncode == 1


@pytest.mark.parametrize("content", [b"", bytes(81), b"mnemule1-aaaa\n"])
def test_verify_names_a_damaged_key_file_and_repairs_the_rest(store, tmp_path, content):
    key = (store / "keys").read_bytes()
    (store / "keys").write_bytes(content)
    zero(store, [0, 1])
    verdict = json.loads(cli("--store", store, "verify", "--repair", "--json", code=1).stdout)
    assert ("key file" in verdict["problems"][0], len(verdict["problems"]), len(verdict["repaired"])) == (True, 1, 1)
    (store / "keys").write_bytes(key)
    cli("--store", store, "verify")


def test_a_damaged_scratch_branch_keeps_no_erased_text_and_can_be_dropped(node, tmp_path):
    a = node("a")
    secret = add(a, "Quillfeather has a rash.")
    for name in ("kept", "dropped"):
        a.branch(name).close()
        zero(tmp_path / "a" / "branches" / name, [0, 1])
    a.drop_branch("dropped")
    assert a.erase(secret)["rewrite_pending"] is False
    assert (a.branches(), holds(tmp_path / "a", "Quillfeather")) == (["kept"], False)


def test_a_smudged_note_that_is_given_up_leaves_the_file(node, tmp_path):
    """No erasure could reach it afterwards."""
    with node("a") as a:
        add(a, "Patient Quillfeather has a rash.")
        add(a, "The gate sticks.")
    smudge(tmp_path / "a", "Patient")
    node("a").verify(repair=True)
    assert not holds(tmp_path / "a", "Quillfeather")


def test_a_note_written_after_a_bit_flipped_in_the_tip_is_kept_and_travels(node, store, stick):
    with Memory(store) as a:
        tip = a._node.store.chains().branches[1].tip
    overwrite(store, tip, bytes([tip[0] ^ 1]) + tip[1:])
    a, b = node("a"), node("b")
    add(a, "Written before anyone noticed.")
    assert a.verify(repair=True)["ok"]
    converge(stick, a, b)
    assert texts(b) == [*NOTES, "Written before anyone noticed."]


def test_damaged_views_are_built_again_while_a_damaged_change_is_still_wanted(node, tmp_path):
    a, b = node("a"), node("b")
    note = add(b, "The valve is open.")
    b.update(note, "Smudged: the valve is shut.")
    add(b, "The gate sticks.")
    a.sync(b)
    with a._node.store.read() as views:
        stamp = views.log.op(2).claims.stamp
    a.close()
    smudge(tmp_path / "a", "Smudged")
    overwrite(tmp_path / "a", stamp.to_bytes(8) + (2).to_bytes(4), stamp.to_bytes(8) + (6).to_bytes(4))
    a = node("a")
    assert a.verify(repair=True)["problems"] == ["change 2 of b is damaged"]
    assert texts(a) == ["The gate sticks."]
    a.sync(b)
    assert (texts(a), a.verify()["ok"]) == (texts(b), True)
