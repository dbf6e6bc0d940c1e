"""The fleet key, and the keys that it has replaced."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from mnemule.crdt.errors import UsageError
from mnemule.crdt.ops import FLEET_BYTES
from mnemule.transport import printed_keys

SECRET_BYTES = 32
KEY_ID_BYTES = 8
_PREFIX = "mnemule1-"
KEY_TEXT_BYTES = len(printed_keys.as_line(_PREFIX, bytes(FLEET_BYTES + SECRET_BYTES)))


@dataclass(frozen=True)
class FleetKey:
    fleet: bytes  # Survives rotation.
    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls, random: Callable[[int], bytes], fleet: bytes | None = None) -> "FleetKey":
        return cls(fleet or random(FLEET_BYTES), random(SECRET_BYTES))

    @classmethod
    def parse(cls, text: object) -> "FleetKey":
        """Takes a key as people pass it on: in either case, wrapped or quoted. Of several, it takes the first."""
        if not printed_keys.has_prefix(_PREFIX, text):
            raise UsageError(
                f"that is not a fleet key: one starts with {_PREFIX!r} and comes from `mnemule key export`"
            )
        content = printed_keys.content_of(_PREFIX, FLEET_BYTES + SECRET_BYTES, text)
        if content is None:
            raise UsageError("that fleet key is cut short or mistyped: its checksum doesn't match")
        return cls(content[:FLEET_BYTES], content[FLEET_BYTES:])

    def text(self) -> str:
        return printed_keys.as_line(_PREFIX, self.fleet + self.secret)

    def derive(self, purpose: bytes, size: int, salt: bytes | None = None) -> bytes:
        # Only a sync derives keys, so other commands are spared loading this library.
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        return HKDF(SHA256(), size, salt, b"mnemule " + purpose).derive(self.fleet + self.secret)

    @cached_property
    def id(self) -> bytes:
        return self.derive(b"key id", KEY_ID_BYTES)

    @cached_property
    def naming_key(self) -> bytes:
        return self.derive(b"file names", SECRET_BYTES)


@dataclass(frozen=True)
class Keyring:
    current: FleetKey
    retired: tuple[FleetKey, ...] = ()
    managed_tag: bytes = b""  # Once the fleet is managed, what marks its envelopes. The keys then seal nothing.

    @property
    def keys(self) -> tuple[FleetKey, ...]:
        return self.current, *self.retired

    def adopt(self, key: FleetKey) -> "Keyring":
        """Returns the keyring with this key as the current one.

        Another fleet's keys are dropped, not retired: resealing its sticks would take them from its members.
        """
        return Keyring(key, tuple(old for old in self.keys if old.fleet == key.fleet and old != key))
