"""Builds the segment for a stretch of the log."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count

import numpy as np

from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.segments.facets import facet_terms, text_shape
from mnemule.palace.segments.labels import label_terms
from mnemule.palace.segments.segment import (
    NEVER_EXPIRES,
    SCOPE_FIELDS,
    TERM_DTYPE,
    Columns,
    Postings,
    Segment,
    Span,
    combine,
    scope_hashes,
    stored_term,
    text_digest,
)
from mnemule.palace.source import IMPORTANCES, NEUTRAL_IMPORTANCE, Document, Scope, Source
from mnemule.palace.text import hologram
from mnemule.palace.text.analysis import terms
from mnemule.palace.text.traits import CONTINUES, traits

PASSAGE_MAX_TERMS = 96
PASSAGE_OVERLAP_TERMS = 8
SPEAKER_MAX_TERMS = 8
# Encoding takes 768 bytes for each distinct term, so a stretch with very many is built in parts.
PART_MAX_TERMS = 32_768
BLOCK_MAX_CHARS = 32_768
# Building takes some thirty times the memory of the text.
BUILD_MAX_CHARS = 1_000_000

_UINT64_MASK = 2**64 - 1


def build(source: Source, start: int, stop: int) -> Segment:
    """Returns a segment from `start` on. It ends before `stop` if the entries up to there hold too much text."""
    changes, stop = _bounded_changes(source, start, stop)
    span = Span.of(source, start, stop)
    parts, draft = [], _Draft()
    gone: list[int] = []
    for key, document, found, flags in _analysed(changes, gone):
        if len(draft.vocabulary) > PART_MAX_TERMS:
            parts.append(draft.finish(span, []))
            draft = _Draft()
        draft.add(key, document, found, flags)
    parts.append(draft.finish(span, gone))
    return parts[0] if len(parts) == 1 else combine(parts, [np.ones(len(part), np.bool_) for part in parts], span)


def _bounded_changes(source: Source, start: int, stop: int) -> tuple[Iterable[tuple[int, Document | None]], int]:
    """Returns the changes of a stretch whose text is within BUILD_MAX_CHARS, and where that stretch stops.

    The size of the entries says too little, since a small edit brings its whole note along.
    """
    if stop == start + 1:
        return source.changes(start, stop), stop
    changes: list[tuple[int, Document | None]] = []
    chars = 0
    for key, document in source.changes(start, stop):
        chars += len(document.text) if document else 0
        if chars > BUILD_MAX_CHARS:
            # Most entries touch one note, so about this many of them fit.
            fitting = min(len(changes), stop - start - 1)
            return _bounded_changes(source, start, start + max(fitting, 1))
        changes.append((key, document))
    return changes, stop


def _analysed(
    changes: Iterable[tuple[int, Document | None]], gone: list[int]
) -> Iterator[tuple[int, Document, list[str], int]]:
    """Yields each live note with its terms and traits.

    It works in blocks, so that each step stays in the CPU's caches.
    """
    keys, documents, chars = [], [], 0
    for key, document in changes:
        if document is None:
            gone.append(key)
            continue
        keys.append(key)
        documents.append(document)
        chars += len(document.text)
        if chars >= BLOCK_MAX_CHARS:
            yield from _of_block(keys, documents)
            keys, documents, chars = [], [], 0
    yield from _of_block(keys, documents)


def _of_block(keys: list[int], documents: list[Document]) -> Iterator[tuple[int, Document, list[str], int]]:
    return zip(keys, documents, [terms(each.text) for each in documents], list(map(traits, documents)), strict=True)


def _passages(found: list[str]) -> list[list[str]]:
    """Cuts a note's terms into overlapping passages of equal length, so that each part of a long note counts alike."""
    if len(found) <= PASSAGE_MAX_TERMS:
        return [found]
    advance = len(found) - PASSAGE_OVERLAP_TERMS
    pieces = -(-advance // (PASSAGE_MAX_TERMS - PASSAGE_OVERLAP_TERMS))
    return [found[advance * n // pieces : advance * (n + 1) // pieces + PASSAGE_OVERLAP_TERMS] for n in range(pieces)]


@functools.lru_cache(maxsize=256)
def _speaker_terms(speaker: str) -> list[str]:
    return [hologram.SPEAKER_MARK + term for term in terms(speaker)[:SPEAKER_MAX_TERMS]]


class _Draft:
    def __init__(self) -> None:
        self.vocabulary: dict[str, int] = defaultdict(count().__next__)
        self._scopes: dict[tuple[Scope, str | None, bytes, bool], int] = defaultdict(count().__next__)
        self._members: list[int] = []  # The terms of each row in turn, as values of `vocabulary`.
        self._sizes: list[int] = []
        self._labels: list[tuple[str, ...]] = []  # For each row, the terms that find it but are not in its hologram.
        self._rows: list[tuple[int, ...]] = []

    def add(self, key: int, document: Document, found: list[str], flags: int) -> None:
        speaker = _speaker_terms(document.speaker) if document.speaker else []
        last_day = NEVER_EXPIRES if document.last_day is None else document.last_day
        order, tiebreak = document.order & _UINT64_MASK, document.tiebreak & _UINT64_MASK
        importance = document.importance if document.importance in IMPORTANCES else NEUTRAL_IMPORTANCE
        text = document.text
        note = (key, text_digest(text), text_shape(text), document.time_ms, order, tiebreak, last_day, importance)
        scope = self._scopes[document.scope, document.project, document.circle, document.sandboxed]
        facets = facet_terms(document.facets) if document.facets else ()
        for passage in _passages(found):
            self._members.extend(map(self.vocabulary.__getitem__, passage + speaker))
            self._sizes.append(len(passage) + len(speaker))
            self._rows.append((*note, len(passage), flags, scope))
            self._labels.append(label_terms(document) + facets)
            facets = ()  # They are looked up by note, so the first passage is enough.
            flags |= CONTINUES

    def finish(self, span: Span, gone: list[int]) -> Segment:
        vocabulary = list(self.vocabulary)
        labels = list(map(self.vocabulary.__getitem__, chain.from_iterable(self._labels)))
        stored = np.array([stored_term(term) for term in self.vocabulary], TERM_DTYPE)
        sorted_terms, rank = np.unique(stored, return_inverse=True)

        said = _pairs(self._sizes, self._members)
        pairs, counts = np.unique(said, return_counts=True)
        rows, members = pairs >> 32, pairs & 0xFFFFFFFF
        codes = hologram.encode(vocabulary, members, np.bincount(rows, minlength=len(self._sizes)))

        filed = _pairs(list(map(len, self._labels)), labels)
        pairs, counts = _with_labels(pairs, counts, filed)
        postings = Postings.of(sorted_terms, rank[pairs & 0xFFFFFFFF], pairs >> 32, counts.astype(np.uint8))

        table = np.array(self._rows, "u4,u4,u8,i8,u8,u8,i4,u1,u1,u1,u4")
        columns = Columns._make([codes, *(table[name].copy() for name in table.dtype.names or ())])
        hashes = [[*scope_hashes(scope, project, circle), held] for scope, project, circle, held in self._scopes]
        scopes = np.array(hashes, np.uint64).reshape(-1, len(SCOPE_FIELDS))
        return Segment(span, columns, postings, scopes, np.array(gone, np.uint32))


def _pairs(sizes: list[int], members: list[int]) -> Rows:
    """Returns one integer for each (row, term), so that one sort counts repeats and orders the postings by row."""
    pairs: Rows = np.repeat(np.arange(len(sizes)), sizes) << 32 | np.array(members, np.intp)
    return pairs


def _with_labels(pairs: Rows, counts: Rows, labels: Rows) -> tuple[Rows, Rows]:
    """Returns sorted pairs and their counts, with the pairs of the labels that the texts don't have already."""
    labels = np.sort(labels)
    slots = pairs.searchsorted(labels)
    is_new = pairs.searchsorted(labels, "right") == slots
    return np.insert(pairs, slots[is_new], labels[is_new]), np.insert(counts, slots[is_new], 1)
