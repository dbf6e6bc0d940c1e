"""When each site last synced, and where the stick goes next."""

import pytest
from daemon_support import listening
from helpers import Clock, add, cli, converge


@pytest.fixture
def clock():
    return Clock("2026-03-01")


def peer(memory, name):
    return next(row for row in memory.status()["peers"] if row["name"] == name)


def test_an_old_receipt_counts_from_when_it_was_written(node, stick, clock):
    base, ridge = node("base", clock=clock), node("ridge", clock=clock)
    add(ridge, "The gate sticks.")
    ridge.sync(stick)
    clock.set("2026-04-01")
    base.sync(stick)
    row, status = peer(base, "ridge"), base.status()
    assert (row["last_heard"][:10], row["silent_days"], row["behind"]) == ("2026-03-01", 31, 0)
    assert status["warnings"] == ["ridge has been silent for 31 days: what it wrote since is not here"]
    assert status["next_stop"] == "ridge"


def test_the_stick_goes_to_the_longest_wait_and_not_to_the_largest_count(node, stick, clock):
    base, ridge, delta = (node(name, clock=clock) for name in ("base", "ridge", "delta"))
    add(base, "The gate sticks.")
    converge(stick, base, ridge, delta)
    assert base.status()["next_stop"] is None
    clock.set("2026-03-02")
    base.add([f"Reading {number}" for number in range(20)], user_id="u")
    converge(stick, base, ridge)
    clock.set("2026-03-05")
    add(delta, "The well is dry.")
    # Delta writes to a stick of its own, so it still lacks the readings.
    delta.sync(stick.with_name("other"))
    base.sync(stick.with_name("other"))
    assert peer(base, "delta")["behind"] > peer(base, "ridge")["behind"] > 0
    assert base.status()["next_stop"] == "ridge"
    assert base.status()["warnings"] == []


def test_notes_that_come_by_way_of_others_are_a_sign_of_life(node, stick, clock):
    base, ridge, delta = (node(name, clock=clock) for name in ("base", "ridge", "delta"))
    add(ridge, "The gate sticks.")
    converge(stick, base, ridge, delta)
    clock.set("2026-04-01")
    add(ridge, "The gate is mended.")
    converge(stick.with_name("other"), ridge, delta)
    converge(stick, delta, base)
    assert (peer(base, "ridge")["last_heard"][:10], peer(base, "ridge")["is_silent"]) == ("2026-04-01", False)


@pytest.mark.parametrize("reading", ["1970-01-02", "2100-01-01", "2027-01-01"])
def test_a_wrong_clock_does_not_hide_a_silence(node, stick, clock, reading):
    base, ridge = node("base", clock=clock), node("ridge", clock=Clock(reading))
    add(base, "The gate sticks.")
    add(ridge, "The well is dry.")
    converge(stick, base, ridge)
    assert not peer(base, "ridge")["is_silent"]
    clock.set("2026-04-01")
    assert peer(base, "ridge")["silent_days"] == 31


def test_a_node_on_a_live_link_needs_no_stick(node, tmp_path):
    base, ridge = node("base"), node("ridge")
    add(ridge, "The gate sticks.")
    with listening(tmp_path / "ridge") as daemon:
        base.sync(daemon.address)
    add(base, "The well is dry.")
    assert (peer(base, "ridge")["behind"] > 0, base.status()["next_stop"]) == (True, None)


def test_the_command_says_so_too(node, stick, tmp_path):
    base, ridge = node("base"), node("ridge", clock=Clock("2025-01-01"))
    add(ridge, "The gate sticks.")
    ridge.sync(stick)
    base.sync(stick)
    shown = cli("--store", tmp_path / "base", "status").stdout
    for words in ("days ago)", "Take the stick to ridge next.", "Warning: ridge has been silent for"):
        assert words in shown
