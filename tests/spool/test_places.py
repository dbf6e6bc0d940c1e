"""Spools that are not where they were, and secrets that are where a spool is."""

import shutil

import pytest
from helpers import add, cli, contents, texts
from spool_support import mounted, reasons, warnings

from mnemule import Memory, StorageError, UsageError
from mnemule.node.fleet.exposure import sync_folder_holding
from mnemule.spool import mounts


@pytest.fixture
def a(node):
    add(memory := node("a"), "Pump 3 is in bay 2.")
    return memory


@pytest.mark.parametrize("bound", [False, True], ids=["own device", "bind mount"])
@pytest.mark.parametrize("folder", [".", "mnemule"])
def test_an_unmounted_stick_is_an_error_and_a_blank_one_is_filled(a, stick, tmp_path, folder, bound):
    for name in ("first", "blank"):
        (tmp_path / name).mkdir()
        with mounted(stick, *(("--bind", tmp_path / name) if bound else ())):
            assert a.sync(stick / folder)["sent"] == 1
        with pytest.raises(StorageError, match="nothing is mounted"):
            a.sync(stick / folder)
        assert not list(stick.iterdir())
    assert a.sync(stick / folder, fresh=True)["sent"] == 1
    assert a.sync(stick / folder)["skipped"] == []


def test_a_new_folder_at_a_known_mount_point_needs_the_stick_too(a, stick):
    with mounted(stick):
        a.sync(stick / "one")
    with pytest.raises(StorageError, match="nothing is mounted"):
        a.sync(stick / "two")


def test_a_folder_that_a_service_has_bound_onto_itself_is_no_mount(a, stick):
    with mounted(stick):
        a.sync(stick)
    with mounted(stick, "--bind", stick), pytest.raises(StorageError, match="nothing is mounted"):
        a.sync(stick)


@pytest.mark.parametrize("start_again", ["mkdir", "--fresh"])
def test_a_folder_that_has_gone_is_an_error_until_it_is_started_again(a, tmp_path, start_again):
    spool = tmp_path / "shared"
    a.sync(spool)
    spool.rename(tmp_path / "moved")
    assert "has gone" in cli("--store", tmp_path / "a", "sync", spool, code=1).stderr
    assert not spool.exists()
    if start_again == "mkdir":
        spool.mkdir()
    flags = [start_again] if start_again == "--fresh" else []
    assert "sent 1" in cli("--store", tmp_path / "a", "sync", spool, *flags).stdout


@pytest.mark.parametrize("is_unique", [True, False], ids=["ext4", "FAT"])
def test_a_folder_missing_from_a_stick_is_an_error_where_sticks_can_be_told_apart(a, stick, monkeypatch, is_unique):
    site_of = mounts.site_of
    monkeypatch.setattr(mounts, "site_of", lambda folder: site_of(folder)._replace(is_unique=is_unique))
    with mounted(stick):
        a.sync(stick / "mnemule")
        shutil.rmtree(stick / "mnemule")
        if is_unique:
            with pytest.raises(StorageError, match="has gone"):
                a.sync(stick / "mnemule")
        else:
            assert a.sync(stick / "mnemule")["sent"] == 1


def test_an_outbox_may_go_alone_but_not_with_its_inbox(a, tmp_path):
    route = {"inbox": tmp_path / "in", "outbox": tmp_path / "out", "peer": "b"}
    a.sync(**route)
    shutil.rmtree(tmp_path / "out")
    assert "made again" in reasons(a.sync(**route))
    for name in ("in", "out"):
        shutil.rmtree(tmp_path / name)
    with pytest.raises(StorageError, match="has gone"):
        a.sync(**route)


