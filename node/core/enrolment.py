"""A store as a member of a managed fleet: becoming one, syncing as one, and the upkeep that comes with it."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from mnemule.crdt.circles import MAIN
from mnemule.crdt.errors import StorageError, UsageError
from mnemule.crdt.runs import Run
from mnemule.node.base.home import Home
from mnemule.node.core.device import Device
from mnemule.node.core.holdings import Holdings
from mnemule.trace.db.environment import plain_errors
from mnemule.trace.log.membership import Membership
from mnemule.trace.store import Store
from mnemule.trace.write import duties
from mnemule.trace.write.departures import depart
from mnemule.trace.write.enforcement import DEPARTURE_DUE
from mnemule.trace.write.writer import Writer
from mnemule.transport.circle_envelope import Seal
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.keys import FleetKey, Keyring
from mnemule.transport.member_endpoint import MemberEndpoint
from mnemule.transport.member_keys import DeviceKey, fleet_tag

logger = logging.getLogger("mnemule")


def enrol(store: Store, home: Home, membership: Membership, roster: list[Run], work: Callable[[Writer], None]) -> None:
    """Makes the store a managed one, with these roster ops and what `work` writes.

    The format file changes first, so that no earlier release ever opens a managed store.
    """
    with plain_errors(home.folder):
        home.stamp(is_managed=True)
    try:
        store.enrol(membership, roster, work)
    except StorageError:
        with suppress(StorageError, OSError):
            home.stamp(is_managed=store.membership() is not None)
        raise
    _file_membership(home, membership)


def match_membership(store: Store, home: Home) -> None:
    """Makes the store and its file `device` agree, as they may not after damage, a copy or a power cut."""
    stored, filed = store.membership(), home.membership()
    if filed and filed != stored:
        enrol(store, home, filed, [], lambda _: None)
    elif stored and not filed:
        _file_membership(home, stored)


def _file_membership(home: Home, membership: Membership) -> None:
    """Writes the spare copy. The store has the membership already, so a failure is only a warning."""
    try:
        with plain_errors(home.folder):
            home.save_membership(membership)
            home.stamp()
    except StorageError as error:
        logger.warning("The file `device` will be written when the store is next opened: %s", error)


def endpoint_of(store: Store, device: Device) -> Endpoint:
    """Returns a store's end of one exchange, in an open or a managed fleet."""
    keyring, random = device.home.keyring(), device.host.random
    membership = store.membership()
    if membership is None:
        return Endpoint(store, keyring, random, device.progress, lambda: _require_still_open(store, keyring))
    seal = Seal(DeviceKey(membership.secret), membership.root)
    tagged = replace(keyring, managed_tag=fleet_tag(membership.root))
    return MemberEndpoint(store, tagged, random, device.progress, Holdings(store), seal)


def _require_still_open(store: Store, keyring: Keyring) -> None:
    if keyring.managed_tag or store.membership():
        raise UsageError("this node's fleet has just become managed; open its store and sync again")


def leave_circles(store: Store, device: Device) -> None:
    """Removes what can go of the circles that this device is no longer in."""
    if not store.recall(DEPARTURE_DUE):
        return
    store.write(depart)
    seating, home = store.seating(), device.home
    if seating and seating.is_active and MAIN not in seating.seats:
        with home.lock("keys"):  # The key of the open days would open the old sticks of `main`.
            if home.fleet_keys()[0].fleet == Holdings(store).roster().main_fleet:
                home.save(Keyring(FleetKey.generate(device.host.random)))


def has_duties(store: Store) -> bool:
    """Whether a member has something to confirm, and may: no file of its store has erased text."""
    with store.read() as views:
        is_due = duties.has_duties(views)
    return is_due and not store.scrub_due()
