"""Sessions over TCP. An envelope's header gives its length, so envelopes are their own frames.

A connection carries one session, or one question. A question asks the other node to answer when its state is no
longer the one given. It writes to neither store, so idle nodes can stay in touch without wearing their cards.
"""

import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

import msgpack

from mnemule.crdt.errors import PeerError, UsageError
from mnemule.crdt.packing import shaped, unpack
from mnemule.transport import envelope
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.envelope import ForeignError, Header, Opener
from mnemule.transport.keys import FleetKey, Keyring
from mnemule.transport.retirement import OldKeyError, seal_notice
from mnemule.transport.session import Session

SCHEME = "tcp://"
CONNECT_TIMEOUT_S = 10.0
SILENCE_TIMEOUT_S = 60.0
# Until it has shown that it holds the key, a stranger gets this long and this much of our memory.
GREETING_TIMEOUT_S = 15.0
MANIFEST_MAX_BYTES = 2 * 1024 * 1024
# Routers forget a connection that is quiet for much longer.
HOLD_MAX_S = 240
_REFUSAL_TIMEOUT_S = 2.0
_CHUNK_BYTES = 64 * 1024
# An envelope kind that exists on TCP only, clear of those that spools use.
_QUESTION = 64
_HUNG_UP = "the other node hung up"

Random = Callable[[int], bytes]


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        with suppress(ValueError):
            parts = urlsplit(text if text.startswith(SCHEME) else SCHEME + text)
            extras = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
            if parts.hostname and parts.port is not None and not extras and text.isprintable() and " " not in text:
                parts.hostname.encode("idna")
                return cls(parts.hostname, parts.port)
        raise UsageError(f"{text!r} is not an address; write tcp://HOST:PORT")

    def __str__(self) -> str:
        return f"{SCHEME}[{self.host}]:{self.port}" if ":" in self.host else f"{SCHEME}{self.host}:{self.port}"


class Question(NamedTuple):
    """Asks for the other node's state: as soon as it differs from this one, or else after `hold_s`."""

    state: bytes
    hold_s: int


def connect(address: Address) -> socket.socket:
    try:
        return socket.create_connection(address, CONNECT_TIMEOUT_S)
    except OSError as error:
        raise PeerError(f"can't reach {address}: {error.strerror or error}") from error


def listen(address: Address) -> socket.socket:
    try:
        return socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        raise PeerError(f"can't listen on {address}: {error.strerror or error}") from error


def greeting(keyring: Keyring, random: Random, link: socket.socket) -> bytes | Question | None:
    """Returns what a caller wants: the envelope that opens a session, or a question. None if it left without a word."""
    deadline = time.monotonic() + GREETING_TIMEOUT_S
    with plain_errors():
        link.settimeout(GREETING_TIMEOUT_S)
        if not link.recv(1, socket.MSG_PEEK):
            return None
        try:
            header, data = _receive(keyring, link, deadline)
        except OldKeyError as error:
            part_with(link, seal_notice(keyring, error.key, random))
            raise
        except ForeignError:
            # From this empty envelope's key id, the caller learns why it was refused.
            part_with(link, envelope.seal(keyring.current, random, b""))
            raise
        return _as_question(header, data) or data


def talk(endpoint: Endpoint, link: socket.socket, opening: bytes | None = None) -> str | None:
    """Runs one session, as the caller or in answer to `opening`, and returns the peer's name.

    An error undoes nothing.
    """
    session = Session(endpoint)
    with plain_errors():
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        send(link, session.open() if opening is None else session.receive(opening))
        while not session.done:
            send(link, session.receive(_receive(endpoint.keyring, link)[1]))
    return session.peer_name


def tell_of_rotation(keyring: Keyring, random: Random, address: Address, retired: FleetKey) -> None:
    """Calls a listener that still uses a retired key, with the one thing that it can read: the notice."""
    with suppress(PeerError), connect(address) as link:
        part_with(link, seal_notice(keyring, retired, random))


