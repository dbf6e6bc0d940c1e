"""The sealed form in which everything travels, and its format 1, of open fleets.

See docs/internals/format-envelope.md.
"""

import hmac
import struct
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple, Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from mnemule.crdt.errors import PeerError
from mnemule.transport.keys import FleetKey, Keyring

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC = b"MNEM"
VERSION = 1
MANAGED_VERSION = 2  # See `circle_envelope.py`.
ENVELOPE_MAX_BYTES = 16 * 1024 * 1024
PAYLOAD_MAX_BYTES = 16 * 1024 * 1024  # Decompressed.
_FIELDS = struct.Struct(">4sB8s16sII")
_CRC_BYTES = 4
HEADER_BYTES = _FIELDS.size + _CRC_BYTES
SALT_BYTES = 16
TAG_BYTES = 16
_MAC_BYTES = 32
MANIFEST_NONCE = bytes(12)
PAYLOAD_NONCE = bytes(11) + b"\1"
_COMPRESSION_LEVEL = 6


class CutShortError(PeerError):
    """It may be half copied, and whole next time."""


class ForeignError(PeerError):
    """Nothing seems wrong with it, but it is not for this node: another key, or a newer format."""


class Fields(NamedTuple):
    """The clear bytes with which an envelope of any format starts."""

    version: int
    key_id: bytes
    salt: bytes
    manifest_size: int
    payload_size: int

    @classmethod
    def read(cls, start: bytes) -> "Fields":
        if len(start) < HEADER_BYTES:
            raise CutShortError(f"cut short at {len(start)} bytes; it may be half copied")
        magic, *fields = _FIELDS.unpack_from(start)
        # The checksum tells a flipped bit from another fleet's key or a newer version.
        if magic != MAGIC or zlib.crc32(start[: _FIELDS.size]) != int.from_bytes(start[_FIELDS.size : HEADER_BYTES]):
            raise PeerError("damaged: it doesn't start like an envelope")
        return cls(*fields)

    def pack(self) -> bytes:
        packed = _FIELDS.pack(MAGIC, *self)
        return packed + zlib.crc32(packed).to_bytes(_CRC_BYTES)


class Opener(Protocol):
    """An envelope's header in either format, with the means to read the rest."""

    @property
    def manifest_end(self) -> int: ...

    @property
    def size(self) -> int: ...

    def read_manifest(self, start: bytes) -> bytes: ...

    def authenticate(self, data: bytes) -> None: ...

    def unseal(self, data: bytes) -> tuple[bytes, bytes]: ...


class Header(NamedTuple):
    raw: bytes
    key: FleetKey
    cipher: ChaCha20Poly1305
    mac_key: bytes
    manifest_end: int
    size: int

    def read_manifest(self, start: bytes) -> bytes:
        """Needs only the first `manifest_end` bytes, which have an authentication tag of their own."""
        if len(start) < self.manifest_end:
            check_size(self, len(start))
        return decrypt(self.cipher, MANIFEST_NONCE, start[HEADER_BYTES : self.manifest_end], self.raw)

    def authenticate(self, data: bytes) -> None:
        check_size(self, len(data))
        expected = hmac.digest(self.mac_key, memoryview(data)[:-_MAC_BYTES], "sha256")
        if not hmac.compare_digest(expected, data[-_MAC_BYTES:]):
            raise PeerError("damaged: its signature doesn't match its bytes")

    def unseal(self, data: bytes) -> tuple[bytes, bytes]:
        """Returns the manifest and the payload."""
        self.authenticate(data)
        manifest, sealed = self.read_manifest(data), data[self.manifest_end : -_MAC_BYTES]
        return manifest, decompress(decrypt(self.cipher, PAYLOAD_NONCE, sealed, self.raw)) if sealed else b""


def _keys(key: FleetKey, salt: bytes) -> tuple[ChaCha20Poly1305, bytes]:
    """Returns one envelope's cipher and MAC key. Each has keys of its own, so fixed nonces are safe."""
    derived = key.derive(b"envelope 1", 64, salt)
    return ChaCha20Poly1305(derived[:32]), derived[32:]


def seal(key: FleetKey, random: Callable[[int], bytes], manifest: bytes, payload: bytes = b"") -> bytes:
    salt = random(SALT_BYTES)
    cipher, mac_key = _keys(key, salt)
    compressed = compress(payload)
    payload_size = len(compressed) + TAG_BYTES if payload else 0
    header = Fields(VERSION, key.id, salt, len(manifest) + TAG_BYTES, payload_size).pack()
    sealed = header + cipher.encrypt(MANIFEST_NONCE, manifest, header)
    if payload:
        sealed += cipher.encrypt(PAYLOAD_NONCE, compressed, header)
    return sealed + hmac.digest(mac_key, sealed, "sha256")


def read_header(start: bytes, keyring: Keyring) -> Header:
    version, key_id, salt, manifest_size, payload_size = Fields.read(start)
    if version == MANAGED_VERSION:
        raise ForeignError("written in envelope format 2, by a managed fleet that this node has not been admitted to")
    if version != VERSION:
        raise too_new(version)
    key = next((key for key in keyring.keys if key.id == key_id), None)
    if key is None:
        raise ForeignError(f"sealed with key {key_id.hex()}, not this node's fleet key {keyring.current.id.hex()}")
    size = checked_size(HEADER_BYTES + manifest_size + payload_size + _MAC_BYTES)
    return Header(start[:HEADER_BYTES], key, *_keys(key, salt), HEADER_BYTES + manifest_size, size)


def unseal(header: Opener, data: bytes) -> tuple[bytes, bytes]:
    """Returns the manifest and the payload."""
    return header.unseal(data)


def too_new(version: int) -> ForeignError:
    return ForeignError(
        f"written in envelope format {version}, and this release reads up to {MANAGED_VERSION}; upgrade mnemule"
    )


def checked_size(size: int) -> int:
    if size > ENVELOPE_MAX_BYTES:
        raise PeerError(f"over the limit of {ENVELOPE_MAX_BYTES:,} bytes for an envelope")
    return size


def check_size(header: Opener, size: int) -> None:
    if size < header.size:
        raise CutShortError(f"cut short at {size:,} of {header.size:,} bytes; it may be half copied")
    if size > header.size:
        raise PeerError(f"damaged: {size - header.size:,} bytes follow its end")


def decrypt(cipher: ChaCha20Poly1305, nonce: bytes, sealed: bytes, header: bytes) -> bytes:
    try:
        return cipher.decrypt(nonce, sealed, header)
    except InvalidTag:
        raise PeerError("damaged: it doesn't decrypt") from None


def compress(payload: bytes) -> bytes:
    return zstd.compress(payload, _COMPRESSION_LEVEL) if payload else b""


def decompress(compressed: bytes) -> bytes:
    decompressor = zstd.ZstdDecompressor()
    try:
        payload = decompressor.decompress(compressed, max_length=PAYLOAD_MAX_BYTES)
    except zstd.ZstdError as error:
        raise PeerError(f"malformed: {error}") from error
    if not decompressor.eof:
        raise PeerError(f"malformed: its changes are cut off, or over the limit of {PAYLOAD_MAX_BYTES:,} bytes")
    return payload
