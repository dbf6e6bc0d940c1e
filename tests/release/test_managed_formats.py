"""Golden bytes for a managed fleet: its ops, envelopes, join texts and certificate.

managed.json has to be read for good. HPKE draws its own randomness, so only the ops in it can be written again:
`PYTHONPATH=tests/support python tests/release/test_managed_formats.py` prints a file of that kind.
"""

import base64
import json
import random
import struct
import tempfile
import zlib
from pathlib import Path

import msgpack
from blake3 import blake3
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from helpers import add, texts

from mnemule import Memory, verify_certificate
from mnemule.crdt import statements
from mnemule.crdt.ops import Kind
from mnemule.node.base.home import Host
from mnemule.transport.envelope import zstd

GOLDEN_FILE = Path(__file__).with_name("managed.json")


def write_every_kind_of_op(folder):
    def opened(name, **options):
        host = Host(random=random.Random(name).randbytes)
        return Memory(folder / name, name=name, host=host, clock=lambda: 1_800_000_000, encoder="hologram", **options)

    with opened("hq") as hq, opened("ridge", key=hq.fleet_key()) as ridge, opened("kiosk") as kiosk:
        add(hq, "From the open days.", infer=False)
        root_key = hq.manage()
        hq.create_circle("north")
        request = ridge.request_to_join()
        add(ridge, "After the request.", infer=False)
        welcome = hq.admit(request, {"main": "writer", "north": "writer"})
        ridge.accept_welcome(welcome, hq.fingerprint())
        kiosk.accept_welcome(hq.admit(kiosk.request_to_join(), {"north": "writer"}), hq.fingerprint())
        north = ridge.in_circle("north")
        erased, kept = (north.erase(add(north, text, infer=False))["id"] for text in ("Erased.", "Kept."))
        ridge.sync(hq)
        hq.approve_erasure(erased)
        hq.decline_erasure(kept)
        add(kiosk, "Handed over.", infer=False)
        hq.grant("kiosk", "north", None)
        for device in (ridge, kiosk, kiosk, kiosk):
            device.sync(hq)
        hq.accept_changes("kiosk")
        hq.revoke("kiosk")
        hq.revoke("kiosk", root_key)
        hq.sync(folder / "spool")
        with hq._node.store.read() as views:
            ops = list(map(views.log.op, range(views.log.end)))
        return ops, {
            "ops": sorted(f"{op.claims.kind} {op.hash.hex()}" for op in ops),
            "root key": root_key,
            "fingerprint": hq.fingerprint(),
            "device file": (folder / "ridge" / "device").read_text(),
            "request": request,
            "welcome": welcome,
            "certificate": hq.erasure_certificate(erased),
            "spool": {path.name: path.read_bytes().hex() for path in sorted((folder / "spool").iterdir())},
        }


def golden():
    return json.loads(GOLDEN_FILE.read_text())


def content_of(line):
    digits = line.rpartition("-")[2].upper()
    raw = base64.b32decode(digits + "=" * (-len(digits) % 8))
    assert zlib.crc32(raw[:-4]).to_bytes(4) == raw[-4:]
    return raw[:-4]


def test_the_same_calls_still_write_the_same_bytes(tmp_path):
    ops, written = write_every_kind_of_op(tmp_path)
    assert {kind for kind in Kind if kind >= Kind.ROSTER} <= {op.claims.kind for op in ops}
    decrees = set(statements.RootStatement.__args__)
    stated = {type(statements.read_statement(op)) for op in ops if op.claims.kind == Kind.ROSTER}
    assert stated == set(statements.Statement.__args__) - decrees
    for name in ("ops", "root key", "fingerprint", "device file", "request", "certificate"):
        assert written[name] == golden()[name], name


def test_the_golden_welcome_spool_and_certificate_are_read_whole(tmp_path):
    known = golden()
    (tmp_path / "spool").mkdir()
    for name, data in known["spool"].items():
        (tmp_path / "spool" / name).write_bytes(bytes.fromhex(data))
    with Memory(tmp_path / "ridge", name="ridge") as ridge:
        (tmp_path / "ridge" / "device").write_text(known["device file"].splitlines()[0])
        assert ridge.device_fingerprint(known["request"]) == ridge.device_fingerprint()
        ridge.accept_welcome(known["welcome"], known["fingerprint"])
        assert ridge.sync(tmp_path / "spool")["skipped"] == []
        assert texts(ridge) == ["After the request.", "From the open days.", "Handed over.", "Kept."]
        ridge.make_admin("ridge", known["root key"])
        assert ridge.erasure_certificate(known["certificate"]["id"])["confirmed"] == ["hq", "ridge"]
    assert verify_certificate(known["certificate"], known["fingerprint"])


def test_the_golden_envelopes_are_as_the_format_page_says():
    known = golden()
    secret, root = map(content_of, known["device file"].split())
    assert root == Ed25519PrivateKey.from_private_bytes(content_of(known["root key"])).public_key().public_bytes_raw()
    own_key = Ed25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()
    opening_key = X25519PrivateKey.from_private_bytes(HKDF(SHA256(), 32, None, b"mnemule sealing key").derive(secret))
    suite = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
    (hq_key,) = (bytes.fromhex(c["public_key"]) for c in known["certificate"]["confirmations"] if c["device"] == "hq")
    payloads = b""
    for name, data in ((name, bytes.fromhex(digits)) for name, digits in known["spool"].items()):
        magic, version, tag, salt, front_size, payload_size, crc = struct.unpack_from(">4sB8s16sIII", data)
        assert (magic, version, crc) == (b"MNEM", 2, zlib.crc32(data[:37]))
        assert tag[:4] == blake3(b"mnemule fleet tag" + root).digest(4)
        assert name.startswith(f"{tag.hex()}-{blake3(data[:41]).hexdigest(12)}")
        front, sealed = data[: 41 + front_size], data[41 + front_size :]
        assert len(sealed) == payload_size
        signed = b"mnemule envelope" + root + blake3(front[:-64]).digest()
        Ed25519PublicKey.from_public_bytes(hq_key).verify(front[-64:], signed)
        sender, *counts = struct.unpack_from(">8sHHH", data, 41)
        assert (sender, counts) == (blake3(b"mnemule address" + hq_key).digest(8), [1, 2, 1])
        assert data[55:63] == blake3(b"mnemule address" + own_key).digest(8)
        assert data[127:131] == zlib.crc32(data[41:127]).to_bytes(4)
        file_key = suite.decrypt(data[63:127], opening_key, b"mnemule file key" + root + tag + salt)
        cipher = ChaCha20Poly1305(HKDF(SHA256(), 32, salt, b"mnemule envelope 2").derive(file_key))
        kind, _ = msgpack.unpackb(cipher.decrypt(bytes(12), front[131 : -80 if sealed else -64], data[:41]))
        assert kind == (1 if sealed else 2)
        if sealed:
            assert front[-80:-64] == blake3(sealed).digest(16)
            payloads += zstd.decompress(cipher.decrypt(bytes(11) + b"\1", sealed, data[:41]))
    assert b"Kept." in payloads
    assert b"Erased." not in payloads


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(write_every_kind_of_op(Path(scratch))[1], indent=1))
