"""Nodes that missed a key rotation, forged notices, and keys that `join` refuses."""

import os
import pty
import subprocess

import pytest
from helpers import add, cli, contents, converge, texts

from mnemule import Memory, UsageError
from mnemule.crdt.errors import PeerError
from mnemule.transport.retirement import OldKeyError, RetiredKeyError


def warnings(memory):
    return "\n".join(memory.status()["warnings"])


@pytest.fixture
def fleet(node, stick):
    """Three nodes that have met."""
    nodes = node("hq"), node("ridge"), node("stolen")
    add(nodes[0], "Pump 3 is in bay 2.")
    converge(stick, *nodes)
    return nodes


def test_a_node_that_missed_a_rotation_sends_nothing_anywhere_until_it_joins(fleet, stick, tmp_path):
    hq, ridge, stolen = fleet
    new_key = hq.rotate_key()
    hq.sync(stick)
    add(ridge, "The gate sticks.")
    before = contents(stick)
    assert "retired key" in cli("--store", tmp_path / "ridge", "sync", stick, code=1).stderr
    assert (contents(stick) == before, "retired key" in warnings(ridge)) == (True, True)
    for elsewhere in (tmp_path / "other", stolen):
        with pytest.raises(RetiredKeyError):
            ridge.sync(elsewhere)
    assert (len(texts(stolen)), (tmp_path / "other").exists()) == (1, False)
    ridge.join(new_key)
    converge(stick, ridge, hq)
    assert (len(texts(hq)), warnings(ridge)) == (2, "")


def test_a_reset_does_not_forget_that_the_key_is_retired(fleet, stick, tmp_path):
    hq, ridge, _ = fleet
    hq.rotate_key()
    with pytest.raises(RetiredKeyError):
        ridge.sync(hq)
    ridge.reset()
    with pytest.raises(RetiredKeyError):
        ridge.sync(tmp_path / "other")


@pytest.mark.parametrize("way", ["blank stick", "hub", "addressed"])
def test_a_backup_from_two_rotations_ago_finds_a_notice(fleet, node, tmp_path, way):
    hq, ridge, _ = fleet
    ridge.backup(tmp_path / "restored")
    for _ in range(2):
        hq.rotate_key()
    one, other = tmp_path / "one", tmp_path / "other"
    there, back = {
        "blank stick": ({"folder": one}, {"folder": one}),
        "hub": ({"inbox": one, "outbox": one / "hq"}, {"inbox": one, "outbox": one / "ridge"}),
        "addressed": ({"inbox": other, "outbox": one, "peer": "ridge"}, {"inbox": one, "outbox": other, "peer": "hq"}),
    }[way]
    hq.sync(**there)
    before = contents(one) | contents(other)
    add(restored := node("restored"), "The gate sticks.")
    with pytest.raises(RetiredKeyError):
        restored.sync(**back)
    assert hq.sync(**there)["skipped"] == []
    assert contents(one) | contents(other) == before


def test_a_node_that_is_called_learns_of_the_rotation_too(fleet):
    hq, ridge, _ = fleet
    hq.rotate_key()
    with pytest.raises(OldKeyError, match="the other node uses the retired key"):
        hq.sync(ridge)
    assert ("retired key" in warnings(ridge), warnings(hq)) == (True, "")


def test_a_thiefs_notice_means_nothing_to_nodes_with_the_new_key(fleet, node, stick, tmp_path):
    hq, ridge, stolen = fleet
    ridge.join(hq.rotate_key())
    stolen.rotate_key()
    stolen.sync(tmp_path / "bait")
    for notice in (tmp_path / "bait").glob("retired-*"):
        notice.rename(stick / notice.name)
    newcomer = node("newcomer", key=hq.fleet_key())
    for memory in (hq, ridge, newcomer):
        assert (memory.sync(stick)["skipped"], warnings(memory)) == ([], "")
    assert texts(newcomer) == texts(hq)


def test_a_fleet_that_a_thief_has_stopped_goes_on_after_a_rotation_of_its_own(fleet, stick):
    hq, ridge, stolen = fleet
    stolen.rotate_key()
    stolen.sync(stick)
    with pytest.raises(RetiredKeyError, match="If nobody has rotated"):
        hq.sync(stick)
    ridge.join(hq.rotate_key())
    add(hq, "The gate sticks.")
    converge(stick, hq, ridge)
    assert len(texts(ridge)) == 2


