"""File names: a hash of the content, then a mark by which a writer knows its own files even when they are torn.

The mark is keyed and differs from file to file, so a lost stick doesn't show who wrote what. Carriers rename files
and leave copies of them, so a name is judged by what it contains.
"""

import re
from enum import Enum, auto

from blake3 import blake3

from mnemule.transport.envelope import HEADER_BYTES, MAGIC, MANAGED_VERSION, Fields
from mnemule.transport.keys import FleetKey

NOTICE_PREFIX = "retired-"
_STEM = re.compile(r"(?P<hash>[0-9a-f]{24})(?P<mark>[0-9a-f]{8})")
# In a managed fleet a name starts with the tag of its fleet and circle.
_TAGGED = re.compile(r"([0-9a-f]{16})-[0-9a-f]{32}")
_AS_WRITTEN = re.compile(rf"({NOTICE_PREFIX}|[0-9a-f]{{16}}-)?{_STEM.pattern}\.mne")
_SUFFIX = re.compile(r"\.mne(?![a-z])")
# The stubs of iCloud, Nextcloud, ownCloud, odrive and Resilio.
_PLACEHOLDER_SUFFIXES = (".icloud", ".nextcloud", ".owncloud", ".cloud", ".rsls")
_UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".!sync")
# What fsck and chkdsk make of the clusters that a pull has left without a name.
_RECOVERED = re.compile(r"fsck\d+\.rec|file\d+\.chk")


class Role(Enum):
    """What a file's name says about it."""

    AS_WRITTEN = auto()
    TEMPORARY = auto()  # A node is writing it, or was cut off.
    RENAMED = auto()  # Such as a conflict copy.
    LEFTOVER = auto()  # Another program's unfinished or recovered copy.
    PLACEHOLDER = auto()  # A cloud drive's stub for a file that it has not fetched.


def name_for(data: bytes, key: FleetKey, writer: str) -> str:
    tag = ""
    if data.startswith(MAGIC + bytes([MANAGED_VERSION])):
        # HPKE draws randomness of its own. The header's salt makes the name unique, and lets a simulation replay.
        tag, data = f"{Fields.read(data).key_id.hex()}-", data[:HEADER_BYTES]
    content = blake3(data).hexdigest(12)
    return f"{tag}{content}{_mark(content, key.naming_key, writer)}.mne"


def tag_in(name: str) -> str | None:
    """Returns the tag of the managed fleet and circle that a file's name gives, if it gives one."""
    found = _TAGGED.search(name.lower())
    return found[1] if found else None


def role_of(name: str) -> Role | None:
    """Returns what a file's name says that it is, or None if it is none of our business."""
    if _AS_WRITTEN.fullmatch(name):
        return Role.AS_WRITTEN
    if name.startswith(".") and name.endswith(".tmp") and _AS_WRITTEN.fullmatch(name[1:].removesuffix(".tmp")):
        return Role.TEMPORARY
    name = name.lower()
    if _RECOVERED.fullmatch(name):
        return Role.LEFTOVER
    if name.startswith("._") or not _SUFFIX.search(name):  # macOS keeps a file's attributes in ._NAME.
        return None
    if name.endswith(_PLACEHOLDER_SUFFIXES):
        return Role.PLACEHOLDER
    if name.startswith((".", "~")) or name.endswith(_UNFINISHED_SUFFIXES):
        return Role.LEFTOVER
    return Role.RENAMED


def is_finished_envelope(name: str) -> bool:
    return role_of(name) in (Role.AS_WRITTEN, Role.RENAMED)


def is_surely_envelope(name: str) -> bool:
    """Whether the name alone shows it, whatever has become of the content. NAME.mne.sha256 is another kind of file."""
    role = role_of(name)
    if role is Role.RENAMED:
        return name.lower().endswith(".mne") and _STEM.search(name.lower()) is not None
    return role in (Role.AS_WRITTEN, Role.TEMPORARY)


def is_notice(name: str) -> bool:
    return NOTICE_PREFIX in name.lower()


def is_written_by(name: str, naming_key: bytes, writer: str) -> bool:
    parts = _STEM.search(name.lower())
    return parts is not None and parts["mark"] == _mark(parts["hash"], naming_key, writer)


def _mark(content: str, naming_key: bytes, writer: str) -> str:
    return blake3((content + writer).encode(), key=naming_key).hexdigest(4)
