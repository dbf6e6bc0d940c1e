"""Telling at a glance whether a folder is a spool."""

from contextlib import suppress
from pathlib import Path

from mnemule.crdt.errors import PeerError
from mnemule.spool import names
from mnemule.spool.files import Files, Listing
from mnemule.transport import envelope
from mnemule.transport.keys import Keyring


def glance(files: Files, folder: Path) -> Listing:
    """Returns the folder's listing, which is empty if it can't be read."""
    try:
        return files.list(folder)
    except OSError:
        return Listing({}, [], {}, {})


def holds_envelopes(files: Files, folder: Path) -> bool:
    """Whether any file there is named like an envelope, of whichever fleet."""
    return any(map(names.is_finished_envelope, glance(files, folder).files))


def holds_fleet_files(files: Files, folder: Path, keyring: Keyring) -> bool:
    """Whether any file there is sealed with one of these keys, or by a member of their managed fleet."""
    for name in filter(names.is_finished_envelope, glance(files, folder).files):
        if tag := names.tag_in(name):
            if keyring.managed_tag and tag.startswith(keyring.managed_tag.hex()):
                return True
            continue
        with suppress(OSError, PeerError):
            envelope.read_header(files.read(folder / name, envelope.HEADER_BYTES), keyring)
            return True
    return False
