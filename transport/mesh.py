"""Links between nodes of one process. They carry the same envelopes as a stick or TCP."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from mnemule.crdt.circles import ROSTER
from mnemule.crdt.errors import PeerError
from mnemule.crdt.roster import Member
from mnemule.transport import member_link
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.member_endpoint import MemberEndpoint
from mnemule.transport.open_letters import OpenEndpoint
from mnemule.transport.retirement import NOW_MANAGED, Notice, OldKeyError, RetiredKeyError, heed
from mnemule.transport.session import Session

# What becomes of the envelopes of one turn on their way. The simulator loses, repeats and reorders them.
Wire = Callable[[Iterable[bytes]], Iterable[bytes]]


def converse(caller: Endpoint, answerer: Endpoint, wire: Wire = iter) -> None:
    """Syncs two nodes, until they are done or nothing more is on its way."""
    if isinstance(caller, MemberEndpoint) and isinstance(answerer, MemberEndpoint):
        _converse_as_members(caller, answerer, wire)
    elif isinstance(caller, MemberEndpoint) or isinstance(answerer, MemberEndpoint):
        _refuse_open_node(caller, answerer)
    else:
        _pass_on_rotation(caller, answerer)
        _hold_session(caller, answerer, wire)


def _hold_session(caller: Endpoint, answerer: Endpoint, wire: Wire) -> None:
    speaker, listener = Session(caller), Session(answerer)
    in_flight = deque([(listener, speaker, speaker.open())])
    while in_flight:
        listener, speaker, envelopes = in_flight.popleft()
        for data in wire(envelopes):
            if not listener.done:
                answer = listener.receive(data)
                if (first := next(answer, None)) is not None:
                    in_flight.append((speaker, listener, itertools.chain([first], answer)))


def _converse_as_members(caller: MemberEndpoint, answerer: MemberEndpoint, wire: Wire) -> None:
    if caller.member_seal.root != answerer.member_seal.root:
        raise PeerError("the other device is a member of another managed fleet")
    pairs = ((caller, answerer), (answerer, caller))
    for one, other in pairs:
        if not _as_known(one, other) and not _as_known(other, one):
            for data in wire([member_link.decrees(one)]):
                OpenEndpoint(other).take_letter(data)
    for one, other in pairs:
        if (known := _as_known(one, other)) and not _as_known(other, one):
            for data in wire(member_link.introduction(one, known)):
                member_link.take_parcel(other, data, [ROSTER])
    callers_peer, answerers_peer = _peers(caller, answerer)
    _hold_session(caller.in_circle(ROSTER, callers_peer), answerer.in_circle(ROSTER, answerers_peer), wire)
    callers_peer, answerers_peer = _peers(caller, answerer)
    if caller.holdings.roster().size != answerer.holdings.roster().size:
        return  # The wire lost a part of the roster.
    for circle in caller.shared_with(callers_peer):
        _hold_session(caller.in_circle(circle, callers_peer), answerer.in_circle(circle, answerers_peer), wire)
    for (one, other), peer in zip(pairs, (callers_peer, answerers_peer), strict=True):
        for data in wire(member_link.handover(one, peer)):
            member_link.take_parcel(other, data, other.holdings.circles())


def _as_known(one: MemberEndpoint, other: MemberEndpoint) -> Member | None:
    """Returns the second device, if the first takes it for a member."""
    member = one.holdings.roster().members.get(other.member_seal.device.public)
    return member if member and member.is_active else None


def _peers(caller: MemberEndpoint, answerer: MemberEndpoint) -> tuple[Member, Member]:
    callers_peer, answerers_peer = _as_known(caller, answerer), _as_known(answerer, caller)
    if callers_peer and answerers_peer:
        return callers_peer, answerers_peer
    if callers_peer:
        raise PeerError(member_link.REFUSED)
    raise PeerError(member_link.NOT_A_MEMBER if answerers_peer else member_link.STRANGERS)


def _refuse_open_node(caller: Endpoint, answerer: Endpoint) -> None:
    """Raises, after telling the open one of the two if it is its own fleet that has become managed."""
    if isinstance(answerer, MemberEndpoint):
        if caller.keyring.current in answerer.keyring.keys:
            heed(caller.replica, caller.keyring.current, Notice(NOW_MANAGED))
        raise PeerError("the other node is a member of a managed fleet that this one has not been admitted to")
    if answerer.keyring.current in caller.keyring.keys:
        with suppress(RetiredKeyError):
            heed(answerer.replica, answerer.keyring.current, Notice(NOW_MANAGED))
    raise PeerError("the other node is not a member of this managed fleet")


def _pass_on_rotation(caller: Endpoint, answerer: Endpoint) -> None:
    """If one of the two has retired the other's key, tells that node so and raises."""
    callers_key, answerers_key = caller.keyring.current, answerer.keyring.current
    if callers_key in answerer.keyring.retired:
        heed(caller.replica, callers_key, Notice(answerers_key.id))
    if answerers_key in caller.keyring.retired:
        with suppress(RetiredKeyError):
            heed(answerer.replica, answerers_key, Notice(callers_key.id))
        raise OldKeyError(answerers_key)
