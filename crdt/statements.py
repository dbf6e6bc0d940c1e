"""The statements that make up a managed fleet's roster, and their bytes. See docs/internals/format-op.md.

`crdt/roster.py` says who may make each, and what they amount to.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgpack

from mnemule.crdt.chains import Head
from mnemule.crdt.circles import GRANT_BYTES, Role
from mnemule.crdt.errors import PeerError
from mnemule.crdt.ops import FLEET_BYTES, ID_BYTES, Kind, Op
from mnemule.crdt.packing import SEQ_MAX, STREAM_MAX, body_field, shaped, unpack
from mnemule.crdt.runs import NAME_MAX_BYTES, PUBLIC_KEY_BYTES, SIGNATURE_BYTES
from mnemule.crdt.signatures import SigningKey, is_signed

# The key of the statement in the body of a roster op.
STATEMENT = "j"
_DECREE_PREFIX = b"mnemule decree"
_CARD_PREFIX = b"mnemule card"

Heads = tuple[Head, ...]


class Card(NamedTuple):
    """A device's name and public keys."""

    name: str
    key: bytes  # It signs, and the device is known by it.
    sealing_key: bytes  # Envelopes are sealed to it.
    signature: bytes  # The device's own, so that no admin can have its mail sealed to another key.

    @classmethod
    def signed(cls, key: SigningKey, name: str, sealing_key: bytes) -> "Card":
        return cls(name, key.public, sealing_key, key.sign(_CARD_PREFIX + sealing_key + name.encode()))

    def is_genuine(self) -> bool:
        return is_signed(self.key, _CARD_PREFIX + self.sealing_key + self.name.encode(), self.signature)


class Found(NamedTuple):
    """Makes a fleet managed. The open days' ops up to these heads stay in force in `main`."""

    fleet: bytes
    heads: Heads
    open_keys: tuple[bytes, ...]  # Public keys that come from its fleet keys, by which any admin knows their holders.


class Appoint(NamedTuple):
    """Makes a device an admin."""

    card: Card


class Depose(NamedTuple):
    """Revokes an admin. What it wrote up to these heads stays in force."""

    device: bytes
    heads: Heads


class Decree(NamedTuple):
    """One of the three statements above, signed by the root key. It counts whoever carries it."""

    packed: bytes
    signature: bytes


class Create(NamedTuple):
    circle: bytes
    name: str


class Admit(NamedTuple):
    """Makes a device a member, and puts in force what it wrote in the open days."""

    card: Card
    request: bytes  # The id of its request, which is good for one admission.
    heads: Heads
    open_nodes: tuple[bytes, ...]  # The node ids that it had in the open days.


class Grant(NamedTuple):
    """Gives a device a role in a circle. The grant's id is the start of its op's."""

    device: bytes
    circle: bytes
    role: int


class End(NamedTuple):
    """Ends a grant. What was written under it up to these heads stays in force."""

    grant: bytes
    heads: Heads


class Revoke(NamedTuple):
    """Shuts a device out for good. What it wrote up to these heads stays in force."""

    device: bytes
    heads: Heads


class Accept(NamedTuple):
    """Puts held changes in force, up to these heads. It never covers pills or drops."""

    heads: Heads


class Adopt(NamedTuple):
    """A writer of `main` puts in force what it wrote between its request and its welcome."""

    heads: Heads


class Leave(NamedTuple):
    """A device that is out of a circle lists the chains there that it may hold the only copy of."""

    heads: Heads


class Receive(NamedTuple):
    """An admin holds all that a `Leave` lists, so that device may remove it."""

    leave: bytes  # The id of that op.


RootStatement = Found | Appoint | Depose
Statement = RootStatement | Decree | Create | Admit | Grant | End | Revoke | Accept | Adopt | Leave | Receive


def _sized(size: int) -> Callable[[Any], bytes]:
    def checked(value: Any) -> bytes:
        if type(value) is not bytes or len(value) != size:
            raise PeerError("malformed: a key or an id has the wrong length")
        return value

    return checked


