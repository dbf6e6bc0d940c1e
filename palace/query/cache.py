"""Remembers the first hits of recent queries. Each view has a cache of its own, so any write empties it."""

import itertools
import threading
from collections.abc import Callable, Hashable, Iterator

from mnemule.palace.query.hit import Hit

CACHE_MAX_QUERIES = 64
CACHE_MAX_HITS = 64

_Known = list[Hit | None]  # As far as a caller has read. None marks the end.


class QueryCache:
    def __init__(self) -> None:
        self._known: dict[Hashable, _Known] = {}  # The one that was used longest ago is first.
        self._lock = threading.Lock()

    def hits(self, key: Hashable, rank: Callable[[], Iterator[Hit]]) -> Iterator[Hit]:
        """Returns what `rank` yields, from memory where it can.

        `key` must hold all that decides it, besides the view.
        """
        if known := self._known.get(key):
            self._keep(key, known)
            return self._replay(key, known[:], rank)
        return self._record(key, rank())

    def _replay(self, key: Hashable, known: _Known, rank: Callable[[], Iterator[Hit]]) -> Iterator[Hit]:
        for hit in known:
            if hit is None:
                return
            yield hit
        yield from itertools.islice(self._record(key, rank()), len(known), None)

    def _record(self, key: Hashable, hits: Iterator[Hit]) -> Iterator[Hit]:
        known: _Known = []
        self._keep(key, known)
        for hit in itertools.islice(hits, CACHE_MAX_HITS):
            known.append(hit)
            yield hit
        if len(known) < CACHE_MAX_HITS:
            known.append(None)
        yield from hits

    def _keep(self, key: Hashable, known: _Known) -> None:
        with self._lock:
            self._known.pop(key, None)
            self._known[key] = known
            if len(self._known) > CACHE_MAX_QUERIES:
                del self._known[next(iter(self._known))]
