"""A managed fleet's syncs by every carrier, each checked for what it sealed and for what it left."""

from collections.abc import Iterable, Iterator

from mnemule.crdt.errors import DiskFullError, PeerError, UsageError
from mnemule.sim.fleet import routes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.promises import ONE_CALL, ONE_TRIP
from mnemule.sim.fleet.routes import FaultyWire, Spool
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.syncs import POWER_CUT_CHANCE, SYNC_FILE_STEPS, stick_near
from mnemule.sim.managed import checks, envelopes, probes
from mnemule.sim.managed.acts import Marks
from mnemule.sim.managed.fleet import Fleet
from mnemule.sim.managed.probes import IN_ROSTER, Holding


def visit_stick(fleet: Fleet) -> None:
    card = fleet.some_card()
    _sync_unreliably(fleet, card, stick_near(fleet.world, card))


def carry_stick(fleet: Fleet) -> None:
    """Takes a stick from one card to another, which then has all that the two share."""
    sender = fleet.some_card()
    if receiver := fleet.world.neighbour(sender):
        spool, offered = stick_near(fleet.world, sender), fleet.held(sender)
        finished = [sync(fleet, card, spool) for card in (sender, receiver)]
        if all(finished) and sender not in fleet.stolen:
            _has_what_they_share(fleet, receiver, sender, offered, ONE_TRIP)


def make_round(fleet: Fleet) -> None:
    """Takes one stick to each card that it can reach, a thief's among them."""
    first = fleet.some_card()
    spool = stick_near(fleet.world, first)
    side = first.label in fleet.world.cut_off
    cards = [card for card in (*fleet.cards, *fleet.stolen) if (card.label in fleet.world.cut_off) == side]
    for card in fleet.chance.sample(cards, len(cards)):
        sync(fleet, card, spool)


def send_addressed(fleet: Fleet) -> None:
    sender = fleet.some_card()
    if (receiver := fleet.world.neighbour(sender)) and can_address(fleet, sender, receiver):
        _sync_unreliably(fleet, sender, routes.addressed(sender, receiver))
        routes.post(fleet.world, sender, receiver, faulty=True)
        if can_address(fleet, receiver, sender):
            _sync_unreliably(fleet, receiver, routes.addressed(receiver, sender))
            routes.post(fleet.world, receiver, sender, faulty=True)


def use_hub(fleet: Fleet) -> None:
    card = fleet.some_card()
    if card.label not in fleet.world.cut_off:
        routes.pull_from_hub(fleet.world, card, faulty=True)
        _sync_unreliably(fleet, card, routes.hub_share(card))
        routes.push_to_hub(fleet.world, card, faulty=True)


def call(fleet: Fleet) -> None:
    caller, faulty = fleet.some_card(), fleet.chance.random() < 0.4
    if not (answerer := fleet.world.neighbour(caller)):
        return
    callers, answerers = fleet.held(caller), fleet.held(answerer)
    if converse(fleet, caller, answerer, faulty) and not faulty and caller not in fleet.stolen:
        _has_what_they_share(fleet, caller, answerer, answerers, ONE_CALL)
        _has_what_they_share(fleet, answerer, caller, callers, ONE_CALL)


def pass_on(fleet: Fleet, thief: Card, receiver: Card) -> None:
    if fleet.chance.random() < 0.5:
        converse(fleet, thief, receiver, faulty=False)
    else:
        spool = stick_near(fleet.world, thief)
        sync(fleet, thief, spool)
        sync(fleet, receiver, spool)


def can_address(fleet: Fleet, sender: Card, receiver: Card) -> bool:
    knows_it = not probes.is_managed(sender) or receiver.name in fleet.view(sender).roster.members
    return knows_it and sender.name != receiver.name


def sync(fleet: Fleet, card: Card, spool: Spool) -> bool:
    """Returns whether the sync came to its end."""
    before = fleet.last_seen[card.label]
    finished = _try_sync(fleet, card, spool)
    _check_after(fleet, card, before)
    envelopes.check_written(fleet, card, spool.volume)
    if finished and spool.inbox == spool.outbox and probes.is_managed(card) and card not in fleet.stolen:
        files = spool.volume.directory(spool.outbox).files.items()
        whole = (file.data for name, file in files if file.data == file.written and not name.startswith("."))
        envelopes.check_resealed(fleet, card, whole)
    return finished