_key, _signature = _sized(PUBLIC_KEY_BYTES), _sized(SIGNATURE_BYTES)
_id, _fleet, _grant = _sized(ID_BYTES), _sized(FLEET_BYTES), _sized(GRANT_BYTES)


def _bytes(value: Any) -> bytes:
    packed: bytes = shaped([value], bytes)[0]
    return packed


def _name(value: Any) -> str:
    if type(value) is not str or not value.strip() or not value.isprintable() or len(value.encode()) > NAME_MAX_BYTES:
        raise PeerError("malformed: a name is blank, unprintable or too long")
    return value


def _role(value: Any) -> int:
    if type(value) is not int or value not in (Role.READER, Role.WRITER):
        raise PeerError("malformed: that is no role in a circle")
    return value


def read_card(value: Any) -> Card:
    name, key, sealing_key, signature = shaped(value, str, bytes, bytes, bytes)
    return Card(_name(name), _key(key), _key(sealing_key), _signature(signature))


def _head(value: Any) -> Head:
    node, stream, seq, op_id = shaped(value, bytes, int, int, bytes)
    if not (0 <= stream <= STREAM_MAX and 1 <= seq <= SEQ_MAX):
        raise PeerError("malformed: a head is out of range")
    return Head(_id(node), stream, seq, _id(op_id))


def read_heads(value: Any) -> Heads:
    return tuple(map(_head, shaped([value], list)[0]))


def _keys(value: Any) -> tuple[bytes, ...]:
    return tuple(map(_key, shaped([value], list)[0]))


def _ids(value: Any) -> tuple[bytes, ...]:
    return tuple(map(_id, shaped([value], list)[0]))


# By its number on the wire, each statement's type and the checks of its fields.
_FORMS: dict[int, tuple[Callable[..., Statement], tuple[Callable[[Any], Any], ...]]] = {
    1: (Found, (_fleet, read_heads, _keys)),
    2: (Appoint, (read_card,)),
    3: (Depose, (_key, read_heads)),
    4: (Decree, (_bytes, _signature)),
    5: (Create, (_fleet, _name)),
    6: (Admit, (read_card, _id, read_heads, _ids)),
    7: (Grant, (_key, _fleet, _role)),
    8: (End, (_grant, read_heads)),
    9: (Revoke, (_key, read_heads)),
    10: (Accept, (read_heads,)),
    11: (Adopt, (read_heads,)),
    12: (Leave, (read_heads,)),
    13: (Receive, (_id,)),
}
_NUMBERS = {form: number for number, (form, _) in _FORMS.items()}


def pack_statement(statement: Statement) -> bytes:
    packed: bytes = msgpack.packb([_NUMBERS[type(statement)], *statement])
    return packed


def unpack_statement(packed: bytes) -> Statement:
    """Raises PeerError for one that is malformed or unknown. Further fields are ignored."""
    fields = unpack(packed)
    (number,) = shaped(fields, int)
    if number not in _FORMS or len(fields) <= len(_FORMS[number][1]):
        raise PeerError("malformed: a statement is unknown or cut short")
    form, checks = _FORMS[number]
    return form(*(check(value) for check, value in zip(checks, fields[1:], strict=False)))


def read_statement(op: Op) -> Statement | None:
    """Returns what a roster op says, or None if it makes no sense to this release."""
    packed = body_field(op, STATEMENT) if op.claims.kind == Kind.ROSTER else None
    try:
        return unpack_statement(packed) if type(packed) is bytes else None
    except PeerError:
        return None


def decree(root_key: SigningKey, statement: RootStatement) -> Decree:
    packed = pack_statement(statement)
    return Decree(packed, root_key.sign(_DECREE_PREFIX + packed))


def decreed(root: bytes, signed: Decree) -> RootStatement | None:
    """Returns what a decree says, or None unless the root with this public key signed it."""
    if not is_signed(root, _DECREE_PREFIX + signed.packed, signed.signature):
        return None
    try:
        statement = unpack_statement(signed.packed)
    except PeerError:
        return None
    return statement if isinstance(statement, RootStatement) else None
