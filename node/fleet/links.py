"""A node's side of a TCP link, in an open or a managed fleet."""

import socket

from mnemule.node.core.node import Node
from mnemule.node.fleet.keys import usable_keyring
from mnemule.transport import member_tcp, tcp
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.member_endpoint import MemberEndpoint
from mnemule.transport.tcp import Question


def greeting(node: Node, link: socket.socket) -> bytes | Question | None:
    """Returns what a caller of this fleet wants, or None if it left without a word. Raises PeerError for any other."""
    endpoint = node.log.endpoint()
    if isinstance(endpoint, MemberEndpoint):
        return member_tcp.greeting(endpoint, link)
    return tcp.greeting(endpoint.keyring, endpoint.random, link)


def talk(endpoint: Endpoint, link: socket.socket, opening: bytes | None = None) -> str | None:
    """Syncs as the caller or in answer to `opening`, and returns the peer's name."""
    if isinstance(endpoint, MemberEndpoint):
        return member_tcp.talk(endpoint, link, opening)
    return tcp.talk(endpoint, link, opening)


def ask(node: Node, link: socket.socket, question: Question) -> bytes:
    """Returns the other node's state."""
    endpoint = node.log.endpoint()
    if isinstance(endpoint, MemberEndpoint):
        return member_tcp.ask(endpoint, link, question)
    return tcp.ask(usable_keyring(node), endpoint.random, link, question)


def answer(node: Node, link: socket.socket, state: bytes) -> None:
    endpoint = node.log.endpoint()
    if isinstance(endpoint, MemberEndpoint):
        member_tcp.answer(endpoint, link, state)
    else:
        tcp.answer(usable_keyring(node), endpoint.random, link, state)
