"""The targets that read envelopes: any bytes from a stranger, and nonsense from a node that has the key."""

import json
import random
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgpack

from mnemule.crdt.errors import PeerError
from mnemule.crdt.packing import pack_runs
from mnemule.node.memory.memory import Memory
from mnemule.sim.fuzz import nodes
from mnemule.sim.fuzz.draws import Draws, packed
from mnemule.sim.fuzz.nodes import KEY
from mnemule.spool.names import name_for
from mnemule.transport.endpoint import open_envelope
from mnemule.transport.envelope import read_header, seal, unseal
from mnemule.transport.keys import Keyring
from mnemule.transport.receipts import Want
from mnemule.transport.session import Session

_KEYRING = Keyring(KEY)


@cache
def _honest() -> list[tuple[bytes, bytes]]:
    """The manifest and payload of two parcels and a receipt."""
    with ExitStack() as stack:
        memory, runs = nodes.opened(stack, nodes.scratch(stack), "buggy"), nodes.history().runs
        with nodes.node_of(memory).log.exchanging() as endpoint:
            endpoint.take(runs)
            standing = endpoint.standing(endpoint.durable_chains())
            standing = standing._replace(wants=(Want(*runs[0].ops[0].chain, 1, 2),), complaints=("a.mne",))
            sealed = [*map(endpoint.seal_parcel, (runs[:1], runs)), endpoint.seal_receipt(endpoint.issue(standing))]
    return [unseal(read_header(data, _KEYRING), data) for data in sealed]


def _sealed(manifest: bytes, payload: bytes) -> bytes:
    return seal(KEY, random.Random(manifest).randbytes, manifest, payload)


def envelope_seeds() -> list[bytes]:
    inner = [len(manifest).to_bytes(2) + manifest + payload for manifest, payload in _honest()[::2]]
    return [*inner, _sealed(*_honest()[0]), _sealed(*_honest()[-1])]


def envelope(data: bytes) -> None:
    """The bytes as they are, and sealed as a manifest and a payload. No op that its author didn't sign gets out."""
    split = 2 + int.from_bytes(data[:2])
    for sealed in (data, _sealed(data[2:split], data[split:])):
        with suppress(PeerError):
            content = open_envelope(read_header(sealed, _KEYRING), sealed)
            if isinstance(content, list):
                assert all(run.author.has_signed(run.ops[-1], run.signature) for run in content)
                pack_runs(content)


def labels(data: bytes) -> None:
    draws, bent = Draws(data), list[tuple[Any, bytes]]()
    draws.known += [part for run in nodes.history().runs for part in (run.ops[-1].id, run.author.node)]
    while draws and len(bent) < 3:
        manifest, payload = draws.choice((*_honest(), _honest()[-1]))
        kind, fields = msgpack.unpackb(manifest)
        if kind == 2:  # A receipt may be under any name, and has a token of its own.
            fields[0][0], fields[2] = draws.choice(("buggy", "a", "b")), draws.take(4)
        for _ in range(1 + draws.below(3)):
            fields = draws.bent(fields)
        bent.append(([kind, fields], payload))
    survive_labels(bent)


def survive_labels(labelled: list[tuple[Any, bytes]]) -> None:
    """With these manifests and receipts on their stick, or heard live, two nodes still converge by that stick."""
    with ExitStack() as stack:
        folder = nodes.scratch(stack)
        a, b = (nodes.opened(stack, folder, name) for name in "ab")
        (stick := folder / "stick").mkdir()
        with nodes.node_of(a).log.exchanging() as endpoint:
            endpoint.take(nodes.history().runs)
        for label, payload in labelled:
            _deliver(_sealed(packed(label), payload), stick, a)
        for memory in (a, b, a, b):
            memory.add("Still here.", user_id="u", infer=False)
            memory.sync(stick)
            json.dumps(memory.status(), allow_nan=False)
        a.sync(stick)
        assert a.digest() == b.digest()
        a.sync(inbox=stick, outbox=folder / "mail", peer="buggy")
        a.sync(b)


def _deliver(sealed: bytes, stick: Path, listener: Memory) -> None:
    (stick / name_for(sealed, KEY, "buggy")).write_bytes(sealed)
    with nodes.node_of(listener).log.exchanging() as endpoint, suppress(PeerError):
        list(Session(endpoint).receive(sealed))
