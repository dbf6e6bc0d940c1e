"""Envelope format 2, of a managed fleet: a key of its own, wrapped to each recipient, and its sender's signature.

See docs/internals/format-envelope.md.
"""

import struct
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from blake3 import blake3
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from mnemule.crdt.circles import GREETING
from mnemule.crdt.errors import PeerError
from mnemule.crdt.ops import CIRCLE_MARK
from mnemule.crdt.roster import ADDRESS_BYTES, Member, Removals, address_of
from mnemule.crdt.runs import SIGNATURE_BYTES
from mnemule.crdt.signatures import is_signed
from mnemule.transport import envelope, member_keys
from mnemule.transport.envelope import HEADER_BYTES, MANAGED_VERSION, Fields, ForeignError
from mnemule.transport.member_keys import FLEET_TAG_BYTES, WRAPPING_BYTES, DeviceKey, fleet_tag

_FILE_KEY_BYTES = 16
_PAYLOAD_HASH_BYTES = 16  # Only a second payload for a given hash would do harm, so half a hash is enough.
_SLOT_BYTES = ADDRESS_BYTES + _FILE_KEY_BYTES + WRAPPING_BYTES
_SENDER = struct.Struct(f">{ADDRESS_BYTES}sHHH")
_SECOND_HAND = 1 << 15  # A flag beside the number of recipients.
# Whoever doesn't know the sender can't check its signature, and would take a damaged address for another device's.
_CHECKSUM_BYTES = 4
_SIGNED_PREFIX = b"mnemule envelope"


class NotAddressedError(ForeignError):
    """It is this fleet's, but was sealed for other devices."""


def tag_of(root: bytes, circle: bytes) -> bytes:
    """Returns what stands in a header, and at the start of a file's name, for one circle of one fleet."""
    return fleet_tag(root) + circle.removesuffix(CIRCLE_MARK)


class Postmark(NamedTuple):
    """Who sealed an envelope for whom. Anyone can read it."""

    sender: bytes  # An address.
    removals: Removals  # Those that its sender knew of.
    slots: dict[bytes, bytes]  # The envelope's key, wrapped for each address but the sender's.
    is_second_hand: bool  # Its sender only resealed it, and answers for none of its ops.


class Seal:
    """One device's means to seal and open the envelopes of one managed fleet."""

    def __init__(self, device: DeviceKey, root: bytes) -> None:
        self.device = device
        self.root = root
        self.address = address_of(device.public)

    def seal(
        self,
        circle: bytes,
        recipients: Iterable[Member],
        removals: Removals,
        random: Callable[[int], bytes],
        manifest: bytes,
        payload: bytes = b"",
        is_second_hand: bool = False,
    ) -> bytes:
        salt, tag = random(envelope.SALT_BYTES), tag_of(self.root, circle)
        file_key = self.own_file_key(circle, salt)
        slots = []
        for member in sorted(recipients, key=lambda member: member.address):
            # A member whose card has no usable key must not stop the others' mail.
            if member.address != self.address:
                wrapped = bytes(_FILE_KEY_BYTES + WRAPPING_BYTES)
                with suppress(ValueError):
                    wrapped = member_keys.wrap(member.card.sealing_key, file_key, self.wrapping_info(tag, salt))
                slots.append(member.address + wrapped)
        count_and_flag = len(slots) | (_SECOND_HAND if is_second_hand else 0)
        postmark = _SENDER.pack(self.address, *removals, count_and_flag) + b"".join(slots)
        postmark += _checksum(postmark)
        compressed = envelope.compress(payload)
        payload_size = len(compressed) + envelope.TAG_BYTES if payload else 0
        front_size = len(postmark) + len(manifest) + envelope.TAG_BYTES + _trailer_bytes(payload_size)
        header = Fields(MANAGED_VERSION, tag, salt, front_size, payload_size).pack()
        cipher = _cipher(file_key, salt)
        front = header + postmark + cipher.encrypt(envelope.MANIFEST_NONCE, manifest, header)
        sealed = cipher.encrypt(envelope.PAYLOAD_NONCE, compressed, header) if payload else b""
        front += blake3(sealed).digest(_PAYLOAD_HASH_BYTES) if payload else b""
        return front + self.device.sign(_signed_message(self.root, front)) + sealed

    def read_header(self, start: bytes) -> "CircleHeader":
        fields = Fields.read(start)
        if fields.version == envelope.VERSION:
            raise ForeignError("sealed by a node of an open fleet, and this device's fleet is managed")
        if fields.version != MANAGED_VERSION:
            raise envelope.too_new(fields.version)
        if fields.key_id[:FLEET_TAG_BYTES] != fleet_tag(self.root):
            raise ForeignError("sealed by a member of another managed fleet")
        return CircleHeader(self, fields, start[:HEADER_BYTES])

    def own_file_key(self, circle: bytes, salt: bytes) -> bytes:
        """Returns the key of an envelope that this device seals, which so needs no slot. A greeting's is no secret."""
        if circle == GREETING:
            return self.root[:_FILE_KEY_BYTES]
        return self.device.derive(b"file key", _FILE_KEY_BYTES, salt)

    def wrapping_info(self, tag: bytes, salt: bytes) -> bytes:
        return b"mnemule file key" + self.root + tag + salt


