"""The sealed form in which everything travels. See docs/internals/format-envelope.md."""

import hmac
import struct
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple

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
ENVELOPE_MAX_BYTES = 16 * 1024 * 1024
PAYLOAD_MAX_BYTES = 16 * 1024 * 1024  # Decompressed.
_FIELDS = struct.Struct(">4sB8s16sII")
_CRC_BYTES = 4
HEADER_BYTES = _FIELDS.size + _CRC_BYTES
_SALT_BYTES = 16
_TAG_BYTES = 16
_MAC_BYTES = 32
_MANIFEST_NONCE = bytes(12)
_PAYLOAD_NONCE = bytes(11) + b"\1"
_COMPRESSION_LEVEL = 6


class CutShortError(PeerError):
    """It may be half copied, and whole next time."""


class ForeignError(PeerError):
    """Nothing seems wrong with it, but it is not for this node: another key, or a newer format."""


class Header(NamedTuple):
    raw: bytes
    key: FleetKey
    cipher: ChaCha20Poly1305
    mac_key: bytes
    manifest_end: int
    size: int


def _keys(key: FleetKey, salt: bytes) -> tuple[ChaCha20Poly1305, bytes]:
    """Returns one envelope's cipher and MAC key. Each has keys of its own, so fixed nonces are safe."""
    derived = key.derive(b"envelope 1", 64, salt)
    return ChaCha20Poly1305(derived[:32]), derived[32:]


def seal(key: FleetKey, random: Callable[[int], bytes], manifest: bytes, payload: bytes = b"") -> bytes:
    salt = random(_SALT_BYTES)
    cipher, mac_key = _keys(key, salt)
    compressed = zstd.compress(payload, _COMPRESSION_LEVEL) if payload else b""
    payload_size = len(compressed) + _TAG_BYTES if payload else 0
    fields = _FIELDS.pack(MAGIC, VERSION, key.id, salt, len(manifest) + _TAG_BYTES, payload_size)
    header = fields + zlib.crc32(fields).to_bytes(_CRC_BYTES)
    sealed = header + cipher.encrypt(_MANIFEST_NONCE, manifest, header)
    if payload:
        sealed += cipher.encrypt(_PAYLOAD_NONCE, compressed, header)
    return sealed + hmac.digest(mac_key, sealed, "sha256")


def read_header(start: bytes, keyring: Keyring) -> Header:
    if len(start) < HEADER_BYTES:
        raise CutShortError(f"cut short at {len(start)} bytes; it may be half copied")
    magic, version, key_id, salt, manifest_size, payload_size = _FIELDS.unpack_from(start)
    # The checksum tells a flipped bit from another fleet's key or a newer version.
    if magic != MAGIC or zlib.crc32(start[: _FIELDS.size]) != int.from_bytes(start[_FIELDS.size : HEADER_BYTES]):
        raise PeerError("damaged: it doesn't start like an envelope")
    if version != VERSION:
        raise ForeignError(f"written in envelope format {version}, and this release reads {VERSION}; upgrade mnemule")
    key = next((key for key in keyring.keys if key.id == key_id), None)
    if key is None:
        raise ForeignError(f"sealed with key {key_id.hex()}, not this node's fleet key {keyring.current.id.hex()}")
    size = HEADER_BYTES + manifest_size + payload_size + _MAC_BYTES
    if size > ENVELOPE_MAX_BYTES:
        raise PeerError(f"over the limit of {ENVELOPE_MAX_BYTES:,} bytes for an envelope")
    return Header(start[:HEADER_BYTES], key, *_keys(key, salt), HEADER_BYTES + manifest_size, size)


def check_size(header: Header, size: int) -> None:
    if size < header.size:
        raise CutShortError(f"cut short at {size:,} of {header.size:,} bytes; it may be half copied")
    if size > header.size:
        raise PeerError(f"damaged: {size - header.size:,} bytes follow its end")


def read_manifest(header: Header, start: bytes) -> bytes:
    """Needs only the first `header.manifest_end` bytes, which have an authentication tag of their own."""
    if len(start) < header.manifest_end:
        check_size(header, len(start))
    return _decrypt(header, _MANIFEST_NONCE, start[HEADER_BYTES : header.manifest_end])


def authenticate(header: Header, data: bytes) -> None:
    check_size(header, len(data))
    expected = hmac.digest(header.mac_key, memoryview(data)[:-_MAC_BYTES], "sha256")
    if not hmac.compare_digest(expected, data[-_MAC_BYTES:]):
        raise PeerError("damaged: its signature doesn't match its bytes")


def unseal(header: Header, data: bytes) -> tuple[bytes, bytes]:
    """Returns the manifest and the payload."""
    authenticate(header, data)
    sealed = data[header.manifest_end : -_MAC_BYTES]
    return read_manifest(header, data), _decompress(_decrypt(header, _PAYLOAD_NONCE, sealed)) if sealed else b""


def _decrypt(header: Header, nonce: bytes, sealed: bytes) -> bytes:
    try:
        return header.cipher.decrypt(nonce, sealed, header.raw)
    except InvalidTag:
        raise PeerError("damaged: it doesn't decrypt") from None


def _decompress(compressed: bytes) -> bytes:
    decompressor = zstd.ZstdDecompressor()
    try:
        payload = decompressor.decompress(compressed, max_length=PAYLOAD_MAX_BYTES)
    except zstd.ZstdError as error:
        raise PeerError(f"malformed: {error}") from error
    if not decompressor.eof:
        raise PeerError(f"malformed: its changes are cut off, or over the limit of {PAYLOAD_MAX_BYTES:,} bytes")
    return payload
