"""Keeping resolved registers, and what else is dear to work out, between snapshots."""

import threading
from collections.abc import Hashable
from typing import Any, Protocol

from cachetools import LRUCache

CACHE_MAX_VERSIONS = 8_000
MEMOS_MAX = 8


class _Entry(Protocol):
    @property
    def size(self) -> int: ...


class RegisterCache:
    """An entry is used only while the ops under it are the same. Threads may share a cache."""

    def __init__(self) -> None:
        # A register that is longer than the whole cache counts as filling it, so that it is still kept.
        self._entries = LRUCache[Hashable, _Entry](
            CACHE_MAX_VERSIONS, getsizeof=lambda entry: min(entry.size, CACHE_MAX_VERSIONS)
        )
        self._memos = LRUCache[Hashable, tuple[Hashable, dict[Any, Any]]](MEMOS_MAX)
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: Hashable, entry: _Entry) -> None:
        with self._lock:
            self._entries[key] = entry

    def memo(self, topic: Hashable, state: Hashable) -> dict[Any, Any]:
        """Returns a dict for the caller's own results. It starts empty whenever `state` differs from last time."""
        with self._lock:
            known_state, memo = self._memos.get(topic, (None, {}))
            if known_state != state:
                memo = {}
                self._memos[topic] = state, memo
            return memo

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._memos.clear()