class CircleHeader:
    """An envelope's header. Call `read_front` before anything else, once `manifest_end` bytes are there."""

    def __init__(self, seal: Seal, fields: Fields, raw: bytes) -> None:
        self._seal = seal
        self._salt = fields.salt
        self._tag = fields.key_id
        self._raw = raw
        self._trailer_bytes = _trailer_bytes(fields.payload_size)
        self._front = b""
        self.circle = fields.key_id[FLEET_TAG_BYTES:] + CIRCLE_MARK
        self.manifest_end = HEADER_BYTES + fields.manifest_size
        self.size = envelope.checked_size(self.manifest_end + fields.payload_size)

    def read_front(self, start: bytes) -> Postmark:
        """Reads all but the payload, and returns the postmark. Nothing is checked against the signature yet."""
        if len(start) < self.manifest_end:
            envelope.check_size(self, len(start))
        self._front = start[: self.manifest_end]
        return self.postmark

    @cached_property
    def postmark(self) -> Postmark:
        first_slot = HEADER_BYTES + _SENDER.size
        start = self._front[HEADER_BYTES:first_slot].ljust(_SENDER.size, b"\0")
        sender, by_root, by_admins, count_and_flag = _SENDER.unpack(start)
        slots_end = first_slot + (count_and_flag & ~_SECOND_HAND) * _SLOT_BYTES
        self._postmark_end = slots_end + _CHECKSUM_BYTES
        if self._postmark_end + envelope.TAG_BYTES + self._trailer_bytes > len(self._front):
            raise PeerError("damaged: its list of recipients doesn't fit it")
        if _checksum(self._front[HEADER_BYTES:slots_end]) != self._front[slots_end : self._postmark_end]:
            raise PeerError("damaged: its list of recipients doesn't match its checksum")
        rows = (self._front[at : at + _SLOT_BYTES] for at in range(first_slot, slots_end, _SLOT_BYTES))
        slots = {row[:ADDRESS_BYTES]: row[ADDRESS_BYTES:] for row in rows}
        is_second_hand = bool(count_and_flag & _SECOND_HAND)
        return Postmark(sender, Removals(by_root, by_admins), slots, is_second_hand)

    def is_signed_by(self, device: bytes) -> bool:
        signed, signature = self._front[:-SIGNATURE_BYTES], self._front[-SIGNATURE_BYTES:]
        return is_signed(device, _signed_message(self._seal.root, signed), signature)

    def read_manifest(self, start: bytes) -> bytes:
        self.read_front(start)
        sealed = self._front[self._postmark_end : -self._trailer_bytes]
        return envelope.decrypt(self._cipher, envelope.MANIFEST_NONCE, sealed, self._raw)

    def authenticate(self, data: bytes) -> None:
        """Raises PeerError unless these bytes have the front that was read, and the payload that it names."""
        envelope.check_size(self, len(data))
        payload = memoryview(data)[self.manifest_end :]
        expected = self._front[-self._trailer_bytes : -SIGNATURE_BYTES]
        if not data.startswith(self._front) or (payload and blake3(payload).digest(_PAYLOAD_HASH_BYTES) != expected):
            raise PeerError("damaged: its signature doesn't match its bytes")

    def unseal(self, data: bytes) -> tuple[bytes, bytes]:
        """Returns the manifest and the payload."""
        self.authenticate(data)
        sealed = data[self.manifest_end :]
        compressed = sealed and envelope.decrypt(self._cipher, envelope.PAYLOAD_NONCE, sealed, self._raw)
        return self.read_manifest(data), envelope.decompress(compressed) if sealed else b""

    @cached_property
    def _cipher(self) -> ChaCha20Poly1305:
        seal, sender, slots = self._seal, self.postmark.sender, self.postmark.slots
        if sender == seal.address or self.circle == GREETING:
            return _cipher(seal.own_file_key(self.circle, self._salt), self._salt)
        if seal.address not in slots:
            raise NotAddressedError("it was sealed for other devices")
        return _cipher(seal.device.unwrap(slots[seal.address], seal.wrapping_info(self._tag, self._salt)), self._salt)


def _checksum(postmark: bytes) -> bytes:
    return zlib.crc32(postmark).to_bytes(_CHECKSUM_BYTES)


def _trailer_bytes(payload_size: int) -> int:
    """Returns the size of what follows the manifest: the payload's hash if there is one, and the signature."""
    return SIGNATURE_BYTES + (_PAYLOAD_HASH_BYTES if payload_size else 0)


def _cipher(file_key: bytes, salt: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(HKDF(SHA256(), 32, salt, b"mnemule envelope 2").derive(file_key))


def _signed_message(root: bytes, front: bytes) -> bytes:
    return _SIGNED_PREFIX + root + blake3(front).digest()
