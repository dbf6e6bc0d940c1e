"""What happens to every reply, refusals included: it gets its headers, and is counted."""

import time
import uuid
from collections.abc import Iterator
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mnemule import Memory

_HEADERS = {
    # Trusted types with no policy: the browser refuses to parse any string as markup, whatever a script does.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Erased text must not live on in a browser's or a proxy's cache.
    "Cache-Control": "no-store",
}
_STORE_GAUGES = {
    "notes": "Live notes.",
    "conflicts": "Values written concurrently and not yet settled.",
    "ops": "Changes in the log.",
    "damaged_ops": "Changes that don't match their hash.",
    "store_bytes": "Size of the store without its index.",
    "index_bytes": "Size of the search index.",
    "rewrite_pending": "1 while erased text is hidden but still on the disk.",
}


class _StoreCollector(Collector):
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status = self._memory.status()
        for name, figure in status.items():
            if name in _STORE_GAUGES and isinstance(figure, int):
                yield GaugeMetricFamily(f"mnemule_{name}", _STORE_GAUGES[name], figure)
        yield GaugeMetricFamily("mnemule_warnings", "Warnings that `status` shows.", len(status["warnings"]))
        behind = GaugeMetricFamily("mnemule_peer_behind_ops", "Changes held here that a peer lacks.", labels=["peer"])
        for peer in status["peers"]:
            if peer["behind"] is not None:
                behind.add_metric([peer["name"]], peer["behind"])
        yield behind


class Metrics:
    def __init__(self, memory: Memory) -> None:
        self._registry = registry = CollectorRegistry()
        registry.register(_StoreCollector(memory))
        ProcessCollector(registry=registry)
        self._requests = Counter("mnemule_http_requests", "Requests.", ["method", "route", "status"], registry=registry)
        self._seconds = Histogram("mnemule_http_request_seconds", "Time to answer.", ["route"], registry=registry)

    def count(self, scope: Scope, status: int, seconds: float) -> None:
        """Counts a request by its route's pattern, so that labels hold no ids and their number is bounded."""
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request_id = scope.setdefault("state", {})["request_id"] = uuid.uuid4().hex
        started, status = time.perf_counter(), 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({**_HEADERS, "X-Request-ID": request_id})
            await send(message)

        try:
            return await self._app(scope, receive, send_with_headers)
        finally:
            self._metrics.count(scope, status, time.perf_counter() - started)