def ask(keyring: Keyring, random: Random, link: socket.socket, question: Question) -> bytes:
    """Returns the other node's state."""
    with plain_errors():
        send(link, [_seal(keyring, random, question)])
        reply = _as_question(*_receive(keyring, link, time.monotonic() + question.hold_s + GREETING_TIMEOUT_S))
    if reply is None:
        raise PeerError("malformed: that is no answer to a question")
    return reply.state


def answer(keyring: Keyring, random: Random, link: socket.socket, state: bytes) -> None:
    with suppress(OSError):  # A caller that has news of its own doesn't wait for the answer.
        send(link, [_seal(keyring, random, Question(state, 0))])


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except OldKeyError:
        raise
    except ForeignError as error:
        raise ForeignError(f"can't read what the other node sends: {error}") from error
    except TimeoutError as error:
        raise PeerError("the other node stopped answering") from error
    except ConnectionError as error:
        raise PeerError(_HUNG_UP) from error
    except OSError as error:
        raise PeerError(f"the link broke: {error.strerror or error}") from error


def _seal(keyring: Keyring, random: Random, question: Question) -> bytes:
    return envelope.seal(keyring.current, random, msgpack.packb([_QUESTION, question]))


def _as_question(header: Header, data: bytes) -> Question | None:
    header.authenticate(data)
    kind, fields = shaped(unpack(header.read_manifest(data)), int, list)
    if kind != _QUESTION:
        return None
    state, hold_s = shaped(fields, bytes, int)
    return Question(state, min(hold_s, HOLD_MAX_S))


def part_with(link: socket.socket, data: bytes) -> None:
    """Sends a last envelope, and waits briefly for the other end to hang up."""
    with suppress(OSError, PeerError):
        link.sendall(data)
        link.shutdown(socket.SHUT_WR)
        # Closing on unread bytes would reset the link before the other end has read that.
        _read(link, MANIFEST_MAX_BYTES, time.monotonic() + _REFUSAL_TIMEOUT_S)


def send(link: socket.socket, envelopes: Iterable[bytes]) -> None:
    link.settimeout(SILENCE_TIMEOUT_S)
    for data in envelopes:
        # Not `sendall`, whose timeout is for the whole call: a slow link is not a dead one.
        rest = memoryview(data)
        while rest:
            rest = rest[link.send(rest[:_CHUNK_BYTES]) :]


def _receive(keyring: Keyring, link: socket.socket, deadline: float | None = None) -> tuple[Header, bytes]:
    data = read_start(link, deadline)
    header = envelope.read_header(data, keyring)
    if header.key != keyring.current:
        raise OldKeyError(header.key)
    return header, read_rest(header, data, link, deadline)


def read_start(link: socket.socket, deadline: float | None) -> bytes:
    """Returns the next envelope's header."""
    data = _read(link, len(envelope.MAGIC), deadline)
    if data != envelope.MAGIC:
        raise PeerError("the other end doesn't speak mnemule's protocol")
    return data + _read(link, envelope.HEADER_BYTES - len(data), deadline)


def read_rest(header: Opener, start: bytes, link: socket.socket, deadline: float | None) -> bytes:
    """Returns the whole envelope that starts with this header."""
    if header.manifest_end > MANIFEST_MAX_BYTES:
        raise PeerError(f"over the limit of {MANIFEST_MAX_BYTES:,} bytes for a manifest")
    data = start + _read(link, header.manifest_end - len(start), deadline)
    header.read_manifest(data)  # Proves the key, before the payload is given any room.
    return data + _read(link, header.size - len(data), deadline)


def _read(link: socket.socket, size: int, deadline: float | None) -> bytes:
    data = bytearray()
    while len(data) < size:
        timeout = SILENCE_TIMEOUT_S if deadline is None else deadline - time.monotonic()
        if timeout <= 0:
            raise TimeoutError
        link.settimeout(timeout)
        if not (chunk := link.recv(min(size - len(data), _CHUNK_BYTES))):
            raise PeerError(_HUNG_UP)
        data += chunk
    return bytes(data)
