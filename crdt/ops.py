"""Ops: a hashed header that is never erased, and a salted body that can be. See docs/internals/format-op.md."""

import struct
from enum import IntEnum
from typing import NamedTuple

from blake3 import blake3

ID_BYTES = 16
HASH_BYTES = 32
SALT_BYTES = 16
FLEET_BYTES = 8
NO_PREVIOUS = bytes(HASH_BYTES)
NO_USER = bytes(ID_BYTES)

NOTE_STREAM = 0
# Pills have a chain of their own, so that none ever waits for an op that needs it.
PILL_STREAM = 1

CIRCLE_MARK = b"circ"  # How the id of a circle ends, which an op has in place of a fleet id.
_PROJECT_MARK = b"projct"  # How a project's tag ends, and no id does.
_FORMAT = 1
_PLACE = struct.Struct(">B16sIQ32s")
_CLAIMS = struct.Struct(">QH8s16sHH")
CLAIMS_MAX_BYTES = 0xFFFF
_made = tuple.__new__  # Twice as quick as a named tuple's own constructor, for what every read and write makes.
# An edit repeats the claims of its note's add, with one more id.
ADD_CLAIMS_MAX_BYTES = CLAIMS_MAX_BYTES - ID_BYTES


class Kind(IntEnum):
    ADD = 1
    UPDATE = 2
    REPEAT = 3
    DELETE = 4
    ERASE = 5
    IMPORT = 6
    ENRICH = 7
    QUARANTINE = 8
    RELEASE = 9
    PROMOTE = 10
    TRIAL = 11
    RECORD = 12
    DROP = 13
    LOSS = 14
    REPLACE = 15
    # Only a managed fleet has these.
    ROSTER = 20
    APPROVE = 21
    DECLINE = 22
    CONFIRM = 23


_ADD = Kind.ADD  # Looking a member up in its class is slow.
CREATING_KINDS = frozenset((Kind.ADD, Kind.IMPORT))
# These say something about a note without writing it, so none keeps it from a delete.
REMARK_KINDS = frozenset((Kind.ENRICH, Kind.QUARANTINE, Kind.RELEASE, Kind.PROMOTE, Kind.TRIAL, Kind.REPLACE))
NOTE_KINDS = CREATING_KINDS | REMARK_KINDS | {Kind.UPDATE, Kind.REPEAT, Kind.DELETE}


class Chain(NamedTuple):
    node: bytes
    stream: int


class Claims(NamedTuple):
    """The part of a header that the author chooses."""

    stamp: int
    kind: int
    fleet: bytes
    user: bytes = NO_USER
    notes: tuple[bytes, ...] = ()
    erasures: tuple[bytes, ...] = ()
    project: bytes = b""  # A tag. It is packed after the notes, so that a pill can name it as it would a note.

    @property
    def named(self) -> tuple[bytes, ...]:
        """The notes, and the project if there is one."""
        return (*self.notes, self.project) if self.project else self.notes

    def pack(self) -> bytes:
        return self.pack_at(self.stamp)

    def pack_at(self, stamp: int) -> bytes:
        _, kind, fleet, user, notes, erasures, project = self
        if project:
            notes = self.named
        return _CLAIMS.pack(stamp, kind, fleet, user, len(notes), len(erasures)) + b"".join(notes + erasures)


_INERT = Claims(0, 0, bytes(FLEET_BYTES))


def unpack_claims(packed: bytes) -> Claims:
    """Returns packed claims. Nonsense reads as an op of no kind, since refusing an op would block its chain."""
    if len(packed) < _CLAIMS.size:
        return _INERT
    stamp, kind, fleet, user, notes, erasures = _CLAIMS.unpack_from(packed)
    if not notes and not erasures:
        return _made(Claims, (stamp, kind, fleet, user, (), (), b""))
    end = _CLAIMS.size + (notes + erasures) * ID_BYTES
    if len(packed) < end:
        return _INERT
    ids = tuple(packed[at : at + ID_BYTES] for at in range(_CLAIMS.size, end, ID_BYTES))
    named, seen_pills = ids[:notes], ids[notes:]
    if named and named[-1].endswith(_PROJECT_MARK):
        return Claims(stamp, kind, fleet, user, named[:-1], seen_pills, project=named[-1])
    return Claims(stamp, kind, fleet, user, named, seen_pills)


class Op(NamedTuple):
    chain: Chain
    seq: int
    previous: bytes
    packed_claims: bytes
    body_hash: bytes
    body: bytes | None  # None once erased: the op is then "bare".
    claims: Claims
    hash: bytes
    id: bytes
    # Set by the log that it is read from, if it is not in force or lies outside the reader's circle. It then has no
    # effect, and its body reads as if it were erased.
    void: bool = False

    @property
    def note(self) -> bytes | None:
        """The note that this op writes. An add names its note by its own id."""
        if self.chain.stream == PILL_STREAM:  # It could never be erased.
            return None
        if self.claims.kind == _ADD:
            return self.id
        return self.claims.notes[0] if self.claims.notes else None

    @property
    def creates(self) -> bool:
        return self.claims.kind in CREATING_KINDS

    @property
    def is_pill(self) -> bool:
        return self.chain.stream == PILL_STREAM and self.claims.kind == Kind.ERASE

    @property
    def size(self) -> int:
        return len(self.packed_claims) + len(self.body or self.body_hash)

    def bare(self) -> "Op":
        return self._replace(body=None)


def link(chain: Chain, seq: int, previous: bytes, packed_claims: bytes, content: bytes, bare: bool = False) -> Op:
    """Returns the op at this place of a chain. `content` is its body or, if it is bare, the hash of its body."""
    body_hash = content if bare else blake3(content).digest()
    digest = blake3(_PLACE.pack(_FORMAT, chain.node, chain.stream, seq, previous) + packed_claims + body_hash).digest()
    body = None if bare else content
    claims = unpack_claims(packed_claims)
    return _made(Op, (chain, seq, previous, packed_claims, body_hash, body, claims, digest, id_of(digest), False))


def id_of(op_hash: bytes) -> bytes:
    """Returns the start of the hash, shaped as a version 4 UUID because Mem0's callers expect one."""
    short = bytearray(op_hash[:ID_BYTES])
    short[6] = short[6] & 0x0F | 0x40
    short[8] = short[8] & 0x3F | 0x80
    return bytes(short)


def user_tag(fleet: bytes, user_id: str | None) -> bytes:
    if user_id is None:
        return NO_USER
    return blake3(b"mnemule user" + tag_salt(fleet) + user_id.encode()).digest(ID_BYTES)


def tag_salt(fleet: bytes) -> bytes:
    """Returns what a fleet id adds to a user's tag. Circles share theirs, so that one look finds a user in them all."""
    return CIRCLE_MARK if fleet.endswith(CIRCLE_MARK) else fleet


def project_tag(fleet: bytes, user_id: str | None, project: str) -> bytes:
    """Returns what stands for one user's project in a header."""
    named = b"mnemule project" + fleet + user_tag(fleet, user_id) + project.encode()
    return blake3(named).digest(ID_BYTES - len(_PROJECT_MARK)) + _PROJECT_MARK
