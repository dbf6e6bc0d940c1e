"""A token bucket for each client. It runs on a monotonic clock, since a device's wall clock may be set back."""

import math
from collections.abc import Callable

from cachetools import LRUCache

CLIENTS_MAX_COUNT = 10_000
_MINUTE_S = 60


class RateLimit:
    """Lets a client spend up to a minute's requests at once. Only the event loop's thread may use it."""

    def __init__(self, max_per_minute: int, clock: Callable[[], float]) -> None:
        self.max_per_minute = max_per_minute
        self._clock = clock
        self._buckets = LRUCache[str, tuple[float, float]](CLIENTS_MAX_COUNT)  # Tokens, and when they were counted.

    def take(self, client: str) -> int:
        """Spends a token. Returns 0 if the request may go ahead, else the seconds to wait."""
        now = self._clock()
        per_second = self.max_per_minute / _MINUTE_S
        tokens, then = self._buckets.get(client, (self.max_per_minute, now))
        tokens = min(tokens + (now - then) * per_second, self.max_per_minute)
        self._buckets[client] = (tokens - 1 if tokens >= 1 else tokens, now)
        return 0 if tokens >= 1 else math.ceil((1 - tokens) / per_second)
