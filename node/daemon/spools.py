"""Syncing with one spool whenever its files or the store have changed."""

import asyncio
import math
from functools import partial

import anyio

from mnemule.node.core.node import Node
from mnemule.node.daemon import log, watcher
from mnemule.node.daemon.board import Board, Entry
from mnemule.node.daemon.causes import cause_of
from mnemule.node.daemon.intervals import LOOK_EVERY_S, REFRESH_EVERY_S, Backoff
from mnemule.node.daemon.pinned import PinnedFiles
from mnemule.node.daemon.pulse import Pulse, state_of
from mnemule.node.daemon.settings import Route
from mnemule.node.daemon.waits import LINK_ERRORS, in_thread
from mnemule.node.daemon.watcher import Listing, Place
from mnemule.node.fleet import exchanges
from mnemule.spool.exchange import READ_ONLY_REASON
from mnemule.transport.reports import Skipped

# A pass that wrote something is followed by one that should find nothing to do.
ROUND_MAX_PASSES = 2
SKIPPED_MAX_LINES = 10


class SpoolLink:
    def __init__(self, node: Node, pulse: Pulse, board: Board, route: Route, interval_s: float) -> None:
        self._node = node
        self._pulse = pulse
        self._board = board
        self._entry = Entry("folder", route.peer or route.outbox.name)
        self._requests_served = board.requests
        self._route = route
        self._interval_s = interval_s
        self._backoff = Backoff(interval_s)
        self._trouble = log.Once()
        self._watch_trouble = log.Once()
        self._skipped: list[Skipped] = []
        # The files and the store's state as the last pass found them, so that what came during it counts as new.
        self._synced: tuple[Listing, bytes] | None = None
        self._visiting: frozenset[Place] = frozenset()
        self._stirred = False
        self._now = asyncio.get_running_loop().time  # Unlike anyio's, it can be read from a thread.
        self._look_at = self._refresh_at = self._retry_at = -math.inf

    async def follow(self) -> None:
        self._board.add(self._entry)
        while True:
            await self.visit(await self.places())

    async def places(self) -> frozenset[Place]:
        return await in_thread(lambda: watcher.places(self._route))

    async def visit(self, folders: frozenset[Place]) -> None:
        """Syncs as needed, until one of the folders is made, removed, replaced or mounted over."""
        stop = anyio.Event()
        self._visiting = folders
        self._synced = None
        self._retry_at = -math.inf
        async with anyio.create_task_group() as tasks:
            if paths := watcher.present(folders):
                tasks.start_soon(watcher.watch, paths, self._stir, stop, self._watch_trouble)
            try:
                while folders == await self.places():
                    self._heed_request()
                    if self._is_due():
                        await self._try_round()
                    await anyio.sleep(LOOK_EVERY_S)
            finally:
                stop.set()

    async def round(self) -> None:
        if await in_thread(self._has_news):
            await in_thread(self._sync)

    def _stir(self) -> None:
        self._stirred = True

    def _heed_request(self) -> None:
        """Makes a sync due if one was asked for, whether or not anything seems to have changed."""
        if self._requests_served != self._board.requests:
            self._requests_served = self._board.requests
            self._synced = None
            self._retry_at = -math.inf

    def _is_due(self) -> bool:
        now = self._now()
        stale = self._synced is None or self._synced[1] != self._pulse.state
        return now >= self._retry_at and (stale or self._stirred or now >= self._look_at)

    async def _try_round(self) -> None:
        self._stirred = False
        try:
            await self.round()
        except LINK_ERRORS as error:
            self._synced = None
            self._retry_at = self._now() + self._backoff.next_delay_s()
            self._trouble.say(f"Will keep trying: {error}")
            await in_thread(partial(self._show_failure, error))
        else:
            self._look_at = self._now() + self._interval_s
            self._backoff.reset()
            self._trouble.clear(f"{self._route} works again.")

    def _show_failure(self, error: Exception) -> None:
        self._entry.enter("failed", cause_of(error, self._route.outbox), str(error))

    def _sight(self) -> tuple[Listing, bytes]:
        return watcher.listing(self._route), state_of(self._node)

    def _has_news(self) -> bool:
        return self._now() >= self._refresh_at or self._sight() != self._synced

    def _check_ground(self) -> None:
        """Raises if a stick has been pulled. Every sync checks for itself that its spool is mounted."""

    def _sync(self) -> None:
        with self._entry.syncing():
            self._run_passes()
        if self._is_read_only():
            self._entry.enter("failed", "read_only")
        else:
            self._entry.enter("synced")

    def _is_read_only(self) -> bool:
        return any(entry["reason"] == READ_ONLY_REASON for entry in self._skipped)

    def _run_passes(self) -> None:
        for _ in range(ROUND_MAX_PASSES):
            files = PinnedFiles(self._route.inbox, self._route.outbox)
            self._check_ground()
            sight = self._sight()
            report = exchanges.with_spool(self._node, files, *self._route)
            self._synced = sight
            self._entry.count(report)
            log.say_moved(self._route, report)
            self._say_skipped(report["skipped"])
            if self._sight() == sight:
                break
        self._check_ground()
        self._refresh_at = self._now() + self._rest_s()

    def _rest_s(self) -> float:
        # A skipped file may become readable with no change to its size or time.
        return self._interval_s if self._skipped else REFRESH_EVERY_S

    def _say_skipped(self, skipped: list[Skipped]) -> None:
        known = {entry["file"] for entry in self._skipped}
        new = [entry for entry in skipped if entry["file"] not in known]
        for entry in new[:SKIPPED_MAX_LINES]:
            log.say(f"Skipped {entry['file']}: {entry['reason']}")
        if len(new) > SKIPPED_MAX_LINES:
            log.say(f"Skipped {len(new) - SKIPPED_MAX_LINES:,} more in {self._route}.")
        self._skipped = skipped
