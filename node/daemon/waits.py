"""Waiting for blocking work, in ways that a stop can cut short."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

import anyio
import anyio.lowlevel
import anyio.to_thread

from mnemule.crdt.errors import MnemuleError

T = TypeVar("T")

# What ends one round on one link. Anything else is a bug, and ends the daemon.
LINK_ERRORS = (MnemuleError, OSError)


async def first_of(*waits: Callable[[], Awaitable[object]]) -> None:
    """Waits until the first of them returns, and cancels the rest."""
    errors: list[Exception] = []

    async def run(wait: Callable[[], Awaitable[object]]) -> None:
        try:
            await wait()
        except LINK_ERRORS as error:  # Raised from here, it would arrive wrapped in a group.
            errors.append(error)
        tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        for wait in waits:
            tasks.start_soon(run, wait)
    await anyio.lowlevel.checkpoint()
    if errors:
        raise errors[0]


async def in_thread(work: Callable[[], T]) -> T:
    """Runs `work` in a thread. A cancelled caller waits for it, as it may be using the store, but sees no error."""
    try:
        return await anyio.to_thread.run_sync(work)
    except LINK_ERRORS:
        await anyio.lowlevel.checkpoint()
        raise


async def detached(work: Callable[[], T]) -> T:
    """Runs `work` in a thread that nothing waits for after a cancellation. The process waits for anyio's at exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except LINK_ERRORS as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def on_link(link: socket.socket, work: Callable[[], T], grace_s: float = 0) -> T:
    """Runs `work` in a thread. An error cuts the link. So does a cancellation, after `grace_s`, to wake the thread."""
    results: list[T] = []
    ended = anyio.Event()

    async def run() -> None:
        try:
            results.append(await in_thread(work))
        finally:
            ended.set()

    async def cut_if_cancelled() -> None:
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.move_on_after(grace_s, shield=True):
                await ended.wait()
            if not results:
                cut(link)

    await first_of(run, cut_if_cancelled)
    return results[0]


def cut(link: socket.socket) -> None:
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
