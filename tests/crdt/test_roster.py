"""The roster as a function of its ops, without a store."""

import random

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemule.crdt import months
from mnemule.crdt import statements as said
from mnemule.crdt.chains import Head
from mnemule.crdt.circles import MAIN, NO_GRANT, ROSTER, Badge, Role, circle_of, new_circle_id
from mnemule.crdt.edits import Edit
from mnemule.crdt.errors import PeerError
from mnemule.crdt.ops import NO_PREVIOUS, Chain, Claims, Kind, link
from mnemule.crdt.roster import Entry, Roster
from mnemule.crdt.runs import Author
from mnemule.crdt.signatures import SigningKey

ROOT = SigningKey(b"r" * 32)
NORTH = new_circle_id(ROOT.public, "north", ())


class Device:
    def __init__(self, name, entries):
        self.card = said.Card.signed(SigningKey(name.encode().ljust(32)), name, bytes(32))
        self.entries = entries
        self.wear(Role.READER, NO_GRANT)

    def wear(self, role, grant):
        self.author = Author(self.card.key, self.card.name, Badge(ROSTER, role, grant, bytes(6)))
        self.seq, self.tip = 0, NO_PREVIOUS

    def say(self, statement):
        body = Edit({said.STATEMENT: said.pack_statement(statement)}).pack(bytes(16))
        op = link(Chain(self.author.node, 0), self.seq + 1, self.tip, Claims(0, Kind.ROSTER, ROSTER).pack(), body)
        self.seq, self.tip = op.seq, op.hash
        self.entries.append(Entry(op, self.author))
        return op

    def become_admin(self):
        self.say(said.decree(ROOT, said.Appoint(self.card)))
        self.wear(Role.ADMIN, Roster(ROOT.public, self.entries).members[self.card.key].permit_for(MAIN).id)
        return self

    def admit(self, other, card=None):
        self.say(said.Admit(card or other.card, bytes(16), (), ()))
        return self.say(said.Grant(other.card.key, NORTH, Role.WRITER))


def north_of(entries):
    """The members of the circle, which no order of the ops may change."""
    rosters = (Roster(ROOT.public, random.Random(seed).sample(entries, len(entries))) for seed in range(4))
    (names,) = {tuple(sorted(member.name for member in roster.audience(NORTH))) for roster in rosters}
    return list(names)


@pytest.fixture
def devices():
    entries = []
    hq, deputy, ridge, delta = (Device(name, entries) for name in ("hq", "deputy", "ridge", "delta"))
    hq.become_admin().say(said.Create(NORTH, "north"))
    return entries, hq, deputy.become_admin(), ridge, delta


def test_a_revocation_beats_a_grant_and_spares_an_admin(devices):
    entries, hq, deputy, ridge, _ = devices
    hq.admit(ridge)
    deputy.admit(ridge)
    for victim in (ridge, deputy):
        hq.say(said.Revoke(victim.card.key, ()))
    assert north_of(entries) == ["deputy", "hq"]


def test_only_the_root_and_admins_are_heard(devices):
    entries, hq, _, ridge, delta = devices
    grant = hq.admit(ridge)
    ridge.say(said.decree(SigningKey(bytes(32)), said.Appoint(ridge.card)))
    ridge.say(said.Appoint(ridge.card))
    for role, permit in ((Role.WRITER, grant.id[:8]), (Role.ADMIN, grant.id[:8]), (Role.ADMIN, hq.author.badge.grant)):
        ridge.wear(role, permit)
        ridge.admit(delta)
    hq.say(said.Depose(ridge.card.key, ()))
    assert north_of(entries) == ["deputy", "hq", "ridge"]
    assert not Roster(ROOT.public, entries).members[ridge.card.key].is_admin


def test_a_deposed_admins_fork_below_the_cutoff_doesnt_count(devices):
    entries, hq, deputy, ridge, delta = devices
    before = hq.seq, hq.tip
    cutoff = hq.admit(ridge)
    hq.seq, hq.tip = before
    hq.admit(delta)
    deputy.say(said.decree(ROOT, said.Depose(hq.card.key, (Head.of(cutoff),))))
    assert north_of(entries) == ["deputy", "ridge"]
    assert Roster(ROOT.public, [entry for entry in entries if entry.op != cutoff]).is_provisional


@pytest.mark.parametrize("filler", range(4))
def test_no_admin_can_have_a_members_mail_sealed_to_another_key(devices, filler):
    entries, hq, deputy, ridge, _ = devices
    hq.admit(ridge)
    deputy.admit(ridge, ridge.card._replace(sealing_key=bytes([filler + 1]) * 32))
    assert Roster(ROOT.public, entries).members[ridge.card.key].card == ridge.card


def test_a_circle_shares_its_months_with_no_other():
    twin = NORTH[:2] + bytes([NORTH[2] ^ 1]) + bytes(5)
    other = new_circle_id(ROOT.public, "north", [twin])
    assert months.stream_of(twin, 0) == months.stream_of(NORTH, 0) != months.stream_of(other, 0)
    assert (circle_of(other), circle_of(twin)) == (other, MAIN)


VALUES = st.recursive(
    st.integers(-1, 15) | st.text(max_size=3) | st.sampled_from([bytes(size) for size in (0, 8, 16, 32, 64)]),
    lambda inner: st.lists(inner, max_size=5),
)


@given(st.integers(0, 14), st.lists(VALUES, max_size=5))
def test_any_statement_is_read_whole_or_refused(number, fields):
    try:
        statement = said.unpack_statement(msgpack.packb([number, *fields]))
    except PeerError:
        return
    assert said.unpack_statement(said.pack_statement(statement)) == statement
