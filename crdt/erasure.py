"""Poison pills. Their reach is decided from headers alone, so every node decides alike, with or without bodies."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from blake3 import blake3

from mnemule.crdt import hlc
from mnemule.crdt.chains import Head
from mnemule.crdt.ops import FLEET_BYTES, NO_USER, PILL_STREAM, Claims, Op, id_of
from mnemule.crdt.packing import body_field

# Clocks that are merely drifting, or in the wrong time zone, differ by less.
CLEARLY_LATER_MS = hlc.DAY_MS
# How the reason for a quarantine starts when a note has crossed an erasure. Such a note is no poison.
CROSSED_AN_ERASURE = "it crossed an erasure"
# The key, in the body of a pill or a drop, of the heads that its author held of the chains that it reaches.
HEADS = "h"
# In a managed fleet, the key of the random bytes that all the pills of one erasure share.
ERASURE = "e"
_HEAD_TYPES = (bytes, int, int, bytes)


def note_target(fleet: bytes, note: bytes) -> bytes:
    return fleet + b"n" + note


def user_target(fleet: bytes, user: bytes) -> bytes:
    return fleet + b"u" + user


def void_target(target: bytes) -> bytes:
    """Returns the key under which the pills that are aimed at this, and are not in force, are kept."""
    return target[:FLEET_BYTES] + target[FLEET_BYTES : FLEET_BYTES + 1].upper() + target[FLEET_BYTES + 1 :]


def aims(claims: Claims) -> list[bytes]:
    """Returns what a pill with these claims is aimed at: the notes or the project that it names, or else its user."""
    if claims.named:
        return [note_target(claims.fleet, named) for named in claims.named]
    return [] if claims.user == NO_USER else [user_target(claims.fleet, claims.user)]


def pills_reaching(op: Op, pills_aimed_at: Callable[[bytes], Iterable[bytes]]) -> Iterable[bytes]:
    """Returns the ids of the pills that erase this op. One that has seen a pill was written after it on purpose."""
    if op.chain.stream == PILL_STREAM:
        return ()
    claims = op.claims
    targets = [user_target(claims.fleet, claims.user), *(note_target(claims.fleet, n) for n in (op.id, *claims.named))]
    return (pill for target in targets for pill in pills_aimed_at(target) if pill not in claims.erasures)


def by_aim(pills: Iterable[Op]) -> Callable[[bytes], Iterable[bytes]]:
    """Returns a function that gives the ids of those of these pills that are aimed at a target."""
    aimed = defaultdict[bytes, list[bytes]](list)
    for pill in pills:
        for aim in aims(pill.claims):
            aimed[aim].append(pill.id)
    return lambda target: aimed.get(target, ())


def is_erased(op: Op, pills_aimed_at: Callable[[bytes], Iterable[bytes]]) -> bool:
    return any(pills_reaching(op, pills_aimed_at))


def is_clearly_later(later: Op, earlier: Op) -> bool:
    """Whether both ops have believable times, and those are further apart than ordinary clocks could explain."""
    later_ms, earlier_ms = hlc.milliseconds(later.claims.stamp), hlc.milliseconds(earlier.claims.stamp)
    return hlc.is_plausible(later_ms) and hlc.is_plausible(earlier_ms) and later_ms > earlier_ms + CLEARLY_LATER_MS


def erasure_id(pill: Op, author_key: bytes) -> bytes:
    """Returns the id of the erasure that a pill is part of. It covers the key, so no device can add to another's."""
    shared = body_field(pill, ERASURE)
    return id_of(blake3(b"mnemule erasure" + author_key + shared).digest()) if type(shared) is bytes else pill.id


def heads_held_by(pill: Op) -> list[Head] | None:
    """Returns what the author of a pill or a drop held of the chains that it reaches, or None if it doesn't say."""
    rows = body_field(pill, HEADS)
    if type(rows) is not list:
        return None
    return [Head(*row) for row in rows if type(row) is list and tuple(map(type, row)) == _HEAD_TYPES]
