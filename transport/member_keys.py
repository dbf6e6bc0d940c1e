"""The keys of a managed fleet: its root key, and each device's own. See docs/internals/format-envelope.md."""

import base64
from collections.abc import Callable

from blake3 import blake3
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from mnemule.crdt.errors import PeerError, UsageError
from mnemule.crdt.runs import SEED_BYTES
from mnemule.crdt.signatures import SigningKey
from mnemule.crdt.statements import Card
from mnemule.transport import printed_keys

ROOT_PREFIX = "mnemule-root1-"
ROOT_TEXT_BYTES = len(printed_keys.as_line(ROOT_PREFIX, bytes(SEED_BYTES)))
FLEET_TAG_BYTES = 4
WRAPPING_BYTES = 48  # What HPKE adds to a secret: an X25519 key and a tag.
_FINGERPRINT_BYTES = 15
_GROUP_CHARACTERS = 4
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)


def fingerprint_of(public_key: bytes) -> str:
    """Returns a fleet's or a device's public key as short text, for people to compare."""
    digest = blake3(b"mnemule fingerprint" + public_key).digest(_FINGERPRINT_BYTES)
    digits = base64.b32encode(digest).decode().lower()
    return "-".join(digits[at : at + _GROUP_CHARACTERS] for at in range(0, len(digits), _GROUP_CHARACTERS))


def has_fingerprint(public_key: bytes, given: object) -> bool:
    """Whether that is the key's fingerprint, in either case and with any spaces or dashes."""
    typed = "".join(filter(str.isalnum, given)).lower() if isinstance(given, str) else None
    return typed == fingerprint_of(public_key).replace("-", "")


def fleet_tag(root: bytes) -> bytes:
    """Returns what marks a managed fleet's envelopes in clear."""
    return blake3(b"mnemule fleet tag" + root).digest(FLEET_TAG_BYTES)


def wrap(sealing_key: bytes, secret: bytes, info: bytes) -> bytes:
    """Returns the secret sealed to one device by HPKE. Raises ValueError for a key that is none."""
    return _SUITE.encrypt(secret, X25519PublicKey.from_public_bytes(sealing_key), info)


class RootKey(SigningKey):
    def __init__(self, seed: bytes) -> None:
        super().__init__(seed)
        self._seed = seed

    @classmethod
    def generate(cls, random: Callable[[int], bytes]) -> "RootKey":
        return cls(random(SEED_BYTES))

    @classmethod
    def parse(cls, text: object) -> "RootKey":
        """Takes a key as people pass it on: in either case, wrapped or quoted. No error repeats any of it."""
        if not printed_keys.has_prefix(ROOT_PREFIX, text):
            raise UsageError(f"that is not a root key: one starts with {ROOT_PREFIX!r} and comes from `manage`")
        seed = printed_keys.content_of(ROOT_PREFIX, SEED_BYTES, text)
        if seed is None:
            raise UsageError("that root key is cut short or mistyped: its checksum doesn't match")
        return cls(seed)

    def text(self) -> str:
        return printed_keys.as_line(ROOT_PREFIX, self._seed)


class DeviceKey(SigningKey):
    """A device's secret, which is the seed of its signing key and the source of all its other keys."""

    def __init__(self, secret: bytes) -> None:
        super().__init__(secret)
        self._secret = secret
        self._opening_key = X25519PrivateKey.from_private_bytes(self.derive(b"sealing key", SEED_BYTES))

    def derive(self, purpose: bytes, size: int, salt: bytes | None = None) -> bytes:
        return HKDF(SHA256(), size, salt, b"mnemule " + purpose).derive(self._secret)

    def card(self, name: str) -> Card:
        return Card.signed(self, name, self._opening_key.public_key().public_bytes_raw())

    def unwrap(self, wrapped: bytes, info: bytes) -> bytes:
        try:
            return _SUITE.decrypt(wrapped, self._opening_key, info)
        except (InvalidTag, ValueError):
            raise PeerError("damaged: it doesn't decrypt") from None
