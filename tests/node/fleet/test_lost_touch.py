"""Devices that can't seal for one another still get their news and their last notes across."""

import shutil

import pytest
from helpers import add, holds, texts
from managed_support import carry, in_memory, names_in, over_tcp, readable_by, settle

from mnemule import PeerError


def mirror(source, target):
    """Copies as rsync does: it never looks into a file that is there already."""
    target.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        if not (target / path.name).exists():
            shutil.copy(path, target)
    for path in target.iterdir():
        if not (source / path.name).exists():
            path.unlink()


def spoil(folder, circle, at=-1):
    paths = list(folder.glob(f"*{circle.hex()}-*"))
    assert paths
    for path in paths:
        data = bytearray(path.read_bytes())
        data[at] ^= 1
        path.write_bytes(data)


class Hub:
    """Each device has its own copy of the hub, so a file can be damaged in one copy alone."""

    def __init__(self, folder, **devices):
        self.folder, self.devices = folder, devices

    def sync(self, name):
        own = self.folder / f"hub at {name}"
        self.devices[name].sync(inbox=own, outbox=own / name)
        for other in self.devices.keys() - {name}:
            mirror(own / name, self.copy_of(name, other))

    def copy_of(self, name, at):
        return self.folder / f"hub at {at}" / name

    def settle(self):
        for _ in range(8):
            before = names_in(self.folder)
            for name in self.devices:
                self.sync(name)
            if names_in(self.folder) == before:
                assert not list(self.folder.rglob(f"*{b'helo'.hex()}-*"))
                return
        raise AssertionError("the fleet doesn't settle")


@pytest.fixture
def hubs(tmp_path):
    (tmp_path / "hubs").mkdir()
    return tmp_path / "hubs"


def test_a_hand_over_that_was_damaged_on_its_way_is_sent_again(open_fleet, hubs, tmp_path):
    ridge = open_fleet.open("ridge", key=open_fleet.hq.fleet_key())
    add(ridge, "From the open days")
    hq = open_fleet.manage().hq
    open_fleet.admit(ridge, north="writer")
    hub = Hub(hubs, ridge=ridge, hq=hq)
    hub.sync("ridge")
    spoil(hub.copy_of("ridge", "hq"), b"main")
    hub.settle()
    assert texts(hq) == ["From the open days"]
    assert not holds(tmp_path / "ridge", "open days")


# In the payload, in the sender's address, and in the first recipient's.
@pytest.mark.parametrize("at", [-1, 41, 55])
def test_a_damaged_file_is_sent_again_by_a_member_that_its_reader_has_not_heard_of(fleet, hubs, at):
    ridge, late = fleet.member("ridge", north="writer"), fleet.member("late", north="writer")
    add(late, "From a newcomer")
    hub = Hub(hubs, late=late, ridge=ridge)
    hub.sync("late")
    for circle in (b"rost", late.in_circle("north")._node.store.circle[:4]):
        spoil(hub.copy_of("late", "ridge"), circle, at)
    hub.settle()
    assert texts(ridge) == ["From a newcomer"]


def test_a_revoked_device_cant_have_files_written_again(fleet, hubs):
    stolen, late = fleet.member("stolen", north="writer"), fleet.member("late", north="writer")
    fleet.hq.revoke("stolen")
    late.sync(fleet.hq)
    hub = Hub(hubs, late=late, stolen=stolen)
    hub.sync("late")
    written = names_in(hub.copy_of("late", "late"))
    spoil(hub.copy_of("late", "stolen"), b"rost", 41)
    hub.sync("stolen")
    assert list(hub.copy_of("stolen", "late").glob(f"*{b'helo'.hex()}-*"))
    hub.sync("late")
    assert set(written) <= set(names_in(hub.copy_of("late", "late")))


def test_a_hand_over_brings_the_erasures_that_a_reset_admin_has_lost(open_fleet, stick, tmp_path):
    hq = open_fleet.hq
    ridge = open_fleet.open("ridge", key=hq.fleet_key())
    ridge.erase(add(ridge, "The gate code is Zephyrine"))
    add(ridge, "Known to the admin")
    ridge.sync(hq)
    open_fleet.manage()
    add(ridge, "Known to the ridge alone")
    hq.reset()
    open_fleet.admit(ridge, north="writer")
    settle(stick, ridge, hq)
    assert texts(hq) == ["Known to the admin", "Known to the ridge alone"]
    assert not holds(tmp_path / "ridge", "Known to")


@pytest.fixture
def rivals(fleet):
    """Two members that have each been made an admin with the root key, and that each take the other for revoked."""
    east, west = fleet.member("east", north="writer"), fleet.member("west", north="writer")
    east.sync(fleet.hq)
    for device, name, other in ((east, "east", "west"), (west, "west", "east")):
        device.make_admin(name, fleet.root_key)
        device.revoke("hq", fleet.root_key)
        device.revoke(other)
        add(device.in_circle("north"), f"From the {name}")
    return east, west


def assert_reconciled(east, west):
    assert texts(east) == texts(west) == ["From the east", "From the west"]
    assert east.members() == west.members()
    assert [member["name"] for member in east.members() if member["admin"]] == ["east", "west"]


def test_admins_who_shut_each_other_out_meet_again_by_stick(fleet, rivals, stick):
    east, west = rivals
    east.create_circle("zephyrine")
    carry(stick, west, east)
    shown = readable_by(fleet.hq, stick)
    assert b"east" in shown
    assert b"zephyrine" not in shown
    assert b"From the" not in shown
    settle(stick, east, west)
    assert_reconciled(east, west)
    assert readable_by(fleet.hq, stick) == b""


def test_admins_who_shut_each_other_out_meet_again_by_their_outboxes(rivals, tmp_path):
    east, west = rivals
    up, down = tmp_path / "up", tmp_path / "down"
    with pytest.raises(PeerError, match="no longer a member"):
        east.sync(inbox=down, outbox=up, peer="west")
    for _ in range(3):
        west.sync(inbox=up, outbox=down, peer="east")
        east.sync(inbox=down, outbox=up, peer="west")
    assert_reconciled(east, west)


@pytest.mark.parametrize("link", [over_tcp, in_memory])
def test_admins_who_shut_each_other_out_meet_again_on_a_live_link(rivals, link):
    link(*rivals)
    assert_reconciled(*rivals)


def test_a_caller_hears_from_the_listener_that_it_has_been_made_an_admin(fleet):
    east, west = fleet.member("east", north="writer"), fleet.member("west", north="writer")
    fleet.hq.revoke("west")
    east.sync(fleet.hq)
    west.make_admin("west", fleet.root_key)
    west.revoke("east")
    with pytest.raises(PeerError, match="sync again"):
        over_tcp(east, west)
    assert [member["name"] for member in east.members() if member["admin"]] == ["hq", "west"]


def test_an_ordinary_revocation_puts_nothing_in_the_open(fleet, stick):
    deputy, stolen = fleet.deputy(stick), fleet.member("stolen", north="writer")
    carry(stick, fleet.hq, stolen)
    fleet.hq.revoke("stolen")
    carry(stick, fleet.hq, deputy, stolen, fleet.hq, deputy)
    assert readable_by(stolen, stick) == b""
