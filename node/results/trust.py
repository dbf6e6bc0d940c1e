"""Circles, members, held changes and erasure requests of a managed fleet."""

from typing import TypedDict


class Circle(TypedDict):
    name: str
    role: str  # This device's: "reader", "writer" or "admin".


class MemberEntry(TypedDict):
    name: str
    admin: bool
    circles: dict[str, str]  # Its role in each, by name. A revoked device has none.
    revoked: bool


class HeldChange(TypedDict):
    device: str  # For a node of the open days whose name is not its alone, its node id.
    circle: str
    note_id: str
    memory: str | None  # None for a change that writes no text, such as a delete.


class ErasureRequest(TypedDict):
    id: str
    device: str
    circle: str
    notes: int  # How many of the notes here it would erase.


class ConfirmationEntry(TypedDict):
    device: str
    public_key: str
    circle: str  # Its id.
    signature: str


class ErasedCircle(TypedDict):
    name: str
    id: str
    digest: str  # A hash of the ids of the erasure's changes there.


class Issuer(TypedDict):
    name: str
    appointment: str  # The root key's statement that makes it an admin, and the root's signature on that.
    signature: str


class Certificate(TypedDict):
    format: int
    fleet: str  # Its fingerprint.
    root: str
    id: str
    issued_at: str
    circles: list[ErasedCircle]
    confirmed: list[str]
    outstanding: list[str]
    former: list[str]  # Those of `outstanding` that have been revoked or taken out, and so will never confirm.
    confirmations: list[ConfirmationEntry]
    issuer: Issuer
    signature: str