def test_a_damaged_notice_is_written_again(fleet, stick):
    hq, ridge, _ = fleet
    hq.rotate_key()
    hq.sync(stick)
    (notice,) = stick.glob("retired-*")
    notice.write_bytes(b"")
    hq.sync(stick)
    with pytest.raises(RetiredKeyError):
        ridge.sync(stick)


@pytest.mark.parametrize("way_on", ["join", "fresh"])
def test_without_a_notice_a_node_still_writes_nothing_where_it_can_no_longer_read_anyone(fleet, stick, way_on):
    hq, ridge, _ = fleet
    hq.rotate_key()
    hq.sync(stick)
    next(stick.glob("retired-*")).unlink()
    before = contents(stick)
    with pytest.raises(PeerError, match=f"sealed with key {hq.status()['key_id']}"):
        ridge.sync(stick)
    assert (contents(stick) == before, "If the key was rotated" in warnings(ridge)) == (True, True)
    if way_on == "join":
        ridge.join(hq.fleet_key())
    else:
        ridge.sync(stick, fresh=True)
    ridge.sync(stick)
    assert contents(stick) != before
    assert ("can read no other node's files" in warnings(ridge)) == (way_on == "fresh")


def test_a_retired_key_is_refused_even_by_a_node_that_never_had_it(node, stick):
    hq = node("hq")
    old_key = hq.fleet_key()
    newcomer = node("newcomer", key=hq.rotate_key())
    converge(stick, hq, newcomer)
    for memory in (hq, newcomer):
        with pytest.raises(UsageError, match="retired"):
            memory.join(old_key)
        assert memory.fleet_key() != old_key


def test_a_node_that_took_an_old_key_unawares_is_stopped_and_can_go_back(node, stick):
    hq = node("hq")
    old_key = hq.fleet_key()
    newcomer = node("newcomer", key=hq.rotate_key())
    hq.sync(stick)
    newcomer.join(old_key)
    with pytest.raises(RetiredKeyError):
        newcomer.sync(stick)
    newcomer.join(hq.fleet_key())
    converge(stick, hq, newcomer)


def test_moving_a_node_with_peers_to_another_fleet_has_to_be_meant(fleet, tmp_path):
    _, ridge, _ = fleet
    with Memory(tmp_path / "club") as club:
        with pytest.raises(UsageError, match=r"hq, stolen.*leave_fleet"):
            ridge.join(club.fleet_key())
        assert ridge.fleet_key() != club.fleet_key()
        ridge.join(club.fleet_key(), leave_fleet=True)
        assert ridge.fleet_key() == club.fleet_key()


@pytest.mark.parametrize(
    ("typed", "flags", "code"), [(b"n\n", [], 1), (b"y\n", [], 0), (None, [], 2), (None, ["--yes"], 0)]
)
def test_the_command_asks_on_a_terminal_and_elsewhere_needs_yes(fleet, node, tmp_path, typed, flags, code):
    club = node("club", key=None)
    club.export_key(tmp_path / "club.key")
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal, "rb") as screen:
        keys.write(typed or b"")
        stdin = screen if typed else subprocess.DEVNULL
        done = cli("--store", tmp_path / "ridge", "join", tmp_path / "club.key", *flags, code=code, stdin=stdin)
    assert (fleet[1].fleet_key() == club.fleet_key()) == (code == 0)
    assert ("another fleet" in done.stderr) == (not flags)


@pytest.mark.parametrize("change", ["rotate", "join"])
def test_a_node_whose_old_key_file_came_back_sends_nothing(fleet, stick, tmp_path, change):
    hq, ridge, _ = fleet
    old_keys = (tmp_path / "ridge" / "keys").read_bytes()
    new_key = (ridge if change == "rotate" else hq).rotate_key()
    ridge.join(new_key)
    (tmp_path / "ridge" / "keys").write_bytes(old_keys)
    with pytest.raises(RetiredKeyError):
        ridge.sync(stick)
    assert "retired key" in warnings(ridge)
    ridge.join(new_key)
    assert (ridge.sync(stick)["skipped"], warnings(ridge)) == ([], "")
