"""Calling one TCP peer whenever either side has something new."""

import math
import socket
from functools import partial

import anyio

from mnemule.node.core.node import Node
from mnemule.node.daemon import log
from mnemule.node.daemon.board import Board, Entry
from mnemule.node.daemon.causes import cause_of
from mnemule.node.daemon.intervals import FINISH_WITHIN_S, LOOK_EVERY_S, REFRESH_EVERY_S, Backoff
from mnemule.node.daemon.pulse import Pulse
from mnemule.node.daemon.waits import LINK_ERRORS, detached, first_of, in_thread, on_link
from mnemule.node.fleet import links
from mnemule.node.fleet.keys import usable_keyring
from mnemule.transport import tcp
from mnemule.transport.reports import SyncReport
from mnemule.transport.retirement import OldKeyError
from mnemule.transport.tcp import Address, Question


async def hold_session(node: Node, link: socket.socket, where: object, opening: bytes | None = None) -> SyncReport:
    def talk() -> SyncReport:
        usable_keyring(node)
        with node.log.exchanging() as endpoint:
            name = links.talk(endpoint, link, opening)
        log.say_moved(f"{name} at {where}", endpoint.report)
        return endpoint.report

    # The peer can't tell a stop in mid-session from a fault.
    return await on_link(link, talk, FINISH_WITHIN_S)


class Caller:
    def __init__(self, node: Node, pulse: Pulse, board: Board, address: Address, interval_s: float) -> None:
        self._node = node
        self._pulse = pulse
        self._board = board
        self._entry = Entry("peer", address.host)
        self._requests_served = board.requests
        self._address = address
        self._hold_s = min(math.ceil(interval_s), tcp.HOLD_MAX_S)
        self._backoff = Backoff(interval_s)
        self._trouble = log.Once()

    async def follow(self) -> None:
        self._board.add(self._entry)
        while True:
            try:
                await self._keep_up()
            except LINK_ERRORS as error:
                where = "" if str(self._address) in str(error) else f"{self._address}: "
                self._trouble.say(f"Will keep trying: {where}{error}")
                self._entry.enter("failed", cause_of(error), str(error))
                with anyio.move_on_after(self._backoff.next_delay_s()):
                    await self._sync_requested()

    async def _keep_up(self) -> None:
        states = None
        while True:
            await self._call()
            ours = await self._pulse.refresh()
            theirs = await self._ask(Question(ours, 0))
            self._backoff.reset()
            self._trouble.clear(f"{self._address} works again.")
            before, states = states, (ours, theirs)
            # Unequal states mean a write since the session, unless a second session has changed neither.
            if ours == theirs or states == before:
                with anyio.move_on_after(REFRESH_EVERY_S):
                    await first_of(
                        partial(self._pulse.leaves, ours), partial(self._peer_leaves, theirs), self._sync_requested
                    )
            await anyio.sleep(LOOK_EVERY_S)

    async def _sync_requested(self) -> None:
        while self._requests_served == self._board.requests:
            await anyio.sleep(LOOK_EVERY_S)

    async def _call(self) -> None:
        self._requests_served = self._board.requests
        keyring = await in_thread(partial(usable_keyring, self._node))
        try:
            with self._entry.syncing(), await self._connect() as link:
                self._entry.count(await hold_session(self._node, link, self._address))
            self._entry.enter("synced")
        except OldKeyError as error:
            await detached(
                partial(tcp.tell_of_rotation, keyring, self._node.device.host.random, self._address, error.key)
            )
            raise

    async def _peer_leaves(self, state: bytes) -> None:
        while await self._ask(Question(state, self._hold_s)) == state:
            await anyio.sleep(LOOK_EVERY_S)

    async def _ask(self, question: Question) -> bytes:
        with await self._connect() as link:
            return await on_link(link, lambda: links.ask(self._node, link, question))

    async def _connect(self) -> socket.socket:
        # A name lookup can't be cut short, and doesn't touch the store, so a stop leaves it behind.
        return await detached(partial(tcp.connect, self._address))
