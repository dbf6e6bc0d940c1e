"""The calls that the model is told of. Each is known by its mark: the id of the last op that it wrote."""

from dataclasses import dataclass
from typing import Literal

Marks = frozenset[bytes]
Role = Literal["reader", "writer"]
MAIN = "main"


@dataclass(frozen=True, eq=False)
class Act:
    mark: bytes
    author: str  # A device's name, which its clones share.
    saw: Marks  # Every op that the caller held.


@dataclass(frozen=True, eq=False)
class CircleCreation(Act):
    circle: str


@dataclass(frozen=True, eq=False)
class DeviceAct(Act):
    device: str


@dataclass(frozen=True, eq=False)
class Appointment(DeviceAct):
    """The root key makes the device an admin."""


@dataclass(frozen=True, eq=False)
class Founding(Appointment):
    """An open fleet becomes managed, with what its first admin held."""


@dataclass(frozen=True, eq=False)
class Deposal(DeviceAct):
    """The root key revokes an admin."""


@dataclass(frozen=True, eq=False)
class Admission(DeviceAct):
    brought: Marks  # What the device held of the open days when it asked to join.


@dataclass(frozen=True, eq=False)
class Grant(DeviceAct):
    """It ends the device's grants in the circle that its admin saw."""

    circle: str
    role: Role | None


@dataclass(frozen=True, eq=False)
class Revocation(DeviceAct):
    """An admin revokes a device that is no admin."""


@dataclass(frozen=True, eq=False)
class Acceptance(Act):
    """An admin puts in force a device's held changes."""

    covers: Marks  # That device's ops that the admin held.


Right = Appointment | Grant


@dataclass(frozen=True, eq=False)
class CircleAct(Act):
    circle: str
    # What entitled its author, as far as that device knew. A changed client has none, and the open days need none.
    rights: tuple[Right, ...] | None


@dataclass(frozen=True, eq=False)
class Write(CircleAct):
    """An add, an update or, with no text, a delete."""

    text: str | None
    replaces: Marks  # The note's writes that were in force for its author.


@dataclass(frozen=True, eq=False)
class Erasure(CircleAct):
    """An admin's erasure or another device's request, in one circle. It is aimed at a note or at a user."""

    id: str | None
    note_id: str | None
    user: str | None


@dataclass(frozen=True, eq=False)
class Decision(CircleAct):
    erasure_id: str
    approves: bool


@dataclass(frozen=True)
class Note:
    id: str
    user: str
    writes: list[Write]  # The first is its add.

    @property
    def add(self) -> Write:
        return self.writes[0]
