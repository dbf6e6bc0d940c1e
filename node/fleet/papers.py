"""The texts by which a device joins a managed fleet: its request, and an admin's welcome. Neither holds a secret.

See docs/internals/format-envelope.md.
"""

import base64
import re
import zlib
from typing import Any, NamedTuple

import msgpack
from blake3 import blake3

from mnemule.crdt import statements
from mnemule.crdt.errors import PeerError, UsageError
from mnemule.crdt.ops import ID_BYTES
from mnemule.crdt.packing import pack_runs, shaped, unpack, unpack_runs
from mnemule.crdt.runs import PUBLIC_KEY_BYTES, SIGNATURE_BYTES, Author, Run
from mnemule.crdt.signatures import SigningKey, is_signed
from mnemule.crdt.statements import Card, Heads
from mnemule.transport import envelope, member_keys
from mnemule.transport.member_keys import DeviceKey

PAPER_MAX_CHARACTERS = 16 * 1024 * 1024
FORMER_NODES_MAX = 64
PROOFS_MAX = 16
REQUEST, WELCOME = "request", "welcome"
_FORMAT = 1
_CHECK_BYTES = 4
_LINE_CHARACTERS = 64
_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/=]")
_REQUEST_PREFIX, _FORMER_PREFIX, _WELCOME_INFO = b"mnemule request", b"mnemule became", b"mnemule welcome"


class FormerNode(NamedTuple):
    """A node id that the device had in the open days, and that node's word that it has become this device."""

    public_key: bytes
    name: str
    signature: bytes

    @classmethod
    def signed(cls, seed: bytes, name: str, device: bytes) -> "FormerNode":
        key = SigningKey(seed)
        return cls(key.public, name, key.sign(_FORMER_PREFIX + device))

    @property
    def node(self) -> bytes:
        return Author(self.public_key, self.name).node


class Request(NamedTuple):
    card: Card
    nonce: bytes
    root: bytes  # The public root key of the managed fleet that the device is in already, or empty.
    key_proofs: tuple[bytes, ...]  # Signatures that show which fleet keys of the open days it has.
    former_nodes: tuple[FormerNode, ...]
    heads: Heads  # Of those nodes' chains.

    @property
    def id(self) -> bytes:
        return blake3(self.card.key + self.nonce).digest(ID_BYTES)


class Welcome(NamedTuple):
    root: bytes
    roster: list[Run]


def write_request(request: Request, key: DeviceKey) -> str:
    packed: bytes = msgpack.packb(request)
    return _armoured(REQUEST, packed + key.sign(_REQUEST_PREFIX + packed))


def read_request(text: object) -> Request:
    """Raises UsageError unless it is a request that its device has signed."""
    content = _content(REQUEST, text)
    packed, signature = content[:-SIGNATURE_BYTES], content[-SIGNATURE_BYTES:]
    try:
        request = _request_from(unpack(packed))
    except PeerError as error:
        raise UsageError(f"that request is {error}") from error
    device = request.card.key
    is_signed_throughout = request.card.is_genuine() and is_signed(device, _REQUEST_PREFIX + packed, signature)
    if not is_signed_throughout or not all(_has_become(node, device) for node in request.former_nodes):
        raise UsageError("that request has been changed: its device's signature doesn't match it")
    return request


def write_welcome(welcome: Welcome, newcomer: Card) -> str:
    """Seals the roster to the newcomer, so that a welcome on a lost stick shows nobody the members' names."""
    content = welcome.root + envelope.compress(pack_runs(welcome.roster))
    return _armoured(WELCOME, member_keys.wrap(newcomer.sealing_key, content, _WELCOME_INFO))


def read_welcome(text: object, key: DeviceKey) -> Welcome:
    """Raises UsageError unless it is a welcome for the device with this key. Whose fleet it is stays to be checked."""
    sealed = _content(WELCOME, text)
    try:
        content = key.unwrap(sealed, _WELCOME_INFO)
    except PeerError:
        raise UsageError("that welcome is for another device; give the admin a request from this one") from None
    try:
        return Welcome(content[:PUBLIC_KEY_BYTES], unpack_runs(envelope.decompress(content[PUBLIC_KEY_BYTES:])))
    except PeerError as error:
        raise UsageError(f"that welcome can't be used: {error}") from error


def _request_from(fields: Any) -> Request:
    card, nonce, root, proofs, former, heads = shaped(fields, list, bytes, bytes, list, list, list)
    if len(former) > FORMER_NODES_MAX or len(proofs) > PROOFS_MAX:
        raise PeerError(f"over the limit of {FORMER_NODES_MAX} former node ids or {PROOFS_MAX} fleet keys")
    key_proofs = tuple(shaped(proofs, *[bytes] * len(proofs)))
    nodes = tuple(FormerNode(*shaped(node, bytes, str, bytes)) for node in former)
    return Request(statements.read_card(card), nonce, root, key_proofs, nodes, statements.read_heads(heads))


def _has_become(node: FormerNode, device: bytes) -> bool:
    return is_signed(node.public_key, _FORMER_PREFIX + device, node.signature)


def _line(edge: str, kind: str) -> str:
    return f"-----{edge} MNEMULE {kind.upper()}-----"


def _armoured(kind: str, content: bytes) -> str:
    checked = bytes([_FORMAT]) + content
    digits = base64.b64encode(checked + zlib.crc32(checked).to_bytes(_CHECK_BYTES)).decode()
    lines = (digits[at : at + _LINE_CHARACTERS] for at in range(0, len(digits), _LINE_CHARACTERS))
    return "\n".join([_line("BEGIN", kind), *lines, _line("END", kind), ""])


def _content(kind: str, text: object) -> bytes:
    """Returns what a paper holds. It may lie in other text, and be wrapped, indented or quoted as in a mail."""
    if not isinstance(text, str):
        raise UsageError(f"a {kind} is text, not {type(text).__name__}")
    if len(text) > PAPER_MAX_CHARACTERS:
        raise UsageError(f"that is over the limit of {PAPER_MAX_CHARACTERS:,} characters for a {kind}")
    begin = _line("BEGIN", kind)
    if begin not in text:
        other = WELCOME if kind == REQUEST else REQUEST
        found = f"it is a {other}" if _line("BEGIN", other) in text else f"one starts with the line {begin}"
        raise UsageError(f"that is not a {kind}: {found}")
    if text.count(begin) > 1:
        raise UsageError(f"that text has {text.count(begin)} {kind}s; give one at a time")
    digits, end, _ = text.partition(begin)[2].partition(_line("END", kind))
    try:
        raw = base64.b64decode(_NOT_BASE64.sub("", digits), validate=True)
    except ValueError:
        raw = b""
    checked, check = raw[:-_CHECK_BYTES], raw[-_CHECK_BYTES:]
    if not end or not checked or check != zlib.crc32(checked).to_bytes(_CHECK_BYTES):
        raise UsageError(f"that {kind} is damaged or cut short: its checksum doesn't match")
    if checked[0] != _FORMAT:
        raise UsageError(f"that {kind} has format {checked[0]}, and this release reads {_FORMAT}; upgrade mnemule")
    return checked[1:]
