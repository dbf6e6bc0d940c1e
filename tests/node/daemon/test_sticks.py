"""Where the daemon finds sticks, and when it must not say that one is safe to pull."""

import os
import shutil

import pytest
from daemon_support import Running, footprint
from helpers import ROOT, add, texts

from mnemule.node.daemon.patterns import widened

NOBODY = 65534
WITHOUT_ROOTS_RIGHTS = ("setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner", "--inh-caps=-all")
needs_root = pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="gives files to another user")


def prepared(node, folder):
    """A spool there with one note, which is named after it."""
    add(writer := node(f"writer-{os.urandom(4).hex()}"), str(folder))
    folder.mkdir(parents=True)
    writer.sync(folder)
    return folder


@pytest.mark.parametrize(
    ("pattern", "others"),
    [
        ("/media/*/mnemule", ["/media/*/*/mnemule", "/run/media/*/*/mnemule"]),
        ("/media/*/*/mnemule", ["/run/media/*/*/mnemule"]),
        ("/media/*", ["/media/*/*", "/run/media/*/*"]),
        ("/media/FIELD/mnemule", []),
        ("/mnt/*/mnemule", []),
    ],
)
def test_a_pattern_under_media_covers_the_desktops_places(pattern, others):
    assert widened(pattern) == [pattern, *others]


def test_the_documented_pattern_finds_sticks_wherever_they_are_mounted(node, tmp_path):
    a = node("a")
    assert "--stick '/media/*/mnemule'" in (ROOT / "docs" / "daemon.md").read_text()
    places = ["media/ONE/mnemule", "media/pi/TWO/mnemule", "run/media/pi/THREE/mnemule", "media/pi/AT THE TOP"]
    spools = [prepared(node, tmp_path / place) for place in places]
    with Running(tmp_path / "a", "--stick", tmp_path / "media/*/mnemule") as daemon:
        for spool in spools:
            daemon.says(f"{spool} is safe to pull")
    assert texts(a) == sorted(map(str, spools))


def test_a_spool_one_folder_below_a_match_is_used_where_it_is(node, tmp_path):
    a, stick = node("a"), tmp_path / "mnt" / "FIELD"
    spool = prepared(node, stick / "mnemule")
    with Running(tmp_path / "a", "--stick", tmp_path / "mnt/*") as daemon:
        daemon.says(f"{spool} is safe to pull")
    assert (texts(a), list(stick.iterdir())) == ([str(spool)], [spool])


@needs_root
def test_a_service_user_without_rights_is_told_and_no_stick_is_called_done(node, tmp_path):
    add(node("a"), "Never leaves.")
    closed, read_only = tmp_path / "media" / "pi", prepared(node, tmp_path / "media" / "FIELD" / "mnemule")
    closed.mkdir(mode=0o750)
    for folder in (closed, read_only):
        os.chown(folder, NOBODY, NOBODY)
    flags = ("--stick", tmp_path / "media/*/mnemule", "--on-safe", f"touch {tmp_path / 'done'}")
    with Running(tmp_path / "a", *flags, wrapper=WITHOUT_ROOTS_RIGHTS) as daemon:
        daemon.says(f"Can't look for sticks in {closed}")
        daemon.says(f"Nothing could be written to {read_only}")
        daemon.stop()
    assert ("safe to pull" in daemon.log(), (tmp_path / "done").exists()) == (False, False)


def test_a_daemon_that_missed_a_rotation_writes_nothing_until_it_is_given_the_key(node, stick, tmp_path):
    hq, ridge = node("hq"), node("ridge")
    add(ridge, "The gate sticks.")
    new_key = hq.rotate_key()
    hq.sync(stick)
    untouched = footprint(stick)
    with Running(tmp_path / "ridge", "--stick", stick, "--interval", 0.2) as daemon:
        daemon.says("this node has the retired key")
        assert ("safe to pull" in daemon.log(), footprint(stick) == untouched) == (False, True)
        ridge.join(new_key)
        daemon.says("safe to pull")
    hq.sync(stick)
    assert texts(hq) == ["The gate sticks."]


def test_a_spool_that_has_gone_is_not_made_again(node, tmp_path):
    add(node("a"), "The gate sticks.")
    spool = tmp_path / "shared"
    with Running(tmp_path / "a", "--spool", spool, "--interval", 0.2) as daemon:
        daemon.says("sent 1")
        spool.rename(tmp_path / "moved")
        daemon.says("has gone")
        assert not spool.exists()
        spool.mkdir()
        daemon.says("works again")
