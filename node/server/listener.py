"""Opening the server's socket, and serving on it until told to stop."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import anyio
import uvicorn

from mnemule import Memory, MnemuleError, UsageError
from mnemule.node.base.extras import how_to_install
from mnemule.node.base.heap import keep_heap_small
from mnemule.node.base.wording import say
from mnemule.node.daemon.loop import Daemon
from mnemule.node.server.app import HAS_MCP, create_app
from mnemule.node.server.guard import is_loopback
from mnemule.node.server.keys import KeyFile
from mnemule.node.server.settings import Settings

SHUTDOWN_MAX_S = 10


def run(memory: Memory, keys: KeyFile, settings: Settings, daemon: Daemon | None = None) -> None:
    """Serves until SIGTERM or SIGINT, with the daemon's links running beside it if there is one."""
    keep_heap_small()
    config = uvicorn.Config(
        create_app(memory, keys, settings, board=daemon.board if daemon else None),
        # An access log would hold user ids and entity names, beyond the reach of an erasure.
        access_log=False,
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_MAX_S,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise UsageError(f"--tls-cert and --tls-key must be a PEM certificate and its key: {error}") from None
    with _listen(settings) as listener, suppress(KeyboardInterrupt):
        server = uvicorn.Server(config)
        announce = partial(_announce, keys, settings, listener.getsockname()[1])
        if daemon is None:
            announce()
            server.run([listener])
        else:
            daemon.run(beside=partial(_serve_in_thread, server, listener, announce))


async def _serve_in_thread(server: uvicorn.Server, listener: socket.socket, announce: Callable[[], None]) -> None:
    """Serves until cancelled. In a thread, the server has a pool of workers of its own, and takes over no signal."""
    announce()
    with ThreadPoolExecutor(1) as thread:
        serving = asyncio.wrap_future(thread.submit(server.run, [listener]))
        try:
            await asyncio.shield(serving)
        finally:
            server.should_exit = True
            with anyio.CancelScope(shield=True):
                await serving


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise MnemuleError(f"can't listen on {settings.host}, port {settings.port}: {error.strerror}") from error
    # asyncio leaves Nagle's algorithm on for a socket made like this, and each reply would then wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(keys: KeyFile, settings: Settings, port: int) -> None:
    has_key = any(not key.revoked_at for key in keys.read())
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"{'https' if settings.tls_cert else 'http'}://{host}:{port}"
    say(f"Serving the console and REST at {url}")
    say(f"MCP is at {url}/mcp" if HAS_MCP else f"MCP is off. {how_to_install('mcp')}")
    if not has_key:
        say("There is no API key yet. Make one, with no restart: mnemule api-key create NAME --role admin")
    if not is_loopback(settings.host) and not settings.tls_cert:
        say("Warning: keys and notes cross the network in clear. Use --tls-cert, or a proxy that has TLS.")
