"""Live links between members of a managed fleet. See docs/internals/format-envelope.md.

The two find out who the other is. Then they hold one session for the roster and one for each circle that they share.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum

import msgpack

from mnemule.crdt.circles import GREETING, ROSTER
from mnemule.crdt.errors import PeerError
from mnemule.crdt.opset import OpSet
from mnemule.crdt.packing import shaped, unpack
from mnemule.crdt.roster import Member, Removals
from mnemule.transport.circle_envelope import CircleHeader
from mnemule.transport.member_endpoint import MemberEndpoint
from mnemule.transport.open_letters import OpenEndpoint
from mnemule.transport.parcels import into_parcels
from mnemule.transport.session import LIVE_PARCEL_BYTES, Session

NOT_A_MEMBER = "the other device is not a member of this fleet, or has been revoked"
STRANGERS = "neither device knows the other as a member; have an admin admit a new request from one of them"
REINSTATED = "this device has only now heard that the other is a member; sync again"
REFUSED = "the other device doesn't take this one for a member: it may have been revoked"

Letter = tuple[CircleHeader, bytes]


class Word(IntEnum):
    """The kinds of greeting. They are signed, and hide nothing."""

    DECREES = 1  # An open letter, which is a parcel.
    QUESTION = 64
    HELLO = 65
    INTRODUCE_YOURSELF = 66
    GO_AWAY = 67


def say(end: MemberEndpoint, word: Word, fields: Iterable[object] = ()) -> bytes:
    return end.member_seal.seal(GREETING, (), Removals(), end.random, msgpack.packb([word, list(fields)]))


def said_in(letter: Letter) -> tuple[int, list[object]] | None:
    """Returns the kind and the fields of a greeting, or None for any other envelope."""
    header, data = letter
    if header.circle != GREETING:
        return None
    kind, fields = shaped(unpack(header.read_manifest(data)), int, list)
    return kind, fields


def member_behind(end: MemberEndpoint, header: CircleHeader) -> Member | None:
    """Returns the present member who signed an envelope, if one did."""
    sender = end.holdings.roster().by_address.get(header.postmark.sender)
    return sender if sender and sender.is_active and header.is_signed_by(sender.card.key) else None


def introduction(end: MemberEndpoint, peer: Member) -> Iterator[bytes]:
    """Yields the whole roster, for a peer that has yet to hear of this device."""
    return _parcels(end, ROSTER, peer, None)


def decrees(end: MemberEndpoint) -> bytes:
    """Returns the root's decrees in an open letter, for a device that this one doesn't take for a member either."""
    endpoint = OpenEndpoint(end)
    return endpoint.seal_parcel(endpoint.decrees())


def handover(end: MemberEndpoint, peer: Member) -> Iterator[bytes]:
    """Yields what this device has yet to send of the circles that it has left and the peer is in."""
    for circle, ops in end.holdings.to_hand_over().items():
        if peer.is_in(circle):
            yield from _parcels(end, circle, peer, ops)


def take_parcel(end: MemberEndpoint, data: bytes, circles: Iterable[bytes]) -> None:
    """Takes in a parcel that comes outside any session, if it is of one of these circles."""
    circle = end.member_seal.read_header(data).circle
    if circle not in circles:
        raise PeerError("malformed: an envelope came out of turn")
    endpoint = end.in_circle(circle)
    content = endpoint.open(endpoint.read_header(data), data)
    if isinstance(content, list):
        endpoint.take(content)


def _parcels(end: MemberEndpoint, circle: bytes, peer: Member, ops: OpSet | None) -> Iterator[bytes]:
    endpoint = end.in_circle(circle, peer)
    chains = endpoint.durable_chains()
    for parcel in into_parcels(endpoint.runs(chains, chains.everything() if ops is None else ops), LIVE_PARCEL_BYTES):
        yield endpoint.seal_parcel(parcel)
        endpoint.report["sent"] += sum(len(run.ops) for run in parcel)


class Conversation:
    """One end of a link whose `send` and `receive` block."""

    def __init__(
        self, end: MemberEndpoint, send: Callable[[Iterable[bytes]], None], receive: Callable[[], Letter]
    ) -> None:
        self._end = end
        self._send = send
        self._receive = receive
        self._has_introduced_itself = False

    def recognise(self, greeting: Letter) -> Member:
        """Returns the member who sent a greeting. One that is not known gets one chance to show that it is one."""
        if peer := member_behind(self._end, greeting[0]):
            return peer
        self._say(Word.INTRODUCE_YOURSELF)
        while (said := said_in(letter := self.next())) is None:
            take_parcel(self._end, letter[1], [ROSTER])
        is_mutual = said[0] == Word.DECREES
        if is_mutual:
            OpenEndpoint(self._end).take_letter(letter[1])
        if peer := member_behind(self._end, greeting[0]):
            return peer
        self._send([decrees(self._end) if is_mutual else say(self._end, Word.GO_AWAY)])
        raise PeerError(NOT_A_MEMBER)

    def next(self) -> Letter:
        """Returns the next envelope, after answering any request for an introduction."""
        letter = self._receive()
        word, _ = said_in(letter) or (None, None)
        if word == Word.GO_AWAY:
            raise PeerError(REFUSED)
        if word != Word.INTRODUCE_YOURSELF:
            return letter
        asker = member_behind(self._end, letter[0])
        if self._has_introduced_itself:
            self._say(Word.GO_AWAY)
            raise PeerError(STRANGERS)
        self._has_introduced_itself = True
        if asker is None:
            return self._swap_decrees()
        self._send(introduction(self._end, asker))
        self._say(Word.HELLO)
        return self.next()

    def run(self, opening: Letter | None) -> str:
        """Syncs as the caller, or in answer to the caller's greeting. Returns the peer's name."""
        self._say(Word.HELLO)
        peer = self.recognise(opening or self.next())
        self._hold_session(ROSTER, peer, is_caller=opening is None)
        peer = self._end.holdings.roster().members[peer.card.key]
        if not peer.is_active:
            raise PeerError(NOT_A_MEMBER)
        for circle in self._end.shared_with(peer):
            self._hold_session(circle, peer, is_caller=opening is None)
        for is_our_turn in (opening is None, opening is not None):
            if is_our_turn:
                self._send(handover(self._end, peer))
                self._say(Word.HELLO)
            else:
                while said_in(letter := self.next()) is None:
                    take_parcel(self._end, letter[1], self._end.holdings.circles())
        return peer.name

    def _swap_decrees(self) -> Letter:
        """Shows the decrees to a stranger. If they don't convince it, its own may do for the next call."""
        self._send([decrees(self._end)])
        letter = self.next()
        word, _ = said_in(letter) or (None, None)
        if word == Word.DECREES:
            OpenEndpoint(self._end).take_letter(letter[1])
            raise PeerError(REINSTATED if member_behind(self._end, letter[0]) else STRANGERS)
        return letter

    def _hold_session(self, circle: bytes, peer: Member, is_caller: bool) -> None:
        session = Session(self._end.in_circle(circle, peer))
        if is_caller:
            self._send(session.open())
        while not session.done:
            self._send(session.receive(self.next()[1]))

    def _say(self, word: Word) -> None:
        self._send([say(self._end, word)])
