"""An open node: a device, its log, and the policy of whoever opened them."""

import copy
from collections.abc import Callable
from typing import Any, TypeVar

from mnemule.crdt.sight import Sight
from mnemule.node import core
from mnemule.node.base.home import checked_name
from mnemule.node.core.device import Device
from mnemule.node.core.index_settings import IndexChoices
from mnemule.node.core.open_log import OpenLog
from mnemule.node.core.policy import Policy
from mnemule.trace.write.writer import Writer
from mnemule.transport.keys import FleetKey

T = TypeVar("T")


class Node:
    """Opens the store in a device's folder, or makes it with this name and fleet key."""

    def __init__(
        self, device: Device, *, name: str | None, key: str | None, durable: bool, index: IndexChoices
    ) -> None:
        name = None if name is None else checked_name(name)
        device.set_up(name, None if key is None else FleetKey.parse(key))
        self.device = device
        self.log = OpenLog(device, durable)
        self.policy = Policy()
        self._owns_log = True
        # Short names for the parts that nearly every call uses.
        self.home = device.home
        self.store = self.log.store
        # A plugin's encoder may be denied something as the index opens.
        if not self.home.read_only:
            device.on_denial = lambda what: core.audit_trail.record_denial(self, what)
        self.log.start(index, name)

    def close(self) -> None:
        if self._owns_log:
            self.log.close()

    def with_policy(self, **changes: Any) -> "Node":
        """Returns this node under a changed policy. It shares the device and the log, and closes neither."""
        view = copy.copy(self)
        view.policy = self.policy._replace(**changes)
        view._owns_log = False
        return view

    def in_circle(self, circle: bytes | None) -> "Node":
        """Returns this node with its reads and writes narrowed to one circle, or widened to all for None."""
        if circle == self.store.circle:
            return self
        view = self.with_policy()
        view.store = self.store.in_circle(circle)
        return view

    def write(self, work: Callable[[Writer], T]) -> T:
        """Runs `work` in one transaction, perhaps more than once, and then brings the index up to date."""
        return self.log.write(work, self.store)

    def fleet(self) -> bytes:
        """Returns the fleet id under which new notes are written, which in a managed fleet says their circle."""
        seating = self.store.last_seating()
        if seating is None:
            return self.log.fleet()
        return seating.seats[seating.circle_for_new_notes(self.store.circle)].fleet

    def sight(self, agent_id: str | None = None, today: int | None = None) -> Sight:
        """Returns the rule for which notes this opener gets in a read that names `agent_id`."""
        return self.policy.sight(agent_id, today)
