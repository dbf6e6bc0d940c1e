"""Changing the fleet key."""

from mnemule.crdt.edits import TEXT, read_record
from mnemule.crdt.errors import RefusedError, UsageError
from mnemule.crdt.ops import Kind
from mnemule.node.core import audit_trail
from mnemule.node.core.audit_trail import record_key_change
from mnemule.node.core.items import node_name
from mnemule.node.core.node import Node
from mnemule.trace.write.writer import RECORD_EVENT
from mnemule.transport.keys import FleetKey, Keyring
from mnemule.transport.peers import Peers
from mnemule.transport.retirement import RetiredKeyError, notice_about

PEERS_NAMED_MAX = 5
HOW_TO_JOIN = "a device joins it by `request_to_join`, an admin's `admit`, and `accept_welcome`"


class LeavingFleetError(UsageError):
    """A node that has peers would move to another fleet, and nobody has confirmed that."""

    def __init__(self, stakes: str) -> None:
        super().__init__(f"{stakes} If you mean that, pass leave_fleet=True, or --yes to the command.")
        self.stakes = stakes


def require_open(node: Node, instead: str) -> None:
    """Raises RefusedError in a managed fleet, which has no fleet key. It works on a damaged store too."""
    if node.home.membership():
        raise RefusedError(f"this fleet is managed, and has no fleet key; {instead}")


def join(node: Node, key: object, leave_fleet: bool = False) -> None:
    require_open(node, "a new store joins a fleet, and `request_to_join` and `accept_welcome` join a managed one")
    new = FleetKey.parse(key)
    with node.home.lock("keys"):
        keyring = node.home.keyring()
        if new == keyring.current:
            return
        if _is_retired(node, keyring, new):
            raise UsageError(
                f"key {new.id.hex()} is retired, and whoever it was meant to shut out may have it. "
                "Export the current key from the node that last ran `mnemule key rotate`"
            )
        if new.fleet != keyring.current.fleet and not leave_fleet:
            _refuse_to_leave_peers(node, new)
        node.home.save(keyring.adopt(new))
    joined = "" if new.fleet == keyring.current.fleet else f"joined fleet {new.fleet.hex()} and "
    record_key_change(node, f"{joined}took key {new.id.hex()} in place of {keyring.current.id.hex()}")


def rotate(node: Node) -> str:
    require_open(node, "`revoke` shuts a device out")
    with node.home.lock("keys"):
        keyring = node.home.keyring()
        key = FleetKey.generate(node.device.host.random, keyring.current.fleet)
        node.home.save(keyring.adopt(key))
    record_key_change(node, f"{_rotation_of(keyring.current)} to {key.id.hex()}")
    return key.text()


def usable_keyring(node: Node) -> Keyring:
    """Returns this node's keys. Raises RetiredKeyError if it has learnt that the current one is retired."""
    keyring = node.home.keyring()
    if is_outdated(node, keyring.current):
        raise RetiredKeyError(keyring.current, notice_about(node.store, keyring.current))
    return keyring


def is_outdated(node: Node, key: FleetKey) -> bool:
    """Whether a notice has retired the key, or this node itself replaced it before an older copy of its keys came back.

    Only its own records count: whoever stole a key could have written another node's.
    """
    if node.store.membership():
        return False
    if notice_about(node.store, key):
        return True
    with node.store.read() as views:
        log = views.log
        own_nodes = set(views.local.own_names())
        for position in sorted(views.of_kind(Kind.RECORD), reverse=True):
            op = log.sound_op(position)
            record = read_record(op) if op and op.chain.node in own_nodes else None
            if record and record.registers.get(RECORD_EVENT) == audit_trail.KEY:
                detail = str(record.registers.get(TEXT))
                return detail.startswith(_rotation_of(key)) or detail.endswith(f"in place of {key.id.hex()}")
    return False


def _rotation_of(key: FleetKey) -> str:
    return f"rotated key {key.id.hex()}"


def _is_retired(node: Node, keyring: Keyring, key: FleetKey) -> bool:
    """Whether the key was retired, which the audit trail knows even if that was before this node joined."""
    with node.store.read() as views:
        changes = audit_trail.listing(views, audit_trail.KEY, None, None)
    if any(str(change["detail"]).startswith(_rotation_of(key)) for change in changes):
        return True
    # A node that was given an old key by mistake must be able to take back the one that it had.
    notice = notice_about(node.store, keyring.current)
    return key in keyring.retired and not (notice and notice.successor == key.id)


def _refuse_to_leave_peers(node: Node, new: FleetKey) -> None:
    own_name = node.store.identity().name
    with node.store.read() as views:
        authors = {node_name(views.log, branch.chain.node) for branch in views.log.chains.branches.values()}
    if peers := sorted({*Peers(node.store).names(), *(authors - {own_name})}):
        named = ", ".join(peers[:PEERS_NAMED_MAX]) + (" and others" if len(peers) > PEERS_NAMED_MAX else "")
        raise LeavingFleetError(
            f"That key is of another fleet, {new.fleet.hex()}. This node would stop syncing with {named}, "
            "and would hand all the notes that it holds, theirs too, to that fleet."
        )
