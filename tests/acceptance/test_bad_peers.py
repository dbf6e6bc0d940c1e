"""What a node that has the key, and a bug, can send. After it, nodes still read, write, verify, sync and agree."""

from contextlib import ExitStack

import msgpack
import pytest
from odd_values import ESCAPES

from mnemule import PeerError
from mnemule.crdt.ops import CLAIMS_MAX_BYTES, NO_PREVIOUS, Chain, Claims, Kind, link, user_tag
from mnemule.crdt.packing import OP_MAX_BYTES, pack_runs, unpack_runs
from mnemule.crdt.runs import Run, Signer
from mnemule.sim.fuzz import envelopes, nodes, ops
from mnemule.sim.fuzz.draws import packed
from mnemule.trace.log import waiting_runs

FLEET = nodes.KEY.fleet
FIRST_MS, LAST_MS = -62_135_596_800_000, 253_402_300_799_999
SIGNER = Signer(bytes(32), "buggy")
NOTE = {"t": "I live in Oslo.", "u": "u"}


class Peer:
    def __init__(self):
        self.runs, self.tips = [], {}

    def write(self, body, kind=Kind.ADD, stream=0, stamp=1_750_000_000_000 << 16, **claims):
        claims = Claims(stamp, kind, FLEET, **{"user": user_tag(FLEET, "u")} | claims).pack()
        seq, tip = self.tips.get(stream, (0, NO_PREVIOUS))
        op = link(Chain(SIGNER.author.node, stream), seq + 1, tip, claims, bytes(16) + packed(body))
        self.tips[stream] = op.seq, op.hash
        self.runs.append(Run(SIGNER.author, [op], SIGNER.sign(op)))
        return op.id


def fact(value="Oslo", flags=1, since=None, until=None, saw=(), subject="u", relation="lives_in", span=(0, 5)):
    return [subject, relation, value, *span, 90, flags, since, until, list(saw)]


def ids(count):
    return tuple(number.to_bytes(16) for number in range(count))


def dates_at_the_ends_of_the_calendar(peer):
    for said, expiry in (("0001-01-01T00:00:00+23:59", "9999-12-31"), ("9999-12-31T23:59:59-23:59", "9999-W01-1")):
        facts = [fact(said, 5, since, until) for since in (FIRST_MS, LAST_MS, None) for until in (FIRST_MS, LAST_MS)]
        peer.write(NOTE | {"g": said, "x": expiry, "f": facts})
    for stamp in (0, 2**64 - 1):
        note = peer.write(NOTE | {"f": [fact(str(stamp)), fact(relation="event")]}, stamp=stamp)
        peer.write({"t": "Changed."}, Kind.UPDATE, stamp=stamp, notes=(note,))


def a_huge_saw(peer):
    note = peer.write(NOTE | {"f": [fact(saw=ids(20_000))]})
    peer.write({"t": "Changed.", "s": [note, *ids(20_000)]}, Kind.UPDATE, notes=(note,))


def saws_that_go_round(peer):
    """An op's id is its hash, so only imports, whose ids are chosen, can name each other."""
    one, other = ids(2)
    for own, seen in ((one, other), (other, one), (one, one)):
        peer.write(NOTE | {"s": [seen], "f": [fact(own.hex(), saw=[seen])]}, Kind.IMPORT, notes=(own, seen))
        peer.write({"t": "Changed.", "s": [own, seen]}, Kind.UPDATE, notes=(own, seen))


