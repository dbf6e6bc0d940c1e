"""A chain of segments that covers one snapshot, and the corpus in it for each query."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Mask
from mnemule.palace.kernels.sets import distinct
from mnemule.palace.query.cache import QueryCache
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.query.visible_rows import visible_part
from mnemule.palace.segments.segment import Segment, live_rows, note_versions, scope_hashes, unmasked
from mnemule.palace.source import Visibility

CACHE_MAX_CORPORA = 4
SETTLED_MIN_ENTRIES = 1024

_NO_KEYS = np.empty(0, np.uint32)


class _Layer:
    """Adjacent segments, less the rows of the `overridden` keys, on top of another layer."""

    def __init__(self, segments: Sequence[Segment], overridden: NDArray[np.uint32], below: "_Layer | None") -> None:
        self.segments = segments
        self.overridden = overridden
        self._below = below
        self._corpora: dict[Visibility, Corpus] = {}

    @functools.cached_property
    def _live(self) -> list[Mask | None]:
        masks = unmasked([*((s.columns.key, s.gone) for s in self.segments), (_NO_KEYS, self.overridden)])
        return [None if mask.all() else mask for mask in masks[:-1]]

    def corpus(self, visibility: Visibility) -> Corpus:
        corpus = self._corpora.get(visibility)
        if corpus is None:
            scope = scope_hashes(visibility.scope, visibility.project, visibility.circle)
            found = (
                visible_part(s, live, visibility, scope) for s, live in zip(self.segments, self._live, strict=True)
            )
            parts = [part for part in found if part]
            base = self._below and self._below.corpus(visibility)
            corpus = base if base and not parts else Corpus(parts, base if base and base.notes else None)
            # Replaced, never changed in place, so that threads need no lock.
            self._corpora = dict([*self._corpora.items(), (visibility, corpus)][-CACHE_MAX_CORPORA:])
        return corpus


class View:
    """The segments of one snapshot.

    The large ones at the start seldom change, so it reuses what `before` knew of them.
    """

    def __init__(self, segments: Sequence[Segment], before: "View | None" = None) -> None:
        self.segments = segments
        self.end = segments[-1].span.stop if segments else 0
        self.answers = QueryCache()

        large = [n for n, s in enumerate(segments, 1) if s.span.stop - s.span.start >= SETTLED_MIN_ENTRIES]
        settled, recent = segments[: max(large, default=0)], segments[max(large, default=0) :]
        keys = np.concatenate([_NO_KEYS, *(keys for s in recent for keys in (s.columns.key, s.gone))])
        overridden = np.sort(keys[keys <= max((segment.last_key for segment in settled), default=-1)])
        known = before._settled if before else None
        if not (known and known.segments == settled and np.array_equal(known.overridden, overridden)):
            known = _Layer(settled, overridden, None) if settled else None
        self._settled: _Layer | None = known
        self._recent = _Layer(recent, _NO_KEYS, known)

    def corpus(self, visibility: Visibility) -> Corpus:
        return self._recent.corpus(visibility)

    def versions(self) -> NDArray[np.uint64]:
        """Returns the version of every live note, sorted."""
        columns = zip((segment.columns for segment in self.segments), live_rows(self.segments), strict=True)
        found = [note_versions(of.key[live], of.digest[live]) for of, live in columns]
        return distinct(np.concatenate([np.empty(0, np.uint64), *found]))
