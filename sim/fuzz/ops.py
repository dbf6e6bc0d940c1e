"""A buggy peer: it copies an honest node's ops, gets parts of them wrong, and signs the result."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import msgpack

from mnemule.crdt import months
from mnemule.crdt.notes import Note, merge
from mnemule.crdt.ops import NO_PREVIOUS, PILL_STREAM, SALT_BYTES, Chain, Claims, Kind, Op, link
from mnemule.crdt.packing import OP_MAX_BYTES, STREAM_MAX, pack_runs, unpack_runs
from mnemule.crdt.runs import SEED_BYTES, Run, Signer
from mnemule.sim.fuzz import nodes
from mnemule.sim.fuzz.draws import NUMBERS, Draws, packed
from mnemule.trace.views.entries import body_entries, header_entries

CASE_MAX_OPS = 40
_SIGNERS = [Signer(bytes([at]) * SEED_BYTES, name) for at, name in enumerate(("buggy", "", "\x1b[2J\0\n", "a"))]


class BuggyPeers:
    def __init__(self, data: bytes) -> None:
        self._draws = Draws(data)
        self._honest = [op for run in nodes.history().runs for op in run.ops]
        self._draws.known += [op.id for op in self._honest]
        self._months = sorted({op.chain.stream for op in self._honest if months.month_of(op.chain.stream)})
        self._months += [stream for op in self._honest for stream in months.dropped_by(op)]
        self._draws.known += map(months.as_target, self._months)
        self._written: dict[Chain, list[Op]] = {}
        self._copies: dict[bytes, bytes] = {}  # By the id of the honest op.

    def ops(self) -> Iterator[tuple[Signer, Op]]:
        draws = self._draws
        for _ in range(CASE_MAX_OPS):
            if not draws:
                return
            model, signer = draws.choice(self._honest), draws.choice(_SIGNERS)
            stream = draws.choice((*[model.chain.stream] * 12, 0, PILL_STREAM, 2, STREAM_MAX, *self._months))
            before = self._written.setdefault(chain := Chain(signer.author.node, stream), [])
            if before and not draws.below(8):
                before.pop()  # It forks.
            place = (before[-1].seq + 1, before[-1].hash) if before else (1, NO_PREVIOUS)
            before.append(op := link(chain, *place, *self._contents(model)))
            self._copies[model.id] = op.id
            draws.known.append(op.id)
            yield signer, op

    def _contents(self, model: Op) -> tuple[bytes, bytes]:
        draws = self._draws
        claims, body = self._claims(model.claims), self._body(model.body or bytes(SALT_BYTES))
        if draws.below(2):
            for honest, copy in self._copies.items():
                claims, body = claims.replace(honest, copy), body.replace(honest, copy)
        return claims, body[:OP_MAX_BYTES]

    def _claims(self, claims: Claims) -> bytes:
        draws = self._draws
        way = draws.below(16)
        if way == 1:
            return claims.pack()[: draws.below(64)] + draws.take(draws.below(4))
        if way in (2, 3):
            claims = claims._replace(stamp=draws.choice(NUMBERS) % 2**48 << 16 | draws.choice((0, 0xFFFF)))
        elif way in (4, 5):
            claims = claims._replace(kind=draws.choice((*Kind, 0, len(Kind) + 1, 256 + Kind.ADD, 0xFFFF)))
        elif way in (6, 7, 8):
            ids = tuple(draws.choice(draws.known) for _ in range(draws.below(4))) * draws.choice((1, 1, 1, 1000))
            claims = claims._replace(erasures=ids) if way == 8 else claims._replace(notes=ids)
        elif way == 9:
            claims = claims._replace(user=draws.choice(self._honest).claims.user)
        elif way == 10:
            claims = claims._replace(fleet=draws.take(len(claims.fleet)))
        return claims.pack()

    def _body(self, body: bytes) -> bytes:
        draws = self._draws
        if (way := draws.below(8)) == 7:
            return body[: draws.below(64)] + draws.take(draws.below(16))
        fields = msgpack.unpackb(body[SALT_BYTES:]) if body[SALT_BYTES:] else {}
        for _ in range((way + 1) // 2):
            fields = draws.bent(fields)
        return body[:SALT_BYTES] + packed(fields)


def op(data: bytes) -> None:
    """Any op can be filed, and any set of ops merges to the same notes in either order."""
    ops = [*(op for run in nodes.history().runs for op in run.ops), *(op for _, op in BuggyPeers(data).ops())]
    for each in ops:
        assert header_entries(each, 0) + body_entries(each, 0)
    for note_id in {each.note for each in ops if each.note}:
        writes = [each for each in ops if each.note == note_id]
        assert _state(merge(writes)) == _state(merge(reversed(writes)))


def _state(note: Note | None) -> Any:
    if note is None:
        return None
    writes = [write.op.id for write in (*note.writes, *note.stating)]
    return writes, note.live, note.text, note.metadata, note.said_ms, note.last_day, note.seen_by_next(note.versions)


def fleet(data: bytes) -> None:
    survive([Run(signer.author, [op], signer.sign(op)) for signer, op in BuggyPeers(data).ops()])


def survive(runs: list[Run]) -> None:
    """Two nodes get these runs and the honest ones in opposite orders, and a third gets them by stick."""
    runs = unpack_runs(pack_runs([*nodes.history().runs, *runs]))
    with ExitStack() as stack:
        folder = nodes.scratch(stack)
        a, b, c = (nodes.opened(stack, folder, name) for name in "abc")
        for memory, batches in ((a, [runs[: -len(runs) // 4], runs]), (b, [runs[::-1]])):
            for batch in batches:
                with nodes.node_of(memory).log.exchanging() as endpoint:
                    endpoint.take(batch)
        first, second = (nodes.read_everything(memory, folder) for memory in (a, b))
        assert first == second, [key for key in first if first[key] != second.get(key)]
        nodes.write_everything(a)
        for memory in (a, c):
            assert memory.sync(folder / "stick")["skipped"] == []
        b.sync(c)
        assert a.digest() == b.digest() == c.digest()
        c.export(folder / "c.jsonl")
        b.export(folder / "b.jsonl")
        assert (folder / "b.jsonl").read_bytes() == (folder / "c.jsonl").read_bytes()
