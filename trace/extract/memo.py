"""A cache whose hits cost no more than a dictionary's, for what is looked up once for every token."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Found = TypeVar("Found")


class Memo(dict[Key, Found]):
    """Fills itself from a function. When it is full it drops its newer half, since common words come early."""

    def __init__(self, find: Callable[[Key], Found], max_entries: int) -> None:
        super().__init__()
        self._find = find
        self._max_entries = max_entries

    def __missing__(self, key: Key) -> Found:
        if len(self) >= self._max_entries:
            while len(self) > self._max_entries // 2:
                self.popitem()
        found = self[key] = self._find(key)
        return found
