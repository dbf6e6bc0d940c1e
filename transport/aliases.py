"""Who this store has been. A rename, a restore or a move to another fleet must not make its own files a stranger's."""

from contextlib import suppress
from typing import NamedTuple

from mnemule.crdt.errors import DiskFullError
from mnemule.transport.keys import Keyring
from mnemule.transport.replica import Replica

ALIASES = "aliases"
ALIASES_REMEMBERED = 16


class Alias(NamedTuple):
    name: str
    node: bytes
    naming_key: bytes  # It marks file names, and opens nothing.
    receipts_before: int  # The counter of the store's last receipt when it took this alias.


def aliases(replica: Replica) -> list[Alias]:
    """Returns the names and ids under which this store has synced, the latest first."""
    return [Alias(*fields) for fields in replica.recall(ALIASES, [])]


def note_alias(replica: Replica, keyring: Keyring, counter: int) -> list[Alias]:
    """Adds the present alias if it is new, and returns them all."""
    identity = replica.identity()
    known = aliases(replica)
    present = Alias(identity.name, identity.node, keyring.current.naming_key, counter)
    if known and known[0]._replace(receipts_before=counter) == present:
        return known
    known = [present, *known][:ALIASES_REMEMBERED]
    with suppress(DiskFullError):  # A node whose card is full must still be able to send what it has.
        replica.revise({ALIASES: lambda _: known})
    return known


def could_have_issued(known: list[Alias], node: bytes, counter: int) -> bool:
    """Whether this store had that id when it counted that receipt. A clone may have kept the id, and counted on."""
    ends = [counter, *(alias.receipts_before for alias in known)]
    return any(alias.node == node and counter <= end for alias, end in zip(known, ends, strict=False))
