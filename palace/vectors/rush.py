"""Encodes the notes that one search needs most, when the backlog is too long to wait for."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from mnemule.palace.kernels.arrays import Floats
from mnemule.palace.source import Source
from mnemule.palace.text.pieces import pieces
from mnemule.palace.vectors.patience import SHORT_BACKLOG_MAX_ENTRIES, Patience
from mnemule.palace.vectors.space import Space

NOTE_MAX_PIECES = 3  # A longer note takes the time of many short ones, and has enough words to be found by.


class Rush(NamedTuple):
    """One search's chance to encode notes by itself. The vectors are not saved: the backlog still does that."""

    space: Space
    source: Source
    patience: Patience
    entries_behind: int

    def encode(self, keys: Iterable[int]) -> dict[int, Floats]:
        """Returns, by key, the vectors of as many of these notes as there is time for."""
        start, allowed = time.monotonic(), self.patience.allowance()
        found = {}
        for key in keys:
            if time.monotonic() - start >= allowed:
                break
            document = dict(self.source.changes(key, key + 1)).get(key)
            if document and 0 < len(texts := pieces(document.text)) <= NOTE_MAX_PIECES:
                found[key] = self.space.cached_vectors(texts)
        if allowed:
            self.patience.spend(time.monotonic() - start, in_vain=self.entries_behind > SHORT_BACKLOG_MAX_ENTRIES)
        return found
