"""The targets for a managed fleet: its envelopes, its roster, the papers of a newcomer, and erasure certificates."""

import json
import random
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch
from uuid import UUID

import msgpack

from mnemule.crdt import statements
from mnemule.crdt.circles import MAIN, ROSTER
from mnemule.crdt.confirmations import Confirmation
from mnemule.crdt.edits import Edit
from mnemule.crdt.errors import PeerError, UsageError
from mnemule.crdt.ops import NOTE_STREAM, PILL_STREAM, Claims, Kind
from mnemule.crdt.packing import pack_runs
from mnemule.crdt.roster import Member, Removals
from mnemule.crdt.runs import Run
from mnemule.node.fleet import members, papers
from mnemule.node.fleet.certificates import certificate_problem
from mnemule.node.memory.memory import Memory
from mnemule.node.results.trust import Certificate
from mnemule.sim.fuzz import nodes
from mnemule.sim.fuzz.draws import Draws, packed, text_of
from mnemule.trace.log import membership
from mnemule.transport import envelope, member_keys
from mnemule.transport.circle_envelope import Seal
from mnemule.transport.endpoint import open_envelope
from mnemule.transport.member_keys import DeviceKey, RootKey
from mnemule.transport.parcels import Manifest

ANSWER_KINDS = (Kind.APPROVE, Kind.DECLINE, Kind.CONFIRM)
_PARCEL = 1


class Fleet(NamedTuple):
    """An admin and a writer of `north`. Their keys are the same each time, since their randomness is seeded."""

    admin: Memory
    writer: Memory
    root_key: str


class Sample(NamedTuple):
    """What such a fleet has written."""

    root_key: str
    admin_seal: Seal
    writer_seal: Seal
    recipients: list[Member]
    roster: list[Run]
    statements: list[Any]  # The fields of one of each kind.
    request: papers.Request
    certificate: Certificate


def _fleet(stack: ExitStack, folder: Path) -> Fleet:
    admin, writer = (nodes.opened(stack, folder, name) for name in ("admin", "writer"))
    root_key = admin.manage()
    admin.create_circle("north")
    welcome = admin.admit(writer.request_to_join(), circles={"north": "writer"})
    writer.accept_welcome(welcome, fingerprint=admin.fingerprint())
    writer.add("Pump 3 is in bay 2.", user_id="u")
    return Fleet(admin, writer, root_key)


def _seal_of(memory: Memory) -> Seal:
    own = nodes.node_of(memory).store.membership()
    assert own
    return Seal(DeviceKey(own.secret), own.root)


@cache
def _sample() -> Sample:
    with ExitStack() as stack:
        admin, writer, root_key = _fleet(stack, nodes.scratch(stack))
        request = papers.read_request(writer.request_to_join())
        erasure_id = admin.erase(user_id="nobody")["id"]
        writer.sync(admin)
        roster, runs = members.roster_of(nodes.node_of(admin)), nodes.node_of(admin).store.roster_runs()
        heads, key = tuple(nodes.node_of(admin).store.chains().heads()), request.card.key
        (grant,) = (permit.id for permit in roster.members[key].permits)
        said = [statement for run in runs for op in run.ops if (statement := statements.read_statement(op))]
        said += [statements.End(grant, heads), statements.Revoke(key, heads), statements.Receive(runs[0].ops[0].id)]
        said += [statements.Accept(heads), statements.Adopt(heads), statements.Leave(heads)]
        fields = [msgpack.unpackb(statements.pack_statement(statement)) for statement in said]
        seals, certificate = (_seal_of(admin), _seal_of(writer)), admin.erasure_certificate(erasure_id or "")
        return Sample(root_key, *seals, roster.audience(ROSTER), runs, fields, request, certificate)


def _sealed(manifest: bytes, payload: bytes) -> bytes:
    sample = _sample()
    entropy = random.Random(manifest).randbytes
    return sample.admin_seal.seal(ROSTER, sample.recipients, Removals(), entropy, manifest, payload)


def envelope_seeds() -> list[bytes]:
    runs = _sample().roster[-1:]
    manifest, payload = msgpack.packb([_PARCEL, Manifest.of(runs)]), pack_runs(runs)
    return [len(manifest).to_bytes(2) + manifest + payload, _sealed(manifest, payload), _sealed(manifest, b"")]


def circle_envelope(data: bytes) -> None:
    """The bytes as they are, and sealed by a member. No op that its author didn't sign, badge and all, gets out."""
    split = 2 + int.from_bytes(data[:2])
    for sealed in (data, _sealed(data[2:split], data[split:])):
        with suppress(PeerError):
            header = _sample().writer_seal.read_header(sealed)
            header.read_front(sealed)
            content = open_envelope(header, sealed)
            if isinstance(content, list):
                assert all(run.author.has_signed(run.ops[-1], run.signature) for run in content)
                pack_runs(content)


