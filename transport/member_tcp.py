"""TCP between members of a managed fleet. Each function stands in for the one of its name in `tcp.py`."""

import socket
import time
from contextlib import suppress
from functools import partial

from mnemule.crdt.errors import PeerError
from mnemule.crdt.packing import shaped
from mnemule.transport import envelope, tcp
from mnemule.transport.envelope import ForeignError
from mnemule.transport.member_endpoint import MemberEndpoint
from mnemule.transport.member_link import NOT_A_MEMBER, Conversation, Letter, Word, member_behind, said_in, say
from mnemule.transport.retirement import seal_notice
from mnemule.transport.tcp import GREETING_TIMEOUT_S, HOLD_MAX_S, MANIFEST_MAX_BYTES, Question


def greeting(end: MemberEndpoint, link: socket.socket) -> bytes | Question | None:
    """Returns what a member wants: its greeting, or a question. None if the caller left without a word."""
    deadline = time.monotonic() + GREETING_TIMEOUT_S
    with tcp.plain_errors():
        link.settimeout(GREETING_TIMEOUT_S)
        if not link.recv(1, socket.MSG_PEEK):
            return None
        start = tcp.read_start(link, deadline)
        try:
            letter = _rest_of(end, start, link, deadline)
        except ForeignError:
            tcp.part_with(link, _refusal(end, start))
            raise
        if said_in(letter) is None:
            raise PeerError("malformed: a call has to start with a greeting")
        _conversation(end, link, deadline).recognise(letter)
        return _as_question(letter) or letter[1]


def talk(end: MemberEndpoint, link: socket.socket, opening: bytes | None = None) -> str:
    """Syncs as the caller or in answer to `opening`, and returns the peer's name. An error undoes nothing."""
    with tcp.plain_errors():
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        letter = None
        if opening is not None:
            letter = end.member_seal.read_header(opening), opening
            letter[0].read_front(opening)
        return _conversation(end, link, None).run(letter)


def ask(end: MemberEndpoint, link: socket.socket, question: Question) -> bytes:
    """Returns the other device's state."""
    with tcp.plain_errors():
        tcp.send(link, [say(end, Word.QUESTION, question)])
        letter = _conversation(end, link, time.monotonic() + question.hold_s + GREETING_TIMEOUT_S).next()
    if member_behind(end, letter[0]) is None:
        raise PeerError(NOT_A_MEMBER)
    if (reply := _as_question(letter)) is None:
        raise PeerError("malformed: that is no answer to a question")
    return reply.state


def answer(end: MemberEndpoint, link: socket.socket, state: bytes) -> None:
    with suppress(OSError):  # A caller that has news of its own doesn't wait for the answer.
        tcp.send(link, [say(end, Word.QUESTION, Question(state, 0))])


def _conversation(end: MemberEndpoint, link: socket.socket, deadline: float | None) -> Conversation:
    def receive() -> Letter:
        return _rest_of(end, tcp.read_start(link, deadline), link, deadline)

    return Conversation(end, partial(tcp.send, link), receive)


def _rest_of(end: MemberEndpoint, start: bytes, link: socket.socket, deadline: float | None) -> Letter:
    header = end.member_seal.read_header(start)
    if deadline is not None and header.size > MANIFEST_MAX_BYTES:  # It may be a stranger.
        raise PeerError(f"over the limit of {MANIFEST_MAX_BYTES:,} bytes for a greeting")
    return header, tcp.read_rest(header, start, link, deadline)


def _refusal(end: MemberEndpoint, start: bytes) -> bytes:
    """Returns what tells a caller why it is refused: a notice if it still uses this fleet's key of the open days."""
    with suppress(PeerError):
        return seal_notice(end.keyring, envelope.read_header(start, end.keyring).key, end.random)
    return say(end, Word.GO_AWAY)


def _as_question(letter: Letter) -> Question | None:
    word, fields = said_in(letter) or (None, None)
    if word != Word.QUESTION:
        return None
    state, hold_s = shaped(fields, bytes, int)
    return Question(state, min(hold_s, HOLD_MAX_S))
