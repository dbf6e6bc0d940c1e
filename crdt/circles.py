"""Circles, roles, and the badge that ties a chain to one of each. See docs/internals/managed.md.

A circle's id takes the place of the fleet id in an op's claims, so a pill or a drop reaches no other circle.
"""

import itertools
import struct
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt import months
from mnemule.crdt.ops import CIRCLE_MARK, FLEET_BYTES, Kind

# The ops of `main` keep the fleet ids of the open days, so its own id is only in badges and envelopes.
MAIN = b"main" + CIRCLE_MARK
MAIN_NAME = "main"
# The roster travels as a circle does. Every member holds it, and it has no notes.
ROSTER = b"rost" + CIRCLE_MARK
# The envelopes with which two devices find out who they are talking to belong to no circle.
GREETING = b"helo" + CIRCLE_MARK
RESERVED = (MAIN, ROSTER, GREETING)

GRANT_BYTES = 8
NO_GRANT = bytes(GRANT_BYTES)
NONCE_BYTES = 6
_BADGE = struct.Struct(f">{FLEET_BYTES}sB{GRANT_BYTES}s{NONCE_BYTES}s")
BADGE_BYTES = _BADGE.size


class Role(IntEnum):
    """Each role may do all that the ones before it may."""

    READER = 1
    WRITER = 2
    ADMIN = 3

    @property
    def word(self) -> str:
        return self.name.lower()


ADMIN_KINDS = frozenset((Kind.RELEASE, Kind.DROP, Kind.APPROVE, Kind.DECLINE))
# The roster judges its statements by what they say, and a confirmation has a signature of its own.
_ANY_MEMBERS_KINDS = frozenset((Kind.ROSTER, Kind.CONFIRM))


def role_needed(kind: int) -> Role:
    """Returns the role that it takes to write an op of this kind. A writer's pill is only a request."""
    if kind in ADMIN_KINDS:
        return Role.ADMIN
    return Role.READER if kind in _ANY_MEMBERS_KINDS else Role.WRITER


def circle_of(fleet: bytes) -> bytes:
    """Returns the circle of the ops with this fleet id. In an open fleet, that is always `main`."""
    return fleet if fleet.endswith(CIRCLE_MARK) else MAIN


def new_circle_id(root: bytes, name: str, fleet_ids: Collection[bytes]) -> bytes:
    """Returns the id for a circle of this name. Two admins who create it at once get the same.

    A monthly stream has room for only a part of the id, so one that would share its months with `fleet_ids` is
    passed over.
    """
    taken = {months.stream_of(fleet, 0) for fleet in (*fleet_ids, *RESERVED)}
    hashed = (blake3(b"mnemule circle" + root + attempt.to_bytes(4) + name.encode()) for attempt in itertools.count())
    candidates = (each.digest(FLEET_BYTES - len(CIRCLE_MARK)) + CIRCLE_MARK for each in hashed)
    return next(circle for circle in candidates if months.stream_of(circle, 0) not in taken)


class Badge(NamedTuple):
    """What an author in a managed fleet claims to be. It is part of the node id, so it holds for a whole chain."""

    circle: bytes
    role: int
    grant: bytes
    nonce: bytes  # A new one starts new chains, as after a fork or a repair.

    @classmethod
    def unpack(cls, packed: bytes) -> "Badge":
        return cls(*_BADGE.unpack(packed))

    def pack(self) -> bytes:
        return _BADGE.pack(*self)