def claims_that_leave_no_room_for_an_edit(peer):
    peer.write(NOTE, notes=ids((CLAIMS_MAX_BYTES - len(Claims(0, 0, FLEET).pack())) // 16))


def a_header_and_a_body_that_name_different_users(peer):
    peer.write(NOTE | {"u": "other", "a": "scout", "f": [fact()]})
    note = peer.write(NOTE | {"a": "scout", "f": [fact()]}, user=bytes(16))
    peer.write({"t": "Changed.", "f": [fact("Bergen")]}, Kind.UPDATE, notes=(note,))
    peer.write({"t": "Nobody's.", "f": [fact()]})


def facts_that_say_nothing(peer):
    facts = [fact("", subject=""), fact(relation=""), fact(span=(2**63, 2**64 - 1)), fact(ESCAPES * 999, flags=-1)]
    peer.write(NOTE | {"t": "", "f": [*facts, *[fact()] * 50, None, []]})


def metadata_with_a_meaning_but_of_the_wrong_type(peer):
    for value in (None, [[]], {"a": 1}, 2**64 - 1, -0.5, ""):
        keys = ("importance", "pinned", "tags", "kind", "source", "created_at", "user_id", "id", "confidence", "")
        peer.write(NOTE | {f"m.{key}": value for key in keys})


def every_kind_on_every_stream(peer):
    note = peer.write(NOTE)
    for stream in (0, 1, 2, 2**32 - 1):
        for kind in (*Kind, 0, 0xFFFF):
            peer.write(NOTE, kind, stream, notes=ids(1) if kind == Kind.ERASE else (note,))


@pytest.mark.parametrize(
    "bug",
    [
        dates_at_the_ends_of_the_calendar,
        a_huge_saw,
        saws_that_go_round,
        claims_that_leave_no_room_for_an_edit,
        a_header_and_a_body_that_name_different_users,
        facts_that_say_nothing,
        metadata_with_a_meaning_but_of_the_wrong_type,
        every_kind_on_every_stream,
    ],
)
def test_malformed_ops(bug):
    bug(peer := Peer())
    ops.survive(peer.runs)


def receipt(name="buggy", heads=(), wants=(), counter=1, token=b"tokn", wall_ms=0, base=b""):
    return [2, [[name, bytes(16), heads, wants, [], b""], counter, token, b"", wall_ms, wall_ms, base]], b""


def parcel(runs, first=1, size=1):
    """It lists these runs, and holds none."""
    tips = (run.ops[-1] for run in runs)
    return [1, [[[[*op.chain, op.seq, op.id], first, []] for op in tips], size]], msgpack.packb([])


def honest_chain():
    return nodes.history().runs[-1].ops[0].chain


LABELS = {
    "the last counter, under our name": lambda: [receipt("a", counter=2**64 - 1)],
    "counters at both ends": lambda: [receipt(counter=2**64 - 1), receipt(counter=-(2**63), token=b"")],
    "a name too long for a key": lambda: [receipt("n" * 600)],
    "times at both ends": lambda: [receipt(wall_ms=2**64 - 1), receipt("other", wall_ms=-(2**63), token=b"othr")],
    "heads at both ends": lambda: [receipt(heads=[[*honest_chain(), seq, b""] for seq in (-1, 0, 2**64 - 1)])],
    "wants at both ends": lambda: [receipt(wants=[[*honest_chain(), 2**64 - 1, -5], [*honest_chain(), -5, 2**64 - 1]])],
    "a receipt that is its own base": lambda: [receipt(base=b"tokn")],
    "a parcel that lacks what it lists": lambda: [parcel(nodes.history().runs)],
    "ranges and sizes at both ends": lambda: [parcel(nodes.history().runs, n, n) for n in (-(2**63), 2**64 - 1)],
}


@pytest.mark.parametrize("name", LABELS)
def test_malformed_receipts_and_manifests(name):
    envelopes.survive_labels(LABELS[name]())


def test_a_run_too_large_to_relay_is_refused():
    peer = Peer()
    for _ in range(2):
        peer.write(bytes(OP_MAX_BYTES - 100))
    assert unpack_runs(pack_runs(peer.runs)) == peer.runs
    with pytest.raises(PeerError, match="limit"):
        unpack_runs(pack_runs([peer.runs[1]._replace(ops=[run.ops[0] for run in peer.runs])]))


@pytest.mark.parametrize(("limit", "value"), [("WAITING_MAX_RUNS", 4), ("WAITING_MAX_BYTES", 500_000)])
def test_ops_that_wait_are_bounded_and_those_turned_away_come_again(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(waiting_runs, limit, value)
    peer = Peer()
    for number in range(20):
        peer.write(NOTE | {"t": f"Note {number}", "unknown": bytes(100_000)})
    with ExitStack() as stack:
        whole, late = (nodes.opened(stack, tmp_path, name) for name in "ab")
        nodes.node_of(whole).store.accept(peer.runs)
        nodes.node_of(late).store.accept(peer.runs[1:])
        assert [(row["first"], row["last"]) for row in late.status()["waiting"]] == [(2, 5)]
        late.sync(whole)
        assert (late.digest(), late.status()["waiting"]) == (whole.digest(), [])