def roster(data: bytes) -> None:
    """Statements with parts changed. A writer's change nobody's role, and after an admin's the two still agree."""
    draws = _draws(data)
    with ExitStack() as stack:
        folder = nodes.scratch(stack)
        admin, writer, _ = _fleet(stack, folder)
        before = admin.members()
        for speaker, listener in ((writer, admin), (admin, writer)):
            for _ in range(1 + draws.below(4)):
                _state(speaker, packed(_bent(draws, draws.choice(_sample().statements))))
            for memory in (speaker, listener, speaker):
                memory.sync(folder / "stick")
                json.dumps([memory.status(), memory.held_changes(), memory.erasure_requests()], allow_nan=False)
            assert speaker is admin or admin.members() == before
        is_revoked = any(member["revoked"] for member in admin.members())
        assert is_revoked or writer.members() == admin.members()
        admin.in_circle("main").add("Still here.", user_id="u")
        assert admin.verify()["ok"]


def _state(memory: Memory, statement: bytes) -> None:
    body = Edit({statements.STATEMENT: statement})
    nodes.node_of(memory).store.write(lambda writer: writer._write(NOTE_STREAM, Claims(0, Kind.ROSTER, ROSTER), body))


def answers(data: bytes) -> None:
    """A writer's own answers to its erasure request, and its confirmations, with parts changed. None has an effect."""
    draws = _draws(data)
    with ExitStack() as stack:
        admin, writer, _ = _fleet(stack, nodes.scratch(stack))
        done = admin.in_circle("north").erase(user_id="nobody")["id"] or ""
        request = writer.erase(user_id="u")["id"] or ""
        with nodes.node_of(writer).store.read() as views:
            pill = views.log.op(views.log.end - 1)
        draws.known += [UUID(done).bytes, UUID(request).bytes, pill.id]
        with patch.object(membership, "require_role"):
            for _ in range(1 + draws.below(4)):
                _answer(writer, draws, pill.claims.fleet)
        writer.sync(admin)
        assert [each["id"] for each in admin.erasure_requests()] == [request]
        assert certificate_problem(admin.erasure_certificate(done), admin.fingerprint()) is None
        admin.decline_erasure(request)
        writer.sync(admin)
        assert [len(memory.get_all(user_id="u")["results"]) for memory in (admin, writer)] == [1, 1]


def _answer(memory: Memory, draws: Draws, fleet: bytes) -> None:
    named = tuple(draws.choice(draws.known[-3:]) for _ in range(draws.below(3)))
    claims = Claims(0, draws.choice(ANSWER_KINDS), fleet, notes=named)
    stream = draws.choice((NOTE_STREAM, PILL_STREAM))
    fields = _bent(draws, Confirmation(b"", fleet, bytes(32), bytes(64)).fields())
    body = Edit(fields if isinstance(fields, dict) else {})
    nodes.node_of(memory).store.write(lambda writer: writer._write(stream, claims, body))


def paper_seeds() -> list[bytes]:
    sample = _sample()
    request = papers.write_request(sample.request, sample.writer_seal.device)
    welcome = papers.write_welcome(papers.Welcome(sample.admin_seal.root, sample.roster[:1]), sample.request.card)
    noise = [random.Random(seed).randbytes(40) for seed in range(20)]
    return [request.encode(), welcome.encode(), sample.root_key.encode(), *noise]


def paper(data: bytes) -> None:
    """The bytes as a text, and a request and a welcome with parts changed that are rightly signed and sealed."""
    sample, draws, text = _sample(), _draws(data), text_of(data)
    key = sample.writer_seal.device
    fields = packed(_bent(draws, msgpack.unpackb(msgpack.packb(sample.request))))
    runs = packed(_bent(draws, msgpack.unpackb(pack_runs(sample.roster))))
    content = sample.admin_seal.root + envelope.compress(runs)
    sealed = member_keys.wrap(sample.request.card.sealing_key, content, papers._WELCOME_INFO)
    for request in (text, papers._armoured(papers.REQUEST, fields + key.sign(papers._REQUEST_PREFIX + fields))):
        with suppress(UsageError):
            assert papers.read_request(request).card == sample.request.card
    for welcome in (text, papers._armoured(papers.WELCOME, sealed)):
        with suppress(UsageError):
            signed = {op.id for run in sample.roster for op in run.ops}
            assert all(op.id in signed for run in papers.read_welcome(welcome, key).roster for op in run.ops)
    with suppress(UsageError):
        assert RootKey.parse(text).text() == sample.root_key


def certificate_seeds() -> list[bytes]:
    return [json.dumps(_sample().certificate).encode(), *(random.Random(seed).randbytes(20) for seed in range(20))]


def certificate(data: bytes) -> None:
    """The bytes as JSON, and a certificate with parts changed. Only what its admin signed is valid."""
    honest = _sample().certificate
    for given in (text_of(data), _bent(_draws(data), honest)):
        if certificate_problem(given, honest["fleet"]) is None:
            fields = json.loads(given.lstrip("\ufeff")) if isinstance(given, str) else given
            assert fields | {"signature": ""} == honest | {"signature": ""}


def _draws(data: bytes) -> Draws:
    sample, draws = _sample(), Draws(data)
    draws.known += [MAIN, ROSTER, *(member.card.key for member in sample.recipients)]
    draws.known += [part for run in sample.roster for part in (run.ops[-1].id, run.ops[-1].id[:8], run.author.node)]
    return draws


def _bent(draws: Draws, value: Any) -> Any:
    for _ in range(draws.below(3)):
        value = draws.bent(value)
    return value