def test_a_first_sync_knows_mount_points_from_fstab(a, tmp_path, monkeypatch):
    fstab, escaped = tmp_path / "fstab", str(tmp_path).replace(" ", r"\040")
    fstab.write_text(f"#old {escaped}/old vfat noauto\nLABEL=FIELD {escaped}/my\\040stick vfat noauto 0 0\n\n")
    monkeypatch.setattr(mounts, "FSTAB", fstab)
    for name in ("old", "my stick"):
        (tmp_path / name).mkdir()
    with pytest.raises(StorageError, match="nothing is mounted"):
        a.sync(tmp_path / "my stick" / "spool")
    assert a.sync(tmp_path / "old" / "spool")["sent"] == 1


def test_a_store_inside_its_own_sync_folder_is_refused(tmp_path):
    with Memory(tmp_path / "shared" / "a" / "b" / "c" / "d" / "store") as memory:
        add(memory, "Pump 3 is in bay 2.")
        with pytest.raises(UsageError, match="store is inside it"):
            memory.sync(tmp_path / "shared")
    assert not list(tmp_path.rglob("*.mne"))


@pytest.mark.parametrize("secret", ["key", "key in UTF-16", "newer key", "backup"])
def test_a_folder_that_holds_a_secret_is_refused_until_that_is_moved(a, node, stick, secret):
    (place := stick / "setup").mkdir()
    if secret == "backup":
        a.backup(place / "spare")
    else:
        key = node("b").rotate_key() if secret == "newer key" else a.fleet_key()
        (place / "notes.txt").write_text(f"The key: {key}\n", "utf-16" if "16" in secret else "utf-8")
    before = contents(stick)
    with pytest.raises(UsageError, match=r"setup.*(fleet key|backup)"):
        a.sync(stick)
    assert contents(stick) == before
    shutil.rmtree(place)
    assert a.sync(stick)["sent"] == 1


def test_a_retired_key_or_a_strangers_stops_no_sync(a, node, stick):
    (stick / "old.key").write_text(a.fleet_key())
    (stick / "other.key").write_text(node("stranger", key=None).fleet_key())
    a.rotate_key()
    assert a.sync(stick)["skipped"] == []


def test_a_key_elsewhere_on_the_stick_is_reported(a, node, stick):
    with mounted(stick):
        a.export_key(stick / "fleet.key")
        assert "holds the fleet key" in reasons(a.sync(stick / "mnemule"))
        assert "holds the fleet key" in warnings(a)
        (b := node("b")).sync(stick / "mnemule")
    assert texts(b) == texts(a)


def test_which_paths_lie_in_a_sync_folder(a, node, stick, tmp_path):
    def holder(path):
        return sync_folder_holding(a._node, path)

    a.sync(inbox=tmp_path / "hub", outbox=tmp_path / "hub" / "a")
    add(b := node("b"), "The gate sticks.")
    b.sync(tmp_path / "theirs")
    assert holder(tmp_path / "hub" / "new" / "fleet.key") == tmp_path / "hub"
    assert holder(tmp_path / "theirs" / "fleet.key") == tmp_path / "theirs"
    assert holder(tmp_path / "fleet.key") is None
    with mounted(stick):
        b.sync(stick / "mnemule")
        assert holder(stick / "backups" / "monday") == stick
    with mounted(stick):  # A data disk.
        (stick / "projects").mkdir()
        a.sync(inbox=stick / "projects" / "hub", outbox=stick / "projects" / "hub" / "a")
        assert holder(stick / "projects" / "hub" / "fleet.key") == stick / "projects" / "hub"
        assert holder(stick / "backups" / "monday") is None
    with mounted(stick):
        a.sync(stick)
    with mounted(stick):  # The stick for keys, in the same socket.
        assert holder(stick / "fleet.key") is None


def test_all_of_a_cloud_drives_folder_that_holds_a_spool_is_a_sync_folder(a, tmp_path):
    (tmp_path / "Sync" / ".stfolder").mkdir(parents=True)
    a.sync(tmp_path / "Sync" / "mnemule")
    assert sync_folder_holding(a._node, tmp_path / "Sync" / "fleet.key") == tmp_path / "Sync"