def converse(fleet: Fleet, caller: Card, answerer: Card, faulty: bool) -> bool:
    """Returns whether the call came to its end. It has to between members who know each other, on a sound wire."""
    cards, wire, sent = (caller, answerer), FaultyWire(fleet.world, faulty), list[bytes]()
    holdings = [fleet.last_seen[card.label] for card in cards]

    def tapped(envelopes: Iterable[bytes]) -> Iterator[bytes]:
        turn = list(envelopes)
        sent.extend(turn)
        return wire(turn)

    failure = None
    try:
        report = caller.call(answerer, tapped)
        fleet.world.surroundings.ops_on_links += report["received"] + report["sent"]
        fleet.tell(f"{caller.label} calls {answerer.label}: received {report['received']}, sent {report['sent']}")
    except PeerError as error:
        failure = error
        fleet.tell(f"{caller.label} calls {answerer.label}, and the call breaks off")
    _look_after_exchange(fleet, answerer)  # The caller may have removed what it handed over in this very call.
    for card, before in zip(cards, holdings, strict=True):
        _check_after(fleet, card, before)
        rosters = [fleet.view_of(before.ops).roster, fleet.view(card).roster]
        for data in sent if caller.name != answerer.name else ():
            envelopes.check_sealed(fleet, card, rosters, data)
    both = [fleet.view_of(holding.ops).roster for holding in holdings] + [fleet.view(card).roster for card in cards]
    if (
        failure
        and not faulty
        and caller not in fleet.stolen
        and all({caller.name, answerer.name} <= roster.members for roster in both)
    ):
        raise failure
    return failure is None


def _try_sync(fleet: Fleet, card: Card, spool: Spool) -> bool:
    where = "/".join(spool.outbox.parts[2:])
    try:
        report = card.memory.sync(inbox=spool.inbox, outbox=spool.outbox, peer=spool.peer)
    except DiskFullError:
        if spool.volume.capacity_bytes is None:
            raise
        fleet.tell(f"{card.label} finds {where} full")
        return False
    except (PeerError, UsageError):
        fleet.look(card)
        is_member = probes.is_managed(card) and card not in fleet.stolen
        if is_member and (spool.peer is None or spool.peer in fleet.view(card).roster.members):
            raise
        fleet.tell(f"{card.label} is refused at {where}")
        return False
    counts = f"received {report['received']}, sent {report['sent']}, skipped {len(report['skipped'])}"
    fleet.tell(f"{card.label} syncs with {where}: {counts}")
    return True


def _sync_unreliably(fleet: Fleet, card: Card, spool: Spool) -> None:
    if fleet.chance.random() >= POWER_CUT_CHANCE:
        sync(fleet, card, spool)
        return
    before = fleet.last_seen[card.label]
    with fleet.world.power_cut_within(SYNC_FILE_STEPS + len(spool.volume.files()), card, spool.volume):
        _try_sync(fleet, card, spool)
    fleet.unsettled.add(card.label)
    _check_after(fleet, card, before, is_settled=False)
    envelopes.check_written(fleet, card, spool.volume)


def _look_after_exchange(fleet: Fleet, card: Card) -> None:
    fleet.look(card)
    if fleet.is_admin(card):
        fleet.reached_an_admin |= fleet.held(card)


def _check_after(fleet: Fleet, card: Card, before: Holding, is_settled: bool = True) -> None:
    _look_after_exchange(fleet, card)
    if is_settled:
        fleet.unsettled.discard(card.label)
    if card not in fleet.stolen and probes.is_managed(card):
        checks.lost_nothing(fleet, card, before)


def _has_what_they_share(fleet: Fleet, receiver: Card, sender: Card, offered: Marks, promise: str) -> None:
    """`offered` is what the sender held at the start. The two share a circle if both their rosters say so."""
    rosters, names = [fleet.view(card).roster for card in (sender, receiver)], {sender.name, receiver.name}
    if not all(names <= roster.members for roster in rosters):
        return
    shared = set.intersection(*(set(roster.roles(name)) for roster in rosters for name in names))
    for circle in (IN_ROSTER, *sorted(shared)):
        if missing := (offered & fleet.ops_in(sender, circle)) - fleet.held(receiver):
            raise BrokenPromiseError(promise, f"{receiver.label} lacks {len(missing)} of {sender.label}'s in {circle}")
