"""The checks that each request passes before any route sees it: host, origin, key, rate and size."""

import ipaddress
import re
import socket
from collections.abc import Callable, Collection

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mnemule import Memory, StorageError
from mnemule.node.server.errors import reply_to
from mnemule.node.server.keys import ApiKey, KeyFile
from mnemule.node.server.rate import RateLimit
from mnemule.node.server.sandboxes import caller_for
from mnemule.node.server.settings import Settings

BAD_KEYS_MAX_PER_MINUTE = 60
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Guard:
    """Checks each request. Every path not named as public needs a key, so no new route is open by mistake."""

    def __init__(
        self,
        app: ASGIApp,
        memory: Memory,
        keys: KeyFile,
        settings: Settings,
        public_paths: Collection[str],
        clock: Callable[[], float],
    ) -> None:
        self._app = app
        self._memory = memory
        self._keys = keys
        self._settings = settings
        self._public_paths = public_paths
        self._key_rate = RateLimit(settings.rate_max_per_minute, clock)
        self._bad_key_rate = RateLimit(BAD_KEYS_MAX_PER_MINUTE, clock)
        self._on_network = not is_loopback(settings.host)
        machine = socket.gethostname().lower()
        own_names = (settings.host.lower(), machine, f"{machine}.local") if self._on_network else ()
        self._names = {*settings.allowed_hosts, *own_names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            self._check_host(request.headers)
            await self._check_origin(request.headers)
            if scope["path"] not in self._public_paths:
                key = request.state.key = await self._admit(request)
                request.state.caller = caller_for(self._memory, self._keys, key)
                receive = _replay(await self._body(request), receive)
        except (HTTPException, StorageError) as error:
            return await reply_to(request, error)(scope, receive, send)
        except ClientDisconnect:
            return None
        return await self._app(scope, receive, send)

    def _check_host(self, headers: Headers) -> None:
        """Refuses a host name that is not ours. A web page can point its own name here, but not a bare address."""
        match = _HOST_HEADER.fullmatch(headers.get("host", "").lower())
        host = match[1] or match[2] if match else ""
        if not (is_loopback(host) or host in self._names or (self._on_network and _address(host))):
            raise HTTPException(421, f"this server doesn't go by the name {host!r:.80}; see `serve --allow-host`")

    async def _check_origin(self, headers: Headers) -> None:
        host, origin = headers["host"].lower(), headers.get("origin")
        allowed = (f"http://{host}", f"https://{host}", *self._settings.allowed_origins)
        if origin is not None and origin.lower() not in allowed:
            # Without its name: anyone can send one, and each would be an entry of its own.
            await run_in_threadpool(self._memory.record_denial, "a request from a page whose origin is not allowed")
            raise HTTPException(403, f"pages from {origin!r:.80} may not call this server; see `serve --allow-origin`")

    async def _admit(self, request: Request) -> ApiKey:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        secret = request.headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")
        # Bad keys have a budget of their own, so they never lock out a good one from the same address.
        if key := self._keys.find(secret):
            _spend(self._key_rate, key.sha256)
            return key
        _spend(self._bad_key_rate, request.client.host if request.client else "")
        if revoked := self._keys.find_revoked(secret):
            denial = f"a request with the revoked API key {revoked.name!r}"
            await run_in_threadpool(self._memory.record_denial, denial, user_id=revoked.user_id)
        problem = "that API key is unknown or revoked" if secret else "send an API key, as X-API-Key or a Bearer token"
        raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})

    async def _body(self, request: Request) -> bytes:
        limit, declared = self._settings.body_max_bytes, request.headers.get("content-length", "")
        too_large = HTTPException(413, f"the body is over the limit of {limit:,} bytes; see `serve --max-body`")
        if declared.isdecimal() and int(declared) > limit:
            raise too_large
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
        return bytes(body)


def _spend(limit: RateLimit, client: str) -> None:
    if wait_s := limit.take(client):
        detail = f"over the limit of {limit.max_per_minute:,} requests a minute"
        raise HTTPException(429, detail, {"Retry-After": str(wait_s)})


def _replay(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replayed() -> Message:
        return waiting.pop() if waiting else await receive()

    return replayed
