"""Noticing that the store has changed, whichever link or process changed it."""

from functools import partial

import anyio
from blake3 import blake3

from mnemule.crdt.opset import Stretch
from mnemule.node.core.node import Node
from mnemule.node.daemon.intervals import LOOK_EVERY_S
from mnemule.node.daemon.log import Once
from mnemule.node.daemon.waits import LINK_ERRORS, in_thread
from mnemule.trace.log.op_log import WANTED, Log

STATE_BYTES = 16


def state_of(node: Node) -> bytes:
    """Returns a hash that is equal on nodes with nothing to send each other. Bookkeeping doesn't change it."""
    with node.store.read() as views:
        # It is asked for several times a second, and a large fleet has thousands of chains.
        digest, wanted = views.log.tables.remembered("held and wanted", partial(_held_and_wanted, views.log))
    parts = digest, wanted, node.home.fleet_keys()[0].id
    return blake3(repr(parts).encode()).digest(STATE_BYTES)


def _held_and_wanted(log: Log) -> tuple[str, list[Stretch]]:
    return log.chains.digest(), list(log.marked(WANTED))


class Pulse:
    """Follows the store's state by polling, which costs less than sorting out the events of its files."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._looking = anyio.Lock()
        self._changed = anyio.Event()
        self.state = state_of(node)

    async def follow(self) -> None:
        trouble = Once()
        while True:
            await anyio.sleep(LOOK_EVERY_S)
            try:
                await self.refresh()
            except LINK_ERRORS as error:
                trouble.say(f"Can't read the store: {error}")
            else:
                trouble.clear("The store can be read again.")

    async def refresh(self) -> bytes:
        async with self._looking:
            state = await in_thread(lambda: state_of(self._node))
            if state != self.state:
                self.state = state
                self._changed.set()
                self._changed = anyio.Event()
        return state

    async def leaves(self, state: bytes) -> None:
        """Waits until the store's state differs from this one."""
        while self.state == state:
            await self._changed.wait()
