"""A managed fleet for tests: headquarters, with the circles `north` and `south`."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from mnemule import Memory
from mnemule.crdt.errors import PeerError
from mnemule.node.fleet import links
from mnemule.trace.log import membership
from mnemule.transport.circle_envelope import Seal
from mnemule.transport.member_keys import DeviceKey


class Fleet:
    def __init__(self, folder):
        self.folder, self.opened = folder, []
        self.hq = self.open("hq")

    def manage(self):
        self.root_key = self.hq.manage()
        self.hq.create_circle("north")
        self.hq.create_circle("south")
        return self

    def open(self, folder, name=None, **options):
        self.opened.append(Memory(self.folder / folder, name=name or folder, durability="normal", **options))
        return self.opened[-1]

    def member(self, name, admin=None, **circles):
        return self.admit(self.open(name), admin, **circles)

    def admit(self, device, admin=None, **circles):
        welcome = (admin or self.hq).admit(device.request_to_join(), circles=circles)
        device.accept_welcome(welcome, fingerprint=self.hq.fingerprint())
        return device

    def deputy(self, stick):
        """A second admin, which has heard that it is one."""
        deputy = self.member("deputy")
        self.hq.make_admin("deputy", root_key=self.root_key)
        carry(stick, self.hq, deputy)
        return deputy

    def clone(self, name, folder):
        shutil.copytree(self.folder / name, self.folder / folder, ignore=shutil.ignore_patterns("lock.mdb"))
        return self.open(folder, name)


@pytest.fixture
def open_fleet(tmp_path):
    """The same before `manage`."""
    made = Fleet(tmp_path)
    yield made
    for memory in made.opened:
        memory.close()


@pytest.fixture
def fleet(open_fleet):
    return open_fleet.manage()


def carry(stick, *devices):
    """The stick visits these devices, in this order, once."""
    return [device.sync(stick) for device in devices]


def over_tcp(caller, listener):
    """One call on loopback, answered as the daemon answers it."""

    def answer(server):
        link, _ = server.accept()
        with link:
            opening = links.greeting(listener._node, link)
            with listener._node.log.exchanging() as endpoint:
                links.talk(endpoint, link, opening)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        answered = pool.submit(answer, server)
        with socket.create_connection(server.getsockname()) as link, caller._node.log.exchanging() as endpoint:
            links.talk(endpoint, link)
        answered.result()


def in_memory(caller, listener):
    caller.sync(listener)


def names_in(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*"))


def settle(stick, *devices):
    """Carries the stick round until nothing is written, which has to be soon."""
    for _ in range(5):
        before = names_in(stick)
        reports = carry(stick, *devices)
        if names_in(stick) == before and not any(report["sent"] or report["received"] for report in reports):
            return
    raise AssertionError("the fleet doesn't settle")


def readable_by(device, folder):
    """All that a device's key opens in a folder, whatever its store would do with it."""
    root, secret = device._node.store.membership()
    seal, found = Seal(DeviceKey(secret), root), b""
    for data in (path.read_bytes() for path in folder.rglob("*.mne")):
        try:
            header = seal.read_header(data)
            header.read_front(data)
            found += header.unseal(data)[1]
        except PeerError:
            continue
    return found


@contextmanager
def changed_client():
    """Within it, no device checks its own role."""
    with patch.object(membership, "require_role"):
        yield
