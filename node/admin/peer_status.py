"""What this node knows of each of the others: how far it has got, when it last synced, and how its clock stands."""

from collections import defaultdict
from typing import Literal, NamedTuple

from mnemule.crdt import hlc
from mnemule.crdt.opset import OpSet
from mnemule.node.admin.lags import Lag, Lags
from mnemule.node.base.times import iso
from mnemule.node.core.items import node_name
from mnemule.node.core.node import Node
from mnemule.node.fleet import exchanges
from mnemule.node.results import PeerStatus
from mnemule.trace.views.note_views import Views
from mnemule.transport.aliases import aliases
from mnemule.transport.peers import Heard, Peers
from mnemule.transport.replica import Replica

ClockState = Literal["ok", "ahead", "behind", "unset"]

SILENT_AFTER_DAYS = 14


def peer_statuses(node: Node) -> list[PeerStatus]:
    """Returns a row for each node that this one has heard of, by name. A member's covers the circles that both hold."""
    by_name = defaultdict[str, list[PeerStatus]](list)
    for replica in exchanges.replicas(node):
        for row in _statuses_in(node, replica):
            by_name[row["name"]].append(row)
    return [_summed(by_name[name]) for name in sorted(by_name)]


def _summed(rows: list[PeerStatus]) -> PeerStatus:
    """Returns the row of the circle in which a peer was heard last, with the counts of all its circles."""
    heard = [row for row in rows if row["cards"]]
    summed = max(heard or rows, key=lambda row: row["last_heard"] or "").copy()
    if heard:
        for count in ("behind", "lacks_mine", "ahead"):
            summed[count] = sum(row[count] or 0 for row in heard)
    return summed


class _Peer(NamedTuple):
    """What the store alone says of a peer, whatever the time is now."""

    name: str
    cards: list[Heard]  # Without their heads, which take room.
    lag: Lag | None
    last_wrote_ms: int | None


def _statuses_in(node: Node, replica: Replica) -> list[PeerStatus]:
    store = node.store
    wall_ms = store.wall_ms()
    now_ms = wall_ms if hlc.is_plausible(wall_ms) else store.known_ms()
    # Together the receipts grow with the square of the fleet, so they are read again only after a commit.
    with store.read() as views:
        known = views.log.tables.remembered(("peers", store.circle), dict[bytes, list[_Peer]])
    own_node = replica.identity().node  # In a managed fleet, it tells the circles apart.
    if own_node not in known:
        known[own_node] = _peers_in(node, replica)
    return [_status_of(peer, wall_ms, now_ms) for peer in known[own_node]]


def _peers_in(node: Node, replica: Replica) -> list[_Peer]:
    store, peers = node.store, Peers(replica)
    chains = replica.chains()
    with store.read() as views:
        names = {number: node_name(views.log, branch.chain.node) for number, branch in chains.branches.items()}
        last_wrote = _last_wrote_ms(views, names)
        selves = views.local.own_names()
    selves |= {alias.node: alias.name for alias in aliases(replica)}
    held = chains.everything() - store.wanted()
    # A backup has an id of its own. What its original wrote is ours too, unless another card answers to that name.
    own_names = {name for name in selves.values() if not peers.heard(name)}
    mine = OpSet(
        stretch
        for stretch in held
        if chains.branches[stretch.branch].chain.node in selves or names[stretch.branch] in own_names
    )
    lags = Lags(chains, held, mine, replica.identity().node, replica.owed())
    renamed = peers.renames()
    found = []
    for name in sorted(exchanges.others_in(replica, {*peers.names(), *names.values()} - own_names)):
        cards = peers.heard(name)
        if cards or name not in renamed:
            lag = lags.of([card.receipt.standing for card in cards]) if cards else None
            found.append(_Peer(name, list(map(_without_heads, cards)), lag, last_wrote.get(name)))
    return found


def _without_heads(card: Heard) -> Heard:
    standing = card.receipt.standing._replace(heads=())
    return card._replace(receipt=card.receipt._replace(standing=standing))


