"""Answering TCP callers. Those who have yet to show the key are capped apart, so they can't crowd out the rest."""

import socket
from functools import partial

import anyio

from mnemule.crdt.errors import PeerError
from mnemule.node.core.node import Node
from mnemule.node.daemon import log
from mnemule.node.daemon.caller import hold_session
from mnemule.node.daemon.intervals import RETRY_FIRST_S
from mnemule.node.daemon.pulse import Pulse
from mnemule.node.daemon.waits import LINK_ERRORS, cut, first_of, on_link
from mnemule.node.fleet import links
from mnemule.transport.tcp import Question

STRANGERS_MAX_CONNECTIONS = 32
MEMBERS_MAX_CONNECTIONS = 256
SESSIONS_MAX_AT_ONCE = 16
# When all places for strangers are taken, the oldest makes way once it has had this long.
STRANGER_GRACE_S = 2.0
REPORT_AGAIN_AFTER_S = 3600.0
_ROOM_CHECK_EVERY_S = 0.02


class Listener:
    def __init__(self, node: Node, pulse: Pulse, server: socket.socket) -> None:
        self._node = node
        self._pulse = pulse
        self._server = server
        self._strangers: dict[socket.socket, float] = {}  # When each came, oldest first.
        self._members = 0
        self._sessions = anyio.Semaphore(SESSIONS_MAX_AT_ONCE)
        self._trouble = log.Once(REPORT_AGAIN_AFTER_S)

    async def follow(self) -> None:
        self._server.setblocking(False)
        async with anyio.create_task_group() as tasks:
            while True:
                await anyio.wait_readable(self._server)
                await self._make_room()
                try:
                    link, (host, *_) = self._server.accept()
                except (BlockingIOError, ConnectionError):
                    continue  # The caller has already left.
                except OSError as error:
                    self._trouble.say(f"Can't take a call: {error.strerror}")
                    await anyio.sleep(RETRY_FIRST_S)
                    continue
                self._strangers[link] = anyio.current_time()
                tasks.start_soon(self._serve, link, host)

    async def _make_room(self) -> None:
        while len(self._strangers) >= STRANGERS_MAX_CONNECTIONS:
            oldest, since = next(iter(self._strangers.items()))
            if anyio.current_time() - since >= STRANGER_GRACE_S:
                self._trouble.say(f"Over the limit of {STRANGERS_MAX_CONNECTIONS} silent callers: dropping the oldest.")
                del self._strangers[oldest]
                cut(oldest)
            else:
                await anyio.sleep(_ROOM_CHECK_EVERY_S)

    async def _serve(self, link: socket.socket, host: str) -> None:
        with link:
            try:
                if wish := await self._greeting(link):
                    await self._serve_member(link, host, wish)
            except LINK_ERRORS as error:
                self._trouble.say(f"A call from {host} failed: {error}")

    async def _greeting(self, link: socket.socket) -> bytes | Question | None:
        try:
            return await on_link(link, lambda: links.greeting(self._node, link))
        finally:
            self._strangers.pop(link, None)

    async def _serve_member(self, link: socket.socket, host: str, wish: bytes | Question) -> None:
        if self._members >= MEMBERS_MAX_CONNECTIONS:
            raise PeerError(f"over the limit of {MEMBERS_MAX_CONNECTIONS} connections")
        self._members += 1
        try:
            if isinstance(wish, Question):
                await self._answer(link, wish)
            else:
                async with self._sessions:
                    await hold_session(self._node, link, host, wish)
        finally:
            self._members -= 1

    async def _answer(self, link: socket.socket, question: Question) -> None:
        await self._pulse.refresh()
        with anyio.move_on_after(question.hold_s):
            # A caller has nothing more to say, so a readable link is one that it has closed.
            await first_of(partial(self._pulse.leaves, question.state), partial(anyio.wait_readable, link))
        state = self._pulse.state
        await on_link(link, lambda: links.answer(self._node, link, state))
