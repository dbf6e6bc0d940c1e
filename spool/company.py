"""Noticing that a spool's other nodes have become unreadable, which is all that shows of a rotation with no notice.

A node that joined after the rotation can't write a notice, nor does an older release, and a thief can remove one.
"""

import os
from contextlib import suppress
from pathlib import Path

from blake3 import blake3

from mnemule.crdt.errors import DiskFullError, PeerError
from mnemule.spool.folder import Folder
from mnemule.spool.inbox import others_receipts
from mnemule.spool.names import is_notice
from mnemule.transport.endpoint import Endpoint, Trouble
from mnemule.transport.envelope import ForeignError

SHARED_SPOOLS = "shared spools"
SHARED_SPOOLS_REMEMBERED = 64
_FINGERPRINT_BYTES = 8


class LeftAloneError(PeerError):
    """The node used to meet others at a spool, and now can read nobody's files there."""


def check_company(endpoint: Endpoint, inbox: Path, folders: list[Folder], fresh: bool) -> None:
    """Raises LeftAloneError where this key used to open other nodes' files and no longer does. Elsewhere it warns."""
    place = blake3(endpoint.keyring.current.id + os.fsencode(inbox)).digest(_FINGERPRINT_BYTES)
    shared: list[bytes] = endpoint.replica.recall(SHARED_SPOOLS, [])
    if others_receipts(endpoint, folders):
        if place not in shared:
            _remember(endpoint, [place, *shared])
        return
    if fresh and place in shared:
        shared.remove(place)
        _remember(endpoint, shared)
    if not (fault := _foreign_fault(folders)):
        return
    text = f"{inbox}: this node can read no other node's files there, which are {fault}"
    if place in shared:
        text += (
            ". It used to, so it wrote nothing. If the key was rotated, `mnemule join` the new one; "
            "to write there all the same, sync once with --fresh"
        )
    endpoint.troubles.append(Trouble(text, is_erased_text=False))
    if place in shared:
        raise LeftAloneError(text)


def _foreign_fault(folders: list[Folder]) -> ForeignError | None:
    for item in (item for folder in folders for item in folder.items()):
        if isinstance(item.fault, ForeignError) and not (item.own or item.temporary or is_notice(item.path.name)):
            return item.fault
    return None


def _remember(endpoint: Endpoint, shared: list[bytes]) -> None:
    with suppress(DiskFullError):
        endpoint.replica.revise({SHARED_SPOOLS: lambda _: shared[:SHARED_SPOOLS_REMEMBERED]})
