"""A device's signed word that it has carried out an erasure in one circle. It can be checked with no store."""

from collections.abc import Iterable
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt.circles import circle_of
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.packing import body_field
from mnemule.crdt.signatures import SigningKey, is_signed

_PILLS, _SIGNATURE = "d", "i"
_SIGNED_PREFIX = b"mnemule erased"


def digest_of(pills: Iterable[Op]) -> bytes:
    """Returns what stands for these pills, so that a device that has only some of an erasure's confirms only those."""
    return blake3(b"".join(sorted(pill.id for pill in pills))).digest()


class Confirmation(NamedTuple):
    erasure: bytes
    circle: bytes
    pills: bytes  # Their digest.
    signature: bytes = b""

    @classmethod
    def read(cls, op: Op) -> "Confirmation | None":
        """Returns what an op confirms, in force or not, with its signature unchecked."""
        if op.claims.kind != Kind.CONFIRM or not op.claims.notes:
            return None
        pills, signature = body_field(op, _PILLS), body_field(op, _SIGNATURE)
        if type(pills) is not bytes or type(signature) is not bytes:
            return None
        return cls(op.claims.notes[0], circle_of(op.claims.fleet), pills, signature)

    def fields(self) -> dict[str, object]:
        """Returns the body of its op."""
        return {_PILLS: self.pills, _SIGNATURE: self.signature}

    def signed(self, key: SigningKey, root: bytes) -> "Confirmation":
        return self._replace(signature=key.sign(self._message(root)))

    def is_by(self, device: bytes, root: bytes) -> bool:
        return is_signed(device, self._message(root), self.signature)

    def _message(self, root: bytes) -> bytes:
        return _SIGNED_PREFIX + root + self.erasure + self.circle + self.pills
