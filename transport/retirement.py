"""Notices: how a node that missed a key rotation finds out, so that it sends nothing more under the old key.

A notice is sealed with the key that it retires, and counts only for nodes whose current key that is. So whoever stole
a key can stop the nodes that still use it, and no others. It never holds the new key.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import msgpack

from mnemule.crdt.errors import PeerError, StorageError
from mnemule.crdt.packing import shaped
from mnemule.transport import envelope
from mnemule.transport.envelope import ForeignError
from mnemule.transport.keys import KEY_ID_BYTES, FleetKey, Keyring
from mnemule.transport.replica import Replica

NOTICE_KIND = 3
NOTICES_HEARD = "notices"
# In place of the next key's id: the fleet has become managed, and has no key any more.
NOW_MANAGED = b"managed\0"


class Notice(NamedTuple):
    successor: bytes  # The id of the key that its writer used instead.

    @classmethod
    def from_fields(cls, fields: Any) -> "Notice":
        (successor,) = shaped(fields, bytes)
        return cls(successor[:KEY_ID_BYTES])


class RetiredKeyError(PeerError):
    """This node's own key has been retired."""

    def __init__(self, key: FleetKey, notice: Notice | None = None) -> None:
        if notice and notice.successor == NOW_MANAGED:
            super().__init__(
                f"this node's fleet has become managed, and has retired the key {key.id.hex()}. The node keeps its "
                "notes, and sends nothing until it is a member: make a request to join, and have an admin admit it"
            )
            return
        super().__init__(
            f"this node has the retired key {key.id.hex()}, and sends nothing until it is given the new one. "
            "Fetch that by hand, with `mnemule key export` on a node that you trust and `mnemule join` here. "
            "If nobody has rotated the key, someone else has it: run `mnemule key rotate`"
        )


class OldKeyError(ForeignError):
    """The other node uses a key that this one has retired."""

    def __init__(self, key: FleetKey) -> None:
        super().__init__(f"the other node uses the retired key {key.id.hex()}; give it the new one")
        self.key = key


def seal_notice(keyring: Keyring, retired: FleetKey, random: Callable[[int], bytes]) -> bytes:
    successor = NOW_MANAGED if keyring.managed_tag else keyring.current.id
    return envelope.seal(retired, random, msgpack.packb([NOTICE_KIND, Notice(successor)]))


def notice_about(replica: Replica, key: FleetKey) -> Notice | None:
    """Returns the notice by which this node has learnt that the key is retired, if it has."""
    successor = dict(replica.recall(NOTICES_HEARD, [])).get(key.id)
    return None if successor is None else Notice(successor)


def refuse_if_retired(replica: Replica, key: FleetKey) -> None:
    if notice := notice_about(replica, key):
        raise RetiredKeyError(key, notice)


def heed(replica: Replica, key: FleetKey, notice: Notice) -> NoReturn:
    """Remembers the notice, so that it holds on every other link too, and ends the exchange."""

    def add(heard: Any) -> Any:
        return list((dict(heard or ()) | {key.id: notice.successor}).items())

    with suppress(StorageError):  # A full card must not hide the news.
        replica.revise({NOTICES_HEARD: add})
        replica.flush()
    raise RetiredKeyError(key, notice)