def _status_of(peer: _Peer, wall_ms: int, now_ms: int) -> PeerStatus:
    name, cards, lag, wrote_ms = peer
    clock, reads_ms = _clock_by_receipt(cards[0]) if cards else _clock_by_ops(wrote_ms, wall_ms)
    synced_ms = _last_sync_ms(cards, wrote_ms if clock == "ok" else None, now_ms)
    silent_days = _days_of_silence(cards, synced_ms, now_ms)
    return PeerStatus(
        name=name,
        node_ids=[heard.receipt.standing.node.hex() for heard in cards],
        last_heard=None if synced_ms is None else iso(synced_ms),
        silent_days=silent_days,
        is_silent=silent_days is not None and silent_days >= SILENT_AFTER_DAYS,
        is_linked=bool(cards) and cards[0].live and silent_days == 0,
        behind=lag.behind if lag else None,
        lacks_mine=lag.lacks_mine if lag else None,
        ahead=lag.ahead if lag else None,
        cards=len(cards),
        behind_by_card=list(lag.behind_by_card) if lag else [],
        clock=clock,
        clock_reads=None if reads_ms is None else iso(reads_ms),
    )


def next_stop(peers: list[PeerStatus]) -> str | None:
    """Returns the node that needs the stick next: of those that need it at all, the one that has waited longest.

    The count of changes behind would be a poor guide, since a silent node may hold the only copy of its notes.
    """
    in_need = [peer for peer in peers if _needs_stick(peer)]
    if not in_need:
        return None
    return min(in_need, key=lambda peer: (not peer["is_silent"], peer["last_heard"] or ""))["name"]


def _needs_stick(peer: PeerStatus) -> bool:
    if peer["is_linked"]:
        return False
    return peer["is_silent"] or peer["behind"] != 0 or peer["ahead"] != 0


def _last_sync_ms(cards: list[Heard], wrote_ms: int | None, now_ms: int) -> int | None:
    """Returns the time of a peer's last known sync, or None if its clock leaves that open.

    Its newest op counts too, since that left it in a sync. It may have come by way of others, with no receipt.
    """
    times = [*map(_written_ms, cards), wrote_ms]
    believable = [at for at in times if at is not None and hlc.is_plausible(at) and at <= now_ms + hlc.TOLERANCE_MS]
    return min(max(believable), now_ms) if believable else None


def _written_ms(heard: Heard) -> int | None:
    """Returns when a receipt was written. On a stick, that may be long before it arrived."""
    if heard.live:
        return heard.at_ms
    clock, reads_ms = _clock_by_receipt(heard)
    if clock == "ok":
        return reads_ms
    # Whatever its clock reads, it synced after the latest time that it had heard of.
    known_ms = heard.receipt.known_ms
    return known_ms if known_ms <= heard.at_ms + hlc.TOLERANCE_MS else None


def _days_of_silence(cards: list[Heard], synced_ms: int | None, now_ms: int) -> int | None:
    """Returns the whole days since a peer's last sync. If that is not known, they count from its receipt's arrival."""
    if synced_ms is None:
        synced_ms = max((heard.at_ms for heard in cards if hlc.is_plausible(heard.at_ms)), default=None)
    return None if synced_ms is None else max(now_ms - synced_ms, 0) // hlc.DAY_MS


def _last_wrote_ms(views: Views, names: dict[int, str]) -> dict[str, int]:
    """Returns, for each node's name, the time on its op that arrived last."""
    log = views.log
    tips = sorted((log.position(number, log.chains.branches[number].last) or 0, name) for number, name in names.items())
    return {name: hlc.milliseconds(op.claims.stamp) for position, name in tips if (op := log.sound_op(position))}


def _clock_by_receipt(heard: Heard) -> tuple[ClockState, int]:
    """Returns the state of a peer's clock, and what it read.

    A stick takes time, so an early clock shows only against times that its owner had already heard of.
    """
    reads_ms = heard.receipt.wall_ms
    if not hlc.is_plausible(heard.at_ms) or not hlc.is_plausible(reads_ms):
        return _plausibility(reads_ms), reads_ms
    if reads_ms > heard.at_ms + hlc.TOLERANCE_MS:
        return "ahead", reads_ms
    at_least_ms = heard.at_ms if heard.live else min(heard.receipt.known_ms, heard.at_ms)
    return "behind" if reads_ms < at_least_ms - hlc.TOLERANCE_MS else "ok", reads_ms


def _clock_by_ops(wrote_ms: int | None, wall_ms: int) -> tuple[ClockState, int | None]:
    if wrote_ms is None:
        return "ok", None
    return "ahead" if wrote_ms > hlc.horizon_ms(wall_ms) else _plausibility(wrote_ms), wrote_ms


def _plausibility(reads_ms: int) -> ClockState:
    return "ok" if hlc.is_plausible(reads_ms) else "unset" if reads_ms < hlc.PLAUSIBLE_FROM_MS else "ahead"
