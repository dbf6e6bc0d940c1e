"""The daemon's main loop: every link is a task of its own, and a signal ends them all."""

import asyncio
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager

import anyio
import anyio.to_thread

from mnemule.crdt.errors import MnemuleError
from mnemule.node.base.heap import keep_heap_small
from mnemule.node.core.node import Node
from mnemule.node.daemon import log
from mnemule.node.daemon.board import Board, show_progress
from mnemule.node.daemon.caller import Caller
from mnemule.node.daemon.intervals import FINISH_WITHIN_S, LEAVE_WITHIN_S
from mnemule.node.daemon.listener import Listener
from mnemule.node.daemon.pulse import Pulse
from mnemule.node.daemon.settings import Settings
from mnemule.node.daemon.spools import SpoolLink
from mnemule.node.daemon.sticks import Sticks
from mnemule.node.daemon.upkeep import Upkeep
from mnemule.node.daemon.waits import LINK_ERRORS, in_thread
from mnemule.node.fleet.exchanges import peer_name
from mnemule.transport import tcp

Job = Callable[[], Coroutine[None, None, None]]


class StoppedError(MnemuleError):
    """Ends a long sync or indexing run between two of its steps."""


class Daemon:
    """Runs the links. It takes over the node's progress callback, which is where long work can be stopped."""

    def __init__(
        self, node: Node, settings: Settings, new_loop: Callable[[], asyncio.AbstractEventLoop] = asyncio.new_event_loop
    ) -> None:
        """Prepares the daemon. Its timers go by the clock of the event loop that `new_loop` makes."""
        self._node = node
        self._new_loop = new_loop
        self._settings = settings
        self._stop_at = math.inf
        self.board = Board()
        node.device.progress = self._on_progress

    def run(self, beside: Job | None = None) -> None:
        """Runs until SIGTERM or SIGINT. A job `beside` the links is cancelled with them, and its end ends them."""
        keep_heap_small()
        for route in self._settings.routes:
            peer_name(self._node, route.peer)
        with ExitStack() as stack:
            address = self._settings.listen
            server = stack.enter_context(tcp.listen(address)) if address else None
            anyio.run(self._serve, server, beside, backend_options={"loop_factory": self._new_loop})
        log.say("Stopped.")

    async def _serve(self, server: socket.socket | None, beside: Job | None) -> None:
        # Each kind of link caps its own threads. Under a shared cap, dead peers could starve the living.
        anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf
        jobs = self._jobs(server)
        with _stop_signals() as stop:
            log.say(f"Node {self._node.store.identity().name} is running.")
            if server:
                log.say(f"Listening on {tcp.Address(*server.getsockname()[:2])}")
            async with anyio.create_task_group() as tasks:
                for job in jobs:
                    tasks.start_soon(job)
                if beside:
                    tasks.start_soon(_then_stop, beside, stop)
                await stop.wait()
                self._begin_stopping()
                tasks.cancel_scope.cancel()

    def _jobs(self, server: socket.socket | None) -> list[Job]:
        node, board, settings = self._node, self.board, self._settings
        pulse = Pulse(node)
        return [
            self._settle,
            pulse.follow,
            *([Upkeep(node, pulse, settings).follow] if settings.consolidate or any(settings.retain) else []),
            *(SpoolLink(node, pulse, board, route, settings.interval_s).follow for route in settings.routes),
            *(Caller(node, pulse, board, address, settings.interval_s).follow for address in settings.connect),
            *([Sticks(node, pulse, board, settings).follow] if settings.sticks else []),
            *([Listener(node, pulse, server).follow] if server else []),
        ]

    async def _settle(self) -> None:
        """Finishes any indexing or erasing that the last stop cut short."""
        try:
            await in_thread(self._node.log.settle)
        except LINK_ERRORS as error:
            log.say(f"Can't bring the store up to date: {error}")

    def _on_progress(self, task: str, done: int, total: int) -> None:
        show_progress(task, done, total)
        if time.monotonic() >= self._stop_at:
            raise StoppedError("the daemon is stopping")

    def _begin_stopping(self) -> None:
        self._stop_at = time.monotonic() + FINISH_WITHIN_S
        timer = threading.Timer(LEAVE_WITHIN_S, _leave_now)
        timer.daemon = True
        timer.start()
        log.say("Stopping.")


async def _then_stop(job: Job, stop: asyncio.Event) -> None:
    await job()
    stop.set()


@contextmanager
def _stop_signals() -> Iterator[asyncio.Event]:
    """Gives an event that SIGTERM or SIGINT sets. asyncio's own signal handlers don't exist on Windows."""
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT):
            before = signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
            stack.callback(signal.signal, number, before)
        yield stop


def _leave_now() -> None:
    """Ends the process, whose threads may hang on a dead mount or a lock. Stores and spools survive a kill."""
    log.say("Stopped, without waiting any longer for a sync.")
    os._exit(0)
