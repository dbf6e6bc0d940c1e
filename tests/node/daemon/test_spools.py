import shlex
import shutil
import subprocess
import sys

import pytest
from daemon_support import Running, footprint, until_still
from filelock import FileLock
from helpers import MNEMULE, add, texts

from mnemule.node.daemon.pinned import PinnedFiles

NO_TIMER = ("--interval", 3600)
OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")


@pytest.fixture
def private_mounts(tmp_path):
    """Runs a command among the mounts of a daemon that was started with OWN_MOUNTS."""
    trial = [*OWN_MOUNTS, "mount", "-t", "tmpfs", "trial", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs a mount namespace of its own, from `unshare`")

    def run(daemon, *command):
        enter = ["nsenter", "--target", daemon.process.pid, "--user", "--mount", "--preserve-credentials"]
        return subprocess.run(list(map(str, [*enter, *command])), check=True, capture_output=True, text=True).stdout

    return run


def test_two_daemons_share_a_folder_without_the_timer(node, tmp_path):
    a, b = node("a"), node("b")
    flags = ("--spool", tmp_path / "shared", *NO_TIMER)
    with Running(tmp_path / "a", *flags) as first, Running(tmp_path / "b", *flags) as second:
        note = add(a, "From a.")
        second.until(lambda: texts(b) == ["From a."])
        b.erase(note)
        add(b, "From b.")
        first.until(lambda: texts(a) == ["From b."])
        first.stop()
        second.stop()


def test_a_mailbox_is_cleared_once_its_peer_has_the_mail(node, tmp_path):
    a, b = node("a"), node("b")
    to_a, to_b = tmp_path / "to-a", tmp_path / "to-b"
    add(a, "Addressed to b.")
    with Running(tmp_path / "a", "--inbox", to_a, "--outbox", to_b, "--peer", "b", *NO_TIMER) as daemon:
        daemon.says("sent 1")
        b.sync(inbox=to_b, outbox=to_a, peer="a")
        assert texts(b) == ["Addressed to b."]
        daemon.until(lambda: len(list(to_b.iterdir())) == 1)


def test_a_hub_is_watched_in_folders_that_come_later(node, tmp_path, stick):
    a, b = node("a"), node("b")
    with Running(tmp_path / "a", "--inbox", stick, "--outbox", stick / "a", *NO_TIMER) as daemon:
        daemon.until((stick / "a").exists)
        for count in (1, 2):
            add(b, f"Note {count}.")
            b.sync(inbox=stick, outbox=stick / "b")
            daemon.until(lambda: texts(a) == texts(b))


def test_the_timer_finds_what_raises_no_event(node, tmp_path, stick):
    a, b = node("a"), node("b")
    add(b, "Half copied at first.")
    b.sync(tmp_path / "elsewhere")
    whole = {path: path.read_bytes() for path in (tmp_path / "elsewhere").iterdir()}
    for path, content in whole.items():
        path.write_bytes(content[:-1])
        (stick / path.name).hardlink_to(path)  # A write by the other name is not reported for this folder.
    with Running(tmp_path / "a", "--spool", stick, "--interval", 0.2) as daemon:
        daemon.says("Skipped", times=len(whole))
        for path, content in whole.items():
            with path.open("ab") as file:
                file.write(content[-1:])
        daemon.until(lambda: texts(a))
    assert daemon.log().count("Skipped") == len(whole)


def test_a_failing_spool_is_reported_once_and_stalls_no_other(node, tmp_path, stick):
    a = node("a")
    absent = tmp_path / "absent" / "spool"
    with Running(tmp_path / "a", "--spool", absent, "--spool", stick, "--interval", 0.1) as daemon:
        for count in (1, 2):
            add(a, f"Note {count}.")
            daemon.says(f"{stick}: received 0 changes, sent 1", times=count)
        daemon.says("Will keep trying")
        assert daemon.log().count("Will keep trying") == 1
        assert not absent.parent.exists()
        absent.parent.mkdir()
        daemon.says(f"{absent} works again")


def test_a_stop_does_not_wait_for_ever_on_a_stuck_sync(node, tmp_path, stick):
    add(node("a"), "Never sent.")
    with FileLock(tmp_path / "a" / "sync.lock"):
        node("b").sync(node("a"))
        node("b").sync(stick)
        with Running(tmp_path / "a", "--stick", stick, leave_s=0.5) as daemon:
            daemon.says("don't pull it")
            daemon.stop(last_words="Stopped, without waiting any longer for a sync.")


def test_a_stick_is_found_under_any_label_and_strangers_are_left_alone(node, tmp_path):
    a, b, stranger = node("a"), node("b"), node("stranger", key=None)
    for memory in (a, b, stranger):
        add(memory, f"From {memory.status()['name']}.")
    media, pocket, calls = tmp_path / "media", tmp_path / "pocket", tmp_path / "calls"
    (media / "bare").mkdir(parents=True)
    stranger.sync(media / "theirs")
    b.sync(pocket)
    untouched = footprint(media / "bare", media / "theirs")
    record = [sys.executable, "-c", "import sys; print(sys.argv[2], file=open(sys.argv[1], 'a'))", str(calls)]
    flags = ("--stick", media / "*", "--on-safe", shlex.join([*record, "{folder}"]), "--interval", 0.2)
    labels = [media / "FIELD 1", media / "$(other); label"]
    with Running(tmp_path / "a", *flags) as daemon:
        daemon.says("alone", times=2)
        for label in labels:
            pocket.rename(label)
            daemon.says(f"{label} is safe to pull.")
            daemon.until(lambda: calls.exists() and str(label) in calls.read_text())  # noqa: B023 - called at once
            label.rename(pocket)
            daemon.says(f"{label} is gone.")
    b.sync(pocket)
    assert texts(a) == texts(b) == ["From a.", "From b."]
    assert calls.read_text().splitlines() == list(map(str, labels))
    assert footprint(media / "bare", media / "theirs") == untouched
    assert daemon.log().count("alone") == 2


def test_a_stick_that_stays_in_gets_new_notes_and_is_otherwise_left_in_peace(node, tmp_path, stick):
    a, stranger = node("a"), node("stranger", key=None)
    for memory in (a, stranger):
        add(memory, "First.")
        memory.sync(stick)
    with Running(tmp_path / "a", "--stick", stick, "--on-safe", "false", "--interval", 0.1) as daemon:
        daemon.says("safe to pull")
        add(a, "Second.")
        daemon.says("safe to pull", times=2)
        daemon.says("false failed")
        until_still(tmp_path / "a", stick, quiet_s=1.5)
    assert daemon.log().count("don't pull it") == daemon.log().count("safe to pull") == 2
    assert daemon.log().count("false failed with status 1") == 1


def test_a_stick_is_noticed_when_it_is_mounted_over_a_watched_folder(node, tmp_path, stick, private_mounts):
    a, b = node("a"), node("b")
    add(a, "From a.")
    add(b, "From b.")
    device = tmp_path / "device"
    b.sync(device)
    with Running(tmp_path / "a", "--stick", stick, *NO_TIMER, wrapper=OWN_MOUNTS) as daemon:
        daemon.says("alone")
        private_mounts(daemon, "mount", "--bind", device, stick)
        daemon.says("safe to pull")
        private_mounts(daemon, "umount", "--lazy", stick)  # Even a look makes a mount busy for a moment.
        daemon.says("is gone")
        add(a, "After the pull.")
        daemon.says("alone", times=2)
    b.sync(device)
    assert texts(b) == ["From a.", "From b."]
    assert not list(stick.iterdir())


def test_a_spool_is_not_made_again_on_its_bare_mount_point(node, tmp_path, stick, private_mounts):
    add(node("a"), "From a.")
    mounted = (*OWN_MOUNTS, "sh", "-c", 'mount -t tmpfs disk "$0" && exec "$@"', stick)
    with Running(tmp_path / "a", "--spool", stick / "spool", *NO_TIMER, wrapper=mounted) as daemon:
        daemon.says("sent 1")
        private_mounts(daemon, "umount", "--lazy", stick)
        daemon.says("nothing is mounted")
        private_mounts(daemon, "mount", "-t", "tmpfs", "disk", stick)
        daemon.says("works again")
        node("b")
        assert "Received 1 change" in private_mounts(
            daemon, MNEMULE, "--store", tmp_path / "b", "sync", stick / "spool"
        )
    assert not list(stick.iterdir())


def test_a_sync_writes_nothing_once_its_folder_is_on_another_device(tmp_path):
    folder = tmp_path / "spool"
    folder.symlink_to("/dev")
    files = PinnedFiles(folder)
    folder.unlink()
    with pytest.raises(OSError, match="unmounted"):
        files.make_folder(folder)
    folder.mkdir()
    with pytest.raises(OSError, match="unmounted"):
        files.write(folder / "file", [b"litter"], 0o644)
