"""This device's place in a managed fleet, as the store keeps it for reads and writes that can't wait for the roster."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgpack

from mnemule.crdt.circles import MAIN, NO_GRANT, NONCE_BYTES, ROSTER, Badge, Role
from mnemule.crdt.errors import DamagedError, RefusedError, UsageError
from mnemule.crdt.runs import Author
from mnemule.trace.db.tables import Table, Tables

MEMBERSHIP = "membership"
SEATING = "seating"
NOT_MANAGED = "this fleet is open, and has no circles or roles; `manage` makes it a managed one"


class Membership(NamedTuple):
    """What makes a store a managed one. It never changes."""

    root: bytes  # The public half of the fleet's root key.
    secret: bytes  # This device's own.


class Seat(NamedTuple):
    """This device in one circle."""

    name: str  # The circle's.
    fleet: bytes  # The fleet id of new ops there.
    role: int
    grant: bytes


class Seating(NamedTuple):
    """What the roster says of this device. It is worked out anew whenever the roster changes."""

    name: str  # The one that it signs under.
    key: bytes
    is_active: bool  # Otherwise it keeps its circles, and only reads them.
    seats: dict[bytes, Seat]  # By circle.
    roster_role: int = Role.READER  # This and the next go on the badge of its statements.
    roster_grant: bytes = NO_GRANT

    @property
    def is_admin(self) -> bool:
        return self.roster_role == Role.ADMIN

    def role_in(self, circle: bytes) -> int:
        """Returns its role, or 0 if it has none."""
        if circle == ROSTER:
            return self.roster_role
        return self.seats[circle].role if circle in self.seats else 0

    def writable(self) -> list[bytes]:
        return [circle for circle, seat in self.seats.items() if seat.role >= Role.WRITER]

    def writable_within(self, circle: bytes | None, deed: str) -> list[bytes]:
        """Returns this circle, or for None all that it may write. Raises RefusedError if it may write none of those."""
        found = [circle] if circle else self.writable() or [next(iter(self.seats), MAIN)]
        require_role(self, found[0], Role.WRITER, deed)
        return found

    def circle_for_new_notes(self, circle: bytes | None) -> bytes:
        """Returns the circle that was named, or else the only one that it may write, or else `main`."""
        choices = self.writable_within(circle, "writing")
        if len(choices) > 1 and MAIN not in choices:
            raise UsageError(f"this device writes {self.names(choices)}; choose one with `in_circle` or --circle")
        return MAIN if MAIN in choices else choices[0]

    def name_of(self, circle: bytes) -> str:
        return self.seats[circle].name if circle in self.seats else circle.hex()

    def names(self, circles: Iterable[bytes]) -> str:
        return ", ".join(sorted(repr(self.name_of(circle)) for circle in circles))

    def author(self, circle: bytes, node: bytes) -> Author:
        """Returns who it is in a circle while its own node id is `node`."""
        seat = self.seats.get(circle)
        grant = self.roster_grant if circle == ROSTER else seat.grant if seat else NO_GRANT
        return Author(self.key, self.name, Badge(circle, self.role_in(circle), grant, node[:NONCE_BYTES]))


def require_role(seating: Seating, circle: bytes, needed: Role, deed: str) -> None:
    """Raises RefusedError unless the device has this role. It only spares the caller: every receiver checks anew."""
    role = seating.role_in(circle)
    if role >= needed:
        return
    seat = seating.seats.get(circle)
    where = f" in the circle {seat.name!r}" if seat and needed != Role.ADMIN else ""
    if not seating.is_active:
        instead = "is no longer a member of its fleet"
    elif seat:
        instead = f"is a {Role(role).word} of {seat.name!r}"
    elif circle == ROSTER:
        instead = "is not an admin"
    else:
        instead = "is not in that circle" if seating.seats else "is in no circle"
    raise RefusedError(f"{deed} takes the {needed.word} role{where}, and this device {instead}")


def read_membership(tables: Tables) -> Membership | None:
    """Returns None in an open fleet."""
    stored = tables.meta(MEMBERSHIP)
    if stored is not None and (type(stored) is not list or list(map(type, stored)) != [bytes, bytes]):
        raise DamagedError("the store's record of its fleet is damaged; run `mnemule verify --repair`")
    return None if stored is None else Membership(*stored)


def read_seating(tables: Tables) -> Seating | None:
    """Returns None in an open fleet. The result is shared, so it must not be changed."""
    packed = tables.get(Table.META, SEATING.encode())
    return None if packed is None else _parsed(packed)


def write_seating(tables: Tables, seating: Seating) -> None:
    tables.set_meta(SEATING, seating)


@lru_cache(maxsize=16)
def _parsed(packed: bytes) -> Seating:
    try:
        name, key, is_active, seats, *rest = msgpack.unpackb(packed)
        return Seating(name, key, is_active, {circle: Seat(*seat) for circle, seat in seats.items()}, *rest)
    except (ValueError, TypeError, AttributeError) as error:
        raise DamagedError("the store's record of its circles is damaged; run `mnemule verify --repair`") from error
