import os

import pytest

from mnemule.crdt.circles import MAIN
from mnemule.crdt.errors import PeerError
from mnemule.crdt.roster import Member, Removals
from mnemule.transport.circle_envelope import NotAddressedError, Seal
from mnemule.transport.member_keys import DeviceKey

ROOT = bytes(range(32))
SENDER, RECIPIENT, OUTSIDER = (Seal(DeviceKey(bytes([at]) * 32), ROOT) for at in range(3))
MEMBER = Member(RECIPIENT.device.card("ridge"), "ridge")


def opened(seal, data):
    header = seal.read_header(data)
    header.read_front(data)
    if not header.is_signed_by(SENDER.device.public):
        raise PeerError("not signed")
    return header.unseal(data)


@pytest.mark.parametrize("payload", [b"", b"the payload"])
def test_only_its_sender_and_recipients_open_it_and_only_whole(payload):
    data = SENDER.seal(MAIN, [MEMBER], Removals(1, 3), os.urandom, b"the manifest", payload)
    assert opened(SENDER, data) == opened(RECIPIENT, data) == (b"the manifest", payload)
    with pytest.raises(NotAddressedError):
        opened(OUTSIDER, data)
    with pytest.raises(PeerError, match="another managed fleet"):
        opened(Seal(RECIPIENT.device, bytes(32)), data)
    for at in range(len(data)):
        for spoilt in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(PeerError):
                opened(RECIPIENT, spoilt)


def test_a_member_with_a_useless_key_stops_nobodys_mail():
    useless = Member(OUTSIDER.device.card("odd")._replace(sealing_key=bytes(32)), "odd")
    data = SENDER.seal(MAIN, [useless, MEMBER], Removals(), os.urandom, b"manifest")
    assert opened(RECIPIENT, data)[0] == b"manifest"


def test_a_damaged_address_is_told_from_another_devices_without_the_senders_key():
    data = SENDER.seal(MAIN, [MEMBER], Removals(), os.urandom, b"manifest")
    for address in (SENDER.address, RECIPIENT.address):
        spoilt = data.replace(address, bytes([address[0] ^ 1]) + address[1:])
        with pytest.raises(PeerError, match="damaged"):
            RECIPIENT.read_header(spoilt).read_manifest(spoilt)
