"""Golden bytes for the op, the key, the envelope and the store. Users' data depends on these never changing.

golden.json was written by release 0.1.0, and has to be read for good. written.json is what the present code writes:
`PYTHONPATH=tests/support python tests/release/test_formats.py` prints that.
"""

import hmac
import json
import random
import struct
import tempfile
import zlib
from pathlib import Path

import msgpack
import pytest
from blake3 import blake3
from core_support import episode
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from helpers import Clock

from mnemule import Memory
from mnemule.crdt.chains import Head
from mnemule.crdt.edits import TEXT, Edit, Origin
from mnemule.crdt.losses import Loss
from mnemule.crdt.ops import Kind
from mnemule.node.base.home import Host
from mnemule.node.core.items import id_text
from mnemule.node.notes.imports import import_records
from mnemule.node.notes.records import Record
from mnemule.trace.db.tables import Table
from mnemule.trace.write.seal import seal
from mnemule.transport.envelope import zstd
from mnemule.transport.keys import FleetKey

KEY = FleetKey(b"fleet-id", bytes(range(32)))
GOLDEN_FILE = Path(__file__).with_name("golden.json")


def write_guards_and_experience(memory, clock):
    node = memory._node
    origin = Origin("ops", "scout", project="north", topics=("link",))
    held = Edit({TEXT: "Held."}, origin=origin, flags={TEXT: "a reason"}, sandboxed=True)
    note = node.write(lambda writer: writer.add(KEY.fleet, seal(held))).id
    memory.quarantine(id_text(note), "by hand")
    memory.release(id_text(note))
    memory.promote(id_text(note))
    node.write(lambda writer: writer.trial(writer.views.note(note), success=True))
    memory.record_denial("A denial.", user_id="ops")
    episode(memory, "Dropped.", "ops")
    clock.set("2027-02-15")
    episode(memory, "An episode.", "ops")
    memory.retain(max_count=1)


def write_every_kind_of_op(folder):
    host, spool = Host(random=random.Random(1).randbytes), folder / "spool"
    clock = Clock("2027-01-15")
    with Memory(folder / "store", name="ridge", key=KEY.text(), clock=clock, host=host) as memory:
        message = {"role": "user", "content": "Blue crate.", "name": "tom", "timestamp": "2026-01-02T03:04:05+01:00"}
        scope = {"user_id": "ops", "agent_id": "fitter", "run_id": "r1"}
        note = memory.add(message, **scope, metadata={"n": [1.5, None]}, infer=False)["results"][0]["id"]
        memory.update(note, metadata={"ok": True}, expiration_date="2099-01-01")
        memory.enrich(
            lambda text: [{"subject": "crate", "relation": "colour", "value": "blue", "quote": "Blue"}], **scope
        )
        for bay in ("bay 1", "bay 2"):
            memory.assert_fact("pump 3", "located_in", bay, user_id="ops")
        for _ in range(2):
            repeated = memory.add("Hm.", user_id="ops")["results"][0]["id"]
        memory.delete(repeated)
        import_records(memory._node, [Record(bytes(range(16)), "Imported.", "ops", infer=False)])
        memory.erase(memory.add("Erased.", user_id="ops", infer=False)["results"][0]["id"])
        memory.erase(user_id="gone")
        write_guards_and_experience(memory, clock)
        memory.delete_project("north", user_id="ops", erase=True)
        loss = Loss(Head(bytes(16), 0, 4, b"a" * 16), Head(bytes(16), 0, 6, b"b" * 16))
        memory._node.write(lambda writer: writer.declare_loss(KEY.fleet, loss))
        with memory._node.store.read() as views:
            tables = {
                table.value: [f"{k.hex()} {v.hex()}" for k, v in views.log.tables.items(table)] for table in Table
            }
        memory.sync(spool)
        memory.export(folder / "export")
    return {
        "key": KEY.text(),
        "spool": {path.name: path.read_bytes().hex() for path in sorted(spool.iterdir())},
        "tables": tables,
        "export": (folder / "export").read_text().splitlines(),
    }


@pytest.fixture
def golden():
    return json.loads(GOLDEN_FILE.read_text())


def open_by_the_docs(data):
    magic, version, key_id, salt, manifest_size, payload_size, crc = struct.unpack_from(">4sB8s16sIII", data)
    material, header, end = KEY.fleet + KEY.secret, data[:41], 41 + manifest_size
    assert (magic, version, crc, len(data)) == (b"MNEM", 1, zlib.crc32(data[:37]), end + payload_size + 32)
    assert key_id == HKDF(SHA256(), 8, None, b"mnemule key id").derive(material)
    keys = HKDF(SHA256(), 64, salt, b"mnemule envelope 1").derive(material)
    assert data[-32:] == hmac.digest(keys[32:], data[:-32], "sha256")
    cipher = ChaCha20Poly1305(keys[:32])
    payload = payload_size and zstd.decompress(cipher.decrypt(bytes(11) + b"\1", data[end:-32], header))
    return msgpack.unpackb(cipher.decrypt(bytes(12), data[41:end], header)), msgpack.unpackb(payload) if payload else []


def contents_of(spool):
    """Decompressed, since another zstd may pack the same bytes otherwise."""
    return sorted(map(open_by_the_docs, map(bytes.fromhex, spool.values())))


def test_the_same_calls_still_write_the_same_bytes(tmp_path):
    golden = json.loads(GOLDEN_FILE.with_name("written.json").read_text())
    written = write_every_kind_of_op(tmp_path)
    assert contents_of(written.pop("spool")) == contents_of(golden.pop("spool"))
    assert written == golden


def test_the_golden_spool_is_read_whole(golden, stick, tmp_path):
    for name, data in golden["spool"].items():
        (stick / name).write_bytes(bytes.fromhex(data))
    with Memory(tmp_path / "new", key=golden["key"]) as memory:
        assert memory.sync(stick) == {"received": 20, "sent": 0, "skipped": []}
        memory.export(tmp_path / "export")
        assert (tmp_path / "export").read_text().splitlines() == golden["export"]
        assert {op["kind"] for op in memory.log()} == {kind.name for kind in Kind if kind <= Kind.DROP}
        assert [fact["value"] for fact in memory.facts(user_id="ops")] == ["blue", "bay 2"]


def test_the_docs_are_enough_to_check_every_hash_and_signature(golden):
    ((_, (ranges, _)), runs), ((_, receipt), _) = contents_of(golden["spool"])
    heads = []
    for key, name, stream, first, previous, signature, claims, salts, rests in runs:
        node = blake3(b"mnemule node" + key + name.encode()).digest(16)
        for seq, (claim, salt, rest) in enumerate(zip(claims, salts, rests, strict=True), first):
            body_hash = salt if rest is None else blake3(salt + rest).digest()
            previous = blake3(struct.pack(">B16sIQ32s", 1, node, stream, seq, previous) + claim + body_hash).digest()
        Ed25519PublicKey.from_public_bytes(key).verify(signature, b"mnemule op" + previous)
        op_id = bytearray(previous[:16])
        op_id[6], op_id[8] = op_id[6] & 0x0F | 0x40, op_id[8] & 0x3F | 0x80
        heads.append([node, stream, seq, op_id])
    assert ranges == [[heads[0], 1, []], [heads[1], 1, [[10, 10]]], [heads[2], 1, []]]
    assert heads[2][1] == 2**31 | int.from_bytes(KEY.fleet[:4]) & ~0xFFF | (2027 - 1970) * 12 + 1
    assert receipt[0][:3] == ["ridge", node, sorted(heads)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(write_every_kind_of_op(Path(scratch)), indent=1))
