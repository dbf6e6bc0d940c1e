"""One exchange with a spool, a TCP peer or another node of this process."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mnemule.crdt.circles import ROSTER
from mnemule.crdt.errors import DiskFullError, PeerError, UsageError
from mnemule.crdt.ops import Kind
from mnemule.node.base.home import as_path, checked_name
from mnemule.node.core import model_delivery
from mnemule.node.core.holdings import CircleReplica, Holdings, value_name
from mnemule.node.core.node import Node
from mnemule.node.fleet import exposure, keys, links, sites, troubles
from mnemule.spool.company import SHARED_SPOOLS, LeftAloneError
from mnemule.spool.exchange import exchange, plain_errors, read_spool
from mnemule.spool.files import Files
from mnemule.spool.visit import Visit
from mnemule.transport import mesh, tcp
from mnemule.transport.aliases import ALIASES
from mnemule.transport.endpoint import OWN_RECEIPTS, Endpoint
from mnemule.transport.member_endpoint import MemberEndpoint
from mnemule.transport.replica import Replica
from mnemule.transport.reports import SyncReport
from mnemule.transport.retirement import NOTICES_HEARD, OldKeyError
from mnemule.transport.tcp import Address

# What a node must still know after a reset: which files are its own, which key is retired, and where its spools belong.
_KEPT_THROUGH_RESET = (OWN_RECEIPTS, ALIASES, NOTICES_HEARD, SHARED_SPOOLS, sites.SITES)


def kept_through_reset(node: Node) -> list[str]:
    seating = node.store.seating()
    circles = (ROSTER, *seating.seats) if seating else ()
    return [*_KEPT_THROUGH_RESET, *(value_name(each, name) for each in circles for name in (OWN_RECEIPTS, ALIASES))]


def replicas(node: Node) -> list[Replica]:
    """Returns the parts of the store that each have peers of their own: its circles in view, or else the whole."""
    with node.store.read() as views:
        circles = views.circles() if views.log.seating else None
    return [node.store] if circles is None else list(map(Holdings(node.store).replica, circles))


def others_in(replica: Replica, heard_of: set[str]) -> set[str]:
    """Returns the names that a replica syncs with. In a circle those are its present members, heard of or not."""
    if not isinstance(replica, CircleReplica):
        return heard_of
    own_name = replica.identity().name
    return {member.name for member in replica.members() if member.name != own_name or own_name in heard_of}


def is_address(target: object) -> bool:
    if isinstance(target, str) and "://" in target and not target.startswith(tcp.SCHEME):
        raise UsageError(f"can't sync with {target!r}: give a folder or tcp://HOST:PORT")
    return isinstance(target, str) and target.startswith(tcp.SCHEME)


def sync(
    node: Node, target: object, inbox: object, outbox: object, peer: object, accept_old_key: bool, fresh: bool = False
) -> SyncReport:
    if (target is None) == (inbox is None) or (inbox is None) != (outbox is None):
        raise UsageError("sync takes one folder or address, or else both an inbox and an outbox")
    if is_address(target):
        if peer is not None or accept_old_key or fresh:
            raise UsageError("peer, accept_old_key and fresh are for spools, not for a live link")
        return with_address(node, Address.parse(str(target)))
    name = peer_name(node, peer)
    folders = (as_path(folder, "a spool") for folder in ((inbox, outbox) if target is None else (target, target)))
    return with_spool(node, node.device.host.files, next(folders), next(folders), name, accept_old_key, fresh)


def peer_name(node: Node, peer: object) -> str | None:
    name = None if peer is None else checked_name(peer)
    if name == node.store.identity().name:
        raise UsageError(f"{name!r} is this node's own name; give the name of the node at the other end")
    return name


def with_spool(
    node: Node,
    files: Files,
    inbox: Path,
    outbox: Path,
    peer: str | None,
    accept_old_key: bool = False,
    fresh: bool = False,
) -> SyncReport:
    keys.usable_keyring(node)
    # One at a time, or a sync would collect another's unfinished files as its own leftovers.
    with node.log.exchanging() as endpoint, node.home.lock("sync"):
        with plain_errors(inbox):
            gone = [] if fresh else sites.check(node, inbox, outbox)
            exposure.check_spool(node, endpoint, inbox, outbox)
        for folder in gone:
            endpoint.skip(folder, "it had gone, and was made again")
        try:
            if isinstance(endpoint, MemberEndpoint):
                _visit(node, Visit(endpoint, files, inbox, outbox, peer), accept_old_key)
            else:
                exchange(endpoint, files, inbox, outbox, peer, accept_old_key, fresh)
        except (DiskFullError, LeftAloneError):
            _remember(node, endpoint, inbox, outbox)
            raise
        _remember(node, endpoint, inbox, outbox)
        model_delivery.take_from_spool(node, endpoint, files, inbox)
    return endpoint.report


def _visit(node: Node, visit: Visit, accept_old_key: bool) -> None:
    visit.prepare()
    visit.take_in(accept_old_key)
    node.log.settle()  # So that the same visit carries this device's word that it has erased.
    visit.deliver()


def with_address(node: Node, address: Address) -> SyncReport:
    return _until_confirmed([node], lambda: _call(node, address))


def with_node(node: Node, other: Node, wire: mesh.Wire = iter) -> SyncReport:
    return _until_confirmed([node, other], lambda: _converse(node, other, wire))


def _until_confirmed(nodes: list[Node], sync: Callable[[], SyncReport]) -> SyncReport:
    """Syncs over a live link, and once more if a node has then confirmed an erasure, which it does only afterwards."""
    before = list(map(_count_confirmations, nodes))
    report = sync()
    if list(map(_count_confirmations, nodes)) != before:
        again = sync()
        report["received"] += again["received"]
        report["sent"] += again["sent"]
    return report


def _count_confirmations(node: Node) -> int:
    with node.store.read() as views:
        return views.count(Kind.CONFIRM)


def _call(node: Node, address: Address) -> SyncReport:
    keys.usable_keyring(node)
    with tcp.connect(address) as link, node.log.exchanging() as endpoint:
        try:
            links.talk(endpoint, link)
        except PeerError as error:
            if isinstance(error, OldKeyError):
                tcp.tell_of_rotation(endpoint.keyring, endpoint.random, address, error.key)
            raise PeerError(f"{address}: {error}") from error
    return endpoint.report


def _converse(node: Node, other: Node, wire: mesh.Wire) -> SyncReport:
    for each in (node, other):
        keys.usable_keyring(each)
    with node.log.exchanging() as caller, other.log.exchanging() as answerer:
        mesh.converse(caller, answerer, wire)
    return caller.report


def fetch(node: Node, source: object) -> None:
    """Takes in what a spool or a peer has. A spool is left as it is."""
    if is_address(source):
        with_address(node, Address.parse(str(source)))
        return
    with node.log.exchanging() as endpoint:
        files, folder = node.device.host.files, as_path(source, "a spool")
        if isinstance(endpoint, MemberEndpoint):
            Visit(endpoint, files, folder, folder, None).take_in()
        else:
            read_spool(endpoint, files, folder)


def known_spools(node: Node) -> list[Path]:
    """Returns the spools that this node has synced with lately and that can be reached now."""
    return [folder for folder in sites.recent_spools(node) if node.device.host.files.is_folder(folder)]


def _remember(node: Node, endpoint: Endpoint, inbox: Path, outbox: Path) -> None:
    # The exchange is over, and a full card or a stick that is pulled now takes nothing from it.
    with suppress(DiskFullError, OSError):
        troubles.record(node, outbox, endpoint.troubles)
        sites.remember(node, inbox, outbox)
